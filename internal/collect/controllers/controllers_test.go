package controllers

import (
	"testing"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/engine"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/program"
)

func TestUnreadLogs(t *testing.T) {
	controller := []engine.Wanted{{Question: program.Question{OfObject: true}}}
	for name, c := range map[string]struct {
		search     *Search
		withoutPod []string
		want       string
	}{
		"logs are off":                  {&Search{wanted: controller}, nil, "the logs of controllers"},
		"logs are off, and none is due": {&Search{}, nil, ""},
		"each controller was found":     {&Search{Options: Options{Logs: true}, wanted: controller}, nil, ""},
		"no pod for two kinds": {
			&Search{Options: Options{Logs: true}, wanted: controller}, []string{"Box", "Ring"},
			"the log of any controller of Box and Ring objects",
		},
	} {
		if gap, isUnread := c.search.logsNotTried(c.withoutPod); isUnread != (c.want != "") || (isUnread && gap.What != c.want) {
			t.Errorf("%s: got %v, %t, want %q", name, gap, isUnread, c.want)
		}
	}
}
