package engine

import (
	"strings"
	"testing"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/traffic"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

func TestTheNextStepOfTopCanFindSomething(t *testing.T) {
	client := func(basis report.Basis, program, verb, resource string) report.Client {
		mostly := report.Action{Verb: verb, Type: resource}
		return report.Client{User: "u", Program: program, Load: report.Load{Basis: basis}, Mostly: mostly}
	}
	refusedDeletes := report.Type{Type: "jobs.batch", Requests: []report.VerbLoad{
		{Verb: "delete", Load: report.Load{Basis: report.FromCounters, Count: 9, Refused: 9}},
	}}
	for want, r := range map[string]report.Report{
		"flapping jobs.batch -A --for 1m": {
			Types: []report.Type{refusedDeletes}, Clients: []report.Client{client(report.FromVersions, "", "update", "leases")},
		},
		"flapping secrets": {Clients: []report.Client{
			client(report.FromAuditLog, "kubectl-driftcheck", "list", "pods"), client(report.FromAuditLog, "app", "get", "secrets"),
		}},
		"no step": {Clients: []report.Client{client(report.FromAuditLog, "app", "create", "tokenreviews.authentication.k8s.io")}},
	} {
		r.Traffic = &report.Traffic{By: report.ByClient}
		got := "no step"
		if next := New(Options{Traffic: &traffic.Options{}}).nextStep(&r); next != nil {
			got = next.Command
		}
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
