// Package report is the result of a check as plain data. Its JSON form is a contract: fields are
// only ever added. docs/report.schema.json describes it.
package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"time"
)

// SchemaVersion is the version of the JSON form.
const SchemaVersion = 1

// Report is everything that one command found, and how far it looked.
type Report struct {
	SchemaVersion int    `json:"schemaVersion"`
	Command       string `json:"command"`
	// Verdict is the result in a few words, such as FIGHT or IN SYNC. Headline is the whole first sentence, which starts with Verdict. If
	// Headline quotes the message of a finding, HeadlineOf is the id of that finding.
	Verdict    string `json:"verdict,omitempty"`
	Headline   string `json:"headline,omitempty"`
	HeadlineOf string `json:"headlineOf,omitempty"`

	Coverage Coverage `json:"coverage"`
	Summary  Summary  `json:"summary"`
	// Findings lists causes before effects, and is then sorted by severity, object and path.
	Findings []Finding `json:"findings"`
	// Baseline is set if the findings were compared with those of an earlier report.
	Baseline *Baseline `json:"baseline,omitempty"`
	// Appliers says, for diff, whose apply was predicted.
	Appliers []Applier `json:"appliers,omitempty"`
	// Ownership lists managedFields entries, for the managers command.
	Ownership []Ownership `json:"ownership,omitzero"`
	// Changes lists the writes, oldest first, for the history command.
	Changes []Write `json:"changes,omitzero"`
	// Timelines has the writes of each incident, if they were asked for. They are only drawn.
	Timelines []Timeline `json:"-"`
	// Fields lists single fields, for managers --field.
	Fields []Field `json:"fields,omitzero"`
	// FieldStream takes the place of Fields where there can be millions. Package render writes it as it writes Fields.
	// A report of package analyze never has one.
	FieldStream FieldStream `json:"-"`
	// These are for the top command. Clients and Objects are grouped by their Basis, which is where a count comes from.
	// Each list has the busiest first.
	Traffic *Traffic     `json:"traffic,omitempty"`
	Clients []Client     `json:"clients,omitzero"`
	Types   []Type       `json:"types,omitzero"`
	Objects []ObjectLoad `json:"objects,omitzero"`
}

// Coverage says what was looked at, so that a clean report is never mistaken for a complete one.
type Coverage struct {
	// Scope says which objects were asked for, in the words of the command line.
	Scope    string `json:"scope,omitempty"`
	Objects  int    `json:"objects"`
	Versions int    `json:"versions"`
	// Changes counts the versions that could be compared with the one before.
	Changes int           `json:"changes"`
	Until   time.Time     `json:"until,omitzero"`
	History []TypeHistory `json:"history,omitempty"`
	Gaps    []Gap         `json:"gaps"`
	// Unchecked has the optional checks that could not be made, mostly for lack of a permission. They do not count as Gaps.
	Unchecked []Gap `json:"unchecked,omitempty"`
	// Unrecorded counts those of Objects for which diff found no desired state.
	Unrecorded int `json:"unrecorded,omitempty"`
	// Excused has the repeated activity that is healthy, by reason.
	Excused []Excused `json:"excused"`
	// Reads counts the audited reads that were judged, and ExcusedReads has those that repeat for a healthy reason.
	Reads        int            `json:"reads,omitempty"`
	ExcusedReads []ExcusedReads `json:"excusedReads,omitempty"`
	// Busiest has what happened most, one row per object, among the objects that have no finding.
	Busiest []Busy `json:"busiest,omitempty"`
	// Omitted counts the earlier writes that the history command left out.
	Omitted int `json:"omitted,omitempty"`
	// Since is the time before which everything was left out on request.
	Since time.Time `json:"since,omitzero"`
	// CutAt is the time after which everything was left out on request.
	CutAt time.Time `json:"cutAt,omitzero"`
	// Requests counts the calls made to the API server.
	Requests int `json:"requests,omitempty"`
	// ServerVersion is that of Kubernetes. The diff command asks for it only if the report is to be shared.
	ServerVersion string `json:"serverVersion,omitempty"`
}

// Excused is all the writes that one healthy reason covers.
type Excused struct {
	Excuse  string `json:"excuse"`
	Writes  int    `json:"writes"`
	Objects int    `json:"objects"`
	// Busiest is the object with most of them, and Managers are its writers.
	Busiest  ObjectRef `json:"busiest"`
	Managers []string  `json:"managers"`
	// CeilingSeconds is the shortest time between two reconciles of that object that still counts as healthy for this reason.
	CeilingSeconds float64 `json:"ceilingSeconds,omitempty"`
}

// TypeHistory says how far back the changes to one type were seen.
type TypeHistory struct {
	Type     string    `json:"type"`
	Versions int       `json:"versions"`
	Since    time.Time `json:"since,omitzero"`
}

