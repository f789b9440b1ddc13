package history

import (
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// clockSkew is how far the API servers of one cluster may disagree on the time.
const clockSkew = 5 * time.Second

var authoritySeed = maphash.MakeSeed()

// Sighting has the facts about one version of an object that can show whether two versions come from the same cluster.
type Sighting struct {
	UID              string
	resourceVersion  uint64
	generation       int64
	created, written time.Time
	// authority is a hash of the cluster's CA, in the ConfigMap that publishes it.
	authority uint64
}

// SightingOf keeps no part of the object alive.
func SightingOf(o *object.Object) Sighting {
	sighting := Sighting{
		UID:             strings.Clone(o.UID),
		resourceVersion: o.ResourceVersion,
		generation:      o.Generation,
		created:         o.Created,
		written:         o.LastWrite(),
	}
	hasMoreThanMetadata := len(o.Sections) > 0
	if o.Is("", "ConfigMap") && o.Name == "kube-root-ca.crt" && hasMoreThanMetadata {
		sighting.authority = maphash.String(authoritySeed, o.Get(`data.ca\.crt`).Str)
	}
	return sighting
}

// IsAfter reports whether the version was stored after another one, if both are of one cluster.
func (s Sighting) IsAfter(other Sighting) bool {
	if s.resourceVersion == other.resourceVersion {
		return s.created.After(other.created)
	}
	return s.resourceVersion > other.resourceVersion
}

// Contradiction says why two versions of one name cannot be of one cluster, or returns "".
// In one cluster, a name has one object at a time, and resourceVersions rise with time.
func Contradiction(ref report.ObjectRef, older, newer Sighting) string {
	if older.IsAfter(newer) {
		older, newer = newer, older
	}
	if older.UID == "" || newer.UID == "" {
		return ""
	}
	ordered := older.resourceVersion != 0 && newer.resourceVersion != 0
	if older.UID == newer.UID {
		if ordered && newer.generation > 0 && newer.generation < older.generation {
			return "has a lower generation at a higher resourceVersion"
		}
		return ""
	}
	isNamespace := ref.Group() == "" && ref.Kind == "Namespace"
	isPermanent := isNamespace && slices.Contains([]string{"default", "kube-system", "kube-public"}, ref.Name)
	bothHaveCA := older.authority != 0 && newer.authority != 0
	switch {
	case isPermanent:
		return "has two uids, although it can never be deleted"
	case bothHaveCA && older.authority != newer.authority:
		return "has two uids and two certificate authorities"
	case ordered && older.resourceVersion == newer.resourceVersion:
		return "has two uids at one resourceVersion"
	case newer.created.IsZero():
		return ""
	case older.created.Sub(newer.created) > clockSkew:
		return "has two uids, and the one that was created first has the higher resourceVersion"
	case older.written.Sub(newer.created) > clockSkew:
		return "has two uids, and both existed at " + older.written.Format(time.RFC3339)
	}
	return ""
}

// Contradictions counts the objects whose versions cannot all come from one cluster, and keeps one example as proof.
type Contradictions struct {
	Objects int
	proof   string
}

// Add counts one more object.
func (c *Contradictions) Add(ref report.ObjectRef, why string) {
	proof := plain.Join(" in ", ref.String(), ref.Namespace) + " " + why
	// The same input gives the same proof, whatever its order.
	if c.Objects == 0 || proof < c.proof {
		c.proof = proof
	}
	c.Objects++
}

// Gap describes the contradictions, if there are any.
func (c *Contradictions) Gap() (gap report.Gap, found bool) {
	why := "the files seem to come from several clusters, because " + c.proof + "; pass the files of one cluster at a time"
	return report.Gap{What: "the objects on which the files disagree", Why: why}, c.Objects > 0
}

// checkOneCluster marks a track as mixed if two of its versions cannot be of one cluster.
func (s *Store) checkOneCluster(track *Track, known, next *object.Object) {
	if track.mixed || known == nil || next == nil {
		return
	}
	isInOrder := known.UID == next.UID && known.ResourceVersion <= next.ResourceVersion && known.Generation <= next.Generation
	if isInOrder {
		return
	}
	why := Contradiction(track.Ref, SightingOf(known), SightingOf(next))
	// In one cluster, a uid never comes back once another object has had the name.
	hasNextUID := func(earlier Incarnation) bool { return earlier.UID == next.UID }
	isNewerUID := uidsDiffer(known, next) && next.ResourceVersion > known.ResourceVersion
	cameBack := isNewerUID && slices.ContainsFunc(track.Incarnations, hasNextUID)
	if why == "" && cameBack {
		why = "exists twice at the same time, with two uids"
	}
	if why != "" {
		track.mixed = true
		s.Mixed.Add(track.Ref, why)
	}
}
