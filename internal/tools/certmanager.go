package tools

import (
	"fmt"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var certManager = &Tool{
	Managers: []Manager{
		{Names: []string{"cert-manager-cainjector"}, About: "cert-manager's CA injector", GiveWay: caInjectorLeaveOut},
		{Names: []string{"cert-manager-*"}, About: "cert-manager", Programs: []string{"cert-manager-controller"}},
	},
	// One controller of cert-manager sets Issuing, and another clears it.
	Protocol: func(o *object.Object, path fields.Path, _ []*history.Writer) bool {
		conditionType, _ := path.Condition()
		return o.Is("cert-manager.io", "Certificate") && (conditionType == "Issuing" || path.Is("status", "nextPrivateKeySecretName"))
	},
	Claims:  certificateClaims,
	Renewal: certificateRenewal,
	Marks:   []Mark{{Path: certificateName, Source: sourceNamed("cert-manager.io/v1", "Certificate"), Cure: ownSecretName}},
}

var certificateName = fields.Of("metadata", "annotations", "cert-manager.io/certificate-name")

const (
	ownSecretName = "Give each Certificate a secretName of its own, or delete all but one."
	oneIsIssued   = "Before 1.13.2, cert-manager issues these Certificates in turn, which counts against the issuer's rate limits. " +
		"From 1.13.2 on, it issues only one of them, so the Secret may lack the names that the others ask for."
)

func certificateClaims(o *object.Object) []Claim {
	if !o.Is("cert-manager.io", "Certificate") {
		return nil
	}
	return []Claim{{Target: secretIn(o, o.Get("spec.secretName").Str), Path: certificateName, Cure: ownSecretName, Effect: oneIsIssued}}
}

func caInjectorLeaveOut(f remedy.Target) []report.Fix {
	if f.Path.Last().Name != "caBundle" {
		return nil
	}
	return []report.Fix{{Summary: "The CA injector always overwrites caBundle. Leave it out of the manifest. " +
		"Do not set an empty value or a placeholder either."}}
}

// certificateRenewal reads how long cert-manager keeps each certificate before it issues the next.
func certificateRenewal(o *object.Object) (Renewal, bool) {
	if !o.Is("cert-manager.io", "Certificate") {
		return Renewal{}, false
	}
	issued, due := object.ParseTime(o.Get("status.notBefore").Str), object.ParseTime(o.Get("status.renewalTime").Str)
	lifetime := object.ParseTime(o.Get("status.notAfter").Str).Sub(issued)
	setting := "renewBefore"
	if o.Get("spec.renewBeforePercentage").Exists() {
		setting = "renewBeforePercentage"
	}
	// Without one of the two settings, cert-manager renews at its default pace, and there is nothing to advise.
	if issued.IsZero() || due.IsZero() || !o.Get("spec."+setting).Exists() {
		return Renewal{}, false
	}
	period := max(0, due.Sub(issued))
	return Renewal{
		Period: period,
		Fact: fmt.Sprintf("Each certificate is valid for %s, and spec.%s is %s. So cert-manager issues a new one after %s, "+
			"with a new CertificateRequest each time.", plain.Duration(lifetime), setting, o.Get("spec."+setting), plain.Duration(period)),
		Cure: fmt.Sprintf("Lower spec.%s of %s, or remove it. "+
			"Without it, cert-manager renews after two thirds of the lifetime.", setting, o.Ref()),
	}, true
}
