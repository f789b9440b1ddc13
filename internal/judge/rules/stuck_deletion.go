package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// stuckAfter is longer than a controller takes to clean up, or to restart.
const stuckAfter = 5 * time.Minute

var stuckDeletion = &Rule{
	ID: "stuck-deletion",
	Doc: Doc{
		Group:    StuckGroup,
		Severity: "warning",
		Summary:  "The deletion of an object does not finish.",
		Meaning:  "A finalizer waits for a controller that fails or is gone. A namespace waits for its objects, and a pod for its kubelet.",
		Detection: fmt.Sprintf("The deletionTimestamp is %s or more in the past, or the object's children keep being created again.",
			plain.Duration(stuckAfter)),
		Cure: "Fix the controller, or bring it back. Removing the finalizer by hand skips the clean-up.",
	},
	Verdict:  "STUCK DELETING",
	Commands: []Command{Flapping, Scan},
	Needs:    []Need{Events, Children},
	Rank:     12,
	Object:   checkStuckDeletion,
}

func checkStuckDeletion(p *Pass, track *history.Track) {
	o := track.Live()
	if o == nil || o.DeletionDue.IsZero() {
		return
	}
	finalizers := lists.Map(value.Items(o.Finalizers), value.Text)
	if reportRecreatedChildren(p, track, finalizers) {
		return
	}
	if p.Now.Sub(o.DeletionDue) < stuckAfter {
		// Some pod is always shutting down, which is not worth a line.
		if len(finalizers) > 0 || o.Is("", "Namespace") {
			const tooEarly = "being deleted, and waiting for %s; that counts as stuck once it has taken %s"
			p.postpone(track, fmt.Sprintf(tooEarly, deletionWaitsFor(o, finalizers), plain.Duration(stuckAfter)))
		}
		return
	}
	var path fields.Path
	if len(finalizers) > 0 {
		path = fields.Of("metadata", "finalizers")
	}
	f := p.Report(track, report.Warning, path)
	f.Since = o.DeletionDue
	if track.OnlyAudited {
		f.Certainty = report.Inferred
		f.note("Only an audit log shows this. Its policy or its export may have left out the request that ended the deletion.")
		f.fix(report.Fix{Summary: "Check that the object still exists.", Command: p.Kubectl.On(track.Ref, "get"), Investigates: true})
	}
	f.Display.Brief = plain.Join(": ", "not gone", plain.List(finalizers, 3))
	switch {
	case len(finalizers) > 0:
		if len(o.ManagedFields) == 0 {
			f.note("The data has no managedFields for this object, so it does not show who should remove the finalizer.")
		}
		for _, finalizer := range finalizers {
			explainFinalizer(p, f, finalizer)
		}
	case o.Is("", "Namespace"):
		explainNamespace(p, f, o)
	case o.Is("", "Pod"):
		f.advise("Its containers may still run. Bring back the kubelet of %s, or delete that Node if the machine is gone.",
			cmp.Or(o.Get("spec.nodeName").Str, "its node"))
	default:
		f.advise("No finalizer holds it. Delete it again.")
	}
	f.say("the deletion of %s began %s ago, and still waits for %s",
		track.Ref, plain.Duration(p.Now.Sub(o.DeletionDue)), deletionWaitsFor(o, finalizers))
	if f.Evidence.Failure == nil {
		f.showFailure(failureSinceDeletion(track), "The deletion then finishes by itself.")
	}
}

// reportRecreatedChildren reports an owner whose controller creates its children again as fast as the deletion removes them.
func reportRecreatedChildren(p *Pass, owner *history.Track, finalizers []string) bool {
	// A controller may be in the middle of a pass when the deletion comes.
	const lastPass, minRecreations = 2 * time.Second, 2
	deleted := owner.Last().DeletionDue
	var recreations []history.Step
	var children []string
	for _, child := range p.Children(owner) {
		// Each creation of an object under the child's name is one incarnation.
		again := lists.Filter(child.Incarnations, func(each history.Incarnation) bool { return each.At.Sub(deleted) > lastPass })
		if len(again) >= minRecreations {
			children = append(children, child.Ref.String())
			for _, each := range again {
				recreations = append(recreations, history.Step{Moment: each.Moment, Writer: each.Creator})
			}
		}
	}
	if children == nil || len(finalizers) == 0 {
		return false
	}
	path := fields.Of("metadata", "finalizers")
	f := p.Report(owner, report.Warning, path)
	f.Since, f.Involves = deleted, p.Descendants(owner)
	f.Display.Brief = "its children are created again"
	f.blame(history.Regulars(recreations)...)
	f.say("%s is being deleted, and %s creating that object's children again", owner.Ref, f.keeps())
	f.note("The deletion began %s ago, and still waits for %s. Since then, these children have been created again and again: %s.",
		plain.Duration(p.Now.Sub(deleted)), deletionWaitsFor(owner.Last(), finalizers), plain.List(children, 4))
	f.advise("This needs a code change in %s: it must not create children for an object that has a deletionTimestamp.",
		f.who("the controller"))
	if slices.Contains(finalizers, "foregroundDeletion") {
		f.fix(report.Fix{
			Summary: "To finish this deletion now, remove the finalizer foregroundDeletion with this command. That skips no clean-up. " +
				"The object is then deleted at once, and its children afterwards in the background.",
			Command: p.Kubectl.Remove(owner.Last(), path.With(fields.Element{Kind: fields.ByValue, Value: `"foregroundDeletion"`})),
		})
	}
	return true
}

