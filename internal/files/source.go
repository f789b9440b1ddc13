package files

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// stdinName stands for it in messages.
const stdinName = "standard input"

// source is one file to read.
type source struct {
	name string
	// named is false for a file that was merely found in a folder.
	named bool
	// input is the index of the path that led here.
	input  int
	reader io.Reader
	// isPipe means that the input may pause, and may never end.
	isPipe    bool
	inArchive bool
	// hidden marks a file or a folder that is only counted.
	hidden bool
}

// sources expands folders.
func sources(paths []string, recursive bool, stdin io.Reader) (found []source, problems []Problem) {
	for input, path := range paths {
		if path == Stdin {
			found = append(found, source{name: stdinName, named: true, input: input, reader: stdin, isPipe: true})
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			problems = append(problems, Problem{File: path, Cause: withoutPath(err), Fatal: true})
			continue
		}
		if !info.IsDir() {
			found = append(found, source{name: path, named: true, input: input, isPipe: !info.Mode().IsRegular()})
			continue
		}
		inFolder, unread := walk(path, recursive, input)
		found = append(found, inFolder...)
		problems = append(problems, unread...)
	}
	return found, problems
}

// walk lists the files of a folder. It does not enter hidden ones, such as .git.
func walk(folder string, recursive bool, input int) (found []source, problems []Problem) {
	// The trailing separator makes the walk follow a root that is a symbolic link.
	root := strings.TrimSuffix(folder, string(filepath.Separator)) + string(filepath.Separator)
	_ = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error { // errors become problems
		if err != nil {
			problems = append(problems, Problem{File: name, Cause: withoutPath(err), Fatal: name == root})
			return nil
		}
		if name == root {
			return nil
		}
		hidden := strings.HasPrefix(entry.Name(), ".")
		if hidden || isRegular(name, entry) {
			found = append(found, source{name: name, input: input, hidden: hidden})
		}
		if entry.IsDir() && (hidden || !recursive) {
			return fs.SkipDir
		}
		return nil
	})
	return found, problems
}

// isRegular keeps out pipes and devices, which could block for ever.
func isRegular(name string, entry fs.DirEntry) bool {
	if entry.Type()&fs.ModeSymlink == 0 {
		return entry.Type().IsRegular()
	}
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

func withoutPath(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}
