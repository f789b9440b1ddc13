package documents

import (
	"context"
	"iter"
	"runtime"
)

const (
	// batchBytes is enough work to be worth a goroutine.
	batchBytes = 128 << 10
	// batchesPerCore is how far decoding may run ahead, so that no core waits while the reader handles a slow batch.
	batchesPerCore = 4
	// filesAhead is how many short files are decoded while an earlier one is in use.
	filesAhead = 16
)

// Stream is the items of one file, decoded in parallel and delivered in order.
type Stream[T any] struct {
	Source Source
	// batches has one channel for each batch, in the order of the file, on which its items arrive.
	batches chan chan []T
	current []T
	stop    context.CancelFunc
}

// Streams yields the files one by one, and those inside an archive in its place. An interruption ends it.
func (d Decoder[T]) Streams(ctx context.Context, sources []Source) iter.Seq[*Stream[T]] {
	return func(yield func(*Stream[T]) bool) {
		// Items that were read before an interruption are still delivered.
		reading, stop := context.WithCancel(context.WithoutCancel(ctx))
		defer stop()
		opened := make(chan *Stream[T], filesAhead)
		go d.openAll(reading, sources, opened)
		for ctx.Err() == nil {
			var file *Stream[T]
			select {
			case file = <-opened:
			case <-ctx.Done():
			}
			if file == nil || !yield(file) {
				return
			}
			file.stop()
		}
	}
}

// openAll sends a Stream for each file to opened, and fills it before it goes on to the next file. Stream.stop ends the reading of that
// one file.
func (d Decoder[T]) openAll(ctx context.Context, sources []Source, opened chan<- *Stream[T]) {
	defer close(opened)
	visit := func(file textFile) (goOn bool) {
		wanted, stop := context.WithCancel(ctx)
		s := &Stream[T]{Source: file.source, batches: make(chan chan []T, batchesPerCore*runtime.GOMAXPROCS(0)), stop: stop}
		select {
		case opened <- s:
			d.produce(wanted, file, s.batches)
		case <-ctx.Done():
		}
		return ctx.Err() == nil
	}
	opensArchives := !d.Strict
	for _, from := range sources {
		if ctx.Err() == nil {
			unpack(from, opensArchives, visit)
		}
	}
}

// produce splits a file, and starts a goroutine to decode each batch of its chunks.
func (d Decoder[T]) produce(ctx context.Context, file textFile, batches chan<- chan []T) {
	defer close(batches)
	var batch []chunk
	size := 0
	flush := func() {
		if len(batch) == 0 {
			return
		}
		chunks := batch
		batch = make([]chunk, 0, len(chunks))
		size = 0
		result := make(chan []T, 1)
		select {
		case batches <- result:
			go func() { result <- d.decode(make([]T, 0, len(chunks)), chunks) }()
		case <-ctx.Done():
		}
	}
	defer flush()
	emit := func(c chunk) bool {
		batch = append(batch, c)
		size += c.size()
		if size >= batchBytes {
			flush()
		}
		return ctx.Err() == nil
	}
	if file.err != nil {
		emit(chunk{err: file.err})
		return
	}
	s := d.splitter(file.text, emit)
	// The splitter calls idle before each wait for input. On a pipe that input may never come, so finished documents are passed on first.
	if file.source.IsPipe {
		s.idle, s.isPipe = flush, true
	}
	s.readFile()
}

// HasMoreInBatch reports whether the next item can be taken without waiting for input.
func (s *Stream[T]) HasMoreInBatch() bool { return len(s.current) > 0 }

// Peek returns the next item without taking it, or nil at the end or on an interruption.
func (s *Stream[T]) Peek(ctx context.Context) *T {
	for len(s.current) == 0 {
		select {
		case result, more := <-s.batches:
			if !more {
				return nil
			}
			s.current = <-result
		case <-ctx.Done():
			return nil
		}
	}
	return &s.current[0]
}

// Take returns the item that Peek has shown, and goes on to the next.
func (s *Stream[T]) Take() T {
	item := s.current[0]
	s.current = s.current[1:]
	return item
}
