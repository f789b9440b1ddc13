package analyze

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// linkCauses ties side effects to their root cause, so that one incident reads as one verdict,
// and drops what has no bearing on the objects that the user asked about.
func (w *world) linkCauses(found []*finding) []report.Finding {
	loops := filter(found, (*finding).isLoop)
	slices.SortStableFunc(loops, moreTelling)
	byTrack := map[*history.Track][]*finding{}
	for _, f := range loops {
		if at := slices.IndexFunc(byTrack[f.track], func(c *finding) bool { return c.cause == nil && explains(c, f) }); at >= 0 {
			f.cause = byTrack[f.track][at]
		}
		byTrack[f.track] = append(byTrack[f.track], f)
	}
	index := indexLoops(loops)
	for _, f := range loops {
		if f.cause == nil {
			w.linkAcross(f, byTrack, index)
		}
	}
	relevant := map[*finding]bool{}
	for _, f := range found {
		asked := f.track.Subject || f.isLoop() && slices.ContainsFunc(w.ancestors(f.track), func(t *history.Track) bool { return t.Subject })
		relevant[f.root()] = relevant[f.root()] || asked
		w.recordEffect(f, byTrack)
	}
	var result []report.Finding
	for _, f := range found {
		if relevant[f.root()] {
			result = append(result, f.Finding)
		}
	}
	return result
}

func (f *finding) isLoop() bool { return slices.Contains(loopOrder, f.Rule) }

func (f *finding) root() *finding {
	for f.cause != nil {
		f = f.cause
	}
	return f
}

// isSymptom reports whether the finding shows a controller reacting, rather than what to.
func (f *finding) isSymptom() bool {
	return f.Rule == conditionFlapping || f.Rule == generationChurn || f.Rule == noopWrites ||
		f.Rule != managerPingPong && f.path.Under("status") || f.Rule == managerPingPong && f.writes == nil
}

func moreTelling(a, b *finding) int {
	rank := func(later bool) int {
		if later {
			return 1
		}
		return 0
	}
	// A reason or a counter that goes round with a condition says less than the condition.
	order := func(f *finding) int {
		if f.Rule == valueOscillation && f.path.Under("status") {
			return 2*slices.Index(loopOrder, conditionFlapping) + 1
		}
		return 2 * slices.Index(loopOrder, f.Rule)
	}
	return cmp.Or(
		cmp.Compare(rank(a.Severity == report.Info), rank(b.Severity == report.Info)),
		cmp.Compare(order(a), order(b)),
		cmp.Compare(rank(a.path.Under("status")), rank(b.path.Under("status"))),
		cmp.Compare(rank(a.path.Under("metadata")), rank(b.path.Under("metadata"))),
		cmp.Compare(rank(!strings.Contains(a.Path, `"Ready"`)), rank(!strings.Contains(b.Path, `"Ready"`))),
		cmp.Compare(b.Evidence.Changes, a.Evidence.Changes),
	)
}

// explains reports whether one loop accounts for a less telling one on the same object.
func explains(cause, effect *finding) bool {
	together := countFunc(effect.writes, func(seq int32) bool { return slices.Contains(cause.writes, seq) })
	sameHands := len(effect.Managers) > 0 && !slices.ContainsFunc(effect.Managers, func(m string) bool { return !slices.Contains(cause.Managers, m) })
	return effect.isSymptom() || 2*together > min(len(effect.writes), len(cause.writes)) ||
		effect.Rule == rolloutLoop && cause.path.Under("spec", "template") || effect.Rule != managerPingPong && sameHands
}

func (w *world) linkAcross(f *finding, byTrack map[*history.Track][]*finding, index loopIndex) {
	link := func(effect, cause *finding) bool {
		if cause == nil || effect.cause != nil || cause.root() == effect || cause.root().Severity == report.Info && effect.Severity != report.Info {
			return false
		}
		effect.cause = cause
		return true
	}
	for _, owner := range w.ancestors(f.track) {
		if above := byTrack[owner]; len(above) > 0 {
			// An owner whose status merely reacts is woken by its child, not the other way round.
			childLeads := !f.isSymptom() && above[0].isSymptom() || f.Rule == managerPingPong && above[0].Rule != managerPingPong
			if childLeads {
				link(above[0], f)
			} else if link(f, above[0]) {
				return
			}
			break
		}
	}
	for _, ref := range f.names {
		if link(f, index.find(ref.Namespace, ref.Name, func(c *finding) bool { return c.Object.Kind == ref.Kind })) {
			return
		}
	}
	if f.isSymptom() {
		link(f, index.dependedOnBy(f.track))
	}
	if f.isSymptom() || f.Rule != managerPingPong && f.path.Under("spec", "template") {
		link(f, index.mountedBy(f.track))
	}
}

