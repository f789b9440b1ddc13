// Package tools describes other tools, one in each file: their field managers, their labels and annotations, their normal
// activity, and how to make each of them leave a field alone.
package tools

import (
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// all lists the tools. If two tools match a manager or an object, the earlier one wins.
var all = []*Tool{
	argoCD, flux, helm, configSync, terraform, pulumi, kapp, fleet, skaffold, kubectl,
	configConnector, crossplane, certManager, keda, externalSecrets, reloader, istio, openShift, nodeAutoscalers, vpa,
	addonManager, aks, eks, rancher, olm, kyverno, karpenter, argoRollouts, applicationSets, flagger, fluxCLI,
	actionsRunner, tekton, policyEngines, pollers, kubernetes, clientLibraries,
}

// Tool is one outside program. Every part is optional.
type Tool struct {
	Managers []Manager
	// Source says where the tool's manifests come from, such as "Git". The default is "the manifest".
	Source string
	// Origin names the tool's application or release that an object comes from, or returns "".
	Origin func(*object.Object) string
	// Apps are the kinds of object through which it deploys.
	Apps []*AppType

	// Tracking has the prefixes of the labels and annotations that it adds to what it renders.
	Tracking []string
	// ManagedBy is its value for the label app.kubernetes.io/managed-by.
	ManagedBy string
	// Hook is the annotation of objects that it creates anew on every run.
	Hook string

	// Polls has the API groups whose status the tool writes on every poll. Their subgroups count too.
	Polls []string
	// Routine reports whether a change goes on for ever while the tool is healthy.
	Routine func(o *object.Object, path fields.Path, step history.Step) bool
	// Protocol reports whether writers take turns on a field by design, each doing its part.
	Protocol func(o *object.Object, path fields.Path, sides []*history.Writer) bool
	// Spawns has the API groups whose objects get a new child for each piece of work. Their subgroups count too.
	Spawns []string
	// Notices reports whether Warning Events with this reason only give information, and do not mean that something is retried.
	Notices func(*history.EventSummary) bool

	// Claims returns the objects that one of the tool's own objects says it writes, as a Certificate writes its Secret. Marks are the
	// labels and annotations by which the written object names that source.
	Claims func(*object.Object) []Claim
	Marks  []Mark
	// Renewal reads the setting that says how often a source object rewrites its target.
	Renewal func(*object.Object) (Renewal, bool)
	// Repairs reads how often the tool has corrected drift in what an app deploys. Of several counts, the most telling comes first.
	Repairs func(*history.Track) []Repairs
}

// Manager is one of a tool's field managers.
type Manager struct {
	// Names are patterns for path.Match; a manager is matched up to its first slash.
	Names []string
	// About says in a few words what it is. Every known manager has it, so "" means that the manager is unknown.
	About string
	Role  Role
	// Programs has the names of the workloads or containers that it runs in, if it runs in the cluster under another name.
	Programs []string
	// GiveWay returns the fixes that make it leave a field alone. If it is nil, the advice is general.
	GiveWay func(remedy.Target) []report.Fix
	// Insists is set if it cannot be made to leave the field alone. It gives the reason, as a clause that follows About.
	Insists string
	// SetThrough is where a person changes the values that it writes.
	SetThrough string
	// Recognises identifies it by the object or the field, for a tool whose manager name is not enough. byName is what ManagerOf returns.
	Recognises func(f remedy.Target, byName Manager) bool
	// BackOff is the longest that it waits before it puts a field back, if it slows down in a fight.
	BackOff time.Duration
	// Ignores returns the ignore rule that it already has for a field.
	Ignores func(remedy.Target) Ignore
	// TakesOver reports whether its apply takes over another managedFields entry, and so removes the fields that only that entry owns.
	TakesOver func(Apply, object.Entry) bool
	// UndoesEdits means that it removes all fields of such an entry, such as those that kubectl edit has added. Without it, only the
	// fields in the last-applied annotation are removed.
	UndoesEdits bool
	// UndoesIf is a sentence that says which versions do so. It is "" if all do.
	UndoesIf string
	// Skips returns the label or annotation that makes it skip an object, or "".
	Skips func(Apply) string
	// CorrectsByPatch means that it corrects drift with a patch. That leaves an Update entry, which its later applies do not clear.
	CorrectsByPatch bool
	// ServerSide is a sentence on how to make it apply server-side.
	ServerSide string
	// ForceFlag is the flag that its server-side apply needs to get past a conflict. It is "" if it always forces, or that is not known.
	ForceFlag string
	// AppliesHooks means that it applies another tool's hook like any other object.
	AppliesHooks bool
	// TrackingLabel is a label that it adds, but that manifests may set too.
	TrackingLabel string
	// CompareByDryRun returns the fix that makes it compare with a dry run, unless it does so already.
	CompareByDryRun func(remedy.Target) []report.Fix
	// OnStatus says how it treats a status in a manifest, which the server does not store.
	OnStatus func(remedy.Target) StatusHabit

	// source is its tool's Source.
	source string
}

// Role decides which writer should stop in a fight: the one whose role comes later in this list.
type Role int

const (
	// Controller computes the value from what it observes.
	Controller Role = iota
	// Autoscaler writes through the scale subresource.
	Autoscaler
	// Deployer writes what a file says.
	Deployer
	// Hand is run by a person or a script, for a single change.
	Hand
)

// Repairs is a deployment tool's own count of how often it has corrected drift.
type Repairs struct {
	Count int
	Pace  activity.Run
	// Creates means that the tool finds its objects missing each time.
	Creates bool
	// Path is the field that holds the count. If Events hold it instead, Reason is set.
	Path   fields.Path
	Reason *history.EventSummary
	// Objects are what it puts back.
	Objects []report.ObjectRef
	Message string
	Notes   []string
	// MayBeUncorrected means that one difference that is never corrected would give the same count.
	MayBeUncorrected bool
}
