package tools

import (
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var aks = &Tool{
	Managers: []Manager{{
		Names:   []string{"admissionsenforcer"},
		About:   "AKS's admissions enforcer",
		Insists: "makes sure that no admission webhook is called for system namespaces",
		GiveWay: aksDisableEnforcer,
	}},
}

func aksDisableEnforcer(f remedy.Target) []report.Fix {
	if !f.Path.Under("webhooks") {
		return nil
	}
	return []report.Fix{{
		Summary: "Put the expressions that AKS adds into the namespaceSelector that the other writer sets, in its chart or its settings. " +
			"Then both agree.",
	}, {
		Summary: "A riskier way is to turn the enforcer off. The admission webhook is then also called for system namespaces, and can " +
			"stop system pods if it fails. If you accept that, put this annotation into the source of the webhook configuration.",
		Snippet: remedy.Lines("metadata:", "  annotations:", `    admissions.enforcer/disabled: "true"`),
	}}
}