// Gap is something that could not be seen.
type Gap struct {
	What string `json:"what"`
	Why  string `json:"why"`
	// Namespace is set where What ends in it, as "secrets in shop" does.
	Namespace string `json:"namespace,omitempty"`
	// Topic is set where the text can change during a run, as a count does. Gaps with the same Topic are the same gap.
	Topic string `json:"-"`
}

// Summary counts findings by severity.
type Summary struct {
	Error   int `json:"error"`
	Warning int `json:"warning"`
	Info    int `json:"info"`
	Ignored int `json:"ignored"`
}

// ObjectRef names a Kubernetes object.
type ObjectRef struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	// Cluster is set where the input has the records of several clusters.
	Cluster string `json:"cluster,omitempty"`
}

// Group is the API group, empty for the core group.
func (r ObjectRef) Group() string {
	if group, _, grouped := strings.Cut(r.APIVersion, "/"); grouped {
		return group
	}
	return ""
}

// String returns Kind/name, and the cluster if there are several.
func (r ObjectRef) String() string {
	if r.Cluster != "" {
		return r.Kind + "/" + r.Name + " (cluster " + r.Cluster + ")"
	}
	return r.Kind + "/" + r.Name
}

// Applier is the field manager whose apply diff predicted for one object.
type Applier struct {
	Object  ObjectRef `json:"object"`
	Manager string    `json:"manager"`
	// Method is "server-side", "client-side" or "update".
	Method   string `json:"method"`
	Inferred bool   `json:"inferred"`
	// Engine is "server" where a dry run gave the answer, else "local".
	Engine string `json:"engine"`
	// Record is where the desired state came from, if not from a file.
	Record Record `json:"record,omitzero"`
	// Previous is the Helm revision that a file was taken to replace.
	Previous Record `json:"previous,omitzero"`
}

// Record is a copy of the desired state that a tool keeps in the cluster.
type Record struct {
	Type RecordType `json:"type"`
	// The rest is for Helm. Namespace is where the record is stored.
	Release   string `json:"release,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Revision  int    `json:"revision,omitempty"`
	Status    string `json:"status,omitempty"`
	// Latest and LatestStatus are set if there is a later revision, which has failed or is still pending.
	Latest       int    `json:"latest,omitempty"`
	LatestStatus string `json:"latestStatus,omitempty"`
}

// RecordType says which tool keeps a record.
type RecordType string

// The types of record.
const (
	HelmRecord        RecordType = "helm"
	LastAppliedRecord RecordType = "last-applied"
	KappRecord        RecordType = "kapp"
)

// String names the record in a few words.
func (r Record) String() string {
	switch r.Type {
	case HelmRecord:
		return fmt.Sprintf("Helm release %s/%s, revision %d", r.Namespace, r.Release, r.Revision)
	case LastAppliedRecord:
		return "the last-applied annotation"
	case KappRecord:
		return "kapp's annotation"
	}
	return ""
}

// String returns file:line, or the name of a record, which has no lines.
func (s Source) String() string {
	if s.Line == 0 {
		return s.File
	}
	return fmt.Sprintf("%s:%d", s.File, s.Line)
}

// Ownership is one managedFields entry.
type Ownership struct {
	Object      ObjectRef `json:"object"`
	Manager     string    `json:"manager"`
	Tool        string    `json:"tool"`
	Operation   string    `json:"operation"`
	Subresource string    `json:"subresource"`
	Time        time.Time `json:"time,omitzero"`
	StatusOnly  bool      `json:"statusOnly"`
	Paths       []string  `json:"paths"`
	// Levels has each of Paths in parts, such as ".spec" and ".replicas", for views that join
	// siblings. A path into a condition ends at that condition.
	Levels [][]string `json:"-"`
}

// Field is one value with its owners; it has none if the server or a webhook filled it in.
type Field struct {
	Object   ObjectRef       `json:"object"`
	Path     string          `json:"path"`
	Value    json.RawMessage `json:"value"`
	Managers []string        `json:"managers"`
}

// FieldStream yields the fields of one object at a time, and computes them only when they are asked for. It skips an object that has
// none.
type FieldStream = iter.Seq[[]Field]

// Compare orders objects by cluster, namespace, kind, name and API version.
func (r ObjectRef) Compare(other ObjectRef) int {
	return cmp.Or(
		cmp.Compare(r.Cluster, other.Cluster),
		cmp.Compare(r.Namespace, other.Namespace),
		cmp.Compare(r.Kind, other.Kind),
		cmp.Compare(r.Name, other.Name),
		cmp.Compare(r.APIVersion, other.APIVersion),
	)
}
