package sink

import (
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// cutoff leaves out what happened after --until, so that the rules judge as they would have at that time.
type cutoff struct {
	at time.Time
	// firstLater has the lowest resourceVersion of each type that is known to be later. A write can leave no time of its own.
	firstLater map[typeInCluster]uint64
	// seenInTime has the objects that the user asked about, and that existed at the cutoff. It is false for one of which only later
	// versions were found.
	seenInTime map[object.Key]bool
	// spanning has the Events that began before the cutoff and were last seen after it.
	spanning map[object.Key]bool
}

type typeInCluster struct{ cluster, group, kind string }

// CutAt leaves out all that happened after a time. The zero time leaves out nothing.
func (s *Sink) CutAt(at time.Time) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !at.IsZero() {
		s.cutoff = &cutoff{
			at:         at,
			firstLater: map[typeInCluster]uint64{},
			seenInTime: map[object.Key]bool{},
			spanning:   map[object.Key]bool{},
		}
	}
}

// apply returns an observation unchanged if it is not after the cutoff. For a later one, it returns one that only shows that
// the data reaches that far.
func (c *cutoff) apply(seen *object.Observation) *object.Observation {
	// Most times have whole seconds, so the last second counts whole.
	isLater := seen.Time().Truncate(time.Second).After(c.at)
	if seen.Object != nil {
		isLater = c.noteVersion(seen, isLater)
	}
	if !isLater {
		return seen
	}
	// A summary of repeated reads covers several spans of time. Keep those that ended before the cutoff.
	if seen.Reads != nil && seen.Reads.Request != nil {
		inTime := lists.Filter(seen.Reads.Spans, func(span object.Span) bool { return !span.Last.After(c.at) })
		reads := &object.Reads{Request: seen.Reads.Request, Spans: inTime}
		return &object.Observation{At: c.at, Cluster: seen.Cluster, Related: seen.Related, Reads: reads}
	}
	if _, tellsOfObject := collect.SubjectOf(seen); tellsOfObject {
		return &object.Observation{At: c.at, Cluster: seen.Cluster}
	}
	// Facts about the run itself, such as a gap, hold at any time.
	return &object.Observation{
		At:            c.at,
		Cluster:       seen.Cluster,
		Context:       seen.Context,
		ServerVersion: seen.ServerVersion,
		Gap:           seen.Gap,
		Unchecked:     seen.Unchecked,
	}
}

// noteVersion reports whether a version is later than the cutoff, by its time or else by its resourceVersion. It also notes what
// gapsOfCutoff needs.
func (c *cutoff) noteVersion(seen *object.Observation, hasLaterTime bool) (isLater bool) {
	o := seen.Object
	key := object.KeyOf(o.Ref()).Clone()
	kind := typeInCluster{seen.Cluster, key.Group, key.Kind}
	first := c.firstLater[kind]
	followsLaterVersion := first != 0 && o.ResourceVersion >= first
	isLater = hasLaterTime || (seen.At.IsZero() && followsLaterVersion)
	if hasLaterTime && o.ResourceVersion != 0 && (first == 0 || o.ResourceVersion < first) {
		c.firstLater[kind] = o.ResourceVersion
	}
	switch {
	case seen.Related, seen.Write != nil:
		// No gap is reported for an object that is only context. An audit log has every write, so there a later version hides
		// no change from before the cutoff.
	case o.IsEvent():
		if isLater && !o.Event().First.After(c.at) {
			c.spanning[key] = true
		}
	case !isLater:
		c.seenInTime[key] = true
	// The object existed at the cutoff, but has shown no version from then so far. Storing false makes gapsOfCutoff count it.
	case !c.seenInTime[key] && !o.Created.After(c.at):
		c.seenInTime[key] = false
	}
	return isLater
}

// gapsOfCutoff reports the objects and the Events whose state at the cutoff is not known.
func (s *Sink) gapsOfCutoff() (gaps []report.Gap) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.cutoff == nil {
		return nil
	}
	unseen := 0
	for _, seen := range s.cutoff.seenInTime {
		if !seen {
			unseen++
		}
	}
	if unseen > 0 {
		why := "only versions from after --until were found; pass an audit log or a recording of that time with --from"
		gaps = append(gaps, report.Gap{What: plain.Count(unseen, "object"), Why: why})
	}
	if count := len(s.cutoff.spanning); count > 0 {
		why := "left out, because their counts include repeats from after --until"
		gaps = append(gaps, report.Gap{What: plain.Count(count, "Event"), Why: why})
	}
	return gaps
}
