package tools

import (
	"path"
	"slices"
	"strings"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/object"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/loops/history"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/tools/remedy"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// ManagerOf describes a field manager. It returns the zero value for an unknown name.
func ManagerOf(manager, subresource string) Manager {
	// A manager is often named after its binary, which ends in .exe on Windows. What follows a slash varies, and is ignored.
	name, _, _ := strings.Cut(strings.TrimSuffix(manager, ".exe"), "/")
	switch {
	case subresource == "scale" && name == "kubectl":
		return Manager{About: "kubectl scale", Role: Hand}
	case subresource == "scale":
		return Manager{About: "an autoscaler", Role: Autoscaler}
	}
	for _, tool := range all {
		for _, candidate := range tool.Managers {
			if candidate.hasName(name) {
				candidate.source = tool.Source
				return candidate
			}
		}
	}
	return Manager{}
}

// ManagerOn is ManagerOf for the writer of a field, where the object or the path may tell more than the name.
func ManagerOn(field remedy.Target, manager, subresource string) Manager {
	byName := ManagerOf(manager, subresource)
	if field.Object == nil || subresource != "" {
		return byName
	}
	field.Writer = manager
	for _, tool := range all {
		for _, candidate := range tool.Managers {
			if candidate.Recognises != nil && candidate.Recognises(field, byName) {
				return candidate
			}
		}
	}
	return byName
}

func (m Manager) hasName(name string) bool {
	return slices.ContainsFunc(m.Names, func(pattern string) bool {
		// This quick test avoids path.Match for nearly all patterns.
		if start, _, hasStar := strings.Cut(pattern, "*"); !hasStar || !strings.HasPrefix(name, start) {
			return pattern == name
		}
		matched, _ := path.Match(pattern, name) // a test checks the patterns
		return matched
	})
}

// Tracks reports whether a deployment tool adds this label or annotation by itself, and so would add it again on the next apply.
func (m Manager) Tracks(name, text string) bool {
	if name == "app.kubernetes.io/managed-by" {
		return anyTool(func(t *Tool) bool { return text != "" && t.ManagedBy == text })
	}
	startsName := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return name == m.TrackingLabel || anyTool(func(t *Tool) bool { return slices.ContainsFunc(t.Tracking, startsName) })
}

// Origin names the application, release or owner that an object comes from, or returns "".
func Origin(o *object.Object) string {
	if o == nil {
		return ""
	}
	// An owner comes first, since controllers copy their own labels to their children.
	if owner, owned := o.Owner(); owned {
		return owner.String()
	}
	for _, tool := range all {
		if tool.Origin == nil {
			continue
		}
		if name := tool.Origin(o); name != "" {
			return name
		}
	}
	return ""
}

// IsHook reports whether a deployment tool creates the object anew on every run. The object may be nil.
func IsHook(o *object.Object) bool {
	return o != nil && anyTool(func(t *Tool) bool { return t.Hook != "" && o.Annotation(t.Hook) != "" })
}

// Polls reports whether the object's controller writes its status on every poll.
func Polls(o *object.Object) bool {
	return anyTool(func(t *Tool) bool { return isAmong(o.Group(), t.Polls) })
}

// Spawns reports whether an object gets a new child for each piece of work.
func Spawns(owner report.ObjectRef) bool {
	return anyTool(func(t *Tool) bool { return isAmong(owner.Group(), t.Spawns) })
}

// isAmong reports whether an API group is one of the groups, or a subgroup of one.
func isAmong(group string, groups []string) bool {
	return slices.ContainsFunc(groups, func(parent string) bool {
		sub, within := strings.CutSuffix(group, parent)
		return within && (sub == "" || strings.HasSuffix(sub, "."))
	})
}

// IsNotice reports whether Warning Events with this reason only give information, and do not mean that something is retried.
func IsNotice(reason *history.EventSummary) bool {
	return anyTool(func(t *Tool) bool { return t.Notices != nil && t.Notices(reason) })
}

// IsRoutine reports whether some healthy tool makes this change for ever.
func IsRoutine(o *object.Object, path fields.Path, step history.Step) bool {
	return anyTool(func(t *Tool) bool { return t.Routine != nil && t.Routine(o, path, step) })
}

// IsProtocol reports whether some tool is designed so that these writers take turns on the field.
func IsProtocol(o *object.Object, path fields.Path, sides []*history.Writer) bool {
	return anyTool(func(t *Tool) bool { return t.Protocol != nil && t.Protocol(o, path, sides) })
}

// RepairsOf returns how often an app reports that it has corrected drift.
func RepairsOf(track *history.Track) (repairs []Repairs) {
	for _, tool := range all {
		if tool.Repairs != nil {
			repairs = append(repairs, tool.Repairs(track)...)
		}
	}
	return repairs
}

func anyTool(matches func(*Tool) bool) bool { return slices.ContainsFunc(all, matches) }

// named returns "Kind namespace/name", or "" if there is no name.
func named(kind, namespace, name string) string {
	if name == "" {
		return ""
	}
	return kind + " " + strings.TrimPrefix(namespace+"/"+name, "/")
}
