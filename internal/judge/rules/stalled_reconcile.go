package rules

import (
	"fmt"
	"slices"
	"time"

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

// stalledAfter outlasts a controller's restart and its leader election.
const stalledAfter = 5 * time.Minute

var stalledReconcile = &Rule{
	ID: "stalled-reconcile",
	Doc: Doc{
		Group:    StuckGroup,
		Severity: "warning",
		Summary:  "The controller has not acted on the latest spec.",
		Meaning:  "Status describes an older spec. The controller is down, does not watch this object, or fails before it writes status.",
		Detection: fmt.Sprintf("observedGeneration is behind generation for over %s, or while the controller is down. "+
			"Paused objects do not count.",
			plain.Duration(stalledAfter)),
		Cure: "Check that the controller runs, and search its log for the object's name.",
	},
	Verdict:  "STALLED",
	Commands: []Command{Scan},
	Object:   checkStalledReconcile,
}

func checkStalledReconcile(p *Pass, track *history.Track) {
	o := track.Live()
	if o == nil || o.Deleting {
		return
	}
	observed := observedGeneration(o)
	// 0 means that the type has no observedGeneration. Some types start it at -1, which means that the object was never seen.
	if observed == 0 || observed >= o.Generation || shape.IsPaused(o) {
		return
	}
	// If writing status raises generation, observedGeneration is always behind.
	statusWriters := lists.Filter(o.ManagedFields, object.Entry.OwnsStatus)
	if len(statusWriters) > 0 && shape.RaisesGeneration(o, fields.Of("status")) {
		return
	}
	edited, known := lastSpecWrite(track, o.Generation-observed)
	if !known || !p.hasStalled(track, edited) {
		return
	}

	f := p.Report(track, report.Warning, fields.Of("status", "observedGeneration"))
	f.blameOwners(statusWriters)
	f.Since = edited
	f.Evidence.Generation = &report.Generation{To: o.Generation, ObservedGeneration: max(0, observed)}
	seen := fmt.Sprint("only seen generation ", observed)
	if observed < 0 {
		seen = "never seen it"
	}
	f.say("%s is at generation %d, last edited %s ago, but %s has %s",
		track.Ref, o.Generation, plain.Duration(p.Now.Sub(edited)), f.who("its controller"), seen)
	f.note("Its status describes an older spec.")
	// The controller is known to be down. AddController gives the advice for that.
	if p.isAbandoned(track) {
		return
	}
	f.fix(report.Fix{
		Summary:      whereToLook(f, statusWriters, edited) + " This command shows the object's Events.",
		Command:      p.Kubectl.On(track.Ref, "describe"),
		Investigates: true,
	})
}

func whereToLook(f *Finding, statusWriters []object.Entry, edited time.Time) string {
	controller := f.who("the controller")
	isController := func(entry object.Entry) bool { return slices.Contains(f.Managers, entry.Manager) }
	// The write of a pass that began before the edit can come just after it.
	wroteSince := func(entry object.Entry) bool { return isController(entry) && entry.Time.Sub(edited) > time.Minute }
	if slices.ContainsFunc(statusWriters, wroteSince) {
		return fmt.Sprintf("%s has written status since the edit, but the data does not show why it has not taken up the new spec. "+
			"Search its log for %s.", controller, f.Object.Name)
	}
	watches := ""
	if f.Object.Namespace != "" && !tools.IsBuiltInController(controller) {
		watches = " and watches this namespace"
	}
	return fmt.Sprintf("The data does not show why. Check that %s runs%s, and search its log for %s.", controller, watches, f.Object.Name)
}

// observedGeneration falls back on the conditions, for types that have it only there.
func observedGeneration(o *object.Object) (observed int64) {
	if top := o.Get("status.observedGeneration"); top.Exists() {
		return top.Int()
	}
	for _, generation := range o.Get("status.conditions.#.observedGeneration").Array() {
		observed = max(observed, generation.Int())
	}
	return observed
}

// lastSpecWrite returns when spec was last written. lag is how many generations the controller is behind. The time is unknown if one
// write without a timestamp, such as a write to scale, could explain the whole lag.
func lastSpecWrite(track *history.Track, lag int64) (edited time.Time, known bool) {
	o := track.Last()
	for _, entry := range o.ManagedFields {
		if entry.Subresource == "scale" && lag == 1 {
			return edited, false
		}
		// A Deployment also raises its generation for a change to its annotations.
		raisesGeneration := value.Field(entry.Fields, "f:spec") != "" || o.Is("apps", "Deployment")
		if entry.Subresource != "status" && raisesGeneration {
			edited = object.Later(edited, entry.Time)
		}
	}
	// The history may have seen the generation rise. Timed means that the write which raised it left a time.
	if len(track.GenerationRises()) > 0 {
		last := lists.Last(track.GenerationRises())
		return object.Later(edited, last.At), last.Timed || lag > 1
	}
	return edited, !edited.IsZero()
}
