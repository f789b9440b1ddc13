package analyze

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/schema"
)

// maxPause is how many lookups in a row may reuse a "not found". It is a count, because this package reads no clock.
const maxPause = 15

// remoteSchemas caches a fetcher's answers. It keeps a schema for ever, a "not found" for a few lookups, and an error not at all.
type remoteSchemas struct {
	fetcher SchemaFetcher

	mutex sync.Mutex
	kinds map[kschema.GroupVersionKind]*remoteKind
	// documents are kept for the other kinds of their group.
	documents map[kschema.GroupVersion][]byte
}

// remoteKind has a lock of its own, so that a slow fetch holds up no other kind.
type remoteKind struct {
	mutex sync.Mutex
	last  schemaAnswer
	// skips counts down the lookups until the next attempt. pause is what it starts from after the next miss.
	skips, pause int
}

// schemaAnswer is the outcome of one attempt.
type schemaAnswer struct {
	// catalog has already looked the kind up, so it does not call the fetcher again. If that found nothing, it gives a built-in
	// or a guessed type.
	catalog *schema.Catalog
	found   bool
	err     error
}

// find returns the schema of a kind, and fetches it unless it is known. After each "not found", it skips more lookups before
// it fetches again.
func (r *remoteSchemas) find(kind kschema.GroupVersionKind) schemaAnswer {
	known := r.entryOf(kind)
	known.mutex.Lock()
	defer known.mutex.Unlock()
	if known.last.found {
		return known.last
	}
	if known.skips > 0 {
		known.skips--
		return known.last
	}
	known.last = r.attempt(kind)
	if known.last.err == nil {
		known.skips = known.pause
		known.pause = min(2*known.pause+1, maxPause)
	}
	return known.last
}

func (r *remoteSchemas) entryOf(kind kschema.GroupVersionKind) *remoteKind {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.kinds == nil {
		r.kinds = map[kschema.GroupVersionKind]*remoteKind{}
		r.documents = map[kschema.GroupVersion][]byte{}
	}
	if r.kinds[kind] == nil {
		r.kinds[kind] = &remoteKind{}
	}
	return r.kinds[kind]
}

func (r *remoteSchemas) attempt(kind kschema.GroupVersionKind) schemaAnswer {
	var failures []error
	supplied := false
	note := func(text []byte, err error) []byte {
		if err != nil {
			failures = append(failures, err)
		}
		supplied = supplied || len(text) > 0
		return text
	}
	catalog := &schema.Catalog{
		OpenAPI: func(version kschema.GroupVersion) []byte { return note(r.document(version)) },
		CRD:     func(kind kschema.GroupKind) []byte { return note(checked(r.fetcher.FetchCRD(kind))) },
	}
	guessed := catalog.TypeOf(kind, nil).Guessed
	if guessed {
		// Forget the group's document, because it changes if the CRD is installed later.
		r.keep(kind.GroupVersion(), nil)
	}
	if len(failures) > 0 {
		err := fmt.Errorf("%s: %w: %w", kind.GroupKind(), ErrSchemaUnavailable, errors.Join(failures...))
		return schemaAnswer{catalog: catalog, err: err}
	}
	// A compiled-in type does not count as found, because the server's own schema is better and may come later.
	return schemaAnswer{catalog: catalog, found: supplied && !guessed}
}

func (r *remoteSchemas) document(version kschema.GroupVersion) ([]byte, error) {
	r.mutex.Lock()
	kept := r.documents[version]
	r.mutex.Unlock()
	if len(kept) > 0 {
		return kept, nil
	}
	fetched, err := checked(r.fetcher.FetchOpenAPI(version))
	r.keep(version, fetched)
	return fetched, err
}

func (r *remoteSchemas) keep(version kschema.GroupVersion, document []byte) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.documents[version] = document
}

// checked turns a NotFound error into an empty answer. It turns invalid JSON, such as a truncated body or a proxy's error page,
// into an error.
func checked(text []byte, err error) ([]byte, error) {
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, err
	case len(text) > 0 && !json.Valid(text):
		return nil, errors.New("the answer is not JSON")
	}
	return text, nil
}
