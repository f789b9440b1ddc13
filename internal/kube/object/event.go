package object

import (
	"cmp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Event is a Kubernetes Event from either API, core/v1 or events.k8s.io. client-go has a recorder for each: the older one in
// tools/record, and the newer one in tools/events.
type Event struct {
	ID                      string
	About                   report.ObjectRef
	Reason, Message, Source string
	// Instance is the reporter's host name, perhaps after its own name. Only the newer recorder sets it.
	Instance string
	// Revision is the revision of its source that a deployment tool was applying, if it says so.
	Revision string
	// Combined marks an Event that counts many different messages, and has only the latest.
	Combined bool
	Warning  bool
	// InSeries marks the Events of the newer recorder that have come more than once. It stores a count of 2 at the
	// second occurrence, and the true count only every 30 minutes, or some minutes after the last.
	InSeries    bool
	Count       int
	First, Last time.Time
}

// combined is what the recorder puts before the message of an Event that is Combined.
const combined = "(combined from similar events): "

// IsEvent reports whether the object is a Kubernetes Event.
func (o *Object) IsEvent() bool { return o.Is("", "Event") || o.Is("events.k8s.io", "Event") }

// Event reads an object for which IsEvent holds. The result does not point into the object.
func (o *Object) Event() Event {
	// The two APIs name most fields differently. first returns the first of the paths that is set. A count of 0 is not set.
	first := func(paths ...string) gjson.Result {
		for _, path := range paths {
			if found := o.Get(path); found.String() != "" && found.Raw != "0" {
				return found
			}
		}
		return gjson.Result{}
	}
	about := gjson.Parse(strings.Clone(first("involvedObject", "regarding").Raw))
	event := Event{
		ID: strings.Clone(cmp.Or(o.UID, o.Name)),
		About: report.ObjectRef{
			APIVersion: cmp.Or(about.Get("apiVersion").Str, "v1"), Kind: about.Get("kind").Str,
			Namespace: about.Get("namespace").Str, Name: about.Get("name").Str,
		},
		Reason:   strings.Clone(o.Get("reason").Str),
		Message:  strings.Clone(strings.TrimPrefix(first("message", "note").Str, combined)),
		Source:   strings.Clone(first("source.component", "deprecatedSource.component", "reportingComponent", "reportingController").Str),
		Instance: strings.Clone(o.Get("reportingInstance").Str),
		Warning:  o.Get("type").Str == "Warning",
		Combined: strings.HasPrefix(first("message", "note").Str, combined),
		InSeries: o.Get("series.count").Exists(),
		Count:    max(1, int(first("series.count", "count", "deprecatedCount").Int())),
		First:    cmp.Or(ParseTime(first("firstTimestamp", "deprecatedFirstTimestamp", "eventTime").Str), o.Created),
	}
	for _, annotation := range value.Members(o.Annotations) {
		if strings.HasSuffix(annotation.Name, "/revision") {
			event.Revision = strings.Clone(value.Text(annotation.JSON))
		}
	}
	last := first("series.lastObservedTime", "lastTimestamp", "deprecatedLastTimestamp", "eventTime")
	event.Last = Later(event.First, ParseTime(last.Str))
	return event
}
