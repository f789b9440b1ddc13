package traffic

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// The server's watch cache keeps the last minCached versions of a type whatever their age. It keeps further versions for at least
// minCachedTime.
const (
	minCached     = 100
	minCachedTime = 75 * time.Second
)

// stream is the number and the time range of the versions of one type.
type stream struct {
	first, last time.Time
	versions    int
}

// Follow counts the versions that a store receives from now on.
func (l *Ledger) Follow(cluster string, store *history.Store) {
	store.OnEntry = func(entry history.Occurrence) { l.addEntry(cluster, entry) }
	// A baseline is the first watched version of an object that already existed. In a live watch it was a write too, so count it at
	// the time of its newest managedFields entry.
	store.OnBaseline = func(track *history.Track, o *object.Object) {
		if l.Live {
			moment := history.Moment{At: o.LastWrite(), Timed: !o.LastWrite().IsZero()}
			change := history.Occurrence{Moment: moment, Track: track, Outcome: activity.Changed, After: o, Writer: lastWriter(o)}
			l.addEntry(cluster, change)
		}
	}
}

func lastWriter(o *object.Object) *history.Writer {
	if len(o.ManagedFields) == 0 {
		return nil
	}
	newest := slices.MaxFunc(o.ManagedFields, func(a, b object.Entry) int { return a.Time.Compare(b.Time) })
	return &history.Writer{Manager: newest.Manager, Subresource: newest.Subresource}
}

func (l *Ledger) typeOf(cluster string, ref report.ObjectRef) typeKey {
	resource := l.resources[schema.GroupKind{Group: ref.Group(), Kind: ref.Kind}]
	if resource == "" {
		// A log without bodies has a custom type's resource in place of its kind. Only a resource starts in lower case.
		isResource := ref.Kind != "" && ref.Kind[0] >= 'a'
		resource = ref.Kind
		if !isResource {
			resource = object.Plural(ref.Kind)
		}
	}
	return typeKey{cluster, schema.GroupResource{Group: ref.Group(), Resource: resource}}
}

// verbs has the outcomes that store a version. Invisible is a new version in which no field differs.
var verbs = map[activity.Outcome]string{
	activity.Changed: "change", activity.Invisible: "change", activity.Created: "create", activity.Deleted: object.VerbDelete,
}

// addEntry counts an occurrence if it is a stored version of an object that the user asked about.
func (l *Ledger) addEntry(cluster string, entry history.Occurrence) {
	verb, isVersion := verbs[entry.Outcome]
	if !isVersion || entry.Event != nil || entry.Log != nil || !entry.Track.Subject {
		return
	}
	ref := entry.Track.Ref
	key := l.typeOf(cluster, ref)
	stored := l.storage(key)
	// A saved watch begins with all that exists, which looks like creations that reach back for months. Unless Since cuts those off,
	// they are kept apart in firstCreations, and count only within the time of the type's other versions.
	isAudited := entry.Write != nil
	mayHaveExisted := entry.Outcome == activity.Created && !isAudited && stored.stream.versions == 0 && l.Since.IsZero()
	// The versions of a type come in order, so one that left no time, as a deletion does, is not older than the one before.
	at := object.Later(entry.At, stored.stream.last)
	if mayHaveExisted {
		stored.firstCreations.Add(at)
	}
	if mayHaveExisted || at.IsZero() {
		return
	}
	stored.stream = stream{first: cmp.Or(stored.stream.first, at), last: at, versions: stored.stream.versions + 1}
	set := l.countSet(report.FromVersions)
	set.cover(at)
	if at.Before(l.Since) {
		return
	}
	r := &object.Request{Verb: verb, Group: key.Group, Resource: key.Resource, Namespace: ref.Namespace, Name: ref.Name}
	if writer := entry.Writer; writer != nil {
		r.User, r.Program, r.Subresource = writer.User, writer.Manager, writer.Subresource
	}
	set.add(cluster, r, counts{count: 1})
	set.client(cluster, r).written.add(Written{entry.Track, r.Subresource})
	var owner report.ObjectRef
	if entry.Outcome == activity.Created && entry.After != nil {
		owner, _ = entry.After.Owner()
	}
	stored.watched.add(entry.Outcome, owner, r)
}

// CountObjects counts the existing objects that the user asked about. It also extends the time range of the versions to now.
func (l *Ledger) CountObjects(cluster string, tracks []*history.Track, now time.Time) {
	// Drop the counts of an earlier call.
	for key, stored := range l.types {
		if key.cluster == cluster {
			stored.listed, stored.owners = 0, nil
		}
	}
	for _, track := range tracks {
		if !track.Subject || !track.Exists() || track.OnlyAudited {
			continue
		}
		stored := l.storage(l.typeOf(cluster, track.Ref))
		stored.listed++
		if owner, owned := track.Owner(); owned {
			stored.owners.add(owner, "")
		}
	}
	if l.Live || l.countSets[report.FromVersions] != nil {
		l.countSet(report.FromVersions).cover(now)
	}
}

// setTimeRanges sets when each countSet begins. The watch cache of a busy type may not reach as far back as that of the others.
func (l *Ledger) setTimeRanges() {
	if set := l.countSets[report.FromAuditLog]; set != nil && !set.until.IsZero() {
		set.since = object.Later(set.since, l.Since)
	}
	set := l.countSets[report.FromVersions]
	if set == nil {
		return
	}
	if l.Live || l.Since.After(set.since) {
		set.since = l.Since
	}
	whole := set.until.Sub(set.since)
	for key, stored := range l.types {
		// The cache may have dropped older versions of this type, so its count covers only the time since the first one.
		if stored.stream.versions >= minCached {
			set.spans[key] = min(whole, max(minCachedTime, set.until.Sub(stored.stream.first)))
		}
	}
}
