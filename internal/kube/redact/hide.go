package redact

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	commandLeftOut    = "The command is left out, because it would show a credential."
	snippetHasStandIn = "Replace <hidden N> with the real value."
)

// Hide returns a copy of data in which each credential is replaced by <hidden N>. The data is a string, an error, an observation, a
// report or any part of one.
//
// It goes through the fields by reflection, so that a field that is added to a report is covered without a change here.
func Hide[T any](r *Redactor, data T) T { return hideWith(&hider{Redactor: r}, data) }

// HideAgain is for an observation that passed Hide before the Redactor learned more. It returns what Hide would now return for the
// original. So two equal versions stay equal, even if one of them was hidden earlier than the other.
func HideAgain(r *Redactor, seen *object.Observation) *object.Observation {
	return hideWith(&hider{Redactor: r, again: true}, seen)
}

// hideWith runs a hider over data. Each string ends up in hider.text, which takes two hints. ordinary says that no name of a key
// suggests a credential. hideWords also hides the known values that could be ordinary words, and keepWords leaves those.
func hideWith[T any](h *hider, data T) T {
	// Outside a finding, a server or a library can quote the manifest of any release.
	h.releases = h.allReleases
	if hidden, changed := h.value(reflect.ValueOf(&data).Elem()); changed {
		reflect.ValueOf(&data).Elem().Set(hidden)
	}
	return data
}

// hiddenError is an error with a redacted text. errors.Is still matches its cause.
type hiddenError struct {
	text  string
	cause error
}

func (e hiddenError) Error() string        { return e.text }
func (e hiddenError) Is(target error) bool { return errors.Is(e.cause, target) }

// nameFields are the fields that hold a name or one of the program's own words. Programs match on them.
var nameFields = strings.Fields("ID CausedBy HeadlineOf Rule Verdict User Tool Operation Subresource Verb Resource " +
	"ResourceVersion UID Context Cluster Namespace Name Pods File Type Method Engine Role Release Status LatestStatus Group Kind")

// programFields hold the name that a client gives itself. Most take it from their user agent, which can have a token in it.
var programFields = []string{"Manager", "Managers", "Program"}

// value returns a redacted copy of v if there is something to hide. Most data has nothing to hide, and is not copied.
func (h *hider) value(v reflect.Value) (hidden reflect.Value, changed bool) {
	switch v.Type() {
	case reflect.TypeFor[report.ObjectRef](), reflect.TypeFor[time.Time]():
		return v, false
	case reflect.TypeFor[string]():
		return ifChanged(v, h.text(v.String(), ordinary, hideWords))
	case reflect.TypeFor[json.RawMessage]():
		text := string(v.Bytes())
		if masked := h.field(text); masked != text {
			return reflect.ValueOf(json.RawMessage(masked)), true
		}
		return v, false
	case reflect.TypeFor[error]():
		err, _ := v.Interface().(error)
		return h.error(err)
	case reflect.TypeFor[*object.Object]():
		o, _ := v.Interface().(*object.Object)
		masked := h.object(o)
		return reflect.ValueOf(masked), masked != o
	case reflect.TypeFor[report.Finding]():
		f, _ := v.Interface().(report.Finding)
		return h.finding(f)
	case reflect.TypeFor[report.FieldStream]():
		stream, _ := v.Interface().(report.FieldStream)
		return reflect.ValueOf(h.stream(stream)), stream != nil
	case reflect.TypeFor[report.Report]():
		whole, _ := v.Interface().(report.Report)
		h.prepare(whole)
	}
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		return h.fields(v)
	case kind == reflect.Slice:
		return eachItem(v, h.value)
	case kind == reflect.Map:
		return h.entries(v)
	case kind == reflect.Pointer && !v.IsNil():
		if target, changed := h.value(v.Elem()); changed {
			return copyOf(target).Addr(), true
		}
	}
	return v, false
}

// stream hides each part when the part is produced. So it uses the Redactor after Hide has returned.
func (h *hider) stream(parts report.FieldStream) report.FieldStream {
	later := *h
	return func(yield func([]report.Field) bool) {
		for part := range parts {
			if !yield(hideWith(&later, part)) {
				return
			}
		}
	}
}

