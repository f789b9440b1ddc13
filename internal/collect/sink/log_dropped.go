package sink

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// The server warns a client of each field that it drops, and client-go logs that warning. It is the only trace of a CRD that is older
// than its controller. The line names no object, and mostly comes only once.

// maxDroppedFields bounds the fields that are kept.
const maxDroppedFields = 64

var unknownFieldWarning = regexp.MustCompile(`^(?:Warning: )?unknown field "([^"]{1,200})"$`)

// droppedField is a field that the controller in a pod sends, and that the server does not store.
type droppedField struct{ pod, path string }

func (s *Sink) noteDroppedField(line *object.LogLine) {
	if !strings.Contains(line.Message, "unknown field") || len(s.droppedFields) >= maxDroppedFields {
		return
	}
	// Nearly every Go program sends an empty creationTimestamp in each template, and loses nothing by that.
	if parts := unknownFieldWarning.FindStringSubmatch(line.Message); parts != nil && !strings.HasSuffix(parts[1], ".creationTimestamp") {
		s.droppedFields[droppedField{strings.Clone(line.Pod), strings.Clone(parts[1])}] = true
	}
}

// droppedFieldNotices returns a skipped check for each pod whose log has such warnings.
func (s *Sink) droppedFieldNotices() (notices []report.Gap) {
	all := slices.SortedFunc(maps.Keys(s.droppedFields), func(a, b droppedField) int {
		return cmp.Or(cmp.Compare(a.pod, b.pod), cmp.Compare(a.path, b.path))
	})
	for _, ofPod := range lists.Runs(all, func(field droppedField) string { return field.pod }) {
		paths := lists.Map(ofPod, func(field droppedField) string { return field.path })
		notices = append(notices, report.Gap{
			What: "warnings in " + plain.Join(" of ", "the log", ofPod[0].pod) + " that the server drops " + plain.List(paths, 3),
			Why:  "they name no object; a CRD may be older than this controller, so check that both are from the same release",
		})
	}
	return notices
}
