package requests

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// This file looks for writes that store nothing during a watch without end. The API server's request counters show that there are
// such writes, and a sample of its requests in flight shows who sends them.

const (
	// endlessRound is how often a watch without end takes a brief look. Sampling all the time would slow the server down for days.
	endlessRound = 20 * time.Second
	// countingSpan is how long the counters run before each look.
	countingSpan = 3 * time.Second
)

// lookInRounds judges each round by itself, so that a loop of this minute is not lost among the counts of a day.
func (l *Look) lookInRounds(ctx context.Context) (err error) {
	ctx, cancel := context.WithDeadline(ctx, l.Start.Add(l.For))
	defer cancel()
	for ctx.Err() == nil {
		next := time.Now().Add(endlessRound)
		err = l.lookOnce(ctx)
		// The counters name no namespace. So without samples, they are of use only if the scope is the whole cluster.
		lacksNeededSamples := apierrors.IsForbidden(l.samplerErr) && !l.CoversCluster
		if apierrors.IsForbidden(err) || lacksNeededSamples {
			return err
		}
		pause(ctx, time.Until(next))
	}
	return nil
}

// lookOnce lets the counters run for countingSpan. If they show enough empty or failed writes, it samples the requests in flight for
// briefLook, and passes the result to the rules.
func (l *Look) lookOnce(ctx context.Context) error {
	// Forget the last round: the first readings of its counters, and the writes that it caught.
	clear(l.first)
	l.caught.forget()
	// A server that was down may answer again.
	if !apierrors.IsForbidden(l.samplerErr) {
		l.samplerErr = nil
	}
	if err := l.readFirst(ctx); err != nil {
		return err
	}
	pause(ctx, countingSpan)
	if err := l.readCounts(ctx); err != nil || len(l.worthSampling(countingSpan+briefLook)) == 0 {
		return err
	}
	l.sample(ctx, briefLook)
	return l.publish(ctx)
}

// forget starts all counts afresh.
func (c *caughtWrites) forget() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.pending = nil
	clear(c.noVersion)
	clear(c.onType)
	clear(c.versions)
}
