package rules

import (
	"fmt"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// tensed is a verb or a clause in two tenses. A rule writes its message before the engine knows whether the loop has ended,
// so the message of a loop is built in both.
type tensed struct{ present, past string }

func (t tensed) String() string { return t.present }

var (
	verbKeeps   = tensed{"keeps", "kept"}
	verbKeep    = tensed{"keep", "kept"}
	verbChanges = tensed{"changes", "changed"}
	verbClimbs  = tensed{"climbs", "climbed"}
	verbAnswers = tensed{"answers", "answered"}
)

// phrase is fmt.Sprintf in both tenses. Any of the arguments may be tensed.
func phrase(format string, args ...any) tensed {
	inThePast := lists.Map(args, func(arg any) any {
		if words, isTensed := arg.(tensed); isTensed {
			return words.past
		}
		return arg
	})
	return tensed{fmt.Sprintf(format, args...), fmt.Sprintf(format, inThePast...)}
}

// say sets the message.
func (f *Finding) say(format string, args ...any) {
	message := phrase(format, args...)
	f.Message, f.pastMessage = message.present, message.past
}

// keeps returns "A keeps" or "A and B keep", for the blamed writers.
func (f *Finding) keeps() tensed { return f.withKeep(f.who("an unknown writer")) }

func (f *Finding) withKeep(writers string) tensed {
	if len(f.Evidence.Writers) > 1 {
		return phrase("%s %s", writers, verbKeep)
	}
	return phrase("%s %s", writers, verbKeeps)
}

// SayAwaited sets the message of a finding that rests only on a repeated warning Event. The engine keeps such a finding only if the
// Event names an object that has a loop, and then calls this.
func (f *Finding) SayAwaited(looping report.ObjectRef) {
	f.say("%s %s reporting %s about %s", f.Object, verbKeeps, f.awaitedReason, looping)
}

// SayIsEffectOfFight sets the message of what looked like a fight over status, but only follows a fight over another object.
func (f *Finding) SayIsEffectOfFight(fought report.ObjectRef) {
	f.say("%s of %s %s with each turn of the fight over %s", f.Path, f.Object, verbChanges, fought)
}
