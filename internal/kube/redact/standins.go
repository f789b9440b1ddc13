package redact

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const (
	hiddenStart = "<hidden "
	// standInBytes bounds standIns.recent. When that is full, it replaces standIns.earlier, whose texts are forgotten.
	standInBytes = 4 << 20
)

var hiddenForm = regexp.MustCompile(`<hidden (\d{1,9})>`)

func isStandIn(text string) bool {
	text = strings.TrimSpace(text)
	return strings.HasPrefix(text, hiddenStart) && hiddenForm.FindString(text) == text
}

// standIns gives out the stand-ins, such as <hidden 3>, that are shown in place of credentials. Equal texts get equal numbers, as long as
// they are in use, and no number is given out twice.
type standIns struct {
	recent, earlier numberedTexts
	last            int
}

// numberedTexts maps each text to its stand-in, and back.
type numberedTexts struct {
	standIns, texts map[string]string
	size            int
}

// of returns the stand-in of a text, and gives it a new number if it has none.
func (s *standIns) of(text string) string {
	// overhead is about the bytes that the two map entries take, beside the text.
	const overhead = 100
	if known, found := s.recent.standIns[text]; found {
		return known
	}
	given, found := s.earlier.standIns[text]
	if !found {
		s.last++
		given = fmt.Sprintf("%s%d>", hiddenStart, s.last)
	}
	if s.recent.standIns == nil || s.recent.size > standInBytes {
		s.earlier = s.recent
		s.recent = numberedTexts{standIns: map[string]string{}, texts: map[string]string{}}
	}
	text = strings.Clone(text)
	s.recent.standIns[text] = given
	s.recent.texts[given] = text
	s.recent.size += len(text) + overhead
	return given
}

// avoid reserves the stand-in numbers that an input already has, as a recording does, so that other values do not get them.
func (s *standIns) avoid(text string) {
	for {
		_, rest, found := strings.Cut(text, hiddenStart)
		if !found {
			return
		}
		digits, _, _ := strings.Cut(rest[:min(len(rest), 10)], ">")
		if number, err := strconv.Atoi(digits); err == nil {
			s.last = max(s.last, number)
		}
		text = rest
	}
}

// restore puts back the texts whose stand-ins are still known.
func (s *standIns) restore(text string) string {
	if !strings.Contains(text, hiddenStart) {
		return text
	}
	return hiddenForm.ReplaceAllStringFunc(text, func(given string) string {
		return cmp.Or(s.recent.texts[given], s.earlier.texts[given], given)
	})
}
