package history

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	// Values longer than longValue are kept whole only in the last wholeSteps steps of a field.
	longValue  = 512
	wholeSteps = 2
)

// fold takes the next version of an object.
func (s *Store) fold(track *Track, seen *object.Observation) {
	before, after := track.Last, seen.Object
	if after == nil {
		if after = scaled(track, seen.Write); after == nil {
			return
		}
	}
	if before != nil && after.Revision != 0 && after.Revision <= before.Revision {
		if after.Revision < before.Revision && !seen.Snapshot && seen.Write == nil {
			s.Late++
		} else if after.Revision == before.Revision && track.MetadataOnly {
			track.Last, track.MetadataOnly = after, seen.MetadataOnly
		}
		return
	}
	newLife := before == nil || before.UID != after.UID && before.UID != "" && after.UID != ""
	canCompare := !newLife && !track.MetadataOnly && !seen.MetadataOnly &&
		before.APIVersion == after.APIVersion && !s.brokenBetween(track, before, after)
	w := newWrite(s, before, after, seen)
	track.tick(w.time())
	s.count(track, seen)
	switch {
	case newLife:
		track.begin(after, w.creator())
	case canCompare:
		s.Changes++
		track.record(w)
	}
	track.Last, track.Deleted, track.MetadataOnly = after, seen.Deleted, seen.MetadataOnly
}

// scaled makes up the version that an audited write to scale left, as its response holds no object.
func scaled(track *Track, write *object.Write) *object.Object {
	last := track.Last
	if last == nil || write.Replicas == "" || !last.Get("spec.replicas").Exists() {
		return nil
	}
	text := fields.Of("spec", "replicas").Set(last.JSON, write.Replicas)
	text = fields.Of("metadata", "resourceVersion").Set(text, value.Quote(strconv.FormatUint(write.Stored, 10)))
	if last.Get("spec.replicas").Raw != write.Replicas {
		text = fields.Of("metadata", "generation").Set(text, strconv.FormatInt(last.Generation+1, 10))
	}
	after, _ := object.Parse(text) // it has the type of last
	return after
}

func (s *Store) brokenBetween(track *Track, before, after *object.Object) bool {
	return slices.ContainsFunc(s.breaks[track.groupKind()], func(lost uint64) bool {
		return before.Revision <= lost && lost < after.Revision
	})
}

func (t *Track) groupKind() schema.GroupKind {
	return schema.GroupKind{Group: t.Ref.Group(), Kind: t.Ref.Kind}
}

func (t *Track) tick(at time.Time, timed bool) {
	t.now = Moment{Seq: t.now.Seq + 1, At: object.Later(t.now.At, at), Timed: timed}
}

func (s *Store) count(track *Track, seen *object.Observation) {
	s.Versions++
	s.Now = object.Later(s.Now, track.now.At)
	if seen.Snapshot && track.Last == nil {
		return
	}
	kind := track.groupKind()
	if s.Types[kind] == nil {
		s.Types[kind] = &report.TypeHistory{Type: strings.TrimSuffix(object.Plural(kind.Kind)+"."+kind.Group, ".")}
	}
	history := s.Types[kind]
	history.Versions++
	if at := track.now.At; !at.IsZero() && (history.Since.IsZero() || at.Before(history.Since)) {
		history.Since = at
	}
}

// begin starts afresh: what a new object goes through is no repeat of what the old one did.
func (t *Track) begin(first *object.Object, creator *Writer) {
	t.series, t.Bumps, t.Templates, t.sums, t.FirstGeneration = nil, nil, nil, nil, first.Generation
	t.Ref.APIVersion = strings.Clone(first.APIVersion)
	t.Lives = push(slices.DeleteFunc(t.Lives, func(life Life) bool { return life.UID == "" }), Life{
		Moment: Moment{Seq: t.now.Seq, At: cmp.Or(first.Created, t.now.At), Timed: !first.Created.IsZero()},
		UID:    strings.Clone(cmp.Or(first.UID, "unknown")), Creator: creator,
		Revision: strings.Clone(first.Label("controller-revision-hash")),
	})
}

func (t *Track) record(w *write) {
	comparer := fields.Comparer{Layout: fields.Guessing(fields.OwnedLayout(w.after, w.before)), Leaves: true}
	changes := comparer.Objects(w.before, w.after)
	for _, change := range changes {
		t.recordChange(w, change)
	}
	if by := w.after.Generation - w.before.Generation; by > 0 && w.before.Generation > 0 {
		bump := Bump{Moment: t.now, By: by}
		if len(changes) == 0 || by > 1 {
			bump.Movers = w.movers()
		}
		t.Bumps = push(t.Bumps, bump)
	}
	if slices.ContainsFunc(changes, func(c fields.Change) bool { return c.Path.Under("spec", "template") }) {
		template := func(o *object.Object) uint64 { return sum(value.Canonical(o.Get("spec.template").Raw)) }
		if len(t.sums) == 0 {
			t.sums = []uint64{template(w.before)}
		}
		entered := template(w.after)
		t.Templates = push(t.Templates, Template{Moment: t.now, Returned: slices.Contains(t.sums, entered)})
		t.sums = push(t.sums, entered)
	}
}

func (t *Track) recordChange(w *write, change fields.Change) {
	step := w.attribute(change)
	path := change.Path
	step.Moment, step.From, step.To, step.Reordered = t.now, change.From, change.To, change.Reordered
	if conditionType, item := path.Condition(); conditionType != "" && len(item) == len(path) {
		// A condition that comes or goes is a change of its status.
		path = path.Child("status")
		step.From, step.To = value.Field(change.From, "status"), value.Field(change.To, "status")
	}
	if path.IsConditionStatus() {
		step.Reason = strings.Clone(value.Text(path.Parent().Child("reason").In(w.after.JSON)))
	}
	step.Sum = sum(step.To)

	series := t.seriesAt(path)
	if series.Total++; series.Total == 1 {
		series.First = step.At
	}
	series.Steps = push(series.Steps, step)
	if aged := len(series.Steps) - 1 - wholeSteps; aged >= 0 {
		old := &series.Steps[aged]
		old.From, old.To = abridge(old.From), abridge(old.To)
	}
}

func abridge(text string) string {
	if len(text) <= longValue {
		return text
	}
	return value.Quote(fmt.Sprintf("%.60s... (%d bytes)", value.Text(text), len(text)))
}

func sum(text string) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(text)) // a hash never fails
	return hash.Sum64()
}
