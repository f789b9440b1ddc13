package remedy

import (
	"fmt"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Confirm returns the command that shows whether a loop of this period has gone on after a fix. The time may be zero.
func (k Kubectl) Confirm(ref report.ObjectRef, since time.Time, period time.Duration) string {
	// A loop counts as stopped after five periods, and at least a minute, without a write. The command watches one period longer.
	const rounds = 6
	// This rounds up to whole minutes.
	minutes := max(1, (rounds*period+time.Minute-1)/time.Minute)
	words := []string{"driftcheck", "flapping"}
	if !since.IsZero() {
		words = append(words, "--since", since.UTC().Format(time.RFC3339))
	}
	return k.On(ref, append(words, "--for", fmt.Sprintf("%dm", minutes))...)
}
