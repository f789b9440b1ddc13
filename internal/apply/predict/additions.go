package predict

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/merge"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
)

// Addition is a field that was added by hand and survives the apply. The manifest does not set it, and only manual edits own it.
type Addition struct {
	Path    fields.Path
	Value   string
	Editors []object.Entry
}

var (
	// notEditors are kubectl managers that write a whole object with its defaults, or only the last-applied annotation.
	notEditors = []string{"kubectl-create", "kubectl-run", "kubectl-expose", "kubectl-autoscale", "kubectl-replace", "kubectl-last-applied"}
	// bookkeeping has the annotations that kubectl and similar tools write as a side effect.
	bookkeeping = []string{
		object.LastApplied, "kubectl.kubernetes.io/restartedAt", "kubernetes.io/change-cause", "deployment.kubernetes.io/revision",
		"deprecated.daemonset.template.generation", "reconcile.fluxcd.io/requestedAt", "helm.sh/resource-policy",
	}
)

// IsEdit reports whether an entry comes from a change by hand to an object that existed.
func IsEdit(entry object.Entry) bool {
	byHand := tools.ManagerOf(entry.Manager, entry.Subresource).Role == tools.Hand
	return byHand && entry.Subresource == "" && !slices.Contains(notEditors, entry.Manager)
}

// Deployers lists the managers that may be applying an object: the deployment tools and the unknown managers that write its content.
func Deployers(live *object.Object) []string {
	return lists.Filter(merge.Candidates(live), func(name string) bool {
		manager := tools.ManagerOf(name, "")
		return manager.Role == tools.Deployer || manager.About == ""
	})
}

// Additions finds what has been added by hand and outlives the apply.
func (p *Prediction) Additions() []Addition {
	if p.Live == nil || p.After == nil || !slices.ContainsFunc(p.Live.ManagedFields, IsEdit) {
		return nil
	}
	appliers := []string{p.Applier.Manager}
	if p.IsUnrecorded() {
		appliers = Deployers(p.Live)
	}
	// If no tool applies the object, editing by hand is the normal way to change it.
	if len(appliers) == 0 {
		return nil
	}
	root := place{live: p.Live.JSON, desired: fields.FoldStringData(p.Desired.JSON), after: p.After.JSON}
	for _, entry := range p.Live.ManagedFields {
		owner := ownership{entry: entry, set: fields.SetOf(entry), edit: IsEdit(entry) && !p.isTakenOver(entry, appliers)}
		root.owners = append(root.owners, owner)
	}
	// A field that is reported as a stuck removal is not reported again as an addition.
	stuck := map[string]bool{}
	for _, removal := range p.Stuck {
		stuck[removal.Path.String()] = true
	}
	return lists.Filter(root.additionsBelow(), func(addition Addition) bool { return !stuck[addition.Path.String()] })
}

// isTakenOver reports whether the entry is that of one of the appliers, or whether one of them takes it over when it applies.
func (p *Prediction) isTakenOver(entry object.Entry, appliers []string) bool {
	return slices.ContainsFunc(appliers, func(applier string) bool {
		return applier == entry.Manager || tools.ManagerOf(applier, "").Absorbs(p.AsApply(), entry)
	})
}

// ownership is what one entry owns at a place.
type ownership struct {
	entry object.Entry
	// set has the paths that the entry owns below the place, and member says that it owns the value itself.
	set    fields.Set
	member bool
	// edit says that the entry is a change by hand, which the applier does not take over.
	edit bool
}

// place is one path, with its JSON in each of the three objects and the entries that reach it.
type place struct {
	path                 fields.Path
	live, desired, after string
	owners               []ownership
}

func (p place) additionsBelow() (additions []Addition) {
	live, desired, after := childrenOf(p.live), childrenOf(p.desired), childrenOf(p.after)
	for _, element := range p.editedElements() {
		child := place{path: p.path.With(element), live: live(element), desired: desired(element), after: after(element)}
		for _, owner := range p.owners {
			owner.set, owner.member = owner.set.Down(element)
			if owner.member || owner.set.Set != nil {
				child.owners = append(child.owners, owner)
			}
		}
		additions = append(additions, child.additions()...)
	}
	return additions
}

// additions returns the additions at or below this path. A new list item or struct is one addition. In a map of keys, such as
// labels, or in a merged list, each member is an addition of its own.
func (p place) additions() []Addition {
	if p.live == "" || p.after == "" || isRoutine(p.path) {
		return nil
	}
	onlyEdited := lists.All(p.owners, func(owner ownership) bool { return owner.edit })
	ownsValueItself := slices.ContainsFunc(p.owners, func(owner ownership) bool { return owner.member })
	hasParts := len(p.editedElements()) > 0
	isCollection := hasParts && (p.path.HoldsKeys() || value.IsList(p.live) || p.path.Last().Name == "metadata")
	if !onlyEdited || !ownsValueItself || p.desired != "" || isCollection {
		return p.additionsBelow()
	}
	isEmptyValue := p.live == "{}" || p.live == "[]" || p.live == "null"
	// An empty value adds nothing, and a value that the apply changes does not survive it.
	if isEmptyValue || !value.Equal(p.live, p.after) {
		return nil
	}
	editors := lists.Map(p.owners, func(owner ownership) object.Entry { return owner.entry })
	return []Addition{{Path: p.path, Value: p.live, Editors: editors}}
}

// editedElements returns the members or items here in which a change by hand owns something.
func (p place) editedElements() (elements []fields.Element) {
	seen := map[string]bool{}
	for _, owner := range p.owners {
		if !owner.edit {
			continue
		}
		for _, element := range owner.set.Elements() {
			if !seen[element.String()] {
				seen[element.String()] = true
				elements = append(elements, element)
			}
		}
	}
	return elements
}

// isRoutine reports whether the path is changed by normal operations such as scaling and restarts, which do not belong in a manifest.
func isRoutine(path fields.Path) bool {
	isBookkeeping := path.Parent().Last().Name == "annotations" && slices.Contains(bookkeeping, path.Last().Name)
	return isBookkeeping || path.Is("spec", "replicas") || path.Under("status")
}

// childrenOf reads a map once, however many of its members are looked up.
func childrenOf(text string) func(fields.Element) string {
	if !value.IsMap(text) {
		return func(element fields.Element) string { return fields.Path{element}.In(text) }
	}
	members := map[string]string{}
	for _, member := range value.Members(text) {
		members[member.Name] = member.JSON
	}
	return func(element fields.Element) string { return members[element.Name] }
}
