package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/kube/redact"
	"github.com/kubectl-driftcheck/kubectl-driftcheck/internal/plain"
)

// loginFlags are kubectl's flags that hold a credential.
var loginFlags = []string{"token", "username", "password"}

// commandLine returns the command as it was given, without credentials.
func commandLine(command *cobra.Command) string {
	words := append(strings.Fields(command.CommandPath()), command.Flags().Args()...)
	command.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains(loginFlags, flag.Name) {
			words = append(words, wordsOf(flag)...)
		}
	})
	return plain.Shell(redact.Hide(&redact.Redactor{}, words)...)
}

// wordsOf writes a flag as it could be typed. A list flag is repeated for each value, and a switch such as --full has no value.
func wordsOf(flag *pflag.Flag) (words []string) {
	values := []string{flag.Value.String()}
	if list, isList := flag.Value.(pflag.SliceValue); isList {
		values = list.GetSlice()
	}
	for _, value := range values {
		word := "--" + flag.Name
		if isSwitch := flag.NoOptDefVal != "" && value == flag.NoOptDefVal; !isSwitch {
			word += "=" + value
		}
		words = append(words, word)
	}
	return words
}
