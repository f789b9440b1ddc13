// Package redact keeps credentials from leaving the program. It works in two steps.
//
// On the way in, [Redactor.Observation] replaces the values of Secrets by stand-ins, so that no rule sees them, and learns which
// values are credentials. On the way out, [Hide] replaces those wherever else they turn up, along with whatever has the format of a
// credential, or stands under a name such as "password". It comes last so that the order of reading does not matter, and so that the
// rules judge the real values.
//
// A stand-in reads <value N> on the way in, and <hidden N> on the way out. Equal values get equal stand-ins, so a change still shows.
package redact

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// notBase64 ends the stand-in of a value under data that the server could not decode.
const notBase64 = ", not base64>"

// releasePrefix starts the name of each Secret or ConfigMap in which Helm stores a release.
const releasePrefix = "sh.helm.release.v1."

// minEmbeddedLength is the length of the shortest value that is searched for inside other text. Shorter ones occur there by chance.
const minEmbeddedLength = 6

var (
	standIn       = regexp.MustCompile(`^<value \d+>$`)
	quotedStandIn = regexp.MustCompile(`"<value \d+(?:, not base64)?>\\*"`)

	publicSections = []string{"apiVersion", "kind", "type", "immutable"}
	publicMetadata = []string{
		"name", "generateName", "namespace", "uid", "resourceVersion", "generation", "selfLink", "creationTimestamp",
		"deletionTimestamp", "deletionGracePeriodSeconds", "labels", "finalizers", "ownerReferences", "managedFields",
	}
	// These annotations hold a copy or a hash of the content in a form of their own.
	copyAnnotation = regexp.MustCompile(`(?i)last-applied|/applied$|/original|token-secret\.value|hash|checksum|digest`)
)

// Redactor numbers values in the order it meets them. The zero value is ready; it is not safe
// for concurrent use.
type Redactor struct {
	// numbers gives the N of <value N>. Its field must be set to the key of a value before that value is numbered.
	numbers numbering
	// embeddedPaths has the paths at which the object embeddingKey has had a Secret inside it.
	embeddingKey  object.Key
	embeddedPaths map[string]bool

	// known has the values to hide anywhere, and words those to hide where they stand alone. placed has those to hide only under
	// the key that they were found under. learned counts the values that have been learned.
	known         mask
	words, placed words
	learned       int
	// spared has the names that stay readable even if a Secret has the same value, one on each line.
	spared string
	// releaseOf has the Helm release of each object. A release's values are hidden in the findings on its objects.
	releaseOf   map[object.Key]*Release
	allReleases []*Release

	// partsRead has the checksums of the parts of objects that there is no more to learn from.
	partsRead map[uint64]bool

	// standIns gives the N of <hidden N>.
	standIns standIns
	// textFields has, for each struct, the fields that Hide looks at.
	textFields map[reflect.Type][]reflect.StructField
}

// IsSecret reports whether an object is a Secret. It also accepts a kind in the wrong case, and a ConfigMap in which Helm
// stores a release, because their content is just as secret.
func IsSecret(o *object.Object) bool {
	if isReleaseConfigMap(o.Ref()) {
		return true
	}
	return strings.EqualFold(o.Kind, "Secret") && (o.Group() == "" || o.Get("data").Exists() || o.Get("stringData").Exists())
}

// isReleaseConfigMap goes by the name, which is all that a refused write shows.
func isReleaseConfigMap(ref report.ObjectRef) bool {
	return ref.Kind == "ConfigMap" && strings.HasPrefix(ref.Name, releasePrefix)
}

// HasStandIns reports whether o has been redacted, as in a recording.
func HasStandIns(o *object.Object) bool {
	if IsSecret(o) {
		return strings.Contains(o.Get("data").Raw, `"<value `)
	}
	return HoldsStandIn(o.JSON) || hiddenForm.MatchString(o.JSON)
}

