package family

import (
	"slices"
	"sort"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
)

// Owner returns the track of an object's owner, or nil. An operator may name the owner in a label alone.
func (g *Graph) Owner(track *history.Track) *history.Track {
	if ref, owned := track.Owner(); owned {
		return g.store.Find(ref)
	}
	return g.labelled[track]
}

// Ancestors lists the owner, its owner and so on.
func (g *Graph) Ancestors(track *history.Track) (chain []*history.Track) {
	owner := g.Owner(track)
	for owner != nil && owner != track && len(chain) < maxOwnerDepth {
		chain = append(chain, owner)
		owner = g.Owner(owner)
	}
	return chain
}

// Head returns the object at the top of a family. Where the data lacks it, that is an empty track with its name.
// A family is a top-level owner and all objects below it. A node owns its static pods and its Lease, but does not count as their head.
func (g *Graph) Head(track *history.Track) *history.Track {
	head := track
	for _, owner := range g.Ancestors(track) {
		if owner.Ref.Kind == "Node" {
			return head
		}
		head = owner
	}
	if !head.WasRead() {
		return head
	}
	// The topmost object in the data may name an owner that is not in the data.
	if ref, owned := head.Owner(); owned && ref.Kind != "Node" {
		return g.Named(ref)
	}
	return head
}

// Descendants returns the objects below one at any depth, those that are gone too.
func (g *Graph) Descendants(track *history.Track) (all []*history.Track) {
	level := g.children[track]
	for range maxOwnerDepth {
		var below []*history.Track
		for _, child := range level {
			if child != track {
				all = append(all, child)
				below = append(below, g.children[child]...)
			}
		}
		level = below
	}
	return all
}

// findLabelledChildren finds the objects without an ownerReference whose label names a custom resource, and notes that resource as
// their owner in g.labelled. An app, such as an Argo CD Application, does not count as an owner.
func (g *Graph) findLabelledChildren() {
	owners := map[string][]*history.Track{}
	for _, track := range g.Tracks {
		if track.WasRead() && !object.IsBuiltIn(track.Ref.Group()) && !tools.IsApp(track.Ref) {
			owners[track.Ref.Name] = append(owners[track.Ref.Name], track)
		}
	}
	if len(owners) == 0 {
		return
	}
	for _, track := range g.Tracks {
		if _, owned := track.Owner(); owned || !track.WasRead() {
			continue
		}
		for _, label := range value.Members(track.Last().Labels) {
			if owner := ownerByLabel(track, label.Name, owners[value.Text(label.JSON)]); owner != nil {
				g.labelled[track] = owner
			}
		}
	}
}

// ownerByLabel picks among the custom resources that have the label's value as their name. They are sorted by namespace.
func ownerByLabel(child *history.Track, key string, sameName []*history.Track) *history.Track {
	in := func(namespace string) []*history.Track {
		start := sort.Search(len(sameName), func(i int) bool { return sameName[i].Ref.Namespace >= namespace })
		end := sort.Search(len(sameName), func(i int) bool { return sameName[i].Ref.Namespace > namespace })
		return sameName[start:end]
	}
	// A single match may be in any namespace, because operators use labels where an ownerReference cannot reach. Of several matches, only
	// those in the child's namespace or without a namespace count.
	if len(sameName) > 1 {
		sameName = slices.Concat(in(child.Ref.Namespace), in(""))
	}
	for _, owner := range sameName {
		if owner.Ref.Kind != child.Ref.Kind && isLabelledBy(child.Last(), key, owner.Last()) {
			return owner
		}
	}
	return nil
}

// isLabelledBy reports whether a label probably shows ownership. An operator must have set it, and not a person, a deployment tool or
// Kubernetes itself. Its key must also name the owner's kind or group, unless that operator writes the owner's status. If
// managedFields name no setter, the key alone decides.
func isLabelledBy(child *object.Object, key string, owner *object.Object) bool {
	domain, _, _ := strings.Cut(key, "/")
	keyNamesOwnerType := strings.Contains(strings.ToLower(key), strings.ToLower(owner.Kind)) || domain == owner.Group()
	setters, _ := fields.Owners(child.ManagedFields, fields.Of("metadata", "labels", key))
	if len(setters) == 0 {
		return keyNamesOwnerType
	}
	setter := setters[0].Manager
	if tools.ManagerOf(setter, "").Role != tools.Controller || tools.IsBuiltInController(setter) {
		return false
	}
	writesStatus := func(e object.Entry) bool { return e.Manager == setter && e.OwnsStatus() }
	return keyNamesOwnerType || slices.ContainsFunc(owner.ManagedFields, writesStatus)
}

// WithUID returns the object whose latest incarnation has a uid, or nil.
func (g *Graph) WithUID(uid string) *history.Track {
	if g.byUID == nil {
		g.byUID = map[string]*history.Track{}
		for _, track := range g.Tracks {
			if len(track.Incarnations) > 0 {
				g.byUID[lists.Last(track.Incarnations).UID] = track
			}
		}
		delete(g.byUID, "")
	}
	return g.byUID[uid]
}
