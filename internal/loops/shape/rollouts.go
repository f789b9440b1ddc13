package shape

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/activity"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/family"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

// maxReturns bounds the rollouts that are deduced from revision numbers.
const maxReturns = 32

// Rollout is the step from one pod template to the next.
type Rollout struct {
	history.Moment
	// Returned says that the template has been there before, and Deduced that only revision numbers show it.
	Returned, Deduced bool
	// Churns says that it changes only fields that get a new value every few seconds.
	Churns  bool
	Changes []TemplateChange
}

// TemplateChange is one field of a Rollout.
type TemplateChange struct {
	Path fields.Path
	history.Step
}

// IsIdle reports whether the rollout brings nothing new. It returns to an earlier template, or it changes only an order, a
// checksum, a UUID, a time or a field that gets a new value every few seconds.
func (r Rollout) IsIdle() bool {
	if r.Returned || r.Churns {
		return true
	}
	return len(r.Changes) > 0 && lists.All(r.Changes, func(c TemplateChange) bool {
		return c.Reordered || IsStamp(c.Path, cmp.Or(c.To, c.From))
	})
}

// namesStamp reports whether an annotation or a label is there to hold a checksum, a time or a trigger.
func namesStamp(name string) bool {
	// In checksum/config, the prefix carries the meaning. plain.Words would drop it as a domain.
	prefix, _, _ := strings.Cut(name, "/")
	return prefix == "checksum" || plain.EndsInWord(name, "time", "date", "at", "restart", "reload") ||
		plain.HasWord(name, "checksum", "hash", "sha1", "sha256", "digest", "timestamp", "restarted", "reloaded", "rollme")
}

// IsStamp reports whether a value in a pod template is only a checksum, a UUID or a time.
func IsStamp(path fields.Path, text string) bool {
	name, parent := path.Last().Name, path.Parent().Last().Name
	if name == "image" {
		return false
	}
	// A duration is a setting, whatever its name.
	if _, err := time.ParseDuration(value.Text(text)); err == nil {
		return false
	}
	// An environment variable comes as a whole item.
	text = cmp.Or(value.Field(text, "value"), text)
	if value.IsTime(text) || value.IsHash(text) || value.IsUUID(text) {
		return true
	}
	return (parent == "annotations" || parent == "labels") && namesStamp(name)
}

// WatchedRollouts returns the rollouts in a workload's own history.
func (c *Classifier) WatchedRollouts(track *history.Track) (rollouts []Rollout) {
	// churning has the paths that get a new value every few seconds. A new image always counts as a real change.
	churning := map[string]bool{}
	for _, field := range c.Of(Churn, track) {
		churning[field.Path.String()] = field.Run(field.Loop).ProvenLevel() >= activity.Fast && field.Path.Last().Name != "image"
	}
	inTemplate := lists.Filter(track.Series(), func(series *history.Series) bool { return series.Path.Under("spec", "template") })
	for _, template := range track.Templates() {
		rollout := Rollout{Moment: template.Moment, Returned: template.Returned}
		for _, series := range inTemplate {
			at := slices.IndexFunc(series.Steps, func(step history.Step) bool { return step.Seq == template.Seq })
			// A Membership step only says which items a list has. Each item that came or went has a step of its own.
			if at >= 0 && !series.Steps[at].Membership {
				rollout.Changes = append(rollout.Changes, TemplateChange{series.Path, series.Steps[at]})
			}
		}
		churns := func(change TemplateChange) bool { return churning[change.Path.String()] }
		rollout.Churns = len(rollout.Changes) > 0 && lists.All(rollout.Changes, churns)
		rollouts = append(rollouts, rollout)
	}
	return rollouts
}

// StoredRollouts returns the rollouts that a workload's revisions show. stored has its ReplicaSets or ControllerRevisions, sorted by
// revision number.
func StoredRollouts(workload *object.Object, stored []family.Revision) (rollouts []Rollout) {
	if len(stored) < 2 {
		return nil
	}
	for i := 1; i < len(stored); i++ {
		rollout := Rollout{Moment: history.Moment{At: stored[i].Created, Timed: true}}
		for _, change := range family.TemplateChanges(workload, stored[i-1].Template, stored[i].Template) {
			step := history.Step{Moment: rollout.Moment, From: change.From, To: change.To, Reordered: change.Reordered}
			// The present owner has written the newest value, and maybe no other.
			owners, _ := fields.Owners(workload.ManagedFields, change.Path)
			if len(owners) == 1 && i == len(stored)-1 && !change.Reordered {
				step.Writer = &history.Writer{Manager: owners[0].Manager}
			}
			rollout.Changes = append(rollout.Changes, TemplateChange{change.Path, step})
		}
		rollouts = append(rollouts, rollout)
	}
	rollouts = append(rollouts, deducedReturns(workload, stored, lists.Last(rollouts).Changes)...)
	slices.SortStableFunc(rollouts, func(a, b Rollout) int { return a.At.Compare(b.At) })
	return rollouts
}

// deducedReturns finds the rollouts that went back to an earlier template.
//
// Such a rollout reuses the old ReplicaSet or ControllerRevision and gives it a new revision number. So if no revision has been
// pruned, each missing number is one return. Their times are unknown, and are spread evenly. Each is given changes, which are those
// of the latest stored rollout.
func deducedReturns(workload *object.Object, stored []family.Revision, changes []TemplateChange) (returns []Rollout) {
	newest := lists.Last(stored)
	missing := newest.Number - int64(len(stored))
	limit := workload.Get("spec.revisionHistoryLimit")
	// Once a workload has as many old revisions as its limit allows, a missing number may have been pruned.
	pruned := limit.Exists() && int64(len(stored)) > limit.Int()
	mayBeUnseen := slices.ContainsFunc(stored, func(r family.Revision) bool { return r.OnlyAudited })
	if pruned || mayBeUnseen || missing <= 0 {
		return nil
	}
	first := slices.MinFunc(stored, func(a, b family.Revision) int { return a.Created.Compare(b.Created) }).Created
	last := newest.LastWrite()
	interval := last.Sub(first) / time.Duration(newest.Number-1)
	for i := range min(missing, maxReturns) {
		at := history.Moment{At: last.Add(-interval * time.Duration(i)), Timed: true}
		returns = append(returns, Rollout{Moment: at, Returned: true, Deduced: true, Changes: changes})
	}
	return returns
}

// IdenticalRevisions returns the newest revisions that have the same template. After a hash collision, it also accepts
// templates that differ only in a checksum or a time, which an admission webhook may have added.
func IdenticalRevisions(workload *object.Object, stored []family.Revision) []family.Revision {
	collides := workload.Get("status.collisionCount").Int() > 0
	start := len(stored) - 1
	for start > 0 {
		changes := family.TemplateChanges(workload, stored[start-1].Template, stored[start].Template)
		onlyStamps := lists.All(changes, func(c fields.Change) bool { return IsStamp(c.Path, c.To) })
		if len(changes) > 0 && (!collides || !onlyStamps) {
			break
		}
		start--
	}
	return stored[max(0, start):]
}
