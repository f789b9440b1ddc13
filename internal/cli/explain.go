package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/judge/rules"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/lists"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

// commandsOf says which commands run a rule.
func commandsOf(rule *rules.Rule) string {
	return strings.Join(lists.Map(rule.Commands, func(command rules.Command) string { return string(command) }), ", ")
}

func newExplain(streams Streams) *cobra.Command {
	command := &cobra.Command{
		Use:   "explain [RULE|VERDICT]",
		Short: "What does a rule mean, and what cures it?",
		Example: `  kubectl driftcheck explain
  kubectl driftcheck explain manager-ping-pong

  # The rules behind the first words of a report
  kubectl driftcheck explain fight
  kubectl driftcheck explain keeps failing`,
	}
	for _, rule := range rules.All() {
		command.ValidArgs = append(command.ValidArgs, rule.ID+"\t"+rule.Doc.Summary)
	}
	format := addChoice(command, "output", "o", "human", "Format of the text", "human", "markdown")
	command.RunE = func(_ *cobra.Command, args []string) error {
		chosen := rules.All()
		typed := strings.Join(args, " ")
		if len(args) > 0 {
			chosen = rules.MeantBy(typed)
		}
		// Only a verdict that belongs to no one rule has a meaning of its own.
		meaning := rules.MeaningOf(typed)
		if len(chosen) == 0 && meaning == "" {
			return fmt.Errorf("there is no rule or verdict %q; did you mean %s?", typed, rules.Nearest(typed).ID)
		}
		width := textWidth(streams.Out)
		var text string
		switch {
		case meaning != "":
			text = hanging("", meaning, width)
		case format.value == "markdown":
			text = rulesPage(chosen)
		case len(args) == 0:
			text = ruleList(chosen, width)
		default:
			text = ruleTexts(chosen, width)
		}
		_, err := io.WriteString(streams.Out, text)
		return err
	}
	return command
}

func ruleList(all []*rules.Rule, width int) string {
	var out strings.Builder
	for _, group := range lists.Runs(all, func(rule *rules.Rule) rules.Group { return rule.Doc.Group }) {
		fmt.Fprintf(&out, "%s RULES\n", strings.ToUpper(string(group[0].Doc.Group)))
		for _, rule := range group {
			out.WriteString(hanging(fmt.Sprintf("  %-27s ", rule.ID), rule.Doc.Summary, width))
		}
		out.WriteString("\n")
	}
	return out.String() + "For the details: kubectl driftcheck explain RULE\n"
}

func ruleTexts(chosen []*rules.Rule, width int) string {
	texts := lists.Map(chosen, func(rule *rules.Rule) string { return ruleText(rule, width) })
	if len(chosen) == 1 {
		return texts[0]
	}
	lead := fmt.Sprintf("%s is the verdict of %s.", chosen[0].Verdict, plain.List(rules.IDs(chosen), len(chosen)))
	return hanging("", lead, width) + "\n" + strings.Join(texts, "\n")
}

func ruleText(rule *rules.Rule, width int) string {
	doc := rule.Doc
	var out strings.Builder
	out.WriteString(hanging("", rule.ID+": "+doc.Summary, width) + "\n")
	out.WriteString(hanging("Verdict:  ", strings.Join(slices.Concat([]string{rule.Verdict}, rule.OwnVerdicts), ", or "), width))
	out.WriteString(hanging("Severity: ", doc.Severity, width))
	out.WriteString(hanging("Commands: ", commandsOf(rule), width))
	for _, part := range [][2]string{{"What it means", doc.Meaning}, {"How it is detected", doc.Detection}, {"What cures it", doc.Cure}} {
		fmt.Fprintf(&out, "\n%s\n%s", part[0], hanging("  ", part[1], width))
	}
	return out.String()
}

// rulesPage is docs/rules.md.
func rulesPage(all []*rules.Rule) string {
	const width = 110
	var out strings.Builder
	out.WriteString("<!-- Generated from internal/judge/rules by `make docs`. -->\n\n# Rules\n\n" +
		"`kubectl driftcheck explain RULE` prints the same text. [How a loop is judged](loops.md) covers what all rules share.\n\n" +
		"| Rule | Severity | Commands | Reported when |\n|---|---|---|---|\n")
	for _, rule := range all {
		fmt.Fprintf(&out, "| [%s](#%[1]s) | %s | %s | %s |\n", rule.ID, rule.Doc.Severity, commandsOf(rule), rule.Doc.Summary)
	}
	for _, rule := range all {
		text := rule.Doc.Meaning + "\n\n**Detection.** " + rule.Doc.Detection + "\n\n**Cure.** " + rule.Doc.Cure
		fmt.Fprintf(&out, "\n## %s\n\n%s\n", rule.ID, wordwrap.WrapString(text, width))
	}
	return out.String()
}
