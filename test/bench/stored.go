package main

import (
	"fmt"
	"strings"
	"time"
)

// stored is an object as a server would return it. Its parts are JSON text, as the shapes make millions of them.
type stored struct {
	apiVersion, kind, namespace, name string
	// metadata and body are members, without braces.
	metadata, body string
	entries        []entry
}

// entry is one item of managedFields.
type entry struct {
	manager, operation string
	second             int
	// fields are the members of fieldsV1.
	fields string
}

func timeAt(second int) string {
	return time.Date(2026, 1, 1, 0, 0, second, 0, time.UTC).Format(time.RFC3339)
}

// json returns the object at a resourceVersion.
func (s stored) json(resourceVersion int) string {
	entries := join(len(s.entries), func(i int) string { return s.entries[i].json(s.apiVersion) })
	metadata := members(
		s.identity(),
		fmt.Sprintf(`"uid":%q,"resourceVersion":"%d","creationTimestamp":%q`, s.uid(), resourceVersion, timeAt(-86400)),
		s.metadata,
		`"managedFields":[`+entries+`]`,
	)
	return fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"metadata":{%s},%s}`, s.apiVersion, s.kind, metadata, s.body)
}

// manifest returns the object as its author wrote it.
func (s stored) manifest() string {
	return fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"metadata":{%s},%s}`, s.apiVersion, s.kind, s.identity(), s.body)
}

func (s stored) identity() string {
	if s.namespace == "" {
		return fmt.Sprintf(`"name":%q`, s.name)
	}
	return fmt.Sprintf(`"name":%q,"namespace":%q`, s.name, s.namespace)
}

func (s stored) uid() string { return s.namespace + "-" + s.name }

// ownedBy returns the object as the child of another.
func (s stored) ownedBy(owner stored) stored {
	s.metadata = members(s.metadata, fmt.Sprintf(`"ownerReferences":[{"apiVersion":%q,"kind":%q,"name":%q,"uid":%q,"controller":true}]`,
		owner.apiVersion, owner.kind, owner.name, owner.uid()))
	return s
}

func (e entry) json(apiVersion string) string {
	subresource := ""
	if strings.HasPrefix(e.fields, `"f:status"`) {
		subresource = `,"subresource":"status"`
	}
	return fmt.Sprintf(`{"manager":%q,"operation":%q,"apiVersion":%q,"time":%q,"fieldsType":"FieldsV1","fieldsV1":{%s}%s}`,
		e.manager, e.operation, apiVersion, timeAt(e.second), e.fields, subresource)
}

// members joins those that are not empty.
func members(all ...string) string {
	return join(len(all), func(i int) string { return all[i] })
}

// join separates the parts that are not empty by commas.
func join(count int, part func(int) string) string {
	var out strings.Builder
	for i := range count {
		text := part(i)
		if text != "" && out.Len() > 0 {
			out.WriteByte(',')
		}
		out.WriteString(text)
	}
	return out.String()
}

// numbered repeats a text, with each # as its number.
func numbered(count int, text string) string {
	return join(count, func(i int) string { return strings.ReplaceAll(text, "#", fmt.Sprint(i)) })
}
