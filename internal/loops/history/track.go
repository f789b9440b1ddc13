// Package history folds the versions of each object into a bounded record of what changed, and names the writer of each change.
// To fold a version is to compare it with the one before, keep the differences and drop the older version. So memory grows with
// the number of objects, and not with the number of versions.
package history

import (
	"cmp"
	"maps"
	"slices"
	"time"
	"unique"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/objectcache"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	// maxRecent is how many of its latest changes each field keeps: several times what any rule needs.
	maxRecent = 40
	// maxSeries bounds the fields that are followed per object. Some maps get a new key with each write.
	maxSeries = 256
)

// Track is all that is known about the objects that have had one name.
type Track struct {
	Ref     report.ObjectRef
	Deleted bool
	// MetadataOnly means that the last version lacks everything but its metadata.
	MetadataOnly bool
	// OnlyAudited means that the last version is known from an audit log alone, which need not have the later requests.
	OnlyAudited bool
	// Subject means that the user has asked about the object. It is false for one that was only read as context, such as an owner.
	Subject bool

	// FirstGeneration is the generation when it was first seen.
	FirstGeneration int64
	// Incarnations has one item per uid.
	Incarnations []Incarnation
	// Deleter is the client that last asked for the object to be deleted, or nil. Only an audit log shows it.
	Deleter *Writer

	newest objectcache.Place
	// owner is that of the newest version, kept here so that relating objects does not have to unpack them.
	owner unique.Handle[report.ObjectRef]
	// trends has the rises of generation, the pod templates and the growing fields. It and rare are nil for most objects, to save memory.
	trends     *trends
	rare       *rareParts
	activities []*Activity
	series     map[string]*Series
	reasons    map[string]*EventSummary
	audit      *auditTrail
	log        *Log
	// pending has the versions that wait to be folded, sorted by resourceVersion.
	pending []*object.Observation
	// multiWriteVersions counts the versions that lie several writes after their predecessor.
	multiWriteVersions int32
	// mixed means that its versions cannot all be of one cluster, so that they prove nothing.
	mixed bool
	// scaleOnly means that Last is made up from audited writes to scale, and has only replicas.
	scaleOnly bool
	// hasOnlySnapshot means that one version has been folded, and that it came from a list.
	hasOnlySnapshot bool
	// now is the Moment of the newest version.
	now Moment
	// lastTimed is the Seq of the latest version with a time of its own.
	lastTimed int32
	// lastSeen is the number of the latest observation of the object, as Store.added counts them.
	lastSeen int
}

// Moment places a change in its object's history.
type Moment struct {
	// Seq numbers the versions of one object: changes with the same Seq came in the same write.
	Seq int32
	// Timed is false where the version has no time of its own, and At is its predecessor's.
	Timed bool
	At    time.Time
}

// When lets generic code read the Moment that a type embeds.
func (m Moment) When() Moment { return m }

// Writer is who made a change. Manager is empty for a write to scale that left no entry.
type Writer struct{ Manager, User, Subresource string }

// Step is one change to one field.
type Step struct {
	Moment
	// From and To are JSON, "" for absent; long values are cut once they are no longer the latest.
	From, To string
	// Version is the resourceVersion that the write made, or 0.
	Version uint64
	// Sum identifies the whole of To.
	Sum uint64
	// Writer is nil where the data does not show one.
	Writer *Writer
	// Pod is the one that an audit log names for the request. It is the zero value if there is none.
	Pod unique.Handle[string]
	// Inferred means that Writer did write in this version, but is not recorded for this field.
	Inferred bool
	// TakenByOther means that the field's owner lost it without writing. So an unknown writer took it.
	TakenByOther bool
	// Reordered means that From and To have the same items or lines, in another order.
	Reordered bool
	// Membership marks a list whose items came or went. From and To then hold only the keys.
	Membership bool
	// IsOwnVersion means that To holds the resourceVersion that the object had before this write.
	IsOwnVersion bool
	// ByWebhook means that an audit log shows an admission webhook to have changed the field in the writer's request.
	ByWebhook bool
	// Abridged means that From or To has been cut.
	Abridged bool
	// Reason and Message say why a condition or a phase took this value. Only the latest step into each value keeps its Message.
	Reason, Message string
}

