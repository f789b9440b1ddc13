package history

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// A request names a custom type by its resource, such as "widgets". Only a body, an Event or a dump shows the kind.
// Until one does, the resource stands in for the kind.

// kindIndex has the kind of each resource that the data has shown so far.
type kindIndex struct {
	byResource map[schema.GroupResource]string
	// known has the kinds of all tracks so far. That includes the resources that have stood in for a kind.
	known map[schema.GroupKind]bool
}

func (s *Store) kindOf(resource schema.GroupResource) string {
	return cmp.Or(s.kinds.byResource[resource], resource.Resource)
}

// TargetOf returns what a request asks for, with the kind that the data has shown for its resource.
func (s *Store) TargetOf(request *object.Request) report.ObjectRef {
	target := request.Target()
	target.Kind = cmp.Or(s.kinds.byResource[request.GroupResource()], target.Kind)
	return target
}

// noteKind learns the kind of a track. It guesses the resource name, which is right except for irregular plurals.
func (s *Store) noteKind(kind schema.GroupKind) {
	if s.kinds.known[kind] {
		return
	}
	s.kinds.known[kind] = true
	// A kind has a capital letter, and a resource has none.
	isResource := kind.Kind == strings.ToLower(kind.Kind)
	if !isResource && !object.IsBuiltIn(kind.Group) {
		s.learnKind(schema.GroupResource{Group: kind.Group, Resource: object.Plural(kind.Kind)}, kind.Kind)
	}
}

// learnKind notes the kind of a resource. It also renames the tracks that have had the resource in place of their kind.
func (s *Store) learnKind(resource schema.GroupResource, kind string) {
	if s.kinds.byResource[resource] == kind {
		return
	}
	kind = value.Intern(kind)
	s.kinds.byResource[schema.GroupResource{Group: value.Intern(resource.Group), Resource: value.Intern(resource.Resource)}] = kind
	standIn := schema.GroupKind{Group: resource.Group, Kind: resource.Resource}
	if !s.kinds.known[standIn] {
		return
	}
	for _, track := range s.collections().ofKind(standIn) {
		renamed := track.Ref
		renamed.Kind = kind
		if s.tracks[object.KeyOf(renamed)] == nil {
			s.drop(track)
			track.Ref = renamed
			s.keep(track)
		}
	}
}

// withKind returns an audited request with the kind of its target, as far as that is known.
func (s *Store) withKind(seen *object.Observation) *object.Observation {
	write := seen.Write
	// Only a custom type has Resource set.
	if write.Resource == "" {
		return seen
	}
	resource := schema.GroupResource{Group: write.Target.Group(), Resource: write.Resource}
	if showsKind := write.Target.Kind != write.Resource; showsKind {
		s.learnKind(resource, write.Target.Kind)
		return seen
	}
	kind := s.kindOf(resource)
	if isStillUnknown := kind == write.Resource; isStillUnknown {
		return seen
	}
	typed, typedWrite := *seen, *write
	typedWrite.Target.Kind = kind
	typed.Write = &typedWrite
	if seen.Object != nil {
		typed.Object, _ = object.Parse(object.Typed(seen.Object.JSON, seen.Object.APIVersion, kind)) // it has a type
	}
	return &typed
}
