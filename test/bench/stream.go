package main

import (
	"bufio"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"text/template"
	"time"
)

const (
	streamObjects = 1000
	streamFights  = 5
)

//go:embed event.json.tmpl
var eventTemplate string

// deployment is the state of one object in the stream, as event.json.tmpl reads it.
type deployment struct {
	Name                            string
	Index, ResourceVersion          int
	Replicas, Ready, Image          int
	Generation, Observed            int
	AppliedAt, ScaledAt, ReportedAt string
}

// parseEventTemplate puts the template on one line without spaces. A ~ in it stands for a space that must stay.
func parseEventTemplate() (*template.Template, error) {
	return template.New("event").Parse(strings.NewReplacer("\n", "", " ", "", "~", " ").Replace(eventTemplate) + "\n")
}

// writeStream writes watch events, one to a simulated second. On five Deployments two managers swap
// the replicas; on the others the counters in status move and, now and then, an image.
func writeStream(path string, events int) (err error) {
	event, err := parseEventTemplate()
	if err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	clock := 0
	defer func() { err = errors.Join(err, out.Flush(), file.Close()) }()
	now := func() string { return time.Date(2026, 1, 1, 0, 0, clock, 0, time.UTC).Format(time.RFC3339) }
	write := func(d *deployment) {
		clock++
		d.ResourceVersion = 1000 + clock
		err = errors.Join(err, event.Execute(out, d))
	}
	random := rand.New(rand.NewPCG(1, 1))
	all := make([]deployment, streamObjects)
	for i := range all {
		all[i] = deployment{
			Name: fmt.Sprint("app-", i), Index: i,
			Replicas: 4, Ready: 4, Image: 1,
			Generation: 1, Observed: 1,
			AppliedAt: now(), ReportedAt: now(),
		}
	}
	const turnsPerSwap = 21
	for turn := 0; clock < events && err == nil; turn++ {
		d := &all[streamFights+turn%(streamObjects-streamFights)]
		switch {
		case turn%turnsPerSwap == 0:
			d = &all[(turn/turnsPerSwap)%streamFights]
			if d.Replicas == 4 {
				d.Replicas, d.ScaledAt = 5, now()
			} else {
				// The applier takes the field back, so the scaler's managedFields entry goes.
				d.Replicas, d.AppliedAt, d.ScaledAt = 4, now(), ""
			}
			d.Generation++
			write(d)
		case random.IntN(100) < 3:
			d.Image++
			d.Generation++
			d.AppliedAt = now()
			write(d)
		}
		// Each turn ends with a write to status, in which the ready replicas switch between 4 and 3.
		d.Observed = d.Generation
		d.Ready = 7 - d.Ready
		d.ReportedAt = now()
		write(d)
	}
	return err
}

func (b *bench) stream(ctx context.Context) error {
	const events = 20_000
	path := filepath.Join(b.dir, "stream.jsonl")
	var fights []string
	for i := range streamFights {
		fights = append(fights, fmt.Sprint("manager-ping-pong Deployment/app-", i))
	}
	replay := func(events int) (run measurement, megabytes int64, err error) {
		if err := writeStream(path, events); err != nil {
			return run, 0, err
		}
		info, err := os.Stat(path)
		if err != nil {
			return run, 0, err
		}
		run, err = b.check(ctx, b.repeats, fights, "flapping", "--from", path)
		return run, info.Size() / 1e6, err
	}
	short, size, err := replay(events)
	if err != nil {
		return err
	}
	peer, err := b.jq(ctx, b.repeats, ".object.spec.replicas", path)
	if err != nil {
		return err
	}
	const work = "`flapping --from`, %d MB"
	met := 4*short.seconds <= peer.seconds && short.mebibytes <= 150
	row(fmt.Sprintf(work, size), short, peerJQ, peer, faster(short, peer), "4 times faster, 150 MiB", met)
	long, size, err := replay(10 * events)
	if err != nil {
		return err
	}
	met = long.seconds <= 12*short.seconds && long.mebibytes <= 1.5*short.mebibytes
	row(fmt.Sprintf(work, size), long, "the row above", short, share(long, short), "at most 12 and 1.5", met)
	return nil
}

const peerJQ = "`jq` picking one field"

func (b *bench) jq(ctx context.Context, repeats int, field, path string) (measurement, error) {
	jq, err := exec.LookPath("jq")
	if err != nil {
		return measurement{}, fmt.Errorf("the peer is missing: %w", err)
	}
	return b.measure(ctx, repeats, jq, "-c", field, path)
}
