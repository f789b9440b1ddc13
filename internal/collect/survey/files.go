package survey

import (
	"context"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/collect/sink"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/engine"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/files"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// selection applies a scope to saved data, and notes which targets it has found. A target is a TYPE or TYPE/NAME that the user gave, and a
// subject is an object in the scope. An app is an object that deploys others, such as an Argo CD Application.
type selection struct {
	collect.Scope
	// found has the targets that the files have shown. anySubject means that at least one object is in the scope.
	found      map[collect.Target]bool
	anySubject bool
	// owners has the objects that a target names, as the ownerReferences of their children show them.
	owners map[collect.Target]map[report.ObjectRef]bool
	// namesakes has the first few objects that have a target's name, but another type or namespace.
	namesakes map[collect.Target][]string
	// members has the objects that the apps among the subjects have listed as theirs so far.
	members map[object.Key]bool
	gaps    func(...report.Gap)
}

func (w Work) readFiles(ctx context.Context, out *sink.Sink) error {
	s := selection{
		Scope:     w.Scope,
		found:     map[collect.Target]bool{},
		owners:    map[collect.Target]map[report.ObjectRef]bool{},
		members:   map[object.Key]bool{},
		gaps:      out.Gap,
		namesakes: map[collect.Target][]string{},
	}
	w.cutFiles(ctx, out)
	problems := w.reader(out).Read(ctx, w.From, w.Stdin, func(seen *object.Observation) {
		// A line of a log is of use only if it can be tied to an object.
		if line := seen.Log; line != nil && line.About.Name == "" {
			if isNamed := out.NameLine(line, seen.At); !isNamed {
				return
			}
		}
		if s.admit(seen) {
			out.Add(seen)
			return
		}
		// An object outside the scope is not judged. It may still hold credentials to hide, or show where a controller runs.
		out.Learn(seen.Object)
		out.Glance(seen)
		if !seen.At.IsZero() {
			// What lies outside the scope still shows how far the data goes.
			out.Add(&object.Observation{At: seen.At, Cluster: seen.Cluster})
		}
	})
	out.AddProblems(problems)
	// These fail the run for files of several clusters, and for a --controller that is in none of them.
	out.FailIfMixed()
	w.checkGivenIsInFiles(out)
	// Ctrl-C is how a pipe from kubectl get -w ends.
	if ctx.Err() != nil && !slices.Contains(w.From, files.Stdin) {
		return collect.ErrInterrupted
	}
	if slices.ContainsFunc(problems, func(p files.Problem) bool { return p.Fatal }) {
		// The problems have been reported. A target may be in a file that could not be read, so none is called missing.
		return nil
	}
	for _, target := range w.Targets {
		switch {
		case s.found[target]:
		case len(s.owners[target]) > 0:
			s.anySubject = true
			for owner := range s.owners[target] {
				out.Add(&object.Observation{Named: &owner})
			}
			out.Unchecked(report.Gap{What: target.String(), Why: "only its children are in the files, so its own state is unknown"})
		default:
			out.GapAndFail(report.Gap{What: target.String(), Why: s.whyNotFound(target)})
		}
	}
	hasFilter := w.Namespace != "" || w.Selector != nil
	switch {
	case s.anySubject:
	case w.Release != "":
		out.GapAndFail(report.Gap{What: "Helm release " + w.Release, Why: "none of its objects is in the files"})
	// A target that is missing has its own gap already.
	case hasFilter && len(s.found) == len(w.Targets):
		out.GapAndFail(report.Gap{What: "-n and -l", Why: "nothing in the files matches"})
	}
	return nil
}

// maxNamesakes is how many objects are suggested for a target that is not found.
const maxNamesakes = 3

// noteNamesake remembers an object that the user may have meant. Files do not tell the short names of custom types. Those types
// come first, because an operator gives its children the name of their owner.
func (s *selection) noteNamesake(target collect.Target, ref report.ObjectRef) {
	known, name := s.namesakes[target], plain.Join(" in ", ref.String(), ref.Namespace)
	switch {
	case slices.Contains(known, name):
	case object.IsBuiltIn(ref.Group()):
		s.namesakes[target] = lists.Head(append(known, name), maxNamesakes)
	default:
		s.namesakes[target] = lists.Head(slices.Insert(known, 0, name), maxNamesakes)
	}
}

func (s *selection) whyNotFound(target collect.Target) string {
	if namesakes := s.namesakes[target]; len(namesakes) > 0 {
		return "not in the files, which have " + plain.List(namesakes, maxNamesakes)
	}
	return "not in the files"
}

// cutFiles applies --until. A duration counts back from the end of the data, so the files are first read once to find that.
func (w Work) cutFiles(ctx context.Context, out *sink.Sink) {
	if w.Until == (engine.TimeBound{}) {
		return
	}
	var end time.Time
	if w.Until.Ago != 0 || w.Analysis.Since.Ago != 0 {
		// The second reading reports the problems.
		files.Read(ctx, w.From, nil, func(seen *object.Observation) { end = object.Later(end, seen.Time()) })
		// --since counts back from the same end.
		out.StartAt(end)
	}
	out.CutAt(w.Until.Resolve(end))
}

// admit reports whether to keep an observation, and marks it as Related if it is not a subject. On the way, it notes what has
// been found.
//
// Objects in other namespaces are dropped, unless they are apps or an app may deploy them. In the scope's own namespace everything
// is kept, because owners, children, pods and dependents are needed to judge the subjects.
func (s *selection) admit(seen *object.Observation) bool {
	if coversAll := !s.IsNarrow() && s.Namespace == ""; coversAll {
		return true
	}
	// This is a request from an audit log that is only counted, such as a read.
	if request := requestIn(seen); request != nil {
		s.admitRequest(seen, request)
		return true
	}
	ref, tellsOfObject := collect.SubjectOf(seen)
	if !tellsOfObject {
		return true
	}
	inNamespace := s.isInNamespace(ref, seen.Object)
	isTarget := s.noteTargets(ref, inNamespace)
	if inNamespace && seen.Object != nil {
		s.noteOwner(seen.Object)
	}
	switch {
	// What a selected app or release deploys is a subject, in any namespace.
	case s.isMember(ref, seen.Object):
		s.anySubject = true
		s.noteMembers(seen.Object)
	case !inNamespace && !isTarget && !s.mayBeContext(ref, seen.Object):
		return false
	case !inNamespace && !isTarget:
		seen.Related = true
	default:
		s.markByNameAndLabels(seen, isTarget)
	}
	return true
}

// isInNamespace reports whether an object is in the scope's namespace. o is nil if the files only refer to the object.
func (s *selection) isInNamespace(ref report.ObjectRef, o *object.Object) bool {
	// The scope's own Namespace object belongs to the scope while it is being deleted, because it may be stuck.
	isOwnNamespace := o != nil && o.Is("", "Namespace") && o.Name == s.Namespace && o.Deleting
	return s.Namespace == "" || ref.Namespace == s.Namespace || isOwnNamespace
}

// noteTargets reports whether a TYPE or TYPE/NAME of the user's matches an object, and marks those that do as found.
func (s *selection) noteTargets(ref report.ObjectRef, inNamespace bool) (isTarget bool) {
	isClusterScoped := ref.Namespace == ""
	for _, target := range s.Targets {
		if target.Names(ref) && (inNamespace || isClusterScoped) {
			s.found[target] = true
			isTarget = true
		} else if target.Name != "" && target.Name == ref.Name {
			s.noteNamesake(target, ref)
		}
	}
	return isTarget
}

// mayBeContext reports whether an object outside the scope's namespace may be needed to judge a subject. An owner or a node may have no
// namespace. An app is in its tool's namespace, and its objects can be in any namespace.
func (s *selection) mayBeContext(ref report.ObjectRef, o *object.Object) bool {
	return ref.Namespace == "" || tools.IsApp(ref) || s.spansNamespaces() || isDeployed(o)
}

// markByNameAndLabels decides whether an observation within the scope's namespace is of a subject. It must match one of the user's
// targets if there are any, and the selector if there is one.
func (s *selection) markByNameAndLabels(seen *object.Observation, isTarget bool) {
	if s.IsNamed() {
		seen.Related = !isTarget
	}
	// An Event has its own labels, and not those of the object that it is about.
	showsLabels := seen.Object != nil && !seen.Object.IsEvent()
	if s.Selector != nil && (!showsLabels || !seen.Object.Matches(s.Selector)) {
		seen.Related = true
	}
	if isTarget && !seen.Related {
		s.noteMembers(seen.Object)
	}
	s.anySubject = s.anySubject || !seen.Related
}

// noteOwner lets a target name an owner that is not itself in the files.
func (s *selection) noteOwner(child *object.Object) {
	if len(s.Targets) == 0 {
		return
	}
	owner, owned := child.Owner()
	for _, target := range s.Targets {
		if !owned || s.found[target] || !target.Names(owner) {
			continue
		}
		if s.owners[target] == nil {
			s.owners[target] = map[report.ObjectRef]bool{}
		}
		s.owners[target][owner] = true
	}
}
