package collect

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// clockSkew is how far the API servers of one cluster may disagree on the time.
const clockSkew = 5 * time.Second

// sighting is what places one version of an object in the history of a cluster.
type sighting struct {
	uid              string
	resourceVersion  uint64
	generation       int64
	created, written time.Time
	ending           bool
	// authority is a hash of the cluster's CA, in the ConfigMap that publishes it.
	authority uint64
}

// origins checks that all saved objects can be of one cluster. Any object can disprove that, not only those that are compared.
type origins struct {
	seed   maphash.Seed
	newest map[object.Key]sighting
	// proofs has the objects whose versions no one cluster can have had, each with the reason.
	proofs map[object.Key]string
	// replaced has those that came under a new uid, although the files do not show the old one go.
	replaced map[object.Key]bool
}

func newOrigins() *origins {
	return &origins{
		seed:     maphash.MakeSeed(),
		newest:   map[object.Key]sighting{},
		proofs:   map[object.Key]string{},
		replaced: map[object.Key]bool{},
	}
}

func (g *origins) add(seen *object.Observation) {
	o := seen.Object
	if o.UID == "" {
		return
	}
	newer := sighting{
		uid:             strings.Clone(o.UID),
		resourceVersion: o.ResourceVersion,
		generation:      o.Generation,
		created:         o.Created,
		written:         o.LastWrite(),
		ending:          seen.Deleted || o.Deleting,
	}
	if o.Is("", "ConfigMap") && o.Name == "kube-root-ca.crt" && !seen.MetadataOnly {
		newer.authority = maphash.String(g.seed, o.Get(`data.ca\.crt`).Str)
	}
	key := object.KeyOf(o.Ref()).Clone()
	older, known := g.newest[key]
	if known && cmp.Or(cmp.Compare(older.resourceVersion, newer.resourceVersion), older.created.Compare(newer.created)) > 0 {
		older, newer = newer, older
	}
	g.newest[key] = newer
	if !known {
		return
	}
	if proof := contradiction(key, older, newer); proof != "" {
		g.proofs[key] = proof
	} else if older.uid != newer.uid && !older.ending {
		g.replaced[key] = true
	}
}

// contradiction says why two versions, in the order of their resourceVersions, cannot be of one cluster, or returns "".
// There, a name has one object at a time, and resourceVersions rise with time.
func contradiction(key object.Key, older, newer sighting) string {
	ordered := older.resourceVersion != 0 && newer.resourceVersion != 0
	if older.uid == newer.uid {
		fell := ordered && newer.generation > 0 && newer.generation < older.generation
		return plain.Pick(fell, "has a lower generation at a higher resourceVersion", "")
	}
	isNamespace := key.Group == "" && key.Kind == "Namespace"
	isPermanent := isNamespace && slices.Contains([]string{"default", "kube-system", "kube-public"}, key.Name)
	bothHaveCA := older.authority != 0 && newer.authority != 0
	switch {
	case isPermanent:
		return "has two uids, and cannot be deleted"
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

// mixed returns the gap for files of several clusters.
func (g *origins) mixed() (gap report.Gap, found bool) {
	var proofs []string
	for key, proof := range g.proofs {
		proofs = append(proofs, plain.Join(" in ", key.Kind+"/"+key.Name, key.Namespace)+" "+proof)
	}
	if len(proofs) == 0 {
		return gap, false
	}
	why := fmt.Sprintf("they seem to be of several clusters: %s; pass those of one cluster at a time", slices.Min(proofs))
	return report.Gap{What: "the --from files", Why: why}, true
}

// passedOver says that an object was compared in place of an earlier one, which may as well have been another cluster's.
func (g *origins) passedOver(o *object.Object) (gap report.Gap, found bool) {
	const why = "it has another uid, so it was deleted and made again, or is another cluster's; the newest was compared"
	return report.Gap{What: "an earlier " + o.Ref().String(), Why: why}, g.replaced[object.KeyOf(o.Ref())]
}
