package program

import (
	"slices"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// This file decides what counts as proof. A wrong pod sends the reader to the wrong team, so in doubt there are only candidates.
//
// A Question asks for the program behind a writer or, with OfObject, for an object's controller. A suspect is a workload that may be
// that program, and a clue is a kind of evidence for it. These facts about a suspect come up below:
//   - named: it has the writer's name. That proves little if the name is Shared by unrelated programs, as "manager" is.
//   - right: what RBAC lets it do to the object's type. rightToType comes from a rule that names the API group.
//   - leaseMatch: whether a Lease that it holds is named after the type's API group, or only after the vendor's domain.
//   - at work: an Event that it has reported, or its log, names the object.

// clueFor returns the strongest clue that proves a suspect, or "".
//
// Two things must be shown: the suspect has the writer's name, and it works on this type. A name that no other program has shows both.
// A question for an object's controller needs only the second.
//
// The cases go from the strongest clue to the weakest: the --controller flag, an Event that the pod reported, a Lease, an RBAC
// rule, the name, and the log. The cases that return "" rule a suspect out before a weaker clue can prove it.
func (x *Index) clueFor(s *suspect, q Question, all []*suspect) report.Clue {
	if _, isAccount := AccountOf(q.User); isAccount {
		// choose has already dropped the suspects that run under another account.
		return report.ByAccount
	}
	servesType := s.right == rightToType || s.leaseMatch == sameGroup || s.isAdminOfType(q)
	// A suspect without the writer's name may still be the writer. A program can set any field manager, and only the pod's command or
	// a Lease that it writes would show that name.
	nameIsUnknown := s.container.command == "" && s.leases == nil
	mayHaveName := q.Reconciles && servesType && (s.isAtWork() || (q.Shared && nameIsUnknown))
	fits := s.named || q.OfObject || mayHaveName
	hasOwnName := s.named && !q.Shared
	switch {
	// The user has named this workload as the controller. It counts for any write that the controller may have made.
	case x.isGiven(s.installation) && (fits || q.Reconciles || q.Shared):
		return report.ByFlag
	// It cannot be the program, or it has no running pod although the program is working now.
	case !fits, q.Active && !s.mayRun():
		return ""
	case len(s.reported) > 0 && (s.named || servesType || s.leaseMatch != noMatch):
		return report.ByEvent
	// It may not write the type, or something else leads in its place.
	case !s.isAtWork() && (s.right == rightDenied || x.hasUnknownLeader(s, q)):
		return ""
	case s.leaseMatch == sameGroup, hasOwnName && s.writesLease, s.leaseMatch == sameDomain && x.ownsDomain(s, q, all):
		return report.ByLease
	case s.right == rightToType && (s.named || s.writesStatus || s.isAtWork()):
		return report.ByRBAC
	// If some namespaces were not searched, another workload may have the name too, so the name needs some support.
	case hasOwnName && (!x.Partial || s.workload.namespace == q.Namespace || s.isAtWork()):
		return report.ByName
	case s.loggedWithKind:
		return report.ByLog
	}
	return ""
}

// mayBeAnother reports whether the field may be written by another program with the same name as s, which works on the type.
func (x *Index) mayBeAnother(s *suspect, q Question, all []*suspect) bool {
	if q.Field == ControllersField || NamesWriter(s.clue) {
		return false
	}
	isRival := func(other *suspect) bool { return other.isRivalOf(s, q) }
	if q.Field == DisputedField {
		// The rival's pods need not have been read, so its Lease counts too.
		return slices.ContainsFunc(all, isRival) || x.hasOtherLeader(s, q)
	}
	// A field in a foreign domain suggests another program. After a partial search, a rival may exist that was not read.
	return q.Field == ForeignField || x.Partial || slices.ContainsFunc(all, isRival)
}

// isRivalOf reports whether a suspect is another program of the writer's name that can make the same write.
func (s *suspect) isRivalOf(first *suspect, q Question) bool {
	isOtherProgram := repository(s.container.image) != repository(first.container.image)
	// s.right is the permission on the owner's type. A disputed field is on a child, so a denial does not rule the suspect out.
	mayWrite := s.right != rightDenied || q.Field == DisputedField
	return isOtherProgram && s.named && s.mayRun() && mayWrite
}

// hasOtherLeader reports whether the operator of another API group renews its Lease under the writer's name.
func (x *Index) hasOtherLeader(s *suspect, q Question) bool {
	for _, held := range x.leaders {
		if held.manager == q.Manager && held.lease.Namespace != s.workload.namespace && held.matchWith(q.Group) == noMatch {
			return true
		}
	}
	return false
}

// NamesWriter reports whether a clue shows who has made a write. The other clues only show who works on the object or its type.
func NamesWriter(clue report.Clue) bool {
	return clue == report.ByAuditedPod || clue == report.ByAccount || clue == report.ByFlag
}

// ownsDomain reports whether a Lease in the vendor's domain is enough, although the vendor may have several operators.
func (x *Index) ownsDomain(s *suspect, q Question, all []*suspect) bool {
	if s.right == rightToType || s.isAtWork() || s.resembles(q) {
		return s.named || s.writesStatus || s.isAtWork()
	}
	// Nothing else ties the suspect to the type. It must have the name, and all other suspects must hold only unrelated Leases.
	isRuledOut := func(other *suspect) bool { return other == s || (other.leases != nil && other.leaseMatch == noMatch) }
	return s.named && !x.Partial && lists.All(all, isRuledOut)
}

// hasUnknownLeader reports whether something else holds the Lease in the suspect's namespace, such as a copy on a developer's machine.
func (x *Index) hasUnknownLeader(s *suspect, q Question) bool {
	return q.Active && s.leases == nil && slices.ContainsFunc(x.lookup.unknownLeaders, func(held leader) bool {
		return held.lease.Namespace == s.workload.namespace && held.matchWith(q.Group) != noMatch
	})
}

// isCandidate reports whether a suspect that nothing proves is still worth naming.
func (s *suspect) isCandidate(q Question) bool {
	servesType := s.right == rightToType || s.leaseMatch != noMatch || s.isAdminOfType(q)
	isPossible := s.right != rightDenied && (s.mayRun() || !q.Active)
	return isPossible && (s.named || (servesType && (q.Reconciles || q.OfObject)))
}

// weakClue returns the clue that proves a suspect or, if there is none, the best reason why it is a candidate.
func (s *suspect) weakClue() report.Clue {
	switch {
	case s.clue != "":
		return s.clue
	case s.leaseMatch != noMatch:
		return report.ByLease
	case s.right == rightToType:
		return report.ByRBAC
	}
	return report.ByName
}

// filterIfAny keeps the suspects that pass a test, unless none does.
func filterIfAny(suspects []*suspect, keep func(*suspect) bool) []*suspect {
	if kept := lists.Filter(suspects, keep); len(kept) > 0 {
		return kept
	}
	return suspects
}

// strongest drops the proven suspects for which another suspect has better evidence. In this order, it prefers the one that the user
// named, those that can be running, those with the writer's name, and those that act like the type's controller.
func strongest(proven []*suspect, q Question) []*suspect {
	proven = filterIfAny(proven, func(s *suspect) bool { return s.clue == report.ByFlag })
	proven = filterIfAny(proven, (*suspect).mayRun)
	if q.OfObject || q.User != "" {
		proven = filterIfAny(proven, func(s *suspect) bool { return s.named || s.loggedWithKind })
	}
	if q.OfObject {
		proven = filterIfAny(proven, func(s *suspect) bool { return s.writesStatus || s.leaseMatch != noMatch || s.loggedWithKind })
	}
	// A webhook server often has the image and the account of the controller beside it, but holds no Lease. So drop a suspect that
	// holds none and is not at work, if another part of its installation does either, or has pods while the suspect has none.
	return lists.Filter(proven, func(s *suspect) bool {
		return s.isAtWork() || s.leases != nil || !slices.ContainsFunc(proven, func(other *suspect) bool {
			isAhead := other.leases != nil || other.isAtWork() || (len(s.pods) == 0 && len(other.pods) > 0)
			return isAhead && s.isPartOf(other)
		})
	})
}

// isPartOf reports whether two workloads are of one installation.
func (s *suspect) isPartOf(other *suspect) bool {
	return s.workload.namespace == other.workload.namespace && s.container.image == other.container.image
}

// isCopyOf reports whether two workloads are separate installations of one program, which both run.
func (s *suspect) isCopyOf(other *suspect) bool {
	isSameProgram := repository(s.container.image) == repository(other.container.image)
	return isSameProgram && !s.isPartOf(other) && s.mayRun() && other.mayRun()
}
