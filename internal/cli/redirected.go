package cli

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"
	"time"
)

const (
	// readerExit is how long to wait after Ctrl-C for the reader of a pipe to exit, since it gets the same signal. Until it has
	// exited, a write succeeds and its text is lost.
	readerExit = 200 * time.Millisecond
	// longRun is the time after which a run is too costly to repeat. Output that cannot be written then goes to the fallback.
	longRun = 10 * time.Second
)

// outputState says where the output goes.
type outputState int

const (
	delivering outputState = iota
	// readerLeft means that the reader wants no more, as with head. The rest is dropped.
	readerLeft
	// divertedByInterrupt means that the signal ended the reader too. The rest goes to the fallback.
	divertedByInterrupt
	// divertedByFailure means that a full disk or a reader that failed would have lost the output.
	divertedByFailure
)

// redirectedOutput is standard output when that is a pipe or a file. What a watch has seen cannot be
// seen again, so output that the destination does not take goes to the fallback.
type redirectedOutput struct {
	destination, fallback io.Writer
	started               time.Time
	// interrupted is closed on Ctrl-C.
	interrupted <-chan struct{}
	// stopCommand ends a command that would go on printing.
	stopCommand func()

	state         outputState
	hasDelivered  bool
	waitForReader sync.Once
}

func (o *redirectedOutput) Write(text []byte) (int, error) {
	switch o.state {
	case delivering:
		return o.deliver(text)
	case readerLeft:
		return len(text), nil
	default:
		return o.fallback.Write(text)
	}
}

func (o *redirectedOutput) deliver(text []byte) (int, error) {
	if o.isInterrupted() {
		o.waitForReader.Do(func() { time.Sleep(readerExit) })
	}
	n, err := o.destination.Write(text)
	o.hasDelivered = o.hasDelivered || n > 0
	if err == nil {
		return n, nil
	}

	isClosedPipe := errors.Is(err, syscall.EPIPE)
	isHardToRepeat := o.isInterrupted() || time.Since(o.started) >= longRun
	switch {
	case isClosedPipe && o.isInterrupted() && n == 0:
		o.divert(divertedByInterrupt, "The program that reads the output has ended too, so the output follows here.")
	// A reader such as head has had enough, or the run is quick to repeat.
	case isClosedPipe && (o.hasDelivered || !isHardToRepeat):
		o.state = readerLeft
	case isHardToRepeat:
		o.divert(divertedByFailure, fmt.Sprintf("error: %v. The output follows here.", err))
	default:
		return n, err
	}
	o.stopCommand()
	// The state has changed, so this drops the text or sends it to the fallback.
	return o.Write(text)
}

func (o *redirectedOutput) divert(state outputState, why string) {
	o.state = state
	_, _ = fmt.Fprintf(o.fallback, "%s\n\n", why) // the next write reports a failure
}

func (o *redirectedOutput) isInterrupted() bool {
	select {
	case <-o.interrupted:
		return true
	default:
		return false
	}
}
