package render

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	// plotWidth is the width of a lane in its own units. Its height is 24.
	plotWidth = 1_000_000
	axisTicks = 5
	// detailBytes bounds the diffs in one page, so that the file can be attached to a ticket.
	detailBytes = 1_000_000
	detailWidth = 110
)

// timeline is a picture of writes over time. It is drawn here, so that it shows without JavaScript. A lane is one row of it, and a
// group has the lanes of one object, or of many of one kind. Each write is a mark in a lane.
type timeline struct {
	Groups []*laneGroup
	Ticks  []string
	// Caption says how many writes it has, and which are left out.
	Caption string
	// Script is what report.js needs to zoom, and to show the diff of a write.
	Script timelineData
}

type timelineData struct {
	// Start is in milliseconds since 1970, and Length in milliseconds.
	Start  int64 `json:"start"`
	Length int64 `json:"length"`
	// Marks has a list for each write: its x, the number of its lane, its time in whole seconds after Start, and then the indexes of its
	// lines in Lines.
	Marks [][]int  `json:"marks"`
	Lines []string `json:"lines"`
	// Selected is the mark whose diff is shown at first.
	Selected int `json:"selected"`
}

// drawTimeline adds the picture of some writes, unless they are too few for one. The finding that they belong to may be empty.
func (v *view) drawTimeline(from report.Timeline, f report.Finding) (isDrawn bool) {
	subject, trigger := f.Object, f.Evidence.Trigger
	writes := withLikelyTimes(lists.Filter(from.Writes, func(write report.Write) bool { return !write.Time.IsZero() }))
	if len(writes) < 2 {
		return false
	}
	times := spreadTimes(writes)
	first, last := times[0], lists.Last(times)
	// Start at the change that began the loop, unless writes after it are left out, which would look like a pause.
	if trigger != nil && from.Omitted == 0 && trigger.Time.Before(first) {
		first = trigger.Time
	}
	margin := max(time.Second/10, last.Sub(first)/50)
	axis := timeAxis{first.Add(-margin).Truncate(time.Second), last.Add(margin)}
	t := &timeline{Groups: groupsOf(writes, subject), Ticks: v.ticks(axis), Caption: captionOf(writes, from.Omitted)}
	t.Script = timelineData{Start: axis.start.UnixMilli(), Length: axis.length().Milliseconds(), Marks: make([][]int, len(writes))}
	t.Script.Selected = latestAt(writes, subject, f.Path)
	if trigger != nil && !trigger.Time.Before(first) {
		lane := &timeLane{Label: "It began after this", Remark: v.clock(trigger.Time), Shape: "trigger", Path: markAt(axis.x(trigger.Time))}
		t.Groups = slices.Insert(t.Groups, 0, &laneGroup{Lanes: []*timeLane{lane}})
	}
	xs := lists.Map(times, axis.x)
	lanes := slices.Concat(lists.Map(t.Groups, func(group *laneGroup) []*timeLane { return group.Lanes })...)
	for number, lane := range lanes {
		lane.draw(xs)
		for _, at := range lane.writes {
			t.Script.Marks[at] = []int{xs[at], number, int(writes[at].Time.Sub(axis.start) / time.Second)}
		}
	}
	v.addDetails(&t.Script, writes)
	v.under("Timeline")
	// Every item must have a row, even one that has no text.
	v.add(item{Form: timelineForm, Rows: [][]span{nil}, Timeline: t, indent: textIndent})
	return true
}

// withLikelyTimes gives an edit of spec that has no time the time of the next write to the same object. That is a better guess than the
// write before it, which may be long ago: controllers react to such an edit at once.
func withLikelyTimes(writes []report.Write) []report.Write {
	writes = slices.Clone(writes)
	next := map[report.ObjectRef]time.Time{}
	for at, write := range slices.Backward(writes) {
		if !write.Earliest {
			next[write.Object] = write.Time
		} else if answer, isAnswered := next[write.Object]; isAnswered && isEditOfSpec(write) {
			writes[at].Time = answer
		}
	}
	slices.SortStableFunc(writes, func(a, b report.Write) int { return a.Time.Compare(b.Time) })
	return writes
}

// isEditOfSpec relies on Write.Generation, which is set only if the write raised it.
func isEditOfSpec(write report.Write) bool { return write.Generation > 0 }

// latestAt returns the index of the last write that changed the object at or below the path, or else of the last write.
func latestAt(writes []report.Write, object report.ObjectRef, path string) int {
	isAtPath := func(field report.FieldChange) bool { return strings.HasPrefix(field.Path, path) }
	for at, write := range slices.Backward(writes) {
		if write.Object == object && slices.ContainsFunc(write.Fields, isAtPath) {
			return at
		}
	}
	return len(writes) - 1
}

