package main

import "strings"

const container = `      - name: ROLE
        image: registry.example.com/ROLE:1.4.0
        ports:
        - name: ROLE
          containerPort: PORT
        env:
        - name: APP_NAME
          value: APP
        - name: LISTEN
          value: ":PORT"
        - name: DATABASE_HOST
          value: APP-db.internal
        - name: TIMEOUT
          value: 30s
        readinessProbe:
          httpGet:
            path: /ready
            port: PORT
          periodSeconds: 5
        livenessProbe:
          httpGet:
            path: /healthz
            port: PORT
          initialDelaySeconds: 15
        resources:
          requests:
            cpu: 100m
            memory: 128Mi
          limits:
            memory: 512Mi
`

const metadata = `metadata:
  name: APP
  namespace: TEAM
  labels:
    app.kubernetes.io/name: APP
    app.kubernetes.io/part-of: shop
`

// application is four manifests, each with the patch that makes it drift.
var application = [4]struct{ manifest, drift string }{
	{"apiVersion: apps/v1\nkind: Deployment\n" + metadata + `spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: APP
  template:
    metadata:
      labels:
        app.kubernetes.io/name: APP
        app.kubernetes.io/part-of: shop
    spec:
      containers:
` + containerFor("server", "8080") + containerFor("proxy", "9090"),
		`{"spec":{"replicas":9}}`},
	{"apiVersion: v1\nkind: Service\n" + metadata + `spec:
  selector:
    app.kubernetes.io/name: APP
  sessionAffinity: None
  ports:
  - name: http
    port: 80
    targetPort: 8080
`, `{"spec":{"sessionAffinity":"ClientIP"}}`},
	{"apiVersion: v1\nkind: ConfigMap\n" + metadata + `data:
  LOG_LEVEL: info
  WORKERS: "4"
  app.ini: |
    [server]
    name = APP
    listen = :8080
`, `{"data":{"LOG_LEVEL":"debug"}}`},
	{"apiVersion: fleet.example.com/v1\nkind: Backup\n" + metadata + `spec:
  schedule: "7 3 * * *"
  keep: 7
  volumes:
  - data
  - logs
`, `{"spec":{"keep":99}}`},
}

// pod has a scheduling gate, because the server has no scheduler. Without the gate, it would become a finding after five minutes, and
// the number of findings would depend on how long it takes to fill the cluster.
var pod = "apiVersion: v1\nkind: Pod\n" + metadata + `spec:
      schedulingGates: [{name: example.com/benchmark}]
      containers:
` + containerFor("server", "8080") + containerFor("proxy", "9090")

func containerFor(role, port string) string {
	return strings.NewReplacer("ROLE", role, "PORT", port).Replace(container)
}

// named fills in a manifest of the application. The variable APP_NAME keeps its name.
func named(manifest, name, namespace string) string {
	return strings.NewReplacer("APP_NAME", "APP_NAME", "APP", name, "TEAM", namespace).Replace(manifest)
}

func definition(kind, group string) string {
	return strings.NewReplacer("KIND", kind, "PLURAL", strings.ToLower(kind)+"s", "GROUP", group).Replace(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: PLURAL.GROUP}
spec:
  group: GROUP
  scope: Namespaced
  names: {plural: PLURAL, kind: KIND}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties: {schedule: {type: string}, keep: {type: integer, default: 3}, volumes: {type: array, items: {type: string}}}
`)
}
