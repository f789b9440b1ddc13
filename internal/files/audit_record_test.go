package files

import (
	"testing"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/value"
)

// inRecord puts an event into a log store's record that has some more members.
func inRecord(members, event string) string {
	return `{` + members + `,"message":` + value.Quote(event) + "}\n"
}

func TestRecordShowsThePlatform(t *testing.T) {
	for members, want := range map[string]object.Platform{
		`"category":"kube-audit-admin"`: object.AKS,
		`"Category":"kube-audit"`:       object.AKS,
		`"Type":"AKSAuditAdmin"`:        object.AKS,
		`"category":"audit"`:            "",
		`"podName":"kube-apiserver-0"`:  "",
	} {
		writes := writesIn(t, inRecord(members, plainEvent))
		if len(writes) != 1 || writes[0].Platform != want {
			t.Errorf("%s: want %q, got %+v", members, want, writes)
		}
	}
}