// deletionWaitsFor says what keeps a deleted object from going.
func deletionWaitsFor(o *object.Object, finalizers []string) string {
	switch {
	case len(finalizers) > 0:
		return "the finalizer " + plain.List(finalizers, 3)
	case o.Is("", "Namespace"):
		return "what is left in it"
	case o.Is("", "Pod"):
		return "its kubelet"
	default:
		return "the server"
	}
}

// failureSinceDeletion returns the error that may hold up a deletion: a warning Event since it began, or else an error in the object's
// own status.
func failureSinceDeletion(track *history.Track) shape.Failure {
	// A pod's deletionTimestamp is the time of the request plus its grace period, so a slightly earlier warning counts too.
	if warning := shape.LatestWarning(track); warning != nil && !warning.Last.Before(track.Last().DeletionDue.Add(-time.Minute)) {
		return shape.FailureFrom(warning)
	}
	// A failure with a Source comes from an Event, which was just found to be too old.
	if failure := shape.FailureOf(track); failure.Source == "" {
		return failure
	}
	return shape.Failure{}
}

// explainFinalizer adds the advice for one finalizer. f.Blames gets the children that the deletion waits for, if it waits for them.
func explainFinalizer(p *Pass, f *Finding, finalizer string) {
	track := f.Track
	switch finalizer {
	case "foregroundDeletion":
		f.Blames = append(f.Blames, refsOfLive(p.Children(track))...)
		f.advise("The deletion waits for the object's children. Find out with kubectl describe why they still exist%s.", listed(f.Blames))
	case "kubernetes.io/pvc-protection":
		f.advise("A pod still uses the claim%s. The claim is deleted once no pod uses it.", listed(usersOfClaim(p, track.Ref)))
	case "kubernetes.io/pv-protection":
		claim := track.Last().Get("spec.claimRef")
		f.advise("The volume is still bound to the claim %s/%s. "+
			"The volume is deleted after that claim.", claim.Get("namespace").Str, claim.Get("name").Str)
	default:
		path := fields.Of("metadata", "finalizers").With(fields.Element{Kind: fields.ByValue, Value: value.Quote(finalizer)})
		owners, _ := fields.Owners(track.Last().ManagedFields, path)
		f.blameEntries(owners)
		controller := "its controller"
		if len(owners) > 0 && tools.ManagerOf(owners[0].Manager, "").Role == tools.Controller {
			controller = "the controller that writes as " + owners[0].Manager
			f.note("%s added the finalizer %s, and should remove it.", owners[0].Manager, finalizer)
		}
		f.fix(report.Fix{
			Summary: fmt.Sprintf("Removing %s by hand skips its clean-up, and may leave resources behind permanently. "+
				"So first check that %s is running. "+
				"Remove the finalizer only if that controller is gone, or no longer handles such objects.",
				finalizer, controller),
			Command: p.Kubectl.Remove(track.Last(), path),
		})
	}
}

// explainNamespace says what is left in a namespace that is being deleted. Its conditions are True while something is in the way. One
// such as NamespaceDeletionDiscoveryFailure is shown as the error, and the others as notes.
func explainNamespace(p *Pass, f *Finding, namespace *object.Object) {
	f.Blames = refsOfLive(p.In(namespace.Name))
	var failure shape.Failure
	for _, c := range namespace.Conditions() {
		switch {
		case c.Status != "True":
		case plain.HasWord(c.Type, "failure"):
			failure = shape.Failure{Reason: c.Reason, Message: c.Message}
		default:
			f.note("%s.", strings.TrimSuffix(c.Message, "."))
		}
	}
	f.advise("Do not empty the namespace's own finalizers: that leaves its objects behind in etcd. "+
		"Instead, get the deletion of those objects to finish%s.", listed(f.Blames))
	if len(f.Blames) == 0 {
		const summary = "This command names the objects that are left, and what each waits for."
		f.fix(report.Fix{Summary: summary, Command: p.Kubectl.Scan(namespace.Name), Investigates: true})
	}
	f.showFailure(failure, "A namespace is not removed while an API does not answer: repair that APIService, "+
		"or delete it if it is left over.")
}

func usersOfClaim(p *Pass, claim report.ObjectRef) []report.ObjectRef {
	return refsOfLive(lists.Filter(p.In(claim.Namespace), func(track *history.Track) bool {
		if !track.WasRead() || track.Ref.Kind != "Pod" {
			return false
		}
		names := track.Last().Get("spec.volumes.#.persistentVolumeClaim.claimName").Array()
		return slices.ContainsFunc(names, func(name gjson.Result) bool { return name.Str == claim.Name })
	}))
}

func refsOfLive(tracks []*history.Track) (refs []report.ObjectRef) {
	for _, track := range tracks {
		if track.Exists() {
			refs = append(refs, track.Ref)
		}
	}
	return refs
}

// listed returns ": a, b and c" to end a sentence with, or "" for no objects.
func listed(refs []report.ObjectRef) string {
	if len(refs) == 0 {
		return ""
	}
	return ": " + plain.List(lists.Map(refs, report.ObjectRef.String), 4)
}
