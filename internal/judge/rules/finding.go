package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Finding is a report.Finding with what the engine needs to relate it to others, without knowing its rule.
type Finding struct {
	report.Finding
	// Track is nil for a finding on a manifest.
	Track *history.Track
	// Field is Path before it is made a string.
	Field fields.Path
	// Rank orders related findings: the one with the lower rank explains the other. With 0, a finding is neither cause nor effect.
	Rank int
	// Writes has the sequence number (Seq) of each version that the finding rests on.
	Writes []int32

	// Symptom marks a controller's reaction to something else. The engine prefers a finding on that other thing as the cause.
	Symptom bool
	// Fight marks writers that undo each other's changes. Their other writes cannot explain it.
	Fight bool
	// Flaps marks a state that comes and goes, such as a Ready condition. It can explain findings on the objects that depend on it.
	Flaps bool
	// Oscillates marks a field that keeps returning to the same values, with at most one known writer.
	Oscillates bool
	// HasEverNewValues marks a field that gets a new value with each change.
	HasEverNewValues bool
	// IsShuffle marks a list that keeps being put into another order.
	IsShuffle bool
	// StoresNothing marks requests that store no new version, because they are refused, change nothing or only read. They wake no watcher.
	StoresNothing bool

	// Wasted marks requests that achieve nothing and block nothing, such as a write that changes nothing. They show that a controller
	// keeps reconciling, but not why, so the engine prefers any other finding as the cause.
	Wasted bool
	// NotReady marks an object that is not ready. What it waits for is the cause.
	NotReady bool
	// IncidentKey, if set, joins findings: those of one rule that have the same key are reported as one incident.
	IncidentKey string
	// OnJoined, if set, is called on the finding that leads such an incident, with the number of its findings.
	OnJoined func(count int)
	// KeepsFixes marks a finding whose advice still applies when it is the side effect of another.
	KeepsFixes bool
	// Recreates marks a finding on objects that are created and deleted.
	Recreates bool
	// NeverConverges marks a loop whose cause remains when the writes pause. It never counts as converged.
	NeverConverges bool
	// Follows is a field of the same object. A finding within that field explains this one.
	Follows fields.Path
	// Blames has other objects that the finding holds responsible.
	Blames []report.ObjectRef
	// Explains has the other objects whose findings are side effects of this one. Involves has the objects that take part in it.
	// The finding is reported if the user asked about any of them.
	Explains []report.ObjectRef
	Involves []*history.Track
	// AppObjects has the deployed objects that a finding on an app concerns. It is reported if the user asked about any of them.
	AppObjects []report.ObjectRef
	// Awaits is the message of a repeated warning Event, for a finding that rests on nothing else. The engine keeps the finding only if
	// that message names an object that has a loop, and then calls SayAwaited.
	Awaits string

	// Reads has the reads that the finding is about, the most important first.
	Reads []*JudgedRead
	// OnlyAsEffect marks what is harmless by itself. It is dropped unless its cause is a problem.
	OnlyAsEffect bool
	// Quotes has the messages of a log whose text the finding shows.
	Quotes []*history.LogMessage

	// Cause is the finding that explains this one. The engine sets it.
	Cause *Finding

	// via has the owners and sources of the objects in Blames.
	via []*history.Track
	// forTest means that the finding goes into the failure message of a test, so its fixes leave out what the test already knows.
	forTest bool
	// hasProgram marks a finding in which a running program takes part.
	hasProgram bool
	// mayBeTwoWriters marks a field that one manager moves back and forth, as two copies of a program would.
	mayBeTwoWriters bool
	// ending says how the loop ended. It is "" while the loop goes on.
	ending string
	// pastMessage is Message in the past tense, for a loop that has ended.
	pastMessage string
	// awaitedReason is the reason of the Event in Awaits.
	awaitedReason string
	// converged drops the finding, because the writes were only a burst that settled.
	converged bool
}

// StoresVersions reports whether the finding is about versions that are stored, each of which wakes the object's watchers.
func (f *Finding) StoresVersions() bool {
	return !f.StoresNothing && (len(f.Writes) > 0 || f.Flaps || f.Fight || f.Evidence.Generation != nil)
}

