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
	// writers is how many objects are created at once.
	writers = 8
)

func (b *bench) install(ctx context.Context, manifests string) error {
	if _, err := b.lab.Kubectl(ctx, manifests, "apply", "--server-side", "-f", "-"); err != nil {
		return err
	}
	if err := b.lab.AwaitCRDs(ctx, "--all"); err != nil {
		return err
	}
	// This renews kubectl's cache of types. With a stale one, kubectl diff fails on the first object of a new type.
	_, err := b.lab.Kubectl(ctx, "", "api-resources")
	return err
}

func placeOf(application int) (name, namespace string) {
	return fmt.Sprintf("app-%05d", application), fmt.Sprint("team-", application%namespaces)
}

func (b *bench) prepareFleet(ctx context.Context) error {
	setup := definition("Backup", "fleet.example.com")
	for team := range namespaces {
		setup += fmt.Sprintf("---\n{apiVersion: v1, kind: Namespace, metadata: {name: team-%d}}\n", team)
	}
	return b.install(ctx, setup)
}

// buildFleet writes and applies manifests, and returns their folder and the findings to expect.
func (b *bench) buildFleet(ctx context.Context, objects int) (folder string, drifted []string, err error) {
	folder = filepath.Join(b.dir, "manifests")
	if err := b.prepareFleet(ctx); err != nil {
		return "", nil, err
	}
	var writes errgroup.Group
	writes.SetLimit(writers)
	for number := range objects / len(application) {
		name, team := placeOf(number)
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
		if err := os.MkdirAll(filepath.Join(folder, team), 0o700); err != nil {
			return "", nil, err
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
	met := 20*ours.seconds <= peer.seconds && ours.mebibytes <= 200
	row("`diff`, 10,000 objects", ours, peerDiff, peer, faster(ours, peer), "20 times faster, 200 MiB", met)

	ours, peer, err = b.scanFleet(ctx, objects, b.repeats, "deployments,services,configmaps,backups")
	if err != nil {
		return err
	}
	met = 2*ours.seconds <= peer.seconds && 3*ours.mebibytes <= peer.mebibytes
	row("`scan -A`, those 10,000", ours, peerGet, peer, share(ours, peer), "1/2 and 1/3", met)
	return nil
}

const peerGet = "`kubectl get` of the four types"

// scanFleet first empties the server's history, which would otherwise be all creations.
func (b *bench) scanFleet(ctx context.Context, objects, peerRepeats int, types string) (ours, peer measurement, err error) {
	if err := b.lab.Restart(); err != nil {
		return ours, peer, err
	}
	peer, err = b.measure(ctx, peerRepeats, b.lab.Tool("kubectl"), "get", types, "-A", "-o", "json", "--show-managed-fields")
	if err != nil {
		return ours, peer, err
	}
	ours, err = b.check(ctx, b.repeats, nil, "scan", "-A")
	if err == nil && ours.report.Coverage.Objects < objects {
		err = fmt.Errorf("scan saw only %d objects", ours.report.Coverage.Objects)
	}
	return ours, peer, err
}
