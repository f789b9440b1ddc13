package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file sorts the writes of a timeline into lanes: by object, and then by writer and outcome.

const (
	// Beyond so many objects of a kind, as with the pods of a rollout, they share their lanes.
	maxOfKind = 3
	maxGroups = 10
	// maxLanesOfGroup bounds the lanes of writers, and maxStates those of conditions.
	maxLanesOfGroup = 8
	maxStates       = 6

	unknownWriter = "unknown writer"
)

// laneGroup is the lanes of one object, or of many of one kind.
type laneGroup struct {
	Title string
	Lanes []*timeLane
}

// timeLane is one row of a timeline. Its label says in words what its colour and its shape say.
type timeLane struct {
	Label, Remark string
	// Shape is the CSS class of its marks.
	Shape string
	// Path is the SVG path that draws its marks or its bands.
	Path string

	// writes has indexes into the timeline's writes. Each of bands is a pair of such indexes.
	writes []int
	bands  []band
}

// band is a state that lasts from one write to another. -1 stands for an end of the timeline.
type band struct{ from, until int }

// groupsOf makes a group for each object. That of first, the subject of the timeline, comes first. The others follow in the order
// in which they appear, or the busiest first if there are more than maxGroups.
func groupsOf(writes []report.Write, first report.ObjectRef) []*laneGroup {
	places := make([]int, len(writes))
	ofKind := map[string]map[report.ObjectRef]bool{}
	for at, write := range writes {
		places[at] = at
		if ofKind[write.Object.Kind] == nil {
			ofKind[write.Object.Kind] = map[report.ObjectRef]bool{}
		}
		ofKind[write.Object.Kind][write.Object] = true
	}
	isAlone := func(object report.ObjectRef) bool { return object == first || len(ofKind[object.Kind]) <= maxOfKind }
	byObject := lists.GroupBy(places, func(at int) report.ObjectRef {
		object := writes[at].Object
		if isAlone(object) {
			return object
		}
		return report.ObjectRef{Kind: object.Kind}
	})
	if len(byObject) > maxGroups {
		// Only the busiest get a group of their own.
		slices.SortStableFunc(byObject, func(a, b []int) int { return len(b) - len(a) })
	}
	slices.SortStableFunc(byObject, func(a, b []int) int {
		return lists.FalseFirst(writes[a[0]].Object != first, writes[b[0]].Object != first)
	})
	var groups []*laneGroup
	for _, ofObject := range lists.Head(byObject, maxGroups) {
		object := writes[ofObject[0]].Object
		title := nameOf(object, cmp.Or(first.Namespace, writes[0].Object.Namespace))
		group := &laneGroup{Title: title, Lanes: writerLanes(writes, ofObject)}
		if isAlone(object) {
			group.Lanes = append(group.Lanes, stateLanes(writes, ofObject)...)
		} else {
			count := len(lists.GroupBy(ofObject, func(at int) report.ObjectRef { return writes[at].Object }))
			group.Title = fmt.Sprintf("%d objects of kind %s", count, object.Kind)
		}
		groups = append(groups, group)
	}
	if len(byObject) > maxGroups {
		rest := slices.Sorted(slices.Values(slices.Concat(byObject[maxGroups:]...)))
		groups = append(groups, &laneGroup{Title: "Other objects", Lanes: writerLanes(writes, rest)})
	}
	return groups
}

// writerLanes gives each writer and outcome a lane. places has the indexes of the writes to use. The rarest lanes are joined into one.
func writerLanes(writes []report.Write, places []int) (lanes []*timeLane) {
	type key struct{ label, remark, shape string }
	keyOf := func(at int) key {
		lane := laneOf(writes[at])
		return key{lane.Label, lane.Remark, lane.Shape}
	}
	byLane := lists.GroupBy(places, keyOf)
	slices.SortStableFunc(byLane, func(a, b []int) int { return len(b) - len(a) })
	for _, ofLane := range lists.Head(byLane, maxLanesOfGroup) {
		lane := laneOf(writes[ofLane[0]])
		lane.writes = ofLane
		lanes = append(lanes, &lane)
	}
	// Status writes and Events are usually a reaction to the other writes, so their lanes come last.
	isAnswer := func(lane *timeLane) bool {
		return lane.Remark == "status" || lane.Label == unknownWriter || strings.HasSuffix(lane.Shape, "event")
	}
	slices.SortStableFunc(lanes, func(a, b *timeLane) int { return lists.FalseFirst(isAnswer(a), isAnswer(b)) })
	if len(byLane) > maxLanesOfGroup {
		lanes = append(lanes, &timeLane{Label: "all else", Shape: "write", writes: slices.Concat(byLane[maxLanesOfGroup:]...)})
	}
	return lanes
}

