package journal

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// apply turns an occurrence into a Write with only the fields that pass the filter. It also reports whether to keep that Write.
func (f Filter) apply(happened history.Occurrence) (report.Write, bool) {
	write := describe(happened)
	byManager := f.Manager == "" || f.names(write.Manager, write.User)
	for i, change := range happened.Changes {
		// One version can have changes by several writers. happened.Writer made most of them, and each step has its own, if known.
		writer := cmp.Or(happened.Steps[i].Writer, happened.Writer, &history.Writer{})
		if f.Manager != "" && !f.names(writer.Manager, writer.User) {
			continue
		}
		for _, detail := range fields.Details(change) {
			if detail.Path.Overlaps(f.Field) {
				field := fieldOf(detail, len(happened.Changes))
				if writer.Manager != write.Manager {
					field.Manager = writer.Manager
				}
				write.Fields = append(write.Fields, field)
			}
		}
	}
	return write, len(write.Fields) > 0 || (byManager && len(f.Field) == 0)
}

// names reports whether the filter's Manager means this writer: its field manager, or its user in full or as the report shows it.
func (f Filter) names(manager, user string) bool {
	return f.Manager == manager || f.Manager == user || f.Manager == plain.User(user)
}

// Keeps reports whether the filter lets through a writer's requests that change no field. The writer may be nil.
func (f Filter) Keeps(writer *history.Writer) bool {
	return len(f.Field) == 0 && (f.Manager == "" || (writer != nil && f.names(writer.Manager, writer.User)))
}

// Count returns how many changes to a field pass the filter. With a Manager, it can count only the steps that the Series still keeps.
func (f Filter) Count(series *history.Series) int {
	switch {
	case !series.Path.Overlaps(f.Field):
		return 0
	case f.Manager == "":
		return series.Total
	}
	return lists.Count(series.Steps, func(step history.Step) bool {
		return step.Writer != nil && f.names(step.Writer.Manager, step.Writer.User)
	})
}

// fieldOf converts one detail of a write that has this many changes. The last-applied annotation is marked as an echo if it is not the
// only change, because it then only repeats the others.
func fieldOf(detail fields.Detail, changes int) report.FieldChange {
	return report.FieldChange{
		Path:      detail.Path.String(),
		From:      value.Raw(detail.From),
		To:        value.Raw(detail.To),
		Item:      detail.Item,
		Reordered: detail.Reordered,
		Echo:      changes > 1 && detail.Path.Is("metadata", "annotations", object.LastApplied),
	}
}

// describe returns the Write for a version, a request, an Event or a line of a log. It leaves Fields empty.
func describe(happened history.Occurrence) report.Write {
	write := report.Write{Time: happened.At, Earliest: !happened.Timed && !happened.At.IsZero(), Object: happened.Track.Ref}
	if writer := happened.Writer; writer != nil {
		write.Manager, write.User, write.Subresource = writer.Manager, writer.User, writer.Subresource
		if writer.IsNamed() {
			write.Tool = tools.ManagerOn(remedy.Target{Object: happened.Track.Last()}, writer.Manager, writer.Subresource).About
			write.Certainty = report.Seen
			if happened.Inferred {
				write.Certainty = report.Inferred
			}
		}
	}
	if happened.Write != nil {
		write.Operation = happened.Write.Verb
	}
	switch event, refusal := happened.Event, happened.Refusal; {
	case happened.Log != nil:
		write.Type = report.Logged
		if happened.Log.Failed {
			write.Type = report.LoggedError
		}
		write.Message = plain.Join(": ", happened.Log.Message, happened.Log.Error)
	case event != nil:
		write.Type = report.NormalEvent
		if event.Warning {
			write.Type = report.WarningEvent
		}
		write.Manager, write.Reason, write.Message, write.Count = event.Source, event.Reason, event.Message, event.Count
	case refusal != nil:
		write.Type = report.Refused
		write.Code, write.Reason, write.Message = refusal.Code, refusal.Reason, refusal.Message
	case happened.After == nil:
		write.Type = typesOfRequests[happened.Outcome]
	default:
		describeVersion(&write, happened)
	}
	return write
}

// typesOfRequests is for the audited requests that have no version to go with them.
var typesOfRequests = map[activity.Outcome]report.WriteType{
	activity.Created:       report.Created,
	activity.Deleted:       report.Deleted,
	activity.StoredNothing: report.Noop,
	activity.Unknown:       report.ResultUnknown,
}

func describeVersion(write *report.Write, happened history.Occurrence) {
	before, after := happened.Before, happened.After
	switch {
	case before == nil:
		write.Type = report.Created
	case happened.Outcome == activity.Deleted:
		write.Type = report.Deleted
	case after.Deleting && !before.Deleting:
		write.Type = report.Deleting
	default:
		write.Type = report.Changed
	}
	if after.ResourceVersion != 0 {
		write.ResourceVersion = strconv.FormatUint(after.ResourceVersion, 10)
	}
	if before != nil && after.Generation > before.Generation {
		write.Generation = after.Generation
	}
	// A manager can have an Apply entry and an Update entry, of which the later is this write's.
	own := lists.Filter(after.ManagedFields, func(e object.Entry) bool {
		return e.Manager == write.Manager && e.Subresource == write.Subresource
	})
	if write.Operation == "" && len(own) > 0 {
		write.Operation = strings.Clone(slices.MaxFunc(own, func(a, b object.Entry) int { return a.Time.Compare(b.Time) }).Operation)
	}
}
