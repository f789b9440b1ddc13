package render

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

// move is consecutive items that have moved together. It is at [start:end] in the new order.
type move struct{ start, end int }

// movesOf returns the few runs whose moves turn one order into the other.
func movesOf(before, after []string) (moves []move) {
	// The diff goes by lines and gives byte offsets. With lines of one width, an offset divided by that width is an index.
	const lineWidth = 9
	numbers := map[string]int{}
	asLines := func(parts []string) string {
		var lines strings.Builder
		for _, part := range parts {
			if _, known := numbers[part]; !known {
				numbers[part] = len(numbers)
			}
			fmt.Fprintf(&lines, "%0*d\n", lineWidth-1, numbers[part])
		}
		return lines.String()
	}
	// The offsets of an edit are in the old order. shift is how far the earlier edits have moved them in the new order.
	shift := 0
	for _, edit := range udiff.Lines(asLines(before), asLines(after)) {
		start := (edit.Start + shift) / lineWidth
		if edit.New != "" {
			moves = append(moves, move{start, start + len(edit.New)/lineWidth})
		}
		shift += len(edit.New) - (edit.End - edit.Start)
	}
	return moves
}

// onlyMoves reports whether two values have the same items, lines or words in another order.
func onlyMoves(from, to json.RawMessage) bool {
	return fields.IsReordering(string(from), string(to)) && !slices.Equal(fields.Parts(string(from)), fields.Parts(string(to)))
}

// moves says what has moved, for two values for which onlyMoves holds.
func (c changeLines) moves(from, to json.RawMessage) {
	after := fields.Parts(string(to))
	moves := movesOf(fields.Parts(string(from)), after)
	var lines []span
	if isMultiline(from, to) {
		lines = movedLines(after, moves)
	} else {
		lines = c.movedItems(after, moves, string(to))
	}
	shown := lists.Head(lines, maxDiffLines)
	if c.whole || c.everyLine {
		shown = lines
	}
	for _, line := range shown {
		if isMultiline(from, to) {
			c.write(line)
		} else {
			c.wrap(0, span{}, line)
		}
	}
	if more := len(lines) - len(shown); more > 0 {
		c.write(faint("and " + plain.Count(more, "more line")))
	}
}

func movedLines(after []string, moves []move) (lines []span) {
	for _, m := range moves {
		lines = append(lines, faint(fmt.Sprintf("moved to line %d:", m.start+1)))
		for _, line := range after[m.start:m.end] {
			lines = append(lines, yellow(visibleSpace("  "+line)))
		}
	}
	return lines
}

func (c changeLines) movedItems(after []string, moves []move, to string) (lines []span) {
	const maxNamed = 6
	areWords := value.IsString(to)
	names := after
	if !areWords {
		names = c.itemNames(after)
	}
	for _, m := range moves {
		var place string
		switch {
		case m.start == 0:
			place = "to the start"
		case m.end == len(after):
			place = "to the end"
		default:
			place = "after " + names[m.start-1]
		}
		moved := names[m.start:m.end]
		limit := maxNamed
		if c.whole {
			limit = len(moved)
		}
		what := plain.List(moved, limit)
		// Words that move together, with only a space between them, are mostly one item, such as a name and its version.
		if phrase := strings.Join(moved, " "); areWords && len(moved) > 1 && len(moved) <= limit && strings.Contains(to, phrase) {
			what = `"` + phrase + `"`
		}
		lines = append(lines, text(what+" moved "+place))
	}
	return lines
}

// itemNames calls the items of a list by the first few members that tell them all apart, and else by their content.
func (c changeLines) itemNames(items []string) []string {
	for _, members := range [][]string{{"name"}, {"type"}, {"kind", "name"}, {"namespace", "name"}, {"kind", "namespace", "name"}} {
		names := lists.Map(items, func(item string) string {
			return plain.Join("/", lists.Map(members, func(member string) string { return value.Text(value.Field(item, member)) })...)
		})
		distinct := slices.Compact(slices.Sorted(slices.Values(names)))
		if len(distinct) == len(items) && distinct[0] != "" {
			return lists.Map(names, func(name string) string { return c.shown(value.Raw(value.Quote(name))) })
		}
	}
	return lists.Map(items, func(item string) string { return c.shown(value.Raw(item)) })
}
