package rules

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// orphan is a child that its owner has released, after a change to one of the child's labels.
type orphan struct {
	child *history.Track
	owner report.ObjectRef
	// label has the changes to that label, and at is when the ownerReference was removed.
	label *history.Series
	at    history.Moment
}

// checkReleased finds children whose labels keep being changed so that they leave their owner's selector.
// The owner replaces each of them, and nothing deletes the old ones.
func checkReleased(p *Pass) {
	var all []orphan
	for _, track := range p.Tracks {
		if released, found := releaseOf(track); found && !released.at.At.Before(p.Since) {
			all = append(all, released)
		}
	}
	for _, ofOwner := range lists.GroupBy(all, func(r orphan) report.ObjectRef { return r.owner }) {
		slices.SortStableFunc(ofOwner, func(a, b orphan) int { return a.at.At.Compare(b.at.At) })
		if len(ofOwner) >= minEnded {
			reportReleased(p, ofOwner)
		}
	}
}

// releaseOf reports whether an object has lost its controlling owner, at or after a change to one of its existing labels.
func releaseOf(track *history.Track) (released orphan, found bool) {
	if !track.WasWritten() {
		return released, false
	}
	for _, series := range track.Series() {
		last := lists.Last(series.Steps)
		switch {
		case series.Path.Under("metadata", "labels") && last.From != "":
			released.label = series
		case series.Path.Under("metadata", "ownerReferences") && last.To == "":
			// The removed value is either the whole list of ownerReferences, or one item of it. Take the first reference.
			ref := gjson.Parse(cmp.Or(append(value.Items(last.From), last.From)...))
			if ref.Get("controller").Bool() {
				released.child, released.at = track, last.Moment
				released.owner = report.ObjectRef{
					APIVersion: ref.Get("apiVersion").Str, Kind: ref.Get("kind").Str,
					Namespace: track.Ref.Namespace, Name: ref.Get("name").Str,
				}
			}
		}
	}
	return released, released.child != nil && released.label != nil && released.label.Steps[0].Seq <= released.at.Seq
}

// reportReleased reports the orphans of one owner, which are sorted by time. It blames the writers that keep changing the label.
func reportReleased(p *Pass, released []orphan) {
	latest := lists.Last(released)
	kind := latest.child.Ref.Kind
	f := p.Report(workloadOf(p, p.Named(latest.owner)), report.Warning, nil)
	f.Recreates, f.NeverConverges = true, true
	f.Involves = lists.Map(released, func(r orphan) *history.Track { return r.child })
	labelEdits := lists.Map(released, func(r orphan) history.Step { return r.label.Steps[0] })
	f.blame(history.Regulars(labelEdits)...)
	f.say("%s changing %s on the %ss of %s, so they leave its selector and are replaced", f.keeps(), latest.label.Path, kind, f.Object)
	left := lists.Count(f.Involves, (*history.Track).Exists)
	f.note("That has left %s without an owner, so nothing will delete them.", plain.Count(left, kind))
	f.Evidence.Changes = len(released)
	f.Display.Unit = "released " + kind
	const releasesPerRound = 1
	p.showRun(f, history.RunOf(lists.Map(released, func(r orphan) history.Moment { return r.at })), releasesPerRound)
	f.advise("Change %s to use a label that is not in the selector of %s. Then delete the %ss that were left behind.",
		f.who("the writer"), f.Object, kind)
}
