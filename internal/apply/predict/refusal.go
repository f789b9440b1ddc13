package predict

import (
	"cmp"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/schema"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

// Rejection is a reason for which the server refuses the apply. Its Path is nil where it names no field.
type Rejection struct {
	Path fields.Path
	Why  string
	// Certain is false where no server was asked.
	Certain bool
	// Obstacle is nil unless a field that the manifest lacks is shown to be the cause.
	Obstacle *Obstacle
}

var (
	typedPatchPrefix = regexp.MustCompile(`^.*?failed to create typed patch object \(.*?\): (?:errors:\n)?`)
	webhookName      = regexp.MustCompile(`^admission webhook "[\w.-]+" denied the request`)
	// bracketedKey matches a map key as in data[level]. It does not match a list index, or a list key as in [name="app"].
	bracketedKey = regexp.MustCompile(`\[([^\]="]*[^\]\d="][^\]="]*)\]`)
)

// explainRefusal sorts the reasons for a refused dry run into Immutable, Unknown and Refusals.
func (p *predictor) explainRefusal(status *metav1.Status, changes []fields.Change) {
	causes := causesOf(status)
	switch {
	case len(causes) > 0:
		for _, cause := range causes {
			p.explainCause(cause, changes)
		}
	case typedPatchPrefix.MatchString(status.Message):
		p.explainTypeErrors(typedPatchPrefix.ReplaceAllString(status.Message, ""))
	default:
		p.refused(nil, status.Message, webhookName.FindString(status.Message))
	}
	// An obstacle is a live field that causes the refusal, although the manifest lacks it. The search for one sends versions of the
	// predicted object to the server, and a predicted Secret has only placeholders.
	if !p.holdsSecrets() {
		p.findObstacles(p.serverObjections)
	}
}

func causesOf(status *metav1.Status) []metav1.StatusCause {
	if status.Details == nil {
		return nil
	}
	// The cause without a field says that some rules were not checked, or repeats the message.
	return lists.Filter(status.Details.Causes, func(cause metav1.StatusCause) bool { return cause.Field != "" && cause.Field != "<nil>" })
}

// respelled corrects the last name in a path, because the server misspells some field names in its refusals. It does so only if
// the schema lacks the name, and the manifest has a sibling with a similar one.
func (p *predictor) respelled(path fields.Path) fields.Path {
	if _, declared := p.Type.At(path.Parent()).Down(path.Last()); declared || path.Last().Name == "" {
		return path
	}
	meant := p.Type.Suggest(path)
	isSibling := len(meant) == len(path) && meant.Within(path.Parent())
	if !isSibling || p.asWritten.At(meant) == "" {
		return path
	}
	return meant
}

// explainCause records one cause of a refusal: as changes to a frozen field, which is one that is immutable, or else as a Rejection.
func (p *predictor) explainCause(cause metav1.StatusCause, changes []fields.Change) {
	path := p.respelled(p.causePath(cause.Field))
	if !p.isFrozen(cause, path) {
		p.refused(path, cause.Message, string(cause.Type))
		return
	}
	for _, change := range p.immutableChanges(cause, path, changes) {
		p.addFrozen(Frozen{Change: change, Certain: true})
	}
}

// explainTypeErrors reads the errors of the server's merge library, which come as lines of "path: reason".
func (p *predictor) explainTypeErrors(lines string) {
	for line := range strings.Lines(lines) {
		name, why, _ := strings.Cut(strings.TrimSpace(line), ": ")
		path := p.causePath(name)
		if why != "field not declared in schema" {
			p.refused(path, why, "wrong type")
			continue
		}
		p.Unknown = append(p.Unknown, schema.Fault{Path: path, Value: path.In(p.Desired.JSON)})
		p.markReported(path)
	}
}

// causePath reads the server's form of a path, which has list items by index and map keys in brackets.
func (p *predictor) causePath(field string) fields.Path {
	return p.causePathIn(cmp.Or(p.After, p.Desired).JSON, field)
}

// causePathIn is causePath for the object in text. That object shows which dots are part of a key, and which key a list index stands for.
func (p *predictor) causePathIn(text, field string) fields.Path {
	path, err := fields.Parse(bracketedKey.ReplaceAllString(field, ".$1"))
	if err != nil {
		return nil
	}
	return path.Rejoin(text).Keyed(p.Type.Shape, text)
}

// refused records the server's message. If that may quote a Secret, it records only gist, which has no values.
func (p *predictor) refused(path fields.Path, message, gist string) {
	why := withoutDump(message)
	if p.holdsSecrets() {
		why = strings.TrimPrefix(gist+"; the server's message is withheld, as it may quote the Secret", "; ")
	}
	p.addRejection(Rejection{Path: path, Why: why, Certain: true})
}

// withoutDump drops the dump of a value from the middle of a message.
func withoutDump(message string) string {
	const maxValue = 80
	open, closing := strings.IndexByte(message, '{'), strings.LastIndexByte(message, '}')
	if open >= 0 && closing-open > maxValue {
		message = message[:open] + "{...}" + message[closing+1:]
	}
	return plain.Shorten(strings.Join(strings.Fields(message), " "), maxMessage)
}

func (p *predictor) addRejection(refusal Rejection) {
	p.Refusals = append(p.Refusals, refusal)
	if refusal.Path != nil {
		p.markReported(refusal.Path)
	}
}

// predictRefusal predicts refusals without a server: changes to immutable fields, and fields that may not be set together.
func (p *predictor) predictRefusal(changes []fields.Change) {
	for _, change := range changes {
		if !p.isReported(change.Path) && p.isImmutable(change) {
			p.addFrozen(Frozen{Change: change})
		}
		p.doubtOnOlderServers(change)
	}
	if len(changes) > 0 {
		p.predictClashes(changes)
	}
}
