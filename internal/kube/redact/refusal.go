package redact

import (
	"regexp"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var (
	// refuser matches the server's own words for who refused, which come before anything that a request can supply.
	refuser = regexp.MustCompile(`^(?:Internal error occurred: )?(?:admission webhook "[\w.-]+" denied the request|` +
		`failed calling webhook "[\w.-]+")|^secrets(?: "[\w.-]+")? is forbidden: (?:exceeded quota|ValidatingAdmissionPolicy|` +
		`User "[^"]+" cannot \w+ resource "secrets")`)
	secretField = regexp.MustCompile(`^(?:type|immutable|(?:data|stringData|metadata)(?:\.\w+)?(?:\[[\w./-]+\])?)$`)
)

// refusal drops the body of a refused write to a Secret. The server's message and its list of fields may quote that body, so it keeps
// only the words that say who refused, and the paths that a Secret can have.
func refusal(refused *object.Refusal) {
	if refused == nil {
		return
	}
	if !isSecretRef(refused.Target) {
		return
	}
	refused.Request = ""
	refused.Withheld = refused.Withheld || refused.Message != ""
	refused.Message = strings.Clone(refuser.FindString(refused.Message))
	refused.Fields = lists.Filter(refused.Fields, secretField.MatchString)
}

func isSecretRef(ref report.ObjectRef) bool {
	return strings.EqualFold(ref.Kind, "Secret") || isReleaseConfigMap(ref)
}

// learnRequest reads a body that left no stored object. It drops one that has a Secret inside it.
func (r *Redactor) learnRequest(write *object.Write) {
	if isSecretRef(write.Target) {
		r.learnEntries(entriesIn(write.Request))
		return
	}
	if !holdsJSON(write.Request) {
		return
	}
	r.learnJSON(write.Request, "", ordinary)
	if body := (&object.Object{JSON: write.Request}); Conceals(body) {
		r.learnEntries(embeddedEntries(body))
		write.Request = ""
	}
}
