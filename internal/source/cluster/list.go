package cluster

import (
	"context"
	"net/url"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	selectors "k8s.io/apimachinery/pkg/fields"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/backport"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

const (
	pageSize = 500
	// listRestarts bounds how often a list goes on after its continue token has expired.
	listRestarts = 3
)

// Query selects objects of one type.
type Query struct {
	Type Type
	// Namespace is empty for all of them; Name, for all objects.
	Namespace, Name string
	// Labels narrows lists only: on a watch, a label that comes and goes would look like a deletion.
	Labels string
	// Fields is a field selector for a Query without a Name. It narrows lists only.
	Fields string
	// MetadataOnly keeps the bodies out of lists. Changes always come whole.
	MetadataOnly bool
}

// String says what is selected, for a gap.
func (q Query) String() string {
	text := strings.TrimSuffix(q.Type.String()+"/"+q.Name, "/")
	if q.Type.Namespaced && q.Namespace != "" {
		text += " in " + q.Namespace
	}
	return text
}

func (q Query) request() request {
	r := request{path: q.Type.path(q.Namespace, ""), query: url.Values{}}
	if q.Name != "" {
		r.query.Set("fieldSelector", selectors.OneTermEqualSelector("metadata.name", q.Name).String())
	}
	return r
}

// List reads all pages and returns the resourceVersion of the first. If the list has to start again, objects are visited twice.
func (c *Client) List(ctx context.Context, q Query, visit func(*object.Object)) (resourceVersion uint64, err error) {
	r := q.listRequest()
	restarts := 0
	for {
		page, err := c.read(ctx, r)
		refusal, refused := backport.AsType[*apierrors.StatusError](err)
		tokenExpired := refused && isExpired(err)
		if tokenExpired && restarts < listRestarts {
			// The server offers a token to go on with newer data; without one, this starts again.
			r.query.Set("continue", refusal.ErrStatus.Continue)
			restarts++
			continue
		}
		if err != nil {
			return 0, err
		}
		members := value.Members(page)
		if err := q.visitItems(value.Find(members, "items"), visit); err != nil {
			return 0, err
		}
		metadata := gjson.Parse(value.Find(members, "metadata"))
		if resourceVersion == 0 {
			resourceVersion = object.ParseResourceVersion(metadata.Get("resourceVersion").Str)
		}
		token := metadata.Get("continue").Str
		if token == "" {
			return resourceVersion, nil
		}
		r.query.Set("continue", token)
	}
}

func (q Query) listRequest() request {
	r := q.request()
	r.class = requestClass{verb: "list", collection: q.Type.path("", "")}
	r.query.Set("limit", strconv.Itoa(pageSize))
	if q.Labels != "" {
		r.query.Set("labelSelector", q.Labels)
	}
	if q.Fields != "" {
		r.query.Set("fieldSelector", q.Fields)
	}
	if q.MetadataOnly {
		r.accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
	}
	return r
}

func (q Query) visitItems(items string, visit func(*object.Object)) error {
	if items == "" {
		return errNotKubernetes
	}
	for _, item := range value.Items(items) {
		parsed, err := q.parse(item)
		if err != nil {
			return err
		}
		visit(parsed)
	}
	return nil
}

// parse copies an item out of its page, and gives it the type that built-in items lack.
func (q Query) parse(item string) (*object.Object, error) {
	head := `{"apiVersion":` + value.Quote(q.Type.GroupVersion().String()) + `,"kind":` + value.Quote(q.Type.Kind)
	switch {
	case q.MetadataOnly:
		return object.Parse(head + `,"metadata":` + value.Field(item, "metadata") + "}")
	case strings.HasPrefix(item, `{"metadata":`) && object.IsBuiltIn(q.Type.Group):
		// This is a shortcut for the usual built-in item, which starts with its metadata because it has no apiVersion and kind.
		return object.Parse(head + "," + item[1:])
	}
	return object.Parse(object.Typed(item, q.Type.GroupVersion().String(), q.Type.Kind))
}
