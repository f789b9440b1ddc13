package render

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Notices writes each on one line, however long, so that a log of them can be searched.
func (s *Stream) Notices(notices []report.Notice) error {
	p := s.newPage()
	for _, notice := range notices {
		f := notice.Finding
		what, severity := span{"ENDED", goodStyle}, span{}
		if notice.Type != report.Ended {
			what, severity = span{strings.ToUpper(string(notice.Type)), strongStyle}, severityOf(f)
		}
		p.line(
			faint(notice.Time.UTC().Format(time.DateTime)+"Z  "),
			// Each column is padded to its longest word.
			what, spaces(len("WORSENED  ")-widthOf(what)),
			severity, spaces(len("WARNING  ")-widthOf(severity)),
			bold(nameWithCount(f.Object, notice.Objects-1)), text(inNamespace(f.Object)),
			text("  "+f.Rule+": "+noticeText(notice)),
		)
	}
	_, err := io.WriteString(s.out, p.forTerminal(s.options.Color))
	return err
}

func noticeText(notice report.Notice) string {
	f := notice.Finding
	switch {
	case f.Evidence.Stopped:
		// The message of a loop that has stopped is already in the past tense.
		return f.Message
	case notice.Type == report.Ended:
		return "no longer seen: " + f.Message
	}
	var since string
	if !f.Since.IsZero() {
		since = "since " + plain.Clock(f.Since, notice.Time)
	}
	if f.Display.SinceOrEarlier {
		since += " or earlier"
	}
	known := ""
	if f.Baseline == report.Known {
		known = "known from the baseline"
	}
	if facts := plain.Join(", ", rate(f.Pace()), since, known); facts != "" {
		return fmt.Sprintf("%s (%s)", f.Message, facts)
	}
	return f.Message
}

// NoticesAsJSON writes each as one object on a line.
func (s *Stream) NoticesAsJSON(notices []report.Notice) error { return writeJSONLines(s.out, notices) }
