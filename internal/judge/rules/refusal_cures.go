package rules

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/merge"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/shape"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var (
	deniedByWebhook = regexp.MustCompile(`admission webhook "([^"]+)" denied`)
	failedWebhook   = regexp.MustCompile(`failed calling webhook "([^"]+)"`)
	deniedByPolicy  = regexp.MustCompile(`ValidatingAdmissionPolicy|violates PodSecurity`)
	deniedByRBAC    = regexp.MustCompile(`cannot \w+ resource "|attempting to grant RBAC permissions`)
	missingService  = regexp.MustCompile(`service "[^"]+" not found`)
	overQuota       = regexp.MustCompile(`(?:exceeded|failed) quota`)
	tooLarge        = regexp.MustCompile(`request is too large|larger than max|Too long: .* \d{6,} bytes`)
	fixedAtCreation = regexp.MustCompile(`(?i)immutable|may not change|may not be changed|cannot be changed|updates to .* are forbidden`)
)

// reasons has the reason that goes with a code, for where the data gives none.
var reasons = map[int]string{
	http.StatusUnprocessableEntity: "Invalid",
	http.StatusInternalServerError: "InternalError",
}

// answerOf returns the code and the reason, such as "409 Conflict".
func answerOf(refusal *object.Refusal) string {
	reason := cmp.Or(refusal.Reason, reasons[refusal.Code], strings.ReplaceAll(http.StatusText(refusal.Code), " ", ""))
	return strings.TrimSpace(fmt.Sprint(refusal.Code, " ", reason))
}

// serverSays gives the whole answer, on one line.
func (p *Pass) serverSays(refusal *object.Refusal) string {
	message := strings.TrimSuffix(strings.Join(strings.Fields(shape.Excerpt(refusal.Message)), " "), ".")
	answer := "The server answers " + plain.Join(": ", answerOf(refusal), message) + "."
	switch {
	case refusal.Withheld:
		return answer + " The rest of its message is withheld, because it may quote the Secret. The audit log has it."
	case message == "":
		return answer + " " + remedy.SeeRefusal(p.Platform)
	}
	return answer
}

// cureRefusal chooses the fix by who refused the write, which only the message tells. Otherwise it chooses by the code.
func (p *Pass) cureRefusal(f *Finding, refusal *object.Refusal) []report.Fix {
	client := f.clients()
	message, sent := refusal.Message, "what "+client+" sends"
	advice := func(format string, args ...any) []report.Fix {
		return []report.Fix{{Summary: fmt.Sprintf(format, args...)}}
	}
	switch {
	case refusal.Code == http.StatusTooManyRequests:
		// A PodDisruptionBudget has refused an eviction. A 429 for the server's load is not read as a refusal, so it does not get here.
		return p.cureBudget(f)
	case failedWebhook.MatchString(message):
		return advice("%s", cureFailedWebhook(message))
	case cureAdmission(message, sent) != "":
		return advice("%s", cureAdmission(message, sent))
	case deniedByRBAC.MatchString(message):
		binding := "a Role and a RoleBinding"
		if strings.Contains(message, "at the cluster scope") || f.Object.Namespace == "" {
			binding = "a ClusterRole and a ClusterRoleBinding"
		}
		return advice("To allow this, grant the permission in the message to %s, with %s. Or stop %s from trying.",
			cmp.Or(refusal.User, "its user"), binding, client)
	case strings.Contains(message, "because it is being terminated"):
		return advice("The namespace is being deleted, so nothing can be created in it. Stop %s from trying.", client)
	case tooLarge.MatchString(message) && strings.Contains(message, "metadata.annotations"):
		return advice("%s", cureLongAnnotations(refusal))
	case tooLarge.MatchString(message), refusal.Code == http.StatusRequestEntityTooLarge:
		return advice("Make the object smaller: split it, or keep most of its data outside the cluster.")
	case refusal.Code == http.StatusNotFound:
		return advice("%s", cureNotFound(refusal, client, f.Track.WasRead() && f.Track.Exists()))
	case refusal.Verb != "create" && fixedAtCreation.MatchString(message):
		field := cmp.Or(f.Path, "the field")
		if f.Track.Exists() && f.Track.Last().Deleting {
			return advice("No retry can change %s on an existing object. The object must be created again, and is already being "+
				"deleted for that. First find out why that deletion does not finish.", field)
		}
		undo := advice("No retry can change %s on an existing object. Undo the change to %s that makes %s ask for the new value.",
			field, cmp.Or(f.Origin, "the settings or the manifest"), client)
		return append(undo, p.Kubectl.Recreate(f.Object, f.Field))
	}
	return advice("%s", cureByCode(refusal, client))
}

