package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"
)

// Severity says how much a finding matters.
type Severity string

// The severities, from least to most.
const (
	Info    Severity = "info"
	Warning Severity = "warning"
	Error   Severity = "error"
)

func (s Severity) rank() int { return slices.Index([]Severity{Info, Warning, Error}, s) }

// AtLeast reports whether s is as severe as other.
func (s Severity) AtLeast(other Severity) bool { return s.rank() >= other.rank() }

// Certainty says whether the data shows a finding or only points to it.
type Certainty string

// The certainties.
const (
	Seen     Certainty = "seen"
	Inferred Certainty = "inferred"
)

// Finding is one fact about one object.
type Finding struct {
	// ID is a hash of rule, group, kind, namespace, name and path, so it is stable between runs.
	ID        string    `json:"id"`
	Rule      string    `json:"rule"`
	Severity  Severity  `json:"severity"`
	Certainty Certainty `json:"certainty"`
	Object    ObjectRef `json:"object"`
	// Path reads as in the API server's conflicts: .spec.containers[name="app"].image.
	Path string `json:"path"`
	// Client is who reads, for a finding on reads. It is a part of ID, since several clients can read one object.
	Client string `json:"client,omitempty"`
	// Managers has the field managers involved, and no bystander.
	Managers []string `json:"managers"`
	Message  string   `json:"message"`
	Evidence Evidence `json:"evidence"`
	Fixes    []Fix    `json:"fixes"`
	// Controller is the program behind the writers, or the one that reconciles the object.
	Controller *Controller `json:"controller,omitempty"`
	// Log has the lines of the controller's log that repeat, or that come with each repeat of the loop.
	Log []LogLine `json:"log,omitempty"`
	// Origin is the application, release or owner that the object comes from.
	Origin string `json:"origin,omitempty"`
	// CausedBy is the ID of the finding of which this is a side effect.
	CausedBy string      `json:"causedBy,omitempty"`
	Affects  []ObjectRef `json:"affects,omitempty"`
	Source   *Source     `json:"source,omitempty"`
	Since    time.Time   `json:"since,omitzero"`
	// Baseline says whether an earlier report had this finding, and Before is its pace there.
	Baseline Novelty `json:"baseline,omitempty"`
	Before   Pace    `json:"before,omitzero"`
	// Verdict is the finding in a word or two, such as FIGHT.
	Verdict string  `json:"verdict,omitempty"`
	Display Display `json:"display,omitzero"`
}

// LogLine stands for Count lines of a log that differ only in their ids and numbers. The text is that of the latest.
type LogLine struct {
	Message string    `json:"message"`
	Error   string    `json:"error,omitempty"`
	Count   int       `json:"count"`
	Last    time.Time `json:"last,omitzero"`
	Pod     string    `json:"pod,omitempty"`
	// Varies means that the lines differ in their ids or numbers. The text is then that of the latest.
	Varies bool `json:"varies,omitempty"`
}

// Source is a place in a manifest.
type Source struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

// Fix is a remedy or a next step. A risk comes first in Summary.
type Fix struct {
	Summary string `json:"summary"`
	// Snippet is text to put into a configuration file.
	Snippet string `json:"snippet,omitempty"`
	// Command is one line for a POSIX shell.
	Command string `json:"command,omitempty"`
	// Risk repeats the sentence at the start of Summary that says what applying a manifest would cost.
	Risk string `json:"risk,omitempty"`
	// Investigates marks a step that looks further, and cures nothing.
	Investigates bool `json:"investigates,omitempty"`
}

// Advice is Summary without Risk.
func (f Fix) Advice() string { return strings.TrimPrefix(f.Summary, f.Risk+" ") }

// Identity is what tells a finding from the others of its rule on the same object. FindingID takes it as the path.
func (f Finding) Identity() string { return f.Path + f.Client }

// FindingID computes Finding.ID.
func FindingID(rule string, object ObjectRef, path string) string {
	return LongFindingID(rule, object, path)[:8]
}

// LongFindingID is the id to use if two findings of one report have the same FindingID. It starts with the FindingID.
func LongFindingID(rule string, object ObjectRef, path string) string {
	identity := []string{rule, object.Group(), object.Kind, object.Namespace, object.Name, path}
	if object.Cluster != "" {
		identity = append(identity, object.Cluster)
	}
	sum := sha256.Sum256([]byte(strings.Join(identity, "\x00")))
	return hex.EncodeToString(sum[:8])
}

// SetFindings stores the findings in their stable order and counts them.
func (r *Report) SetFindings(findings []Finding) {
	r.Findings = append([]Finding{}, findings...)
	// This is 1 for a side effect and 0 for a cause, so that causes sort first.
	isEffect := func(f Finding) int { return min(1, len(f.CausedBy)) }
	slices.SortStableFunc(r.Findings, func(a, b Finding) int {
		return cmp.Or(
			cmp.Compare(isEffect(a), isEffect(b)),
			cmp.Compare(b.Severity.rank(), a.Severity.rank()),
			a.Object.Compare(b.Object),
			cmp.Compare(a.Path, b.Path),
			cmp.Compare(a.Rule, b.Rule),
		)
	})
	r.Summary = Summary{Ignored: r.Summary.Ignored}
	for _, finding := range r.Findings {
		switch finding.Severity {
		case Error:
			r.Summary.Error++
		case Warning:
			r.Summary.Warning++
		case Info:
			r.Summary.Info++
		}
	}
}

// Has reports whether any finding is at least this severe.
func (r Report) Has(severity Severity) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity.AtLeast(severity) })
}