// HoldsStandIn reports whether a JSON value is or has a stand-in, and so is not fit to be pasted or validated.
func HoldsStandIn(text string) bool { return quotedStandIn.MatchString(text) }

// NotBase64 lists the keys under data of a redacted Secret whose values the server cannot decode.
func NotBase64(o *object.Object) (keys []string) {
	if !IsSecret(o) {
		return nil
	}
	for _, member := range value.Members(o.Get("data").Raw) {
		if strings.HasSuffix(value.Text(member.JSON), notBase64) {
			keys = append(keys, member.Name)
		}
	}
	return keys
}

// Observation learns from an observation, and replaces the values of Secrets in it, in place.
func (r *Redactor) Observation(seen *object.Observation) {
	o := seen.Object
	r.Learn(o)
	if seen.Refusal != nil {
		r.learnRequest(&seen.Refusal.Write)
		r.learnText(seen.Refusal.Message)
	}
	// This drops the body of a refused write to a Secret, and whatever the server's message may quote of it.
	refusal(seen.Refusal)
	switch {
	case o == nil:
	case o.IsEvent():
		seen.Object = r.event(o)
	default:
		r.version(seen)
	}
	if seen.Write == nil {
		return
	}
	// A patch that stores nothing can hold values that the object does not.
	if o == nil || seen.Write.Verb == "patch" {
		r.learnRequest(seen.Write)
	}
	// The object was redacted or is a Secret, so the body of the request may have the same values in clear.
	if seen.Object != o || isSecretRef(seen.Write.Target) {
		seen.Write.Request = ""
	}
	// The numbers of a deleted object's values may be forgotten. The server answers most deletes with no object, so version misses them.
	if seen.Write.Verb == "delete" && o == nil {
		r.numbers.release(object.KeyOf(seen.Write.Target))
	}
}

// version puts stand-ins into one version of an object, and keeps their numbers for comparison with its later versions.
func (r *Redactor) version(seen *object.Observation) {
	o := seen.Object
	key := object.KeyOf(o.Ref())
	seen.Object = r.Object(o)
	if seen.Object != o {
		holder := r.numbers.hold(key)
		// read says that the Secret's values are known. Until then, the messages of the Events about it are withheld.
		holder.read = holder.read || len(entriesOf(o)) > 0
	}
	if seen.Deleted {
		r.numbers.release(key)
	}
}

// Object returns o, or its copy with stand-ins if it is a Secret or has one inside it.
func (r *Redactor) Object(o *object.Object) *object.Object {
	if o == nil {
		return nil
	}
	if !IsSecret(o) {
		return r.hideEmbedded(o)
	}
	redacted, err := object.Parse(r.secret(o.JSON, nil))
	if err != nil {
		return object.Named(o.Ref())
	}
	return redacted
}

// secret hides all but the known public parts, so a misspelt or misplaced stringData is covered.
// For the copy in an annotation, around has the values of the Secret that holds it.
func (r *Redactor) secret(text string, around []string) string {
	members := value.Members(text)
	var hidden []string
	for i, member := range members {
		if member.Name != "metadata" && !isPublic(publicSections, member) {
			members[i].JSON = r.hide(member.JSON, member.Name == "data", &hidden)
		}
	}
	for i, member := range members {
		if member.Name == "metadata" {
			stored := value.Field(member.JSON, "uid") != ""
			// A stored Secret always has a type. Without type and values, only its metadata was fetched.
			metadataOnly := stored && len(hidden) == 0 && value.Find(members, "type") == ""
			// A copy in an annotation, such as last-applied, can have the values from before a rotation.
			earlier := plainAndEncoded(contents(earlierEntries(member.JSON))...)
			known := slices.Concat(hidden, around, earlier)
			members[i].JSON = r.metadata(member.JSON, known, metadataOnly)
		}
	}
	return value.Map(members)
}

func isPublic(names []string, member value.Member) bool { return slices.Contains(names, member.Name) }

