// Package family knows how objects are related: by owners, claims, revisions and references.
package family

import (
	"sort"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// maxOwnerDepth bounds a walk along ownerReferences, which can form a cycle.
const maxOwnerDepth = 8

// Graph relates the tracks of a store. A track is the history of one object. The Graph does not follow later changes to the store.
type Graph struct {
	// Tracks is sorted by namespace, kind and name.
	Tracks []*history.Track
	// Contests has each object that others claim to write, as a Certificate claims its Secret. Most have only one claimant.
	Contests []*Contest

	store    *history.Store
	children map[*history.Track][]*history.Track
	// contests is Contests by the object that is claimed.
	contests map[object.Key][]*Contest
	// apps has the objects through which a tool deploys, such as Argo CD's Applications. It is indexed by name alone, because a tool's
	// label on an object may not give the app's namespace.
	apps map[string][]*history.Track
	// unread has empty tracks for the objects that others refer to, but that are not in the data.
	unread map[object.Key]*history.Track
	// listed has the kinds, per namespace, of which some object was read.
	listed map[object.Key]bool
	// labelled has the owner of each object that names it in a label alone.
	labelled map[*history.Track]*history.Track
	// These indexes are nil until they are needed.
	withStatus *statusIndex
	byUID      map[string]*history.Track
	// pods counts by namespace.
	pods map[string]int
}

// New relates all that the store has seen.
func New(store *history.Store) *Graph { return relate(store, store.Tracks()) }

// SoFar is New for use while input is still arriving. It leaves out the versions that the store holds back to put them in order.
func SoFar(store *history.Store) *Graph { return relate(store, store.TracksSoFar()) }

func relate(store *history.Store, tracks []*history.Track) *Graph {
	g := &Graph{
		Tracks:   tracks,
		store:    store,
		labelled: map[*history.Track]*history.Track{},
		children: map[*history.Track][]*history.Track{},
		contests: map[object.Key][]*Contest{},
		apps:     map[string][]*history.Track{},
		unread:   map[object.Key]*history.Track{},
		listed:   map[object.Key]bool{},
		pods:     map[string]int{},
	}
	g.findLabelledChildren()
	for _, track := range g.Tracks {
		if owner := g.Owner(track); owner != nil {
			g.children[owner] = append(g.children[owner], track)
		}
		if track.WasRead() {
			g.listed[kindIn(track.Ref)] = true
		}
		if track.Ref.Kind == "Pod" {
			// A pod that is recreated under the same name counts each time.
			g.pods[track.Ref.Namespace] += max(1, track.Count(activity.Created))
		}
		g.addClaims(track)
		g.addApp(track)
	}
	return g
}

func kindIn(ref report.ObjectRef) object.Key {
	return object.Key{Group: ref.Group(), Kind: ref.Kind, Namespace: ref.Namespace}
}

// Find returns an object's track, or nil.
func (g *Graph) Find(ref report.ObjectRef) *history.Track { return g.store.Find(ref) }

// Named is Find, but makes an empty track for an object that the data lacks.
func (g *Graph) Named(ref report.ObjectRef) *history.Track {
	if track := g.Find(ref); track != nil {
		return track
	}
	key := object.KeyOf(ref)
	if g.unread[key] == nil {
		g.unread[key] = &history.Track{Ref: ref}
	}
	return g.unread[key]
}

// IsGone reports whether an object was seen to be deleted. It is also true if only Events name the object, although other
// objects of its kind and namespace were read.
func (g *Graph) IsGone(track *history.Track) bool {
	onlyInEvents := !track.WasRead() && len(track.Reasons()) > 0
	return track.Deleted || (onlyInEvents && g.listed[kindIn(track.Ref)])
}

// Children returns what an object owns or has owned.
func (g *Graph) Children(track *history.Track) []*history.Track { return g.children[track] }

// LiveChildren returns the existing objects of one kind that an object owns.
func (g *Graph) LiveChildren(track *history.Track, kind string) (found []*object.Object) {
	for _, child := range g.children[track] {
		if o := child.Live(); o != nil && o.Kind == kind {
			found = append(found, o)
		}
	}
	return found
}

// Pods returns the pods below an object at any depth, those that are gone too.
func (g *Graph) Pods(track *history.Track) []*history.Track {
	return lists.Filter(g.Descendants(track), func(below *history.Track) bool { return below.Ref.Kind == "Pod" })
}

// PodsIn counts the pods of a namespace, those that are gone too.
func (g *Graph) PodsIn(namespace string) int { return g.pods[namespace] }

// In returns the tracks of one namespace.
func (g *Graph) In(namespace string) []*history.Track {
	start := sort.Search(len(g.Tracks), func(i int) bool { return g.Tracks[i].Ref.Namespace >= namespace })
	end := sort.Search(len(g.Tracks), func(i int) bool { return g.Tracks[i].Ref.Namespace > namespace })
	return g.Tracks[start:end]
}
