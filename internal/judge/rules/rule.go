// Package rules turns histories and predicted applies into findings. Each rule has a file of its own and one line in the list.
// Rules do not call each other or depend on their order, and never fetch or print.
//
// These terms come from the packages under internal/loops:
//   - A track is the history of one object. A subject is an object that the user asked about.
//   - A step is one change of one field. Its Seq numbers the version of the object that made it.
//   - An excuse is a known healthy reason for repeated writes. A field's Signal has the steps without one, and its Noise the rest.
//   - A run is the count and the timing of something that repeats. Its level is Few, Slow, Fast (every 15 seconds or faster) or Hot
//     (about once a second or faster).
//   - The regulars of some steps are the writers that made more than one of them.
package rules

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/predict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// all is in the order in which the documentation lists them.
var all = []*Rule{
	drift,
	pendingRemoval,
	pendingPrune,
	stuckRemoval,
	unmanagedField,
	phantomDiff,
	unknownField,
	immutableField,
	rejectedManifest,
	missingObject,

	managerPingPong,
	competingSources,
	valueOscillation,
	writeChurn,
	generationChurn,
	conditionFlapping,
	rolloutLoop,
	recreateLoop,
	objectChurn,
	unboundedGrowth,
	retryLoop,
	outOfSync,
	refusedWrites,
	noopWrites,
	repeatedWrites,
	repeatedReads,
	repeatedReconciles,
	revertedEdit,

	statusOnlyManager,
	leftoverManager,

	onDeleteMismatch,
	stalledReconcile,
	stalledRollout,
	stuckDeletion,
	notReady,
}

// Rule holds all there is to say about one kind of finding.
type Rule struct {
	ID  string
	Doc Doc
	// Verdict is the word that starts the headline, and Display tells the views how to show a finding. A finding may change both.
	Verdict string
	// OwnVerdicts are those that some of its findings get instead, and that no other rule has.
	OwnVerdicts []string
	Display     report.Display
	// Commands are those that run it.
	Commands []Command
	// Needs are the related objects to fetch for it.
	Needs []Need
	// Concerns picks the objects on which the rule can find anything. It is set only if those are few.
	// A sweep, which reads all types, fetches whole pods only for those objects. diff passes only those to Object and Objects.
	Concerns func(*object.Object) bool
	// WantsPods picks the workloads whose pods a sweep must fetch whole. Unlike Concerns, it does not limit the objects that the rule
	// judges.
	WantsPods func(*object.Object) bool
	// Rank orders related findings: the one with the lower rank explains the other. With 0, a finding is neither cause nor effect.
	Rank int

	// Exactly one of the following functions is set. Object is called for each object, Objects once for all of them, and Manifest for
	// each predicted apply.
	Object   func(*Pass, *history.Track)
	Objects  func(*Pass)
	Manifest func(*Pass, *predict.Prediction)
	// Unexplained is for a rule that reports what the others leave unexplained. It gets their findings on the object.
	Unexplained func(*Pass, *history.Track, []*Finding)
}

// Doc is what the explain command and docs/rules.md print.
type Doc struct {
	Group Group
	// Severity is the usual one, in words.
	Severity string
	// Summary is one line.
	Summary   string
	Meaning   string
	Detection string
	Cure      string
}

// Group is a heading in the list of rules.
type Group string

// The groups.
const (
	ManifestGroup  Group = "manifest"
	LoopGroup      Group = "loop"
	OwnershipGroup Group = "ownership"
	StuckGroup     Group = "stuck"
)

// Command is a command that runs rules.
type Command string

// The commands.
const (
	Diff     Command = "diff"
	Flapping Command = "flapping"
	Scan     Command = "scan"
	Managers Command = "managers"
)

// Need is something to fetch beside the objects that the user names.
type Need string

// The needs.
const (
	Events Need = "events"
	// Children are the objects of any type that a custom resource owns.
	Children Need = "children"
	// Revisions are the ReplicaSets or ControllerRevisions of a workload.
	Revisions   Need = "revisions"
	Autoscalers Need = "autoscalers"
	Pods        Need = "pods"
	// Owners include the objects that write a subject, as a Certificate writes its Secret.
	Owners Need = "owners"
	// Mounts are the ConfigMaps and Secrets that a workload uses.
	Mounts Need = "mounts"
	// Descendants are the objects below a built-in subject, with their history.
	Descendants Need = "descendants"
	// Siblings are the other objects of a subject's kind, which may write the same target as the subject does.
	Siblings Need = "siblings"
	// Apps are the Application, Kustomization or HelmRelease that deploy an object, and the objects that those call out of sync.
	Apps Need = "apps"
	// Requests are the server's counters and its requests in flight. Only a command that may wait reads them.
	Requests Need = "requests"
	// Reads are those of an audit log.
	Reads Need = "reads"
)

// All lists the rules.
func All() []*Rule { return slices.Clone(all) }

// Of lists the rules that a command runs.
func Of(command Command) []*Rule {
	return lists.Filter(all, func(rule *Rule) bool { return slices.Contains(rule.Commands, command) })
}

// IDs returns the id of each rule.
func IDs(rules []*Rule) []string { return lists.Map(rules, func(rule *Rule) string { return rule.ID }) }

// NeedsOf returns what any of the rules needs.
func NeedsOf(rules []*Rule) map[Need]bool {
	needs := map[Need]bool{}
	for _, rule := range rules {
		for _, need := range rule.Needs {
			needs[need] = true
		}
	}
	return needs
}

// Concern reports whether any of the rules that judge objects may find something on this one.
func Concern(rules []*Rule, o *object.Object) bool {
	return slices.ContainsFunc(rules, func(rule *Rule) bool { return rule.Manifest == nil && (rule.Concerns == nil || rule.Concerns(o)) })
}

// SingleOut reports whether any of the rules has this need, and picks this object out from the rest.
func SingleOut(rules []*Rule, need Need, o *object.Object) bool {
	return slices.ContainsFunc(rules, func(rule *Rule) bool {
		picks := (rule.Concerns != nil && rule.Concerns(o)) || (rule.WantsPods != nil && rule.WantsPods(o))
		return picks && slices.Contains(rule.Needs, need)
	})
}
