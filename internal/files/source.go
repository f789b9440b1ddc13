package files

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// source is one file to read.
type source struct {
	name string
	// named is false for a file that was merely found in a folder.
	named bool
	// input is the index of the path that led here.
	input  int
	reader io.Reader
}

// sources expands folders. Hidden files and folders, such as .git, are passed over.
func sources(paths []string, recursive bool, stdin io.Reader) (found []source, problems []Problem) {
	for input, path := range paths {
		if path == Stdin {
			found = append(found, source{name: "standard input", named: true, input: input, reader: stdin})
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			problems = append(problems, Problem{File: path, Cause: withoutPath(err), Fatal: true})
			continue
		}
		if !info.IsDir() {
			found = append(found, source{name: path, named: true, input: input})
			continue
		}
		// The trailing separator makes the walk follow a root that is a symbolic link.
		root := strings.TrimSuffix(path, string(filepath.Separator)) + string(filepath.Separator)
		_ = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error { // errors become problems
			switch {
			case err != nil:
				problems = append(problems, Problem{File: name, Cause: withoutPath(err), Fatal: name == root})
			case name == root:
			case entry.IsDir() && (!recursive || strings.HasPrefix(entry.Name(), ".")):
				return fs.SkipDir
			case !strings.HasPrefix(entry.Name(), ".") && isRegular(name, entry):
				found = append(found, source{name: name, input: input})
			}
			return nil
		})
	}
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

var (
	errBinary  = errors.New("not a text file")
	errArchive = errors.New("an archive: unpack it and name the folder")
)

// text undoes gzip and a byte-order mark, which also announces UTF-16.
func text(raw io.Reader) (io.Reader, error) {
	packed := &counter{reader: raw}
	reader := bufio.NewReader(packed)
	if magic, _ := reader.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		unpacked, err := gzip.NewReader(reader)
		if err != nil {
			return nil, fmt.Errorf("broken gzip: %w", err)
		}
		reader = bufio.NewReader(&ratioGuard{counter{reader: unpacked}, packed})
	}
	head, _ := reader.Peek(min(reader.Size(), max(4, reader.Buffered())))
	if len(head) < reader.Buffered() {
		head, _ = reader.Peek(reader.Buffered())
	}
	const tarMagicAt = 257
	switch {
	case bytes.HasPrefix(head, []byte("\xef\xbb\xbf")), bytes.HasPrefix(head, []byte("\xff\xfe")), bytes.HasPrefix(head, []byte("\xfe\xff")):
		return transform.NewReader(reader, unicode.BOMOverride(transform.Nop)), nil
	case bytes.HasPrefix(head, []byte("PK\x03\x04")), len(head) > tarMagicAt && bytes.HasPrefix(head[tarMagicAt:], []byte("ustar")):
		return nil, errArchive
	case bytes.IndexByte(head, 0) >= 0:
		return nil, errBinary
	}
	return reader, nil
}

type counter struct {
	reader io.Reader
	count  int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.reader.Read(p)
	c.count += int64(n)
	return n, err
}

type ratioGuard struct {
	unpacked counter
	packed   *counter
}

func (g *ratioGuard) Read(p []byte) (int, error) {
	if g.unpacked.count > gzipAllowance && g.unpacked.count > gzipRatio*g.packed.count {
		return 0, errGzip
	}
	return g.unpacked.Read(p)
}
