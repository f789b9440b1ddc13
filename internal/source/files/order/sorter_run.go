package order

import (
	"bytes"
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"io"
	"math"
	"os"

	"github.com/klauspost/compress/s2"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
)

// runBlock is the unit of compression, and so about the memory that reading a run takes.
const runBlock = 256 << 10

// run is sorted observations, compressed. They still hold Secret values, so they are encrypted
// with a key that only this process has.
type run struct {
	// level is 0 for a new run. Runs of one level are merged into one of the next level.
	level int
	key   cipher.Block
	// One of these holds the content.
	memory []byte
	file   *os.File
}

// packedObservation has the object as its text alone, since all its fields point into that.
type packedObservation struct {
	Seen   object.Observation
	Object string
}

// newRun stores all observations of a cursor: a function that returns the next one, or nil at the end or with an error.
func newRun(from cursor, onDisk bool) (*run, error) {
	var secret [32]byte
	_, _ = rand.Read(secret[:])        // it never fails
	key, _ := aes.NewCipher(secret[:]) // the length is valid
	r := &run{key: key}
	if !onDisk {
		var buffer bytes.Buffer
		err := r.write(from, &buffer)
		r.memory = bytes.Clone(buffer.Bytes())
		return r, err
	}
	var err error
	r.file, err = os.CreateTemp("", "driftcheck-")
	if err != nil {
		return nil, err
	}
	// Unlink the file at once, so that even a killed run leaves nothing behind. On Windows this fails, and close removes it.
	_ = os.Remove(r.file.Name())
	if err := r.write(from, r.file); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

// keyStream needs no nonce, as each run has a key of its own.
func (r *run) keyStream() cipher.Stream { return cipher.NewCTR(r.key, make([]byte, aes.BlockSize)) }

func (r *run) write(from cursor, to io.Writer) error {
	packer := s2.NewWriter(cipher.StreamWriter{S: r.keyStream(), W: to}, s2.WriterBlockSize(runBlock), s2.WriterConcurrency(1))
	encoder := gob.NewEncoder(packer)
	for {
		seen, err := from()
		if seen == nil {
			return cmp.Or(err, packer.Close())
		}
		packed := packedObservation{Seen: *seen}
		if seen.Object != nil {
			packed.Object = seen.Object.JSON
			packed.Seen.Object = nil
		}
		if err := encoder.Encode(&packed); err != nil {
			return err
		}
	}
}

func (r *run) read() cursor {
	var content io.Reader = bytes.NewReader(r.memory)
	if r.file != nil {
		content = io.NewSectionReader(r.file, 0, math.MaxInt64)
	}
	decoder := gob.NewDecoder(s2.NewReader(cipher.StreamReader{S: r.keyStream(), R: content}, s2.ReaderMaxBlockSize(runBlock)))
	return func() (*object.Observation, error) {
		var packed packedObservation
		err := decoder.Decode(&packed)
		if errors.Is(err, io.EOF) {
			return nil, nil
		}
		if err == nil && packed.Object != "" {
			packed.Seen.Object, err = object.Parse(packed.Object)
		}
		if err != nil {
			return nil, err
		}
		return &packed.Seen, nil
	}
}

func (r *run) close() {
	if r.file != nil {
		_ = r.file.Close() // its content is of no more use
		_ = os.Remove(r.file.Name())
	}
}
