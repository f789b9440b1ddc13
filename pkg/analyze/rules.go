package analyze

import (
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/history"
)

// Group says what a rule needs and which commands run it.
type Group string

// The groups of rules.
const (
	// ManifestRules compare a manifest with the live object; [Diff] runs them.
	ManifestRules Group = "manifest"
	// LoopRules find what keeps changing.
	LoopRules Group = "loop"
	// OwnershipRules read managedFields.
	OwnershipRules Group = "ownership"
	// StuckRules find what should change and does not.
	StuckRules Group = "stuck"
)

// Rule documents one kind of finding. The explain command and docs/rules.md print these texts.
type Rule struct {
	ID    string
	Group Group
	// Severity is the usual one, in words.
	Severity string
	// Summary is one line.
	Summary   string
	Meaning   string
	Detection string
	Cure      string

	// check looks at one object. It is nil for manifest rules.
	check func(*world, *history.Track) []*finding
}

const (
	drift            = "drift"
	pendingRemoval   = "pending-removal"
	stuckRemoval     = "stuck-removal"
	phantomDiff      = "phantom-diff"
	unknownField     = "unknown-field"
	immutableField   = "immutable-field"
	rejectedManifest = "rejected-manifest"
	missingObject    = "missing-object"

	managerPingPong   = "manager-ping-pong"
	recreateLoop      = "recreate-loop"
	valueOscillation  = "value-oscillation"
	rolloutLoop       = "rollout-loop"
	conditionFlapping = "condition-flapping"
	writeChurn        = "write-churn"
	generationChurn   = "generation-churn"
	noopWrites        = "noop-writes"

	statusOnlyManager = "status-only-manager"
	leftoverManager   = "leftover-manager"
	onDeleteMismatch  = "ondelete-revision-mismatch"
	stalledReconcile  = "stalled-reconcile"
)

// loopOrder ranks loops from the most telling: of two on one object, the earlier is the cause.
var loopOrder = []string{managerPingPong, recreateLoop, valueOscillation, rolloutLoop, conditionFlapping, writeChurn, generationChurn, noopWrites}

var rules = []Rule{
	driftRule, pendingRemovalRule, stuckRemovalRule, phantomDiffRule, unknownFieldRule, immutableFieldRule, rejectedManifestRule, missingObjectRule,
	pingPongRule, oscillationRule, writeChurnRule, generationChurnRule, conditionFlappingRule, rolloutLoopRule, recreateLoopRule, noopWritesRule,
	statusOnlyRule, leftoverRule, onDeleteRule, stalledRule,
}

// Rules lists all rules.
func Rules() []Rule { return append([]Rule{}, rules...) }
