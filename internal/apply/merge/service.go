package merge

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

func hasClusterIP(spec gjson.Result) bool { return spec.Get("type").Str != "ExternalName" }

func isLoadBalancer(spec gjson.Result) bool { return spec.Get("type").Str == "LoadBalancer" }

func hasNodePorts(spec gjson.Result) bool {
	return spec.Get("type").Str == "NodePort" || isLoadBalancer(spec)
}

func allocatesNodePorts(spec gjson.Result) bool {
	optsOut := isLoadBalancer(spec) && spec.Get("allocateLoadBalancerNodePorts").Raw == "false"
	return hasNodePorts(spec) && !optsOut
}

func hasHealthCheck(spec gjson.Result) bool {
	return isLoadBalancer(spec) && spec.Get("externalTrafficPolicy").Str == "Local"
}

func isExternallyAccessible(spec gjson.Result) bool {
	return hasNodePorts(spec) || (hasClusterIP(spec) && len(spec.Get("externalIPs").Array()) > 0)
}

// typeDependent has the fields that only some types of Service have. The server clears such a field when it no longer applies
// to the Service, unless the same write changes the field.
var typeDependent = map[string]func(spec gjson.Result) bool{
	"clusterIP":                     hasClusterIP,
	"clusterIPs":                    hasClusterIP,
	"ipFamilies":                    hasClusterIP,
	"ipFamilyPolicy":                hasClusterIP,
	"internalTrafficPolicy":         hasClusterIP,
	"allocateLoadBalancerNodePorts": isLoadBalancer,
	"loadBalancerClass":             isLoadBalancer,
	"healthCheckNodePort":           hasHealthCheck,
	"externalTrafficPolicy":         isExternallyAccessible,
}

// prepareService does what the server does on an update of a Service, above all when its type changes. text is the JSON of the Service
// that is written, and live that of the stored one. To set a member to "" with value.With removes it.
func prepareService(text, live string) string {
	before, after := gjson.Get(live, "spec"), gjson.Get(text, "spec")
	spec := after.Raw
	for name, applies := range typeDependent {
		ceases := applies(before) && !applies(after)
		if ceases && value.Equal(before.Get(name).Raw, after.Get(name).Raw) {
			spec = value.With(spec, name, "")
		}
	}
	if after.Get("sessionAffinity").Str == "None" {
		spec = value.With(spec, "sessionAffinityConfig", "")
	}
	if !hasClusterIP(before) && hasClusterIP(after) && !after.Get("ipFamilyPolicy").Exists() {
		spec = value.With(spec, "ipFamilyPolicy", `"SingleStack"`)
	}
	ports := value.Items(after.Get("ports").Raw)
	if hasNodePorts(before) && len(ports) > 0 {
		spec = value.With(spec, "ports", value.List(carryNodePorts(ports, before, after)))
	}
	return value.With(text, "spec", spec)
}

// carryNodePorts keeps or clears the nodePorts that a Service had. The server matches old and new ports by name, and not by list key.
func carryNodePorts(ports []string, before, after gjson.Result) []string {
	had, has := nodePortsOf(before), nodePortsOf(after)
	if !hasNodePorts(after) {
		// The new type has no node ports. The server clears the old ones, but not if the same write asks for a new one.
		if !lists.All(has, func(number string) bool { return slices.Contains(had, number) }) {
			return ports
		}
		return lists.Map(ports, func(port string) string { return value.With(port, "nodePort", "") })
	}
	if !allocatesNodePorts(before) || !allocatesNodePorts(after) {
		return ports
	}
	byName := map[string]string{}
	for _, port := range before.Get("ports").Array() {
		byName[port.Get("name").Str] = port.Get("nodePort").Raw
	}
	for i, port := range ports {
		number := byName[gjson.Get(port, "name").Str]
		// A port that names no nodePort keeps its old one, unless another port now asks for that number.
		if value.Field(port, "nodePort") == "" && !slices.Contains(has, number) {
			ports[i] = value.With(port, "nodePort", number)
		}
	}
	return ports
}

func nodePortsOf(spec gjson.Result) []string { return value.Items(spec.Get("ports.#.nodePort").Raw) }

// Allocated stands for a value that the server will pick. No prediction can know it: a dry run picks another.
const Allocated = `"<allocated>"`

// WithAllocations puts the placeholder Allocated into a predicted Service, wherever the server will pick a new port or address.
// The result is only for comparing, because it no longer fits the schema.
func WithAllocations(predicted, desired, live string) string {
	before, written, after := gjson.Get(live, "spec"), gjson.Get(desired, "spec"), gjson.Get(predicted, "spec")
	spec := after.Raw
	isLeftToServer := func(name string) bool { return value.IsEmpty(written.Get(name).Raw) }
	if hasHealthCheck(after) && !hasHealthCheck(before) && isLeftToServer("healthCheckNodePort") {
		spec = value.With(spec, "healthCheckNodePort", Allocated)
	}
	if hasClusterIP(after) && !hasClusterIP(before) && isLeftToServer("clusterIP") && isLeftToServer("clusterIPs") {
		spec = value.With(spec, "clusterIP", Allocated)
		spec = value.With(spec, "clusterIPs", "["+Allocated+"]")
	}
	ports := value.Items(after.Get("ports").Raw)
	if allocatesNodePorts(after) && len(ports) > 0 {
		chosen := slices.Concat(nodePortsOf(before), nodePortsOf(written))
		for i, port := range ports {
			if !slices.Contains(chosen, value.Field(port, "nodePort")) {
				ports[i] = value.With(port, "nodePort", Allocated)
			}
		}
		spec = value.With(spec, "ports", value.List(ports))
	}
	return value.With(predicted, "spec", spec)
}
