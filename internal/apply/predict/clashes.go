package predict

import (
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// clash finds the fields within one value that the server does not allow together. Its paths start at that value.
// It gets the live value too, so that it can point to the field that is new.
type clash func(after, live gjson.Result) []fieldError

// clashes has, by type, the rules that a merge can break although each writer's own fields are valid.
var clashes = map[string]clash{
	"core.v1.EnvVar":           atMostOneOf("value", "valueFrom"),
	"core.v1.EnvVarSource":     atMostOneOf("fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef"),
	"core.v1.Probe":            atMostOneOf("exec", "httpGet", "tcpSocket", "grpc"),
	"core.v1.LifecycleHandler": atMostOneOf("exec", "httpGet", "tcpSocket", "sleep"),
	"core.v1.VolumeMount":      atMostOneOf("subPath", "subPathExpr"),
	"core.v1.Volume": atMostOneOf("emptyDir", "hostPath", "configMap", "secret", "projected", "downwardAPI",
		"persistentVolumeClaim", "ephemeral", "csi", "nfs", "image"),
	"networking.v1.IngressBackend":      atMostOneOf("service", "resource"),
	"policy.v1.PodDisruptionBudgetSpec": atMostOneOf("minAvailable", "maxUnavailable"),

	"apps.v1.DeploymentStrategy":        onlyWithType("rollingUpdate", "RollingUpdate"),
	"apps.v1.StatefulSetUpdateStrategy": onlyWithType("rollingUpdate", "RollingUpdate"),
	"core.v1.SeccompProfile":            onlyWithType("localhostProfile", "Localhost"),
	"core.v1.AppArmorProfile":           onlyWithType("localhostProfile", "Localhost"),
	"core.v1.ServiceSpec":               allOf(onlyWithType("loadBalancerSourceRanges", "LoadBalancer"), distinctPortNames),

	"core.v1.SecurityContext":                    privilegedNeedsEscalation,
	"core.v1.ResourceRequirements":               requestsWithinLimits,
	"core.v1.PodSpec":                            mountsHaveVolumes,
	"autoscaling.v1.HorizontalPodAutoscalerSpec": minWithinMax,
	"autoscaling.v2.HorizontalPodAutoscalerSpec": minWithinMax,
}

func atMostOneOf(names ...string) clash {
	return func(after, live gjson.Result) []fieldError {
		set := lists.Filter(names, func(name string) bool { return isSet(after.Get(name)) })
		if len(set) < 2 {
			return nil
		}
		// The fields that are live already come first, so that the error points at the new one.
		slices.SortStableFunc(set, func(a, b string) int { return lists.FalseFirst(!isSet(live.Get(a)), !isSet(live.Get(b))) })
		return []fieldError{{fields.Of(lists.Last(set)), "it may not be set together with " + set[0]}}
	}
}

func isSet(field gjson.Result) bool { return field.Type != gjson.Null && field.Raw != `""` }

func onlyWithType(name, wanted string) clash {
	return func(after, _ gjson.Result) []fieldError {
		has, field := after.Get("type").Str, after.Get(name)
		if has == "" || has == wanted || !isSet(field) || field.Raw == "[]" {
			return nil
		}
		return []fieldError{{fields.Of(name), "it may not be set when the type is " + has}}
	}
}

func allOf(all ...clash) clash {
	return func(after, live gjson.Result) (found []fieldError) {
		for _, one := range all {
			found = append(found, one(after, live)...)
		}
		return found
	}
}

func distinctPortNames(service, _ gjson.Result) (found []fieldError) {
	taken := map[string]bool{}
	for i, port := range service.Get("ports").Array() {
		name := port.Get("name").Str
		if taken[name] && name != "" {
			found = append(found, fieldError{fields.Of("ports").With(fields.Index(i)).Child("name"), "another port has the name " + name})
		}
		taken[name] = true
	}
	return found
}

func privilegedNeedsEscalation(context, _ gjson.Result) []fieldError {
	if !context.Get("privileged").Bool() || context.Get("allowPrivilegeEscalation").Type != gjson.False {
		return nil
	}
	return []fieldError{{why: "privileged may not be true while allowPrivilegeEscalation is false"}}
}

func requestsWithinLimits(resources, _ gjson.Result) (found []fieldError) {
	limits := value.ByName(resources.Get("limits").Raw)
	for _, member := range value.Members(resources.Get("requests").Raw) {
		request, requestErr := resource.ParseQuantity(value.Text(member.JSON))
		limit, limitErr := resource.ParseQuantity(value.Text(limits[member.Name]))
		if requestErr == nil && limitErr == nil && request.Cmp(limit) > 0 {
			why := fmt.Sprintf("the %s request of %s is above the limit of %s", member.Name, &request, &limit)
			found = append(found, fieldError{fields.Of("requests"), why})
		}
	}
	return found
}

func minWithinMax(autoscaler, _ gjson.Result) []fieldError {
	if !autoscaler.Get("maxReplicas").Exists() || autoscaler.Get("minReplicas").Int() <= autoscaler.Get("maxReplicas").Int() {
		return nil
	}
	return []fieldError{{fields.Of("maxReplicas"), "it may not be below minReplicas"}}
}

func mountsHaveVolumes(pod, _ gjson.Result) (found []fieldError) {
	volumes := lists.Map(pod.Get("volumes.#.name").Array(), gjson.Result.String)
	for _, list := range []string{"initContainers", "containers"} {
		for i, container := range pod.Get(list).Array() {
			for j, mount := range container.Get("volumeMounts").Array() {
				if name := mount.Get("name").Str; !slices.Contains(volumes, name) {
					path := fields.Of(list).With(fields.Index(i)).Child("volumeMounts").With(fields.Index(j)).Child("name")
					found = append(found, fieldError{path, "the pod has no volume " + name})
				}
			}
		}
	}
	return found
}

// clashSite is a value that the apply changes, and whose type has a check in clashes.
type clashSite struct {
	path  fields.Path
	check clash
}

// clashSites returns each value at or above a changed field whose type has a check.
func (p *predictor) clashSites(changes []fields.Change) (sites []clashSite) {
	seen := map[string]bool{}
	for _, change := range changes {
		t := p.Type
		for depth, element := range change.Path {
			t, _ = t.Down(element)
			path, check := change.Path[:depth+1], clashes[t.Name()]
			// A StatefulSet's pods also have a volume for each claim template, and the API server does not check their mounts.
			isExempt := t.Name() == "core.v1.PodSpec" && p.After.Is("apps", "StatefulSet")
			if check != nil && !isExempt && !seen[path.String()] {
				seen[path.String()] = true
				sites = append(sites, clashSite{path, check})
			}
		}
	}
	return sites
}

func (p *predictor) clashesIn(text string, sites []clashSite) (fieldErrors []fieldError) {
	for _, site := range sites {
		for _, found := range site.check(gjson.Parse(site.path.In(text)), gjson.Parse(site.path.In(p.Live.JSON))) {
			found.path = slices.Concat(site.path, found.path).Keyed(p.Type.Shape, text)
			fieldErrors = append(fieldErrors, found)
		}
	}
	return fieldErrors
}

// predictClashes predicts, without a server, that the merged object is invalid.
func (p *predictor) predictClashes(changes []fields.Change) {
	sites := p.clashSites(changes)
	for _, found := range p.clashesIn(p.After.JSON, sites) {
		if !p.isReported(found.path) {
			p.addRejection(Rejection{Path: found.path, Why: found.why})
		}
	}
	// The constraints of a CRD's schema can break in the same way.
	p.validate()
	// findObstacles takes live fields out of the merged object and validates it again, to learn which of them block the apply.
	p.findObstacles(p.localValidator(sites))
}

// localValidator checks an object against the rules of this file and against its schema. Unlike a server, it always answers.
func (p *predictor) localValidator(sites []clashSite) validator {
	return func(objectJSON string) (fieldErrors []fieldError, answered bool) {
		fieldErrors = p.clashesIn(objectJSON, sites)
		for _, violation := range p.Type.Validate(objectJSON) {
			fieldErrors = append(fieldErrors, fieldError{violation.Path.Keyed(p.Type.Shape, objectJSON), violation.Why})
		}
		return fieldErrors, true
	}
}
