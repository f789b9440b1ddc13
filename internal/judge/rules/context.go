package rules

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file adds what every incident needs, whatever its rule: the trigger, the owner's state and the source of the pace.

// triggerSpan is how long before a loop a change can be its trigger. One round of the loop is added to it.
const triggerSpan = 15 * time.Second

// AddContext tells, for the finding that leads an incident, what set it off, what state the owner is in, and where its pace comes from.
func (w *World) AddContext(f *Finding) {
	if f.Track == nil {
		return
	}
	lineage := append([]*history.Track{f.Track}, w.Ancestors(f.Track)...)
	if hasEnded := f.ending != ""; !hasEnded {
		quoteLog(f, slices.Concat(lineage, f.InvolvedApps()))
	}
	isLoop := f.Evidence.Changes > 0
	if !isLoop || f.Severity == report.Info {
		return
	}
	if f.StoresVersions() {
		f.noteDroppedFields()
		f.blameWebhook()
	}
	f.Evidence.Trigger = triggerOf(f, lineage)
	if f.Recreates && f.Evidence.Failure == nil {
		f.noteOwnersEvents(lineage[1:])
	}
	w.addStates(f, lineage)
	if isAboutReads := f.Reads != nil; isAboutReads {
		return
	}
	// A related object may ask for a renewal at just this pace, as a short-lived Certificate does. Its setting is then the whole fix.
	// Claimants name the object as theirs to write. f.via has the owners and sources of the objects that the finding blames.
	for _, source := range slices.Concat(lineage, w.Claimants(f.Track), f.via) {
		if renewal, found := tools.RenewalOf(source.Last()); found && !f.Fight && isSamePace(renewal.Period, f.Evidence.Period()) {
			f.link(source.Ref, "%s", renewal.Fact)
			f.Fixes = []report.Fix{{Summary: renewal.Cure}}
			return
		}
	}
}

// noteOwnersEvents quotes the Events that an owner gets most often during the loop. An operator often says there why it replaces a child.
func (f *Finding) noteOwnersEvents(owners []*history.Track) {
	const quotedEvents = 2
	for _, owner := range lists.Filter(owners, IsCustom) {
		repeated := lists.Filter(owner.Reasons(), func(reason *history.EventSummary) bool {
			return reason.Repeats >= minLogged && !reason.Last.Before(f.Since) && !tools.IsNotice(reason)
		})
		// An Event that reports a success says less than the others.
		slices.SortStableFunc(repeated, func(a, b *history.EventSummary) int {
			return cmp.Or(lists.FalseFirst(shape.SoundsLikeSuccess(a.Name), shape.SoundsLikeSuccess(b.Name)), b.Repeats-a.Repeats)
		})
		var quotes []string
		for _, reason := range repeated {
			for _, message := range reason.MessagesCounted(minLogged) {
				quotes = append(quotes, plain.Join(": ", reason.Name, shape.Excerpt(message)))
			}
		}
		for _, quote := range lists.Head(quotes, quotedEvents) {
			f.note("%s keeps getting the Event \"%s\".", owner.Ref, quote)
		}
	}
}

// isSamePace reports whether two periods are within a factor of three, and so may come from the same reconciles.
func isSamePace(a, b time.Duration) bool { return max(a, b) <= 3*max(time.Second, min(a, b)) }

// link adds a step to the chain that leads from the finding towards its source.
func (f *Finding) link(ref report.ObjectRef, format string, args ...any) {
	f.Evidence.Chain = append(f.Evidence.Chain, report.Link{Object: ref, Fact: fmt.Sprintf(format, args...)})
}

// triggerOf returns the last thing that happened to an object or its owners just before a loop began, or nil.
func triggerOf(f *Finding, lineage []*history.Track) (latest *report.Trigger) {
	consider := func(trigger report.Trigger) {
		// Most times have whole seconds.
		precedes := !trigger.Time.After(f.Since.Add(time.Second)) && f.Since.Sub(trigger.Time) <= triggerSpan+f.Evidence.Period()
		if precedes && !f.Since.IsZero() && (latest == nil || !trigger.Time.Before(latest.Time)) {
			latest = &trigger
		}
	}
	for _, track := range lineage {
		for _, series := range track.Series() {
			// A field that keeps changing is a part of the loop, and status only reacts. Neither is a trigger.
			const maxEdits = 3
			isContent := !series.Path.Under("status") && !series.Path.Under("metadata", "finalizers") &&
				!series.Path.Is("metadata", "annotations", object.LastApplied)
			if !isContent || series.Total > maxEdits {
				continue
			}
			for _, step := range series.Steps {
				// The loop's own writers and Kubernetes' controllers only react, so their edits are no trigger.
				isOther := step.Writer.IsNamed() && !slices.Contains(f.Managers, step.Writer.Manager) &&
					!tools.IsBuiltInController(step.Writer.Manager)
				if isOther && step.Timed {
					consider(report.Trigger{
						Time: step.At, Type: report.Changed, Object: track.Ref, Path: series.Path.String(), Manager: step.Writer.Manager,
					})
				}
			}
		}
		// A deletion by one of the loop's own writers is a part of the loop.
		if track.Exists() && track.Last().Deleting && !slices.Contains(f.Managers, managerOf(track.Deleter)) {
			consider(report.Trigger{
				Time: track.Last().DeletionDue, Type: report.Deleting, Object: track.Ref, Manager: managerOf(track.Deleter),
			})
		}
	}
	// A creation is the trigger only if there was no edit. Owners come first, because their creation explains that of the child.
	// A track has one incarnation for each uid, so an object that was recreated does not count.
	for _, track := range slices.Backward(lineage) {
		if latest == nil && len(track.Incarnations) == 1 && track.Incarnations[0].Timed {
			created := track.Incarnations[0]
			consider(report.Trigger{Time: created.At, Type: report.Created, Object: track.Ref, Manager: managerOf(created.Creator)})
		}
	}
	return latest
}

func managerOf(writer *history.Writer) string {
	if writer == nil {
		return ""
	}
	return writer.Manager
}

// adviseOnTrigger offers to undo what came just before a loop. A code change takes time, and that may end the loop today.
func (f *Finding) adviseOnTrigger() {
	t := f.Evidence.Trigger
	// The advice on a fight or an error already says what to change.
	if t == nil || t.Type != report.Changed || f.Fight || f.Evidence.Failure != nil {
		return
	}
	if t.PreviousImage != "" {
		if IsCustom(f.Track) {
			f.advise("Check that the CRD of %s was upgraded with the controller. "+
				"An older CRD drops new fields, so the controller would see a difference in each reconcile.", f.Object.Kind)
		}
		f.advise("An older controller may not understand what a newer one has stored. If that is no risk here, "+
			"try the image %s again. The loop began right after it was replaced.", t.PreviousImage)
		return
	}
	f.advise("To stop the loop for now, try undoing the change to %s of %s. The loop began right after it.", t.Path, t.Object)
}
