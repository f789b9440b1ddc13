// Command bench builds workloads on a real control plane, times the plugin beside its peer,
// checks that the answers are right, and prints a table. Run it with make bench.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/test/lab"
)

// bench is one run. Each workload gets a control plane of its own.
type bench struct {
	plugin, dir string
	// baseline is another build of the plugin, or "".
	baseline string
	repeats  int
	lab      *lab.Lab
}

type workload struct {
	name      string
	needsLab  bool
	benchmark func(*bench, context.Context) error
}

var workloads = []workload{
	{"stream", false, (*bench).stream},
	{"log", false, (*bench).savedLog},
	{"live-log", true, (*bench).liveLog},
	{"audit", false, (*bench).auditLog},
	{"small", true, (*bench).smallFleet},
	{"large", true, (*bench).largeFleet},
	{"crd", true, (*bench).rewordedCRD},
	{"pods", false, (*bench).manyPods},
	{"fields", false, (*bench).manyFields},
	{"cluster", true, (*bench).largeCluster},
	{"busy", true, (*bench).busySweep},
	{"fight", true, (*bench).fightAndTypes},
	{"watch", true, (*bench).longWatch},
	// These come last, as they print tables of their own.
	{"sampler", true, (*bench).sampler},
	{"growth", false, (*bench).growth},
	{"diff-growth", false, (*bench).diffGrowth},
}

func main() {
	plugin := flag.String("plugin", "../bin/kubectl-driftcheck", "the binary to measure")
	baseline := flag.String("baseline", "", "the absolute path of an earlier build, as a peer in the workloads fight, busy and audit")
	var names []string
	for _, work := range workloads {
		names = append(names, work.name)
	}
	only := flag.String("only", strings.Join(names, ","), "the workloads to run")
	repeats := flag.Int("repeats", 3, "runs of each command; the median counts")
	flag.Parse()
	chosen := strings.Split(*only, ",")
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			log.Fatalf("bench: %q is none of %s", name, strings.Join(names, ","))
		}
	}
	fmt.Printf("%s/%s, %d cores, median of %d runs\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), *repeats)
	fmt.Println("| Work | Seconds | CPU | MiB | Requests | Peer | Seconds | CPU | MiB | Ratio | Target |")
	fmt.Println("|---|---|---|---|---|---|---|---|---|---|---|")
	if err := runAll(chosen, *plugin, *baseline, *repeats); err != nil {
		log.Fatalf("bench: %v", err)
	}
}

// runAll goes on after a workload has failed, so that one failure does not cost the rest of a long run.
func runAll(chosen []string, plugin, baseline string, repeats int) (failures error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var took []string
	for _, work := range workloads {
		if !slices.Contains(chosen, work.name) || ctx.Err() != nil {
			continue
		}
		start := time.Now()
		if err := work.run(ctx, plugin, baseline, repeats); err != nil {
			fmt.Printf("| The workload %s has FAILED. The reason is at the end. |\n", work.name)
			failures = errors.Join(failures, fmt.Errorf("%s: %w", work.name, err))
		}
		took = append(took, fmt.Sprint(work.name, " ", time.Since(start).Round(time.Second)))
	}
	fmt.Printf("\nThe workloads took: %s.\n", strings.Join(took, ", "))
	return errors.Join(failures, ctx.Err())
}

func (w workload) run(ctx context.Context, plugin, baseline string, repeats int) (err error) {
	b := &bench{baseline: baseline, repeats: repeats}
	b.plugin, err = filepath.Abs(plugin)
	if err != nil {
		return err
	}
	b.dir, err = os.MkdirTemp("", "driftcheck-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	if w.needsLab {
		b.lab, err = lab.Start(b.dir)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, b.lab.Stop()) }()
	}
	return w.benchmark(b, ctx)
}
