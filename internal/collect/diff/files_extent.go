package diff

import (
	"fmt"
	"slices"
	"strings"

	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// extent knows which types the files list, and in which namespaces. Only for those does a missing object show that it does not exist.
type extent struct {
	// listed has the namespaces in which a type was seen, and whether it was seen in a list. "" is for cluster-scoped objects.
	listed map[kschema.GroupKind]map[string]bool
}

func newExtent() *extent { return &extent{listed: map[kschema.GroupKind]map[string]bool{}} }

func (e *extent) add(seen *object.Observation) {
	key := object.KeyOf(seen.Object.Ref())
	kind := kschema.GroupKind{Group: key.Group, Kind: key.Kind}
	isFromAuditLog := seen.Write != nil
	inList := seen.Snapshot && !seen.StartsFile && !isFromAuditLog
	if e.listed[kind][key.Namespace] {
		return
	}
	// The maps must keep copies of the strings. The originals would keep the whole object in memory.
	key = key.Clone()
	if e.listed[kind] == nil {
		e.listed[kschema.GroupKind{Group: key.Group, Kind: key.Kind}] = map[string]bool{}
	}
	e.listed[kind][key.Namespace] = inList
}

// notSavedError says why the files cannot show whether an object exists.
type notSavedError struct {
	// lack completes the sentence "the files hold ...".
	lack      string
	kind      kschema.GroupKind
	namespace string
}

func (e notSavedError) Error() string {
	resource := plain.Join(".", object.Plural(e.kind.Kind), e.kind.Group)
	command := []string{"kubectl", "get", resource}
	if e.namespace != "" {
		command = append(command, "-n", e.namespace)
	}
	return fmt.Sprintf("the files hold %s; add the output of: %s -o yaml --show-managed-fields", e.lack, plain.Shell(command...))
}

// covers returns a notSavedError unless the files would hold the object if it existed.
func (e *extent) covers(ref report.ObjectRef) error {
	kind := kschema.GroupKind{Group: ref.Group(), Kind: ref.Kind}
	namespaces := e.listed[kind]
	if _, clusterScoped := namespaces[""]; clusterScoped {
		ref.Namespace = ""
	}
	hasNamespace, inList := false, false
	for namespace, listed := range namespaces {
		if ref.Namespace == "" || namespace == ref.Namespace {
			hasNamespace = true
			inList = inList || listed
		}
	}
	failure := notSavedError{kind: kind, namespace: ref.Namespace}
	switch {
	case len(namespaces) == 0:
		failure.lack = "no " + ref.Kind + " at all"
	case !hasNamespace:
		failure.lack = "no " + ref.Kind + " of the namespace " + ref.Namespace
	case !inList:
		failure.lack = "single objects of the kind " + ref.Kind + ", and no list of them"
	default:
		return nil
	}
	return failure
}

// unsaved has the objects whose existence the files cannot show, by the text of their notSavedError. So each type and namespace
// makes one gap.
type unsaved map[string][]string

func (u unsaved) gaps() (gaps []report.Gap) {
	for why, objects := range u {
		slices.Sort(objects)
		what := "whether " + plain.List(objects, 3) + " exist"
		if len(objects) == 1 {
			what = "whether " + objects[0] + " exists"
		}
		gaps = append(gaps, report.Gap{What: what, Why: why})
	}
	slices.SortFunc(gaps, func(a, b report.Gap) int { return strings.Compare(a.Why, b.Why) })
	return gaps
}
