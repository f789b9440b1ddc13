package merge

import (
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// preparations have, by kind and group, what the server and its default admission plugins do to a whole
// object on an update. Each gets the defaulted object (text) and the live one as JSON, returns the new text, and needs no schema.
// path.In returns the JSON at a path, or "" if the field is absent.
var preparations = map[string]func(text, live string) string{
	"Service":               prepareService,
	"Pod":                   preparePod,
	"Namespace":             prepareNamespace,
	"ReplicationController": prepareReplicationController,
	"Job.batch":             prepareJob,
	"Node":                  prepareNode,
	"PersistentVolumeClaim": prepareClaim,

	"CustomResourceDefinition.apiextensions.k8s.io": prepareCRD,
	"APIService.apiregistration.k8s.io":             prepareAPIService,
}

// defaultIfLiveHas sets an unset field to fill, but only if the live object has the field, which shows that the server fills it in.
func defaultIfLiveHas(text, live string, path fields.Path, fill string) string {
	if !value.IsEmpty(path.In(text)) || path.In(live) == "" {
		return text
	}
	return path.Set(text, fill)
}

// keepLiveValue gives an unset field its live value.
func keepLiveValue(text, live string, path fields.Path) string {
	return defaultIfLiveHas(text, live, path, path.In(live))
}

func prepareNamespace(text, live string) string {
	// Only a subresource can change the finalizers in spec.
	for _, path := range []fields.Path{fields.Of("spec", "finalizers"), fields.Of("metadata", "labels", "kubernetes.io/metadata.name")} {
		if stored := path.In(live); stored != "" {
			text = path.Set(text, stored)
		}
	}
	return text
}

var templateLabels = fields.Of("spec", "template", "metadata", "labels")

func withTemplateLabels(text, live string) string {
	return defaultIfLiveHas(text, live, fields.Of("metadata", "labels"), templateLabels.In(text))
}

// prepareJob fills in the defaults that a Job gets and a CronJob's jobTemplate does not. A Job without labels gets those of its template.
func prepareJob(text, live string) string {
	written := value.Field(text, "spec")
	spec := written
	for _, name := range slices.Sorted(maps.Keys(jobDefaults)) {
		if value.Field(written, name) == "" {
			spec = value.With(spec, name, jobDefaults[name].ifServerUses(name, written, value.Field(live, "spec")))
		}
	}
	return withTemplateLabels(value.With(text, "spec", spec), live)
}

// prepareNode keeps podCIDR equal to the first of podCIDRs.
func prepareNode(text, live string) string {
	one, all := fields.Of("spec", "podCIDR"), fields.Of("spec", "podCIDRs")
	text = defaultIfLiveHas(text, live, one, all.With(fields.Index(0)).In(text))
	// If a write sets only a new podCIDR, the server copies it into podCIDRs.
	if one.In(text) != one.In(live) && all.In(text) == "" && one.In(text) != "" {
		return all.Set(text, "["+one.In(text)+"]")
	}
	return text
}

// prepareClaim restores dataSource and dataSourceRef from each other.
func prepareClaim(text, live string) string {
	source, reference := fields.Of("spec", "dataSource"), fields.Of("spec", "dataSourceRef")
	text = defaultIfLiveHas(text, live, source, reference.In(text))
	return defaultIfLiveHas(text, live, reference, source.In(text))
}

func prepareReplicationController(text, live string) string {
	text = withTemplateLabels(text, live)
	return defaultIfLiveHas(text, live, fields.Of("spec", "selector"), templateLabels.In(text))
}

func prepareCRD(text, live string) string {
	kind := gjson.Get(text, "spec.names.kind").Str
	text = defaultIfLiveHas(text, live, fields.Of("spec", "names", "singular"), value.Quote(strings.ToLower(kind)))
	text = defaultIfLiveHas(text, live, fields.Of("spec", "names", "listKind"), value.Quote(kind+"List"))
	text = defaultIfLiveHas(text, live, fields.Of("spec", "conversion"), `{"strategy":"None"}`)
	return withServicePort(text, fields.Of("spec", "conversion", "webhook", "clientConfig", "service"))
}

func prepareAPIService(text, _ string) string {
	return withServicePort(text, fields.Of("spec", "service"))
}

func withServicePort(text string, service fields.Path) string {
	port := service.Child("port")
	if !value.IsMap(service.In(text)) || port.In(text) != "" {
		return text
	}
	return port.Set(text, "443")
}

func preparePod(text, live string) string {
	// The admission plugin Priority sets these two fields on creation, and keeps them on an update.
	text = keepLiveValue(text, live, fields.Of("spec", "priority"))
	text = keepLiveValue(text, live, fields.Of("spec", "preemptionPolicy"))
	for _, name := range []string{"containers", "initContainers"} {
		path := fields.Of("spec", name)
		containers := value.Items(path.In(text))
		for i, container := range containers {
			containers[i] = preparePodContainer(container, gjson.Get(text, "spec.hostNetwork").Bool())
		}
		if len(containers) > 0 {
			text = path.Set(text, value.List(containers))
		}
	}
	return withDefaultTolerations(text, live)
}

// preparePodContainer fills in the defaults that a Pod gets, and a pod template does not. A missing request defaults to the limit and,
// on the host's network, a missing hostPort to the containerPort.
func preparePodContainer(container string, hostNetwork bool) string {
	resources := value.Field(container, "resources")
	container = value.With(container, "resources", withMissingMembers(resources, "requests", value.Field(resources, "limits")))
	ports := value.Items(value.Field(container, "ports"))
	if !hostNetwork || len(ports) == 0 {
		return container
	}
	for i, port := range ports {
		if value.Field(port, "hostPort") == "" {
			ports[i] = value.With(port, "hostPort", value.Field(port, "containerPort"))
		}
	}
	return value.With(container, "ports", value.List(ports))
}

// withDefaultTolerations adds the tolerations that the admission plugin DefaultTolerationSeconds adds. They are copied from the
// live object, because a server flag sets their tolerationSeconds.
func withDefaultTolerations(text, live string) string {
	path := fields.Of("spec", "tolerations")
	tolerations := value.Items(path.In(text))
	for _, stored := range value.Items(path.In(live)) {
		taint := gjson.Get(stored, "key").Str
		isDefault := taint == "node.kubernetes.io/not-ready" || taint == "node.kubernetes.io/unreachable"
		tolerates := func(toleration string) bool {
			key, effect := gjson.Get(toleration, "key").Str, gjson.Get(toleration, "effect").Str
			return (key == taint || key == "") && (effect == "NoExecute" || effect == "")
		}
		if isDefault && !slices.ContainsFunc(tolerations, tolerates) {
			tolerations = append(tolerations, stored)
			text = path.Set(text, value.List(tolerations))
		}
	}
	return text
}
