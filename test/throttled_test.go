package test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/test/lab"
)

func TestThreeSeatsLoseNothing(t *testing.T) {
	t.Parallel()
	l := ownServer(t)
	if minorVersion(t, l) < 29 {
		t.Skip("this server has no flowcontrol.apiserver.k8s.io/v1")
	}
	namespace, _ := foughtOver(t, l, 8)
	var manifests strings.Builder
	for i := range 60 {
		name := fmt.Sprint("drifted-", i)
		mustApply(t, l.Client, configMap(namespace, name, "mode: old"), "deployer")
		fmt.Fprintln(&manifests, asJSON(configMap(namespace, name, "mode: new")))
	}
	commands := [][]string{
		{"scan", "-A"},
		{"flapping", "-n", namespace, "--for=6s"},
		{"history", "-n", namespace},
		{"diff", "--engine=server", "-f", writeFile(t, "manifests.json", manifests.String())},
	}
	for user, excess := range map[string]lab.LimitResponse{"rejected": lab.Reject, "queued": lab.Queue} {
		kubeconfig, err := l.AddThrottledUser(t.Context(), user, excess)
		must(t, err)
		refusals := 0
		for _, args := range commands {
			unhindered := run(t, l.Kubeconfig, append(args, "-o=json")...).report(t)
			p := run(t, kubeconfig, append(args, "-o=json", "-v=6")...)
			r := p.report(t)
			wantFindings(t, r, summarise(unhindered)...)
			// The server renews a Lease of its own, so a later sweep may see more.
			if len(r.Coverage.Gaps) > 0 || r.Coverage.Changes < unhindered.Coverage.Changes {
				t.Errorf("%s, %v: %d changes of %d, gaps %v", user, args, r.Coverage.Changes, unhindered.Coverage.Changes, r.Coverage.Gaps)
			}
			refused := strings.Count(p.stderr.String(), "429 Too Many Requests")
			t.Logf("%s, %s: %d of %d requests refused", user, args[0], refused, r.Coverage.Requests)
			if refused > 50 {
				t.Errorf("%s, %v: %d requests were refused", user, args, refused)
			}
			refusals += refused
		}
		if refusals == 0 && excess == lab.Reject {
			t.Error("nothing was refused, so the test shows nothing")
		}
	}
}
