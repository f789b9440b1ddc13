package redact

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/value"
)

// deepestCarried is how far inside another object a Secret is looked for.
const deepestCarried = 32

var (
	namesSecret  = regexp.MustCompile(`kind\\*["']? *: *\\*["']?Secret\b`)
	hasYAMLValue = regexp.MustCompile(`(?m)(?:^[ -]*|[{,]\s*)["']?(?:data|stringData)["']? *:`)
)

// Conceals reports whether an object, which may be nil, is a Secret or has one inside it. What a server says of it may quote a value.
func Conceals(o *object.Object) bool {
	var redactor Redactor
	return o != nil && (IsSecret(o) || redactor.carrier(o) != o)
}

// carrier hides the values of the Secrets whose manifests lie inside another object, as tools that deliver to other clusters have them.
// Two objects that differ still do afterwards, so that diff can compare the results.
func (r *Redactor) carrier(o *object.Object) *object.Object {
	r.numbers.field = ""
	return edited(o, carriage{manifest: r.carriedSecret, text: r.standInFor}.replace(o.JSON, 0))
}

// carriage says what to put in the place of a Secret's manifest, and of a text that has one in it.
type carriage struct {
	manifest func(json string) string
	text     func(content string) string
}

func (c carriage) replace(text string, depth int) string {
	switch {
	case depth > deepestCarried || !strings.Contains(text, "Secret") || !namesSecret.MatchString(text):
		return text
	case value.IsList(text):
		return value.List(lists.Map(value.Items(text), func(item string) string { return c.replace(item, depth+1) }))
	case value.IsString(text):
		return c.replaceInString(text, depth)
	}
	hasValues := value.IsMap(value.Field(text, "data")) || value.IsMap(value.Field(text, "stringData"))
	if value.Field(text, "kind") == `"Secret"` && hasValues {
		return c.manifest(text)
	}
	members := value.Members(text)
	replaced := lists.Map(members, func(member value.Member) value.Member {
		return value.Member{Name: member.Name, JSON: c.replace(member.JSON, depth+1)}
	})
	if slices.Equal(members, replaced) {
		return text
	}
	return value.Map(replaced)
}

// replaceInString goes into compact JSON, such as a last-applied annotation. Any other text is replaced whole, as its layout
// is part of the value.
func (c carriage) replaceInString(quoted string, depth int) string {
	written := value.Text(quoted)
	content := strings.TrimSpace(written)
	isJSON := (value.IsMap(content) || value.IsList(content)) && gjson.Valid(content)
	if !isJSON {
		if hasYAMLValue.MatchString(content) {
			return value.Quote(c.text(written))
		}
		return quoted
	}
	compact := string(pretty.Ugly([]byte(content)))
	replaced := c.replace(compact, depth+1)
	switch {
	case replaced == compact:
		return quoted
	case compact != content:
		return value.Quote(c.text(written))
	}
	return value.Quote(strings.Replace(written, content, replaced, 1))
}

// carriedSecret leaves the settings that a policy's template has beside kind and data, such as name and synchronize.
func (r *Redactor) carriedSecret(text string) string {
	members := value.Members(text)
	var content []value.Member
	for _, member := range members {
		isSetting := !value.IsMap(member.JSON) && !value.IsList(member.JSON) && !strings.HasSuffix(strings.ToLower(member.Name), "data")
		switch {
		case member.Name == "metadata":
			content = append(content, member)
		case !isSetting:
			content = append(content, value.Member{Name: member.Name, JSON: asStrings(member.JSON)})
		}
	}
	hidden := value.ByName(r.secret(value.Map(content), nil))
	for i, member := range members {
		if replaced, found := hidden[member.Name]; found {
			members[i].JSON = replaced
		}
	}
	return value.Map(members)
}

// asStrings makes a string of each number, boolean and list, since only strings get stand-ins that tell them apart.
func asStrings(text string) string {
	switch {
	case value.IsMap(text):
		return value.Map(lists.Map(value.Members(text), func(member value.Member) value.Member {
			return value.Member{Name: member.Name, JSON: asStrings(member.JSON)}
		}))
	case value.IsString(text), text == "null":
		return text
	}
	return value.Quote("\x00" + value.Canonical(text))
}

// carriedValues returns in clear the values of the Secrets inside an object, apart from those in YAML text.
func carriedValues(o *object.Object) (values []string) {
	collect := func(manifest string) string {
		values = append(values, valuesIn(value.Field(manifest, "stringData"), value.Field(manifest, "data"))...)
		return manifest
	}
	carriage{manifest: collect, text: func(content string) string { return content }}.replace(o.JSON, 0)
	return values
}
