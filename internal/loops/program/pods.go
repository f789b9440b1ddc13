package program

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const defaultContainer = "kubectl.kubernetes.io/default-container"

// workloadKey names what runs a pod. A pod without an owner stands for itself, with the kind Pod.
type workloadKey struct{ namespace, kind, name string }

// template is what the replicas of a workload have in common.
type template struct {
	workload workloadKey
	account  string
	// containers has the default one first.
	containers []container
}

type container struct {
	name, image string
	// command is the file that it starts, or "" if the image decides. argument is the first one that is not a flag.
	command, argument string
}

type pod struct {
	*template
	name string
	// host is the host name, where that is not the name of the pod: spec.hostname or, with hostNetwork, the name of the node.
	host            string
	resourceVersion uint64
	// created is in seconds since 1970, or 0 if the data does not have it. It is this small because a cluster has very many pods.
	created uint32
	// ending marks a pod that has finished, or is being deleted.
	ending bool
	// troubles has the containers that do not run. One without a name stands for all.
	troubles []trouble
}

type trouble struct {
	container string
	state     report.ProgramState
	reason    string
	message   string
	restarts  int
}

// addPod stores or removes a pod. It ignores a version that has only metadata, or that is older than the known one.
func (x *Index) addPod(o *object.Object, deleted bool) {
	key, spec := nameOf(o), o.Get("spec")
	if known := x.pods[key]; !spec.Exists() || (known != nil && known.resourceVersion > o.ResourceVersion) {
		return
	}
	status := o.Get("status")
	phase := status.Get("phase").Str
	p := &pod{
		template:        x.templateOf(workloadOf(o), spec, o.Annotation(defaultContainer)),
		name:            key.Name,
		host:            strings.Clone(spec.Get("hostname").Str),
		resourceVersion: o.ResourceVersion,
		created:         uint32(max(0, o.Created.Unix())),
		ending:          o.Deleting || phase == "Succeeded" || phase == "Failed",
		troubles:        troublesOf(status),
	}
	if spec.Get("hostNetwork").Bool() {
		p.host = value.Intern(spec.Get("nodeName").Str)
	}
	if phase == "Pending" && p.troubles == nil {
		p.troubles = []trouble{{state: report.NotRunning, reason: "Pending"}}
	}
	put(x, &x.pods, key, p, deleted)
}

// workloadOf finds the workload of a pod without reading its ReplicaSet. A ReplicaSet has the name of its Deployment, followed
// by the pod's pod-template-hash.
func workloadOf(o *object.Object) workloadKey {
	key := workloadKey{value.Intern(o.Namespace), "Pod", o.Name}
	if owner, owned := o.Owner(); owned && owner.Kind != "Node" {
		key.kind, key.name = value.Intern(owner.Kind), owner.Name
	}
	if deployment, found := strings.CutSuffix(key.name, "-"+o.Label("pod-template-hash")); found && key.kind == "ReplicaSet" {
		key.kind, key.name = "Deployment", deployment
	}
	key.name = value.Intern(key.name)
	return key
}

// templateOf reads a pod spec. first names the default container. If the result equals the previous template, that one is returned, so
// that replicas share their memory.
func (x *Index) templateOf(workload workloadKey, spec gjson.Result, first string) *template {
	account := cmp.Or(spec.Get("serviceAccountName").Str, "default")
	t := &template{workload: workload, account: value.Intern(account), containers: containersOf(spec)}
	slices.SortStableFunc(t.containers, func(a, b container) int { return lists.FalseFirst(a.name != first, b.name != first) })
	last := x.lastTemplate
	if last == nil || last.workload != t.workload || last.account != t.account || !slices.Equal(last.containers, t.containers) {
		x.lastTemplate = t
	}
	return x.lastTemplate
}

func containersOf(spec gjson.Result) (containers []container) {
	for _, item := range spec.Get("containers").Array() {
		var c container
		var command, args []gjson.Result
		item.ForEach(func(key, member gjson.Result) bool {
			switch key.Str {
			case "name":
				c.name = value.Intern(member.Str)
			case "image":
				c.image = value.Intern(member.Str)
			case "command":
				command = member.Array()
			case "args":
				args = member.Array()
			}
			return true
		})
		if len(command) > 0 {
			c.command, command = fileIn(command[0].Str), command[1:]
		}
		// An init process or an interpreter gets the program as its argument.
		rest := slices.Concat(command, args)
		if at := slices.IndexFunc(rest, func(word gjson.Result) bool { return !strings.HasPrefix(word.Str, "-") }); at >= 0 {
			c.argument = fileIn(rest[at].Str)
		}
		containers = append(containers, c)
	}
	return containers
}

// fileIn returns the name of the file that a word or a shell's line starts with.
func fileIn(word string) string {
	file, _, _ := strings.Cut(strings.TrimPrefix(word, "exec "), " ")
	return value.Intern(path.Base(file))
}

// repository returns the name of an image without its registry, its folders and its version.
func repository(image string) string {
	image, _, _ = strings.Cut(image, "@")
	image, _, _ = strings.Cut(path.Base(image), ":")
	return image
}

func troublesOf(status gjson.Result) (troubles []trouble) {
	// Between two waits, a container that keeps crashing runs for a moment, or has just ended.
	const manyRestarts = 3
	for _, c := range status.Get("containerStatuses").Array() {
		if c.Get("ready").Bool() {
			continue
		}
		waiting, last := c.Get("state.waiting.reason").Str, c.Get("lastState.terminated")
		found := trouble{container: value.Intern(c.Get("name").Str), restarts: int(c.Get("restartCount").Int())}
		switch {
		case waiting == "CrashLoopBackOff", waiting == "" && found.restarts >= manyRestarts && last.Exists():
			found.state = report.CrashLooping
			found.reason = value.Intern(last.Get("reason").Str)
			found.message = strings.Clone(last.Get("message").Str)
		case waiting != "":
			found.state, found.reason = report.NotRunning, value.Intern(waiting)
		default:
			continue
		}
		troubles = append(troubles, found)
	}
	return troubles
}

func (p *pod) troubleOf(container string) trouble {
	for _, found := range p.troubles {
		if found.container == container || found.container == "" {
			return found
		}
	}
	return trouble{}
}

func (p *pod) key() name { return name{Namespace: p.workload.namespace, Name: p.name} }
