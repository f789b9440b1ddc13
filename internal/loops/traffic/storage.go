package traffic

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// maxCreators bounds the owners and clients that are told apart for one type.
const maxCreators = 1000

// storage is what each source shows of the objects of one type.
type storage struct {
	audited, watched changes
	// stream has the number and the time range of the watched versions.
	stream stream
	// firstCreations has the creations that came before any other version of the type. They may be the initial list of a watch,
	// so they count only within the time of the other versions.
	firstCreations activity.Tally
	// listed counts the objects that were read, and owners counts them by owner.
	listed int
	owners creators
	// reported has the server's own figures. Its Versions were counted over reportedSpan.
	reported     object.StoredType
	reportedSpan time.Duration
}

// changes is what has happened to the objects of one type.
type changes struct {
	// versions includes the other three. unknown counts the writes that may or may not have stored a version.
	versions, unknown, created, deleted int
	// hidesDeletions means that some objects went without being counted.
	hidesDeletions bool
	creators       creators
}

func (l *Ledger) storage(key typeKey) *storage {
	// Both groups serve the same Events.
	if key.Group == "events.k8s.io" {
		key.Group = ""
	}
	if l.types[key] == nil {
		// There cannot be more types worth telling apart than actions. Further types are counted into a value that is thrown away.
		if len(l.types) >= maxActions {
			return &storage{}
		}
		key.Group, key.Resource = value.Intern(key.Group), value.Intern(key.Resource)
		l.types[key] = &storage{}
	}
	return l.types[key]
}

func (s *storage) addAudited(r *object.Request, outcome activity.Outcome) {
	if r.Verb != object.VerbDeleteCollection {
		s.audited.add(outcome, r.Result.Owner, r)
	}
	// Events expire, and no request shows that.
	s.audited.hidesDeletions = s.audited.hidesDeletions || r.Verb == object.VerbDeleteCollection || r.Resource == "events"
}

func (s *storage) addReported(reported object.StoredType, span time.Duration) {
	// Keep the figures that came first. The server's counters come last, and their number of objects can be a minute old.
	s.reported.Objects = cmp.Or(s.reported.Objects, max(0, reported.Objects))
	s.reported.Bytes = cmp.Or(s.reported.Bytes, max(0, reported.Bytes))
	if reported.Versions > 0 {
		s.reported.Versions, s.reportedSpan = reported.Versions, span
	}
}

func (c *changes) add(outcome activity.Outcome, owner report.ObjectRef, by *object.Request) {
	switch outcome {
	case activity.StoredNothing:
		return
	case activity.Unknown:
		c.unknown++
	case activity.Created:
		c.created++
		c.creators.add(owner, nameOf(by.User, by.Program))
	case activity.Deleted:
		c.deleted++
	default:
	}
	c.versions++
}

// creator is an owner, all owners of a kind, or the client that creates objects without an owner.
type creator struct{ kind, namespace, name, client string }

type creators map[creator]int

func (m *creators) add(owner report.ObjectRef, client string) {
	if *m == nil {
		*m = creators{}
	}
	if owner.Kind == "" {
		m.count(creator{client: client})
		return
	}
	m.count(creator{kind: owner.Kind})
	m.count(creator{kind: owner.Kind, namespace: owner.Namespace, name: owner.Name})
}

func (m *creators) count(made creator) {
	counted := *m
	if counted[made] == 0 {
		// If the map is full, drop the half with the fewest objects.
		lists.Prune(counted, maxCreators, func(a, b creator) int { return counted.compare(b, a) })
	}
	// An assignment to a map also stores the key again, so the strings must be copied each time.
	counted[creator{value.Intern(made.kind), value.Intern(made.namespace), strings.Clone(made.name), strings.Clone(made.client)}]++
}

// compare sorts the creator with the most objects first.
func (m creators) compare(a, b creator) int {
	if m[a] != m[b] {
		return m[b] - m[a]
	}
	return slices.Compare([]string{a.kind, a.namespace, a.name, a.client}, []string{b.kind, b.namespace, b.name, b.client})
}

// most names the creator of at least half of the objects, or returns "". It prefers a single owner to a kind of owner or a client.
func (m creators) most(objects int) string {
	major := lists.Filter(slices.SortedFunc(maps.Keys(m), m.compare), func(made creator) bool { return 2*m[made] >= objects })
	if len(major) == 0 {
		return ""
	}
	made := major[max(0, slices.IndexFunc(major, func(made creator) bool { return made.name != "" }))]
	switch {
	case made.name != "":
		return plain.Join(" in ", made.kind+"/"+made.name, made.namespace)
	case made.kind != "":
		return "several " + object.Plural(made.kind)
	}
	return made.client
}

// describeStorage fills in a row from the best source for each figure. For new versions, that is the audit log, then the watch, then the
// server's own count.
func (l *Ledger) describeStorage(key typeKey, s *storage, row *report.Type) {
	if objects := cmp.Or(s.listed, s.reported.Objects); objects > 0 {
		row.Objects = &objects
		row.Bytes = s.reported.Bytes
	}
	// set gives the time that the chosen source covers.
	happened, set := s.audited, l.countSets[report.FromAuditLog]
	if happened.versions == 0 {
		happened, set = s.watched, l.countSets[report.FromVersions]
		if set != nil {
			inTime := s.firstCreations.Clone()
			inTime.Forget(set.since)
			happened.versions += inTime.Count()
			happened.created += inTime.Count()
		}
	}
	switch {
	case happened.versions > 0:
		row.Versions = happened.versions
		row.VersionsPerSecond = perSecond(float64(happened.versions), cmp.Or(set.spans[key], set.until.Sub(set.since)))
		row.VersionsAtMost = happened.unknown > 0
		row.Growth = ptr.To(happened.created - happened.deleted)
		row.GrowthAtMost = happened.hidesDeletions
	case s.listed == 0:
		// The type was not read, so only the server's own count is known.
		row.Versions = s.reported.Versions
		row.VersionsPerSecond = perSecond(float64(s.reported.Versions), s.reportedSpan)
	case l.Live:
		// The type was watched, and nothing changed.
		row.Growth = ptr.To(0)
	}
	row.MadeBy = s.owners.most(s.listed)
	if len(happened.creators) > 0 {
		row.MadeBy = happened.creators.most(happened.created)
	}
}
