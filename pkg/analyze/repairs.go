package analyze

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	// repairs is how often a GitOps tool must have put things back: more than people do by hand.
	repairs = 6
	// selfHealPeriod is the longest that Argo CD backs off between two self-heals by default.
	selfHealPeriod = 5 * time.Minute
)

// fluxChange is how Flux's Events name an object that it changed.
var fluxChange = regexp.MustCompile(`(?m)\b([A-Z]\w+)/(?:([\w.-]+)/)?([\w.:-]+) (?:configured|changed)`)

// repairedAgainAndAgain finds, in one snapshot, a fight that is too slow for any history.
func (w *world) repairedAgainAndAgain(track *history.Track) []*finding {
	var f *finding
	switch group := track.Ref.Group(); {
	case group == "argoproj.io" && track.Ref.Kind == "Application" && track.Live() != nil:
		f = w.selfHeals(track)
	case strings.HasSuffix(group, ".toolkit.fluxcd.io"):
		f = w.driftCorrections(track)
	}
	if f == nil {
		return nil
	}
	f.Certainty = report.Inferred
	fix := report.Fix{Summary: "One snapshot shows neither the field nor the other writer. Look on at the objects that it deploys."}
	if len(f.names) > 0 {
		var names []string
		for _, ref := range f.names {
			names = append(names, ref.String())
		}
		f.note("It keeps putting back " + plain.List(names, 5) + ".")
		fix.Command = w.kubectl.Watch(f.names[0], time.Duration(f.Evidence.PeriodSeconds*float64(time.Second)))
	}
	f.Fixes = append(f.Fixes, fix)
	f.advise("If nothing else writes there, the difference is a phantom: run kubectl driftcheck diff on the rendered manifests.")
	return []*finding{f}
}

func (w *world) selfHeals(track *history.Track) *finding {
	app := track.Live()
	count := app.Get("status.operationState.operation.sync.autoHealAttemptsCount").Int()
	if count < repairs {
		return nil
	}
	f := findingOn(track, managerPingPong, report.Error, fields.Of("status", "operationState", "operation", "sync", "autoHealAttemptsCount"))
	f.Message = fmt.Sprintf("Argo CD has self-healed %s %d times at one revision: something keeps undoing its syncs", track.Ref, count)
	f.Evidence.Changes = int(count)
	// The count stays after the trouble ends, so the time of the last sync decides.
	last := object.ParseTime(cmp.Or(app.Get("status.operationState.finishedAt").Str, app.Get("status.operationState.startedAt").Str))
	f.timeBy(cadence{last: last, period: selfHealPeriod, known: !last.IsZero()}, w.now)
	resources := app.Get("status.operationState.operation.sync.resources").Array()
	if len(resources) == 0 {
		resources = app.Get(`status.resources.#(status=="OutOfSync")#`).Array()
	}
	for _, resource := range resources {
		f.names = append(f.names, report.ObjectRef{
			APIVersion: strings.TrimPrefix(resource.Get("group").Str+"/"+cmp.Or(resource.Get("version").Str, "v1"), "/"),
			Kind:       resource.Get("kind").Str, Name: resource.Get("name").Str,
			Namespace: cmp.Or(resource.Get("namespace").Str, app.Get("spec.destination.namespace").Str),
		})
	}
	if shared := app.Get(`status.conditions.#(type=="SharedResourceWarning").message`).Str; shared != "" {
		f.note("Two Applications share an object: " + shared)
	}
	return f
}

func (w *world) driftCorrections(track *history.Track) *finding {
	for _, name := range []string{"DriftCorrected", "DriftDetected", "Progressing"} {
		reason := track.Reason(name)
		if reason == nil {
			continue
		}
		changed, count := fluxChange.FindAllStringSubmatch(reason.Message, -1), reason.Count
		if name == "Progressing" {
			// A Kustomization has no reason of its own for drift. New commits also configure
			// objects, but only a correction repeats the very same Event.
			count = reason.Repeats * min(1, len(changed))
		}
		pace := eventPace(count, reason)
		if count < repairs || pace.period > slowEvents {
			continue
		}
		f := findingOn(track, managerPingPong, report.Error, nil)
		f.Message = fmt.Sprintf("Flux has met drift in %s %d times: something keeps undoing what it applies", track.Ref, count)
		if name == "DriftDetected" {
			// In warn mode, one standing difference is reported again on every pass.
			if track.Last != nil && track.Last.Get("spec.driftDetection.mode").Str == "warn" {
				return nil
			}
			f.Severity = report.Warning
			f.Message = fmt.Sprintf("Flux has met drift in %s %d times: it keeps coming back, or is never corrected", track.Ref, count)
		}
		f.Evidence.Changes, f.Evidence.Events = count, eventCounts(reason)
		f.timeBy(pace, w.now)
		for _, match := range changed {
			f.names = append(f.names, report.ObjectRef{APIVersion: "v1", Kind: match[1], Namespace: match[2], Name: match[3]})
		}
		return f
	}
	return nil
}
