// Command kubectl-driftcheck is a read-only kubectl plugin that tells why an object never settles.
package main

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // the same ways to log in as kubectl
	"k8s.io/klog/v2"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/cli"
)

func main() {
	// client-go logs what it also returns, and may quote a response.
	klog.SetLogger(logr.Discard())

	// The first signal asks for the report so far; a second one ends the process as usual.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)

	args := os.Args[1:]
	if strings.HasPrefix(filepath.Base(os.Args[0]), cli.CompleterName) {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	os.Exit(cli.Run(ctx, args, cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
