package merge

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// Method is a way to apply. It decides what happens to fields that are removed from a manifest.
type Method string

// The methods.
const (
	ServerSide Method = "server-side"
	// ClientSide is a patch that is made from the last manifest and the new one, as by kubectl apply or Helm 3.
	ClientSide Method = "client-side"
	// Update is any other update or patch. The applier's last manifest is then unknown.
	Update Method = "update"
)

// ClientSideManager is the field manager of kubectl apply.
const ClientSideManager = "kubectl-client-side-apply"

// Applier is whoever applies a manifest.
type Applier struct {
	Manager string
	Method  Method
	// Inferred means that the user named no manager, so Manager is a guess from managedFields.
	Inferred bool
	// Entries are the applier's managedFields entries in the live object. There are none if it owns nothing.
	Entries []object.Entry
	// Helm means that the applier uses Helm's code, whatever its manager name is.
	Helm bool

	// recorded is the last manifest if it comes from the record of a Helm release, and not from the last-applied annotation.
	recorded *object.Object
}

// WithRecord returns a copy of the applier that takes its last manifest from a release record.
func (a Applier) WithRecord(previous *object.Object) Applier {
	a.recorded = previous
	return a
}

// ApplierOf describes a manager whose method is known.
func ApplierOf(live *object.Object, manager string, method Method) Applier {
	return Applier{Manager: manager, Method: method, Entries: entriesOf(live, manager, method == ServerSide)}
}

// entriesOf returns a manager's entries for the main resource: its Apply entries if applies is true, and else its Update entries.
func entriesOf(live *object.Object, manager string, applies bool) []object.Entry {
	return lists.Filter(live.ManagedFields, func(e object.Entry) bool {
		return e.Manager == manager && e.Subresource == "" && e.Applies() == applies
	})
}

var lastAppliedPath = fields.Of("metadata", "annotations", object.LastApplied)

// notAppliers are managers that the server makes up, and kubectl commands that change single fields.
var notAppliers = []string{
	"before-first-apply", "ancient-changes", "kubectl-last-applied", "kubectl-edit", "kubectl-patch", "kubectl-set",
	"kubectl-label", "kubectl-annotate", "kubectl-rollout", "kubectl-taint",
}

// creators are kubectl commands that only create an object. The next write is assumed to be a kubectl apply with no
// last-applied annotation.
var creators = []string{"kubectl-create", "kubectl-run", "kubectl-expose"}

// Candidates lists the managers that could be applying an object.
func Candidates(live *object.Object) (names []string) {
	for _, entry := range live.ManagedFields {
		writesContent := entry.Subresource == "" && !fields.StatusOnly(entry)
		if writesContent && !slices.Contains(notAppliers, entry.Manager) {
			names = lists.AppendNew(names, entry.Manager)
		}
	}
	return names
}

// FindApplier describes the given manager. If manager is "", it infers the applier from managedFields.
func FindApplier(desired, live *object.Object, manager string) Applier {
	inferred := manager == ""
	if inferred {
		manager = inferManager(desired, live)
	}
	applier := describeApplier(live, manager)
	applier.Inferred = inferred
	onlyCreated := applier.Method == Update && slices.Contains(creators, manager)
	if onlyCreated {
		applier.Method = ClientSide
	}
	return applier
}

// Rivals returns the other managers that may be the applier, because they own a field with the same value as in the manifest.
func (a Applier) Rivals(desired, live *object.Object) []Applier {
	others := lists.Filter(Candidates(live), func(name string) bool { return name != a.Manager })
	if len(others) == 0 {
		return nil
	}
	agreeing := lists.Filter(leavesOf(desired, live), func(leaf fields.Change) bool {
		return !value.IsMap(leaf.To) && value.Equal(leaf.To, leaf.Path.In(live.JSON))
	})
	rivals := lists.Map(others, func(name string) Applier { return describeApplier(live, name) })
	return lists.Filter(rivals, func(rival Applier) bool {
		return slices.ContainsFunc(agreeing, func(leaf fields.Change) bool { return rival.Owns(leaf.Path) })
	})
}

// Owns reports whether the applier owns a path, or a part of it.
func (a Applier) Owns(path fields.Path) bool {
	owners, _ := fields.Owners(a.Entries, path)
	return len(owners) > 0
}

// leavesOf returns each single value of the manifest, in To. List items get the keys that the live object's managedFields use.
func leavesOf(desired, live *object.Object) []fields.Change {
	return fields.Leaves(fields.OwnedLayout(live), nil, fields.FoldStringData(desired.JSON))
}

// describeApplier works out a manager's method from its entries. A manager that has none is assumed to apply server-side, unless it is
// kubectl's client-side manager and the object has a last-applied annotation.
func describeApplier(live *object.Object, manager string) Applier {
	applier := ApplierOf(live, manager, ServerSide)
	if len(applier.Entries) > 0 {
		return applier
	}
	applier.Entries = entriesOf(live, manager, false)
	switch {
	case LastApplied(live) != nil && (manager == ClientSideManager || slices.ContainsFunc(applier.Entries, WroteLastApplied)):
		applier.Method = ClientSide
	case len(applier.Entries) > 0:
		applier.Method = Update
	}
	return applier
}

