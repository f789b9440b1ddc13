package test

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
)

const widgetSpec = `{type: object, properties: {
  size: {type: integer, default: 3}, big: {type: integer, format: int64}, port: {x-kubernetes-int-or-string: true},
  tags: {type: array, items: {type: string}},
  rules: {type: array, items: {type: object, properties: {host: {type: string}, weight: {type: integer, default: 1}}}},
  selector: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: string}},
  settings: {type: object, additionalProperties: {type: string}},
  members: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name],
            items: {type: object, required: [name], properties: {name: {type: string}, role: {type: string, default: voter}}}}}}`

// generator writes manifests from named choices. A variation makes a few of them anew, so that
// the manifests of one scenario differ as edits do.
type generator struct {
	t                             *rapid.T
	kind, namespace, name, widget string
	choices                       map[string]int
	varying                       bool
}

func newGenerator(t *rapid.T, namespace, name, widgetVersion string) *generator {
	kind := rapid.SampledFrom([]string{"Deployment", "StatefulSet", "Service", "ConfigMap", "Secret", "Widget"}).Draw(t, "kind")
	return &generator{t: t, kind: kind, namespace: namespace, name: name, widget: widgetVersion, choices: map[string]int{}}
}

func (g *generator) variation() *unstructured.Unstructured {
	varied := *g
	varied.varying = true
	return varied.manifest()
}

// pick returns one option; "" leaves the field out.
func (g *generator) pick(name string, options ...string) string {
	choice, known := g.choices[name]
	if !known || g.varying && rapid.IntRange(0, 4).Draw(g.t, "vary "+name) == 3 {
		choice = rapid.IntRange(0, len(options)-1).Draw(g.t, name)
	}
	if !known {
		g.choices[name] = choice
	}
	return options[choice]
}

func (g *generator) field(name string, values ...string) string {
	if value := g.pick(name, append([]string{""}, values...)...); value != "" {
		return name[strings.LastIndexByte(name, '/')+1:] + ": " + value + ", "
	}
	return ""
}

// some writes a list of some of the items, in one of two orders.
func (g *generator) some(name string, item func(string) string, names ...string) string {
	list := ""
	reversed := g.pick(name+" order", "", "reversed") != ""
	for _, itemName := range names {
		if g.pick(name+"/"+itemName, "yes", "") == "" {
			continue
		}
		if reversed {
			list = item(itemName) + ", " + list
		} else {
			list += item(itemName) + ", "
		}
	}
	if list == "" {
		return ""
	}
	return name[strings.LastIndexByte(name, '/')+1:] + ": [" + list + "], "
}

// entries writes a map, or nothing if none of its keys is chosen.
func (g *generator) entries(name string, values ...string) string {
	members := g.field(name+"/a", values...) + g.field(name+"/b.c", values...)
	if members == "" {
		return ""
	}
	return name[strings.LastIndexByte(name, '/')+1:] + ": {" + members + "}, "
}

func (g *generator) container(name string) string {
	return "{name: " + name + ", image: " + g.pick(name+"/image", `"app:1"`, `"app:2"`) + ", " +
		g.field(name+"/args", "[a, b]", "[b, a]", "[]") +
		g.field(name+"/imagePullPolicy", "Always", "IfNotPresent") +
		g.field(name+"/resources", "{limits: {cpu: 1000m}}", `{limits: {cpu: "1", memory: 1.5Gi}}`, "{requests: {cpu: 0.5}}") +
		g.field(name+"/livenessProbe", "{httpGet: {port: 80}}", "{httpGet: {port: http}, periodSeconds: 5}") +
		g.field(name+"/securityContext", "{privileged: false}", "{runAsUser: 0}") +
		g.some(name+"/env", func(variable string) string {
			return "{name: " + variable + ", " + g.field(name+"/"+variable+"/value", "x", `""`, `"1"`) + "}"
		}, "A", "B") +
		g.some(name+"/ports", func(port string) string { return "{containerPort: " + port + "}" }, "53", "53, protocol: UDP") + "}"
}

func (g *generator) workload() string {
	containers := g.container("app") + ", "
	if g.pick("sidecar", "", "yes") != "" {
		containers += g.container("sidecar")
	}
	return g.field("replicas", "1", "3", "0") + g.field("minReadySeconds", "0", "5") + g.field("revisionHistoryLimit", "10", "2") +
		"selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}, " + g.entries("pod/annotations", "x", "z") + "}, spec: {" +
		g.entries("nodeSelector", "x", "z") + g.field("serviceAccountName", "one", "two") + g.field("tolerations", "[{operator: Exists}]", "[]") +
		g.some("volumes", func(name string) string {
			return "{name: " + name + ", configMap: {name: " + g.pick(name, "x", "z") + "}}"
		}, "one", "two") +
		"containers: [" + containers + "]}}"
}

func (g *generator) manifest() *unstructured.Unstructured {
	apiVersion, body := "v1", ""
	switch g.kind {
	case "Deployment":
		apiVersion, body = "apps/v1", "spec: {"+g.field("paused", "false", "true")+g.field("strategy", "{type: Recreate}", "{rollingUpdate: {maxSurge: 2}}", `{rollingUpdate: {maxSurge: "50%"}}`)+g.workload()+"}"
	case "StatefulSet":
		claim := "[{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}}]"
		apiVersion, body = "apps/v1", "spec: {serviceName: web, "+g.field("volumeClaimTemplates", fmt.Sprintf(claim, "1Gi"), fmt.Sprintf(claim, "1024Mi"), fmt.Sprintf(claim, "2Gi"))+g.workload()+"}"
	case "Service":
		ports := g.some("ports", func(port string) string {
			return fmt.Sprintf("{name: p%s, port: %[1]s, %s}", port, g.field(port+"/targetPort", "8080", "http"))
		}, "80", "443")
		body = "spec: {" + g.field("type", "ClusterIP", "NodePort") + g.field("sessionAffinity", "None", "ClientIP") + g.entries("selector", "x", "z") +
			"ports: [{name: admin, port: 9}, " + strings.TrimSuffix(strings.TrimPrefix(ports, "ports: ["), "], ") + "]}"
	case "ConfigMap":
		body = g.entries("data", "x", `""`, `"one\ntwo\n"`)
	case "Secret":
		body = g.entries("data", "eA==", "eg==") + g.entries("stringData", "x", "z")
	case "Widget":
		apiVersion, body = g.widget, "spec: {port: "+g.pick("port", "80", `"80"`)+", "+g.field("size", "3", "5")+g.field("big", "9007199254740992", "9007199254740993")+
			g.field("tags", "[a, b]", "[b, a]", "[]")+g.field("rules", "[{host: a}]", "[{host: a, weight: 1}]", "[{host: a, weight: 2}]")+
			g.entries("selector", "x", "z")+g.entries("settings", "x", "z")+
			g.some("members", func(name string) string {
				return "{name: " + name + ", " + g.field(name+"/role", "voter", "learner") + "}"
			}, "one", "two")+"}"
	}
	return parse("{apiVersion: %s, kind: %s, metadata: {namespace: %s, name: %s, %s}, %s}", apiVersion, g.kind, g.namespace, g.name,
		g.entries("labels", "x", "z")+g.entries("annotations", "x", "z"), body)
}
