package collect

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Target is a type as the user wrote it, and a name or "".
type Target struct{ Type, Name string }

func (t Target) String() string { return strings.TrimSuffix(t.Type+"/"+t.Name, "/") }

// Scope is the objects that the user asks about.
type Scope struct {
	// Targets is empty for a sweep over all types.
	Targets []Target
	// Namespace is empty for all namespaces.
	Namespace string
	// Release is the name of a Helm release in Namespace, in place of Targets.
	Release string
	// Selector may be nil.
	Selector labels.Selector
}

// ParseTargets reads kubectl's forms: TYPE, TYPE NAME..., TYPE/NAME... and TYPE,TYPE.
func ParseTargets(args []string) (targets []Target, err error) {
	if len(args) == 0 {
		return nil, nil
	}
	slashed := strings.Contains(args[0], "/")
	for _, arg := range args {
		kind, name, hasSlash := strings.Cut(arg, "/")
		malformed := kind == "" || name == "" || strings.Contains(name, "/")
		switch {
		case hasSlash != slashed:
			return nil, errors.New("write either TYPE NAME or TYPE/NAME, not both")
		case arg == "", slashed && malformed:
			return nil, fmt.Errorf("%q is not of the form TYPE/NAME", arg)
		case slashed:
			targets = append(targets, Target{kind, name})
		}
	}
	if slashed {
		return targets, nil
	}
	for kind := range strings.SplitSeq(strings.Trim(args[0], ","), ",") {
		if len(args) == 1 {
			targets = append(targets, Target{Type: kind})
		}
		for _, name := range args[1:] {
			targets = append(targets, Target{kind, name})
		}
	}
	return targets, nil
}

// String gives the scope as arguments and flags, in one order.
func (s Scope) String() string {
	words := lists.Map(s.Targets, Target.String)
	if s.Release != "" {
		words = append(words, "--release", s.Release)
	}
	if s.Selector != nil {
		words = append(words, "-l", s.Selector.String())
	}
	if s.Namespace == "" {
		words = append(words, "-A")
	} else {
		words = append(words, "-n", s.Namespace)
	}
	return plain.Join(" ", words...)
}

// Covers reports whether an object is certain to be in the scope. It is false with a selector or a release, because a reference does
// not show labels.
func (s Scope) Covers(ref report.ObjectRef) bool {
	if s.Selector != nil || s.Release != "" || (s.Namespace != "" && ref.Namespace != s.Namespace) {
		return false
	}
	return len(s.Targets) == 0 || slices.ContainsFunc(s.Targets, func(target Target) bool { return target.Names(ref) })
}

// IsNarrow reports whether the scope is less than all that lies in its namespace.
func (s Scope) IsNarrow() bool { return s.IsNamed() || s.Selector != nil }

// IsNamed reports whether the user has named types, objects or a release.
func (s Scope) IsNamed() bool { return len(s.Targets) > 0 || s.Release != "" }

// shortNames are kubectl's short names. Files have no discovery that could resolve them.
var shortNames = map[string]string{
	"cm": "configmap", "cj": "cronjob", "crd": "customresourcedefinition", "crds": "customresourcedefinition", "deploy": "deployment",
	"ds": "daemonset", "ep": "endpoints", "hpa": "horizontalpodautoscaler", "ing": "ingress", "limits": "limitrange",
	"netpol": "networkpolicy", "no": "node", "ns": "namespace", "pc": "priorityclass", "pdb": "poddisruptionbudget", "po": "pod",
	"pv": "persistentvolume", "pvc": "persistentvolumeclaim", "quota": "resourcequota", "rc": "replicationcontroller",
	"rs": "replicaset", "app": "application", "apps": "application", "hr": "helmrelease", "ks": "kustomization",
	"sa": "serviceaccount", "sc": "storageclass", "sts": "statefulset", "svc": "service",
}

// categoryAll has the kinds that kubectl get all shows.
var categoryAll = []string{
	"pod", "service", "deployment", "replicaset", "statefulset", "daemonset", "job", "cronjob",
	"horizontalpodautoscaler", "replicationcontroller",
}

// Names reports whether the target means this object. It needs no discovery: it matches the type against the object's kind and group.
func (t Target) Names(ref report.ObjectRef) bool {
	if t.Name != "" && t.Name != ref.Name {
		return false
	}
	name, qualifier, _ := strings.Cut(strings.ToLower(t.Type), ".")
	return namesKind(name, ref.Kind) && namesGroup(qualifier, ref)
}

func namesKind(name, kind string) bool {
	singular := strings.ToLower(kind)
	if name == "all" {
		return slices.Contains(categoryAll, singular)
	}
	// An audit log without bodies has a custom type's plural in place of its kind.
	isItsPlural := kind == object.Plural(name)
	return name == singular || name == object.Plural(kind) || shortNames[name] == singular || isItsPlural
}

// namesGroup reports whether the qualifier fits an object's API group. It may be the start of the group, or a version followed
// by the whole group.
func namesGroup(qualifier string, ref report.ObjectRef) bool {
	group := ref.Group()
	version := strings.TrimPrefix(ref.APIVersion, group+"/")
	return qualifier == "" || strings.HasPrefix(group+".", qualifier+".") ||
		strings.TrimSuffix(qualifier, ".") == plain.Join(".", version, group)
}

// InNamespace reports whether a request is for a namespace, or comes from one of its service accounts. "" is all of them.
func InNamespace(r *object.Request, namespace string) bool {
	own, _, _ := object.ServiceAccountOf(r.User)
	return namespace == "" || r.Namespace == namespace || own == namespace
}

// SubjectOf returns the object that an observation is about, or false if there is none.
func SubjectOf(seen *object.Observation) (report.ObjectRef, bool) {
	switch {
	case seen.Object != nil && seen.Object.IsEvent():
		return seen.Object.Event().About, true
	case seen.Object != nil:
		return seen.Object.Ref(), true
	case seen.Write != nil:
		return seen.Write.Target, true
	case seen.Log != nil:
		return seen.Log.About, true
	case seen.Sample != nil:
		return seen.Sample.Target, true
	case seen.Refusal != nil:
		return seen.Refusal.Target, true
	}
	return report.ObjectRef{}, false
}
