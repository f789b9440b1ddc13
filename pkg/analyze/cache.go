package analyze

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

const (
	// maxCachedBytes is room for some thousand results with a finding or two.
	maxCachedBytes = 8 << 20
	// entryBytes is about what the map itself takes for an entry.
	entryBytes = 100
)

// resultCache remembers the results that needed a full merge and call for no update, such as those with a phantom diff. A
// reconciler asks about the same objects again and again. The zero value is ready to use.
type resultCache struct {
	mutex sync.Mutex
	// results are JSON, so that they share no memory with a caller, nor with the text of a Secret.
	results map[resultKey]string
	bytes   int
}

// resultKey is a hash of all inputs of a result, except the schemas.
type resultKey [sha256.Size]byte

type cachedResult struct {
	Findings []report.Finding
	Applier  report.Applier
	Gaps     []report.Gap
}

// keyOf returns the cache key. It returns false if the object does not exist, or if the result depends on a dry run.
func keyOf(manifest, live *object.Object, options DiffOptions) (resultKey, bool) {
	if live == nil || options.DryRun != nil {
		return resultKey{}, false
	}
	// Compact JSON has no line breaks, so the parts cannot run together.
	inputs := fmt.Appendf(nil, "%q %q\n%s\n%s", options.FieldManager, options.KubectlFlags, manifest.JSON, live.JSON)
	return sha256.Sum256(inputs), true
}

func (c *resultCache) get(key resultKey) (DiffResult, bool) {
	c.mutex.Lock()
	text, found := c.results[key]
	c.mutex.Unlock()
	var cached cachedResult
	if !found || json.Unmarshal([]byte(text), &cached) != nil {
		return DiffResult{}, false
	}
	return DiffResult{Findings: cached.Findings, Applier: cached.Applier, Gaps: cached.Gaps}, true
}

// put stores a result that needs no update and has no error. If the cache is full, it is emptied first.
func (c *resultCache) put(key resultKey, result DiffResult) {
	text := value.Encode(cachedResult{Findings: result.Findings, Applier: result.Applier, Gaps: result.Gaps})
	size := len(text) + entryBytes
	// value.Encode returns null for what it cannot encode.
	if text == "null" || size > maxCachedBytes {
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.results == nil || c.bytes+size > maxCachedBytes {
		c.results = map[resultKey]string{}
		c.bytes = 0
	}
	c.results[key] = text
	c.bytes += size
}
