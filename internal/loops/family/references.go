package family

import (
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Reference is a name by which one object may point to another.
type Reference struct {
	Namespace, Name string
	// fitsKind reports whether an object of this kind can be meant.
	fitsKind func(kind string) bool
	// anywhere is for a reference to a namespaced object that does not say where that is.
	anywhere bool
}

// Means reports whether the reference can stand for this object.
func (r Reference) Means(ref report.ObjectRef) bool {
	inReach := ref.Namespace == r.Namespace || ref.Namespace == "" || r.anywhere
	return ref.Name == r.Name && inReach && r.fitsKind(ref.Kind)
}

// AnyNamespace stands for all namespaces. No real namespace can have this name.
const AnyNamespace = "*"

// Namespaces returns where the reference can lead. "" is for what is cluster-scoped.
func (r Reference) Namespaces() []string {
	switch {
	case r.anywhere:
		return []string{AnyNamespace}
	case r.Namespace == "":
		return []string{""}
	}
	return []string{r.Namespace, ""}
}

// To returns the reference to one object, in whichever API group.
func To(ref report.ObjectRef) Reference {
	isKind := func(kind string) bool { return kind == ref.Kind }
	return Reference{Namespace: ref.Namespace, Name: ref.Name, fitsKind: isKind, anywhere: ref.Namespace == ""}
}

// NamedIn returns the objects that a message about one object may name. A bare word can be everyday English or the object's own name, so
// it counts only if the message also has the kind. A word with a slash, a hyphen or a digit counts for any kind, unless it is the
// object's own name.
func NamedIn(about report.ObjectRef, message string) (references []Reference) {
	lower := strings.ToLower(message)
	words := strings.FieldsFunc(message, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-./", r)
	})
	for _, word := range words {
		parts := strings.Split(strings.Trim(word, "."), "/")
		name, qualifiers := lists.Last(parts), parts[:len(parts)-1]
		looksLikeName := len(qualifiers) > 0 || strings.ContainsAny(name, "-0123456789")
		distinctive := looksLikeName && name != about.Name
		fitsKind := func(kind string) bool { return distinctive || strings.Contains(lower, strings.ToLower(kind)) }
		// In a word such as prod/db, any part before the name may be its namespace.
		for _, namespace := range append([]string{about.Namespace}, qualifiers...) {
			references = append(references, Reference{Namespace: namespace, Name: name, fitsKind: fitsKind})
		}
	}
	return references
}

// Dependencies returns what an object's Warning Events, conditions and references in spec point to.
func Dependencies(track *history.Track) (references []Reference) {
	for _, reason := range track.Reasons() {
		if reason.Warning {
			references = append(references, NamedIn(track.Ref, reason.Message)...)
		}
	}
	for _, series := range track.Series() {
		_, condition := series.Path.Condition()
		if condition != nil && series.Path.Last().Name == "message" {
			last := lists.Last(series.Steps)
			references = append(references, NamedIn(track.Ref, value.Text(last.From))...)
			references = append(references, NamedIn(track.Ref, value.Text(last.To))...)
		}
	}
	for _, condition := range track.Last().Conditions() {
		if condition.Status != "True" {
			references = append(references, NamedIn(track.Ref, condition.Message)...)
		}
	}
	return append(references, NamedInSpec(track.Last())...)
}

// NamedInSpec returns what the references in an object's spec point to, and its node. The object may be nil.
func NamedInSpec(o *object.Object) (references []Reference) {
	eachString(o, func(path fields.Path, name string) {
		isReference := slices.ContainsFunc(path, func(e fields.Element) bool {
			return plain.EndsInWord(e.Name, "ref", "refs", "reference") || e.Name == "dependsOn"
		})
		if isReference {
			references = append(references,
				Reference{Namespace: o.Namespace, Name: name, fitsKind: func(string) bool { return true }})
		}
		if path.Is("nodeName") {
			references = append(references, To(report.ObjectRef{Kind: "Node", Name: name}))
		}
	})
	return references
}

// Mounts returns the ConfigMaps and Secrets that an object's spec uses. The object may be nil.
func Mounts(o *object.Object) (mounts []report.ObjectRef) {
	eachString(o, func(path fields.Path, name string) {
		if kind := mountedKind(path); kind != "" {
			mounts = lists.AppendNew(mounts, report.ObjectRef{APIVersion: "v1", Kind: kind, Namespace: o.Namespace, Name: name})
		}
	})
	return mounts
}

// mountedKind returns "ConfigMap" or "Secret" for a path such as configMap.name, secretKeyRef.name, secretName or
// existingSecret. It returns "" for any other path.
func mountedKind(path fields.Path) string {
	holder := path.Last().Name
	if holder == "name" {
		holder = path.Parent().Last().Name
	}
	switch {
	// A field such as secretKey names a key inside the object.
	case plain.EndsInWord(holder, "key"):
		return ""
	case strings.Contains(strings.ToLower(holder), "configmap"):
		return "ConfigMap"
	case plain.HasWord(holder, "secret", "secrets"):
		return "Secret"
	}
	return ""
}

// eachString visits the strings in spec, each with the names of the fields that lead to it.
func eachString(o *object.Object, visit func(fields.Path, string)) {
	if o == nil {
		return
	}
	var walk func(path fields.Path, text string)
	walk = func(path fields.Path, text string) {
		if value.IsString(text) {
			visit(path, value.Text(text))
		}
		for _, member := range value.Members(text) {
			walk(path.Child(member.Name), member.JSON)
		}
		for _, item := range value.Items(text) {
			walk(path, item)
		}
	}
	walk(nil, o.Get("spec").Raw)
}

// Budgets returns the PodDisruptionBudgets in the data that select a pod.
func (g *Graph) Budgets(pod *history.Track) []*history.Track {
	if !pod.WasRead() {
		return nil
	}
	return lists.Filter(g.In(pod.Ref.Namespace), func(track *history.Track) bool {
		return track.Ref.Kind == "PodDisruptionBudget" && track.Exists() && pod.Last().Matches(track.Last().Selector())
	})
}

// WebhooksOn returns the MutatingWebhookConfigurations in the data that name a resource.
func (g *Graph) WebhooksOn(plural string) (found []report.ObjectRef) {
	for _, track := range g.In("") {
		o := track.Live()
		if o == nil || o.Kind != "MutatingWebhookConfiguration" {
			continue
		}
		resources := o.Get("webhooks.#.rules.#.resources|@flatten|@flatten").Array()
		if slices.ContainsFunc(resources, func(r gjson.Result) bool { return r.Str == plural || r.Str == "*" }) {
			found = append(found, track.Ref)
		}
	}
	return found
}