// recordEffect fills in causedBy, and affects on the other side.
func (w *world) recordEffect(f *finding, byTrack map[*history.Track][]*finding) {
	affect := func(cause *finding, ref report.ObjectRef) {
		if ref != cause.Object && !slices.Contains(cause.Affects, ref) {
			cause.Affects = append(cause.Affects, ref)
		}
	}
	root := f.root()
	if root != f {
		f.CausedBy = root.ID
		affect(root, f.Object)
		if f.track != root.track {
			f.Fixes = []report.Fix{{Summary: fmt.Sprintf("Leave this object alone, and fix %s on %s.", root.Rule, root.Object)}}
			for _, beside := range byTrack[root.track] {
				if beside.Rule == conditionFlapping {
					affect(beside, f.Object)
				}
			}
		}
		return
	}
	if f.track.Last == nil || !f.isLoop() || f.Rule == noopWrites || f.path.Under("metadata", "ownerReferences") {
		return
	}
	if owner, owned := f.track.Last.Owner(); owned {
		if known := w.owner(f.track); known != nil {
			owner = known.Ref
		}
		affect(f, owner)
		f.note(fmt.Sprintf("Each change wakes the controller of its owner, %s.", owner))
	}
}

// loopIndex has the loops by the name of their object.
type loopIndex map[string][]*finding

func indexLoops(found []*finding) loopIndex {
	index := loopIndex{}
	for _, f := range filter(found, (*finding).isLoop) {
		index[f.Object.Name] = append(index[f.Object.Name], f)
	}
	return index
}

func (index loopIndex) find(namespace, name string, accept func(*finding) bool) *finding {
	for _, f := range index[name] {
		if (f.Object.Namespace == namespace || f.Object.Namespace == "") && accept(f) {
			return f
		}
	}
	return nil
}

// namedIn finds a looping object that a message names. A name alone can be an everyday word or
// the object's own, so the kind must be there too, unless the name is distinctive.
func (index loopIndex) namedIn(track *history.Track, message string) *finding {
	words := strings.FieldsFunc(message, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-./", r)
	})
	for _, word := range words {
		parts := strings.Split(strings.Trim(word, "."), "/")
		name, namespaces := parts[len(parts)-1], append([]string{track.Ref.Namespace}, parts[:len(parts)-1]...)
		for _, namespace := range namespaces {
			cause := index.find(namespace, name, func(f *finding) bool {
				distinctive := name != track.Ref.Name && (len(parts) > 1 || strings.ContainsAny(name, "-0123456789"))
				return f.track != track && (distinctive || strings.Contains(strings.ToLower(message), strings.ToLower(f.Object.Kind)))
			})
			if cause != nil {
				return cause
			}
		}
	}
	return nil
}

// dependedOnBy finds a looping object that Events, conditions or references in spec point to.
func (index loopIndex) dependedOnBy(track *history.Track) *finding {
	var messages []string
	for _, reason := range filter(track.Reasons(), func(r *history.Reason) bool { return r.Warning }) {
		messages = append(messages, reason.Message)
	}
	for _, series := range track.Series() {
		if _, condition := series.Path.Condition(); condition != nil && series.Path.Last().Name == "message" {
			last := series.Steps[len(series.Steps)-1]
			messages = append(messages, value.Text(last.From), value.Text(last.To))
		}
	}
	for _, message := range messages {
		if cause := index.namedIn(track, message); cause != nil {
			return cause
		}
	}
	return index.referredToBy(track, func(path fields.Path, _ *finding) bool {
		return strings.Contains(path.String(), "Ref") || strings.Contains(path.String(), "dependsOn")
	})
}

// mountedBy finds a looping ConfigMap or Secret that a spec uses.
func (index loopIndex) mountedBy(track *history.Track) *finding {
	return index.referredToBy(track, func(path fields.Path, f *finding) bool {
		return (f.Object.Kind == "ConfigMap" || f.Object.Kind == "Secret") && strings.Contains(strings.ToLower(path.String()), strings.ToLower(f.Object.Kind))
	})
}

func (index loopIndex) referredToBy(track *history.Track, refers func(fields.Path, *finding) bool) *finding {
	if track.Last == nil {
		return nil
	}
	var search func(path fields.Path, text string) *finding
	search = func(path fields.Path, text string) (cause *finding) {
		if value.IsString(text) {
			return index.find(track.Ref.Namespace, value.Text(text), func(f *finding) bool { return f.track != track && refers(path, f) })
		}
		for _, member := range value.Members(text) {
			cause = cmp.Or(cause, search(path.Child(member.Name), member.JSON))
		}
		for _, item := range value.Items(text) {
			cause = cmp.Or(cause, search(path, item))
		}
		return cause
	}
	return search(nil, track.Last.Get("spec").Raw)
}