// spreadTimes returns a time for each write. Kubernetes often records only whole seconds, so writes in the same second are spread evenly
// over it.
func spreadTimes(writes []report.Write) (times []time.Time) {
	for _, together := range lists.Runs(writes, func(write report.Write) int64 { return write.Time.UnixNano() }) {
		at := together[0].Time
		for i := range together {
			var offset time.Duration
			if at.Nanosecond() == 0 {
				offset = time.Second * time.Duration(i) / time.Duration(len(together))
			}
			times = append(times, at.Add(offset))
		}
	}
	return times
}

type timeAxis struct{ start, end time.Time }

func (a timeAxis) length() time.Duration { return a.end.Sub(a.start) }

func (a timeAxis) x(at time.Time) int {
	return int(plotWidth * at.Sub(a.start).Seconds() / a.length().Seconds())
}

func (v *view) ticks(axis timeAxis) (ticks []string) {
	for i := range axisTicks {
		ticks = append(ticks, v.clock(axis.start.Add(axis.length()/(axisTicks-1)*time.Duration(i))))
	}
	return ticks
}

func captionOf(writes []report.Write, omitted int) string {
	caption := fmt.Sprintf("%d marks. Times are in UTC.", len(writes))
	if omitted > 0 {
		caption = fmt.Sprintf("The latest %d marks; %d earlier ones are not drawn. Times are in UTC.", len(writes), omitted)
	}
	return caption
}

// markAt is a line of no length. The style sheet gives it a round or a square end, which keeps its size at any zoom.
func markAt(x int) string { return fmt.Sprintf("M%d 12v.01", x) }

// draw sets the lane's SVG path. xs has the position of each write. A write is a tall line, a request that stored nothing ("idle") a
// short one, and all else a dot. A band is a state that lasts from one write to another, and is drawn as a rectangle.
func (l *timeLane) draw(xs []int) {
	var path strings.Builder
	path.WriteString(l.Path)
	for _, at := range l.writes {
		switch l.Shape {
		case "write", "creation", "deletion":
			fmt.Fprintf(&path, "M%d 4v16", xs[at])
		case "idle":
			fmt.Fprintf(&path, "M%d 8v8", xs[at])
		default:
			path.WriteString(markAt(xs[at]))
		}
	}
	for _, b := range l.bands {
		// A negative index means that the band reaches that end of the timeline.
		from, until := 0, plotWidth
		if b.from >= 0 {
			from = xs[b.from]
		}
		if b.until >= 0 {
			until = xs[b.until]
		}
		fmt.Fprintf(&path, "M%d 6H%dv12H%dz", from, until, from)
	}
	l.Path = path.String()
}

// addDetails gives the writes their text, the latest first, for as long as the page has room. Each line is stored once.
func (v *view) addDetails(data *timelineData, writes []report.Write) {
	places := map[string]int{}
	room := detailBytes / max(1, len(v.report.Timelines))
	for at, write := range slices.Backward(writes) {
		lines := detailOf(write)
		if room < 0 {
			lines = []string{lines[0], "  The diff is left out, to keep this file small. kubectl driftcheck history shows it."}
		}
		for _, line := range lines {
			if _, known := places[line]; !known {
				places[line] = len(data.Lines)
				data.Lines = append(data.Lines, line)
				encoded, _ := json.Marshal(line) // any text can be encoded
				room -= len(encoded)
			}
			data.Marks[at] = append(data.Marks[at], places[line])
		}
		// Each line also costs its index in Marks.
		room -= len(lines) * len("12345,")
	}
}

func detailOf(write report.Write) []string {
	const maxLines, maxLine = 60, 2000
	log := writeLog{page: &page{width: detailWidth}, introduced: map[string]bool{}}
	// With the generation, each write would have a different first line, and addDetails could not store it once for all.
	write.Generation = 0
	run := []report.Write{write}
	log.line(text(plain.Join("  ", write.Object.String(), whatHappened(write).text, whoWrote(write).text, log.how(run))))
	if write.Earliest {
		log.indented(text("Kubernetes recorded no time for this write. It is drawn beside a write that has one."))
	}
	log.body(run)
	lines := lists.Map(linesOf(log.forTerminal(false)), func(line string) string { return plain.Shorten(line, maxLine) })
	if len(lines) > maxLines {
		lines = append(lines[:maxLines], fmt.Sprintf("  and %d more lines", len(lines)-maxLines))
	}
	return lines
}

// drawIncidentTimeline draws an incident, if the report has its writes.
func (v *view) drawIncidentTimeline(f report.Finding) (isDrawn bool) {
	at := slices.IndexFunc(v.report.Timelines, func(t report.Timeline) bool { return t.ID == f.ID })
	return v.canUnfold && at >= 0 && v.drawTimeline(v.report.Timelines[at], f)
}
