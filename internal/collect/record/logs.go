package record

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// heldLogBytes bounds the lines that wait for the report. It is more than a live run reads of its subjects.
const heldLogBytes = 64 << 20

// logLines holds the lines of logs until the report shows which of them it quotes.
type logLines struct {
	held []*object.Observation
	size int
	// dropped counts the lines that had to go, by object.
	dropped map[types.NamespacedName]int
}

func nameIn(seen *object.Observation) types.NamespacedName {
	return types.NamespacedName{Namespace: seen.Log.About.Namespace, Name: seen.Log.About.Name}
}

// hold keeps a line. Beyond heldLogBytes, it drops the oldest quarter of the lines.
func (l *logLines) hold(seen *object.Observation) {
	l.held = append(l.held, seen)
	if l.size += seen.Size(); l.size <= heldLogBytes {
		return
	}
	if l.dropped == nil {
		l.dropped = map[types.NamespacedName]int{}
	}
	older := len(l.held) / 4
	for _, old := range l.held[:older] {
		l.size -= old.Size()
		l.dropped[nameIn(old)]++
	}
	l.held = slices.Delete(l.held, 0, older)
}

// finish records the programs that the report names, and the log lines about the objects with findings. A line that the report
// does not quote loses its text, but keeps its time, because a replay must count the same reconciles.
func (l *logLines) finish(grounds object.Grounds, record func(*object.Observation)) {
	// A Trace says which program was found behind an object.
	for _, trace := range grounds.Traces {
		record(&object.Observation{Trace: &trace, Cluster: trace.Object.Cluster})
	}
	// A line without its text gets a number instead, which is the same for all lines with the same message template.
	numbers := map[string]int{}
	for _, seen := range l.held {
		quoted, isReported := grounds.Logs[nameIn(seen)]
		if !isReported {
			continue
		}
		if template := seen.Log.Template(); !quoted[template] {
			if numbers[template] == 0 {
				numbers[template] = len(numbers) + 1
			}
			seen.Log.Withhold(numbers[template], hintOfKind(seen.Log))
		}
		record(seen)
	}
	dropped := 0
	for name := range grounds.Logs {
		dropped += l.dropped[name]
	}
	if dropped > 0 {
		record(&object.Observation{Unchecked: &report.Gap{
			What: plain.Count(dropped, "earlier log line"), Why: "left out of the recording to save memory, so a replay shows lower counts",
		}})
	}
}

// hintOfKind returns a line's Hint without the message at its end. What is left is the name of the logger, which may tell the kind.
func hintOfKind(line *object.LogLine) string {
	return strings.TrimSpace(strings.TrimSuffix(line.Hint, strings.ToLower(line.Message)))
}
