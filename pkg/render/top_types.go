package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/verdict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// shortType leaves out the group where it is one of Kubernetes' own. The JSON has it.
func shortType(name string) string {
	resource, group, _ := strings.Cut(name, ".")
	// metrics.k8s.io keeps its group, because its pods and nodes would look like the real ones.
	isBuiltIn := !strings.Contains(group, ".") || (strings.HasSuffix(group, ".k8s.io") && group != "metrics.k8s.io")
	if isBuiltIn {
		return resource
	}
	return name
}

// topVerbs ranks the pairs of a verb and a type.
func (v *view) topVerbs(m report.Measure) {
	type row struct {
		report.VerbLoad
		name string
	}
	var all []row
	for _, t := range v.report.Types {
		for _, verb := range t.Requests {
			what := cmp.Or(plain.Join("/", shortType(t.Type), verb.Subresource), "health, discovery and other URLs")
			all = append(all, row{verb, inCluster(verb.Verb+" "+what, t.Cluster)})
		}
	}
	slices.SortStableFunc(all, func(a, b row) int { return b.Count - a.Count })
	rows := shown(v, all, v.rowsOfTypes())
	v.startMeasure(m, "Types")
	v.columns(slices.Concat(
		[]column{columnOf("Request", rows, func(r row) span { return cyan(r.name) })},
		v.loadColumns(m, lists.Map(rows, func(r row) report.Load { return r.Load })),
		[]column{textColumn("Mostly from", rows, func(r row) string { return r.Client })},
	))
	v.moreRows(len(all) - len(rows))
}

func growthOf(t report.Type) int {
	if t.Growth == nil {
		return 0
	}
	return *t.Growth
}

// topStorage shows what fills etcd. It ranks the types by objects, new versions, growth and bytes, and takes one type from each ranking
// in turn, so that the leaders of all four are shown.
func (v *view) topStorage() {
	types := v.report.Types
	sizes := []func(report.Type) float64{
		func(t report.Type) float64 { return float64(t.Stored()) },
		func(t report.Type) float64 { return cmp.Or(t.VersionsPerSecond, float64(t.Versions)) },
		func(t report.Type) float64 { return float64(growthOf(t)) },
		func(t report.Type) float64 { return float64(t.Bytes) },
	}
	// A ranking has positions in types, the largest first.
	rankings := lists.Map(sizes, func(size func(report.Type) float64) (ranking []int) {
		for at, t := range types {
			if size(t) > 0 {
				ranking = append(ranking, at)
			}
		}
		slices.SortStableFunc(ranking, func(a, b int) int { return cmp.Compare(size(types[b]), size(types[a])) })
		return ranking
	})
	var all []int
	for rank := range types {
		for _, ranking := range rankings {
			if rank < len(ranking) {
				all = lists.AppendNew(all, ranking[rank])
			}
		}
	}
	if len(all) == 0 {
		return
	}
	rows := lists.Map(shown(v, all, v.rowsOfTypes()), func(at int) report.Type {
		return types[at]
	})
	slices.SortStableFunc(rows, func(a, b report.Type) int { return cmp.Or(b.Stored()-a.Stored(), b.Versions-a.Versions) })
	v.startSection(span{"What fills etcd", strongStyle}).Aside = []span{faint("  (" + v.aboutStorage(rows) + ")")}
	v.columns(storageColumns(rows))
	v.moreRows(len(all) - len(rows))
}

func (v *view) aboutStorage(rows []report.Type) string {
	switch {
	case !slices.ContainsFunc(rows, func(t report.Type) bool { return t.Objects != nil }):
		return "an audit log shows what is written, and not what is stored"
	case !slices.ContainsFunc(rows, func(t report.Type) bool { return t.Versions > 0 }):
		return "the types with most objects"
	}
	return "the types with most objects, new versions or growth"
}

func storageColumns(rows []report.Type) []column {
	return []column{
		columnOf("Type", rows, func(t report.Type) span { return cyan(inCluster(shortType(t.Type), t.Cluster)) }),
		numberColumn("Objects", rows, func(t report.Type) string {
			if t.Objects != nil {
				return fmt.Sprint(t.Stored())
			}
			return ""
		}),
		numberColumn("Size", rows, func(t report.Type) string { return size(t.Bytes) }),
		numberColumn("Versions/sec", rows, func(t report.Type) string {
			if t.VersionsPerSecond == 0 {
				return ""
			}
			return upTo(t.VersionsAtMost) + verdict.Rate(t.VersionsPerSecond)
		}),
		numberColumn("Objects added", rows, func(t report.Type) string {
			if t.Growth == nil && t.Versions > 0 {
				return "unknown"
			}
			if growthOf(t) == 0 {
				return ""
			}
			return upTo(t.GrowthAtMost) + fmt.Sprintf("%+d", growthOf(t))
		}),
		columnOf("Made by", rows, func(t report.Type) span { return text(t.MadeBy) }),
	}
}

func size(bytes int64) string {
	switch {
	case bytes <= 0:
		return ""
	case bytes < 1<<20:
		return fmt.Sprintf("%d KiB", (bytes+1023)>>10)
	}
	return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
}

// rowsOfTypes gives a table of types more rows if the user has asked for types.
func (v *view) rowsOfTypes() int {
	if v.report.Traffic.By == report.ByType {
		return topRows
	}
	return furtherRows
}

// upTo goes before a number that is only an upper bound.
func upTo(isBound bool) string {
	if isBound {
		return "up to "
	}
	return ""
}
