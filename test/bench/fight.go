package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/test/lab"
)

var fought = []string{"manager-ping-pong Deployment/web"}

// contested creates a Deployment and returns a function that plays one turn of a fight over it.
func (b *bench) contested(ctx context.Context) (turn func(int) error, err error) {
	o := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(named(application[0].manifest, "web", "default")), o); err != nil {
		return nil, err
	}
	managers := []string{"gitops", "scaler"}
	turn = func(i int) error {
		patch := fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, 4+i%2)
		return b.lab.Client.Patch(ctx, o, client.RawPatch(types.MergePatchType, patch), client.FieldOwner(managers[i%2]))
	}
	return turn, b.lab.Client.Create(ctx, o)
}

// playFight comes right before each row. On a slow machine, an earlier fight would count as over, or have left the history.
func (b *bench) playFight(ctx context.Context, turn func(int) error) error {
	for i := range 20 {
		if err := turn(i); err != nil {
			return err
		}
	}
	// A later write to another type, as on any real cluster, keeps the replay from ending early.
	_, err := b.lab.Kubectl(ctx, "", "create", "configmap", fmt.Sprint("later-", time.Now().UnixNano()))
	return err
}

// fightAndTypes leaves out the controllers' logs, which the workload live-log measures.
func (b *bench) fightAndTypes(ctx context.Context) error {
	turn, err := b.contested(ctx)
	if err != nil {
		return err
	}
	if err := b.playFight(ctx, turn); err != nil {
		return err
	}
	const peerName = "one bare one-second watch"
	const watch = "/apis/apps/v1/namespaces/default/deployments?watch=true&resourceVersion=0&timeoutSeconds=1"
	peer, err := b.measure(ctx, b.repeats, b.lab.Tool("kubectl"), "get", "--raw", watch)
	if err != nil {
		return err
	}
	ours, err := b.check(ctx, b.repeats, fought, "flapping", "deployment/web", "--logs=false")
	if err != nil {
		return err
	}
	row("`flapping TYPE/NAME` on a fight", ours, peerName, peer, share(ours, peer), "at most 1.1", ours.seconds <= 1.1*peer.seconds)
	if err := b.besideBaseline(ctx, ours, "flapping", "deployment/web"); err != nil {
		return err
	}

	var definitions strings.Builder
	for i := range 150 {
		definitions.WriteString(definition(fmt.Sprint("Widget", i), fmt.Sprintf("group-%d.example.com", i/5)))
	}
	if err := b.install(ctx, definitions.String()); err != nil {
		return err
	}
	if err := b.playFight(ctx, turn); err != nil {
		return err
	}
	ours, err = b.check(ctx, b.repeats, fought, "scan", "-A", "--logs=false")
	if err != nil {
		return err
	}
	row("`scan -A`, 150 more CRDs", ours, peerName, peer, share(ours, peer), "at most 1.5", ours.seconds <= 1.5*peer.seconds)
	if err := b.besideBaseline(ctx, ours, "scan", "-A"); err != nil {
		return err
	}
	return b.throttledSweep(ctx, turn, ours)
}

// besideBaseline adds a row that compares a run with the same command of the other build, if there is one.
func (b *bench) besideBaseline(ctx context.Context, ours measurement, args ...string) error {
	if b.baseline == "" {
		return nil
	}
	peer, err := b.measure(ctx, b.repeats, slices.Concat([]string{b.baseline}, args, []string{"-o=json"})...)
	if err != nil {
		return err
	}
	const noise = 1.05
	row("The same", ours, "the baseline", peer, share(ours, peer), "no slower", ours.seconds <= noise*peer.seconds)
	return nil
}

func (b *bench) throttledSweep(ctx context.Context, turn func(int) error, unhindered measurement) error {
	kubeconfig, err := b.lab.AddThrottledUser(ctx, "throttled", lab.Reject)
	if err != nil {
		return err
	}
	if err := b.playFight(ctx, turn); err != nil {
		return err
	}
	ours, err := b.check(ctx, b.repeats, fought, "scan", "-A", "--logs=false", "--kubeconfig", kubeconfig)
	if err != nil {
		return err
	}
	met := ours.seconds <= 3*unhindered.seconds
	row("`scan -A`, the same with three seats", ours, "the row above", unhindered, share(ours, unhindered), "at most 3", met)
	return nil
}

// longWatch writes as fast as it can while the plugin looks on, once briefly and once for longer.
func (b *bench) longWatch(ctx context.Context) error {
	turn, err := b.contested(ctx)
	if err != nil {
		return err
	}
	writing, stop := context.WithTimeout(ctx, 5*time.Minute)
	defer stop()
	go func() {
		for i := 0; writing.Err() == nil && turn(i) == nil; i++ {
			time.Sleep(time.Millisecond)
		}
	}()
	short, err := b.check(ctx, 1, fought, "flapping", "deployment/web", "--for=45s")
	if err != nil {
		return err
	}
	long, err := b.check(ctx, 1, fought, "flapping", "deployment/web", "--for=3m")
	if err != nil {
		return err
	}
	work := fmt.Sprintf("`flapping --for 3m`, %d changes", long.report.Coverage.Changes)
	peerName := fmt.Sprintf("`--for 45s`, %d changes", short.report.Coverage.Changes)
	ratio := fmt.Sprintf("%.2f of the memory", long.mebibytes/short.mebibytes)
	row(work, long, peerName, short, ratio, "flat", long.mebibytes <= 1.2*short.mebibytes)
	return nil
}
