package render

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// busyPart names the field that changed most or, for writes that changed no field, what became of them.
func busyPart(busy report.Busy) string {
	return cmp.Or(busy.Path, "(writes that "+outcomeInWords(busy.Outcome)+")")
}

// outcomeInWords completes "writes that". An outcome that it does not know is given as it is.
func outcomeInWords(outcome string) string {
	words := map[string]string{
		"stored nothing":                "changed nothing",
		"stored with no visible change": "changed no field",
		"refused":                       "were refused",
		"result unknown":                "were logged without a result",
	}
	return cmp.Or(words[outcome], outcome)
}

// busiest lists what changed most often, and why that is not reported. The history command gives no reasons, and uses busiestTable.
func (v *view) busiest() {
	busiest := v.report.Coverage.Busiest
	if len(busiest) == 0 || busiest[0].Why == "" {
		return
	}
	digits := len(strconv.Itoa(busiest[0].Changes))
	rows := lists.Map(busiest, func(busy report.Busy) []span {
		return []span{
			text(fmt.Sprintf("%*dx", digits, busy.Changes)),
			literal(nameOf(busy.Object, v.commonNamespace()) + "  " + busyPart(busy)),
			faint(plain.Join(": ", byWhom(busy.Managers), busy.Why)),
		}
	})
	v.under("Busiest")
	v.paragraph(faint("These changes are not counted as a problem. Each has a reason, or there are too few:"))
	v.add(item{Form: entriesForm, Header: []string{"Times", "Where", "Why it is not reported"}, Rows: rows, indent: textIndent})
}

func byWhom(managers []string) string {
	if len(managers) == 0 {
		return ""
	}
	return "by " + plain.List(managers, 3)
}

// commonNamespace is that of all the busiest objects, or "".
func (v *view) commonNamespace() string {
	busiest := v.report.Coverage.Busiest
	first := busiest[0].Object.Namespace
	if lists.All(busiest, func(busy report.Busy) bool { return busy.Object.Namespace == first }) {
		return first
	}
	return ""
}

func (v *view) busiestTable() {
	rows := lists.Map(v.report.Coverage.Busiest, func(busy report.Busy) []span {
		count, name := text(fmt.Sprintf("%7d", busy.Changes)), cyan(nameOf(busy.Object, v.commonNamespace()))
		return []span{count, name, text(plain.Join("  ", busyPart(busy), plain.List(busy.Managers, 3)))}
	})
	v.startSection().Caption = "Busiest fields"
	v.table([]string{"Changes", "Object", "Busiest field, and its writers"}, rows)
}
