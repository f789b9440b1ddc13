package program

import (
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// leader is the holder of a Lease, by the Lease itself or by the Event of its election.
type leader struct {
	lease name
	// host is the holder's host name, which is that of its pod unless the pod says otherwise.
	host string
	// manager is the name under which the holder writes the Lease. An Event does not show it.
	manager string
	// elected is the time of the Event, and the zero time if the Lease was read.
	elected time.Time
}

// addLease notes who holds a Lease. The manager that wrote it last is taken to be the holder's. The Leases in kube-node-lease are the
// heartbeats of nodes, and elect nobody.
func (x *Index) addLease(o *object.Object, deleted bool) {
	if o.Namespace == "kube-node-lease" {
		return
	}
	held := leader{lease: nameOf(o), host: hostOf(o.Get("spec.holderIdentity").Str)}
	var latest time.Time
	for _, entry := range o.ManagedFields {
		if !entry.Time.Before(latest) {
			held.manager, latest = value.Intern(entry.Manager), entry.Time
		}
	}
	// Most versions only renew it.
	if deleted || x.leaders[held.lease] != held {
		put(x, &x.leaders, held.lease, held, deleted)
	}
}

// addElection notes the leader that an Event announces.
func (x *Index) addElection(o *object.Object) {
	if o.Get("reason").Str != "LeaderElection" {
		return
	}
	event := o.Event()
	identity, won := strings.CutSuffix(event.Message, " became leader")
	lease := name{Namespace: event.About.Namespace, Name: event.About.Name}
	known, isKnown := x.leaders[lease]
	// An Event replaces only an older Event. A Lease that was read has no time of election, and always wins.
	isNewer := !known.elected.IsZero() && event.Last.After(known.elected)
	if won && (!isKnown || isNewer) {
		put(x, &x.leaders, lease, leader{lease: lease, host: hostOf(identity), elected: event.Last}, false)
	}
}

// hostOf reads HOSTNAME_UUID, or a bare host name.
func hostOf(identity string) string {
	host, _, _ := strings.Cut(identity, "_")
	return value.Intern(host)
}

// leaseMatch is how closely the name of a Lease points to an API group.
type leaseMatch int

const (
	noMatch leaseMatch = iota
	// sameDomain is what kubebuilder gives: HASH.DOMAIN. All operators of one vendor share the domain.
	sameDomain
	sameGroup
)

func (l leader) matchWith(group string) leaseMatch {
	_, domain, _ := strings.Cut(l.lease.Name, ".")
	switch {
	case group == "":
		return noMatch
	case l.lease.Name == group, domain == group:
		return sameGroup
	case strings.Contains(domain, ".") && strings.HasSuffix(group, "."+domain):
		return sameDomain
	}
	return noMatch
}
