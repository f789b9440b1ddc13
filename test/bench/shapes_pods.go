package main

import (
	"fmt"
	"math/rand/v2"
)

// barePods have no owner, and differ only in their name, namespace and node.
func barePods(out *dump, size int) {
	env := numbered(12, `{"name":"SETTING_#","value":"value-#"}`)
	envFields := numbered(12, `"k:{\"name\":\"SETTING_#\"}":{".":{},"f:name":{},"f:value":{}}`)
	containers := numbered(2, `{"name":"c#","image":"registry.example.com/app:1","env":[`+env+`]}`)
	containerFields := numbered(2, `"k:{\"name\":\"c#\"}":{".":{},"f:image":{},"f:env":{`+envFields+`}}`)
	for i := range size {
		out.object(stored{
			apiVersion: "v1", kind: "Pod", namespace: fmt.Sprint("team-", i%100), name: fmt.Sprint("app-", i),
			body: fmt.Sprintf(`"spec":{"nodeName":"node-%d","containers":[%s]},`, i%5000, containers) +
				fmt.Sprintf(`"status":{"phase":"Running","conditions":[%s]}`, condition("Ready", 0)),
			entries: []entry{
				{"kube-controller-manager", "Update", 0, `"f:spec":{"f:containers":{` + containerFields + `}}`},
				{"kubelet", "Update", 0, `"f:status":{"f:conditions":{},"f:phase":{}}`},
			},
		})
	}
}

// quietPods are ten to a ReplicaSet. As in a real cluster, each pod has a node, an address, a token volume and container ids of its own.
func quietPods(out *dump, size int) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range size {
		app := i / 10
		address := fmt.Sprintf("10.%d.%d.%d", i>>16, i>>8&255, i&255)
		token := fmt.Sprintf("kube-api-access-%05x", random.Uint32N(1<<20))
		env := numbered(12, fmt.Sprintf(`{"name":"APP_%d_SETTING_#","value":"value-#"}`, app))
		envFields := numbered(12, fmt.Sprintf(`"k:{\"name\":\"APP_%d_SETTING_#\"}":{".":{},"f:name":{},"f:value":{}}`, app))
		containers := numbered(2, `{"name":"c#","image":"registry.example.com/app:1","env":[`+env+`],`+
			`"volumeMounts":[{"name":"`+token+`","mountPath":"/var/run/secrets/kubernetes.io/serviceaccount"}]}`)
		running := join(2, func(c int) string {
			return fmt.Sprintf(`{"name":"c%d","ready":true,"containerID":"containerd://%x%x%x%x"}`,
				c, random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64())
		})
		containerFields := numbered(2, `"k:{\"name\":\"c#\"}":{".":{},"f:image":{},"f:env":{`+envFields+`}}`)
		addressFields := `"f:podIPs":{"k:{\"ip\":\"` + address + `\"}":{}}`
		owner := stored{apiVersion: "apps/v1", kind: "ReplicaSet", namespace: fmt.Sprint("team-", app%100), name: fmt.Sprint("app-", app)}
		out.object(stored{
			apiVersion: "v1", kind: "Pod", namespace: owner.namespace, name: fmt.Sprint(owner.name, "-", i),
			metadata: fmt.Sprintf(`"generateName":"%s-","labels":{"app":%[1]q}`, owner.name),
			body: fmt.Sprintf(`"spec":{"nodeName":"node-%d","containers":[%s]},`, i%5000, containers) +
				fmt.Sprintf(`"status":{"phase":"Running","podIPs":[{"ip":%q}],"conditions":[%s],"containerStatuses":[%s]}`,
					address, condition("Ready", 0), running),
			entries: []entry{
				{"kube-controller-manager", "Update", 0, `"f:spec":{"f:containers":{` + containerFields + `}}`},
				{"kubelet", "Update", 0, `"f:status":{"f:conditions":{},"f:containerStatuses":{},"f:phase":{},` + addressFields + `}`},
			},
		}.ownedBy(owner))
	}
}
