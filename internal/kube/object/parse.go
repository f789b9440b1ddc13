package object

import (
	"errors"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// Parse reads an object from valid, compact JSON.
func Parse(text string) (*Object, error) {
	o := &Object{JSON: text}
	in := value.Walk(text)
	for name := range in.Members() {
		switch name {
		case "apiVersion":
			o.APIVersion = scalar(in).Str
		case "kind":
			o.Kind = scalar(in).Str
		case "metadata":
			o.readMetadata(in)
		default:
			o.Sections = append(o.Sections, value.Member{Name: name, JSON: in.Next()})
		}
	}
	switch {
	case o.Kind == "":
		return nil, errors.New("not a Kubernetes object: it has no kind")
	case o.APIVersion == "":
		return nil, errors.New("not a Kubernetes object: it has no apiVersion")
	}
	return o, nil
}

// scalar reads the next value. Its Str is "" for anything but a string. Its String() also takes a number, such as a name that YAML
// has without quotes.
func scalar(in *value.Walker) gjson.Result { return gjson.Parse(in.Next()) }

func (o *Object) readMetadata(in *value.Walker) {
	for name := range in.Members() {
		switch name {
		case "name":
			o.Name = scalar(in).String()
		case "namespace":
			o.Namespace = scalar(in).String()
		case "uid":
			o.UID = scalar(in).Str
		case "resourceVersion":
			o.ResourceVersion = ParseResourceVersion(scalar(in).String())
		case "generation":
			o.Generation = scalar(in).Int()
		case "creationTimestamp":
			o.Created = ParseTime(scalar(in).Str)
		case "deletionTimestamp":
			due := scalar(in).Str
			o.Deleting = due != ""
			o.DeletionDue = ParseTime(due)
		case "generateName":
			o.GenerateName = scalar(in).Str
		case "labels":
			o.Labels = in.Next()
		case "annotations":
			o.Annotations = in.Next()
		case "finalizers":
			o.Finalizers = in.Next()
		case "ownerReferences":
			o.OwnerReferences = in.Next()
		case "managedFields":
			in.EachItem(func() {
				if entry := readEntry(in); entry.Fields != "" {
					o.ManagedFields = append(o.ManagedFields, entry)
				}
			})
		}
	}
}

func readEntry(in *value.Walker) (entry Entry) {
	for name := range in.Members() {
		switch name {
		case "manager":
			entry.Manager = scalar(in).String()
		case "operation":
			entry.Operation = scalar(in).Str
		case "subresource":
			entry.Subresource = scalar(in).Str
		case "apiVersion":
			entry.APIVersion = scalar(in).Str
		case "time":
			entry.Time = ParseTime(scalar(in).Str)
		case "fieldsV1":
			entry.Fields = in.Next()
		}
	}
	return entry
}

// ParseResourceVersion returns a resourceVersion as a number, or 0.
func ParseResourceVersion(text string) uint64 {
	revision, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0
	}
	return revision
}

var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05 Z07:00", time.DateTime,
}

// ParseTime returns a time in UTC, or the zero time. Beside RFC 3339 it takes the forms in which
// other YAML libraries write a time back.
func ParseTime(text string) time.Time {
	if text == "" {
		return time.Time{}
	}
	for _, layout := range timeLayouts {
		if at, err := time.Parse(layout, text); err == nil {
			return at.UTC()
		}
	}
	return time.Time{}
}
