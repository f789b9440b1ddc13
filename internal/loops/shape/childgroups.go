package shape

import (
	"cmp"
	"iter"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/family"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Child is one object that an owner has, or has had.
type Child struct {
	// Moment is the child's creation. If only Events name the child, it is the time of the first Event.
	history.Moment
	Track   *history.Track
	Creator *history.Writer
	Node    string
	Ending  object.Ending
	// Began is the child's creation or, if only Events name the child, its scheduling. It is zero if neither is known.
	Began time.Time
	// Ended says that it is gone, on its way out, or has failed.
	Ended bool
	// EndedAt is about when that was.
	EndedAt time.Time
}

// ChildGroup is one owner's children of the same kind and stem, oldest first. A stem is a name without its generated or
// numbered suffix.
type ChildGroup struct {
	// Owner is the zero value for objects that have none, and share only their creator and their stem.
	Owner    report.ObjectRef
	Stem     string
	Children []Child

	sample *history.Track
}

// Example returns one of the children that was read.
func (g ChildGroup) Example() *object.Object { return g.sample.Last() }

var (
	// nameSuffix is what tells an owner's children apart: random letters, a hash, a time or a number.
	nameSuffix = regexp.MustCompile(`[-.]?[a-z0-9]+$`)
	// generatedSuffix matches an ending that no person would choose: a UUID, the random letters of generateName, a hash or a time.
	generatedSuffix = regexp.MustCompile(`(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[bcdfghj-np-tv-xz24-9]{5,}|\b[0-9a-f]{8,})$`)
	// serialNumber matches a number that is too short to be a time. Without this check, some such numbers would match generatedSuffix.
	serialNumber = regexp.MustCompile(`\b[0-9]{1,7}$`)
)

func withoutGeneratedSuffix(name string) string {
	const minHash = 8
	stem := generatedSuffix.ReplaceAllString(name, "")
	// The server puts its random letters after a prefix. So a short name that matches as a whole was chosen by a person.
	isShortName := stem == "" && len(name) < minHash
	if isShortName || serialNumber.MatchString(name) {
		return name
	}
	return stem
}

type groupKey struct {
	owner                       report.ObjectRef
	namespace, kind, stem, node string
	creator                     *history.Writer
}

// groupKeyOf returns the key of an object's group, or false if its name is not generated or numbered.
func groupKeyOf(g *family.Graph, track *history.Track) (groupKey, bool) {
	o := track.Last()
	owner, owned := o.Owner()
	// An operator may name the owner in a label alone, without an ownerReference.
	if labelled := g.Owner(track); !owned && labelled != nil {
		owner, owned = labelled.Ref, true
	}
	key := groupKey{owner: owner, namespace: track.Ref.Namespace, kind: track.Ref.Kind, stem: o.GenerateName}
	switch {
	case !owned:
		key.creator = lists.Last(track.Incarnations).Creator
		key.stem = cmp.Or(key.stem, withoutGeneratedSuffix(o.Name))
	case owner.Kind == "DaemonSet":
		// A DaemonSet gets a pod for each node that joins, so each node is a separate group.
		key.node = cmp.Or(o.Get("spec.nodeName").Str, o.Name)
	case key.stem == "":
		key.stem = nameSuffix.ReplaceAllString(o.Name, "")
	}
	// If nothing was cut off the name, it has no generated suffix.
	return key, key.stem != o.Name
}

// detached returns a key that does not keep an object's text alive.
func (k groupKey) detached() groupKey {
	for _, text := range []*string{&k.owner.APIVersion, &k.owner.Kind, &k.owner.Namespace, &k.owner.Name, &k.stem, &k.node} {
		*text = strings.Clone(*text)
	}
	return k
}

// ChildGroups sorts the objects that have generated or numbered names by their owner, and yields the largest group first. It leaves
// out groups of fewer than least, and the pods of a built-in workload if none has ended: its controller counts them, so they cannot
// pile up. Only one group's children are in memory at a time, as a cluster can have very many pods.
func ChildGroups(g *family.Graph, least int) iter.Seq[ChildGroup] {
	groups := slices.DeleteFunc(groupTracks(g), func(group *trackGroup) bool {
		isSteadyWorkload := group.kind == "Pod" && group.owner.Group() == "apps" && !group.hasEnded
		return len(group.tracks) < least || isSteadyWorkload
	})
	slices.SortStableFunc(groups, func(a, b *trackGroup) int { return len(b.tracks) - len(a.tracks) })
	return func(yield func(ChildGroup) bool) {
		for _, group := range groups {
			children := lists.Map(group.tracks, childOf)
			slices.SortStableFunc(children, func(a, b Child) int { return a.At.Compare(b.At) })
			if !yield(ChildGroup{Owner: group.owner, Stem: group.stem, Children: children, sample: group.tracks[0]}) {
				return
			}
		}
	}
}

type trackGroup struct {
	groupKey
	tracks []*history.Track
	// hasEnded means that at least one of them is Ended.
	hasEnded bool
}

func groupTracks(g *family.Graph) (groups []*trackGroup) {
	byKey := map[groupKey]*trackGroup{}
	for _, track := range g.Tracks {
		if !track.WasRead() || track.Last().Created.IsZero() {
			continue
		}
		key, generated := groupKeyOf(g, track)
		if !generated {
			continue
		}
		group := byKey[key]
		if group == nil {
			group = &trackGroup{groupKey: key.detached()}
			byKey[group.groupKey] = group
			groups = append(groups, group)
		}
		group.tracks = append(group.tracks, track)
		group.hasEnded = group.hasEnded || isEnded(track)
	}
	evicted := evictedInEvents(g.Tracks)
	for _, group := range groups {
		if group.kind == "Pod" && group.node == "" {
			gone := evicted[[2]string{group.namespace, group.stem}]
			group.tracks = append(group.tracks, gone...)
			group.hasEnded = group.hasEnded || len(gone) > 0
		}
	}
	return groups
}

// evictedInEvents finds, by namespace and generateName, the evicted pods that are known only from their Events. Those stay for an
// hour after the pod has gone.
func evictedInEvents(tracks []*history.Track) map[[2]string][]*history.Track {
	const randomLetters = 5
	found := map[[2]string][]*history.Track{}
	for _, track := range tracks {
		name := track.Ref.Name
		if !track.WasRead() && track.Ref.Kind == "Pod" && len(name) > randomLetters && evictionOf(track) != nil {
			key := [2]string{track.Ref.Namespace, name[:len(name)-randomLetters]}
			found[key] = append(found[key], track)
		}
	}
	return found
}

// evictionOf returns the Events that name who removed a pod, or nil.
func evictionOf(pod *history.Track) *history.EventSummary {
	for _, name := range []string{"TaintManagerEviction", "Preempted", "Evicted", "EvictedByVPA", "Descheduled"} {
		// The taint manager uses the same reason when it calls an eviction off.
		if reason := pod.Reason(name); reason != nil && !strings.HasPrefix(reason.Message, "Cancelling") {
			return reason
		}
	}
	// The descheduler gives the name of its strategy as the reason.
	for _, reason := range pod.Reasons() {
		if strings.HasSuffix(reason.Source, "descheduler") {
			return reason
		}
	}
	return nil
}

// isEnded reports whether an object that was read is gone, on its way out, or has failed.
func isEnded(track *history.Track) bool {
	return track.Deleted || track.Last().Deleting || track.Last().Ending().Failed
}

// childOf describes an object as a child. The track must have a version or, for a pod, an Event about its eviction.
func childOf(track *history.Track) Child {
	child := Child{Track: track, Ending: track.Last().Ending()}
	eviction := evictionOf(track)
	// Events name the evictor, and are all that older servers leave.
	if eviction != nil && (child.Ending.Reason == "" || child.Ending.Reason == object.Evicted) {
		child.Ending = object.Ending{Reason: eviction.Name, Message: eviction.Message}
	}
	o := track.Last()
	if o == nil {
		child.Moment, child.Ended = history.Moment{At: eviction.First, Timed: true}, true
		child.EndedAt = eviction.Last
		if scheduled := track.Reason("Scheduled"); scheduled != nil {
			child.Began = scheduled.First
		}
		return child
	}
	child.Moment, child.Began = history.Moment{At: o.Created, Timed: true}, o.Created
	child.Creator = lists.Last(track.Incarnations).Creator
	child.Node = strings.Clone(o.Get("spec.nodeName").Str)
	child.Ended = track.Deleted || o.Deleting || child.Ending.Failed
	child.EndedAt = object.Later(track.LastChange(), o.DeletionDue)
	return child
}

// MostAtOnce returns how many of some ended children have existed at the same time, at most. That is how many of the owner's
// replicas are involved: one replica that is lost ten times gives 1, and ten that are each lost once give 10.
func MostAtOnce(ended []Child) (most int) {
	starts := lists.Map(ended, func(child Child) time.Time { return child.Began })
	ends := lists.Map(ended, func(child Child) time.Time { return child.EndedAt })
	slices.SortFunc(starts, time.Time.Compare)
	slices.SortFunc(ends, time.Time.Compare)
	gone := 0
	for i, start := range starts {
		// A replacement is created while the lost child is still shutting down.
		const shutdown = 30 * time.Second
		for gone < i && ends[gone].Before(start.Add(shutdown)) {
			gone++
		}
		most = max(most, i+1-gone)
	}
	return most
}

// AreAlike reports whether the children, which must still exist, are known to have the same content.
func AreAlike(children []Child) bool {
	content := func(child Child) string {
		return value.Map(lists.Filter(child.Track.Last().Sections, func(section value.Member) bool { return section.Name != "status" }))
	}
	first := content(children[0])
	return lists.All(children, func(child Child) bool { return !child.Track.MetadataOnly && value.Equal(content(child), first) })
}

// WasDrained reports whether a pod was evicted from a node that the data shows to be cordoned or gone.
func (c *Classifier) WasDrained(ending object.Ending, node string) bool {
	track := c.graph.Find(report.ObjectRef{APIVersion: "v1", Kind: "Node", Name: node})
	if ending.Failed || track == nil || !track.WasRead() {
		return false
	}
	cordoned := track.Last().Get("spec.unschedulable").Bool() || track.Field(fields.Of("spec", "unschedulable")) != nil
	return cordoned || track.Deleted || track.Last().Deleting
}
