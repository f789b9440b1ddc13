package family

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Relatives returns some objects together with all that the rules may look at to judge them:
// their owners and descendants, and what each of those uses, names, or is claimed or deployed by.
// An object claims another if it names that one as its own to write, as a Certificate claims its Secret.
func (g *Graph) Relatives(subjects []*history.Track) map[*history.Track]bool {
	// members has the subjects and all that lies below them.
	members := map[*history.Track]bool{}
	for _, subject := range append(g.orphansOf(subjects), subjects...) {
		if members[subject] {
			continue
		}
		members[subject] = true
		for _, below := range g.Descendants(subject) {
			members[below] = true
		}
	}
	relatives := map[*history.Track]bool{}
	add := func(tracks ...*history.Track) {
		for _, track := range tracks {
			if track != nil {
				relatives[track] = true
			}
		}
	}
	byName := map[string][]*history.Track{}
	for _, track := range g.Tracks {
		byName[track.Ref.Name] = append(byName[track.Ref.Name], track)
		// A webhook can be the unnamed writer of any object.
		if track.Ref.Kind == "MutatingWebhookConfiguration" {
			add(track)
		}
	}
	for _, subject := range subjects {
		for _, owner := range g.Ancestors(subject) {
			add(owner)
			add(g.deployers(owner)...)
		}
	}
	for member := range members {
		add(member)
		add(g.deployers(member)...)
		add(g.Budgets(member)...)
		// The object that an autoscaler is generated from has more of its settings.
		add(lists.Map(g.Autoscalers(member), g.Owner)...)
		for _, used := range g.usedBy(member, byName) {
			add(used)
			add(g.Claimants(used)...)
		}
	}
	return relatives
}

// orphansOf finds the objects, such as pods, whose direct owner is not in the data. Only their generated name links them to one
// of the subjects.
func (g *Graph) orphansOf(subjects []*history.Track) (orphans []*history.Track) {
	isSubject := map[types.NamespacedName]bool{}
	for _, subject := range subjects {
		isSubject[types.NamespacedName{Namespace: subject.Ref.Namespace, Name: subject.Ref.Name}] = true
	}
	for _, track := range g.Tracks {
		// A generated name has up to two parts more than that of the workload, as in web-5d8f7c-x2k4q.
		const generatedParts = 2
		name := track.Ref.Name
		for range generatedParts {
			name = name[:max(0, strings.LastIndexByte(name, '-'))]
			if isSubject[types.NamespacedName{Namespace: track.Ref.Namespace, Name: name}] && g.lacksOwner(track) {
				orphans = append(orphans, track)
			}
		}
	}
	return orphans
}

// lacksOwner reports whether an object may have an owner that was not read. If the object itself was not read, that is always
// possible.
func (g *Graph) lacksOwner(track *history.Track) bool {
	if !track.WasRead() {
		return true
	}
	_, owned := track.Owner()
	owner := g.Owner(track)
	return owned && (owner == nil || !owner.WasRead())
}

// deployers returns the objects that write this one: those that claim it, and its apps, such as an Argo CD Application, with the
// settings of their tools. It has nil for settings that are not in the data.
func (g *Graph) deployers(track *history.Track) []*history.Track {
	found := g.Claimants(track)
	for _, app := range g.Apps(track) {
		found = append(found, app)
		if settings, hasSettings := tools.SettingsOf(app.Last()); hasSettings {
			found = append(found, g.Find(settings))
		}
	}
	return found
}

// usedBy returns the objects in the data that this one mounts, claims or names.
func (g *Graph) usedBy(track *history.Track, byName map[string][]*history.Track) (used []*history.Track) {
	var refs []report.ObjectRef
	if o := track.Last(); o != nil {
		refs = Mounts(o)
		for _, claim := range tools.ClaimsOf(o) {
			refs = append(refs, claim.Target)
		}
	}
	for _, ref := range refs {
		used = append(used, g.Named(ref))
	}
	for _, reference := range Dependencies(track) {
		for _, candidate := range byName[reference.Name] {
			if reference.Means(candidate.Ref) {
				used = append(used, candidate)
			}
		}
	}
	return used
}
