package tools

import (
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var crossplane = &Tool{
	Managers: []Manager{{Names: []string{"*.crossplane.io", "provider-kubernetes"}, About: "Crossplane", GiveWay: compositionAgree}},
}

// compositionAgree deliberately does not advise managementPolicies. Without LateInitialize, a provider that is built with upjet
// never stores the name that the cloud chose, and creates the resource again after a restart.
func compositionAgree(f remedy.Target) []report.Fix {
	isComposition := strings.HasPrefix(f.Writer, "apiextensions.crossplane.io/composed")
	if !isComposition || !f.Path.Under("spec", "forProvider") {
		return nil
	}
	return []report.Fix{{Summary: "Each change under spec.forProvider is also sent to the real resource outside the cluster. " +
		"Make the Composition set the value that the other writer sets, or leave the field out of the Composition."}}
}
