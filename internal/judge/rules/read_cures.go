package rules

import (
	"net/http"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/excuse"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// JudgedRead is a run of reads that repeat like a loop, with the excuse that covers it. An excuse is a known kind of healthy work.
type JudgedRead struct {
	excuse.Read
	// Exceeded is an excuse that would fit if the reads were slower. Both may be nil.
	Excuse, Exceeded *excuse.Excuse
}

// clientName is programName for the subject of a sentence. It turns a bare "shop:deployer" into "the service account shop:deployer".
func (r *JudgedRead) clientName() string {
	name := r.programName()
	if r.User == "system:serviceaccount:"+name {
		return "the service account " + name
	}
	return name
}

// programName names the client in advice on its code. For a service account, Client is only NAMESPACE:NAME. If that lacks the name of
// the program, the result has both, as in "operator (service account shop:deployer)".
func (r *JudgedRead) programName() string {
	isServiceAccount := r.User == "system:serviceaccount:"+r.Client()
	if isServiceAccount && !strings.Contains(r.Client(), r.Program) {
		return r.Program + " (service account " + r.Client() + ")"
	}
	return r.Client()
}

// adviseOnReads adds the fix that fits. refused has all the reads that the same user keeps being refused.
func (p *Pass) adviseOnReads(f *Finding, r *JudgedRead, refused []*JudgedRead) {
	client, resource := r.programName(), r.GroupResource().String()
	isOfKubernetes := excuse.IsBuiltInReader(r.Reading) || object.IsNodeUser(r.User)
	switch {
	case r.Code == http.StatusForbidden:
		p.adviseOnPermissions(f, r, refused)
	case r.IsRefused() && r.Code == http.StatusNotFound:
		f.fix(report.Fix{
			Summary: "The server does not serve " + resource + " in version " + r.Version + ". Install that type. Or restart " + client +
				" with a release or settings that do not ask for it. This command lists the types of that API group.",
			Command: p.Kubectl.Types(r.Group),
		})
	case r.IsRefused() && r.Code >= http.StatusInternalServerError && r.IsUnfilteredList() && isTimeout(r):
		f.advise("The server does not finish this list in time, and each retry adds to its load. This needs a code change in %s: "+
			"it must list less, with a selector or in pages, and wait longer before each retry.", client)
	case r.IsRefused() && r.Code >= http.StatusInternalServerError:
		f.fix(report.Fix{
			Summary:      "The fault is in the server, not in " + client + ". This command shows the error, if it is still there.",
			Command:      p.Kubectl.List(resource, r.Namespace),
			Investigates: true,
		})
	case r.IsRefused():
		f.advise("Correct the request in %s. The server will never accept it as it is.", client)
	case isOfKubernetes:
		f.fix(report.Fix{
			Summary:      client + " is a part of Kubernetes, so something else makes it read. The data does not show what. Check its log.",
			Investigates: true,
		})
	case strings.HasSuffix(r.Group, "metrics.k8s.io"):
		f.advise("Make %s ask less often. Metrics cannot be watched, and they change only when they are collected.", client)
	case r.IsUnfilteredList():
		f.advise("This needs a code change in %s: it must list %s once and then watch them, as an informer's cache does.", client, resource)
		f.advise("Or, if it has to poll, make it poll less often, and give the list a label selector or a field selector.")
	case r.Verb == object.VerbList:
		f.advise("This needs a code change in %s: it must list these %s once and then watch them, as an informer's cache does.",
			client, resource)
	// The only failure that IsRefused leaves out is a get of an object that does not exist.
	case r.HasFailed():
		f.advise("Create %s if %s needs it. Otherwise make the client watch for the object, or ask less often.", r.Track.Ref, client)
	default:
		f.advise("This needs a code change in %s: it must read %s from a cache that a watch keeps current, such as an informer. "+
			"That needs permission to list and watch %s.", client, r.Track.Ref, resource)
	}
}

func isTimeout(r *JudgedRead) bool {
	return r.Code == http.StatusGatewayTimeout || strings.Contains(r.Message, "deadline exceeded")
}

// adviseOnPermissions names all permissions that the user lacks in one namespace, so that one change to its role is enough.
func (p *Pass) adviseOnPermissions(f *Finding, r *JudgedRead, refused []*JudgedRead) {
	if r.Message != "" && !deniedByRBAC.MatchString(r.Message) {
		f.advise("The server's answer does not name a missing permission. Fix the cause that it gives, or stop %s from asking.", r.Client())
		return
	}
	var resources []string
	for _, other := range append([]*JudgedRead{r}, refused...) {
		isAlike := other.Code == r.Code && other.Namespace == r.Namespace && neededVerbs(other) == neededVerbs(r)
		if isAlike {
			resources = lists.AppendNew(resources, plain.Join("/", other.GroupResource().String(), other.Subresource))
		}
	}
	slices.Sort(resources)
	what := plain.List(resources, 8)
	where, binding := "in "+r.Namespace, "a Role and a RoleBinding there"
	if r.Namespace == "" {
		where, binding = "in the cluster", "a ClusterRole and a ClusterRoleBinding"
	}
	f.advise("Take care: the missing permission would let %s read all %s %s. Only if the client needs that, grant it %s on them, with %s.",
		r.clientName(), what, where, neededVerbs(r), binding)
	f.fix(report.Fix{
		Summary: "Or configure the client not to read them, or to read only the namespaces in which it has permission. " +
			"This command lists its permissions.",
		Command:      p.Kubectl.RightsOf(r.User, r.Namespace),
		Investigates: true,
	})
}

// neededVerbs adds watch to list, because an informer asks to watch as soon as it may list.
func neededVerbs(r *JudgedRead) string {
	if r.Verb == object.VerbGet {
		return "get"
	}
	return "list and watch"
}
