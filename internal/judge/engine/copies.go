package engine

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
)

// This file follows a value from one object to another. No reference is needed, because a long value that is new each time
// cannot be equal by chance.

// newValue is a place where a recent change has set a value. That place may lie inside the finding's field.
type newValue struct {
	finding *rules.Finding
	// depth is how deep in its object the value lies.
	depth int
}

// linkCopies ties a finding to another one whose values it repeats. A controller that sums up other objects puts their fields
// below a field of its own, so the deeper one is the copy.
func (l *linker) linkCopies() {
	places := map[string][]newValue{}
	var values []string
	for _, f := range l.ranked {
		// HasEverNewValues marks a field that gets a new value with each change.
		if f.Cause != nil || !f.HasEverNewValues {
			continue
		}
		for _, detail := range latestDetails(f) {
			if places[detail.To] == nil {
				values = append(values, detail.To)
			}
			places[detail.To] = append(places[detail.To], newValue{f, len(f.Field) + len(detail.Path)})
		}
	}
	for _, text := range values {
		source := slices.MinFunc(places[text], func(a, b newValue) int { return cmp.Compare(a.depth, b.depth) })
		for _, other := range places[text] {
			if other.depth > source.depth && other.finding.Track != source.finding.Track {
				tie(other.finding, source.finding)
			}
		}
	}
}

// latestDetails returns the parts of a finding's last changes that could not be equal to another value by chance.
func latestDetails(f *rules.Finding) (details []fields.Detail) {
	const lastFew, minLength = 4, 16
	for _, change := range lists.Tail(f.Evidence.Recent, lastFew) {
		details = append(details, fields.Details(fields.Change{From: string(change.From), To: string(change.To)})...)
	}
	return lists.Filter(details, func(d fields.Detail) bool { return len(d.To) >= minLength && !value.IsTime(d.To) })
}

// linkVersions ties a finding to the object whose resourceVersions it keeps copying. Tools that replicate an object, or restart its
// users, note that number. Each version in a cluster has its own, so a few equal numbers in a row are no chance.
func (l *linker) linkVersions() {
	const lastFew, minMatches = 5, 3
	// madeBy has, for each resourceVersion in quotes, the finding whose write made it. Of several, the likeliest cause comes first.
	madeBy := map[string]*rules.Finding{}
	for _, f := range l.ranked {
		for _, step := range changesOf(f) {
			if version := value.Quote(strconv.FormatUint(step.Version, 10)); step.Version != 0 && madeBy[version] == nil {
				madeBy[version] = f
			}
		}
	}
	for _, f := range l.ranked {
		sources := lists.Map(lists.Tail(changesOf(f), lastFew), func(step history.Step) *rules.Finding { return madeBy[step.To] })
		isCopied := func(source *rules.Finding) bool {
			isOfSameObject := func(other *rules.Finding) bool { return other != nil && other.Track == source.Track }
			return source != nil && source.Track != f.Track && lists.Count(sources, isOfSameObject) >= minMatches
		}
		if at := slices.IndexFunc(sources, isCopied); at >= 0 {
			// f may already be the effect of a time that changes in the same writes. Its whole incident then follows from the source.
			tie(root(f), sources[at])
		}
	}
}

// changesOf returns the latest changes to a finding's field. A finding about requests that store nothing has none.
func changesOf(f *rules.Finding) []history.Step {
	if series := f.Track.Field(f.Field); series != nil && f.StoresVersions() {
		return series.Steps
	}
	return nil
}