// InvolvedApps returns the GitOps apps that take part in the finding. Their controller logs under their name.
func (f *Finding) InvolvedApps() []*history.Track {
	return lists.Filter(f.Involves, func(track *history.Track) bool { return tools.IsApp(track.Ref) })
}

func (f *Finding) note(format string, args ...any) {
	f.Evidence.Notes = append(f.Evidence.Notes, fmt.Sprintf(format, args...))
}

func (f *Finding) advise(format string, args ...any) {
	f.fix(report.Fix{Summary: fmt.Sprintf(format, args...)})
}

func (f *Finding) fix(fixes ...report.Fix) { f.Fixes = append(f.Fixes, fixes...) }

// adviseAt adds advice, after the risk of applying if there is one.
func (f *Finding) adviseAt(risk, advice string) {
	f.fix(report.Fix{Summary: strings.TrimSpace(risk + " " + advice), Risk: risk})
	if risk != "" {
		f.Display.Impact = cmp.Or(f.Display.Impact, report.Restart)
	}
}

// blame adds writers, each once.
func (f *Finding) blame(writers ...*history.Writer) {
	for _, writer := range lists.Filter(writers, (*history.Writer).IsNamed) {
		if writer.Manager != "" {
			f.Managers = lists.AppendNew(f.Managers, writer.Manager)
		}
		known := slices.IndexFunc(f.Evidence.Writers, func(other report.Writer) bool {
			return writer.Same(&history.Writer{Manager: other.Manager, User: other.User, Subresource: other.Subresource})
		})
		if known >= 0 {
			f.Evidence.Writers[known].User = cmp.Or(f.Evidence.Writers[known].User, writer.User)
			continue
		}
		f.Evidence.Writers = append(f.Evidence.Writers, report.Writer{
			Manager:     writer.Manager,
			User:        writer.User,
			Subresource: writer.Subresource,
			Tool:        tools.ManagerOf(writer.Manager, writer.Subresource).About,
		})
	}
}

func (f *Finding) blameEntries(entries []object.Entry) {
	for _, entry := range entries {
		// The names are copied, so that the finding does not keep the whole object in memory.
		f.blame(&history.Writer{Manager: strings.Clone(entry.Manager), Subresource: strings.Clone(entry.Subresource)})
	}
}

// blameSource blames the manager that has the name of the source of some Events, if the object has one.
func (f *Finding) blameSource(reason *history.EventSummary) {
	if f.Track.WasRead() {
		f.blameEntries(lists.Filter(f.Track.Last().ManagedFields, func(e object.Entry) bool { return e.Manager == reason.Source }))
	}
}

// blameOwners blames those of the entries that own the finding's field.
func (f *Finding) blameOwners(entries []object.Entry) {
	owners, _ := fields.Owners(entries, f.Field)
	f.blameEntries(owners)
}

// who names the blamed writers for a sentence. If there are none, it returns otherwise.
func (f *Finding) who(otherwise string) string {
	return cmp.Or(plain.List(lists.Map(f.Evidence.Writers, f.nameOf), 4), otherwise)
}

// codeToChange says where a code change belongs.
func (f *Finding) codeToChange() string {
	if len(f.Managers) == 1 {
		return authorOf(f.Managers[0])
	}
	return f.who("the writer")
}

// authorOf says what decides on a manager's writes. A deployment tool only writes what its source says, and kubectl what it is told.
func authorOf(manager string) string {
	switch {
	case strings.HasPrefix(manager, "kubectl"):
		return "the script or program that runs kubectl"
	case tools.ManagerOf(manager, "").Role == tools.Deployer:
		return "the source that " + manager + " deploys"
	}
	return manager
}

// nameOf tells apart the writers that share a manager name.
func (f *Finding) nameOf(writer report.Writer) string {
	namesakes := lists.Count(f.Evidence.Writers, func(other report.Writer) bool { return other.Manager == writer.Manager })
	switch {
	case namesakes == 1:
		return cmp.Or(writer.Manager, writer.User)
	case writer.User != "":
		return plain.User(writer.User)
	case writer.Subresource == "scale":
		return writer.Manager + " (through scale)"
	}
	return writer.Manager
}
