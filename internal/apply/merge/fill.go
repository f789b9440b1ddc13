package merge

import (
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/schema"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// withDefaults fills in the server's defaults, recursively. text is the JSON of a value, and live is that of the same value in the live
// object, or "".
//
// A value that is new gets all its defaults. A value that exists gets only the defaults that the live object has too. That
// keeps the result right for an older server that does not have a field, and for a live object that was written by hand.
func withDefaults(t schema.Type, text, live string) string {
	switch {
	// The live value has its defaults already.
	case text == live:
		return text
	case value.IsList(text):
		return itemsWithDefaults(t, text, live)
	case !value.IsMap(text):
		return text
	}
	members := withOwnDefaults(t, text, live)
	inLive := value.ByName(live)
	for i, member := range members {
		// Go types write an unset struct as {}. Do not fill it in if the live object shows that this default is not used.
		if member.JSON == "{}" && defaults[t.Name()][member.Name] != nil && defaultOf(t, member.Name, text, live) == "" {
			continue
		}
		below, _ := t.Down(fields.Element{Name: member.Name})
		members[i].JSON = withDefaults(below, member.JSON, inLive[member.Name])
	}
	text = value.Map(members)
	// For some types, the server's defaulting does more than fill in unset fields.
	if adjust := adjustments[t.Name()]; adjust != nil {
		return adjust(text)
	}
	return text
}

func itemsWithDefaults(t schema.Type, text, live string) string {
	items, liveItems := value.Items(text), fields.NewTree(live)
	shape := t.Shape(nil)
	itemType, _ := t.Down(fields.Index(0))
	for i, item := range items {
		element, keyed := shape.Element(item)
		if !keyed {
			element = fields.Index(i)
		}
		items[i] = withDefaults(itemType, item, liveItems.At(fields.Path{element}))
	}
	return value.List(items)
}

// withOwnDefaults returns the members of a map, with defaults for those that are unset. It does not go into them.
func withOwnDefaults(t schema.Type, text, live string) []value.Member {
	members := value.Members(text)
	names := slices.Concat(slices.Sorted(maps.Keys(defaults[t.Name()])), t.Defaulted())
	for _, name := range names {
		if !isUnset(t, name, value.Find(members, name)) {
			continue
		}
		filled := value.Member{Name: name, JSON: defaultOf(t, name, text, live)}
		at := slices.IndexFunc(members, func(member value.Member) bool { return member.Name == name })
		switch {
		case filled.JSON == "":
		case at < 0:
			members = append(members, filled)
		default:
			members[at] = filled
		}
	}
	return members
}

// zeroMeansUnset are defaulted number fields that Go writes as 0 when they are unset.
var zeroMeansUnset = []string{"targetPort", "matchingPrecedence", "handSize", "queues", "queueLengthLimit"}

func isUnset(t schema.Type, name, written string) bool {
	if written == "" || written == "null" {
		return true
	}
	// Go types cannot tell an unset string from an empty one.
	isZero := written == `""` || (written == "0" && slices.Contains(zeroMeansUnset, name))
	return isZero && defaults[t.Name()][name] != nil
}

// defaultOf returns what the server fills in for a field that the map in text leaves unset, or "".
func defaultOf(t schema.Type, name, text, live string) string {
	if _, declared := t.Down(fields.Element{Name: name}); !declared {
		return ""
	}
	isNew := !value.IsMap(live)
	if fill := defaults[t.Name()][name]; fill != nil {
		if isNew && slices.Contains(gatedDefaults, t.Name()+"."+name) {
			return ""
		}
		return fill.ifServerUses(name, text, live)
	}
	declared := t.Default(name)
	// The OpenAPI of a built-in type calls Go's zero value a default, even for a time.
	onlyZeroValue := t.IsBuiltIn() && value.IsEmpty(declared)
	unused := !isNew && value.Field(live, name) == ""
	if onlyZeroValue || unused {
		return ""
	}
	return declared
}

// ifServerUses returns the default of a field, or "" if the live object shows that this server does not fill it in. A missing
// live field shows that only if the default applied to the live object. For example, rollingUpdate has no default under the
// strategy Recreate.
func (fill defaulter) ifServerUses(name, text, live string) string {
	inLive := value.Field(live, name)
	unused := value.IsMap(live) && inLive == "" && fill(gjson.Parse(live), "") != ""
	if unused {
		return ""
	}
	return fill(gjson.Parse(text), inLive)
}

// gatedDefaults depend on a feature gate, so they are filled in only if the live object has them.
var gatedDefaults = []string{"apps.v1.RollingUpdateStatefulSetStrategy.maxUnavailable"}
