package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// evidence shows whichever parts of its evidence a finding has. A label appears only if something follows it: v.part writes nothing
// for an empty text, and v.under only sets the label of what comes next.
func (v *view) evidence(f report.Finding) {
	e := f.Evidence
	if !v.isHeadlined(f) {
		v.part("What", f.Message)
	}
	if e.Failure != nil {
		v.label = red("Reason")
		v.paragraph(text(quoted(failureOf(f))))
	}
	if pace := pace(f); !e.Until.IsZero() && !e.Stopped {
		v.part("Pace", plain.Join(", ", pace, "last seen at "+v.clock(e.Until)))
	} else {
		v.part("Pace", pace)
	}
	v.part("Before", describePace(f.Before))
	v.trigger(f)
	v.writers(f)
	v.controller(f)
	if !v.drawIncidentTimeline(f) {
		v.drawTextTimeline(f)
	}
	v.latest(f)
	v.rewrites(f)
	v.under("With")
	for _, with := range e.With {
		v.paragraph(text(fmt.Sprintf("%s changes in the same write, %d of %d times", with.Path, with.Times, with.Of)))
	}
	v.events(e)
	v.log(f)
	v.revisions(e.Revisions)
	v.part("Owner", e.OwnerState)
	v.under("Cause")
	for _, link := range e.Chain {
		v.paragraph(text(nameOf(link.Object, f.Object.Namespace) + ": " + link.Fact))
	}
	v.part("Note", strings.Join(e.Notes, " "))
	v.under("Fields")
	for _, path := range lists.Head(e.Paths, maxPaths) {
		v.statement(literal(path))
	}
	if more := len(e.Paths) - maxPaths; more > 0 {
		v.statement(faint(fmt.Sprintf("and %d more", more)))
	}
}

// log shows the lines of the controller's log, except the one that is already quoted as the failure.
func (v *view) log(f report.Finding) {
	v.under("Log")
	for _, line := range f.Log {
		said := plain.Join(": ", line.Message, line.Error)
		if f.Evidence.Failure != nil && f.Evidence.Failure.Message == said {
			continue
		}
		times := plain.Count(line.Count, "time")
		if line.Varies {
			times += ", with changing ids or numbers"
		}
		v.paragraph(text(times + ": " + oneLine(said)))
	}
}

// trigger says what happened just before a loop began.
func (v *view) trigger(f report.Finding) {
	t := f.Evidence.Trigger
	if t == nil {
		return
	}
	what := map[report.WriteType]string{
		report.Created: "was created", report.Changed: "was changed", report.Deleting: "was deleted",
	}[t.Type]
	if t.Image != "" {
		what = "went from the image " + t.PreviousImage + " to " + t.Image
	}
	subject := plain.Join(" of ", t.Path, nameOf(t.Object, f.Object.Namespace))
	v.part("Began", fmt.Sprintf("after %s %s at %s", subject, plain.Join(" by ", what, t.Manager), v.clock(t.Time)))
}

// rewrites prints the value that a tool sends, and the value that the server stores.
func (v *view) rewrites(f report.Finding) {
	if f.Display.Layout != report.StoredForm {
		return
	}
	v.under("Stored")
	for _, d := range f.Evidence.Values {
		v.row(text(d.Path))
		v.pair("sent", d.Manifest, "stored", d.Live)
	}
}

// pace reads "24 changes in 33s, one round every 2.8s".
func pace(f report.Finding) string {
	e := f.Evidence
	var count string
	switch {
	case e.Changes > 0:
		count = plain.Count(e.Changes, cmp.Or(f.Display.Unit, "change"))
	case len(e.Events) > 0:
		// Each round emits all of these Events, so the rarest one gives the number of rounds.
		rarest := slices.MinFunc(e.Events, func(a, b report.EventCount) int { return a.Count - b.Count })
		count = plain.Count(rarest.Count, "round")
	default:
		return ""
	}
	if !f.Since.IsZero() && !e.Until.IsZero() {
		count += " in " + length(e.Until.Sub(f.Since))
	}
	parts := []string{count}
	period := e.Period()
	// plain.Duration has tenths of a second, so a shorter period could read as 0s.
	if period >= 100*time.Millisecond && !f.Since.IsZero() {
		every := "one every "
		if e.Changes > 0 && f.Display.InRounds {
			every = "one round every "
		}
		parts = append(parts, every+plain.Duration(period))
	}
	if g := e.Generation; g != nil && g.From > 0 {
		parts = append(parts, fmt.Sprintf("generation %d -> %d", g.From, g.To))
	}
	return strings.Join(parts, ", ")
}

// length is plain.Duration, but avoids "0s".
func length(d time.Duration) string {
	if d < 50*time.Millisecond {
		return "under a second"
	}
	return plain.Duration(d)
}

// writers lists the writers, unless that would only repeat names that the message has.
func (v *view) writers(f report.Finding) {
	informs := slices.ContainsFunc(f.Evidence.Writers, func(writer report.Writer) bool {
		return aboutWriter(writer) != "" || !strings.Contains(f.Message, writer.Manager)
	})
	if !informs {
		return
	}
	label := "Writers"
	if len(f.Evidence.Writers) == 1 {
		label = "Writer"
	}
	v.under(cmp.Or(f.Display.Actor, label))
	v.rows(lists.Map(f.Evidence.Writers, func(writer report.Writer) []span {
		return []span{bold(writer.Manager), text(aboutWriter(writer))}
	}))
}

func aboutWriter(writer report.Writer) string {
	about := writer.Tool
	if writer.Subresource == "scale" {
		about = "through scale: " + about
	}
	if writer.User != "" && writer.User != writer.Manager {
		about = plain.Join("; ", "as "+writer.User, about)
	}
	return about
}

// quoted reads "FailedDelete (user-controller): cannot remove the user".
func quoted(failure report.Failure) string {
	if failure.Source != "" {
		failure.Reason = plain.Join(" ", failure.Reason, "("+failure.Source+")")
	}
	return plain.Join(": ", failure.Reason, oneLine(failure.Message))
}

func oneLine(message string) string { return strings.Join(strings.Fields(message), " ") }

// events leaves out an Event if Reason already shows its message, and Pace its count.
func (v *view) events(e report.Evidence) {
	v.under("Events")
	var rows [][]span
	for _, event := range e.Events {
		count, message := text(fmt.Sprintf("%s x%d", event.Reason, event.Count)), faint(oneLine(event.Message))
		switch {
		case e.Failure == nil || e.Failure.Message != event.Message:
			rows = append(rows, []span{count, message})
		case event.Count != e.Changes:
			rows = append(rows, []span{count, text("")})
		}
	}
	v.rows(rows)
}

// revisionRoles maps report.Revision.Role to the word that is shown. During a rollout, status.currentRevision is the old revision.
var revisionRoles = map[string]string{"update": "wanted", "current": "old", "old": "older"}

func (v *view) revisions(revisions []report.Revision) {
	var rows [][]span
	var lacks []report.Difference
	for _, revision := range revisions {
		state := green("up to date")
		if len(revision.Pods) == 0 {
			state = faint("no pods")
		} else if revision.Role != "update" {
			state = yellow("STALE")
		}
		rows = append(rows, []span{faint(revisionRoles[revision.Role]), literal(revision.Name), state,
			text(plain.List(revision.Pods, maxObjects))})
		lacks = append(lacks, revision.Lacks...)
	}
	v.under("Pods")
	v.rows(rows)
	v.under("Differs")
	for _, lack := range lists.Head(lacks, maxPaths) {
		v.row(text(lack.Path))
		v.pair("running", lack.Live, "wanted", lack.Manifest)
	}
}
