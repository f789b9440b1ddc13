package predict

import (
	"cmp"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/merge"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// Obstacle is a set of live fields that make the server refuse the apply. The manifest does not have them, and the apply would keep them.
type Obstacle struct {
	// Paths must all be removed before the apply can succeed.
	Paths []fields.Path
	// Holders are the other entries that own them. There are none for a value that the server filled in.
	Holders []object.Entry
}

// fieldError is one reason to refuse an object.
type fieldError struct {
	path fields.Path
	why  string
}

// quotedValue matches a value that a message quotes. It changes with each field that a trial takes out, so errors are compared without it.
var quotedValue = regexp.MustCompile(`\{.*\}`)

func (o fieldError) is(other fieldError) bool {
	return o.path.String() == other.path.String() && quotedValue.ReplaceAllString(o.why, "") == quotedValue.ReplaceAllString(other.why, "")
}

// validator returns the reasons to refuse an object, from the server or from local checks. answered is false if the check itself failed.
type validator func(text string) (fieldErrors []fieldError, answered bool)

const (
	// maxTrials bounds the versions of one object that are validated in the search for its obstacles.
	maxTrials = 40
	// maxSingles is how many fields are tried one at a time, if removing all of them together gives no clear result.
	maxSingles = 5
)

// obstacleSearch finds the fields that cause a refusal. It knows no rule of validation: it takes fields out of the predicted
// object and validates that again, so it works for admission policies and custom resources too.
type obstacleSearch struct {
	validate validator
	// after is the predicted object, and originalErrors has its errors before any field is taken out.
	after          string
	originalErrors []fieldError
	// kept are the fields that the live object has and the manifest lacks.
	kept   []keptField
	trials int
	// unsure means that a trial got no answer, so the result may include a field that is not a cause.
	unsure bool
}

// keptField is a field that the manifest lacks and the apply keeps.
type keptField struct {
	path    fields.Path
	holders []object.Entry
}

// findObstacles looks for the cause of each refusal, and of each fault that only shows in the merged object.
func (p *predictor) findObstacles(validate validator) {
	// The faults of the manifest itself are certain. The others were found by validating the merged object.
	isOfMerge := func(fault Fault) bool { return !fault.Certain }
	if p.Live == nil || (len(p.Refusals) == 0 && !slices.ContainsFunc(p.Faults, isOfMerge)) {
		return
	}
	search := &obstacleSearch{validate: validate, after: p.After.JSON, kept: p.keptFields(nil, p.After.JSON)}
	if len(search.kept) == 0 {
		return
	}
	search.originalErrors, _ = validate(search.after)
	for i, refusal := range p.Refusals {
		p.Refusals[i].Obstacle = search.causeOf(fieldError{refusal.Path, refusal.Why})
	}
	for i, fault := range p.Faults {
		p.Faults[i].Obstacle = search.causeOf(fieldError{fault.Path, fault.Why})
	}
}

// causeOf returns the kept fields that cause an error, or nil if that cannot be shown.
//
// It first removes all suspects. If the error remains, the manifest itself is at fault. If new errors appear, some
// suspects cannot be removed, and it continues with those that can. It then narrows the suspects down to those that must go.
func (s *obstacleSearch) causeOf(target fieldError) *Obstacle {
	if !slices.ContainsFunc(s.originalErrors, target.is) {
		return nil
	}
	suspects := suspectsFor(s.kept, target.path)
	if len(suspects) == 0 {
		return nil
	}
	// If the error remains after all suspects are removed, no other manager is to blame.
	fieldErrors, answered := s.errorsWithout(suspects)
	if !answered || slices.ContainsFunc(fieldErrors, target.is) {
		return nil
	}
	if !s.hasNoNewError(fieldErrors) {
		suspects = s.removable(suspects, fieldErrors, target)
	}
	if len(suspects) == 0 {
		return nil
	}
	causes := s.narrow(nil, suspects, target)
	if s.unsure {
		return nil
	}
	obstacle := &Obstacle{}
	for _, cause := range causes {
		obstacle.Paths = append(obstacle.Paths, cause.path)
		for _, holder := range cause.holders {
			obstacle.Holders = lists.AppendNew(obstacle.Holders, holder)
		}
	}
	return obstacle
}

// removable handles suspects that cannot all be removed, for example because one is immutable. It returns a subset whose
// removal ends the error, or nil.
func (s *obstacleSearch) removable(suspects []keptField, fieldErrors []fieldError, target fieldError) []keptField {
	// First keep the suspects that the errors point at, and try to remove all others.
	rest := lists.Filter(suspects, func(suspect keptField) bool {
		return !slices.ContainsFunc(fieldErrors, func(o fieldError) bool { return o.path != nil && o.path.Overlaps(suspect.path) })
	})
	if len(rest) > 0 && len(rest) < len(suspects) && s.removalEnds(target, rest) {
		return rest
	}
	for _, suspect := range lists.Head(suspects, maxSingles) {
		if alone := []keptField{suspect}; s.removalEnds(target, alone) {
			return alone
		}
	}
	return nil
}

// narrow returns a minimal subset of the suspects that must be removed, in addition to gone, to end the error.
//
// The caller guarantees that removing gone and all suspects ends the error, and that removing only gone does not. If the
// first half of the suspects is enough, the search continues there. Otherwise it finds what is needed from the second half, and
// then what is still needed from the first. So earlier suspects are preferred.
func (s *obstacleSearch) narrow(gone, suspects []keptField, target fieldError) []keptField {
	if len(suspects) == 1 {
		return suspects
	}
	first, second := suspects[:len(suspects)/2], suspects[len(suspects)/2:]
	if s.removalEnds(target, slices.Concat(gone, first)) {
		return s.narrow(gone, first, target)
	}
	ofSecond := s.narrow(slices.Concat(gone, first), second, target)
	gone = slices.Concat(gone, ofSecond)
	if s.removalEnds(target, gone) {
		return ofSecond
	}
	return slices.Concat(s.narrow(gone, first, target), ofSecond)
}

// removalEnds reports whether removing some fields ends an error. It is false if a new error appears, which could hide the old one.
func (s *obstacleSearch) removalEnds(target fieldError, gone []keptField) bool {
	fieldErrors, answered := s.errorsWithout(gone)
	return answered && s.hasNoNewError(fieldErrors) && !slices.ContainsFunc(fieldErrors, target.is)
}

func (s *obstacleSearch) hasNoNewError(fieldErrors []fieldError) bool {
	return lists.All(fieldErrors, func(o fieldError) bool { return slices.ContainsFunc(s.originalErrors, o.is) })
}

// errorsWithout validates the object without some fields. Each call is one trial.
func (s *obstacleSearch) errorsWithout(gone []keptField) (fieldErrors []fieldError, answered bool) {
	if s.trials++; s.trials > maxTrials {
		s.unsure = true
		return nil, false
	}
	text := s.after
	for _, field := range gone {
		text = field.path.Set(text, "")
	}
	fieldErrors, answered = s.validate(text)
	s.unsure = s.unsure || !answered
	return fieldErrors, answered
}

// serverObjections dry-runs the patch that would store text.
func (p *predictor) serverObjections(text string) (fieldErrors []fieldError, answered bool) {
	_, err := p.options.DryRun(types.MergePatchType, []byte(merge.Patch(p.Live.JSON, text)), p.Applier.Manager)
	status := refusalIn(err)
	if status == nil {
		return nil, err == nil
	}
	for _, cause := range causesOf(status) {
		fieldErrors = append(fieldErrors, fieldError{p.respelled(p.causePathIn(text, cause.Field)), withoutDump(cause.Message)})
	}
	if len(fieldErrors) == 0 {
		fieldErrors = []fieldError{{why: withoutDump(status.Message)}}
	}
	return fieldErrors, true
}

// keptFields returns the outermost values below a path that the live object has, and the manifest lacks.
// A merged list, a map of keys and metadata are never returned whole: each of their items or keys is a value of its own.
func (p *predictor) keptFields(path fields.Path, text string) (found []keptField) {
	t := p.Type.At(path)
	// These are fields such as uid and resourceVersion, which no trial may remove.
	isScalarMetadata := len(path) == 2 && path.Under("metadata") && !value.IsMap(text) && !value.IsList(text)
	if path.Under("status") || path.Is("metadata", "managedFields") || isScalarMetadata {
		return nil
	}
	isCollection := !t.IsAtomic(text) && (value.IsList(text) || (value.IsMap(text) && t.HoldsKeys()) || path.Is("metadata"))
	if !isCollection && p.asWritten.At(path) == "" {
		// The manifest lacks the value. If the live object does too, the apply does not keep it but adds it.
		if path.In(p.Live.JSON) == "" {
			return nil
		}
		holders := lists.Filter(p.holders(path), func(entry object.Entry) bool { return entry.Subresource != "status" })
		return []keptField{{path, holders}}
	}
	if t.IsAtomic(text) {
		return nil
	}
	for _, member := range value.Members(text) {
		found = append(found, p.keptFields(path.Child(member.Name), member.JSON)...)
	}
	items := value.Items(text)
	elements, _ := t.Shape(nil).Elements(items)
	for i, element := range elements {
		found = append(found, p.keptFields(path.With(element), items[i])...)
	}
	return found
}

// suspectsFor returns the kept fields that could cause a refusal, those nearest to the refused field first. A field that no
// other manager owns is usually a default. An object has many of those, so one counts only if it is a sibling of the refused
// field.
func suspectsFor(kept []keptField, refused fields.Path) []keptField {
	shared := func(field keptField) (depth int) {
		for depth < len(refused) && field.path.Within(refused[:depth+1]) {
			depth++
		}
		return depth
	}
	suspects := lists.Filter(kept, func(field keptField) bool {
		return len(field.holders) > 0 || (len(refused) > 1 && field.path.Parent().String() == refused.Parent().String())
	})
	slices.SortStableFunc(suspects, func(a, b keptField) int { return cmp.Compare(shared(b), shared(a)) })
	return suspects
}
