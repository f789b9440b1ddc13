package merge

import (
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// adjustments has, by type, the server's defaulting steps that do more than fill in one unset field.
var adjustments = map[string]func(text string) string{
	"core.v1.ResourceRequirements":       rounding("limits", "requests"),
	"core.v1.VolumeResourceRequirements": rounding("limits", "requests"),
	"core.v1.ResourceQuotaSpec":          rounding("hard"),
	"core.v1.PersistentVolumeSpec":       rounding("capacity"),
	"core.v1.PodSpec":                    rounding("overhead"),
	"core.v1.LimitRangeItem":             completeLimits,

	"autoscaling.v2.HorizontalPodAutoscalerBehavior": completeBehavior,
}

// rounding rounds the quantities in the named resource lists up to thousandths.
func rounding(names ...string) func(string) string {
	return func(text string) string {
		for _, name := range names {
			amounts := value.Members(value.Field(text, name))
			for i := range amounts {
				amounts[i].JSON = RoundedUp(amounts[i].JSON)
			}
			if len(amounts) > 0 {
				text = value.With(text, name, value.Map(amounts))
			}
		}
		return text
	}
}

// RoundedUp returns a quantity as the server stores it in a resource list.
func RoundedUp(text string) string {
	quantity, err := resource.ParseQuantity(value.Text(text))
	if err != nil {
		return text
	}
	if exact := quantity.RoundUp(resource.Milli); exact {
		return text
	}
	return value.Quote(quantity.String())
}

// completeLimits defaults one item of a LimitRange. For a container, default comes from max, and defaultRequest from default or else min.
func completeLimits(item string) string {
	item = rounding("max", "min", "default", "defaultRequest", "maxLimitRequestRatio")(item)
	if value.Field(item, "type") != `"Container"` {
		return item
	}
	item = withMissingMembers(item, "default", value.Field(item, "max"))
	item = withMissingMembers(item, "defaultRequest", value.Field(item, "default"))
	return withMissingMembers(item, "defaultRequest", value.Field(item, "min"))
}

const (
	defaultScaleUp = `{"stabilizationWindowSeconds":0,"selectPolicy":"Max",` +
		`"policies":[{"type":"Pods","value":4,"periodSeconds":15},{"type":"Percent","value":100,"periodSeconds":15}]}`
	defaultScaleDown = `{"selectPolicy":"Max","policies":[{"type":"Percent","value":100,"periodSeconds":15}]}`
)

func completeBehavior(behavior string) string {
	behavior = withMissingMembers(behavior, "scaleUp", defaultScaleUp)
	return withMissingMembers(behavior, "scaleDown", defaultScaleDown)
}

// withMissingMembers copies into the map text[name] each member of source that the map does not have.
func withMissingMembers(text, name, source string) string {
	target := value.Field(text, name)
	for _, member := range value.Members(source) {
		if value.Field(target, member.Name) == "" {
			target = value.With(target, member.Name, member.JSON)
		}
	}
	return value.With(text, name, target)
}
