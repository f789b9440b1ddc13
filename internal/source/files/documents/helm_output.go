package documents

import (
	"bytes"
	"errors"
	"regexp"
)

// helm get all, and helm install or upgrade with --dry-run, print a release in this form:
//
//	NAME: shop
//	LAST DEPLOYED: ...
//	(more facts, and the values)
//	HOOKS:
//	(manifests, each after ---)
//	MANIFEST:
//	(manifests, each after ---)
//	NOTES:
//	(any text)
const (
	helmManifests = "MANIFEST:"
	helmNotes     = "NOTES:"
	// helmHiddenSecret is what --hide-secret prints in place of a Secret.
	helmHiddenSecret = "# HIDDEN: The Secret output has been suppressed"
)

var (
	helmFirstLine  = regexp.MustCompile(`^NAME: \S+\s*$`)
	helmSecondLine = regexp.MustCompile(`^(?:LAST DEPLOYED|NAMESPACE): `)

	// ErrHiddenSecret marks the place of a Secret that helm --hide-secret has left out.
	ErrHiddenSecret = errors.New("a Secret that Helm has hidden")
)

// skipHelmText passes over the parts of Helm's output that are not manifests, and reports whether the position was at one.
func (s *splitter) skipHelmText() bool {
	switch {
	case s.atHelmRelease():
		s.inHelmRelease = true
		// Skip to the first ---. In the values, such a line can only be inside a string, where it is indented.
		s.skipUntil(func(line []byte) bool { return isMarker(line) || isLine(line, helmNotes) })
	case s.inHelmRelease && isLine(s.peekLine(0), helmManifests):
		s.advance(len(s.peekLine(0)))
	case s.inHelmRelease && isLine(s.peekLine(0), helmNotes):
		// Notes may quote manifests. Only the next release ends them.
		for len(s.peekLine(0)) > 0 && !s.atHelmRelease() {
			s.advance(len(s.peekLine(0)))
		}
	case isLine(s.peekLine(0), helmHiddenSecret):
		s.send(chunk{line: s.line, err: ErrHiddenSecret})
		s.advance(len(s.peekLine(0)))
	default:
		return false
	}
	return true
}

func (s *splitter) atHelmRelease() bool {
	first := s.peekLine(0)
	return helmFirstLine.Match(first) && helmSecondLine.Match(s.peekLine(len(first)))
}

// endsHelmManifest reports whether a line comes from Helm, and is not a part of the manifest above it.
func (s *splitter) endsHelmManifest(line []byte) bool {
	return s.inHelmRelease && (isLine(line, helmManifests) || isLine(line, helmNotes) || helmFirstLine.Match(line))
}

func isLine(line []byte, text string) bool { return string(bytes.TrimRight(line, " \r\n")) == text }
