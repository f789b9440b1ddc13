package analyze

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// world is what a rule may consult beside the object that it is given.
type world struct {
	store    *history.Store
	tracks   []*history.Track
	now      time.Time
	kubectl  remedy.Kubectl
	children map[*history.Track][]*history.Track
	// autoscaled has the targets of HorizontalPodAutoscalers.
	autoscaled map[object.Key]bool
}

func newWorld(store *history.Store, kubectl remedy.Kubectl) *world {
	w := &world{store: store, tracks: store.Tracks(), kubectl: kubectl, children: map[*history.Track][]*history.Track{}, autoscaled: map[object.Key]bool{}}
	w.now = store.Now
	for _, track := range w.tracks {
		if owner := w.owner(track); owner != nil {
			w.children[owner] = append(w.children[owner], track)
		}
		if o := track.Last; o != nil && o.Is("autoscaling", "HorizontalPodAutoscaler") {
			target := o.Get("spec.scaleTargetRef")
			w.autoscaled[object.KeyOf(report.ObjectRef{
				APIVersion: target.Get("apiVersion").Str, Kind: target.Get("kind").Str, Namespace: o.Namespace, Name: target.Get("name").Str,
			})] = true
		}
	}
	return w
}

// owner returns the track of an object's owner, or nil.
func (w *world) owner(track *history.Track) *history.Track {
	if track.Last == nil {
		return nil
	}
	if ref, owned := track.Last.Owner(); owned {
		return w.store.Find(ref)
	}
	return nil
}

// ancestors lists the owner, its owner and so on. References can form a ring, so it is bounded.
func (w *world) ancestors(track *history.Track) (chain []*history.Track) {
	const generations = 8
	for owner := w.owner(track); owner != nil && owner != track && len(chain) < generations; owner = w.owner(owner) {
		chain = append(chain, owner)
	}
	return chain
}

// liveChildren returns the existing objects of one kind that an object owns.
func (w *world) liveChildren(track *history.Track, kind string) (found []*object.Object) {
	for _, child := range w.children[track] {
		if o := child.Live(); o != nil && o.Kind == kind {
			found = append(found, o)
		}
	}
	return found
}

// finding is a report.Finding with what is needed to relate it to others.
type finding struct {
	report.Finding
	track *history.Track
	path  fields.Path
	// writes has the Seq of each version that the finding rests on.
	writes []int32
	// names has further objects that the finding holds responsible.
	names []report.ObjectRef
	cause *finding
}

func newFinding(rule string, severity report.Severity, ref report.ObjectRef, path fields.Path) *finding {
	return &finding{path: path, Finding: report.Finding{
		ID: report.FindingID(rule, ref, path.String()), Rule: rule, Severity: severity, Certainty: report.Seen,
		Object: ref, Path: path.String(), Managers: []string{}, Fixes: []report.Fix{},
	}}
}

func findingOn(track *history.Track, rule string, severity report.Severity, path fields.Path) *finding {
	f := newFinding(rule, severity, track.Ref, path)
	if f.track = track; !path.Under("metadata", "ownerReferences") {
		f.Origin = remedy.Origin(track.Last)
	}
	return f
}

func (f *finding) note(sentence string) { f.Evidence.Notes = append(f.Evidence.Notes, sentence) }

func (f *finding) advise(summary string) { f.Fixes = append(f.Fixes, report.Fix{Summary: summary}) }

// blame adds writers, each once.
func (f *finding) blame(writers ...*history.Writer) {
	for _, writer := range writers {
		if writer == nil || writer.Manager == "" && writer.User == "" {
			continue
		}
		if writer.Manager != "" && !slices.Contains(f.Managers, writer.Manager) {
			f.Managers = append(f.Managers, writer.Manager)
		}
		known := slices.IndexFunc(f.Evidence.Writers, func(other report.Writer) bool {
			return sameWriter(writer, &history.Writer{Manager: other.Manager, User: other.User, Subresource: other.Subresource})
		})
		if known >= 0 {
			f.Evidence.Writers[known].User = cmp.Or(f.Evidence.Writers[known].User, writer.User)
			continue
		}
		f.Evidence.Writers = append(f.Evidence.Writers, report.Writer{
			Manager: writer.Manager, User: writer.User, Subresource: writer.Subresource, Tool: remedy.Tool(writer.Manager, writer.Subresource),
		})
	}
}

func (f *finding) blameEntries(entries []object.Entry) {
	for _, entry := range entries {
		f.blame(&history.Writer{Manager: entry.Manager, Subresource: entry.Subresource})
	}
}

// sameWriter tells two audit users apart, and a program's scaling from its other writes.
func sameWriter(a, b *history.Writer) bool {
	return a.Manager == b.Manager && (a.User == b.User || a.User == "" || b.User == "") && (a.Subresource == "scale") == (b.Subresource == "scale")
}

// who names the blamed writers for a sentence, or returns otherwise.
func (f *finding) who(otherwise string) string {
	var names []string
	for _, writer := range f.Evidence.Writers {
		name := cmp.Or(writer.Manager, writer.User)
		if slices.ContainsFunc(f.Evidence.Writers, func(other report.Writer) bool { return other != writer && other.Manager == writer.Manager }) {
			if name = cmp.Or(plain.User(writer.User), name); writer.User == "" && writer.Subresource == "scale" {
				name += " (through scale)"
			}
		}
		names = append(names, name)
	}
	return cmp.Or(plain.List(names, 4), otherwise)
}

// keeps returns "A keeps" or "A and B keep".
func (f *finding) keeps() string {
	if len(f.Evidence.Writers) > 1 {
		return f.who("") + " keep"
	}
	return f.who("an unknown writer") + " keeps"
}

func raw(text string) json.RawMessage {
	if text == "" {
		return nil
	}
	return json.RawMessage(text)
}
