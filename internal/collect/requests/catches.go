package requests

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/cluster"
)

const (
	// nearby is how close in time a version must be to the end of a write for the write to have possibly made it.
	nearby = time.Second
	// maxCaught bounds the writers and objects that are told apart.
	maxCaught = 10_000
)

// place is an object, or with object.AnyName the creates in a namespace.
type place struct {
	resource        schema.GroupResource
	namespace, name string
}

// suspect is one user's writes of one type to one place. They are suspected of storing nothing.
type suspect struct {
	cluster.WriteType
	user, namespace, name string
}

func (s suspect) place() place { return place{s.GroupResource, s.namespace, s.name} }

// catch is one write that was seen in flight, and the time at which it ended.
type catch struct {
	suspect
	at time.Time
}

// tally is how often a suspect was caught, and when it last was.
type tally struct {
	times int
	last  time.Time
}

// caughtWrites compares the writes that were caught in flight with the versions that the watches deliver. It keeps the writes
// that made no version. It is safe for concurrent use.
type caughtWrites struct {
	mutex sync.Mutex
	// pending waits for versions that may yet arrive.
	pending []catch
	// changed has the time of the latest version in each place.
	changed   map[place]time.Time
	noVersion map[suspect]tally
	// onType counts all caught writes of each type, whether or not they made a version.
	onType map[cluster.WriteType]int
	// versions counts all that the watches have brought.
	versions map[schema.GroupResource]int
}

func newCaughtWrites() *caughtWrites {
	return &caughtWrites{
		changed:   map[place]time.Time{},
		noVersion: map[suspect]tally{},
		onType:    map[cluster.WriteType]int{},
		versions:  map[schema.GroupResource]int{},
	}
}

func (c *caughtWrites) addVersion(resource schema.GroupResource, o *object.Object, at time.Time) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	// Make room. The pending writes are decided first, because they need the entries that are about to be dropped.
	if len(c.changed) >= maxCaught {
		c.decidePending(at.Add(-nearby))
		maps.DeleteFunc(c.changed, func(_ place, changed time.Time) bool { return at.Sub(changed) > 2*nearby })
	}
	c.versions[resource]++
	key := object.KeyOf(o.Ref()).Clone()
	c.changed[place{resource, key.Namespace, key.Name}] = at
	// A new object may be the result of a create in its namespace. The extra second is because a creationTimestamp has whole seconds.
	if at.Sub(o.Created) < time.Second+nearby {
		c.changed[place{resource, key.Namespace, object.AnyName}] = at
	}
}

// addWrite takes a write that was seen in flight and has just ended. It stays pending until a version has had time to arrive.
func (c *caughtWrites) addWrite(write cluster.InFlight, at time.Time) {
	caught := suspect{WriteType: write.WriteType, user: write.User, namespace: write.Namespace, name: write.Name}
	if caught.name == "" {
		caught.name = object.AnyName
	}
	// For a Namespace object, the server gives its own name as the namespace.
	if write.GroupResource == (schema.GroupResource{Resource: "namespaces"}) {
		caught.namespace = ""
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.decidePending(at.Add(-nearby))
	c.onType[write.WriteType]++
	c.pending = append(c.pending, catch{caught, at})
}

// decidePending decides on the pending writes that ended before a time.
func (c *caughtWrites) decidePending(before time.Time) {
	if len(c.noVersion) >= maxCaught {
		c.forgetRarest()
	}
	for len(c.pending) > 0 && c.pending[0].at.Before(before) {
		c.countIfNoVersion(c.noVersion, c.pending[0])
		c.pending = c.pending[1:]
	}
}

// countIfNoVersion adds a write to noVersion, unless its place has had a version that the write could have made.
func (c *caughtWrites) countIfNoVersion(noVersion map[suspect]tally, caught catch) {
	if c.changed[caught.place()].Before(caught.at.Add(-nearby)) {
		noVersion[caught.suspect] = tally{times: noVersion[caught.suspect].times + 1, last: caught.at}
	}
}

func (c *caughtWrites) forgetRarest() {
	suspects := slices.SortedFunc(maps.Keys(c.noVersion), func(a, b suspect) int { return c.noVersion[b].times - c.noVersion[a].times })
	for _, rare := range suspects[maxCaught/2:] {
		delete(c.noVersion, rare)
	}
}

// withoutVersion returns the writes that have made no version so far.
func (c *caughtWrites) withoutVersion() map[suspect]tally {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	noVersion := maps.Clone(c.noVersion)
	for _, caught := range c.pending {
		c.countIfNoVersion(noVersion, caught)
	}
	return noVersion
}

func (c *caughtWrites) caughtOn(write cluster.WriteType) int {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.onType[write]
}

// watched returns how many versions of each resource the watches have brought.
func (c *caughtWrites) watched() map[schema.GroupResource]int {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return maps.Clone(c.versions)
}
