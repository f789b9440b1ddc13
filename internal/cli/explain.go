package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/pkg/analyze"
)

// commandsOf says which commands run a rule.
func commandsOf(rule analyze.Rule) string {
	switch rule.ID {
	case "manager-ping-pong":
		return "flapping, scan, managers"
	case "ondelete-revision-mismatch":
		return "scan, diff"
	}
	return map[analyze.Group]string{
		analyze.ManifestRules: "diff", analyze.LoopRules: "flapping, scan", analyze.OwnershipRules: "scan, managers", analyze.StuckRules: "scan",
	}[rule.Group]
}

func newExplain(streams Streams) *cobra.Command {
	command := &cobra.Command{
		Use:   "explain [RULE]",
		Short: "What does a rule mean, and what cures it?",
		Example: `  kubectl driftcheck explain
  kubectl driftcheck explain manager-ping-pong`,
		Args: cobra.MaximumNArgs(1),
	}
	for _, rule := range analyze.Rules() {
		command.ValidArgs = append(command.ValidArgs, cobra.CompletionWithDesc(rule.ID, rule.Summary))
	}
	format := addChoice(command, "output", "o", "human", "Format of the text", "human", "markdown")
	command.RunE = func(_ *cobra.Command, args []string) error {
		rules := analyze.Rules()
		if len(args) == 1 {
			nearest := slices.MinFunc(rules, func(a, b analyze.Rule) int { return distance(args[0], a.ID) - distance(args[0], b.ID) })
			if nearest.ID != args[0] {
				return fmt.Errorf("there is no rule %q; did you mean %s?", args[0], nearest.ID)
			}
			rules = []analyze.Rule{nearest}
		}
		text := ruleList(rules)
		if format.value == "markdown" {
			text = rulesPage(rules)
		} else if len(args) == 1 {
			text = ruleText(rules[0])
		}
		_, err := io.WriteString(streams.Out, text)
		return err
	}
	return command
}

func distance(typed, id string) int {
	if typed != id && strings.Contains(id, typed) {
		return 1
	}
	return 2 * levenshtein.ComputeDistance(typed, id)
}

func ruleList(rules []analyze.Rule) string {
	var out strings.Builder
	for i, rule := range rules {
		if i == 0 || rule.Group != rules[i-1].Group {
			fmt.Fprintf(&out, "\n%s RULES\n", strings.ToUpper(string(rule.Group)))
		}
		fmt.Fprintf(&out, "  %-27s %s\n", rule.ID, rule.Summary)
	}
	return out.String()[1:] + "\nFor the details: kubectl driftcheck explain RULE\n"
}

func ruleText(rule analyze.Rule) string {
	const width = 76
	var out strings.Builder
	fmt.Fprintf(&out, "%s\n\nSeverity: %s\nCommands: %s\n", wordwrap.WrapString(rule.ID+": "+rule.Summary, width), rule.Severity, commandsOf(rule))
	for _, part := range [][2]string{{"What it means", rule.Meaning}, {"How it is detected", rule.Detection}, {"What cures it", rule.Cure}} {
		fmt.Fprintf(&out, "\n%s\n  %s\n", part[0], strings.ReplaceAll(wordwrap.WrapString(part[1], width), "\n", "\n  "))
	}
	return out.String()
}

// rulesPage is docs/rules.md.
func rulesPage(rules []analyze.Rule) string {
	const width = 110
	var out strings.Builder
	out.WriteString("<!-- Generated from the rules in pkg/analyze by `make docs`. -->\n\n# Rules\n\n" +
		"`kubectl driftcheck explain RULE` prints the same text. [How findings are made](findings.md) covers what all rules share.\n\n" +
		"| Rule | Severity | Commands | Reported when |\n|---|---|---|---|\n")
	for _, rule := range rules {
		fmt.Fprintf(&out, "| [%s](#%[1]s) | %s | %s | %s |\n", rule.ID, rule.Severity, commandsOf(rule), rule.Summary)
	}
	for _, rule := range rules {
		fmt.Fprintf(&out, "\n## %s\n\n%s\n", rule.ID, wordwrap.WrapString(rule.Meaning+"\n\n**Detection.** "+rule.Detection+"\n\n**Cure.** "+rule.Cure, width))
	}
	return out.String()
}
