package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	namespaces = 10
	// driftEvery makes 2% of the objects drift.
	driftEvery = 50
)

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

func (b *bench) install(ctx context.Context, manifests string) error {
	if _, err := b.lab.Kubectl(ctx, manifests, "apply", "--server-side", "-f", "-"); err != nil {
		return err
	}
	_, err := b.lab.Kubectl(ctx, "", "wait", "--for=condition=Established", "crd", "--all", "--timeout=2m")
	return err
}

// buildFleet writes and applies manifests, and returns their folder and the findings to expect.
func (b *bench) buildFleet(ctx context.Context, objects int) (folder string, drifted []string, err error) {
	folder = filepath.Join(b.dir, "manifests")
	setup := definition("Backup", "fleet.example.com")
	for team := range namespaces {
		setup += fmt.Sprintf("---\n{apiVersion: v1, kind: Namespace, metadata: {name: team-%d}}\n", team)
		if err := os.MkdirAll(filepath.Join(folder, fmt.Sprint("team-", team)), 0o700); err != nil {
			return "", nil, err
		}
	}
	if err := b.install(ctx, setup); err != nil {
		return "", nil, err
	}
	var writes errgroup.Group
	writes.SetLimit(8)
	for number := range objects / len(application) {
		name := fmt.Sprintf("app-%05d", number)
		team := fmt.Sprint("team-", number%namespaces)
		var file []string
		for i, part := range application {
			manifest := named(part.manifest, name, team)
			file = append(file, manifest)
			o := &unstructured.Unstructured{}
			if err := yaml.Unmarshal([]byte(manifest), o); err != nil {
				return "", nil, err
			}
			drifts := (number+i*7)%driftEvery == 0
			if drifts {
				drifted = append(drifted, "drift "+o.GetKind()+"/"+name)
			}
			writes.Go(func() error {
				err := b.lab.Client.Patch(ctx, o, client.RawPatch(types.ApplyPatchType, []byte(manifest)), client.FieldOwner("deployer"))
				if err != nil || !drifts {
					return err
				}
				return b.lab.Client.Patch(ctx, o, client.RawPatch(types.MergePatchType, []byte(part.drift)), client.FieldOwner("tinkerer"))
			})
		}
		if err := os.WriteFile(filepath.Join(folder, team, name+".yaml"), []byte(strings.Join(file, "---\n")), 0o600); err != nil {
			return "", nil, err
		}
	}
	return folder, drifted, writes.Wait()
}

// diffFleet also checks that kubectl and the server engine give the same answer.
func (b *bench) diffFleet(ctx context.Context, objects, peerRepeats int) (ours, peer measurement, err error) {
	folder, drifted, err := b.buildFleet(ctx, objects)
	if err != nil {
		return ours, peer, err
	}
	peer, err = b.measure(ctx, peerRepeats, b.lab.Tool("kubectl"),
		"diff", "--server-side", "--force-conflicts", "--field-manager=deployer", "--concurrency=16", "-R", "-f", folder)
	if err != nil {
		return ours, peer, err
	}
	text, err := os.ReadFile(peer.output)
	if err != nil {
		return ours, peer, err
	}
	if shown := strings.Count("\n"+string(text), "\ndiff -u"); shown != len(drifted) {
		return ours, peer, fmt.Errorf("kubectl diff showed %d objects, not %d", shown, len(drifted))
	}
	ours, err = b.check(ctx, b.repeats, drifted, "diff", "-R", "-f", folder)
	if err != nil {
		return ours, peer, err
	}
	thorough, err := b.check(ctx, 1, drifted, "diff", "-R", "-f", folder, "--engine=server")
	if err != nil {
		return ours, peer, err
	}
	same := func(a, b report.Finding) bool { return a.ID == b.ID && a.Message == b.Message }
	if !slices.EqualFunc(ours.report.Findings, thorough.report.Findings, same) {
		return ours, peer, fmt.Errorf("the engines auto and server disagree on %d objects", objects)
	}
	return ours, peer, nil
}

const peerDiff = "`kubectl diff --server-side --concurrency 16`"

func (b *bench) smallFleet(ctx context.Context) error {
	ours, peer, err := b.diffFleet(ctx, 1000, b.repeats)
	if err == nil {
		row("`diff`, 1,000 objects", ours, peerDiff, peer, faster(ours, peer), "4 times faster", 4*ours.seconds <= peer.seconds)
	}
	return err
}

func (b *bench) largeFleet(ctx context.Context) error {
	const objects = 10_000
	ours, peer, err := b.diffFleet(ctx, objects, 1)
	if err != nil {
		return err
	}
	met := 10*ours.seconds <= peer.seconds && ours.mebibytes <= 200
	row("`diff`, 10,000 objects", ours, peerDiff, peer, faster(ours, peer), "10 times faster, 200 MiB", met)

	if err := b.lab.Restart(); err != nil {
		return err
	}
	peer, err = b.measure(ctx, b.repeats, b.lab.Tool("kubectl"),
		"get", "deployments,services,configmaps,backups", "-A", "-o", "json", "--show-managed-fields")
	if err != nil {
		return err
	}
	ours, err = b.check(ctx, b.repeats, nil, "scan", "-A")
	if err != nil {
		return err
	}
	if ours.report.Coverage.Objects < objects {
		return fmt.Errorf("scan saw only %d objects", ours.report.Coverage.Objects)
	}
	met = 2*ours.seconds <= peer.seconds && 3*ours.mebibytes <= peer.mebibytes
	row("`scan -A`, those 10,000", ours, "`kubectl get` of the four types", peer, share(ours, peer), "1/2 and 1/3", met)
	return nil
}
