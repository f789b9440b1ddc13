package analyze

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/merge"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

var phantomDiffRule = Rule{
	ID: phantomDiff, Group: ManifestRules, Severity: "info, or warning if each apply still writes",
	Summary: "Manifest and live differ on paper, yet applying changes no value.",
	Meaning: "The server stores the manifest in another form: with defaults inside an atomic list, with quantities respelled, with empty values dropped, " +
		"or as a webhook rewrites it. A tool that compares field by field is out of sync for ever, and an operator updates for ever.",
	Detection: "A field of the manifest differs from the live one, and the predicted apply leaves it as it is. It is a warning if a dry run raises " +
		"generation all the same, if a webhook stamps a new value on each write, or if client-side apply cannot express the change.",
	Cure: "Write the value in the manifest as the server stores it, or compare with a dry run. Nothing on the cluster needs repair.",
}

func (c *comparison) checkPhantoms(changes []fields.Change) {
	before := len(c.findings)
	written := c.desired
	if written.Is("", "Secret") {
		written = merge.Normalise(written)
	}
	c.findPhantoms(nil, written.JSON, c.deduplicated(c.live).JSON, changes)
	phantoms := c.findings[before:]
	if !c.confirmed {
		return
	}
	c.checkStamps(changes)
	if len(changes) > 0 || c.after.Generation == c.live.Generation || c.applier.Method != merge.ServerSide || merge.LastApplied(c.live) != nil && c.live.Is("apps", "Deployment") {
		return
	}
	if empties := filter(phantoms, func(f *finding) bool { return f.Evidence.Values[0].Live == nil }); len(empties) > 0 {
		phantoms = empties
	}
	for _, f := range phantoms {
		f.Severity = report.Warning
		f.note("Each apply still writes: the dry run raised generation although no value changed.")
	}
}

func (c *comparison) findPhantoms(path fields.Path, written, live string, changes []fields.Change) {
	within := func(change fields.Change) bool { return path.Within(change.Path) }
	// Go types write these two by themselves.
	unmeant := path.Last().Name == "creationTimestamp" || path.Last().Name == "targetPort" && written == "0"
	if unmeant || value.Equal(written, live) || slices.ContainsFunc(changes, within) || path.Is("metadata", "namespace") {
		return
	}
	// Client-side apply merges into any map.
	atomic := c.t.At(path).IsAtomic(written) && (c.applier.Method != merge.ClientSide || !value.IsMap(written))
	switch {
	case value.IsMap(written) && !atomic && (live != "" || path.Last().Kind == fields.ByName) && (written != "{}" || live != ""):
		for _, member := range value.Members(written) {
			c.findPhantoms(path.Child(member.Name), member.JSON, value.Field(live, member.Name), changes)
		}
	case value.IsList(written) && !atomic && (written != "[]" || live != ""):
		elements, _ := c.t.Shape(path).Elements(value.Items(written))
		for i, item := range value.Items(written)[:len(elements)] {
			c.findPhantoms(path.With(elements[i]), item, fields.Path{elements[i]}.In(live), changes)
		}
	case !c.isSettled(path) && !slices.ContainsFunc(changes, func(change fields.Change) bool { return path.Overlaps(change.Path) }):
		c.phantom(path, written, live, atomic)
	}
}

func (c *comparison) phantom(path fields.Path, written, live string, atomic bool) {
	details := []fields.Change{{Path: path, From: value.Canonical(written), To: value.Canonical(live)}}
	if atomic && live != "" {
		if details = (fields.Comparer{Layout: c.t.Shape, Positions: true, Leaves: true}).Values(path, written, live); len(details) == 0 {
			return
		}
	}
	f := c.add(phantomDiff, report.Info, path)
	for _, detail := range details {
		f.Evidence.Values = append(f.Evidence.Values, report.Difference{Path: detail.Path.String(), Manifest: raw(detail.From), Live: raw(detail.To), After: raw(detail.To)})
	}
	switch {
	case live == "" && value.IsEmpty(written):
		f.Message = fmt.Sprintf("the server drops %s, as it is empty", f.Path)
		f.advise("Leave empty values out of the manifest.")
	case sameQuantity(written, live):
		f.Message = fmt.Sprintf("the server respells the quantity at %s", f.Path)
		f.advise("Write quantities as the server does, or compare them by amount.")
	case atomic && live != "", value.IsEmpty(written):
		f.Message = fmt.Sprintf("the server fills in defaults at %s", f.Path)
		if atomic {
			f.note(fmt.Sprintf("The value is atomic: %s owns all of it, the server's additions too.", c.applier.Manager))
		}
		f.advise("Put the live values into the manifest, or ignore these paths when comparing. Nothing on the cluster needs repair.")
	case c.applier.Method == merge.ClientSide && value.Equal(path.In(c.merged.JSON), live):
		// The patch itself lacks it: kubectl tells ports apart by number alone, and rounds large integers.
		f.Severity, f.Message = report.Warning, fmt.Sprintf("client-side apply cannot bring %s to the value of the manifest", f.Path)
		f.advise("Apply server-side, which goes by all list keys and keeps integers exact.")
	default:
		f.Message = fmt.Sprintf("the server or a webhook rewrites %s on every write", f.Path)
		f.advise("Put the stored value into the manifest, or compare with the result of a dry run.")
	}
	if remedy.IsArgoCD(c.applier.Manager) {
		f.Fixes = append(f.Fixes, report.Fix{
			Summary: "Or let Argo CD compare with a dry run: annotate the Application.",
			Snippet: "metadata:\n  annotations:\n    argocd.argoproj.io/compare-options: ServerSideDiff=true,IncludeMutationWebhook=true",
		})
	}
}

func sameQuantity(a, b string) bool {
	first, errFirst := resource.ParseQuantity(value.Text(a))
	second, errSecond := resource.ParseQuantity(value.Text(b))
	return errFirst == nil && errSecond == nil && first.Cmp(second) == 0
}

// checkStamps finds values that a webhook makes up anew on each write. A second dry run shows
// them; a time with whole seconds may repeat, so it is also told by its form.
func (c *comparison) checkStamps(changes []fields.Change) {
	wanted := merge.Normalise(c.desired).JSON
	foreign := filter(changes, func(change fields.Change) bool {
		scalar := change.To != "" && !value.IsMap(change.To) && !value.IsList(change.To)
		return scalar && !value.Equal(change.Path.In(wanted), change.To)
	})
	if len(foreign) == 0 {
		return
	}
	again, err := c.dryRun(c.applier.Dropped(c.t, c.desired, c.live))
	for _, change := range foreign {
		allocated := change.Path.Last().Name == "nodePort" || change.Path.Last().Name == "healthCheckNodePort" || change.Path.Last().Name == "clusterIP"
		differs := err == nil && !value.Equal(change.Path.In(again.JSON), change.Path.In(c.after.JSON))
		if allocated || !differs && !timeValue.MatchString(value.Text(change.To)) {
			continue
		}
		f := c.add(phantomDiff, report.Warning, change.Path)
		f.Message = fmt.Sprintf("a webhook stamps a new value into %s, so every apply writes", f.Path)
		f.Evidence.Values = c.differences(change)
		f.advise("Make the webhook idempotent: it should stamp on create only, or when something else has changed. Until then, apply only after a real change.")
		c.settledPaths = append(c.settledPaths, change.Path)
	}
}
