package logs

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// clues are the ways in which a line names its object, the surest first.
var clues = []func(*record) (report.ObjectRef, bool){
	byKindField,
	byNameFields,
	byKeyField,
	byPrefixedFields,
	byTextForm,
	byInformer,
}

// findObject sets the object that a line is about. If no field names one, it guesses from the text. If the kind stays unknown, it sets
// line.Hint to the words that may contain the kind, for the engine to match against the objects that it knows.
func findObject(line *object.LogLine, r *record) {
	for _, clue := range clues {
		if ref, found := clue(r); found {
			line.About = ref
			break
		}
	}
	if line.About.Name == "" {
		line.About, line.Guessed = guess(line.Error+" "+r.message), true
	}
	if line.About.Name == "" {
		line.Hint = r.shortValues()
	} else if line.About.Kind == "" {
		// A kind may be spelt backup-location.
		place := strings.ReplaceAll(plain.Join(" ", r.keyField, r.get("controller", "component", "logger", "log.logger")), "-", "")
		line.Hint = strings.ToLower(plain.Join(" ", place, r.message))
	}
}

// shortValues joins the values of the fields that could be a bare name. The fields that every line has are left out.
func (r *record) shortValues() string {
	const maxName = 63
	var values strings.Builder
	for _, f := range r.fields {
		if len(f.text) <= maxName && !strings.ContainsAny(f.text, " :/") && !slices.Contains(commonFields, f.name) {
			values.WriteString(f.text + " ")
		}
	}
	return values.String()
}

var commonFields = []string{"level", "severity", "msg", "message", "logger", "controller", "component", "namespace", "host", "hostname"}

// named builds a reference, and reports whether the name can be that of an object.
func named(group, kind, namespace, name string) (report.ObjectRef, bool) {
	ref := report.ObjectRef{Kind: kind, Namespace: namespace, Name: name}
	if group != "" {
		// A log does not give the version.
		ref.APIVersion = group + "/"
	}
	return ref, name != "" && !strings.Contains(name, " ") && !strings.Contains(name, "{")
}

// split reads namespace/name, a bare name, or a map with the two.
func split(text string) (namespace, name string) {
	if strings.HasPrefix(text, "{") {
		in := value.Walk(text)
		for member := range in.Members() {
			switch member {
			case "namespace", "Namespace":
				namespace = value.Text(in.Next())
			case "name", "Name":
				name = value.Text(in.Next())
			}
		}
		return namespace, name
	}
	if namespace, name, found := strings.Cut(text, "/"); found {
		return namespace, name
	}
	return "", text
}

// byKindField is for controller-runtime, whose fields name the reconciled object whatever else the line is about.
func byKindField(r *record) (report.ObjectRef, bool) {
	kind := r.get("controllerKind", "reconciler kind", "reconcilerKind")
	if kind == "" {
		return report.ObjectRef{}, false
	}
	key := r.get(kind)
	if key == "" {
		key = r.get(strings.ToLower(kind[:1]) + kind[1:])
	}
	namespace, name := split(key)
	// A field that is named after the kind may have only the name.
	if name == "" || key == r.get("name") {
		namespace, name = r.get("namespace"), r.get("name")
	}
	return named(r.get("controllerGroup", "reconciler group", "reconcilerGroup"), kind, namespace, name)
}

// nameFields are the pairs of fields in which other frameworks put a name and a namespace.
var nameFields = []struct{ kind, kindField, namespace, name string }{
	{kindField: "resource_kind", namespace: "resource_namespace", name: "resource_name"}, // cert-manager
	{kindField: "resource.kind", namespace: "resource.namespace", name: "resource.name"}, // the Java Operator SDK
	{kindField: "Request.Kind", namespace: "Request.Namespace", name: "Request.Name"},    // the Operator SDK's first scaffold
	{kind: "Application", namespace: "app-namespace", name: "application"},               // Argo CD
	{kindField: "kind", namespace: "namespace", name: "name"},                            // ACK, Ansible and many more
}

// byNameFields tries each pair of nameFields.
func byNameFields(r *record) (report.ObjectRef, bool) {
	for _, form := range nameFields {
		namespace, name := split(r.get(form.name))
		namespace = cmp.Or(r.get(form.namespace), namespace)
		kind := cmp.Or(form.kind, r.get(form.kindField))
		if _, gvkKind, found := strings.Cut(r.get("gvk"), "Kind="); found {
			kind = gvkKind
		}
		// A bare name may be that of anything.
		if ref, found := named("", kind, namespace, name); found && (namespace != "" || kind != "") {
			return ref, true
		}
	}
	return report.ObjectRef{}, false
}

// keyFields hold a whole key of a work queue, whatever the kind.
var keyFields = []string{"key", "knative.dev/key", "object", "request", "resource", "req", "NamespacedName"}

// otherFields have a slash, and name no object.
var otherFields = []string{"caller", "logger", "msg", "message", "apiVersion", "groupVersion", "path", "image", "type"}

var keyForm = regexp.MustCompile(`^[a-z0-9][a-z0-9-]*/[a-z0-9][a-z0-9.-]*$`)

