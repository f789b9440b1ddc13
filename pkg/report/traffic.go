package report

import "time"

// Basis is where a count comes from. It decides what is counted, and how exactly.
type Basis string

// The bases.
const (
	// FromAuditLog counts each request that an audit log has.
	FromAuditLog Basis = "audit"
	// FromCounters counts the requests that one API server has answered. They name no client and no object.
	FromCounters Basis = "counters"
	// FromSample counts how often a request was seen in flight. That measures the server's time, and gives no rate.
	FromSample Basis = "sample"
	// FromRequestCounts counts the requests of this hour in OpenShift's APIRequestCounts, which name only the busiest users of each type.
	FromRequestCounts Basis = "apirequestcount"
	// FromVersions counts the versions that were stored. Its clients are field managers.
	FromVersions Basis = "versions"
)

// Grouping is what the top command ranks.
type Grouping string

// The groupings.
const (
	ByClient Grouping = "client"
	ByType   Grouping = "type"
	ByObject Grouping = "object"
)

// Traffic says what the rows of the top command rest on.
type Traffic struct {
	By       Grouping  `json:"by"`
	Measures []Measure `json:"measures"`
	// Next is the command that looks into the top row.
	Next *Fix `json:"next,omitempty"`
}

// Measure is all that one basis has counted.
type Measure struct {
	Basis Basis     `json:"basis"`
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
	Count int       `json:"count"`
	// PerSecond is left out for a sample, and where the data spans no time.
	PerSecond float64 `json:"perSecond,omitempty"`
	Clients   int     `json:"clients,omitempty"`
	// Readings is how often a sample has looked at the requests in flight.
	Readings int `json:"readings,omitempty"`
	// WholeServer means that the count is not narrowed to what the user asked about.
	WholeServer bool `json:"wholeServer,omitempty"`
}

// Load is a part of a Measure.
type Load struct {
	Basis     Basis   `json:"basis"`
	Count     int     `json:"count"`
	PerSecond float64 `json:"perSecond,omitempty"`
	// Share is the part of the measure, from 0 to 1.
	Share float64 `json:"share"`
	// Refused counts the answers with a code of 400 or more.
	Refused int `json:"refused,omitempty"`
	// Writes counts the writes that succeeded. StoredNothing of them made no version, and of Unknown the data does not tell.
	Writes        int `json:"writes,omitempty"`
	StoredNothing int `json:"storedNothing,omitempty"`
	Unknown       int `json:"unknown,omitempty"`
}

// Action is the most frequent kind of request in a Load.
type Action struct {
	Verb string `json:"verb"`
	// Type is a resource with its group, such as deployments.apps. A request for no resource has a URL in its place.
	Type        string `json:"type,omitempty"`
	Subresource string `json:"subresource,omitempty"`
	URL         string `json:"url,omitempty"`
	// Namespace and Name are set where most of these requests have the same.
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	// ClusterWide and NoSelector are set for a list or a watch that is known to be so wide.
	ClusterWide bool `json:"clusterWide,omitempty"`
	NoSelector  bool `json:"noSelector,omitempty"`
	// Share is its part of the Load, from 0 to 1.
	Share float64 `json:"share"`
}

// Client is a user with one program, a field manager, or many similar clients, such as all kubelets.
type Client struct {
	// Name is short for people: a service account is NAMESPACE:NAME. A * stands for the part in which similar clients differ.
	Name    string `json:"name"`
	User    string `json:"user,omitempty"`
	Program string `json:"program,omitempty"`
	Cluster string `json:"cluster,omitempty"`
	// Members counts the similar clients in this row.
	Members int `json:"members,omitempty"`
	// Pods has the first few pods whose tokens the audit log names, as NAMESPACE/NAME. Controller is the program behind the client.
	Pods       []string    `json:"pods,omitempty"`
	Controller *Controller `json:"controller,omitempty"`
	Load
	Mostly Action `json:"mostly"`
}

// Type is what is asked of one resource, and what it stores.
type Type struct {
	// Type is empty for the requests that ask for no resource, such as those for discovery and health.
	Type    string `json:"type"`
	Cluster string `json:"cluster,omitempty"`
	// Requests goes by verb, the most frequent first.
	Requests []VerbLoad `json:"requests,omitempty"`
	// Objects is left out where the data does not show all of them. Bytes is the server's own estimate of their size.
	Objects *int  `json:"objects,omitempty"`
	Bytes   int64 `json:"bytes,omitempty"`
	// Versions counts the new versions. VersionsAtMost means that some are writes whose result the data does not show.
	Versions          int     `json:"versions,omitempty"`
	VersionsPerSecond float64 `json:"versionsPerSecond,omitempty"`
	VersionsAtMost    bool    `json:"versionsAtMost,omitempty"`
	// Growth is creations less deletions. GrowthAtMost means that more may have gone: in the delete of a collection, or as Events do.
	Growth       *int `json:"growth,omitempty"`
	GrowthAtMost bool `json:"growthAtMost,omitempty"`
	// MadeBy names who has made at least half of the new objects: an owner, a kind of owner or a client. If no creator of a new object
	// is known, it goes by the owners of all objects.
	MadeBy string `json:"madeBy,omitempty"`
}

// Count sums Requests.
func (t Type) Count() (count int) {
	for _, verb := range t.Requests {
		count += verb.Count
	}
	return count
}

// Stored is Objects, or 0 if that is not known.
func (t Type) Stored() int {
	if t.Objects == nil {
		return 0
	}
	return *t.Objects
}

// VerbLoad is the requests with one verb for one type.
type VerbLoad struct {
	Verb        string `json:"verb"`
	Subresource string `json:"subresource,omitempty"`
	Load
	// Client is the one that sends most of them, where the basis names clients.
	Client string `json:"client,omitempty"`
}

// ObjectLoad is the requests for one object.
type ObjectLoad struct {
	Type      string `json:"type"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Cluster   string `json:"cluster,omitempty"`
	Load
	// Client and Verb are those of most of the requests.
	Client string `json:"client,omitempty"`
	Verb   string `json:"verb"`
}

// ExcusedReads is all the repeated reads that one healthy reason covers.
type ExcusedReads struct {
	Excuse string `json:"excuse"`
	Reads  int    `json:"reads"`
	// Busiest is what is read most, and User is who reads it.
	Busiest        ObjectRef `json:"busiest"`
	User           string    `json:"user"`
	CeilingSeconds float64   `json:"ceilingSeconds,omitempty"`
}
