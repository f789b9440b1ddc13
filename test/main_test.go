// Package test drives the built binary: on files, and against a real API server on loopback.
package test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/test/lab"
)

var (
	update = flag.Bool("update", false, "rewrite the golden files")

	// scratch holds the binary and the shared control plane.
	scratch string

	shared struct {
		once sync.Once
		lab  *lab.Lab
		err  error
	}
)

func TestMain(m *testing.M) {
	code, err := runAll(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func runAll(m *testing.M) (code int, err error) {
	scratch, err = os.MkdirTemp("", "driftcheck-test-")
	if err != nil {
		return 1, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	if err := buildPlugin(); err != nil {
		return 1, err
	}
	code = m.Run()
	if shared.lab != nil {
		err = shared.lab.Stop()
	}
	return code, err
}

// buildPlugin builds with the race detector if the tests run under it, as the plugin is a process of its own.
func buildPlugin() error {
	race := "-race=" + strconv.FormatBool(raceDetector)
	out, err := exec.Command("go", "build", "-C", "..", race, "-o", plugin(), "./cmd/kubectl-driftcheck").CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

func plugin() string { return filepath.Join(scratch, "kubectl-driftcheck") }

// skipOrFail is for what a developer's machine may lack, and CI must not.
func skipOrFail(t testing.TB, why error) {
	t.Helper()
	if os.Getenv("DRIFTCHECK_REQUIRE_SERVER") != "" {
		t.Fatal(why)
	}
	t.Skip("SKIPPED, NOT PASSED: ", why)
}

// server returns the control plane that most tests share, each in a namespace of its own.
func server(t testing.TB) *lab.Lab {
	t.Helper()
	shared.once.Do(func() { shared.lab, shared.err = lab.Start(scratch) })
	if errors.Is(shared.err, lab.ErrNoAssets) {
		skipOrFail(t, shared.err)
	}
	must(t, shared.err)
	return shared.lab
}

// ownServer is for a test that restarts or breaks the control plane.
func ownServer(t *testing.T, audit ...lab.AuditRules) *lab.Lab {
	t.Helper()
	l, err := lab.Start(t.TempDir(), audit...)
	if errors.Is(err, lab.ErrNoAssets) {
		skipOrFail(t, err)
	}
	must(t, err)
	t.Cleanup(func() { must(t, l.Stop()) })
	return l
}

func minorVersion(t testing.TB, l *lab.Lab) int {
	t.Helper()
	info, err := discovery.NewDiscoveryClientForConfigOrDie(l.Config).ServerVersion()
	must(t, err)
	minor, err := strconv.Atoi(strings.Split(info.GitVersion, ".")[1])
	must(t, err)
	return minor
}

func newNamespace(t testing.TB, l *lab.Lab) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	must(t, l.Client.Create(t.Context(), namespace))
	return namespace.Name
}

type fataler interface {
	Helper()
	Fatal(...any)
}

func must(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
