package rules

import (
	"testing"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

func TestTheTimeUntilTheSizeLimitCountsEveryWrite(t *testing.T) {
	if got, want := timeFor(864_000, time.Second), plain.Duration(10*day); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := timeFor(1_500_000, 1000*day); got != "more than a year" {
		t.Errorf("got %s", got)
	}
}
