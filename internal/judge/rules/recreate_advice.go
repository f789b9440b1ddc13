package rules

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/program"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// explainRecreation says who deletes an object and why, as far as the data shows it. The track must have two incarnations.
func explainRecreation(p *Pass, f *Finding) {
	track := f.Track
	// The last incarnation may still exist, so look at how the one before it ended.
	ended := track.Incarnations[len(track.Incarnations)-2]
	creator, deleter := f.who("its creator"), track.Deleter
	isItself := deleter.IsNamed() && lists.Last(track.Incarnations).Creator.Same(deleter)
	if isItself {
		f.say("%s %s deleting %s and creating it again", creator, verbKeeps, track.Ref)
	} else if deleter.IsNamed() {
		f.say("%s %s deleting %s, and %s creating it again", nameOfDeleter(deleter), verbKeeps, track.Ref, f.keeps())
		f.blame(deleter)
	}
	if ending := ended.Ending; ending.Reason != "" {
		f.Display.Brief = fmt.Sprintf("%d creations, the last ended with %s", f.Evidence.Changes, ending.Reason)
		f.showFailure(shape.Failure{Reason: ending.Reason, Message: ending.Message}, remedy.ForEnding(ending.Reason))
		return
	}
	if p.explainGarbage(f, track) {
		return
	}
	switch {
	case ended.Ending.Completed && track.Last().Get("spec.ttlSecondsAfterFinished").Exists():
		f.note("Each one runs to its end, and is then deleted by its ttlSecondsAfterFinished.")
		f.advise("Remove ttlSecondsAfterFinished. Or change the code of %s, so that it remembers that the work is done.", creator)
	case ended.Ending.Completed:
		f.note("Each one runs to its end, with the same content as the one before.")
		f.advise("Keep the object after it finishes. Or change the code of %s, so that it remembers that the work is done.", creator)
	case isItself && tools.IsBuiltInController(deleter.Manager):
		f.fix(p.suggestDescribe("Kubernetes replaces the object on behalf of its owner, and the data does not show why. "+
			"This command shows the owner's Events.", cmp.Or(p.Owner(track), track).Ref))
	case isItself:
		explainOwnDeletion(f, creator)
	case deleter.IsNamed():
		f.advise("Decide whether the object should exist: %s creates it, and %s deletes it. Change the configuration of one of them.",
			creator, nameOfDeleter(deleter))
	case p.explainLoggedDeletion(f, creator):
	default:
		f.note("The data does not show who deletes it.")
		f.fix(report.Fix{Summary: remedy.FindDeleter(track.WasAudited()), Investigates: true})
	}
}

// deletionWords is how a program says that it deletes something itself. "Was deleted" is how it reacts to the deletion by another.
var deletionWords = regexp.MustCompile(`(?i)\b(?:deleting|removing|pruning)\b|^(?:\[[^\]]*\] )?(?:successfully )?deleted?\b|^recreating\b`)

// absenceWords show that a program only creates again what it has found to be gone.
var absenceWords = regexp.MustCompile(`(?i)\b(?:missing|not found|was deleted|been deleted)\b|recreating (?:the )?deleted`)

func admitsDeletion(message string) bool {
	return deletionWords.MatchString(message) && !absenceWords.MatchString(message)
}

// loggedDeletion returns a line in which a program keeps saying that it deletes the finding's object, and the pod that logs it.
func (p *Pass) loggedDeletion(f *Finding) (line *history.LogMessage, pod string) {
	for _, track := range append([]*history.Track{f.Track}, p.Ancestors(f.Track)...) {
		for _, message := range track.Log().Messages() {
			// A line under the name of an owner may be about any of its children.
			isAboutIt := track == f.Track || object.MentionsKind(message.Message, f.Object.Kind)
			repeats := message.Tally.Count() > 1 && f.goesOnWith(message)
			if isAboutIt && repeats && !message.Failed && !message.Complains && admitsDeletion(message.Message) {
				return message, track.Log().Pod
			}
		}
	}
	return nil, ""
}

// explainLoggedDeletion names the deleter by its own log, and reports whether it could.
func (p *Pass) explainLoggedDeletion(f *Finding, creator string) bool {
	line, pod := p.loggedDeletion(f)
	if line == nil {
		return false
	}
	f.Certainty = report.Inferred
	f.Quotes = append(f.Quotes, line)
	isLogger := func(writer report.Program) bool {
		return program.Mention{Pod: pod}.Names(writer.Namespace + "/" + writer.Pod)
	}
	// Without a known creator, programsOf would answer with whichever program logs about the object.
	if len(f.Evidence.Writers) > 0 && slices.ContainsFunc(p.programsOf(f).Known(), isLogger) {
		f.say("%s %s deleting %s and creating it again", creator, verbKeeps, f.Object)
		f.note("Kubernetes does not record who deletes an object, but %s says in its log that it does.", creator)
		explainOwnDeletion(f, creator)
		return true
	}
	f.note("Kubernetes does not record who deletes an object, but %s says in its log that it does.", cmp.Or(pod, "the controller"))
	f.advise("Search the controller's code for the line above, and find out why it decides to delete the object.")
	return true
}

// nameOfDeleter tells apart the parts of the controller manager. They share one field manager, but each has its own service account.
func nameOfDeleter(deleter *history.Writer) string {
	if _, _, isAccount := object.ServiceAccountOf(deleter.User); isAccount && tools.IsBuiltInController(deleter.Manager) {
		return plain.User(deleter.User)
	}
	return nameOfWriter(deleter)
}

// explainOwnDeletion adds the fix for a controller that deletes the object that it has itself created.
func explainOwnDeletion(f *Finding, creator string) {
	differs := f.Track.DiffersFromPredecessor()
	switch {
	case explainMutatedCreation(f, creator):
		return
	case !f.Track.WasRead():
		// The object is known only from an audit log without bodies.
		f.note("The audit log does not show how each one differs from the one before.")
		f.advise("This needs a code change in %s: it must keep the object. Look at the code that deletes it. "+
			"The data does not show why it does.", creator)
		return
	case len(differs) == 0:
		f.note("Each new one is the same as the one before.")
		f.advise("This needs a code change in %s: it must keep the object. Look at the code that deletes it. "+
			"That code may wrongly decide that the object is not needed. "+
			"Or it may wrongly decide that the object has changed, because of an empty list or a default value.", creator)
		return
	default:
		f.Evidence.Paths = differs
		f.note("Each new one differs from the one before only in the fields below.")
	}
	f.advise("Correct the comparison in %s, so that it accepts the stored object as the one that it wants. That needs a code change.",
		creator)
}
