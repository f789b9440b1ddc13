package rules

import (
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/redact"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
)

// This file chooses the cure for a field that keeps getting new values. It goes by what the values are, and where they are.

// valueKind is what the new values of a field look like.
type valueKind int

const (
	otherValue valueKind = iota
	// reading is a time or a number.
	reading
	randomID
	checksum
	// sentence is a text of which only a few words change.
	sentence
)

// kindOfChange looks at the smallest parts that a step has changed. It returns otherValue if they are of several kinds.
func kindOfChange(step history.Step) (kind valueKind, changingWords []string) {
	for i, detail := range fields.Details(fields.Change{From: step.From, To: step.To}) {
		own, words := kindOfValue(detail.From, detail.To)
		if i > 0 && own != kind {
			return otherValue, nil
		}
		kind, changingWords = own, words
	}
	return kind, changingWords
}

func kindOfValue(from, to string) (kind valueKind, changingWords []string) {
	const fewWords = 3
	changingWords = newWords(value.Text(from), value.Text(to))
	isOneLine := !strings.Contains(value.Text(to), "\n")
	switch {
	case value.IsTime(to), value.IsNumber(to):
		return reading, nil
	case value.IsUUID(to):
		return randomID, nil
	case value.IsHash(to):
		return checksum, nil
	// It is still the same sentence if a few words are new, and they are less than half of it.
	case isOneLine && len(changingWords) > 0 && len(changingWords) <= fewWords && len(strings.Fields(to)) > 2*len(changingWords):
		return sentence, changingWords
	}
	return otherValue, nil
}

// newWords returns the words of a text that an earlier text does not have.
func newWords(earlier, later string) []string {
	known := map[string]bool{}
	for _, word := range strings.Fields(earlier) {
		known[word] = true
	}
	return lists.Filter(strings.Fields(later), func(word string) bool { return !known[word] })
}

// wordsBefore returns the words that a change to a sentence has replaced.
func wordsBefore(step history.Step) string {
	step.From, step.To = step.To, step.From
	_, words := kindOfChange(step)
	return strings.Join(words, " ")
}

// adviseOnChurn adds the fix for a field that keeps getting new values. latest is the last change of that field.
func adviseOnChurn(f *Finding, o *object.Object, latest history.Step) {
	kind, changingWords := kindOfChange(latest)
	switch {
	case redact.IsSecret(o) && f.Field.Under("data"):
		adviseOnRegenerated(f, o)
	case f.Field.Last().Name == "lastTransitionTime":
		// Where the condition's status stands still, the write is needless, whatever has started the reconcile.
		conditionType, _ := f.Field.Condition()
		f.KeepsFixes = conditionType != "" && f.Track.Field(f.Field.Parent().Child("status")) == nil
		f.advise("This needs a code change in %s: it must change lastTransitionTime only when the condition's status changes. "+
			"If it is written in Go, use meta.SetStatusCondition, and write status only if it returns true.", f.who("the controller"))

	case latest.IsOwnVersion, isInCopyOfMetadata(o, f.Field):
		f.Rank = min(f.Rank, ownVersionRank)
		adviseOnOwnVersion(f)
	case kind == randomID:
		adviseOnRandomID(f)
	case kind == checksum:
		adviseOnChecksum(f)
	case kind == sentence:
		f.advise("This needs a code change in %s. Only a part of the text changes, last from %q to %q. "+
			"It must leave that part out, or write one text that stays the same.",
			f.codeToChange(), wordsBefore(latest), strings.Join(changingWords, " "))
	case kind == reading && f.Field.Under("status"):
		f.advise("This needs a code change in %s: it must skip the write to status if only timestamps or counters have changed.%s",
			f.who("the controller"), filterOwnWrites(o))
	case kind == reading && f.Field.Under("metadata"):
		f.advise("This needs a code change in %s: it must write only when something else has changed, "+
			"or keep the value in a Lease or a metric.", f.codeToChange())
	default:
		f.advise("This needs a code change in %s: it must keep the stored value unless something else has changed.", f.codeToChange())
	}
	if f.Field.Under("status") {
		f.showFailure(shape.FailureOf(f.Track), "Each failed reconcile writes status, which starts the next one.")
	}
}

// isInCopyOfMetadata reports whether a field is a resourceVersion that stands beside the object's own name. Such a copy may come from a
// cache that lags, so its value need not be the previous version. With a kind beside it, it is a reference to another object.
func isInCopyOfMetadata(o *object.Object, path fields.Path) bool {
	beside := path.Parent().In(o.JSON)
	isOwn := value.Text(value.Field(beside, "name")) == o.Name
	return path.Last().Name == "resourceVersion" && isOwn && value.Field(beside, "kind") == ""
}

// filterOwnWrites returns a further sentence on a controller that its own writes to status wake. It returns "" where those
// writes raise generation, because the predicate would then let them all through. The data cannot show what a controller watches.
func filterOwnWrites(o *object.Object) string {
	if shape.RaisesGeneration(o, fields.Of("status")) {
		return ""
	}
	return " If the controller has no event filter yet, also add predicate.GenerationChangedPredicate. " +
		"Its own writes to status then start no reconcile."
}

func adviseOnOwnVersion(f *Finding) {
	f.note("The value holds the object's own resourceVersion, and each write makes a new one.")
	if f.isOnControlledChild() {
		f.advise("This needs a code change in %s: it must not put the resourceVersion into the object. "+
			"A needless update then no longer starts the next reconcile.", f.who("the controller"))
		explainRecordedUpdate(f)
		return
	}
	if f.Field.Under("metadata") {
		f.advise("If %s copies objects, it takes this one for its own source. Take the object out of the targets that it selects.",
			f.who("the controller"))
	}
	f.advise("This needs a code change in %s: it must not copy the object's resourceVersion into the object.", f.who("the controller"))
}

func adviseOnRandomID(f *Finding) {
	f.advise("The latest value is a new UUID. This needs a code change in %s: it must make the UUID once and keep it, "+
		"or use one that does not change, such as the uid of the owner.", f.codeToChange())
}

func adviseOnChecksum(f *Finding) {
	f.advise("Make %s compute this value from stable content only. That needs a change in its code, or in the chart that it renders. "+
		"The data does not show what goes into the value.", f.who("its writer"))
}

// adviseOnRegenerated adds the fix for Secret data that keeps being generated anew. It blames a chart only if the Secret comes from one
// and has no owner, whose controller would be the writer.
func adviseOnRegenerated(f *Finding, secret *object.Object) {
	isFromChart := tools.HelmReleaseOf(secret).Name != "" || secret.Label("helm.sh/chart") != "" ||
		secret.Label("app.kubernetes.io/managed-by") == "Helm"
	_, isOwned := secret.Owner()
	switch {
	case isOwned || !isFromChart:
		f.advise("Each new value can lock out whoever uses the old one. This needs a code change in %s: "+
			"it must keep the value that the Secret already has, until that is due for renewal.", f.codeToChange())
	case slices.Contains(f.Managers, "argocd-controller"):
		f.advise("The chart generates a new value on each run, as randAlphaNum does. Refer to an existing Secret instead. " +
			"Helm's lookup does not help, since it finds nothing when Argo CD renders the chart.")
	default:
		f.advise("The chart generates a new value on each run, as randAlphaNum does. " +
			"Refer to an existing Secret instead, or keep the old value with lookup.")
	}
}
