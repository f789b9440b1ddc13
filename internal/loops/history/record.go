package history

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"time"
	"unique"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// Values longer than longValue are kept whole only in the last wholeSteps steps of a field.
const (
	longValue  = 512
	wholeSteps = 2
)

// record adds what one write changed, and returns each change with its step. A step is a change to one field, with its time and its writer.
//
// If items were added to a keyed list or removed from it, record also adds a step for the list itself. A loop that gives its
// item a new name each time shows only there.
func (t *Track) record(w *write) ([]fields.Change, []Step) {
	comparer := fields.Comparer{Layout: fields.Guessing(fields.OwnedLayout(w.after, w.before)), Leaves: true}
	changes := comparer.Objects(w.before, w.after)
	// A version seems to have no time if no time in managedFields moved. That also happens to a second write within one second, whose
	// time is then known. An old server (hasStaleTimes) does not move the time for a new value, so there it proves nothing.
	isInSameSecond := func(c fields.Change) bool { return wasSetAt(t.now.At, w.after, c) }
	if !t.now.Timed && !w.store.hasStaleTimes && slices.ContainsFunc(changes, isInSameSecond) {
		t.now.Timed, t.lastTimed = true, t.now.Seq
	}
	// byList has, for each list whose items came or went, the step that best names the writer.
	byList := map[string]Step{}
	steps := make([]Step, len(changes))
	for i, change := range changes {
		step := t.recordChange(w, change)
		steps[i] = step
		list := change.Path.Parent()
		isItem := change.Path.Last().Kind != fields.ByName
		cameOrWent := change.From == "" || change.To == ""
		if !isItem || !cameOrWent || list.Under("status") {
			continue
		}
		// managedFields show who added an item, but who removed one can only be inferred. So prefer the step of an item that came.
		known := byList[list.String()]
		if known.Writer == nil || (known.Inferred && step.Writer != nil) {
			byList[list.String()] = step
		}
	}
	for _, change := range changes {
		if change.Path.Last().Kind == fields.ByName {
			continue
		}
		list := change.Path.Parent()
		if step, changed := byList[list.String()]; changed {
			// The values of a membership step are the keys of the items, and not the items.
			step.Membership = true
			step.Reordered = false
			step.From = comparer.Keys(list, list.In(w.before.JSON))
			step.To = comparer.Keys(list, list.In(w.after.JSON))
			t.addStep(list, step)
			delete(byList, list.String())
		}
	}
	t.recordGrowth(w, changes, steps)
	t.recordGeneration(w, changes)
	if slices.ContainsFunc(changes, func(c fields.Change) bool { return c.Path.Under("spec", "template") }) {
		t.recordTemplate(w)
	}
	return changes, steps
}

// wasSetAt reports whether a value was set in the given second. Setting a value updates its owner's time in managedFields, so a
// time that did not move means the same second as the write before.
func wasSetAt(second time.Time, o *object.Object, change fields.Change) bool {
	if change.To == "" || change.Reordered {
		return false
	}
	owners, _ := fields.Owners(o.ManagedFields, change.Path)
	return len(owners) == 1 && !second.IsZero() && owners[0].Time.Equal(second)
}

// recordGeneration notes a rise of metadata.generation.
func (t *Track) recordGeneration(w *write, changes []fields.Change) {
	by := w.after.Generation - w.before.Generation
	if by <= 0 || w.before.Generation <= 0 {
		return
	}
	rise := GenerationRise{Moment: t.now, By: by}
	// If the changed fields do not explain all of the rise, keep the writers whose managedFields entries have changed.
	if len(changes) == 0 || by > 1 {
		rise.Movers = w.movers()
	}
	trends := ensure(&t.trends)
	trends.rises = push(trends.rises, rise)
}

// recordTemplate notes a change to the pod template, and whether the workload has had the new template before.
func (t *Track) recordTemplate(w *write) {
	trends := ensure(&t.trends)
	if len(trends.sums) == 0 {
		trends.sums = []uint64{templateSum(w.before)}
	}
	entered := templateSum(w.after)
	trends.templates = push(trends.templates, Template{Moment: t.now, Returned: slices.Contains(trends.sums, entered)})
	trends.sums = push(trends.sums, entered)
}

// holdsResourceVersion reports whether a text is the object's resourceVersion, or ends with it after a separator.
func holdsResourceVersion(text string, o *object.Object) bool {
	var room [20]byte
	rest, found := strings.CutSuffix(text, string(strconv.AppendUint(room[:0], o.ResourceVersion, 10)))
	// A short number may end a text by chance.
	const minTelling = 1000
	isSeparated := o.ResourceVersion >= minTelling && strings.TrimRight(rest, ",;/_-=@") != rest
	return found && o.ResourceVersion != 0 && (rest == "" || isSeparated)
}

func templateSum(o *object.Object) uint64 { return value.Sum(o.Get("spec.template").Raw) }

// recordChange finds the writer of one change, and adds the step to the series of its field.
func (t *Track) recordChange(w *write, change fields.Change) Step {
	step := w.attribute(change)
	path := change.Path
	step.Moment, step.Version = t.now, w.after.ResourceVersion
	step.From, step.To = change.From, change.To
	step.Reordered = change.Reordered
	step.IsOwnVersion = value.IsString(change.To) && holdsResourceVersion(value.Text(change.To), w.before)
	if request := w.seen.Write; request != nil && request.Pod != "" {
		step.Pod = unique.Make(request.Pod)
	}
	if conditionType, item := path.Condition(); conditionType != "" && len(item) == len(path) {
		// A condition that comes or goes is a change of its status.
		path = path.Child("status")
		step.From, step.To = value.Field(change.From, "status"), value.Field(change.To, "status")
	}
	explainState(&step, path, w.after)
	if webhook := WebhookBehind(w.seen.Write, w.after, change.Path); webhook != "" && w.isSingleWrite() {
		// managedFields are worked out before admission, so they credit the change to whoever owned the field already.
		step.Writer, step.Inferred, step.ByWebhook = w.auditedWriter(), false, true
		t.seriesAt(path).Webhook = webhook
	}
	t.addStep(path, step)
	return step
}

// addStep appends a step to the series of a field. To bound memory, it keeps only the time of the step that drops out, and cuts the
// long values of the step that is no longer among the last wholeSteps.
func (t *Track) addStep(path fields.Path, step Step) {
	step.Sum = sum(step.To)
	series := t.seriesAt(path)
	series.Total++
	series.noteFirstDated(step)
	if len(series.Steps) == maxRecent {
		ensure(&series.earlier).Add(series.Steps[0].At)
	}
	series.Steps = push(series.Steps, step)
	if step.Message != "" {
		series.forgetMessages()
	}
	if aged := len(series.Steps) - 1 - wholeSteps; aged >= 0 {
		old := &series.Steps[aged]
		old.Abridged = max(len(old.From), len(old.To)) > longValue
		old.From, old.To = abridge(old.From), abridge(old.To)
	}
}

func abridge(text string) string {
	if len(text) <= longValue {
		return text
	}
	return value.Quote(fmt.Sprintf("%.60s... (%d bytes)", value.Text(text), len(text)))
}

func sum(text string) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(text)) // a hash never fails
	return hash.Sum64()
}
