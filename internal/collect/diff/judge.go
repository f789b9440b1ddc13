// Package diff finds the desired state and the live objects for the diff command, and has each pair compared.
//
// The desired state comes from the user's manifests, which are called the input, or else from records. A record is a manifest that the
// cluster itself keeps: in a Helm release, or in an annotation of kubectl apply or kapp.
//
// An app is an object that deploys others, such as an Argo CD Application or a Flux HelmRelease. Those others are its members.
package diff

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/engine"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/verdict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/desired"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file turns the outcome of each comparison into findings, and those into the report.

// judge runs the rules on the outcome of one manifest, and adds the findings to the report. If err is set, it reports a gap instead.
func (c *comparisons) judge(m *desired.Manifest, o outcome, err error) {
	c.Progress.Done.Add(1)
	// The report must hide the credentials that these objects hold.
	c.out.LearnManifest(o.release, m, o.live)
	if err != nil {
		// The run fails only for an object that the user has asked for, with a manifest or by its type, name or release.
		asked := !m.IsRecord() || c.IsNamed()
		if !errors.Is(err, context.Canceled) {
			c.out.GapAndFailIf(asked, report.Gap{What: m.String(), Why: err.Error()})
		}
		return
	}
	prediction := o.prediction
	if errors.Is(prediction.DryRunError, context.Canceled) {
		return
	}
	// A prediction without differences leaves out the two objects, but some rules need them.
	whole := prediction.WithObjects(m.Object, o.live)
	// Drop the findings that the deployment tool is configured to ignore. leftOut says how many, and why.
	findings, leftOut := rules.HeedApp(whole, engine.Judge(whole, c.Analysis.Kubectl), m.IsRecord())
	for _, count := range leftOut {
		c.out.Unchecked(count)
	}
	// The --from files lack the object, but cannot show that it does not exist. So only the faults of the manifest itself count.
	if o.mayExist {
		findings = slices.DeleteFunc(findings, isAboutAbsence)
		if len(findings) == 0 {
			return
		}
	}
	// If the latest Helm revision has failed or is pending, the findings must point to that first.
	rules.HeedRelease(whole, findings, m.Record, c.Analysis.Kubectl)
	for _, f := range findings {
		f.Source = m.Source(f.Field)
		qualify(f, m.Record, o)
	}
	c.out.Gap(prediction.Gaps...)
	applier := prediction.AppliedBy()
	applier.Record = m.Record
	if !m.IsRecord() && o.release != nil {
		applier.Previous = o.release.Record
	}

	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.out.AddFindings(findings)
	c.out.AddCompared(prediction.Object)
	if slices.ContainsFunc(findings, func(f *rules.Finding) bool { return f.Severity != report.Info }) {
		c.differs[object.KeyOf(prediction.Object)] = true
	}
	c.appliers = append(c.appliers, applier)
	if prediction.DryRunError != nil {
		why := prediction.DryRunError.Error()
		c.unconfirmed[why] = append(c.unconfirmed[why], m.Object.Ref().String())
	}
}

// isAboutAbsence reports whether a finding only says that the object does not exist. The other findings on such an object are
// errors in the manifest, or name a field.
func isAboutAbsence(f *rules.Finding) bool { return len(f.Field) == 0 && f.Severity != report.Error }

// qualify adds to a finding on a missing object what a rule cannot know: how sure the absence is, or how it came about.
func qualify(f *rules.Finding, record report.Record, o outcome) {
	switch {
	case o.live != nil || !isAboutAbsence(f):
	case o.caveat != "":
		f.Certainty = report.Inferred
		f.Evidence.Notes = append(f.Evidence.Notes, o.caveat)
	// Latest is 0 unless a later revision has failed or is pending. Such a revision might have deleted the object.
	case record.Status == "deployed" && record.Latest == 0:
		f.Evidence.Notes = append(f.Evidence.Notes, "Helm deployed this object, so it has been deleted since.")
	}
}

func (c *comparisons) result() collect.Result {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for why, objects := range c.unconfirmed {
		slices.Sort(objects)
		gap := report.Gap{What: "a dry run of " + plain.List(objects, 3), Why: why + "; the result was computed locally instead"}
		c.out.GapAndFailIf(c.Engine == Server, gap)
	}
	result := c.out.Result()
	r := &result.Report
	// Keep only the parts of the engine's coverage that apply to diff, which reads no history.
	r.Coverage = report.Coverage{
		Scope:         r.Coverage.Scope,
		ServerVersion: r.Coverage.ServerVersion,
		Objects:       len(c.appliers) + c.prunedCount + c.unrecordedCount,
		Unrecorded:    c.unrecordedCount,
		Gaps:          r.Coverage.Gaps,
		Excused:       r.Coverage.Excused,
		Unchecked:     r.Coverage.Unchecked,
		Until:         r.Coverage.Until,
	}
	// An object is undecided if the files cannot show whether it exists. Among the compared objects it would seem to be in sync,
	// so it counts only if there are no others, to show that the files were read.
	if r.Coverage.Objects == 0 {
		r.Coverage.Objects = int(c.undecided.Load())
	}
	if c.Client != nil {
		r.Coverage.Requests = c.Client.Requests()
		r.Coverage.Until = c.Client.Now().Truncate(time.Second)
	}
	r.Appliers = slices.SortedFunc(slices.Values(c.appliers), func(a, b report.Applier) int { return a.Object.Compare(b.Object) })
	verdict.Set(r)
	return result
}
