package predict

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/merge"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/redact"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Doubt is a field for which the prediction may be wrong, because the result depends on something that the cluster does not show.
type Doubt struct {
	Path fields.Path
	// Why is a sentence that says what the result depends on.
	Why string
}

// DoubtAbout returns why a change at the path may not come as predicted, or "".
func (p *Prediction) DoubtAbout(path fields.Path) string {
	// doubtAt and doubted are indexes of Doubts. They answer most calls without a search.
	if why, found := p.doubtAt[path.String()]; found {
		return why
	}
	if !p.doubted.Overlaps(path) {
		return ""
	}
	for _, doubt := range p.Doubts {
		if doubt.Path.Overlaps(path) {
			return doubt.Why
		}
	}
	return ""
}

func (p *predictor) doubt(path fields.Path, why string) {
	p.Doubts = append(p.Doubts, Doubt{path, why})
	p.doubted.Add(path)
	if p.doubtAt == nil {
		p.doubtAt = map[string]string{}
	}
	p.doubtAt[path.String()] = cmp.Or(p.doubtAt[path.String()], why)
}

// findDoubts notes the uncertain changes of an applier whose last manifest is unknown. An Update entry has only the fields that
// its manager wrote last, and does not say whether the manager sent a patch or a whole object.
func (p *predictor) findDoubts() {
	for _, change := range p.Changes {
		if why := p.doubtOnChange(change); why != "" {
			p.doubt(change.Path, why)
		}
	}
	if p.Applier.Method == merge.Update {
		p.doubtForeignFields()
	}
}

// doubtOnChange returns why a change may not happen as predicted, or "".
func (p *predictor) doubtOnChange(change PredictedChange) string {
	path, manager := change.Path, p.Applier.Manager
	// Client-side Helm makes its patch for a custom resource from the old and the new manifest alone, without the live object.
	twoWay := p.Applier.PatchesTwoWay(p.Live)
	dropped := change.Kind == Dropped
	// The difference may come from another writer, and not from a change to the manifest. The holders are the field's other owners.
	mayBeDrift := change.Reordered || !p.Applier.Owns(path) || len(p.holders(path)) > 0
	mayRound := twoWay || (p.Applier.Method == merge.Update && !p.Type.IsBuiltIn())
	switch {
	case mayRound && exceedsFloat(change.To):
		return "Some tools, such as Helm 3, round a number this large when they make a patch."
	// With the other methods the last manifest is known, so the doubts below do not arise.
	case p.Applier.Method != merge.Update:
		return ""
	case twoWay && !dropped && mayBeDrift:
		return "Helm does not correct drift in this kind of object. " +
			"It sets this field only if the chart has changed it, and only the release's record shows that."
	case dropped && merge.MayBeOldDefault(path):
		return "The live value may be an earlier default. A patch does not remove a default."
	case dropped && path.Under("data") && redact.IsSecret(p.Live):
		return "If the key was written as stringData, a patch does not remove it."
	case dropped && path.Last().Name == "serviceAccountName":
		return fmt.Sprintf("If %s sends a patch, the server restores the field from serviceAccount, its deprecated alias.", manager)
	case change.To == "" && !dropped && p.isInForeignAtomicMap(path):
		return fmt.Sprintf("If %s sends a patch, this key may stay.", manager)
	}
	return ""
}

// isInForeignAtomicMap reports whether a key lies in an atomic map that another manager owns. Replacing the object replaces such a
// map as a whole, but a patch merges it key by key.
func (p *predictor) isInForeignAtomicMap(path fields.Path) bool {
	atomic := p.Type.AtomicAround(path, p.Live.JSON)
	return atomic != nil && value.IsMap(atomic.In(p.Live.JSON)) && len(p.holders(path)) > 0
}

// exceedsFloat reports whether JSON is a whole number that a float64 may not hold.
func exceedsFloat(text string) bool {
	const exact = 1 << 53
	number, err := strconv.ParseInt(text, 10, 64)
	return err == nil && (number >= exact || number <= -exact)
}

// doubtForeignFields notes the fields of other managers that are predicted to stay, but that the apply may remove.
func (p *predictor) doubtForeignFields() {
	stays := func(path fields.Path) bool { return path.In(p.After.JSON) != "" }
	foreign := lists.Filter(p.Applier.Foreign(p.Type, p.Desired, p.Live), stays)
	cause := fmt.Sprintf("if %s replaces the whole object or used to set these fields too", p.Applier.Manager)
	if p.Applier.Helm {
		cause = "if the last revision had these fields too (only the release's record shows that)"
	}
	p.addDoubtWithGap(foreign, func(paths string) string { return "other managers set " + paths + ", which the apply removes " + cause })
	p.addDoubtWithGap(p.ambiguousPorts(), func(paths string) string {
		return paths + " has the same port number with two protocols, and a patch treats them as one port"
	})
}

// addDoubtWithGap records a doubt about the paths. It also adds a gap, because there may be no finding that could show the
// doubt. describe gets the list of paths and returns the reason.
func (p *predictor) addDoubtWithGap(paths []fields.Path, describe func(paths string) string) {
	if len(paths) == 0 {
		return
	}
	why := describe(plain.List(fields.Strings(paths), 3))
	p.Gaps = append(p.Gaps, report.Gap{What: p.Object.String(), Why: why})
	for _, path := range paths {
		p.doubt(path, "This is uncertain: "+why+".")
	}
}

// ambiguousPorts returns the lists of ports that change, and in which the number alone does not tell the items apart.
func (p *predictor) ambiguousPorts() (paths []fields.Path) {
	var checked fields.PathSet
	for _, change := range p.Changes {
		at := slices.IndexFunc(change.Path, func(element fields.Element) bool { return element.Name == "ports" })
		if at < 0 || !p.Type.IsBuiltIn() || checked.Covers(change.Path) {
			continue
		}
		list := change.Path[:at+1]
		checked.Add(list)
		ports := slices.Concat(value.Items(list.In(p.Live.JSON)), value.Items(list.In(p.After.JSON)))
		if repeatsNumber(ports) {
			paths = append(paths, list)
		}
	}
	return paths
}

// repeatsNumber reports whether one port number comes with two protocols.
func repeatsNumber(ports []string) bool {
	protocols := map[string]string{}
	for _, port := range ports {
		number := cmp.Or(value.Field(port, "containerPort"), value.Field(port, "port"))
		protocol := cmp.Or(value.Field(port, "protocol"), `"TCP"`)
		if other, seen := protocols[number]; seen && other != protocol {
			return true
		}
		protocols[number] = protocol
	}
	return false
}
