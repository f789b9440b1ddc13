package program

import "time"

// Question asks which program writes an object, or which one reconciles it.
type Question struct {
	// Manager and User are the writer's. Either may be "".
	Manager, User string
	// Programs has the names under which a known tool runs, where those are not Manager.
	Programs []string
	// Shared means that unrelated programs write under this Manager, so that the name alone proves nothing.
	Shared bool
	// Reconciles means that the writer is the object's own controller: it writes the status, or it has created the child.
	Reconciles bool
	// OfObject asks for the object's controller, whatever that writes. Manager is then only one more clue.
	OfObject bool
	// Active means that the program is working now, so a workload without a running pod is ruled out.
	Active bool
	// Until is when the work ended, if it has. A pod that was created later cannot have done it.
	Until time.Time

	// Group, Kind and Resource are the custom type that the program works on. They are "" for a built-in type.
	Group, Kind, Resource string
	// Subresource is the one that is written, and Namespace is the object's.
	Subresource, Namespace string
	// Field says who else may write the field under this Manager.
	Field FieldScope

	// Audited has the pods that an audit log names for the writer, as namespace/name.
	Audited []string
	// Instances has the reportingInstance of the object's Events.
	Instances []Instance
	// Logs has the pods whose logs name the object.
	Logs []Mention
}

// FieldScope says how closely a field is tied to the controller of its type. A Lease or a role shows who controls the type, and
// not who has written a field. That matters where programs share the writer's name.
type FieldScope string

// The scopes. Recordings hold these words.
const (
	// ControllersField is the status, or a label or an annotation in the domain of the type.
	ControllersField FieldScope = ""
	// OpenField may be written by any program that has the right, as the spec may.
	OpenField FieldScope = "open"
	// ForeignField is a label or an annotation in another domain than that of the type.
	ForeignField FieldScope = "foreign"
	// DisputedField is a field of a built-in child that a second operator may well write.
	DisputedField FieldScope = "disputed"
)

// Instance is the reporter of an Event.
type Instance struct{ Source, Name string }

// Mention is a pod whose log names an object.
type Mention struct {
	// Pod is namespace/name, or a bare name.
	Pod string
	// WithKind means that the log gives the kind too, so that it cannot be about another object of that name.
	WithKind bool
}

// Names reports whether this is the log of a pod, which is given as namespace/name.
func (m Mention) Names(pod string) bool { return m.Pod == pod || m.Pod == SplitPod(pod).Name }

// names returns what the program may be called.
func (q Question) names() []string {
	if q.Manager == "" {
		return q.Programs
	}
	return append([]string{q.Manager}, q.Programs...)
}

// isGiven reports whether this is the workload or the pod that the user has named.
func (x *Index) isGiven(in *installation) bool {
	if in.workload.namespace != x.Given.Namespace {
		return false
	}
	named := x.pods[x.Given]
	return in.workload.name == x.Given.Name || (named != nil && named.workload == in.workload)
}