// Removes reports whether a step removes its field, or leaves fewer items in it.
func (s Step) Removes() bool {
	return s.To == "" || (s.Membership && value.Size(s.To) < value.Size(s.From))
}

// Series is the latest changes to one field.
type Series struct {
	Path  fields.Path
	Steps []Step
	// Webhook names the webhook of the latest step that is ByWebhook, or is "".
	Webhook string
	// Total also counts the older steps that Steps no longer keeps. Their times are in earlier.
	Total   int
	earlier *activity.Tally
	// datedFrom is the time of the first step that has one, after several without.
	datedFrom time.Time
}

// GenerationRise is a rise of generation.
type GenerationRise struct {
	Moment
	By int64
	// Movers are the writers whose managedFields entries changed. They are kept only if no changed field explains the rise.
	Movers []*Writer
}

// Template is a change to a pod template. Returned means that the workload has had the new template before.
type Template struct {
	Moment
	Returned bool
}

// Incarnation is one lifetime of a name: from the creation of a uid to its deletion.
type Incarnation struct {
	Moment
	UID     string
	Creator *Writer
	// Revision tells apart pods and Jobs that run something else: the controller-revision-hash, or else the images.
	Revision string
	// Ending and Node are set once the next incarnation has come.
	Ending object.Ending
	Node   string
}

// Series lists the fields that changed, by path.
func (t *Track) Series() []*Series {
	all := make([]*Series, 0, len(t.series))
	for _, path := range slices.Sorted(maps.Keys(t.series)) {
		all = append(all, t.series[path])
	}
	return all
}

// Field returns the changes to one field, or nil.
func (t *Track) Field(path fields.Path) *Series { return t.series[path.String()] }

// Last returns the newest version, or nil if the object is known only from Events or an audit log.
// The version may have to be decompressed. Code that goes through all tracks should check Ref, WasRead and Exists first.
func (t *Track) Last() *object.Object { return t.newest.Get() }

// Owner returns the owner that the newest version names. It is false for an object that was never read.
func (t *Track) Owner() (owner report.ObjectRef, owned bool) {
	if !t.WasRead() || t.owner == (unique.Handle[report.ObjectRef]{}) {
		return report.ObjectRef{}, false
	}
	return t.owner.Value(), true
}

// WasRead reports whether Last returns a version.
func (t *Track) WasRead() bool { return !t.newest.IsEmpty() }

// HasSeveralVersions reports whether a version has followed the first one that was read.
func (t *Track) HasSeveralVersions() bool { return t.now.Seq > 1 }

// Exists reports whether Live returns a version.
func (t *Track) Exists() bool { return t.WasRead() && !t.Deleted }

// Live returns the newest version, or nil if the object is gone or was never read.
func (t *Track) Live() *object.Object {
	if t.Deleted {
		return nil
	}
	return t.Last()
}

// seriesAt returns the series of a field, and creates it if there is none. With too many series, those with the fewest changes are
// dropped.
func (t *Track) seriesAt(path fields.Path) *Series {
	key := path.String()
	if series := t.series[key]; series != nil {
		return series
	}
	if t.series == nil {
		t.series = map[string]*Series{}
	}
	lists.Prune(t.series, maxSeries, func(a, b string) int {
		first, second := t.series[a], t.series[b]
		return cmp.Or(cmp.Compare(first.Total, second.Total), cmp.Compare(first.Steps[0].Seq, second.Steps[0].Seq), cmp.Compare(a, b))
	})
	t.series[key] = &Series{Path: path.Clone()}
	return t.series[key]
}

// LastChange is the time of the newest version.
func (t *Track) LastChange() time.Time { return t.now.At }

// push appends an item, and drops the oldest one if there are more than maxRecent.
func push[T any](items []T, item T) []T {
	if len(items) >= maxRecent {
		items = slices.Delete(items, 0, 1)
	} else if len(items) == cap(items) && 2*len(items) > maxRecent {
		// append would double the capacity, to more than is ever needed.
		items = append(make([]T, 0, maxRecent), items...)
	}
	return append(items, item)
}