// cureFailedWebhook chooses the fix by how the call to the webhook failed.
func cureFailedWebhook(message string) string {
	webhook := "The webhook " + failedWebhook.FindStringSubmatch(message)[1]
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(message, word) })
	}
	switch {
	case missingService.MatchString(message):
		return webhook + " has no Service. Install its program again. Or, if that was removed on purpose, delete its webhook configuration."
	case has("x509", "tls:"):
		return webhook + " has a certificate that the API server does not accept. Renew it, or correct caBundle in its configuration."
	case has("no endpoints", "connection refused"):
		return webhook + " has no pod that answers. Get the pods behind its Service ready."
	case has("deadline exceeded", "timeout", "Timeout"):
		return webhook + " does not answer in time. Check that its pods are not overloaded, and that the API server can reach them."
	}
	return webhook + " fails, and the message does not show why. Read the log of the pods behind its Service."
}

func cureLongAnnotations(refusal *object.Refusal) string {
	if refusal.Manager == merge.ClientSideManager || strings.Contains(refusal.Request, object.LastApplied) {
		return "Apply server-side. Client-side apply copies the whole manifest into an annotation, which is then too long."
	}
	return "Make the annotations smaller. Together they may not exceed 256 KiB."
}

// cureBudget is for an eviction that a PodDisruptionBudget refuses.
func (p *Pass) cureBudget(f *Finding) []report.Fix {
	if budgets := p.Budgets(f.Track); len(budgets) > 0 {
		budget := budgets[0]
		status := budget.Last().Get("status")
		wanted, healthy := status.Get("desiredHealthy").Int(), status.Get("currentHealthy").Int()
		expected := status.Get("expectedPods").Int()
		f.note("%s needs %d of its %d pods to stay healthy. %d are healthy, so none may go.", budget.Ref, wanted, expected, healthy)
		if wanted >= expected {
			setting := "Lower its minAvailable."
			if budget.Last().Get("spec.maxUnavailable").Exists() {
				setting = "Raise its maxUnavailable."
			}
			// One more replica helps only against a fixed number, and not against a percentage.
			if budget.Last().Get("spec.minAvailable").Type == gjson.Number {
				setting = "Lower its minAvailable, or add a replica."
			}
			const futile = " allows no eviction even when all its pods are healthy, so waiting cannot help. "
			return []report.Fix{{Summary: budget.Ref.String() + futile + setting}}
		}
		if _, isUnready := shape.UnreadyOf(f.Track); isUnready && !budget.Last().Get("spec.unhealthyPodEvictionPolicy").Exists() {
			return []report.Fix{{Summary: fmt.Sprintf("This pod is not ready itself, and the budget protects it all the same. "+
				"Repair the pods, or set unhealthyPodEvictionPolicy: AlwaysAllow in the spec of %s.", budget.Ref)}}
		}
		return []report.Fix{{Summary: fmt.Sprintf("Get the other pods of %s ready. The eviction then goes through by itself.", budget.Ref)}}
	}
	return []report.Fix{{
		Summary: "A disruption budget refuses the eviction. " +
			"This command shows how many pods each budget wants, and how many it allows to go.",
		Command:      p.Kubectl.List("poddisruptionbudgets", f.Object.Namespace),
		Investigates: true,
	}}
}

func cureByCode(refusal *object.Refusal, client string) string {
	switch refusal.Code {
	case http.StatusConflict:
		return cureConflict(refusal, client)
	case http.StatusForbidden:
		return "The data does not show which rule forbids the request. The log of " + client + " should have the server's whole answer."
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return "The same request can never succeed. Correct what " + client + " sends. " +
			"If it builds the request from a manifest or a custom resource, correct the value there."
	}
	if refusal.Code >= http.StatusInternalServerError && refusal.Message != "" {
		return "The server cannot complete the request. Fix the error in its answer. The API server's log has the details."
	}
	if refusal.Code >= http.StatusInternalServerError {
		return "The server cannot complete the request, and the data does not show why. The API server's log has the cause."
	}
	return "Correct the request in " + client + "."
}