// WroteLastApplied reports whether the entry comes from a client-side apply.
func WroteLastApplied(entry object.Entry) bool {
	reach, _ := fields.SetOf(entry).Reach(lastAppliedPath)
	return reach == fields.Inside && !entry.Applies()
}

// LastApplied returns the manifest of the last client-side apply, or nil.
func LastApplied(live *object.Object) *object.Object {
	parse := func(string) *object.Object { return parseLastApplied(live.Annotation(object.LastApplied)) }
	if value.IsLong(live.Annotations) {
		return longLastApplied.Of(live.Annotations, parse)
	}
	return parse(live.Annotations)
}

// longLastApplied keeps a long annotation from being parsed on every call. It knows a text by its address, so its key is the text of
// all annotations, which stays in place.
var longLastApplied value.Memo[*object.Object]

func parseLastApplied(text string) *object.Object {
	// Anyone can write the annotation. Counting its brackets bounds how deeply it can be nested, before it is parsed.
	if strings.Count(text, "[")+strings.Count(text, "{") > 100_000 || !gjson.Valid(text) {
		return nil
	}
	previous, err := object.Parse(string(pretty.Ugly([]byte(text))))
	if err != nil {
		return nil
	}
	return previous
}

// inferManager returns the manager that most likely applies the manifest. If none does, it assumes kubectl.
func inferManager(desired, live *object.Object) string {
	names := Candidates(live)
	if len(names) == 1 && describeApplier(live, names[0]).Method != Update {
		return names[0]
	}
	best, bestScore := "kubectl", 0
	if LastApplied(live) != nil && len(names) == 0 {
		best = ClientSideManager
	}
	leaves := leavesOf(desired, live)
	for _, name := range names {
		if score := describeApplier(live, name).likelihood(leaves, live); score > bestScore {
			best, bestScore = name, score
		}
	}
	return best
}

// likelihood scores how likely the manager is to be the one that applies a manifest. 0 means that it is not the applier.
//
// Each leaf of the manifest that the manager owns adds to the score, and adds more if the live value is the same. The score is
// multiplied for a manager that is known to apply, as against one that only sends updates.
func (a Applier) likelihood(leaves []fields.Change, live *object.Object) int {
	// A different value is weak evidence: the manifest may have been edited, or this manager may want another value.
	const agreeing, differing = 4, 1
	covered, agreed, previous := 0, false, LastApplied(live)
	for _, leaf := range leaves {
		owners, _ := fields.Owners(a.Entries, leaf.Path)
		isIdentity := len(leaf.Path) <= 1 || leaf.Path.Parent().Is("metadata")
		// A field in the last-applied annotation counts for a client-side applier, whoever owns it now. Fields such as kind and name do
		// not, because every manifest has them.
		listed := a.Method == ClientSide && !isIdentity && leaf.Path.In(previous.JSON) != ""
		ownsSame := len(owners) > 0 && value.Equal(leaf.To, leaf.Path.In(live.JSON))
		switch {
		case ownsSame || listed:
			covered += agreeing
			agreed = true
		case len(owners) > 0:
			covered += differing
		}
	}
	// A manager that applies wins, unless a manager that only updates owns several times as much. In that case the first one
	// probably just adds a few labels to the second one's object.
	// The 2 and the 1 break a tie in favour of server-side apply.
	const applyWeight = 4
	switch {
	case a.Method == ServerSide:
		return applyWeight*covered + 2
	case a.Method == ClientSide:
		return applyWeight*covered + 1
	// A manager that only updates needs more evidence: a value that agrees, or that it created the object's content.
	case agreed || slices.ContainsFunc(a.Entries, createdSection):
		return max(1, covered)
	}
	return 0
}

// createdSection reports whether the entry's manager created data or spec, and did not just change a field in it.
func createdSection(entry object.Entry) bool {
	// In fieldsV1, the member "." means that the entry owns the map itself.
	ownsItself := func(section string) bool { return value.Field(value.Field(entry.Fields, section), ".") != "" }
	return ownsItself("f:data") || ownsItself("f:spec")
}

// AppliesStatus reports whether the applier's manifests have been setting status. That is possible if status is not a subresource.
func (a Applier) AppliesStatus(live *object.Object) bool {
	inMainResource := !object.IsBuiltIn(live.Group()) && !live.HasStatusSubresource()
	return a.Method != Update && !a.Helm && inMainResource && slices.ContainsFunc(a.Entries, object.Entry.OwnsStatus)
}

// IsOwn reports whether the entry is one of the applier's.
func (a Applier) IsOwn(entry object.Entry) bool { return slices.ContainsFunc(a.Entries, entry.SameAs) }
