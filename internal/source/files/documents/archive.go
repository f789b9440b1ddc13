package documents

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files/limits"
)

const (
	tarFormat = "application/x-tar"
	zipFormat = "application/zip"
)

var (
	// ErrArchive is the problem with an archive where manifests are expected.
	ErrArchive   = errors.New("an archive: unpack it and pass the folder, or render it if it is a chart")
	errEncrypted = unreadError("encrypted; unpack it and pass the folder")
)

// entry is a file inside an archive, which is read like one in a folder.
func (s Source) entry(name string) Source {
	name = strings.TrimPrefix(path.Clean("/"+name), "/")
	return Source{Name: s.Name + "/" + name, Input: s.Input, IsPipe: s.IsPipe, InArchive: true, Hidden: strings.Contains("/"+name, "/.")}
}

// openEntry reads one file of an archive. layer counts the archives and compressions around that archive.
func (u *unpacker) openEntry(entry Source, content io.Reader, layer int) {
	if entry.Hidden {
		u.fail(entry, errHidden)
		return
	}
	u.open(entry, content, layer+1)
	// The limit on unpacked bytes is for the whole file. If this entry has passed and reported it, skip the entries that follow.
	u.stopped = u.stopped || u.isOverLimit()
}

func (u *unpacker) openTar(from Source, content io.Reader, layer int) {
	archive := tar.NewReader(content)
	// A problem in a file that the user has named can be fatal. A break in an archive must not be: the files before it are still used,
	// as in a folder with one broken file.
	from.Named = false
	for !u.stopped {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return
		case limits.Exceeded(err):
			u.fail(from, ReadError{err})
			return
		case err != nil:
			u.fail(from, ReadError{fmt.Errorf("the archive breaks off, and any further files in it are lost: %w", err)})
			return
		case header.Typeflag != tar.TypeLink && header.FileInfo().Mode().IsRegular():
			u.openEntry(from.entry(header.Name), archive, layer)
		}
	}
}

func (u *unpacker) openZip(from Source, raw, content io.Reader, layer int) {
	archive, err := u.zipReader(raw, content)
	if err != nil {
		u.fail(from, ReadError{err})
		return
	}
	for _, file := range archive.File {
		if file.Mode().IsRegular() && !u.stopped {
			u.openZipEntry(from.entry(file.Name), file, layer)
		}
	}
}

func (u *unpacker) openZipEntry(entry Source, file *zip.File, layer int) {
	const encrypted = 1
	if file.Flags&encrypted != 0 {
		u.fail(entry, errEncrypted)
		return
	}
	content, err := file.Open()
	if err != nil {
		u.fail(entry, ReadError{err})
		return
	}
	defer content.Close() //nolint:errcheck // read only
	u.openEntry(entry, content, layer)
}

// zipReader opens a zip, whose index is at its end. A zip in a pipe or in another archive must first be read into memory.
// raw is the input itself, and content is the buffered reader on top of it that counts the bytes.
func (u *unpacker) zipReader(raw, content io.Reader) (*zip.Reader, error) {
	if file, isFile := raw.(*os.File); isFile {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			// These reads bypass content. The limit on unpacked bytes still needs the packed size.
			u.packed = info.Size()
			return zip.NewReader(file, info.Size())
		}
	}
	whole, err := io.ReadAll(io.LimitReader(content, limits.MaxInnerZip+1))
	if err != nil {
		return nil, err
	}
	if len(whole) > limits.MaxInnerZip {
		return nil, limits.ErrInnerZip
	}
	return zip.NewReader(bytes.NewReader(whole), int64(len(whole)))
}