func ifChanged(v reflect.Value, text string) (hidden reflect.Value, changed bool) {
	if text == v.String() {
		return v, false
	}
	return reflect.ValueOf(text), true
}

func copyOf(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}

// eachItem passes each item of a slice through hide. It copies the slice when the first item changes.
func eachItem(list reflect.Value, hide func(reflect.Value) (reflect.Value, bool)) (hidden reflect.Value, changed bool) {
	hidden = list
	for i := range list.Len() {
		item, differs := hide(list.Index(i))
		if !differs {
			continue
		}
		if !changed {
			hidden = reflect.AppendSlice(reflect.MakeSlice(list.Type(), 0, list.Len()), list)
			changed = true
		}
		hidden.Index(i).Set(item)
	}
	return hidden, changed
}

func (h *hider) entries(v reflect.Value) (hidden reflect.Value, changed bool) {
	hidden = reflect.MakeMap(v.Type())
	for key, item := range v.Seq2() {
		item, differs := h.value(item)
		hidden.SetMapIndex(key, item)
		changed = changed || differs
	}
	return hidden, changed
}

// fields goes through a struct. Its fields Object and Path say what the ones after them are about.
func (h *hider) fields(v reflect.Value) (hidden reflect.Value, changed bool) {
	outer := h.scope
	defer func() { h.scope = outer }()
	hidden = v
	for _, field := range h.fieldsOf(v.Type()) {
		item, differs := h.member(field.Name, v.Field(field.Index[0]))
		if !differs {
			continue
		}
		if !changed {
			hidden = copyOf(v)
			changed = true
		}
		hidden.Field(field.Index[0]).Set(item)
	}
	return hidden, changed
}

// fieldsOf returns the fields of a struct that Hide looks at. It leaves out names, and the command that a report is from.
func (r *Redactor) fieldsOf(t reflect.Type) []reflect.StructField {
	if r.textFields == nil {
		r.textFields = map[reflect.Type][]reflect.StructField{}
	}
	if _, known := r.textFields[t]; !known {
		r.textFields[t] = lists.Filter(reflect.VisibleFields(t), func(field reflect.StructField) bool {
			isOwnCommand := t == reflect.TypeFor[report.Report]() && field.Name == "Command"
			isText := field.Type.Kind() == reflect.String || field.Type == reflect.TypeFor[[]string]()
			// A client without a user goes by the name of its program, which can have a token in it.
			isClientName := t == reflect.TypeFor[report.Client]() && field.Name == "Name"
			isName := isText && slices.Contains(nameFields, field.Name) && !isClientName
			// The fields of an embedded struct are reached through that struct.
			return len(field.Index) == 1 && field.IsExported() && !isName && !isOwnCommand
		})
	}
	return r.textFields[t]
}

// member hides one field of a struct, in the way that its name calls for. An ObjectRef or a Path also sets the scope for the fields
// after it: h.names has the names that are visible anyway and so are not hidden, and h.path says where JSON values lie.
func (h *hider) member(name string, v reflect.Value) (hidden reflect.Value, changed bool) {
	isText := v.Kind() == reflect.String
	switch {
	case v.Type() == reflect.TypeFor[report.ObjectRef]():
		ref, _ := v.Interface().(report.ObjectRef)
		h.names += "\n" + namesOf(ref)
	case isText && name == "Path":
		h.path = v.String()
		return h.inPath(v)
	case isText && name == "Request" && holdsJSON(v.String()):
		return ifChanged(v, h.json(v.String(), "", ordinary))
	case isText && name == "Command":
		// A command with a stand-in would write the stand-in to the cluster, so the command is dropped.
		if strings.Contains(h.text(v.String(), ordinary, hideWords), hiddenStart) {
			return ifChanged(v, "")
		}
		return v, false
	case name == "Paths", name == "Levels":
		return h.inPath(v)
	case slices.Contains(programFields, name) && (isText || v.Type() == reflect.TypeFor[[]string]()):
		return h.inName(v)
	}
	return h.value(v)
}

