package program

import (
	"cmp"
	"hash/maphash"
	"slices"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// workload stands in for the pods of a Deployment, a StatefulSet or a DaemonSet that has none, or whose pods were not read.
type workload struct {
	*template
	state           report.ProgramState
	resourceVersion uint64
	// specSum is a hash of the spec. Most versions have the same spec as the one before, and need not be parsed again.
	specSum      uint64
	scaledToZero bool
}

var seed = maphash.MakeSeed()

// revision is a ReplicaSet or a ControllerRevision.
type revision struct {
	number     int64
	containers []container
	since      time.Time
}

func (x *Index) addWorkload(o *object.Object, deleted bool) {
	known := x.workloads[workloadKey{o.Namespace, o.Kind, o.Name}]
	if known != nil && known.resourceVersion > o.ResourceVersion {
		return
	}
	spec := o.Get("spec")
	w := &workload{resourceVersion: o.ResourceVersion, specSum: maphash.String(seed, spec.Raw)}
	if known != nil && known.specSum == w.specSum {
		w.template, w.scaledToZero = known.template, known.scaledToZero
	} else {
		podTemplate := spec.Get("template")
		if !podTemplate.Exists() {
			return
		}
		key := workloadKey{value.Intern(o.Namespace), value.Intern(o.Kind), value.Intern(o.Name)}
		defaultContainerName := podTemplate.Get("metadata.annotations").Map()[defaultContainer].Str
		w.template = x.templateOf(key, podTemplate.Get("spec"), defaultContainerName)
		w.scaledToZero = spec.Get("replicas").Raw == "0"
	}
	status := o.Get("status")
	switch {
	case w.scaledToZero:
		w.state = report.ScaledToZero
	// It wants pods, and its controller has written a status that counts none.
	case status.Get("replicas").Int() == 0 && status.Get("currentNumberScheduled").Int() == 0 && status.Get("observedGeneration").Exists():
		w.state = report.NotRunning
	}
	put(x, &x.workloads, w.workload, w, deleted)
}

// addRevision keeps the latest two of each workload.
func (x *Index) addRevision(o *object.Object) {
	owner, owned := o.Owner()
	if !owned {
		return
	}
	added := revision{number: o.Get("revision").Int(), since: o.Created}
	spec := o.Get("data.spec.template.spec")
	if o.Kind == "ReplicaSet" {
		// The annotation is not a resourceVersion, but is parsed like one: as a number, or else 0.
		added.number = int64(object.ParseResourceVersion(o.Annotation("deployment.kubernetes.io/revision")))
		spec = o.Get("spec.template.spec")
	}
	key := workloadKey{value.Intern(o.Namespace), value.Intern(owner.Kind), value.Intern(owner.Name)}
	known := x.revisions[key]
	if !spec.Exists() || slices.ContainsFunc(known, func(r revision) bool { return r.number == added.number }) {
		return
	}
	added.containers = containersOf(spec)
	known = append(known, added)
	slices.SortFunc(known, func(a, b revision) int { return cmp.Compare(a.number, b.number) })
	put(x, &x.revisions, key, slices.Clone(lists.Tail(known, 2)), false)
}

// previousImage returns the image that a container had before the latest revision, if that has changed it, and when.
func (x *Index) previousImage(key workloadKey, now container) (image string, until time.Time) {
	known := x.revisions[key]
	// A rollback reuses an old revision, whose creationTimestamp does not show when the rollback was.
	if len(known) < 2 || known[1].since.Before(known[0].since) {
		return "", time.Time{}
	}
	imageIn := func(r revision) string {
		if at := slices.IndexFunc(r.containers, func(c container) bool { return c.name == now.name }); at >= 0 {
			return r.containers[at].image
		}
		return ""
	}
	if before := imageIn(known[0]); before != "" && before != now.image && imageIn(known[1]) == now.image {
		return before, known[1].since
	}
	return "", time.Time{}
}
