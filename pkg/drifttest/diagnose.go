package drifttest

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/engine"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/redact"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/excuse"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const maxFindings = 3

// diagnose gives the writes to the rules as an audit log, and returns a paragraph for each cause that they find.
// A cause counts only if it is about a forbidden write, which is one that a settled reconciler would not make.
func (f *failure) diagnose(all []*exchange, hidden *secrets) []string {
	loopRules := lists.Filter(rules.All(), func(rule *rules.Rule) bool { return rule.Doc.Group == rules.LoopGroup })
	// The rules get no excuses, which are known healthy reasons for repeated writes. A test says what it allows through Ignore.
	judge := engine.New(engine.Options{Rules: loopRules, Excuses: excuse.List{}, ForTest: true})
	for _, e := range all {
		// The version before shows what other writers have done in between.
		for _, seen := range []*object.Observation{{Object: e.before, Snapshot: true}, e.observation()} {
			hidden.Observation(seen)
			judge.Observe(seen)
		}
	}
	causes := lists.Filter(judge.Report().Findings, func(found report.Finding) bool {
		return found.CausedBy == "" && found.Severity.AtLeast(report.Warning) && slices.ContainsFunc(f.forbidden, isAbout(found))
	})
	return lists.Map(lists.Head(causes, maxFindings), func(cause report.Finding) string {
		// The failure's own advice replaces that of the rules.
		if f.cure != "" {
			cause.Fixes, cause.Evidence.Notes = nil, nil
		}
		return describeFinding(redact.Hide(&hidden.Redactor, cause), hidden)
	})
}

// isAbout returns a test for whether a finding is about a write. Findings that are only about allowed writes are not shown.
func isAbout(f report.Finding) func(*exchange) bool {
	return func(e *exchange) bool {
		// That rule is only about the writes that store nothing.
		if f.Rule == "noop-writes" && e.changed() {
			return false
		}
		isInvolved := object.KeyOf(e.Object) == object.KeyOf(f.Object) || slices.Contains(f.Affects, e.Object)
		// An object with a generated name has a new name in each pass, so no finding names it.
		return isInvolved || e.generateName() != ""
	}
}

func describeFinding(f report.Finding, hidden *secrets) string {
	lines := slices.Clone(f.Evidence.Notes)
	// Commands and snippets are for a real cluster, and do not help in a test.
	cures := lists.Filter(f.Fixes, func(fix report.Fix) bool {
		return !fix.Investigates && fix.Command == "" && fix.Snippet == ""
	})
	prefix := "Fix: "
	for _, fix := range cures {
		lines = append(lines, prefix+fix.Summary)
		prefix = "     "
	}
	return paragraph(hidden.text(f.Rule+": "+f.Message), lists.Map(lines, hidden.text))
}

// observation is the exchange as an audit log at level RequestResponse would have it.
func (e *exchange) observation() *object.Observation {
	write := object.Write{
		Target:      e.Object,
		Verb:        e.Verb,
		Subresource: e.Subresource,
		Manager:     e.manager,
	}
	if e.Verb == "apply" {
		// An audit log records an apply as a patch.
		write.Verb = "patch"
	}
	if sent := e.sent(); sent != nil {
		write.Sent = sent.ResourceVersion
		write.Request = sent.JSON
	}
	if e.isRefused() {
		return &object.Observation{Refusal: e.refusal(write), At: e.at}
	}
	if e.after != nil {
		write.Stored = e.after.ResourceVersion
	}
	return &object.Observation{Write: &write, Object: e.after, At: e.at}
}

func (e *exchange) refusal(write object.Write) *object.Refusal {
	refusal := &object.Refusal{Write: write, Code: e.Code, Reason: string(e.status.Reason), Message: e.status.Message}
	if e.status.Details == nil {
		return refusal
	}
	for _, cause := range e.status.Details.Causes {
		// The server writes "<nil>" for a cause that has no field.
		if cause.Field != "" && cause.Field != "<nil>" {
			refusal.Fields = lists.AppendNew(refusal.Fields, cause.Field)
		}
	}
	return refusal
}
