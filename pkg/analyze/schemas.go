package analyze

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/schema"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
)

// Schemas keeps the schema of each type once it has found it. Make one and share it: it is safe for concurrent use.
type Schemas struct {
	// catalog has the schemas, unless remote is set.
	catalog schema.Catalog
	remote  *remoteSchemas
	// results are cached here, because they are valid only for these schemas.
	results resultCache
}

// SchemaSource supplies schemas as JSON. Both methods return nil for what they do not have.
// A source that can fail should be a [SchemaFetcher].
type SchemaSource interface {
	// OpenAPI returns the document that a server has under /openapi/v3 for a group and version.
	OpenAPI(kschema.GroupVersion) []byte
	// CRD returns the CustomResourceDefinition of a kind.
	CRD(kschema.GroupKind) []byte
}

// SchemaFetcher is a [SchemaSource] that can fail. For what they do not have, both methods return nil and either no
// error or a NotFound of k8s.io/apimachinery/pkg/api/errors. Diff waits for them, so give their requests a timeout.
type SchemaFetcher interface {
	// FetchOpenAPI returns the document that a server has under /openapi/v3 for a group and version.
	FetchOpenAPI(kschema.GroupVersion) ([]byte, error)
	// FetchCRD returns the CustomResourceDefinition of a kind.
	FetchCRD(kschema.GroupKind) ([]byte, error)
}

// ErrSchemaUnavailable means that a [SchemaFetcher] has failed.
var ErrSchemaUnavailable = errors.New("the schema could not be fetched, and the next call tries again")

// SchemasFrom returns Schemas that ask the source for a schema when a Diff first needs it. If the source does not have it, as
// for a CRD that is not installed yet, the next Diff asks again. After that the Diffs ask less often, but at least every 16th
// does.
func SchemasFrom(source SchemaSource) *Schemas { return SchemasFetchedBy(infallible{source}) }

// SchemasFetchedBy is [SchemasFrom] for a source that can fail. A failure shows in DiffResult.SchemaError, and is not remembered.
func SchemasFetchedBy(fetcher SchemaFetcher) *Schemas {
	return &Schemas{remote: &remoteSchemas{fetcher: fetcher}}
}

// SchemasOf returns Schemas for the built-in types and these CustomResourceDefinitions, typed or unstructured.
func SchemasOf(crds ...runtime.Object) (*Schemas, error) {
	var definitions []*object.Object
	for i, crd := range crds {
		parsed, err := convert(crd, nil)
		if err != nil {
			return nil, fmt.Errorf("CRD %d: not a CustomResourceDefinition: %w", i+1, err)
		}
		if parsed.Kind != "CustomResourceDefinition" {
			return nil, fmt.Errorf("CRD %d: not a CustomResourceDefinition but a %s", i+1, parsed.Kind)
		}
		definitions = append(definitions, parsed)
	}
	return &Schemas{catalog: schema.Catalog{CRD: schema.Among(definitions)}}, nil
}

// builtInSchemas serves every Diff that is given no Schemas. The zero value knows the built-in types.
var builtInSchemas Schemas

// infallible makes a SchemaFetcher of a SchemaSource.
type infallible struct{ source SchemaSource }

func (s infallible) FetchOpenAPI(version kschema.GroupVersion) ([]byte, error) {
	return s.source.OpenAPI(version), nil
}

func (s infallible) FetchCRD(kind kschema.GroupKind) ([]byte, error) { return s.source.CRD(kind), nil }

// lookup serves one Diff, which is about one kind. It asks at most once, however often the prediction needs the type.
type lookup struct {
	schemas *Schemas
	catalog *schema.Catalog
	// provisional says that a later Diff may find a better schema.
	provisional bool
	err         error
}

func (l *lookup) TypeOf(kind kschema.GroupVersionKind, live *object.Object) schema.Type {
	if l.schemas.remote == nil {
		return l.schemas.catalog.TypeOf(kind, live)
	}
	if l.catalog == nil {
		answer := l.schemas.remote.find(kind)
		l.catalog = answer.catalog
		l.provisional = !answer.found
		l.err = answer.err
	}
	return l.catalog.TypeOf(kind, live)
}
