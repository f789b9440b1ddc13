package desired

import (
	"cmp"
	"crypto/sha256"
	"regexp"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// maxReleases bounds the releases that Upgrades remembers.
const maxReleases = 2000

// lookupCall matches a call of Helm's lookup function, with which a chart's output depends on the cluster.
var lookupCall = regexp.MustCompile(`\{\{[^}]*\blookup\s+["(.$]`)

// Upgrades notes whether one revision of a Helm release has the same manifest as another, which shows upgrades that change nothing. It
// must see the records before the redactor removes their content. The zero value is ready.
type Upgrades struct {
	// releases is keyed by namespace and name.
	releases map[[2]string]*releaseState
}

// releaseState is what Upgrades remembers of one release. created, revision and summary are those of the record that it saw last.
type releaseState struct {
	created time.Time
	// manifests has the hashes of the latest different manifests. They are numbered upwards from first.
	manifests [][sha256.Size]byte
	first     int
	revision  int
	// summary is nil unless the record was unpacked.
	summary *object.Upgrade
}

// Of remembers the record of a Helm revision, and returns its summary. It returns nil for any other object and for a damaged record.
// Unpacking takes time, so it also returns nil unless the revision was created within an hour of the one that it saw last.
func (u *Upgrades) Of(record *object.Object) *object.Upgrade {
	if record.Group() != "" || record.Label("owner") != "helm" || !record.Get("data.release").Exists() {
		return nil
	}
	release, known := u.release(record)
	isSoon := known && record.Created.Sub(release.created).Abs() <= time.Hour
	if known && release.revision == revisionNumber(record) {
		return release.summary
	}
	release.created, release.revision, release.summary = record.Created, revisionNumber(record), nil
	if !isSoon {
		return nil
	}
	content, err := unpack(record)
	if err != nil {
		return nil
	}
	usesLookup := func(template chartFile) bool { return lookupCall.Match(template.Data) }
	release.summary = &object.Upgrade{Manifest: release.numberOf(content.Manifest)}
	if at := slices.IndexFunc(content.Chart.Templates, usesLookup); at >= 0 {
		release.summary.LookupIn = content.Chart.Templates[at].Name
	}
	return release.summary
}

// release returns the state of a record's release, and creates it if the release is new. To make room, it forgets the releases that
// were upgraded longest ago.
func (u *Upgrades) release(record *object.Object) (release *releaseState, known bool) {
	// The strings are cloned, so that they do not keep the whole record in memory.
	key := object.Key{Namespace: record.Namespace, Name: record.Label("name")}.Clone()
	name := [2]string{key.Namespace, key.Name}
	if u.releases == nil {
		u.releases = map[[2]string]*releaseState{}
	}
	if release, known = u.releases[name]; !known {
		lists.Prune(u.releases, maxReleases, func(a, b [2]string) int {
			return cmp.Or(u.releases[a].created.Compare(u.releases[b].created), slices.Compare(a[:], b[:]))
		})
		release = &releaseState{first: 1}
		u.releases[name] = release
	}
	return release, known
}

// numberOf gives equal manifests the same number. A hash would let a reader guess the Secret values in them.
func (r *releaseState) numberOf(manifest string) int {
	const remembered = 8
	sum := sha256.Sum256([]byte(manifest))
	if at := slices.Index(r.manifests, sum); at >= 0 {
		return r.first + at
	}
	if len(r.manifests) == remembered {
		r.manifests = r.manifests[1:]
		r.first++
	}
	r.manifests = append(r.manifests, sum)
	return r.first + len(r.manifests) - 1
}
