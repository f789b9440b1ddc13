package verdict

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// clean is the headline of a report with nothing above info. notes are its incidents.
func clean(r *report.Report, notes []*Incident) headline {
	// A finding's Caveat qualifies the good news. The headline then reads "VERDICT, caveat."
	caveat := slices.IndexFunc(r.Findings, func(f report.Finding) bool { return f.Display.Caveat != "" && !HasVanished(f) })
	// Each manifest that diff has looked at leaves a trace in one of these counts.
	comparedNothing := r.Command == "diff" && len(r.Appliers)+r.Coverage.Unrecorded+len(r.Findings)+r.Summary.Ignored == 0
	var h headline
	switch {
	case r.Traffic != nil:
		return traffic(r)
	case r.Coverage.Objects == 0 && r.Coverage.Reads == 0:
		return headline{verdict: "NOTHING CHECKED", rest: ": no object was found."}
	case comparedNothing && len(r.Coverage.Gaps) > 0:
		return headline{verdict: "NOTHING CHECKED", rest: ": no object could be compared."}
	case r.Summary.Ignored > 0 && len(r.Findings) == 0:
		h = headline{verdict: "NOTHING NEW", rest: ": all that was found is in the ignore file."}
	case r.Command == "history":
		h = writes(r)
	case r.Command == "managers":
		h = ownership(r)
	// Leads marks an info finding that is worth a headline, such as a loop that has stopped.
	case len(notes) == 1 && notes[0].First().Display.Leads:
		f := notes[0].First()
		return headline{verdict: wordFor(f), rest: ": " + f.Message + ".", of: f.ID}
	// A user who diffs one object wants to know why it never matches. In a diff of many objects, that is only a note.
	case caveat >= 0 && (r.Command != "diff" || r.Coverage.Objects == 1):
		f := r.Findings[caveat]
		return headline{verdict: wordFor(f), rest: ", " + f.Display.Caveat + "."}
	default:
		h = nothingFound(r)
	}
	if len(notes) > 0 {
		h.rest += " " + plain.Count(len(notes), "minor or uncertain finding") + " below."
	}
	if len(r.Coverage.Gaps) > 0 {
		h.rest += " Not everything could be checked: see \"Not seen\" below."
	}
	return h
}

func nothingFound(r *report.Report) headline {
	switch {
	case r.Command == "diff":
		return noDifference(r.Coverage)
	case r.Command == "flapping" && len(r.Findings) > 0:
		return headline{verdict: "NO ACTIVE LOOP SEEN", rest: "."}
	case r.Command == "flapping":
		return headline{verdict: "NO LOOP SEEN", rest: " in " + Extent(r.Coverage) + "." + lackOfHistory(r.Coverage)}
	case len(r.Findings) > 0:
		return headline{verdict: "NO PROBLEM SEEN", rest: "."}
	}
	return headline{verdict: "NO PROBLEM SEEN", rest: " in " + Extent(r.Coverage) + "." + lackOfHistory(r.Coverage)}
}

// lackOfHistory is a sentence to append, so that a look at one moment does not read as proof that nothing changes.
func lackOfHistory(coverage report.Coverage) string {
	if coverage.Changes > 0 || !coverage.Since.IsZero() || !coverage.CutAt.IsZero() {
		return ""
	}
	return " The data has no earlier versions: either nothing has changed lately, or the changes are not in it."
}

// noDifference counts only the objects that had a desired state to be compared with.
func noDifference(coverage report.Coverage) headline {
	if compared(coverage) == 0 {
		return headline{verdict: "NOT COMPARED", rest: ": no manifest was found for " + plain.Count(coverage.Objects, "object") + "."}
	}
	objects := plain.Count(compared(coverage), "object")
	if len(coverage.Gaps) > 0 {
		return headline{verdict: "NO DIFFERENCE SEEN", rest: " in " + objects + "." + uncompared(coverage)}
	}
	const leftOut = " Values filled in by the server are left out."
	return headline{verdict: "IN SYNC", rest: ": " + objects + " checked." + uncompared(coverage) + leftOut}
}

func compared(coverage report.Coverage) int { return coverage.Objects - coverage.Unrecorded }

// uncompared is a sentence to append, or "" if every object had a manifest.
func uncompared(coverage report.Coverage) string {
	if coverage.Unrecorded == 0 {
		return ""
	}
	return " No manifest was found for " + plain.Count(coverage.Unrecorded, "other object") + "."
}

// Extent says how far a command looked: "9 objects and 214 changes since 10:02:11 UTC (4m ago)". If there are several types, it gives the
// start of the busiest type's history, because that one is cut off first.
func Extent(coverage report.Coverage) string {
	objects := plain.Count(coverage.Objects, "object")
	extent := objects + " and " + plain.Count(coverage.Changes, "change")
	switch {
	case !coverage.Since.IsZero(), !coverage.CutAt.IsZero():
		return extent + since(coverage.Since, coverage)
	case coverage.Changes == 0:
		return objects
	}
	timed := lists.Filter(coverage.History, func(seen report.TypeHistory) bool { return !seen.Since.IsZero() })
	if len(timed) == 0 {
		return extent
	}
	busiest := slices.MaxFunc(timed, func(a, b report.TypeHistory) int { return a.Versions - b.Versions })
	age := coverage.Until.Sub(busiest.Since)
	if age <= 0 {
		return extent
	}
	start := fmt.Sprintf("%s UTC (%s ago)", plain.Clock(busiest.Since, coverage.Until), plain.Duration(age))
	if len(timed) == 1 {
		return extent + " since " + start
	}
	resource, _, _ := strings.Cut(busiest.Type, ".")
	return fmt.Sprintf("%s. For %s, the history starts at %s", extent, resource, start)
}
