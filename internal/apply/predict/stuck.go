package predict

import (
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/apply/merge"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/redact"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/value"
)

// Stuck is a field that was removed from the manifest, but that the apply does not remove from the live object.
type Stuck struct {
	Path fields.Path
	// Holders are the other entries that own it.
	Holders []object.Entry
	// Alias is the deprecated field from which the server restores it, or nil.
	Alias fields.Path
	// WasStringData says that it was applied as stringData, and lives on in data.
	WasStringData bool
	// Earlier means that it left the manifest before the last apply. Only an old last-applied annotation still lists it.
	Earlier bool
	// Unlisted means that the applier wrote it, but its last manifest does not list it. A patch removes only what that manifest lists.
	Unlisted bool
	// Corrected means that the applier once corrected drift in it with a patch, and the Update entry of that patch still owns it.
	Corrected bool
	// Headless says that it is the clusterIP None, which the server puts back whoever removes it.
	Headless bool
}

// findStuck fills in Stuck, from each source that shows what the applier used to set.
func (p *predictor) findStuck() {
	p.findHeadless()
	// p.dropped, and p.droppedSet, have the fields that the applier has set before and that the manifest lacks.
	for _, path := range p.dropped {
		p.checkStuck(Stuck{Path: path})
	}
	p.findCorrected()
	if p.Applier.Method == merge.ClientSide && !p.Applier.KeepsLastApplied(p.Live) {
		p.findUnlisted()
	}
	if p.Applier.Method != merge.ServerSide || len(p.Applier.Entries) == 0 {
		return
	}
	// After a move to server-side apply, the old client-side entry still owns what the last client-side apply listed.
	for _, path := range merge.Leftover(p.Type, p.Desired, p.Live) {
		holders := p.holders(path)
		onlyClientSide := len(holders) == 1 && merge.WroteLastApplied(holders[0])
		if onlyClientSide && !p.droppedSet.Overlaps(path) {
			p.checkStuck(Stuck{Path: path, Earlier: true})
		}
	}
}

// findCorrected finds the fields that only a drift correction owns. The correction moved them from the applier's Apply entry to
// an Update entry, so a later apply no longer removes them.
func (p *predictor) findCorrected() {
	corrections := p.corrections(p.Live)
	for _, path := range merge.Added(p.Type, corrections, p.Desired, p.Live) {
		isCheckedAlready := p.droppedSet.Overlaps(path)
		// Another owner may want it.
		isShared := len(p.holders(path)) > len(corrections)
		if !isCheckedAlready && !isShared && !merge.MayBeOldDefault(path) && !p.isTracking(path) {
			p.checkStuck(Stuck{Path: path, Corrected: true})
		}
	}
}

// findUnlisted finds the fields that the applier owns, but that neither this manifest nor its last one lists. A failed Helm
// upgrade or kubectl create leaves such fields.
func (p *predictor) findUnlisted() {
	for _, path := range p.Applier.Abandoned(p.Type, p.Desired, p.Live) {
		stays := path.In(p.After.JSON) != "" && p.keepsLiveValue(path)
		isCheckedAlready := p.isReported(path) || p.droppedSet.Overlaps(path)
		// Another owner may want it.
		if !stays || isCheckedAlready || merge.MayBeOldDefault(path) || len(p.holders(path)) > 0 {
			continue
		}
		// serviceAccount is the deprecated alias of serviceAccountName. It is reported only along with that field.
		isAliased := path.Last().Name == "serviceAccountName"
		switch {
		case isAliased:
			p.Stuck = append(p.Stuck, Stuck{Path: path, Unlisted: true, Alias: path.Parent().Child("serviceAccount")})
		case path.Last().Name != "serviceAccount" && !p.isAtDefault(path):
			p.Stuck = append(p.Stuck, Stuck{Path: path, Unlisted: true})
		}
	}
}

// checkStuck adds a removed field to Stuck, with the reason, if the field is still there after the apply.
func (p *predictor) checkStuck(stuck Stuck) {
	path := stuck.Path
	stays := path.In(p.After.JSON)
	if stays == "" || p.isReported(path) {
		return
	}
	stuck.Holders = p.holders(path)
	inSecretData := redact.IsSecret(p.Live) && path.Under("data")
	switch {
	case path.Last().Name == "serviceAccountName" && value.Equal(stays, path.In(p.Live.JSON)):
		stuck.Alias = path.Parent().Child("serviceAccount")
	// The removal names the key under stringData, but the server has stored it under data.
	case inSecretData && (len(stuck.Holders) == 0 || p.Applier.Method == merge.ClientSide):
		stuck.WasStringData, stuck.Holders = true, nil
	case len(stuck.Holders) == 0 || p.isAtDefault(path):
		// The removal has worked. A value that no other entry owns, or that equals the default, is one that the server fills in.
		return
	}
	p.Stuck = append(p.Stuck, stuck)
}

// isAtDefault reports whether the server would fill in the same value if the field were removed.
func (p *predictor) isAtDefault(path fields.Path) bool {
	// These have no default, and there can be thousands of them.
	if path.Under("data") || path.Under("metadata", "annotations") || path.Last().Kind == fields.ByKey {
		return false
	}
	without := merge.Without(p.Type, p.After, p.Live, []fields.Path{path})
	return value.Equal(path.In(p.After.JSON), path.In(without.JSON))
}
