package cli

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/source/cluster"
)

// CompleterName is the program that kubectl runs to complete this plugin's arguments.
const CompleterName = "kubectl_complete-driftcheck"

// completionTimeout is as long as anyone waits after pressing Tab.
const completionTimeout = 3 * time.Second

type completer = func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective)

func mustComplete(command *cobra.Command, flag string, complete completer) {
	if err := command.RegisterFlagCompletionFunc(flag, complete); err != nil {
		panic(err) // the flag's name is misspelt in our own code
	}
}

func addCompletion(root *cobra.Command, kube connection, streams Streams) {
	mustComplete(root, "namespace", func(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return kube.completeTargets(command, []string{"namespaces"}, typed)
	})
	mustComplete(root, "context", func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		raw, _ := kube.ToRawKubeConfigLoader().RawConfig() // a broken kubeconfig offers nothing
		return offer(slices.Collect(maps.Keys(raw.Contexts)), "", typed)
	})
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		if command.Name() != "completion" {
			continue
		}
		command.Short = "Print a shell completion script"
		command.AddCommand(&cobra.Command{
			Use:   "kubectl",
			Short: "Generate the helper through which kubectl completes this plugin",
			Example: `  kubectl driftcheck completion kubectl > ~/.krew/bin/` + CompleterName + `
  chmod +x ~/.krew/bin/` + CompleterName,
			Args: cobra.NoArgs,
			RunE: func(*cobra.Command, []string) error {
				_, err := io.WriteString(streams.Out, "#!/bin/sh\nexec kubectl driftcheck __complete \"$@\"\n")
				return err
			},
		})
	}
}

// completeTargets offers types, and then the names of their objects.
func (c connection) completeTargets(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
	defer cancel()
	s, err := c.connect()
	if err != nil {
		return offer(nil, "", typed)
	}
	offered, err := s.client.Discover(ctx)
	if err != nil {
		return offer(nil, "", typed)
	}
	// The user is typing TYPE/NAME, a NAME after a separate TYPE, or else a TYPE.
	kind, _, slashed := strings.Cut(typed, "/")
	prefix := kind + "/"
	if !slashed && len(args) > 0 && !strings.Contains(args[0], "/") {
		kind, prefix = args[0], ""
	} else if !slashed {
		var names []string
		for _, t := range offered.Types {
			if t.Preferred && t.Watchable {
				names = append(names, t.String())
			}
		}
		// Types can be a list, as in pods,services. Only the last one is completed.
		return offer(names, typed[:strings.LastIndexByte(typed, ',')+1], typed)
	}
	var names []string
	for _, t := range offered.Resolve(kind) {
		query := cluster.Query{Type: t, Namespace: s.namespace, MetadataOnly: true}
		_, _ = s.client.List(ctx, query, func(o *object.Object) { names = append(names, o.Name) }) // a failure offers nothing
	}
	return offer(names, prefix, typed)
}

// offer returns the names that, with prefix before them, start with what was typed. It leaves out names that a shell would have to quote,
// because completion scripts expand them.
func offer(names []string, prefix, typed string) (offered []string, directive cobra.ShellCompDirective) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if strings.HasPrefix(prefix+name, typed) && plain.Shell(name) == name {
			offered = append(offered, prefix+name)
		}
	}
	return offered, cobra.ShellCompDirectiveNoFileComp
}
