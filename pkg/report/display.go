package report

// Display is what a rule tells the views about a finding, so that no view needs to know a rule.
// Like the human view that it serves, its values may change between releases.
type Display struct {
	Layout Layout `json:"layout,omitempty"`
	// PerManifest puts all findings of one rule on one manifest into one block.
	PerManifest bool `json:"perManifest,omitempty"`
	Fold        Fold `json:"fold,omitempty"`
	// Impact puts what is risky in an apply first.
	Impact Impact `json:"impact,omitempty"`

	// Noun is what a headline calls such findings when it counts them. The count with the lowest Order comes first.
	Noun  string `json:"noun,omitempty"`
	Order int    `json:"order,omitempty"`
	// Actor replaces the label "Writer" for Evidence.Writers. A finding about reads sets it to "Client".
	Actor string `json:"actor,omitempty"`
	// Unit is what Evidence.Changes counts, if not changes.
	Unit string `json:"unit,omitempty"`
	// InRounds says that Evidence.PeriodSeconds is the time of a whole round, not of one change.
	InRounds bool `json:"inRounds,omitempty"`
	// Brief is the finding in a few words, for a list of side effects. If it is "", the views derive those words from the evidence.
	Brief string `json:"brief,omitempty"`
	// OwnFault marks a side effect that needs its own fix, as well as that of its cause.
	OwnFault bool `json:"ownFault,omitempty"`

	// Trouble is the verdict that a loop had before it stopped.
	Trouble string `json:"trouble,omitempty"`
	// SinceOrEarlier means that the data begins with the loop already running. That depends on the input, and is no part of a finding.
	SinceOrEarlier bool `json:"-"`
	// Command shows this incident alone. It names the input, which is no part of a finding.
	Command string `json:"-"`

	// Leads lets an info finding make the headline, if the report has no other incident.
	Leads bool `json:"leads,omitempty"`
	// Caveat qualifies a report that has no warning or error. The headline then reads "VERDICT, caveat.", with this finding's verdict.
	Caveat string `json:"caveat,omitempty"`
}

// Layout says how a finding's values read best. The zero value is its latest changes with their
// writers or, for a manifest, the live value beside the one after an apply.
type Layout string

// The layouts.
const (
	// WriterTimeline adds a strip over time with a row per writer.
	WriterTimeline Layout = "writer-timeline"
	// StateTimeline is a strip over time with a row per value.
	StateTimeline Layout = "state-timeline"
	// ValuesOnly leaves the writers out of the latest changes.
	ValuesOnly Layout = "values-only"
	// PaceOnly leaves the latest changes out.
	PaceOnly Layout = "pace-only"

	// Overwritten adds who set the live value.
	Overwritten Layout = "overwritten"
	// Unchanged is a live value that an apply leaves as it is.
	Unchanged Layout = "unchanged"
	// StoredForm sets a value as written beside the form in which the server stores it.
	StoredForm Layout = "stored-form"
	// Vanished is a zero value that the server does not store. Views only count those.
	Vanished Layout = "vanished"
	// MessageOnly is a finding whose message says more than its path.
	MessageOnly Layout = "message-only"
)

// Fold says when the findings of one rule on several objects are shown as one. The zero value folds those with the same kind, fields and
// managers.
type Fold string

// The other ways to fold.
const (
	FoldNever     Fold = "never"
	FoldByMessage Fold = "message"
	// FoldByFix is like the zero value, but the fixes must be the same too.
	FoldByFix Fold = "fix"
	// FoldByReason is like the zero value, but the reason for the failure must be the same too.
	FoldByReason Fold = "reason"
	// FoldByChange is for a change that an apply makes. The path and the values must be the same.
	FoldByChange Fold = "change"
)

// Impact is what an apply does beyond changing a value. The zero value is nothing.
type Impact string

// The impacts, from the gravest.
const (
	// Refusal means that the server refuses the manifest, and Deletion that a whole object is deleted.
	Refusal  Impact = "refusal"
	Deletion Impact = "deletion"
	// Reset means that a field is removed, or returns to its default.
	Reset Impact = "reset"
	// Overwrite means that the apply undoes another writer's value, or that a value stays although the manifest has dropped it.
	Overwrite Impact = "overwrite"
	// Restart means that the change has a lesser risk of its own, such as restarting the pods.
	Restart Impact = "restart"
)
