package survey

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect/requests"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/cluster"
)

// This file reads one query of a live survey: first its history, and then its changes as they happen.
//
// A subject is an object that the user has asked about. The purpose of a query is named if the user has named its type, and forChildren
// if it only looks for what a subject owns. Any other query has the purpose swept.

// spawn starts a task that reads one query.
func (s *liveSurvey) spawn(ctx context.Context, query cluster.Query, why purpose) {
	s.Progress.Total.Add(1)
	s.tasks.Go(func() { s.read(ctx, query, why) })
}

// read replays the history of one query, and then watches on if there is reason to.
func (s *liveSurvey) read(ctx context.Context, query cluster.Query, why purpose) {
	found := false
	take := func(seen *object.Observation) {
		found = found || seen.Object != nil
		// A feed sets At only on a change that it sees as it happens, and not on a replayed one.
		happensNow := seen.Object != nil && !seen.At.IsZero()
		if happensNow && s.requests != nil {
			s.requests.AddVersion(query.Type, seen.Object, seen.At)
		}
		s.take(ctx, query.Type, seen, why)
	}
	feed := s.Client.Feed(query, take)
	past, err := feed.LookBack(ctx)
	if apierrors.IsForbidden(err) && query.Name != "" {
		past, err = s.getInstead(ctx, query, take)
	}
	s.Progress.Done.Add(1)
	if ctx.Err() != nil {
		s.cutShort.Store(true)
	}
	if err != nil {
		s.unreadable(query, why, err)
		return
	}
	s.readable.Store(true)
	if s.requests != nil && !past.CannotWatch {
		s.requests.AddWatch(requests.Watch{Feed: feed, Query: query, ForChildren: why == forChildren})
	}
	if existsNow := past.Listed > 0; query.Name != "" && found && !existsNow {
		s.out.Gap(collect.GapIn(query, "it has been deleted, so only its history was read"))
	}
	// A named object that does not exist is watched only with --for, during which it may be created.
	if query.Name == "" || found || s.For > 0 {
		s.watchOn(ctx, feed, query, past, why)
	}
	if found {
		s.found.Store(true)
		s.groupsFound.Store(query.Type.Group, true)
	} else if query.Name != "" {
		s.out.GapAndFail(collect.GapIn(query, "not found"))
	}
}

// watchOn follows a feed for as long as --for asks. If a named type has no history, it watches for a minute instead.
func (s *liveSurvey) watchOn(ctx context.Context, feed *cluster.Feed, query cluster.Query, past cluster.Past, why purpose) {
	until := s.start.Add(s.For)
	if whyNoHistory := past.NoReplay; whyNoHistory != "" && ctx.Err() == nil {
		gap := collect.GapIn(query, whyNoHistory)
		gap.What = "the history of " + gap.What
		s.out.Gap(gap)
		if why == named && s.MayWait && s.For == 0 && !past.CannotWatch {
			until = time.Now().Add(fallbackWatch)
			s.Progress.Until.Store(until.UnixMilli())
			s.Notice(fmt.Sprintf("no history of %s: %s; watching for a minute instead (Ctrl-C reports now)", query, whyNoHistory))
		}
	}
	if !past.CannotWatch {
		s.follow(ctx, feed, until)
		s.noteEnd(ctx, query, why)
	}
}

func (s *liveSurvey) follow(ctx context.Context, feed *cluster.Feed, until time.Time) {
	if time.Now().Before(until) {
		ctx, cancel := context.WithDeadline(ctx, until)
		defer cancel()
		s.out.StartWatching()
		feed.Follow(ctx)
	}
}

// getInstead gets a named object for a user who may not list it. There is then no history and no watch.
func (s *liveSurvey) getInstead(ctx context.Context, query cluster.Query, take func(*object.Observation)) (cluster.Past, error) {
	o, err := s.Client.Get(ctx, query.Type, query.Namespace, query.Name)
	if apierrors.IsNotFound(err) {
		return cluster.Past{CannotWatch: true}, nil
	} else if err == nil {
		take(&object.Observation{Object: o, Snapshot: true})
	}
	return cluster.Past{Listed: 1, NoReplay: "forbidden: needs list and watch", CannotWatch: true}, err
}

// take passes an observation to the sink, and starts to read the context of a subject. In a search for children, it drops an
// object that cannot be one.
func (s *liveSurvey) take(ctx context.Context, t cluster.Type, seen *object.Observation, why purpose) {
	o := seen.Object
	switch {
	case o == nil:
	case why != forChildren:
		seen.Related = !o.Matches(s.Selector)
		if !seen.Related {
			s.readContext(ctx, o)
		}
	case !s.mayBeOwned(seen):
		// If it is a Secret, its values must still be hidden in other objects.
		s.out.Learn(o)
		return
	default:
		seen.Related = true
		// A workload is read whole, because its status may be why its owner waits.
		if seen.MetadataOnly && o.RollsOut() {
			s.readOwnedWorkload(ctx, t, o)
		}
	}
	s.out.Add(seen)
}

// mayBeOwned reports whether an object can be a descendant of a subject. It accepts any owned object that has changed. Of the
// objects that were only listed, it accepts the direct children of a subject.
func (s *liveSurvey) mayBeOwned(seen *object.Observation) bool {
	owner, owned := seen.Object.Owner()
	if !owned {
		// Some operators mark their children with a label alone.
		return slices.ContainsFunc(s.targets, func(q cluster.Query) bool { return q.Name != "" && seen.Object.LabelsWith(q.Name) != nil })
	}
	// A member is an object that an app among the subjects deploys. A search for children lists only metadata, so an object that is
	// whole has come from a watch, and so has changed.
	_, ofMember := s.members.Load(member(object.KeyOf(owner)))
	return !seen.MetadataOnly || ofMember || isAmong(owner, s.targets)
}

// unreadable reports a query that failed. That fails the run if the user has named the type.
func (s *liveSurvey) unreadable(query cluster.Query, why purpose, err error) {
	s.firstError.CompareAndSwap(nil, &err)
	if !errors.Is(err, context.Canceled) {
		s.out.GapAndFailIf(why == named, collect.GapIn(query, collect.Explain(s.Client, err, "list and watch")))
	}
}
