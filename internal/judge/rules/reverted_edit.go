package rules

import (
	"cmp"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var revertedEdit = &Rule{
	ID: "reverted-edit",
	Doc: Doc{
		Group:     LoopGroup,
		Severity:  "info",
		Summary:   "A person's edit was undone by a program.",
		Meaning:   "A controller or a deployment tool undoes every change that is not in its source. That is not a fault.",
		Detection: "A field was changed with kubectl or a web console, and its next change restored the old value.",
		Cure:      "Make the change in the source that the finding names: the owner, the chart or Git.",
	},
	Verdict:  "EDIT UNDONE",
	Display:  report.Display{Leads: true, Fold: report.FoldNever, Unit: "revert"},
	Commands: []Command{Flapping, Scan},
	Needs:    []Need{Owners, Apps},
	// A high Rank makes it an unlikely cause of other findings. It is only a note, and so explains no warning.
	Rank:   95,
	Object: checkRevertedEdit,
}

// revert is an edit, and the change that undid it.
type revert struct {
	field      *shape.ChangingField
	edit, undo history.Step
}

func checkRevertedEdit(p *Pass, track *history.Track) {
	var reverts []revert
	for _, field := range p.Classes.Fields(track) {
		// A field with a shape, such as a fight or an oscillation, has a rule of its own.
		isInLoop := field.Class != shape.Shapeless
		if isInLoop || field.Path.Under("status") || len(field.Steps) < 2 {
			continue
		}
		for i, undo := range field.Steps[1:] {
			// Kubernetes does not record who removes a field, so assume the program that builds the object.
			if builders := p.buildersOf(track, field.Path, undo); len(builders) == 1 {
				undo.Writer, undo.Inferred = &history.Writer{Manager: builders[0]}, true
			}
			if edit := field.Steps[i]; undoes(undo, edit) {
				reverts = append(reverts, revert{field, edit, undo})
			}
		}
	}
	if len(reverts) == 0 || p.IsGone(track) {
		return
	}
	slices.SortStableFunc(reverts, func(a, b revert) int { return cmp.Compare(a.undo.Seq, b.undo.Seq) })
	latest := lists.Last(reverts)
	f := p.Report(track, report.Info, latest.field.Path)
	f.blame(latest.edit.Writer, latest.undo.Writer)
	f.Certainty = certainIf(!latest.undo.Inferred)
	editor, reverter := latest.edit.Writer.Manager, nameOfWriter(latest.undo.Writer)
	f.say("%s undid the edit that %s made to %s", reverter, editor, f.Path)
	f.Evidence.Changes = len(lists.Runs(reverts, func(r revert) int32 { return r.undo.Seq }))
	if reverts[0].edit.Timed && latest.undo.Timed {
		f.Since, f.Evidence.Until = reverts[0].edit.At, latest.undo.At
	}
	f.showRecent([]history.Step{latest.edit, latest.undo})
	for _, other := range reverts {
		if path := other.field.Path.String(); path != f.Path {
			f.Evidence.Paths = lists.AppendNew(f.Evidence.Paths, path)
		}
	}
	adviseOnRevert(p, f, latest.undo.Writer)
}

// buildersOf returns the programs that can have made a removal whose writer is unknown. Only a program that builds the whole object
// counts, as an operator builds its child. It returns nil for any other step.
func (p *Pass) buildersOf(track *history.Track, path fields.Path, step history.Step) []string {
	if step.Writer != nil || step.To != "" {
		return nil
	}
	return lists.Filter(possibleRemovers(track, path, nil), func(manager string) bool { return p.builds(manager, track) })
}

// undoes reports whether a program put back what a person had changed.
func undoes(undo, edit history.Step) bool {
	isPerson := func(w *history.Writer) bool { return tools.IsByHand(w.Manager, w.Subresource) }
	// An edit that only adds or removes list items has no full values to compare.
	if !edit.Writer.IsNamed() || !undo.Writer.IsNamed() || edit.Inferred || edit.Membership {
		return false
	}
	// An autoscaler that comes back to the old count only follows the load. Values that were cut short may only look equal.
	return isPerson(edit.Writer) && !isPerson(undo.Writer) && !undo.Writer.Scales() && undo.To == edit.From && !undo.Abridged
}

func adviseOnRevert(p *Pass, f *Finding, reverter *history.Writer) {
	name := nameOfWriter(reverter)
	head := p.Head(f.Track)
	switch {
	case head != f.Track:
		f.advise("Make the change in %s. %s builds this object from it, and undoes any other change.", head.Ref, name)
	case f.Origin != "":
		f.advise("Make the change in the source of %s. %s resets this object to that source.", f.Origin, name)
	default:
		f.advise("Make the change in the configuration of %s. The object does not name its source.", name)
	}
}
