package remedy

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Names come from the cluster or from files. Where this file trims the leading dashes of one, that keeps it from being read as a flag.

// On returns a kubectl command for one object. It puts type/name before the first of the words that is a flag.
func (k Kubectl) On(ref report.ObjectRef, words ...string) string {
	flags := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "-") })
	if flags < 0 {
		flags = len(words)
	}
	return k.command(ref.Namespace, slices.Concat(words[:flags], []string{resource(ref)}), words[flags:])
}

func (k Kubectl) command(namespace string, words, flags []string) string {
	words = append([]string{"kubectl"}, words...)
	if namespace != "" {
		words = append(words, "-n", namespace)
	}
	return k.Line(words, flags...)
}

// resource adds the group to custom kinds, whose names can clash. The slash keeps an object's name
// from being read as a flag.
func resource(ref report.ObjectRef) string {
	kind := strings.TrimLeft(strings.ToLower(ref.Kind), "-")
	if !object.IsBuiltIn(ref.Group()) {
		kind += "." + ref.Group()
	}
	return kind + "/" + ref.Name
}

// Watch returns the command that watches an object for long enough to see a loop of this period.
func (k Kubectl) Watch(ref report.ObjectRef, period time.Duration) string {
	const rounds, shortest = 4, 5 * time.Minute
	span := max(shortest, rounds*period)
	// Round up to five minutes or, beyond two hours, to whole hours.
	length := fmt.Sprintf("%dm", (span+shortest-1)/shortest*5)
	if span > 2*time.Hour {
		length = fmt.Sprintf("%dh", (span+time.Hour-1)/time.Hour)
	}
	return k.On(ref, "driftcheck", "flapping", "--for", length, "--record", "loop.jsonl.gz")
}

// Scan returns the command that checks all in a namespace.
func (k Kubectl) Scan(namespace string) string {
	return k.command(namespace, []string{"driftcheck", "scan"}, nil)
}

// List returns the command that lists a resource.
func (k Kubectl) List(resource, namespace string) string {
	return k.command(namespace, []string{"get", resource}, nil)
}

// Types returns the command that lists the types of an API group.
func (k Kubectl) Types(group string) string {
	return k.command("", []string{"api-resources"}, []string{"--api-group=" + group})
}

// DiffInput returns the command that compares the manifests on its standard input with the cluster.
func (k Kubectl) DiffInput(namespace string) string {
	return k.command(namespace, []string{"driftcheck", "diff"}, []string{"-f", "-"})
}

// Delete returns the command that deletes an object.
func (k Kubectl) Delete(ref report.ObjectRef, flags ...string) string {
	return k.On(ref, append([]string{"delete"}, flags...)...)
}

// CreateNamespace returns the command that creates a namespace.
func (k Kubectl) CreateNamespace(name string) string {
	return k.command("", []string{"create", "namespace", strings.TrimLeft(name, "-")}, nil)
}

// Remove returns a patch that removes fields. It first tests the keys of list items, so it fails
// rather than remove a neighbour if the list has changed since.
func (k Kubectl) Remove(o *object.Object, paths ...fields.Path) string {
	return k.patch(o, removals(o, paths...))
}

// removals returns the JSON patch operations for Remove. A patch can name a list item only by index, so each item on the way is tested
// first. A path that the object lacks is skipped.
func removals(o *object.Object, paths ...fields.Path) (operations []string) {
	for _, path := range paths {
		positional, hasAllItems := path.Positional(o.JSON)
		if !hasAllItems || path.In(o.JSON) == "" {
			continue
		}
		for i, element := range path {
			if element.Kind == fields.ByValue {
				operations = append(operations, test(positional[:i+1], element.Value))
			}
			for _, key := range element.Keys {
				if at := positional[:i+1].Child(key.Name); at.In(o.JSON) != "" {
					operations = append(operations, test(at, key.JSON))
				}
			}
		}
		operations = append(operations, remove(positional))
	}
	return operations
}

// RemoveEntries returns a patch that removes entries from managedFields and changes no value.
func (k Kubectl) RemoveEntries(o *object.Object, entries []object.Entry) string {
	var operations []string
	for i, entry := range slices.Backward(o.ManagedFields) {
		if !slices.ContainsFunc(entries, entry.SameAs) {
			continue
		}
		at := fields.Of("metadata", "managedFields").With(fields.Index(i))
		operations = append(operations,
			test(at.Child("manager"), value.Quote(entry.Manager)),
			test(at.Child("operation"), value.Quote(entry.Operation)),
			remove(at),
		)
	}
	return k.patch(o, operations)
}

func (k Kubectl) patch(o *object.Object, operations []string) string {
	return k.On(o.Ref(), "patch", "--type=json", "-p", plain.JSON(value.List(operations)))
}

func test(path fields.Path, text string) string {
	return `{"op":"test","path":` + value.Quote(path.Pointer()) + `,"value":` + text + "}"
}

func remove(path fields.Path) string {
	return `{"op":"remove","path":` + value.Quote(path.Pointer()) + "}"
}

// HelmHistory returns the command that lists a release's revisions.
func (k Kubectl) HelmHistory(release report.ObjectRef) string {
	return k.Line([]string{"helm", "history", strings.TrimLeft(release.Name, "-"), "-n", release.Namespace})
}

// History returns the command that shows each write to an object, in the cluster or in these files.
func (k Kubectl) History(ref report.ObjectRef, files []string) string {
	return k.Again("history", ref, files)
}

// Again returns a driftcheck command for one object. If this run has read files, the command reads the same ones, and gets no flags that
// select a cluster.
func (k Kubectl) Again(command string, ref report.ObjectRef, files []string, flags ...string) string {
	words := append([]string{"driftcheck", command}, flags...)
	for _, file := range files {
		words = append(words, "--from", file)
	}
	if len(files) > 0 {
		k = Kubectl{}
	}
	// A Helm release is not an API object, so a flag names it.
	if ref.Group() == "helm.sh" && ref.Kind == "Release" {
		return k.command(ref.Namespace, words[:2], append(words[2:], "--release="+ref.Name))
	}
	return k.On(ref, words...)
}

// Flux returns a command of the Flux CLI, which takes kubectl's connection flags.
func (k Kubectl) Flux(words ...string) string { return k.Line(append([]string{"flux"}, words...)) }

// ArgoCD returns "argocd app VERB" for an Application.
func (k Kubectl) ArgoCD(verb string, app report.ObjectRef) string {
	return k.Line([]string{"argocd", "app", verb, strings.TrimLeft(app.Namespace, "-") + "/" + app.Name})
}
