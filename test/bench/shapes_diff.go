package main

import (
	"fmt"
	"strconv"
	"strings"
)

// diffShape is a live object and a manifest that differ in many places.
type diffShape struct {
	name string
	// finds is a rule that diff must report.
	finds string
	sides func(size int) (live, manifest stored)
}

const diffShapeSize = 500

var diffShapes = []diffShape{
	{"reworded descriptions of a CRD", "drift", changed(describedCRD)},
	{"changed keys", "drift", changed(keys)},
	{"changed keys of a Secret", "drift", changed(secretKeys)},
	{"changed keys, applied client-side", "drift", changed(clientSideKeys)},
	{"changed variables", "drift", changed(variables)},
	{"changed arguments", "drift", changed(arguments)},
	{"changed lines of a text", "drift", changed(lines)},
	{"removed keys", "pending-removal", removed(keys)},
	{"removed keys, applied client-side", "pending-removal", removed(clientSideKeys)},
	{"removed variables", "pending-removal", removed(variables)},
	{"added variables", "drift", func(size int) (live, manifest stored) { return variables(1, "old"), variables(size, "old") }},
	{"variables that someone else changed", "drift", takenVariables},
	{"changed keys, written by updates", "drift", changed(updatedKeys)},
	{"changed keys of an immutable ConfigMap", "immutable-field", changed(immutableKeys)},
	{"changed ports, written by updates", "drift", changed(updatedPorts)},
	{"removed keys that another manager holds", "stuck-removal", removed(sharedKeys)},
	{"keys added by hand", "unmanaged-field", editedKeys},
	{"values of the wrong type", "rejected-manifest", wrongTypes},
	{"unknown fields", "unknown-field", unknownFields},
}

func changed(build func(size int, word string) stored) func(int) (live, manifest stored) {
	return func(size int) (live, manifest stored) { return build(size, "old"), build(size, "new") }
}

func removed(build func(size int, word string) stored) func(int) (live, manifest stored) {
	return func(size int) (live, manifest stored) { return build(size, "old"), build(1, "old") }
}

func applied(fields string) []entry { return []entry{{"gitops", "Apply", 0, fields}} }

func describedCRD(size int, word string) stored {
	properties := numbered(size, `"field#":{"type":"string","description":"`+strings.Repeat("This is the "+word+" wording. ", 5)+`"}`)
	return stored{
		apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", name: "manuals.example.com",
		body: `"spec":{"group":"example.com","scope":"Namespaced","names":{"plural":"manuals","kind":"Manual"},` +
			`"versions":[{"name":"v1","served":true,"storage":true,` +
			`"schema":{"openAPIV3Schema":{"type":"object","properties":{` + properties + `}}}}]}`,
		entries: applied(`"f:spec":{"f:group":{},"f:names":{"f:kind":{},"f:plural":{}},"f:scope":{},"f:versions":{}}`),
	}
}

func keys(size int, word string) stored {
	return configMap("shop", "settings", numbered(size, `"key-#":"`+word+`A"`), applied(`"f:data":{`+numbered(size, `"f:key-#":{}`)+`}`))
}

// secretKeys relies on the values of keys being base64.
func secretKeys(size int, word string) stored {
	o := keys(size, word)
	o.kind = "Secret"
	return o
}

func clientSideKeys(size int, word string) stored {
	const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"
	o := keys(size, word)
	o.metadata = fmt.Sprintf(`"annotations":{%q:%s}`, lastApplied, strconv.Quote(o.manifest()))
	fields := members(o.entries[0].fields, `"f:metadata":{"f:annotations":{"f:`+lastApplied+`":{}}}`)
	o.entries = []entry{{"kubectl-client-side-apply", "Update", 0, fields}}
	return o
}

func lines(size int, word string) stored {
	return configMap("shop", "settings", `"text":"`+numbered(size, `line # is `+word+`\n`)+`"`, applied(`"f:data":{"f:text":{}}`))
}

func inContainer(fields string) string {
	return `"f:spec":{"f:template":{"f:spec":{"f:containers":{"k:{\"name\":\"app\"}":{` + fields + `}}}}}`
}

// webDeployment has one container, with these members and fields beside its name and image.
func webDeployment(container, fields string) stored {
	return stored{
		apiVersion: "apps/v1", kind: "Deployment", namespace: "shop", name: "web",
		body: `"spec":{"selector":{"matchLabels":{"app":"web"}},"template":{"metadata":{"labels":{"app":"web"}},` +
			`"spec":{"containers":[{` + members(`"name":"app","image":"app:1"`, container) + `}]}}}`,
		entries: applied(inContainer(members(`".":{},"f:image":{},"f:name":{}`, fields))),
	}
}

func variableFields(size int, fields string) string {
	return `"f:env":{` + numbered(size, `"k:{\"name\":\"V#\"}":{`+fields+`}`) + `}`
}

func variables(size int, word string) stored {
	env := `"env":[` + numbered(size, `{"name":"V#","value":"`+word+`"}`) + `]`
	return webDeployment(env, variableFields(size, `".":{},"f:name":{},"f:value":{}`))
}

func arguments(size int, word string) stored {
	return webDeployment(`"args":[`+numbered(size, `"--flag#=`+word+`"`)+`]`, `"f:args":{}`)
}

func takenVariables(size int) (live, manifest stored) {
	live = variables(size, "old")
	live.entries = webDeployment("", variableFields(size, `".":{},"f:name":{}`)).entries
	live.entries = append(live.entries, entry{"tuner", "Update", 5, inContainer(variableFields(size, `"f:value":{}`))})
	return live, variables(size, "new")
}

// unknownFields are fewer, as each takes a search of the schema for what was meant.
func unknownFields(size int) (live, manifest stored) {
	return webDeployment("", ""), webDeployment(`"env":[`+numbered(size/5, `{"name":"V#","valeu":"new"}`)+`]`, "")
}

func wrongTypes(size int) (live, manifest stored) {
	return webDeployment("", ""), webDeployment(`"env":[`+numbered(size, `{"name":"V#","value":#}`)+`]`, "")
}

func updatedKeys(size int, word string) stored {
	o := keys(size, word)
	o.entries[0].operation = "Update"
	return o
}

func immutableKeys(size int, word string) stored {
	o := keys(size, word)
	o.body += `,"immutable":true`
	return o
}

func sharedKeys(size int, word string) stored {
	o := keys(size, word)
	o.entries = append(o.entries, entry{"tuner", "Apply", 5, o.entries[0].fields})
	return o
}

func editedKeys(size int) (live, manifest stored) {
	live, manifest = keys(1, "old"), keys(1, "old")
	live.body = `"data":{"key-0":"oldA",` + numbered(size, `"extra-#":"x"`) + `}`
	live.entries = append(live.entries, entry{"kubectl-edit", "Update", 5, `"f:data":{` + numbered(size, `"f:extra-#":{}`) + `}`})
	return live, manifest
}

// updatedPorts is a Service for a range of ports, as media servers have.
func updatedPorts(size int, word string) stored {
	ports := numbered(size, `{"name":"`+word+`-#","port":1#,"protocol":"UDP","targetPort":1#}`)
	fields := numbered(size, `"k:{\"port\":1#,\"protocol\":\"UDP\"}":{".":{},"f:name":{},"f:port":{},"f:protocol":{},"f:targetPort":{}}`)
	return stored{
		apiVersion: "v1", kind: "Service", namespace: "shop", name: "media", body: `"spec":{"ports":[` + ports + `]}`,
		entries: []entry{{"helm", "Update", 0, `"f:spec":{".":{},"f:ports":{` + fields + `}}`}},
	}
}