// laneOf returns the lane that a write belongs in, with nothing in it yet.
func laneOf(write report.Write) timeLane {
	writer := cmp.Or(write.Manager, unknownWriter)
	if write.User != "" {
		writer = plain.User(write.User)
	}
	switch write.Type {
	case report.NormalEvent:
		return timeLane{Label: write.Reason, Remark: "Event", Shape: "event"}
	case report.WarningEvent:
		return timeLane{Label: write.Reason, Remark: "Warning Event", Shape: "warning-event"}
	case report.Logged:
		return timeLane{Label: "controller", Remark: "log line", Shape: "event"}
	case report.LoggedError:
		return timeLane{Label: "controller", Remark: "logged error", Shape: "warning-event"}
	case report.Refused:
		return timeLane{Label: writer, Remark: fmt.Sprint("refused ", write.Code), Shape: "refusal"}
	case report.Noop, report.ResultUnknown:
		return timeLane{Label: writer, Remark: whatHappened(write).text, Shape: "idle"}
	case report.Created:
		return timeLane{Label: writer, Remark: "created", Shape: "creation"}
	case report.Deleting, report.Deleted:
		return timeLane{Label: writer, Remark: "deleted", Shape: "deletion"}
	default:
		return timeLane{Label: writer, Remark: write.Subresource, Shape: "write"}
	}
}

// stateChange is a condition or a phase that takes another value.
type stateChange struct {
	at             int
	name, from, to string
	// life is from the creation of the object to its deletion, as far as the timeline has those.
	life *band
}

// stateChanges returns the conditions and the phase that one write changes.
func stateChanges(write report.Write, at int, life *band) (changes []stateChange) {
	for _, field := range write.Fields {
		path, _ := fields.Parse(field.Path) // what does not parse is no state
		conditionType, item := path.Condition()
		from, to := string(field.From), string(field.To)
		switch {
		// A whole condition was added or removed.
		case conditionType != "" && len(item) == len(path):
			from, to = value.Field(from, "status"), value.Field(to, "status")
		case path.IsConditionStatus():
		case path.Is("status", "phase"):
			conditionType = "phase"
		default:
			continue
		}
		changes = append(changes, stateChange{at, conditionType, value.Text(from), value.Text(to), life})
	}
	return changes
}

// stateLanes gives each value of a condition or a phase a lane, so that they can be told apart without colour. The conditions that change
// most come first, and a later one is left out if its lanes do not all fit.
func stateLanes(writes []report.Write, places []int) (lanes []*timeLane) {
	var changes []stateChange
	life := &band{-1, -1}
	for _, at := range places {
		switch write := writes[at]; write.Type {
		case report.Created:
			// A creation ends the previous life of the object, even if the deletion is not in the data.
			if life.until < 0 {
				life.until = at
			}
			life = &band{at, -1}
		case report.Deleted:
			life.until = at
		default:
			changes = append(changes, stateChanges(write, at, life)...)
		}
	}
	byName := lists.GroupBy(changes, func(change stateChange) string { return change.name })
	slices.SortStableFunc(byName, func(a, b []stateChange) int { return len(b) - len(a) })
	for _, ofName := range byName {
		if own := bandsOf(ofName); len(lanes) == 0 || len(lanes)+len(own) <= maxStates {
			lanes = append(lanes, lists.Head(own, maxStates)...)
		}
	}
	return lanes
}

// bandsOf takes the changes of one condition, and returns a lane for each value. Its bands are the times in which that value held.
func bandsOf(changes []stateChange) (lanes []*timeLane) {
	byState := map[string]*timeLane{}
	add := func(state string, lasts band) {
		if state == "" {
			return
		}
		if byState[state] == nil {
			shape := "band"
			if state == "True" {
				shape = "band-true"
			}
			byState[state] = &timeLane{Label: changes[0].name, Remark: state, Shape: shape}
			lanes = append(lanes, byState[state])
		}
		byState[state].bands = append(byState[state].bands, lasts)
	}
	for _, ofLife := range lists.Runs(changes, func(change stateChange) *band { return change.life }) {
		life := ofLife[0].life
		add(ofLife[0].from, band{life.from, ofLife[0].at})
		for i, change := range ofLife {
			lasts := band{change.at, life.until}
			if i+1 < len(ofLife) {
				lasts.until = ofLife[i+1].at
			}
			add(change.to, lasts)
		}
	}
	return lanes
}
