package documents

import (
	"io"
	"io/fs"
	"os"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/backport"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// StdinName stands for it in messages.
const StdinName = "standard input"

// Source is one file to read.
type Source struct {
	Name string
	// Named is false for a file that was merely found in a folder.
	Named bool
	// Input is the index of the path that led here.
	Input int
	// Reader has the content. If it is nil, the file is opened by its Name.
	Reader io.Reader
	// IsPipe means that the input may pause, and may never end.
	IsPipe    bool
	InArchive bool
	// Hidden marks a file or a folder whose name starts with a dot. It is not read, but only counted as skipped.
	Hidden bool
}

// Sources returns the files that the paths name, with each folder replaced by the files in it.
func Sources(paths []string, reach Reach, stdin io.Reader) (found []Source, problems []Problem) {
	for input, path := range paths {
		if path == Stdin {
			found = append(found, Source{Name: StdinName, Named: true, Input: input, Reader: stdin, IsPipe: true})
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			problems = append(problems, Problem{File: path, Cause: WithoutPath(err), Fatal: true})
			continue
		}
		if !info.IsDir() {
			found = append(found, Source{Name: path, Named: true, Input: input, IsPipe: !info.Mode().IsRegular()})
			continue
		}
		inFolder, unread := walk(path, reach, input)
		found = append(found, inFolder...)
		problems = append(problems, unread...)
	}
	return found, problems
}

// WithoutPath strips the path from an error, for a message that names the file already.
func WithoutPath(err error) error {
	if pathError, ok := backport.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}
