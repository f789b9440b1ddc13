package redact

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/pretty"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
)

// maxEmbeddedDepth is how far inside another object a Secret is looked for.
const maxEmbeddedDepth = 32

var (
	secretKind   = regexp.MustCompile(`kind\\*["']? *: *\\*["']?Secret\b`)
	hasYAMLValue = regexp.MustCompile(`(?m)(?:^[ -]*|[{,]\s*)["']?(?:data|stringData)["']? *:`)
)

// Conceals reports whether an object, which may be nil, is a Secret or has one inside it. What a server says of it may quote a value.
func Conceals(o *object.Object) bool {
	var redactor Redactor
	return o != nil && (IsSecret(o) || redactor.withoutEmbedded(o) != o.JSON)
}

// hideEmbedded hides the values of the Secret manifests that are embedded in another object. Tools that deploy to other
// clusters have such objects.
// Two objects that differ still do afterwards, so that diff can compare the results.
func (r *Redactor) hideEmbedded(o *object.Object) *object.Object {
	return edited(o, r.withoutEmbedded(o))
}

// withoutEmbedded returns an object's JSON with stand-ins, such as <hidden 3>, in its embedded Secrets. It remembers their paths until it
// gets another kind or name: the live object comes first, and the embedded Secret in its manifest may lack the field kind.
func (r *Redactor) withoutEmbedded(o *object.Object) string {
	// Each stand-in is noted under the field that holds it. Do not note these under the last field of the previous object.
	r.numbers.field = ""
	if key := (object.Key{Kind: o.Kind, Name: o.Name}); key != r.embeddingKey {
		r.embeddingKey = key
		clear(r.embeddedPaths)
	}
	hide := func(path, manifest string) string {
		if r.embeddedPaths == nil {
			r.embeddedPaths = map[string]bool{}
		}
		r.embeddedPaths[path] = true
		return r.embeddedSecret(manifest)
	}
	return embeddedReplacer{manifest: hide, text: r.standInFor, paths: maps.Clone(r.embeddedPaths)}.replace(o.JSON, "", 0)
}

// embeddedReplacer has the functions that replace an embedded Secret manifest, and a text that contains one.
type embeddedReplacer struct {
	manifest func(path, json string) string
	text     func(content string) string
	// paths are where a manifest without a kind is that of a Secret. The items of a list have the path of the list.
	paths map[string]bool
}

// replace returns a JSON value with each Secret manifest inside it replaced. path is where the value lies in its object.
func (c embeddedReplacer) replace(text, path string, depth int) string {
	mayHaveSecret := len(c.paths) > 0 || namesSecret(text)
	switch {
	case depth > maxEmbeddedDepth || !mayHaveSecret:
		return text
	case value.IsList(text):
		return value.List(lists.Map(value.Items(text), func(item string) string { return c.replace(item, path, depth+1) }))
	case value.IsString(text) && namesSecret(text):
		return c.replaceInString(text, path, depth)
	}
	hasValues := value.IsMap(value.Field(text, "data")) || value.IsMap(value.Field(text, "stringData"))
	kind := value.Field(text, "kind")
	if hasValues && (kind == `"Secret"` || (kind == "" && c.paths[path])) {
		return c.manifest(path, text)
	}
	members := value.Members(text)
	replaced := lists.Map(members, func(member value.Member) value.Member {
		return value.Member{Name: member.Name, JSON: c.replace(member.JSON, path+"."+member.Name, depth+1)}
	})
	if slices.Equal(members, replaced) {
		return text
	}
	return value.Map(replaced)
}

// replaceInString goes into compact JSON, such as a last-applied annotation. Any other text is replaced whole, as its layout
// is part of the value.
func (c embeddedReplacer) replaceInString(quoted, path string, depth int) string {
	written := value.Text(quoted)
	content := strings.TrimSpace(written)
	if !holdsJSON(content) {
		if hasYAMLValue.MatchString(content) {
			return value.Quote(c.text(written))
		}
		return quoted
	}
	compact := string(pretty.Ugly([]byte(content)))
	replaced := c.replace(compact, path, depth+1)
	switch {
	case replaced == compact:
		return quoted
	// The JSON has a Secret in it, but is not compact. Its layout would be lost, so the whole text is replaced.
	case compact != content:
		return value.Quote(c.text(written))
	}
	return value.Quote(strings.Replace(written, content, replaced, 1))
}

// embeddedSecret hides the values of one embedded Secret. It keeps the plain settings beside kind and data, such as name and
// synchronize in a policy's template.
func (r *Redactor) embeddedSecret(text string) string {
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
	// The prefix keeps the number 1 and the string "1" from getting the same stand-in.
	return value.Quote("\x00" + value.Canonical(text))
}

// embeddedEntries returns in clear the values of the Secrets inside an object, apart from those in YAML text.
func embeddedEntries(o *object.Object) (entries []entry) {
	collect := func(_, manifest string) string {
		entries = append(entries, entriesIn(manifest)...)
		return manifest
	}
	embeddedReplacer{manifest: collect, text: func(content string) string { return content }}.replace(o.JSON, "", 0)
	return entries
}

func namesSecret(text string) bool {
	return strings.Contains(text, "Secret") && secretKind.MatchString(text)
}
