package object

import (
	"math"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Observation is one thing seen in a cluster or a file. If only At is set, it shows that the data reaches that time.
type Observation struct {
	Object *Object
	// Write is the audited request behind Object, or a request logged without a body.
	Write *Write
	// Refusal is an audited write that the server turned down.
	Refusal *Refusal
	// Sample sums up writes that stored no version, and that were seen only while the server was handling them.
	Sample *RequestSample
	// Request is an audited request that is only counted. Reads sums up many audited reads, and Load has the counts of a live server.
	Request *Request
	Reads   *Reads
	Load    *Load
	// Upgrade sums up the content of Object, if that is the record of a Helm revision.
	Upgrade *Upgrade
	// Log is a line of a controller's log.
	Log *LogLine
	// Trace is the program behind a writer, as it was found when a recording was made.
	Trace *Trace
	// Named is an object that the user asks about, and that is known only as the owner of others.
	Named *report.ObjectRef
	// Break marks lost versions of a type. Gap is something that the report should cover, and that could not be read.
	Break *Break
	Gap   *report.Gap
	// Unchecked is an optional check that could not be made.
	Unchecked *report.Gap

	// Context is the kubeconfig context that the observations come from.
	Context string
	// ServerVersion is the version of Kubernetes, where it was asked for.
	ServerVersion string
	// Cluster is the name of the cluster, as a log export gives it. It is set only if the input names several.
	Cluster string
	// At is when it happened, where the source knows.
	At time.Time
	// Slack is how much later than At it may have been, where an export leaves the time in doubt.
	Slack time.Duration
	// Origin is set only while package files sorts audited requests.
	Origin Origin
	// WatchedFrom says that every change from then until At was seen as it came.
	WatchedFrom time.Time
	// Deleted marks the last version of an object or, with no version, a delete whose answer says that the object is gone.
	Deleted bool
	// Snapshot means that any number of writes may lie between this version and the one before.
	Snapshot bool
	// StartsFile means that Snapshot is set only because the version is the first of a file, and not because it was in a list.
	StartsFile bool
	// MayBeSnapshot marks a version from a file that may hold either a watch or the repeated output of kubectl get.
	MayBeSnapshot bool
	// MetadataOnly means that Object lacks everything but its metadata.
	MetadataOnly bool
	// Audited means that only an audit log shows this version. Package history sets it.
	Audited bool
	// Related marks an object that was read only as context. It is reported only if it matters to what the user asked about.
	Related bool
}

// AnyTime is the Slack of a request whose time is unknown.
const AnyTime time.Duration = math.MaxInt64

// Origin is where an audited request was read, and what the export has lost of it.
type Origin struct {
	// File numbers the files in the order in which they were read.
	File, Line int
	// Cluster numbers the clusters that the records name, from 1.
	Cluster            int
	TimeFlaw, BodyFlaw Flaw
}

// Flaw says what an export has lost of an audit event, and how to get it.
type Flaw string

// Write is a successful, stored request from an audit log. The target of a create can lack a name, and a collection has none.
type Write struct {
	ID          string           `json:"id,omitempty"`
	Target      report.ObjectRef `json:"target"`
	Verb        string           `json:"verb"`
	Subresource string           `json:"subresource,omitempty"`
	User        string           `json:"user,omitempty"`
	Manager     string           `json:"manager,omitempty"`
	// Program is the user agent up to its first slash. It is left out where it is the same as Manager.
	Program string `json:"program,omitempty"`
	// Pod is namespace/name of the pod that sent it, where the user's token shows one.
	Pod string `json:"pod,omitempty"`
	// Resource is set for a custom type. Where the log does not show its kind, Target has this in its place.
	Resource string `json:"resource,omitempty"`
	// UID is that of a deleted object, where the server answered with a Status.
	UID string `json:"uid,omitempty"`
	// LabelSelector and FieldSelector narrow the delete of a collection.
	LabelSelector string `json:"labelSelector,omitempty"`
	FieldSelector string `json:"fieldSelector,omitempty"`
	// Sent and Stored are the resourceVersions of request and response, 0 where not logged.
	Sent   uint64 `json:"sent,omitempty"`
	Stored uint64 `json:"stored,omitempty"`
	// Replicas is the JSON count that a write to the scale subresource left.
	Replicas string `json:"replicas,omitempty"`
	// Request is the JSON body, if it is a whole object or a patch. Package redact drops that of a Secret.
	Request string `json:"request,omitempty"`
	// Mutations has what admission webhooks have changed in the request, where the log shows that.
	Mutations []Mutation `json:"mutations,omitempty"`
	// MayBeDryRun means that the log export has dropped the query string. That is where dryRun and fieldManager would show.
	MayBeDryRun bool `json:"mayBeDryRun,omitempty"`
	// BodyLost means that the response was logged, but that the export has not kept it.
	BodyLost bool `json:"bodyLost,omitempty"`
	// Platform is set where the audit event shows one.
	Platform Platform `json:"platform,omitempty"`
}

// Mutation is one field that a mutating admission webhook has patched. Pointer is a JSON pointer.
type Mutation struct {
	Webhook string `json:"webhook"`
	Pointer string `json:"pointer"`
}

// Upgrade is what the rules may know of the content of a Helm revision.
type Upgrade struct {
	// Manifest is the same number for the revisions of one release that have the same manifest.
	Manifest int `json:"manifest"`
	// LookupIn is a template of the chart that calls lookup, or "".
	LookupIn string `json:"lookupIn,omitempty"`
}

// Break says that versions of a type were lost after the resourceVersion After. Nothing is compared across it.
type Break struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
	After uint64 `json:"after"`
}

// ResourceVersion is the key by which observations are sorted. It is 0 for one that has none.
func (o *Observation) ResourceVersion() uint64 {
	switch {
	case o.Object != nil:
		return o.Object.ResourceVersion
	case o.Write != nil:
		return max(o.Write.Stored, o.Write.Sent)
	}
	return 0
}

// Time is At or, where the source does not know that, the latest time in the object. It may be the zero time.
func (o *Observation) Time() time.Time {
	switch {
	case !o.At.IsZero() || o.Object == nil:
		return o.At
	case o.Object.IsEvent():
		return o.Object.Event().Last
	}
	return o.Object.LastWrite()
}

// Size is about the memory that the observation takes.
func (o *Observation) Size() int {
	const overhead = 1024
	size := overhead
	if o.Object != nil {
		size += len(o.Object.JSON)
	}
	if o.Write != nil {
		size += len(o.Write.Request)
	}
	if o.Log != nil {
		size += len(o.Log.Message) + len(o.Log.Error)
	}
	if o.Refusal != nil {
		size += len(o.Refusal.Request) + len(o.Refusal.Message)
	}
	return size
}

// Key identifies an object across API versions and recreations.
type Key struct{ Group, Kind, Namespace, Name string }

// KeyOf returns the key of the named object.
func KeyOf(ref report.ObjectRef) Key { return Key{ref.Group(), ref.Kind, ref.Namespace, ref.Name} }

// KeyWithoutNamespace is for matching an object whose namespace is not known, as that of a manifest may not be.
func KeyWithoutNamespace(ref report.ObjectRef) Key {
	return Key{Group: ref.Group(), Kind: ref.Kind, Name: ref.Name}
}

// Clone returns a copy that does not keep the object's JSON in memory.
func (k Key) Clone() Key {
	return Key{strings.Clone(k.Group), strings.Clone(k.Kind), strings.Clone(k.Namespace), strings.Clone(k.Name)}
}
