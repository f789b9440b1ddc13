package recording

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/documents"
)

// Recorder writes observations as JSON Lines, unbuffered, so that a killed run loses nothing.
type Recorder struct {
	path string
	file *os.File
	// size is the bytes of all whole lines.
	size int64
	// hasData means that some line is about an object that the user asked about, and is not only context, a gap or a time.
	hasData bool
	err     error
}

// NewRecorder creates a file that only its owner can read. It never overwrites one.
func NewRecorder(path string) (*Recorder, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("--record %s: the file exists, and a recording never overwrites one", path)
	}
	if err != nil {
		return nil, fmt.Errorf("--record %s: %w", path, documents.WithoutPath(err))
	}
	return &Recorder{path: path, file: file}, nil
}

// Size is the bytes that have been recorded.
func (r *Recorder) Size() int64 { return r.size }

// Record takes an observation whose credentials are already stand-ins. After an error it writes no more, and Close repeats the error.
func (r *Recorder) Record(seen *object.Observation) error {
	if r.err != nil {
		return r.err
	}
	written, err := r.file.WriteString(encodeLine(seen))
	if err != nil {
		// Half a line would make the rest unfit to replay.
		_ = r.file.Truncate(r.size) // the error that matters is the one above
		r.err = fmt.Errorf("--record %s: the recording is incomplete: %w", r.path, documents.WithoutPath(err))
		return r.err
	}
	r.size += int64(written)
	r.hasData = r.hasData || (!seen.Related && (seen.Object != nil || seen.Write != nil || seen.Refusal != nil))
	return nil
}

func encodeLine(seen *object.Observation) string { return value.Encode(lineOf(seen)) + "\n" }

// Revise passes each line through hide, which returns its argument if there is nothing to change. A copy takes the place of the file
// in one step, so that a killed run leaves a whole recording.
func (r *Recorder) Revise(hide func(*object.Observation) *object.Observation) error {
	if err := r.revise(hide); err != nil {
		r.err = fmt.Errorf("--record %s: the recording may hold credentials, because it could not be revised: %w",
			r.path, documents.WithoutPath(err))
		return r.err
	}
	return nil
}

func (r *Recorder) revise(hide func(*object.Observation) *object.Observation) error {
	lines := bufio.NewReader(io.NewSectionReader(r.file, 0, r.size))
	var revised *revision
	defer func() { revised.discard() }()
	for done := int64(0); done < r.size; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return err
		}
		start := done
		done += int64(len(line))
		seen, err := Replay(line)
		if err != nil {
			return err
		}
		if hidden := hide(seen); hidden != seen {
			line = encodeLine(hidden)
		} else if revised == nil {
			continue
		}
		// Mostly no line changes, and no copy is made.
		if revised == nil {
			if revised, err = r.startRevision(start); err != nil {
				return err
			}
		}
		_, _ = revised.lines.WriteString(line) // Flush returns the error
	}
	if revised == nil {
		return nil
	}
	return r.replaceBy(revised)
}

// revision is the copy of a recording while it is being written.
type revision struct {
	file  *os.File
	lines *bufio.Writer
}

// startRevision creates the copy beside the recording, and fills it with the recording's first bytes. unchanged is their number.
func (r *Recorder) startRevision(unchanged int64) (*revision, error) {
	file, err := os.CreateTemp(filepath.Dir(r.path), "."+filepath.Base(r.path)+".*")
	if err != nil {
		return nil, err
	}
	revised := &revision{file, bufio.NewWriter(file)}
	_, err = io.Copy(revised.lines, io.NewSectionReader(r.file, 0, unchanged))
	return revised, err
}

// discard removes the copy. After replaceBy has succeeded, there is nothing left to remove.
func (v *revision) discard() {
	if v != nil {
		_ = v.file.Close()
		_ = os.Remove(v.file.Name())
	}
}

// replaceBy puts the copy in the place of the recording. It closes both files first, because Windows cannot rename an open file.
func (r *Recorder) replaceBy(revised *revision) error {
	if err := errors.Join(revised.lines.Flush(), revised.file.Close()); err != nil {
		return err
	}
	err := errors.Join(r.file.Close(), os.Rename(revised.file.Name(), r.path))
	if err != nil {
		return err
	}
	file, err := os.OpenFile(r.path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	r.file = file
	r.size, err = file.Seek(0, io.SeekEnd)
	return err
}

// IsPacked reports whether the file will be compressed. That is done at the end, since lines may have to be revised until then.
func (r *Recorder) IsPacked() bool { return filepath.Ext(r.path) == ".gz" }

func (r *Recorder) pack() error {
	packed, err := r.startRevision(0)
	defer packed.discard()
	if err != nil {
		return err
	}
	compressor := gzip.NewWriter(packed.lines)
	_, err = io.Copy(compressor, io.NewSectionReader(r.file, 0, r.size))
	if err = errors.Join(err, compressor.Close()); err != nil {
		return err
	}
	return r.replaceBy(packed)
}

// Close ends the recording, and removes the file if it is empty. It also removes the file if the run failed before it recorded any
// object that the user asked about, as after a mistyped name, so that the command can be tried again.
func (r *Recorder) Close(runFailed bool) error {
	isKept := r.size > 0 && (!runFailed || r.hasData)
	if isKept && r.err == nil && r.IsPacked() {
		if err := r.pack(); err != nil {
			r.err = fmt.Errorf("--record %s: the recording is whole, but could not be compressed: %w", r.path, documents.WithoutPath(err))
		}
	}
	if err := r.file.Close(); err != nil && r.err == nil {
		r.err = fmt.Errorf("--record %s: the recording is incomplete: %w", r.path, documents.WithoutPath(err))
	}
	if !isKept {
		return errors.Join(r.err, os.Remove(r.path))
	}
	return r.err
}