// byKeyField reads a field whose value is namespace/name, or a map of the two.
func byKeyField(r *record) (report.ObjectRef, bool) {
	if key := r.get(keyFields...); strings.HasPrefix(key, "{") || keyForm.MatchString(key) {
		namespace, name := split(key)
		kind := r.get("knative.dev/kind", "kind")
		return named("", cmp.Or(gjson.Get(key, "kind").Str, kind[strings.LastIndexByte(kind, '.')+1:]), namespace, name)
	}
	// klog names the field after the kind: deployment="shop/web".
	for _, f := range r.fields {
		isOther := slices.Contains(otherFields, f.name)
		isMap := strings.HasPrefix(f.text, `{"name"`) && strings.Contains(f.text, `"namespace"`)
		if !isOther && (isMap || (strings.Contains(f.text, "/") && keyForm.MatchString(f.text))) {
			namespace, name := split(f.text)
			r.keyField = f.name
			return named("", r.kindCalled(f.name), namespace, name)
		}
	}
	return report.ObjectRef{}, false
}

// kindCalled returns the kind if both the field and the logger are named after it, and otherwise "". Early kubebuilder projects
// have a field such as shop and a logger such as controllers.Shop.
func (r *record) kindCalled(name string) string {
	logger := r.get("logger")
	kind := logger[strings.LastIndexByte(logger, '.')+1:]
	if strings.EqualFold(kind, name) && kind != strings.ToLower(kind) {
		return kind
	}
	return ""
}

// byPrefixedFields reads a pair of fields such as shop.Name and shop.Namespace, or shop_name and namespace.
func byPrefixedFields(r *record) (report.ObjectRef, bool) {
	for _, f := range r.fields {
		cut := len(f.name) - len(".name")
		if cut < 1 || !strings.EqualFold(f.name[cut+1:], "name") || !strings.ContainsAny(f.name[cut:cut+1], "._-") {
			continue
		}
		isItsNamespace := func(other field) bool { return strings.EqualFold(other.name, f.name+"space") }
		namespace := r.get("namespace")
		if at := slices.IndexFunc(r.fields, isItsNamespace); at >= 0 {
			namespace = r.fields[at].text
		}
		if keyForm.MatchString(namespace + "/" + f.text) {
			r.keyField = f.name[:cut]
			return named("", "", namespace, f.text)
		}
	}
	return report.ObjectRef{}, false
}

var (
	// strimziForm is "Reconciliation #7(watch) Kafka(shop/main): ...", and kopfForm "[shop/main] ...".
	strimziForm = regexp.MustCompile(`^Reconciliation (#\d+)\([^)]*\) (\w+)\(([^/]*)/([^)]+)\): `)
	kopfForm    = regexp.MustCompile(`^\[([a-z0-9-]+)/([a-z0-9.-]+)\] `)
	javaForm    = regexp.MustCompile(`ResourceID\{name='([^']+)', namespace='([^']*)'\}`)
)

// byTextForm reads the forms in which some frameworks put the object into the message. It removes such a prefix from the message.
func byTextForm(r *record) (report.ObjectRef, bool) {
	if parts := strimziForm.FindStringSubmatch(r.message); parts != nil {
		r.message = r.message[len(parts[0]):]
		r.fields = append(r.fields, field{"reconciliation", parts[1]})
		return named("", parts[2], parts[3], parts[4])
	}
	if parts := kopfForm.FindStringSubmatch(r.message); parts != nil {
		r.message = r.message[len(parts[0]):]
		return named("", "", parts[1], parts[2])
	}
	if parts := javaForm.FindStringSubmatch(r.message); parts != nil {
		return named("", "", parts[2], parts[1])
	}
	return report.ObjectRef{}, false
}

var informerFailure = regexp.MustCompile(`failed to list (?:\*\w+\.|\S+, Kind=)(\w+):`)

// byInformer is for a cache that cannot be filled. That is about a whole type, and stops every pass that needs it.
func byInformer(r *record) (report.ObjectRef, bool) {
	for _, text := range []string{r.get("error", "err"), r.message} {
		if !strings.Contains(text, "failed to list ") {
			continue
		}
		if parts := informerFailure.FindStringSubmatch(text); parts != nil {
			return named("", parts[1], "", object.AnyName)
		}
	}
	return report.ObjectRef{}, false
}

// keyInText may have a kind in front, as in Deployment/shop/web.
var keyInText = regexp.MustCompile(
	`(?:^|[\s"'(\[=])(?:([A-Z][A-Za-z]+)/)?([a-z0-9][a-z0-9-]*)/([a-z0-9](?:[a-z0-9.-]*[a-z0-9])?)(?:\.?$|[\s"')\],:;]|\.\s)`,
)

// guess returns the first text of the form namespace/name that is not an API version.
func guess(text string) report.ObjectRef {
	if !strings.Contains(text, "/") {
		return report.ObjectRef{}
	}
	const enough = 4
	for _, parts := range keyInText.FindAllStringSubmatch(text, enough) {
		if !notAName.MatchString(parts[2] + "/" + parts[3]) {
			return report.ObjectRef{Kind: parts[1], Namespace: parts[2], Name: parts[3]}
		}
	}
	return report.ObjectRef{}
}

// notAName matches what has a slash but is no object: an API version, a ratio, a common phrase or a media type.
var notAName = regexp.MustCompile(`/v\d+(?:(?:alpha|beta)\d+)?$|^\d+/\d+$|^(?:i/o|and/or|n/a|application/.*|text/.*)$`)
