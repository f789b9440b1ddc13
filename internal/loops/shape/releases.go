package shape

import (
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Release is a Helm release, as the labels of its records and the annotations of its objects show it.
type Release struct {
	Ref report.ObjectRef
	// Records has the Secret or ConfigMap of each revision, oldest first.
	Records []Child
	// Members are the objects that the release deploys.
	Members []*history.Track
}

// Releases finds the Helm releases that have a record in the data.
func Releases(tracks []*history.Track) (releases []Release) {
	records := lists.Filter(tracks, func(track *history.Track) bool {
		return track.WasRead() && tools.MayBeHelmRecord(track.Ref) && tools.IsHelmRecord(track.Last())
	})
	if len(records) == 0 {
		return nil
	}
	members := map[report.ObjectRef][]*history.Track{}
	for _, track := range tracks {
		if !track.WasRead() {
			continue
		}
		if release := tools.HelmReleaseOf(track.Last()); release.Name != "" {
			members[release] = append(members[release], track)
		}
	}
	releaseOf := func(record *history.Track) report.ObjectRef { return tools.HelmRevisionOf(record.Last()).Release }
	for _, own := range lists.GroupBy(records, releaseOf) {
		release := Release{Ref: releaseOf(own[0]), Records: lists.Map(own, childOf)}
		release.Members = members[release.Ref]
		slices.SortFunc(release.Records, func(a, b Child) int {
			return tools.HelmRevisionOf(a.Track.Last()).Number - tools.HelmRevisionOf(b.Track.Last()).Number
		})
		// An uninstalled release has only deleted records.
		if !lists.Last(release.Records).Ended {
			releases = append(releases, release)
		}
	}
	return releases
}

// IdleRecords returns the revisions that achieved nothing. If a program keeps retrying a release that fails, those are all of them.
// If most have the same manifest as a neighbour, it returns those. Otherwise it returns the revisions that came after Helm last
// changed any of the release's objects.
func (r Release) IdleRecords() []Child {
	const minFailed = 3
	failed := lists.Count(r.Records, func(record Child) bool { return tools.HelmRevisionOf(record.Track.Last()).Failed })
	// At least a third of the revisions have failed.
	keepsFailing := failed >= minFailed && 3*failed >= len(r.Records)
	if keepsFailing && !r.isRunByHand() {
		return r.Records
	}
	if same := r.UnchangedRecords(); 2*len(same) > len(r.Records) {
		return same
	}
	var changed time.Time
	for _, member := range r.Members {
		changed = object.Later(changed, lastDeployed(member.Last()))
	}
	return lists.Filter(r.Records, func(record Child) bool { return record.At.After(changed) })
}

// UnchangedRecords returns the revisions that are known to have the same manifest as the one before or after them.
func (r Release) UnchangedRecords() (same []Child) {
	areSame := func(i, j int) bool {
		if i < 0 || j >= len(r.Records) {
			return false
		}
		a, b := r.Records[i].Track.Upgrade(), r.Records[j].Track.Upgrade()
		return a != nil && b != nil && a.Manifest == b.Manifest
	}
	for i, record := range r.Records {
		if areSame(i-1, i) || areSame(i, i+1) {
			same = append(same, record)
		}
	}
	return same
}

// isRunByHand reports whether the Helm CLI made the latest revision. A person who works on a chart sees each failure at once,
// and needs no finding.
func (r Release) isRunByHand() bool {
	creator := lists.Last(r.Records).Creator
	return creator != nil && strings.EqualFold(creator.Manager, "helm")
}

// lastDeployed is the last write to an object by the manager that put Helm's mark on it.
func lastDeployed(o *object.Object) time.Time {
	last := o.Created
	owners, _ := fields.Owners(o.ManagedFields, fields.Of("metadata", "annotations", "meta.helm.sh/release-name"))
	for _, entry := range o.ManagedFields {
		// A ReplicaSet has its Deployment's annotations, and is written for other reasons.
		if slices.ContainsFunc(owners, entry.SameAs) && !o.Is("apps", "ReplicaSet") {
			last = object.Later(last, entry.Time)
		}
	}
	return last
}
