package predict

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/schema"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// Frozen is a change to a field that is fixed at creation.
type Frozen struct {
	fields.Change
	// Certain is false where no server was asked.
	Certain bool
}

func (p *predictor) addFrozen(change Frozen) {
	// Several causes can lead to one field.
	if !p.frozen.Covers(change.Path) {
		p.Immutable = append(p.Immutable, change)
		p.frozen.Add(change.Path)
	}
	p.markReported(change.Path)
}

var frozenWords = regexp.MustCompile(`(?i)immutable|(?:may not|cannot) (?:change|be changed)|updates to .* are forbidden|` +
	`self == oldSelf|may not add or remove containers|existing toleration can not be modified|only be modified in tandem`)

// isFrozen reports whether the server refused a field because it is immutable. The message of a CEL rule is free text, so for
// such a rule the expression decides.
func (p *predictor) isFrozen(cause metav1.StatusCause, path fields.Path) bool {
	if p.Live == nil {
		return false
	}
	if rule, failed := p.failedRule(cause, path); failed {
		return rule.Freezes()
	}
	if cause.Type == metav1.CauseTypeForbidden {
		return frozenWords.MatchString(cause.Message)
	}
	// The message starts with the refused value in quotes, which can be long and hold any word. So match only what follows that value.
	end := cause.Message[max(0, len(cause.Message)-maxMessage):]
	return frozenWords.MatchString(end[strings.LastIndex(end, `": `)+1:])
}

// failedRule returns the CEL rule at the path that the server's message quotes. The server quotes the expression of a rule that has no
// message.
func (p *predictor) failedRule(cause metav1.StatusCause, path fields.Path) (schema.Rule, bool) {
	for _, rule := range p.Type.Rules(path) {
		if strings.HasSuffix(cause.Message, cmp.Or(rule.Message, strings.TrimSpace(rule.Expression))) {
			return rule, true
		}
	}
	return schema.Rule{}, false
}

var oldField = regexp.MustCompile(`\boldSelf\.\??(\w+)`)

// protects reports whether a CEL rule reads the old value of a field.
func protects(expression, field string) bool {
	return slices.ContainsFunc(oldField.FindAllStringSubmatch(expression, -1), func(parts []string) bool { return parts[1] == field })
}

// immutableChanges returns the changes that caused an immutable-field error. The server often names only a parent, such as "spec".
//
// It prefers the changes under that parent that are known to be immutable, then all changes under it, then known immutable
// changes anywhere. If there are none, it returns the path that the server named.
func (p *predictor) immutableChanges(cause metav1.StatusCause, path fields.Path, changes []fields.Change) []fields.Change {
	suspects := lists.Filter(changes, func(change fields.Change) bool {
		// The server reports a changed clusterIP under clusterIPs.
		isAlias := path.Under("spec", "clusterIPs") && change.Path.Is("spec", "clusterIP")
		return change.Path.Overlaps(path) || isAlias
	})
	isCause := p.isImmutable
	if rule, failed := p.failedRule(cause, path); failed {
		// A CEL rule on a parent names the fields that it protects as oldSelf.NAME.
		isCause = func(change fields.Change) bool {
			return len(change.Path) > len(path) && protects(rule.Expression, change.Path[len(path)].Name)
		}
	}
	if known := lists.Filter(suspects, isCause); len(known) > 0 {
		return known
	}
	if len(suspects) > 0 {
		return suspects
	}
	// The server has names of its own for some fields, such as persistentvolumesource.
	if known := lists.Filter(changes, p.isImmutable); len(known) > 0 {
		return known
	}
	return []fields.Change{{Path: path, From: value.Canonical(path.In(p.Live.JSON)), To: value.Canonical(path.In(p.Desired.JSON))}}
}

// isImmutable predicts, without a server, whether a change is refused because the field is fixed.
func (p *predictor) isImmutable(change fields.Change) bool {
	if !object.IsBuiltIn(p.Live.Group()) {
		return p.isFrozenByRule(change.Path)
	}
	// freezes has a test for each built-in kind with fields that are immutable in every version of Kubernetes.
	isFrozen := freezes[p.Live.GroupVersionKind().GroupKind().String()]
	if isFrozen != nil && isFrozen(update{change, p.Live, p.After}) {
		return true
	}
	since := p.mutableSince(change)
	return since > 0 && p.minorVersion() > 0 && p.minorVersion() < since
}

// mutableSince returns the first minor version of Kubernetes that allows a change, or 0 if older ones allow it too.
func (p *predictor) mutableSince(change fields.Change) int {
	former, found := formerFreezes[p.Live.GroupVersionKind().GroupKind().String()]
	if !found || !former.isFrozen(update{change, p.Live, p.After}) {
		return 0
	}
	return former.mutableSince
}

// minorVersion is that of the server, or 0 if it is unknown.
func (p *predictor) minorVersion() int {
	if p.options.MinorVersion == nil {
		return 0
	}
	return p.options.MinorVersion()
}

// doubtOnOlderServers notes a doubt if older servers refuse the change and the server's version is unknown.
func (p *predictor) doubtOnOlderServers(change fields.Change) {
	if since := p.mutableSince(change); since > 0 && p.minorVersion() == 0 && !p.isReported(change.Path) {
		p.doubt(change.Path, fmt.Sprintf("Before Kubernetes 1.%d this field cannot be changed, and the apply fails. "+
			"The server's version is not known.", since))
	}
}

// isFrozenByRule looks for self == oldSelf at or above a path. Such a rule runs only where both values exist.
func (p *predictor) isFrozenByRule(path fields.Path) bool {
	demandsSame := func(rule schema.Rule) bool {
		expression := strings.Join(strings.Fields(rule.Expression), "")
		return expression == "self==oldSelf" || expression == "oldSelf==self"
	}
	for i := range path {
		at := path[:i+1]
		inBoth := at.In(p.Live.JSON) != "" && at.In(p.After.JSON) != ""
		if inBoth && slices.ContainsFunc(p.Type.Rules(at), demandsSame) {
			return true
		}
	}
	return false
}
