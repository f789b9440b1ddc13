package test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/cluster"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/analyze"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// TestServerIsTheOracle asks each engine what an apply would change, then really applies and
// compares. Run more with: make oracle.
func TestServerIsTheOracle(t *testing.T) {
	t.Parallel()
	l := server(t)
	namespace := newNamespace(t, l)
	widget := widgets(t, l, namespace, widgetSpec)
	reader, err := cluster.New(l.Config)
	must(t, err)
	eventually(t, "the schema is published", func() bool {
		_, err := reader.OpenAPI(t.Context(), widget.GroupVersionKind().GroupVersion())
		return err == nil
	})
	schemas := analyze.SchemasFrom(openAPI(func(version schema.GroupVersion) []byte { text, _ := reader.OpenAPI(t.Context(), version); return text }))
	counts, serial := map[string]int{}, 0

	rapid.Check(t, func(rt *rapid.T) {
		serial++
		ctx, g := t.Context(), newGenerator(rt, namespace, fmt.Sprint("o", serial), widget.GetAPIVersion())
		clientSide := rapid.IntRange(0, 7).Draw(rt, "method") == 7
		realApply := func(o *unstructured.Unstructured) (err error) {
			if clientSide {
				_, err = l.Kubectl(ctx, asJSON(o), "apply", "--field-manager=deployer", "--validate=false", "-f", "-")
			} else {
				_, err = apply(ctx, l.Client, o, "deployer")
			}
			return err
		}
		read := func(o *unstructured.Unstructured) *unstructured.Unstructured {
			live := o.DeepCopy()
			must(rt, l.Client.Get(ctx, client.ObjectKeyFromObject(o), live))
			return live
		}
		first := g.manifest()
		must(rt, realApply(first))
		defer func() { _ = l.Client.Delete(ctx, first) }()
		// The second writer's change may be refused; then there is none.
		switch other := g.variation(); rapid.SampledFrom([]string{"none", "apply", "patch"}).Draw(rt, "second writer") {
		case "apply":
			_, _ = apply(ctx, l.Client, other, "other")
		case "patch":
			_, _ = mergePatch(ctx, l.Client, other, "other", asJSON(other))
		}
		live, desired := read(first), g.variation()

		dryRun := func(patchType types.PatchType, patch []byte, manager string) (runtime.Object, error) {
			options, after := []client.PatchOption{client.DryRunAll, client.FieldOwner(manager)}, desired.DeepCopy()
			if patchType == types.ApplyPatchType {
				options = append(options, client.ForceOwnership)
			}
			return after, l.Client.Patch(ctx, after, client.RawPatch(patchType, patch), options...)
		}
		predictions := map[string]analyze.DiffResult{}
		for engine, options := range map[string]analyze.DiffOptions{"local": {}, "auto": {DryRun: dryRun}, "server": {DryRun: dryRun, AlwaysDryRun: true}} {
			options.FieldManager, options.Schemas = "deployer", schemas
			predictions[engine], err = analyze.Diff(desired, live, options)
			must(rt, err)
		}
		refusal := realApply(desired)
		changed := changedPaths("", live.Object, read(first).Object)
		counts["scenarios"]++
		counts[first.GetKind()]++
		counts["with changes"] += min(1, len(changed))
		if clientSide {
			counts["client-side"]++
		}
		for _, engine := range []string{"server", "auto", "local"} {
			predicted, refused := predictedPaths(predictions[engine])
			if knockOn := knockOnPaths(predictions["server"]); engine == "local" && len(knockOn) > 0 {
				// Known limit: it omits what the server changes in consequence, such as a new nodePort.
				counts["with knock-on changes that local omits"]++
				predicted = append(predicted, knockOn...)
			}
			switch {
			case refusal != nil && engine == "local":
				// Known limit: it does not validate built-in types.
				counts["refused"]++
				if !refused {
					counts["refusals that local missed"]++
				}
			case refused != (refusal != nil), !refused && !sameChanges(predicted, changed):
				rt.Fatalf("%s predicts %v (refused: %v), the server changed %v (%v)\nclient-side: %v\nlive %s\ndesired %s", engine, predicted, refused, changed, refusal, clientSide, asJSON(live), asJSON(desired))
			}
		}
	})
	t.Log(counts)
}

type openAPI func(schema.GroupVersion) []byte

func (f openAPI) OpenAPI(version schema.GroupVersion) []byte { return f(version) }
func (openAPI) CRD(schema.GroupKind) []byte                  { return nil }

func predictedPaths(result analyze.DiffResult) (paths []string, refused bool) {
	for _, f := range result.Findings {
		if refused = refused || f.Severity == report.Error; f.Rule == "drift" || f.Rule == "pending-removal" {
			paths = append(paths, f.Path)
		}
	}
	return paths, refused
}

func knockOnPaths(result analyze.DiffResult) (paths []string) {
	for _, f := range result.Findings {
		if f.CausedBy != "" {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

// sameChanges allows one side to name a whole value where the other names its parts.
func sameChanges(predicted, changed []string) bool {
	covered := func(paths, by []string) bool {
		return !slices.ContainsFunc(paths, func(path string) bool {
			return !slices.ContainsFunc(by, func(other string) bool {
				short, long := min(path, other), max(path, other)
				return short == long || strings.HasPrefix(long, short+".") || strings.HasPrefix(long, short+"[")
			})
		})
	}
	return covered(predicted, changed) && covered(changed, predicted)
}

// changedPaths is the test's own comparison, which shares no code with the product's.
func changedPaths(path string, before, after any) (paths []string) {
	ignored := []string{".status", ".metadata.managedFields", ".metadata.resourceVersion", ".metadata.generation", ".metadata.annotations.kubectl.kubernetes.io/last-applied-configuration"}
	if slices.Contains(ignored, path) || strings.HasSuffix(path, ".serviceAccount") {
		return nil
	}
	old, oldOrder, oldHasParts := partsOf(path, before)
	now, newOrder, newHasParts := partsOf(path, after)
	if !oldHasParts && before != nil || !newHasParts && after != nil || len(old)+len(now) == 0 {
		if fmt.Sprintf("%#v", before) != fmt.Sprintf("%#v", after) {
			return []string{path}
		}
		return nil
	}
	names := slices.Concat(slices.Collect(maps.Keys(old)), slices.Collect(maps.Keys(now)))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		paths = append(paths, changedPaths(path+name, old[name], now[name])...)
	}
	oldOrder = slices.DeleteFunc(oldOrder, func(name string) bool { return now[name] == nil })
	if !slices.Equal(oldOrder, slices.DeleteFunc(newOrder, func(name string) bool { return old[name] == nil })) {
		paths = append(paths, path)
	}
	return paths
}

func partsOf(path string, value any) (parts map[string]any, order []string, hasParts bool) {
	parts = map[string]any{}
	members, isMap := value.(map[string]any)
	for name, member := range members {
		parts["."+name] = member
	}
	items, isList := value.([]any)
	keyed := isList && slices.Contains([]string{"containers", "env", "volumes", "members", "ports"}, path[strings.LastIndexByte(path, '.')+1:])
	for i := 0; keyed && i < len(items); i++ {
		item, _ := items[i].(map[string]any)
		key := fmt.Sprintf("[name=%q]", item["name"])
		for _, number := range []string{"port", "containerPort"} {
			if item[number] != nil {
				key = fmt.Sprintf("[%s=%v,protocol=%q]", number, item[number], item["protocol"])
			}
		}
		parts[key], order = item, append(order, key)
	}
	return parts, order, isMap || keyed
}
