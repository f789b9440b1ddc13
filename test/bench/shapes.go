package main

import (
	"fmt"
	"strconv"
	"strings"
)

// turns is how often the objects of a shape change: enough for each rule to report.
const turns = 10

// shape is saved data that is large in one way.
type shape struct {
	name string
	size int
	// finds is a rule that scan must report, or "" if it must report no problem.
	finds string
	write func(out *dump, size int)
}

var shapes = []shape{
	{"quiet pods", 5000, "", quietPods},
	{"fights", 1000, "manager-ping-pong", manyFights},
	{"namespaces with the same fight", 1000, "manager-ping-pong", tenants},
	{"dependents of one fight", 1000, "manager-ping-pong", dependents},
	{"children of one owner, in fights", 1000, "manager-ping-pong", children},
	{"objects of one Application, in fights", 500, "manager-ping-pong", deployedFights},
	{"contested keys", 1000, "manager-ping-pong", contestedKeys},
	{"contested list items", 1000, "manager-ping-pong", contestedItems},
	{"reordered list items", 1000, "value-oscillation", reorderedItems},
	{"list items that come and go", 1000, "value-oscillation", passingItems},
	{"flapping conditions", 1000, "condition-flapping", flappingConditions},
	{"contested lines of a text", 1000, "manager-ping-pong", contestedLines},
	{"Events on as many pods", 10_000, "", func(out *dump, size int) { events(out, size, size) }},
	{"Events on one pod", 5000, "", func(out *dump, size int) { events(out, size, 1) }},
	{"audited writes", 5000, "manager-ping-pong", auditedWrites},
}

func either(turn int, even, odd string) string { return [2]string{even, odd}[turn%2] }

// inTurn is the entry of whichever of two managers has its turn.
func inTurn(turn int, fields string) []entry {
	return []entry{{either(turn, "gitops", "tuner"), "Update", 5 * turn, fields}}
}

func configMap(namespace, name, data string, entries []entry) stored {
	return stored{apiVersion: "v1", kind: "ConfigMap", namespace: namespace, name: name, body: `"data":{` + data + `}`, entries: entries}
}

func widget(namespace, name, body string, entries []entry) stored {
	return stored{apiVersion: "example.com/v1", kind: "Widget", namespace: namespace, name: name, body: body, entries: entries}
}

func contestedMode(namespace, name string, turn int) stored {
	return configMap(namespace, name, `"mode":`+either(turn, `"fast"`, `"safe"`), inTurn(turn, `"f:data":{"f:mode":{}}`))
}

func condition(conditionType string, turn int) string {
	return fmt.Sprintf(`{"type":%q,"status":%q,"reason":%q,"lastTransitionTime":%q}`,
		conditionType, either(turn, "True", "False"), either(turn, "Done", "Waiting"), timeAt(5*turn))
}

// unready is a Widget that uses the ConfigMap named settings, and whose readiness flaps.
func unready(namespace, name string, turn int) stored {
	body := `"spec":{"configMapRef":{"name":"settings"}},"status":{"conditions":[` + condition("Ready", turn) + `]}`
	return widget(namespace, name, body, []entry{
		{"gitops", "Apply", -100, `"f:spec":{"f:configMapRef":{"f:name":{}}}`},
		{"widget-operator", "Update", 5 * turn, `"f:status":{"f:conditions":{}}`},
	})
}

func manyFights(out *dump, size int) {
	for turn := range turns {
		for i := range size {
			out.change(contestedMode("shop", fmt.Sprint("settings-", i), turn))
		}
	}
}

func tenants(out *dump, size int) {
	for turn := range turns {
		for i := range size {
			out.change(contestedMode(fmt.Sprint("team-", i), "settings", turn))
			out.change(unready(fmt.Sprint("team-", i), "app", turn))
		}
	}
}

func dependents(out *dump, size int) {
	for turn := range turns {
		out.change(contestedMode("shop", "settings", turn))
		for i := range size {
			out.change(unready("shop", fmt.Sprint("app-", i), turn))
		}
	}
}

func children(out *dump, size int) {
	for turn := range turns {
		owner := unready("shop", "app", turn)
		out.change(owner)
		for i := range size {
			out.change(contestedMode("shop", fmt.Sprint("part-", i), turn).ownedBy(owner))
		}
	}
}

