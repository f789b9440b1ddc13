package analyze

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/fields"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/report"
)

// Options configures an Analyzer. The zero value runs every rule that needs no manifest.
type Options struct {
	// Rules has the ids of the rules to run, such as [RuleWriteChurn]; nil means all.
	Rules []string
	// Ownership adds each object's managedFields entries to the report.
	Ownership bool
	// Field adds each field at or under this path to the report, with its value and owners.
	Field string
	// KubectlFlags go into suggested commands, such as "--context", "prod".
	KubectlFlags []string
	// Scheme tells the kind of typed objects whose TypeMeta is empty. Built-in types need none.
	Scheme *runtime.Scheme
}

// ErrInvalidOptions means that an Analyzer would check less than it was asked to.
var ErrInvalidOptions = errors.New("invalid options")

// The values of Gap.What for invalid options. The engine also uses "fields" for a path that it cannot parse.
const (
	aboutRules = "rules"
	aboutField = "fields"
)

// Validate returns an error that wraps [ErrInvalidOptions] if a rule id is unknown, if only [Diff] runs that rule, if the
// options ask for nothing, or if Field is not a valid path.
func (o Options) Validate() error { return invalidOptions(o.faults()) }

func (o Options) chosenRules() []*rules.Rule {
	return lists.Filter(rules.All(), func(rule *rules.Rule) bool {
		return o.Rules == nil || slices.Contains(o.Rules, rule.ID)
	})
}

func (o Options) faults() []report.Gap {
	var faults []report.Gap
	for _, id := range o.Rules {
		if why := whyNotRun(id); why != "" {
			faults = append(faults, report.Gap{What: aboutRules, Why: why})
		}
	}
	// An empty Rules is valid with Ownership or Field: it asks only for the owners.
	listsOwners := o.Ownership || o.Field != ""
	if o.Rules != nil && len(o.Rules) == 0 && !listsOwners {
		faults = append(faults, report.Gap{What: aboutRules, Why: "Rules is empty, so no rule runs; leave it nil to run all"})
	}
	return append(faults, o.fieldFaults()...)
}

// whyNotRun returns "" for the id of a rule that an Analyzer runs.
func whyNotRun(id string) string {
	// If the id is a verdict such as FIGHT, suggest one of its rules, and not the id that is spelt most like it.
	nearest := rules.Nearest(id)
	if meant := rules.MeantBy(id); len(meant) > 0 {
		nearest = meant[0]
	}
	switch {
	case nearest.ID != id:
		return fmt.Sprintf("no rule has the id %q; the nearest is %q", id, nearest.ID)
	case nearest.Manifest != nil:
		return fmt.Sprintf("the rule %q needs a manifest, so only Diff runs it", id)
	}
	return ""
}

func (o Options) fieldFaults() []report.Gap {
	if o.Field == "" {
		return nil
	}
	if _, err := fields.Parse(o.Field); err != nil {
		return []report.Gap{{What: aboutField, Why: err.Error()}}
	}
	return nil
}

func invalidOptions(faults []report.Gap) error {
	if len(faults) == 0 {
		return nil
	}
	return fmt.Errorf("%w: %s", ErrInvalidOptions, describe(faults))
}

func describe(faults []report.Gap) string {
	return strings.Join(lists.Map(faults, func(fault report.Gap) string { return fault.Why }), "; ")
}
