package report

import "time"

// Controller is the program behind a finding. If the data proves no program, Program is empty and only Candidates is set.
type Controller struct {
	Program
	// Others are further programs that take part: a second copy, or the other side of a fight.
	Others []Program `json:"others,omitempty"`
	// Candidates fit the data, which does not show that they take part.
	Candidates []Program `json:"candidates,omitempty"`
}

// Program is a workload or one of its pods. What the data does not show is left out.
type Program struct {
	// Manager is the field manager that was traced to it.
	Manager   string `json:"manager,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// Pod is left out for a workload that has none, or several of which any may be the one.
	Pod       string `json:"pod,omitempty"`
	Container string `json:"container,omitempty"`
	// Workload reads Deployment/name.
	Workload string `json:"workload,omitempty"`
	Image    string `json:"image,omitempty"`
	Clue     Clue   `json:"clue,omitempty"`
	// InLog means that its log names the object.
	InLog bool `json:"inLog,omitempty"`
	// LeaderGone means that the Lease which is the clue names an earlier pod of the workload.
	LeaderGone bool `json:"leaderGone,omitempty"`
	// Copy marks each of several copies of one program that run at the same time.
	Copy bool `json:"copy,omitempty"`

	// State is left out for a program that runs. Reason is the kubelet's word for it, and Crash the error that it ended with.
	State    ProgramState `json:"state,omitempty"`
	Reason   string       `json:"reason,omitempty"`
	Restarts int          `json:"restarts,omitempty"`
	Crash    string       `json:"crash,omitempty"`
	// PreviousImage is what the workload ran until ImageSince.
	PreviousImage string    `json:"previousImage,omitempty"`
	ImageSince    time.Time `json:"imageSince,omitzero"`
}

// Clue is the evidence that ties a program to a finding.
type Clue string

// The clues, from the strongest.
const (
	// ByAuditedPod means that the requests came from this pod.
	ByAuditedPod Clue = "audit-pod"
	// ByAccount means that the requests came from its service account.
	ByAccount Clue = "service-account"
	// ByFlag means that the user has named it with --controller.
	ByFlag Clue = "flag"
	// ByEvent means that it reports the object's Events.
	ByEvent Clue = "event"
	// ByLease means that it holds the controller's leader Lease.
	ByLease Clue = "lease"
	// ByRBAC means that its role lets it write the API group of the object.
	ByRBAC Clue = "rbac"
	// ByName means that its command, workload or image has the writer's name.
	ByName Clue = "name"
	// ByLog means that its log names the object.
	ByLog Clue = "log"
)

// ProgramState is why a program does no work.
type ProgramState string

// The states.
const (
	CrashLooping ProgramState = "crash-looping"
	ScaledToZero ProgramState = "scaled-to-zero"
	NotRunning   ProgramState = "not-running"
)

// Words returns the state as a sentence has it after "is". It is "" for a program that runs.
func (s ProgramState) Words() string {
	return map[ProgramState]string{CrashLooping: "crash-looping", ScaledToZero: "scaled to zero", NotRunning: "not running"}[s]
}

// Known lists the programs that take part. The Controller may be nil.
func (c *Controller) Known() []Program {
	if c == nil || c.Clue == "" {
		return nil
	}
	return append([]Program{c.Program}, c.Others...)
}

// All lists the programs that take part, and then the candidates. The Controller may be nil.
func (c *Controller) All() []Program {
	if c == nil {
		return nil
	}
	return append(c.Known(), c.Candidates...)
}

// String reads "pod shop/web-0", or "Deployment/web in shop" where no one pod is known.
func (p Program) String() string {
	switch {
	case p.Pod == "":
		return p.Workload + " in " + p.Namespace
	case p.Namespace == "":
		return "pod " + p.Pod
	}
	return "pod " + p.Namespace + "/" + p.Pod
}
