package rules

import (
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/predict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/family"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// World is what a rule may consult beside its own subject. Manifest rules get only Kubectl.
type World struct {
	*family.Graph
	Classes *shape.Classifier
	Tracer  *Tracer
	// Now is the newest time in the data.
	Now time.Time
	// Since is the time that --since gives, and WatchedFrom is when a live watch began. Both may be the zero time.
	Since, WatchedFrom time.Time
	Kubectl            remedy.Kubectl
	// From has the files that were read.
	From []string
	// Platform is the one that an audit log shows.
	Platform object.Platform
	// ForTest means that the findings go into the failure message of a test. That message quotes the server's answers
	// by itself, and the test knows which client wrote. So the fixes leave out both.
	ForTest bool
	// Reads has the reads that repeat like a loop, the busiest first.
	Reads []*JudgedRead
}

// Pass is one run of one rule. It collects what the rule reports.
type Pass struct {
	*World
	rule     *Rule
	findings []*Finding
	// copied counts the findings that copyTexts has seen.
	copied int
	// tooEarly has the objects that may yet get a finding.
	tooEarly []report.Gap
	// spreads is nil until spreadOf needs it.
	spreads map[spreadKey]spread
	// knownPasses is nil until isPartOfOtherPasses needs it.
	knownPasses map[string]int
}

// Check runs rules on all objects. It goes object by object, so that each is unpacked once, and lists the findings rule by rule.
// It drops a finding that has converged, which means that its writes were only a burst that settled.
func Check(world *World, rules []*Rule) (findings []*Finding, tooEarly []report.Gap) {
	passes := lists.Map(rules, func(rule *Rule) *Pass { return &Pass{World: world, rule: rule} })
	for _, track := range world.Tracks {
		for _, pass := range passes {
			if pass.rule.Object != nil {
				pass.rule.Object(pass, track)
				pass.copyTexts()
			}
		}
	}
	for _, pass := range passes {
		if pass.rule.Objects != nil {
			pass.rule.Objects(pass)
		}
	}
	checkUnexplained(world, passes)
	for _, pass := range passes {
		findings = append(findings, lists.Filter(pass.findings, func(f *Finding) bool { return !f.converged })...)
		tooEarly = append(tooEarly, pass.tooEarly...)
	}
	return findings, tooEarly
}

// copyTexts copies, in the new findings, the texts that a rule may have cut out of an object. Each of those would keep the whole
// unpacked object in memory.
func (p *Pass) copyTexts() {
	for _, f := range p.findings[p.copied:] {
		f.Display.Brief, f.Origin = strings.Clone(f.Display.Brief), strings.Clone(f.Origin)
		if failure := f.Evidence.Failure; failure != nil {
			failure.Reason, failure.Message = strings.Clone(failure.Reason), strings.Clone(failure.Message)
		}
	}
	p.copied = len(p.findings)
}

// checkUnexplained runs the rules that report what the others leave unexplained. They get each object with its findings so far.
func checkUnexplained(world *World, passes []*Pass) {
	found := map[*history.Track][]*Finding{}
	for _, pass := range passes {
		// A finding with Awaits rests only on an Event, and may yet be dropped. Reads explain no write. So neither is an explanation.
		for _, f := range lists.Filter(pass.findings, func(f *Finding) bool { return f.Awaits == "" && f.Reads == nil }) {
			for _, track := range append([]*history.Track{f.Track}, f.Involves...) {
				found[track] = append(found[track], f)
			}
		}
	}
	for _, track := range world.Tracks {
		for _, pass := range passes {
			if pass.rule.Unexplained != nil {
				pass.rule.Unexplained(pass, track, found[track])
				pass.copyTexts()
			}
		}
	}
}

// CheckManifest runs rules on one prediction.
func CheckManifest(world *World, rules []*Rule, prediction *predict.Prediction) []*Finding {
	pass := &Pass{World: world}
	for _, pass.rule = range rules {
		if pass.rule.Manifest != nil {
			pass.rule.Manifest(pass, prediction)
		}
	}
	return pass.findings
}

// Report starts a finding on an object, for the rule to fill in.
func (p *Pass) Report(track *history.Track, severity report.Severity, path fields.Path) *Finding {
	f := p.start(track.Ref, severity, path)
	f.Track = track
	// Only in these groups of rules does a running program take part, which AddController can then name.
	f.hasProgram = p.rule.Doc.Group == LoopGroup || p.rule.Doc.Group == StuckGroup
	// A change to status is mostly a controller's reaction to something else.
	f.Symptom = path.Under("status")
	// If the owner itself keeps changing, the current one is not the object's origin.
	if !path.Under("metadata", "ownerReferences") {
		f.Origin = tools.Origin(track.Last())
		if owner := p.Owner(track); owner != nil && f.Origin == "" {
			f.Origin = owner.Ref.String()
		}
	}
	return f
}

// ReportManifest starts a finding on a manifest. It is inferred unless a server made the prediction.
func (p *Pass) ReportManifest(prediction *predict.Prediction, severity report.Severity, path fields.Path) *Finding {
	f := p.start(prediction.Object, severity, path)
	f.Origin = tools.Origin(prediction.Live)
	f.Certainty = certainIf(prediction.Confirmed)
	f.Display.PerManifest = true
	return f
}

func (p *Pass) start(ref report.ObjectRef, severity report.Severity, path fields.Path) *Finding {
	f := &Finding{Field: path, Rank: p.rule.Rank, Finding: report.Finding{
		ID:        report.FindingID(p.rule.ID, ref, path.String()),
		Rule:      p.rule.ID,
		Severity:  severity,
		Certainty: report.Seen,
		Object:    ref,
		Path:      path.String(),
		Managers:  []string{},
		Fixes:     []report.Fix{},
		Verdict:   p.rule.Verdict,
		Display:   p.rule.Display,
	}}
	f.forTest = p.ForTest
	p.findings = append(p.findings, f)
	return f
}

// postpone says why it is too early to judge an object that the user asked about.
func (p *Pass) postpone(track *history.Track, why string) {
	if track.Subject {
		topic := "too early for " + track.Ref.Namespace + "/" + track.Ref.String()
		p.tooEarly = append(p.tooEarly, report.Gap{What: track.Ref.String(), Why: why, Topic: topic})
	}
}

// suggestWatch advises a watch that is long enough for a loop of this period.
func (p *Pass) suggestWatch(summary string, ref report.ObjectRef, period time.Duration) report.Fix {
	return report.Fix{Summary: summary, Command: p.Kubectl.Watch(ref, period), Investigates: true}
}

// suggestDescribe advises kubectl describe, which shows an object's Events.
func (p *Pass) suggestDescribe(summary string, ref report.ObjectRef) report.Fix {
	return report.Fix{Summary: summary, Command: p.Kubectl.On(ref, "describe"), Investigates: true}
}

// suggestHistory advises the history command, which shows what each write changes.
func (p *Pass) suggestHistory(track *history.Track) report.Fix {
	return report.Fix{
		Summary:      "The data does not show why these writes are sent. This command lists what each of them changes.",
		Command:      p.Kubectl.History(track.Ref, p.From),
		Investigates: true,
	}
}

func certainIf(seen bool) report.Certainty {
	if seen {
		return report.Seen
	}
	return report.Inferred
}
