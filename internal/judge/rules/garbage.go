package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
)

// This file explains objects that the garbage collector deletes as soon as they are created.

// explainGarbage says why the garbage collector deletes the objects, and reports whether it does. The latest object comes last.
func (p *Pass) explainGarbage(f *Finding, deleted ...*history.Track) bool {
	// The Event about the latest object may not have been written yet.
	const latest = 10
	for _, track := range slices.Backward(lists.Tail(deleted, latest)) {
		if flaw, cure := p.ownerFlaw(track); flaw != "" {
			f.note("%s So the garbage collector deletes it each time.", flaw)
			creator := "its creator"
			if writer := lists.Last(track.Incarnations).Creator; writer.IsNamed() {
				creator = authorOf(nameOfWriter(writer))
			}
			f.advise("This needs a code change in %s: %s.", creator, cure)
			return true
		}
	}
	return false
}

// ownerFlaw says why the garbage collector treats an object as an orphan, and what its creator must do. Both are "" if it does not.
func (p *Pass) ownerFlaw(track *history.Track) (flaw, cure string) {
	const (
		whileOwnerExists = "it must create the object only while the owner exists"
		withOwnersUID    = "it must put the owner's current uid into the ownerReference"
		besideOwner      = "it must create the object in the namespace of its owner, or else leave out the ownerReference"
	)
	if !track.WasRead() {
		return "", ""
	}
	ref, owned := track.Owner()
	if !owned {
		return "", ""
	}
	references, owner := track.Last().OwnerReferences, p.Find(ref)
	created := fmt.Sprintf("The %s is created in the namespace %s", track.Ref.Kind, track.Ref.Namespace)
	// An ownerReference has no namespace. Its uid shows which object is meant.
	meant := p.WithUID(gjson.Get(references, "0.uid").Str)
	switch {
	case meant != nil && meant.Ref.Namespace != "" && meant.Ref.Namespace != track.Ref.Namespace:
		return fmt.Sprintf("%s, but its owner, %s, is in %s.", created, meant.Ref, meant.Ref.Namespace), besideOwner
	case track.Reason("OwnerRefInvalidNamespace") != nil:
		return fmt.Sprintf("%s, but its owner, %s, is not in that namespace.", created, ref), besideOwner
	case owner != nil && owner.Deleted:
		return fmt.Sprintf("Its owner, %s, has been deleted.", ref), whileOwnerExists
	case owner != nil && owner.WasRead() && owner.Last().UID != "" && !strings.Contains(references, owner.Last().UID):
		return fmt.Sprintf("Its ownerReference does not have the uid of %s.", ref), withOwnersUID
	case track.Deleter != nil && strings.HasSuffix(track.Deleter.User, "generic-garbage-collector"):
		return fmt.Sprintf("Its ownerReference to %s points to an object that does not exist.", ref),
			whileOwnerExists + ", with the owner's current uid, and in the owner's namespace"
	}
	return "", ""
}