// metadata hides the labels and annotations that repeat a value of the Secret. If a stored Secret came without its content, a
// copy of a value cannot be recognised, so it hides every annotation.
func (r *Redactor) metadata(text string, hidden []string, metadataOnly bool) string {
	members := value.Members(text)
	for i, member := range members {
		switch {
		case member.Name == "annotations" && value.IsMap(member.JSON):
			annotations := value.Members(member.JSON)
			for j, annotation := range annotations {
				annotations[j].JSON = r.annotation(annotation, hidden, metadataOnly)
			}
			members[i].JSON = value.Map(annotations)
		case member.Name == "labels" && value.IsMap(member.JSON):
			members[i].JSON = r.labels(member.JSON, hidden)
		case !isPublic(publicMetadata, member):
			members[i].JSON = r.hide(member.JSON, false, &hidden)
		}
	}
	return value.Map(members)
}

// labels hides those that repeat a value. An ordinary word, such as a user's name, is more likely the app's name too.
func (r *Redactor) labels(text string, hidden []string) string {
	labels := value.Members(text)
	for i, label := range labels {
		repeats := func(secret string) bool { return isDistinctive(secret) && strings.Contains(label.JSON, secret) }
		if slices.ContainsFunc(hidden, repeats) {
			r.numbers.field = label.Name
			labels[i].JSON = value.Quote(r.standInFor(value.Text(label.JSON)))
		}
	}
	return value.Map(labels)
}

// annotation returns the JSON value to show for an annotation of a Secret. last-applied is redacted like the Secret itself. Any other
// annotation is replaced whole if it may repeat one of the hidden values.
func (r *Redactor) annotation(annotation value.Member, hidden []string, metadataOnly bool) string {
	r.numbers.field = annotation.Name
	text := strings.TrimSpace(value.Text(annotation.JSON))
	if annotation.Name == object.LastApplied && value.IsMap(text) && gjson.Valid(text) {
		return value.Quote(r.secret(string(pretty.Ugly([]byte(text))), hidden))
	}
	embeds := func(secret string) bool {
		inURL := strings.Contains(text, url.QueryEscape(secret)) || strings.Contains(text, url.PathEscape(secret))
		return len(secret) >= minEmbeddedLength && (strings.Contains(text, secret) || inURL)
	}
	known := len(text) >= minEmbeddedLength && r.numbers.knows(text)
	// JSON with a key such as data or stringData may be a copy too, whatever the annotation is called.
	isCopy := copyAnnotation.MatchString(annotation.Name) || strings.Contains(strings.ToLower(text), `data"`)
	repeatsValue := known || slices.ContainsFunc(hidden, embeds) || r.known.isIn(text)
	if metadataOnly || isCopy || repeatsValue {
		return value.Quote(r.standInFor(text))
	}
	return annotation.JSON
}

// hide replaces each value in a JSON text. It keeps the JSON type, because a wrong type is something to report.
// encoded means that the strings are in base64. Each string that it replaces is appended to hidden.
func (r *Redactor) hide(text string, encoded bool, hidden *[]string) string {
	switch {
	case value.IsMap(text):
		members := value.Members(text)
		for i := range members {
			r.numbers.field = members[i].Name
			members[i].JSON = r.hide(members[i].JSON, encoded, hidden)
		}
		return value.Map(members)
	case value.IsList(text):
		return "[]"
	case text == "null":
		return text
	case text == "true" || text == "false":
		return "false"
	case !value.IsString(text):
		return "0"
	}
	content := value.Text(text)
	if encoded && !standIn.MatchString(content) {
		decoded, err := base64.StdEncoding.DecodeString(content)
		if err != nil {
			*hidden = append(*hidden, content)
			return value.Quote(strings.TrimSuffix(r.standInFor(content), ">") + notBase64)
		}
		content = string(decoded)
	}
	*hidden = append(*hidden, plainAndEncoded(content)...)
	return value.Quote(r.standInFor(content))
}

func (r *Redactor) standInFor(content string) string {
	return fmt.Sprintf("<value %d>", r.numbers.numberOf(content))
}
