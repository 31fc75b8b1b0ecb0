package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/policy"
)

// completeRuleFlags has the shell offer the policy's rules for each --rule of a command and those below it.
func (a *app) completeRuleFlags(cmd *cobra.Command) {
	_ = cmd.RegisterFlagCompletionFunc("rule", a.ruleCompletions) // fails where there is no such flag
	for _, below := range cmd.Commands() {
		a.completeRuleFlags(below)
	}
}

func (a *app) ruleCompletions(_ *cobra.Command, _ []string, typed string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	p, err := policy.Load(a.settings.Policy)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp // the command itself will say what is wrong
	}
	for _, rule := range p.Rules {
		if !rule.Keep.Forever && strings.HasPrefix(rule.Name, typed) {
			names = append(names, rule.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
