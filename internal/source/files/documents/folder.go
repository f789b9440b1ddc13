package documents

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

var errLinkUpwards = errors.New("a link to a folder above the one that was named, which is not followed")

// Reach is how much of a folder is read.
type Reach int

const (
	// TopLevel reads no subfolder.
	TopLevel Reach = iota
	// Subfolders reads them too, apart from those behind a link, as kubectl apply -R does.
	Subfolders
	// LinkedFolders also follows links to folders.
	LinkedFolders
)

// walker lists the files of a folder. It does not enter hidden ones, such as .git.
type walker struct {
	reach    Reach
	input    int
	found    []Source
	problems []Problem
	// entered has the real paths, so that no link leads into a folder twice.
	entered map[string]bool
	// links are followed after the real folders, so that those keep their own names.
	links []string
}

func walk(folder string, reach Reach, input int) (found []Source, problems []Problem) {
	w := walker{reach: reach, input: input, entered: map[string]bool{}}
	w.enter(folder, namedByUser)
	for len(w.links) > 0 {
		link := w.links[0]
		w.links = w.links[1:]
		if isAbove(realPath(link), realPath(folder)) {
			w.problems = append(w.problems, Problem{File: link, Cause: errLinkUpwards})
			continue
		}
		w.enter(link, foundInFolder)
	}
	return w.found, w.problems
}

// The values for the parameter named of walker.enter.
const namedByUser, foundInFolder = true, false

// enter takes each entry of a folder. A folder that cannot be read fails the run only if the user has named it.
func (w *walker) enter(folder string, named bool) {
	resolved := realPath(folder)
	if w.entered[resolved] {
		return
	}
	w.entered[resolved] = true
	entries, err := os.ReadDir(folder)
	if err != nil {
		w.problems = append(w.problems, Problem{File: folder, Cause: WithoutPath(err), Fatal: named})
	}
	for _, entry := range entries {
		w.take(filepath.Join(folder, entry.Name()), entry)
	}
}

// take adds a file, or goes into a folder or a link. It skips pipes and devices, which could block for ever.
func (w *walker) take(name string, entry fs.DirEntry) {
	hidden := strings.HasPrefix(entry.Name(), ".")
	switch {
	case hidden || entry.Type().IsRegular():
		w.found = append(w.found, Source{Name: name, Input: w.input, Hidden: hidden})
	case entry.IsDir() && w.reach >= Subfolders:
		w.enter(name, foundInFolder)
	case entry.Type()&fs.ModeSymlink != 0:
		w.takeLink(name)
	}
}

func (w *walker) takeLink(name string) {
	target, err := os.Stat(name)
	switch {
	case err == nil && target.Mode().IsRegular():
		w.found = append(w.found, Source{Name: name, Input: w.input})
	case w.reach < LinkedFolders:
	case err != nil:
		w.problems = append(w.problems, Problem{File: name, Cause: fmt.Errorf("a broken link: %w", WithoutPath(err))})
	case target.IsDir():
		w.links = append(w.links, name)
	}
}

// realPath returns the absolute path without links, as far as that can be told.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func isAbove(folder, path string) bool {
	below, err := filepath.Rel(folder, path)
	return err == nil && below != "." && filepath.IsLocal(below)
}
