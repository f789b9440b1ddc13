// Package probe tests pkg/drifttest against a real API server, with reconcilers that loop and ones that do not.
package probe

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/drifttest"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/test/lab"
)

var server *lab.Lab

func TestMain(m *testing.M) {
	code, err := runAll(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func runAll(m *testing.M) (code int, err error) {
	scratch, err := os.MkdirTemp("", "driftcheck-probe-")
	if err != nil {
		return 1, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	server, err = lab.Start(scratch)
	if errors.Is(err, lab.ErrNoAssets) && os.Getenv("DRIFTCHECK_REQUIRE_SERVER") == "" {
		fmt.Println("SKIPPED, NOT PASSED:", err)
		return 0, nil
	}
	if err != nil {
		return 1, err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	if err := installWidgets(); err != nil {
		return 1, err
	}
	return m.Run(), nil
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// world is a namespace with a Widget, and a client that goes through a probe.
type world struct {
	client.Client
	probe     *drifttest.Probe
	namespace string
	// passes counts the calls of the reconciler.
	passes int
}

func newWorld(t *testing.T, options ...drifttest.Option) *world {
	t.Helper()
	t.Parallel()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	must(t, server.Client.Create(t.Context(), namespace))
	w := &world{probe: drifttest.New(server.Config, options...), namespace: namespace.Name}
	var err error
	w.Client, err = client.New(w.probe.Config(), client.Options{FieldOwner: "operator"})
	must(t, err)
	must(t, w.Create(t.Context(), w.widget()))
	return w
}

func (w *world) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: w.namespace, Name: name}
}

type reconciler func(context.Context, *world) error

// verdict keeps what Settles tells a test. Its TB is nil, so that a call of any other method panics.
type verdict struct {
	testing.TB
	failure, log string
}

func (*verdict) Helper()                             {}
func (v *verdict) Errorf(format string, args ...any) { v.failure += fmt.Sprintf(format, args...) }
func (v *verdict) Logf(format string, args ...any)   { v.log += fmt.Sprintf(format, args...) }

func (w *world) settle(reconcile reconciler, options ...drifttest.Option) *verdict {
	v := &verdict{}
	w.probe.Settles(v, func(ctx context.Context) error {
		w.passes++
		return reconcile(ctx, w)
	}, options...)
	return v
}

func (v *verdict) wantPass(t *testing.T) {
	t.Helper()
	if v.failure != "" {
		t.Errorf("a sound reconciler fails:\n%s", v.failure)
	}
}

// wantFailure takes texts in which ~ stands for anything on one line.
func (v *verdict) wantFailure(t *testing.T, texts ...string) {
	t.Helper()
	t.Log(v.failure)
	for _, text := range texts {
		if !regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(text), "~", ".*")).MatchString(v.failure) {
			t.Errorf("the failure lacks %q", text)
		}
	}
}