// deployedFights has an ignore rule for every tenth object.
func deployedFights(out *dump, size int) {
	out.object(stored{apiVersion: "argoproj.io/v1alpha1", kind: "Application", namespace: "argocd", name: "shop", body: members(
		`"spec":{"ignoreDifferences":[`+numbered(size/10, `{"kind":"ConfigMap","name":"settings-#","jsonPointers":["/data/mode"]}`)+`]}`,
		`"status":{"resources":[`+numbered(size, `{"version":"v1","kind":"ConfigMap","namespace":"shop","name":"settings-#"}`)+`]}`,
	)})
	for turn := range turns {
		for i := range size {
			o := contestedMode("shop", fmt.Sprint("settings-", i), turn)
			o.entries[0].manager = either(turn, "argocd-controller", "tuner")
			o.metadata = `"annotations":{"argocd.argoproj.io/tracking-id":"shop:/ConfigMap:shop/` + o.name + `"}`
			out.change(o)
		}
	}
}

func contestedKeys(out *dump, size int) {
	fields := `"f:data":{` + numbered(size, `"f:key-#":{}`) + `}`
	for turn := range turns {
		out.change(configMap("shop", "settings", numbered(size, `"key-#":`+either(turn, `"fast"`, `"safe"`)), inTurn(turn, fields)))
	}
}

func routeFields(size int) string {
	return `"f:spec":{"f:routes":{` + numbered(size, `"k:{\"name\":\"route-#\"}":{".":{},"f:name":{},"f:weight":{}}`) + `}}`
}

func router(routes string, entries []entry) stored {
	return widget("shop", "router", `"spec":{"routes":[`+routes+`]}`, entries)
}

func contestedItems(out *dump, size int) {
	for turn := range turns {
		out.change(router(numbered(size, `{"name":"route-#","weight":`+either(turn, "1", "2")+`}`), inTurn(turn, routeFields(size))))
	}
}

func reorderedItems(out *dump, size int) {
	for turn := range turns {
		routes := join(size, func(i int) string {
			return `{"name":"route-` + either(turn, strconv.Itoa(i), strconv.Itoa(size-1-i)) + `","weight":1}`
		})
		out.change(router(routes, []entry{{"router", "Update", 5 * turn, routeFields(size)}}))
	}
}

func passingItems(out *dump, size int) {
	for turn := range turns {
		count := [2]int{size, 1}[turn%2]
		out.change(router(numbered(count, `{"name":"route-#","weight":1}`), []entry{{"router", "Update", 5 * turn, routeFields(count)}}))
	}
}

func flappingConditions(out *dump, size int) {
	for turn := range turns {
		body := `"status":{"conditions":[` + numbered(size, condition("Part#Ready", turn)) + `]}`
		out.change(widget("shop", "app", body, []entry{{"widget-operator", "Update", 5 * turn, `"f:status":{"f:conditions":{}}`}}))
	}
}

func contestedLines(out *dump, size int) {
	for turn := range turns {
		text := numbered(size/2, `allow #\ndeny # `+either(turn, "in", "out")+`\n`)
		out.change(configMap("shop", "settings", `"rules":"`+text+`"`, inTurn(turn, `"f:data":{"f:rules":{}}`)))
	}
}

func events(out *dump, size, pods int) {
	for i := range size {
		out.object(stored{apiVersion: "v1", kind: "Event", namespace: "shop", name: fmt.Sprint("event-", i), body: members(
			fmt.Sprintf(`"involvedObject":{"apiVersion":"v1","kind":"Pod","namespace":"shop","name":"app-%d"}`, i%pods),
			fmt.Sprintf(`"type":"Warning","reason":"BackOff","message":"Back-off %d","source":{"component":"kubelet"}`, i),
			fmt.Sprintf(`"count":30,"firstTimestamp":%q,"lastTimestamp":%q`, timeAt(0), timeAt(600)),
		)})
	}
}

// auditedWrites is mostly leader election, with one fight in between.
func auditedWrites(out *dump, size int) {
	const perTurn = 250
	padding := `"padding":"` + strings.Repeat("0123456789", 360) + `"`
	for i := range size {
		turn := i / perTurn
		if i%perTurn == 0 {
			out.audit(contestedMode("shop", "settings", turn))
		}
		const leader = "control-plane.alpha.kubernetes.io/leader"
		fields := `"f:metadata":{"f:annotations":{"f:` + leader + `":{}}}`
		lock := configMap("shop", fmt.Sprint("lock-", i%perTurn), padding, []entry{{"elector", "Update", 5 * turn, fields}})
		lock.metadata = fmt.Sprintf(`"annotations":{%q:%q}`, leader, `{"holderIdentity":"a","renewTime":"`+timeAt(5*turn)+`"}`)
		out.audit(lock)
	}
}
