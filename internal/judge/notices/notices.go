// Package notices follows incidents from one report to the next, and tells when one begins, ends or comes back.
package notices

import (
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/verdict"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/excuse"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	// A loop that the rules call stopped has ended after stoppedFor. That gives its writer time to resume after an outage of the server.
	stoppedFor = 10 * time.Second
	// A finding that is merely missing has ended after missingFor. One that rests on a sample can be missed for a while.
	missingFor = time.Minute
	// A newly found loop gets no notice while it has been silent for more than staleRounds periods, and more than minStale.
	staleRounds = 3
	minStale    = 15 * time.Second
	// maxEnded bounds the objects that are remembered in case their trouble comes back.
	maxEnded = 10_000
)

// Tracker holds the incidents for which it has given a notice. The zero value is ready.
type Tracker struct {
	// Unread has the pods whose logs cannot be read at present. An incident that only such a log shows does not end.
	Unread []report.Program

	going []*followed
	// ended has when each trouble last ended, so that a later incident can be called a return.
	ended map[trouble]time.Time
	// lastLook is the time of the report before.
	lastLook time.Time
}

// trouble is a rule on an object. It has no path, because a loop over several fields can be reported under any of them.
type trouble struct {
	rule   string
	object object.Key
}

// followed is an incident that has begun and not ended.
type followed struct {
	finding report.Finding
	objects []report.ObjectRef
	// told is the last notice about it.
	told report.Notice
	// lastSeen is the time of the last report in which it was going on.
	lastSeen time.Time
}

// Update takes the next report, and returns what has happened since the last one.
// It holds back a loop that may yet turn out to be a start-up, unless the report is the last.
func (t *Tracker) Update(r report.Report, isLast bool) (notices []report.Notice) {
	now := r.Coverage.Until
	incidents := lists.Filter(verdict.Incidents(r.Findings), func(i *verdict.Incident) bool { return i.First().Severity != report.Info })
	continued := t.match(incidents)
	for _, incident := range incidents {
		known := continued[incident]
		if known == nil && !isLast && (mayBeStarting(incident.First()) || t.mayBeOver(incident.First())) {
			continue
		}
		if notice, isNews := t.follow(known, incident, now); isNews {
			notices = append(notices, notice)
		}
	}
	t.lastLook = now
	isGoingOn := map[*followed]bool{}
	for _, known := range continued {
		isGoingOn[known] = true
	}
	byID := map[string]report.Finding{}
	for _, f := range r.Findings {
		byID[f.ID] = f
	}
	// Stop following the incidents that have ended, or have become a part of another. Only those that have ended get a notice.
	t.going = slices.DeleteFunc(t.going, func(known *followed) bool {
		latest, isListed := byID[known.finding.ID]
		patience := missingFor
		if latest.Evidence.Stopped {
			patience = stoppedFor
		}
		switch {
		case isGoingOn[known] || known.lastSeen.Equal(now):
			// It goes on, or has begun with this report.
			return false
		case isListed && latest.Severity != report.Info:
			// It has turned out to be a part of another incident, which has been told of.
			return true
		case verdict.RestsOnLog(known.finding) && verdict.IsLoggedBy(known.finding, t.Unread):
			// The log that showed it cannot be read, so its absence proves nothing.
			known.lastSeen = now
			return false
		case now.Sub(known.lastSeen) < patience:
			return false
		}
		if latest.Evidence.Stopped {
			known.finding = latest
		}
		notices = append(notices, t.end(known, now))
		return true
	})
	return notices
}

// mayBeStarting reports whether a loop may only be a controller that is still converging after a change.
func mayBeStarting(f report.Finding) bool {
	trigger := f.Evidence.Trigger
	return trigger != nil && excuse.MayBeConverging(trigger.Time, f.Since, f.Evidence.Until)
}

// mayBeOver reports whether a loop was already silent at the previous report. Such a loop looks new when it was the effect of a cause
// that has just left the report. It gets its notice when it next repeats. A loop that is known by its Events never counts as silent,
// because Events arrive late.
func (t *Tracker) mayBeOver(f report.Finding) bool {
	e := f.Evidence
	round := e.Period()
	return round > 0 && !e.Until.IsZero() && len(e.Events) == 0 && t.lastLook.Sub(e.Until) > max(minStale, staleRounds*round)
}

func objectsOf(incident *verdict.Incident) []report.ObjectRef {
	return append([]report.ObjectRef{incident.First().Object}, incident.Twins...)
}

// match finds the followed incident that each one continues. More evidence can give an incident another rule or another
// root cause, so after the id it goes by the side effects, and then by the objects.
func (t *Tracker) match(incidents []*verdict.Incident) map[*verdict.Incident]*followed {
	byID, byObject := map[string]*followed{}, map[report.ObjectRef]*followed{}
	for _, known := range t.going {
		byID[known.finding.ID] = known
		for _, ref := range known.objects {
			byObject[ref] = known
		}
	}
	// A lookup that finds nothing gives nil. Marking nil as taken skips those.
	continued, isTaken := map[*verdict.Incident]*followed{}, map[*followed]bool{nil: true}
	for _, candidatesOf := range []func(*verdict.Incident) []*followed{
		func(i *verdict.Incident) []*followed { return []*followed{byID[i.First().ID]} },
		func(i *verdict.Incident) []*followed {
			return lists.Map(i.Effects, func(effect report.Finding) *followed { return byID[effect.ID] })
		},
		func(i *verdict.Incident) []*followed {
			return lists.Map(objectsOf(i), func(ref report.ObjectRef) *followed { return byObject[ref] })
		},
	} {
		for _, incident := range incidents {
			for _, known := range candidatesOf(incident) {
				if continued[incident] == nil && !isTaken[known] {
					continued[incident], isTaken[known] = known, true
				}
			}
		}
	}
	return continued
}

// follow records an incident that is going on, and returns a notice if it has begun, returned or worsened. known is nil for an incident
// that is not followed yet.
func (t *Tracker) follow(known *followed, incident *verdict.Incident, now time.Time) (notice report.Notice, isNews bool) {
	f, objects := incident.First(), objectsOf(incident)
	notice = report.Notice{Time: now, Finding: f, Objects: len(objects)}
	switch {
	case known == nil:
		hasEnded := func(ref report.ObjectRef) bool { return !t.ended[trouble{f.Rule, object.KeyOf(ref)}].IsZero() }
		if slices.ContainsFunc(objects, hasEnded) {
			notice.Type = report.Returned
		} else {
			notice.Type = report.Began
		}
		known = &followed{}
		t.going = append(t.going, known)
	// An incident has worsened if its severity has risen, or it is on twice as many objects as at the last notice.
	case !known.told.Finding.Severity.AtLeast(f.Severity), notice.Objects >= 2*known.told.Objects:
		notice.Type = report.Worsened
	}
	known.finding, known.objects, known.lastSeen = f, objects, now
	if notice.Type != "" {
		known.told = notice
	}
	return notice, notice.Type != ""
}

func (t *Tracker) end(known *followed, now time.Time) report.Notice {
	if t.ended == nil {
		t.ended = map[trouble]time.Time{}
	}
	for _, ref := range known.objects {
		lists.Prune(t.ended, maxEnded, func(a, b trouble) int { return t.ended[a].Compare(t.ended[b]) })
		t.ended[trouble{known.finding.Rule, object.KeyOf(ref).Clone()}] = now
	}
	return report.Notice{Time: now, Type: report.Ended, Finding: known.finding, Objects: len(known.objects)}
}
