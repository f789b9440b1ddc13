package program

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// anyGroup stands for all API groups in a role.
const anyGroup = "*"

// rule is a rule of a role that allows some write.
type rule struct{ groups, resources []string }

// binding is a RoleBinding or a ClusterRoleBinding. namespace is "" for a ClusterRoleBinding, and role.Namespace is "" for a ClusterRole.
type binding struct {
	namespace string
	role      name
	accounts  []name
}

// right says whether RBAC lets an account write a type. Of several rules, the one with the highest value counts.
type right int

const (
	// rightUnknown means that no binding of the account was read, or that one of its roles was not.
	rightUnknown right = iota
	rightDenied
	// rightToAll comes from a wildcard for the API group, which deployment tools have too.
	rightToAll
	// rightToType comes from a rule that names the API group.
	rightToType
)

func (x *Index) addRBAC(o *object.Object, deleted bool) {
	key := nameOf(o)
	if !strings.HasSuffix(o.Kind, "Binding") {
		put(x, &x.roles, key, writingRules(o), deleted)
		return
	}
	bound := binding{namespace: key.Namespace, role: name{Name: value.Intern(o.Get("roleRef.name").Str)}}
	if o.Get("roleRef.kind").Str == "Role" {
		bound.role.Namespace = key.Namespace
	}
	for _, subject := range o.Get("subjects").Array() {
		// A subject of the kind User can name a service account too, as system:serviceaccount:NAMESPACE:NAME.
		account, isAccount := AccountOf(subject.Get("name").Str)
		if subject.Get("kind").Str == "ServiceAccount" {
			account, isAccount = name{Namespace: subject.Get("namespace").Str, Name: subject.Get("name").Str}, true
		}
		if account.Namespace == "" {
			account.Namespace = key.Namespace
		}
		if isAccount {
			bound.accounts = append(bound.accounts, name{Namespace: value.Intern(account.Namespace), Name: value.Intern(account.Name)})
		}
	}
	// A binding without service accounts leads to no pod, and is not kept.
	put(x, &x.bindings, key, bound, deleted || bound.accounts == nil)
}

func writingRules(role *object.Object) (rules []rule) {
	texts := func(list gjson.Result) []string {
		return lists.Map(list.Array(), func(item gjson.Result) string { return value.Intern(item.Str) })
	}
	writes := func(verb string) bool { return verb == "*" || object.IsWrite(verb, "") }
	for _, item := range role.Get("rules").Array() {
		if slices.ContainsFunc(texts(item.Get("verbs")), writes) {
			rules = append(rules, rule{texts(item.Get("apiGroups")), texts(item.Get("resources"))})
		}
	}
	return rules
}

// rightOf returns what the bindings of one account allow. Only a ClusterRoleBinding gives a right to a cluster-scoped object.
func (x *Index) rightOf(bindings []binding, q Question, subresource string) right {
	best, hasClusterBinding, lacksRole, namesGroup := rightDenied, false, false, false
	for _, bound := range bindings {
		hasClusterBinding = hasClusterBinding || bound.namespace == ""
		if bound.namespace != "" && bound.namespace != q.Namespace {
			continue
		}
		rules, isKnown := x.roles[bound.role]
		lacksRole = lacksRole || !isKnown
		for _, r := range rules {
			best = max(best, r.rightTo(q.Group, q.Resource, subresource))
			namesGroup = namesGroup || slices.Contains(r.groups, q.Group)
		}
	}
	// The name of the resource is guessed from the kind. If no role has that name, the plural may be irregular.
	if best == rightDenied && namesGroup && !x.lookup.resources[schema.GroupResource{Group: q.Group, Resource: q.Resource}] {
		return rightUnknown
	}
	// A dump of one namespace has no ClusterRoleBindings, so a missing right proves nothing.
	lacksClusterBindings := !hasClusterBinding && !x.lookup.hasClusterBindings
	if best == rightDenied && (lacksRole || len(bindings) == 0 || lacksClusterBindings) {
		return rightUnknown
	}
	return best
}

func (r rule) rightTo(group, resource, subresource string) right {
	covers := func(written string) bool {
		name, sub, _ := strings.Cut(written, "/")
		return written == "*" || ((name == resource || name == "*") && sub == subresource)
	}
	switch {
	case !slices.ContainsFunc(r.resources, covers):
		return rightDenied
	case slices.Contains(r.groups, group):
		return rightToType
	case slices.Contains(r.groups, anyGroup):
		return rightToAll
	}
	return rightDenied
}
