package tools

// pollers are tools of which we know only that they write their status on every poll.
// Polls has their API groups. Subgroups count too.
var pollers = &Tool{Polls: []string{"longhorn.io", "cilium.io", "velero.io"}}