func cureConflict(refusal *object.Refusal, client string) string {
	switch {
	case refusal.Verb == "create" && strings.Contains(refusal.Message, "object is being deleted"):
		return "The old object is still being deleted. Find out which of its finalizers holds it up."
	case refusal.Verb == "create" && !isAlreadyThere(refusal):
		return "The object is not created, because the server cannot update the other object that the error names. " +
			"Find out what keeps writing that one, or make " + client + " create fewer objects at a time."
	case refusal.Verb == "create":
		return "This needs a code change in " + client + ": it must get the object and update it, or use server-side apply. " +
			"If it does that already, its cache misses the object: check the label selector and the namespaces of that cache."
	case strings.Contains(refusal.Message, "Apply failed with"):
		return "Another manager owns the field. Take it out of what " + client + " applies. Or, to take the field over, apply with force."
	case strings.Contains(refusal.Message, "Precondition failed"):
		return "The object is no longer the one that " + client + " read. " +
			"This needs a code change: it must read the object again before each try."
	case refusal.Verb == "patch" && refusal.Message == "" && refusal.Sent == 0:
		// Sent is the resourceVersion in the request. Without that or a message, the two kinds of conflict look the same.
		return "The data does not show whether the conflict is over a field or over an old resourceVersion. The log of " + client +
			" should have the server's whole answer."
	}
	return client + " writes from an old copy of the object. " +
		"This needs a code change: it must read the object again before each try, or patch without a resourceVersion."
}

// cureNotFound chooses the fix for a 404. exists says that the data has the object itself.
func cureNotFound(refusal *object.Refusal, client string, exists bool) string {
	isCustom := !object.IsBuiltIn(refusal.Target.Group())
	switch {
	case refusal.Verb == "create" && strings.HasPrefix(refusal.Message, `namespaces "`):
		return "The namespace does not exist. Create it, or stop " + client + " from trying."
	case refusal.Verb == "create" && refusal.Subresource == "" && refusal.Message != "":
		cure := "Use a version that it has"
		if isCustom {
			cure = "Install its CRD"
		}
		return "The server does not have this type. " + cure + ", or stop " + client + " from trying."
	case refusal.Verb == "create" && refusal.Subresource == "":
		return "The data does not show whether the namespace or the type is missing. Check that both exist."
	case refusal.Verb == "delete":
		return "The object is already gone. This needs a code change in " + client +
			": it must treat NotFound as success, and delete only what it has seen to exist."
	case refusal.Subresource != "" && isCustom && exists:
		return "The object exists, so its type lacks the " + refusal.Subresource + " subresource. Declare that in the CRD."
	case refusal.Subresource != "" && isCustom:
		return "The data does not show whether the object is gone, or its CRD lacks the " + refusal.Subresource +
			" subresource. Check whether the object exists."
	}
	return "The object does not exist. This needs a code change in " + client + ": it must create it, or stop retrying on NotFound."
}

// cureAdmission is for a refusal by a webhook, a policy or a quota, and returns "" for any other. sent names what was refused.
func cureAdmission(message, sent string) string {
	switch {
	case deniedByWebhook.MatchString(message):
		return fmt.Sprintf("Change %s so that the webhook %s accepts it, or ask the webhook's owner to exempt this object.",
			sent, deniedByWebhook.FindStringSubmatch(message)[1])
	case deniedByPolicy.MatchString(message):
		return fmt.Sprintf("Change %s so that it meets the policy, or ask the policy's owner to exempt this object.", sent)
	case overQuota.MatchString(message) && strings.Contains(message, "must specify"):
		return fmt.Sprintf("The ResourceQuota needs the requests and limits that the message lists. Add them to %s.", sent)
	case overQuota.MatchString(message):
		return "The ResourceQuota is used up. Ask for less, delete what is unused, or raise the quota."
	}
	return ""
}
