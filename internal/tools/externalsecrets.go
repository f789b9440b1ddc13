package tools

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var externalSecrets = &Tool{
	Managers: []Manager{{
		Names:      []string{"external-secrets", externalSecretOwner},
		About:      "External Secrets",
		SetThrough: "the ExternalSecret or its store",
		GiveWay:    externalSecretsOnePerKey,
	}},
	Polls:  []string{"external-secrets.io"},
	Claims: externalSecretClaims,
}

// externalSecretClaims returns the object that an ExternalSecret writes. That is a Secret, unless spec.target.manifest names another kind.
func externalSecretClaims(o *object.Object) []Claim {
	if !o.Is("external-secrets.io", "ExternalSecret") {
		return nil
	}
	target := o.Get("spec.target")
	written := secretIn(o, cmp.Or(target.Get("name").Str, o.Name))
	if manifest := target.Get("manifest"); manifest.Get("kind").Str != "" {
		written.APIVersion = manifest.Get("apiVersion").Str
		written.Kind = manifest.Get("kind").Str
	}
	// Only these policies replace all that the target holds.
	replaces := slices.Contains([]string{"", "Owner", "Orphan"}, target.Get("creationPolicy").Str)
	return []Claim{{
		Target: written,
		Shares: !replaces,
		Cure:   "Give each ExternalSecret a target of its own, or keep one and list all the keys in it.",
	}}
}

// externalSecretOwner is the prefix of the field manager of a Secret's keys. A slash and the ExternalSecret's name follow it. A
// long name is replaced by "sha3/" and its hash.
const externalSecretOwner = "externalsecrets.external-secrets.io"

func externalSecretsOnePerKey(f remedy.Target) []report.Fix {
	if !f.Object.Is("", "Secret") {
		return nil
	}
	var names []string
	for _, manager := range append([]string{f.Writer}, f.Rivals...) {
		if name, isOne := strings.CutPrefix(manager, externalSecretOwner+"/"); isOne {
			if strings.HasPrefix(name, "sha3/") {
				name = "one with a long name"
			}
			names = append(names, name)
		}
	}
	if len(names) > 1 {
		slices.Sort(names)
		return []report.Fix{{Summary: "Deleting an ExternalSecret also deletes a Secret that it owns. " +
			"Keep each key in only one of the ExternalSecrets, " + plain.List(names, 4) + ". " +
			"To share the Secret, set spec.target.creationPolicy: Merge in every ExternalSecret except the Secret's owner."}}
	}
	if !slices.Contains(f.Setters, f.Writer) {
		return []report.Fix{{Summary: "If " + cmp.Or(plain.List(f.Rivals, 2), "another program") + " creates this Secret, " +
			"set spec.target.creationPolicy: Merge in the ExternalSecret. External Secrets then keeps the keys of other writers, " +
			"but it no longer creates the Secret itself."}}
	}
	return []report.Fix{{Summary: "Give each key one source: " +
		"remove the key from the ExternalSecret, or stop the other writer from setting it. " +
		"With spec.target.creationPolicy: Merge, External Secrets writes only its own keys, but no longer creates the Secret."}}
}
