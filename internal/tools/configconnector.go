package tools

import (
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var configConnector = &Tool{
	Managers: []Manager{{Names: []string{"cnrm-controller-manager"}, About: "Config Connector", GiveWay: configConnectorKeepSpec}},
}

func configConnectorKeepSpec(f remedy.Target) []report.Fix {
	// The annotation only stops Config Connector from filling in spec. If the other writer is unknown, recreating is too risky to advise.
	if !f.Path.Under("spec") || len(f.Rivals) == 0 || f.IsOnlyRemoved() {
		return nil
	}
	if f.Object.Annotation("cnrm.cloud.google.com/state-into-spec") == "absent" {
		return []report.Fix{{
			Summary: "The object already has state-into-spec absent, so recreating it does not help. " +
				"Read Config Connector's log and the object's Events. They may say why Config Connector still writes the field.",
		}}
	}
	return []report.Fix{{
		Summary: "Deleting the object deletes the cloud resource. So first try to put Config Connector's value into the source. " +
			"As a last resort, recreate the object in two steps. First set deletion-policy to abandon, " +
			"and check that the live object has it.",
		Snippet: remedy.Lines("metadata:", "  annotations:", "    cnrm.cloud.google.com/deletion-policy: abandon"),
	}, {
		// The server refuses a change to this annotation. In one snippet with the other, that would leave the cloud resource unprotected.
		Summary: "Only then delete the object, and create it again with state-into-spec absent. That annotation stops Config Connector " +
			"from copying cloud state into spec, and it cannot be changed on an existing object.",
		Snippet: remedy.Lines("metadata:", "  annotations:", "    cnrm.cloud.google.com/state-into-spec: absent"),
	}}
}
