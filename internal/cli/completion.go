package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

// completeRuleFlags has the shell offer the policy's rules for each --rule of a command and those below it.
func (a commands) completeRuleFlags(cmd *cobra.Command) {
	_ = cmd.RegisterFlagCompletionFunc("rule", a.ruleCompletions) // fails where there is no such flag
	for _, below := range cmd.Commands() {
		a.completeRuleFlags(below)
	}
}

func (a commands) ruleCompletions(_ *cobra.Command, _ []string, typed string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	p, err := a.LoadPolicy()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp // the command itself will say what is wrong
	}
	for _, rule := range p.AsWritten() {
		if !rule.Keep.Forever && strings.HasPrefix(rule.Name, typed) {
			names = append(names, rule.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
