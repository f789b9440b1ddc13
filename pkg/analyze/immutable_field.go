package analyze

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/schema"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var immutableFieldRule = Rule{
	ID: immutableField, Group: ManifestRules, Severity: "error",
	Summary: "The change can never be applied to this object.",
	Meaning: "The field is fixed at creation. Every apply fails as a whole, so the manifest's other changes do not arrive either.",
	Detection: "From the status causes of a refused dry run, and for a custom resource from the CEL rule that failed. The field and both values come " +
		"from the local merge, since the server often names neither. Without a dry run, from a table of built-in fields and from self == oldSelf rules (inferred).",
	Cure: "Put the old value back, or recreate the object.",
}

var frozenWords = regexp.MustCompile(`(?i)immutable|may not change|may not be changed|cannot change|cannot be changed|updates to .* are forbidden|self == oldSelf`)

// isFrozen tells an immutable field from other refusals. A CEL rule speaks in its author's words,
// so there the rule itself decides.
func (c *comparison) isFrozen(cause metav1.StatusCause, path fields.Path) bool {
	if c.live == nil {
		return false
	}
	if rule, failed := c.failedRule(cause, path); failed {
		return rule.Freezes()
	}
	// The message starts with the refused value, which can hold any word.
	const verdictLength = 300
	verdict := cause.Message[max(0, len(cause.Message)-verdictLength):]
	if cause.Type == metav1.CauseTypeForbidden {
		verdict = cause.Message
	}
	return frozenWords.MatchString(verdict[strings.LastIndex(verdict, `": `)+1:]) || cause.Type == metav1.CauseTypeForbidden && frozenWords.MatchString(verdict)
}

func (c *comparison) failedRule(cause metav1.StatusCause, path fields.Path) (schema.Rule, bool) {
	for _, rule := range c.t.Rules(path) {
		if strings.HasSuffix(cause.Message, cmp.Or(rule.Message, strings.TrimSpace(rule.Expression))) {
			return rule, true
		}
	}
	return schema.Rule{}, false
}

// refusedAsImmutable names the very fields behind a cause that may say no more than "spec".
func (c *comparison) refusedAsImmutable(cause metav1.StatusCause, path fields.Path, changes []fields.Change) {
	culprits := filter(changes, func(change fields.Change) bool {
		return change.Path.Overlaps(path) || path.Under("spec", "clusterIPs") && change.Path.Is("spec", "clusterIP")
	})
	isCulprit := c.isImmutable
	if rule, failed := c.failedRule(cause, path); failed {
		// A rule on a parent speaks of some of its fields.
		isCulprit = func(change fields.Change) bool {
			return len(change.Path) > len(path) && strings.Contains(rule.Expression, "oldSelf."+change.Path[len(path)].Name)
		}
	}
	if known := filter(culprits, isCulprit); len(known) > 0 {
		culprits = known
	}
	if len(culprits) == 0 {
		culprits = []fields.Change{{Path: path, From: value.Canonical(path.In(c.live.JSON)), To: value.Canonical(path.In(c.desired.JSON))}}
	}
	for _, change := range culprits {
		c.immutable(change).Certainty = report.Seen
	}
}

// frozen lists, per built-in kind, the fields that are fixed at creation.
var frozen = map[string][]string{
	"Deployment": {".spec.selector"}, "ReplicaSet": {".spec.selector"}, "DaemonSet": {".spec.selector"},
	"StatefulSet": {".spec.selector", ".spec.serviceName", ".spec.podManagementPolicy", ".spec.volumeClaimTemplates"},
	"Job":         {".spec.selector", ".spec.template", ".spec.completionMode", ".spec.podFailurePolicy"},
	"Service":     {".spec.clusterIP"},
	"Secret":      {".type"},
	"RoleBinding": {".roleRef"}, "ClusterRoleBinding": {".roleRef"},
	"PersistentVolumeClaim": {".spec.accessModes", ".spec.storageClassName", ".spec.volumeMode", ".spec.volumeName", ".spec.selector", ".spec.dataSource"},
	"StorageClass":          {".provisioner", ".parameters", ".reclaimPolicy", ".volumeBindingMode"},
	"PriorityClass":         {".value", ".preemptionPolicy"},
}

func (c *comparison) isImmutable(change fields.Change) bool {
	path := change.Path
	if c.t.Name() == "" {
		for i := range path {
			at := path[:i+1]
			if at.In(c.live.JSON) != "" && at.In(c.after.JSON) != "" && slices.ContainsFunc(c.t.Rules(at), func(r schema.Rule) bool {
				expression := strings.Join(strings.Fields(r.Expression), "")
				return expression == "self==oldSelf" || expression == "oldSelf==self"
			}) {
				return true
			}
		}
		return false
	}
	switch kind := c.ref.Kind; {
	case c.live.Get("immutable").Bool():
		return !path.Under("metadata")
	case kind == "Pod":
		return path.Under("spec") && !slices.Contains([]string{"image", "activeDeadlineSeconds", "tolerations", "terminationGracePeriodSeconds", "schedulingGates"}, path.Last().Name)
	case kind == "Job" && c.live.Get("spec.suspend").Bool() && path.Last().Name != "image", kind == "PersistentVolumeClaim" && change.From == "",
		kind == "Service" && (value.IsEmpty(change.From) || value.IsEmpty(change.To)):
		return false
	}
	return slices.ContainsFunc(frozen[c.ref.Kind], func(name string) bool { return path.Under(strings.Split(name[1:], ".")...) })
}

func (c *comparison) immutable(change fields.Change) *finding {
	f := c.add(immutableField, report.Error, change.Path)
	c.settledPaths = append(c.settledPaths, change.Path)
	f.Evidence.Values = c.differences(change)
	f.Message = fmt.Sprintf("%s cannot be changed on an existing %s", f.Path, c.ref.Kind)
	f.advise("Put the live value back into the manifest. Retrying or forcing will not help.")
	switch {
	case c.live.Is("apps", "StatefulSet") && !change.Path.Under("spec", "selector"):
		summary := "This deletes the StatefulSet but leaves its pods and claims; then apply again."
		if change.Path.Under("spec", "volumeClaimTemplates") {
			summary += " A new template never resizes existing claims: grow each one first, if its StorageClass allows."
		}
		f.Fixes = append(f.Fixes, report.Fix{Summary: summary, Command: c.kubectl.Delete(c.ref, "--cascade=orphan")})
	case c.live.Is("batch", "Job"):
		f.Fixes = append(f.Fixes, report.Fix{Summary: "This deletes the Job and its pods, and the next apply runs it again.", Command: c.kubectl.Delete(c.ref)})
	default:
		f.advise("Recreating the object deletes whatever it owns or stores. If that is safe, create it under a new name and then delete the old one.")
	}
	return f
}
