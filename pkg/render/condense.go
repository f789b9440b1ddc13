package render

import (
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// condensed joins siblings as .a.{b,c}, and cuts the tree at the depth that keeps it short. Each path comes split into its elements.
func condensed(paths [][]string, width int) []string {
	const maxGroups, minDepth = 8, 2
	depth := 1
	for _, path := range paths {
		depth = max(depth, len(path))
	}
	groups := groupsAt(paths, depth, width)
	for len(groups) > maxGroups && depth > minDepth {
		depth--
		groups = groupsAt(paths, depth, width)
	}
	return groups
}

// branch is a path that is cut at some depth.
type branch struct{ parent, leaf string }

// groupsAt cuts each path after depth elements, marks the cut with "...", and joins the siblings.
func groupsAt(paths [][]string, depth, width int) (groups []string) {
	var branches []branch
	seen := map[branch]bool{}
	for _, path := range paths {
		cut := lists.Head(path, depth)
		b := branch{strings.Join(cut[:len(cut)-1], ""), lists.Last(cut)}
		if seen[b] {
			continue
		}
		seen[b] = true
		if len(cut) < len(path) {
			b.leaf += "..."
		}
		branches = append(branches, b)
	}
	for _, siblings := range lists.GroupBy(branches, func(b branch) string { return b.parent }) {
		leaves := lists.Map(siblings, func(b branch) string { return b.leaf })
		groups = append(groups, joinSiblings(siblings[0].parent, leaves, width)...)
	}
	return groups
}

// joinSiblings puts as many named fields into one pair of braces as fit the width. List items stay apart.
func joinSiblings(parent string, leaves []string, width int) (groups []string) {
	isName := func(leaf string) bool { return strings.HasPrefix(leaf, ".") }
	for len(leaves) > 0 {
		take := 1
		length := len(parent) + len(leaves[0]) + len("{}")
		for take < len(leaves) && isName(leaves[0]) && isName(leaves[take]) && length+len(leaves[take]) <= width {
			length += len(leaves[take])
			take++
		}
		group := leaves[0]
		if take > 1 {
			names := lists.Map(leaves[:take], func(leaf string) string { return leaf[1:] })
			group = ".{" + strings.Join(names, ",") + "}"
		}
		groups = append(groups, parent+group)
		leaves = leaves[take:]
	}
	return groups
}