// inName hides the credentials in a name or a list of names. An ordinary word stays, even if a Secret has the same word.
func (h *hider) inName(v reflect.Value) (hidden reflect.Value, changed bool) {
	if v.Kind() == reflect.String {
		return ifChanged(v, h.text(v.String(), ordinary, keepWords))
	}
	return eachItem(v, h.inName)
}

// inPath hides the credentials in a path or a list of paths. The key of an item can be a credential.
func (h *hider) inPath(v reflect.Value) (hidden reflect.Value, changed bool) {
	if v.Kind() == reflect.String {
		return ifChanged(v, h.text(v.String(), ordinary, keepWords))
	}
	list := pathList{v.Pointer(), v.Len()}
	if h.harmless[list] {
		return v, false
	}
	hidden, changed = eachItem(v, h.inPath)
	if h.harmless != nil && !changed {
		h.harmless[list] = true
	}
	return hidden, changed
}

// pathList identifies a slice of paths in h.harmless. Many objects share one such slice, so one with nothing to hide is checked only once.
type pathList struct {
	start  uintptr
	length int
}

func (h *hider) error(err error) (hidden reflect.Value, changed bool) {
	if err == nil {
		return reflect.Value{}, false
	}
	text := h.text(err.Error(), ordinary, hideWords)
	return reflect.ValueOf(hiddenError{text, err}), text != err.Error()
}

func (h *hider) object(o *object.Object) *object.Object {
	if o == nil {
		return nil
	}
	// Read the names from the JSON, because a recording passes objects whose other fields are not filled in.
	names := gjson.GetMany(o.JSON, "metadata.name", "metadata.namespace")
	h.names += "\n" + names[0].Str + "\n" + names[1].Str
	return edited(o, h.json(o.JSON, "", ordinary))
}

// prepare reads the whole report before any part is hidden. It notes the names that are shown anyway, and the values that replace
// a credential of a Helm release.
func (h *hider) prepare(whole report.Report) {
	h.harmless = map[pathList]bool{}
	h.shown = map[string]bool{}
	// A Secret often has the name of a service account as its user name.
	for _, client := range whole.Clients {
		if namespace, name, isAccount := object.ServiceAccountOf(client.User); isAccount {
			h.shown[namespace], h.shown[name] = true, true
		}
	}
	for _, f := range whole.Findings {
		for _, ref := range slices.Concat([]report.ObjectRef{f.Object}, f.Affects, f.Evidence.Sources) {
			h.shown[ref.Name] = true
			h.shown[ref.Namespace] = true
		}
		if release := h.releaseOf[object.KeyOf(f.Object)]; release != nil {
			release.learnReplacements(f)
		}
	}
}

// finding hides the credentials in a finding, and adds a note wherever that has changed a fix.
func (h *hider) finding(f report.Finding) (hidden reflect.Value, changed bool) {
	outer := h.scope
	defer func() { h.scope = outer }()
	h.scope = scope{names: namesIn(f), path: f.Path, evidence: &words{certain: true}}
	if release := h.releaseOf[object.KeyOf(f.Object)]; release != nil {
		h.releases = []*Release{release}
	}
	// The first pass only fills h.evidence with the values that it hides. The second then hides those in the finding's sentences too.
	h.value(reflect.ValueOf(f.Evidence))
	hidden, changed = h.fields(reflect.ValueOf(f))
	if !changed {
		return hidden, false
	}
	masked, _ := hidden.Interface().(report.Finding)
	for i, fix := range masked.Fixes {
		if fix.Command != f.Fixes[i].Command {
			masked.Fixes[i].Summary = plain.Join(" ", fix.Summary, commandLeftOut)
		}
		if fix.Snippet != f.Fixes[i].Snippet {
			masked.Fixes[i].Summary = plain.Join(" ", masked.Fixes[i].Summary, snippetHasStandIn)
		}
	}
	if len(h.releases) > 0 {
		masked.Evidence.Notes = append(slices.Clip(masked.Evidence.Notes), releaseNote)
	}
	return reflect.ValueOf(masked), true
}
