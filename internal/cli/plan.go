package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/tableswitch"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

func (a *app) planCommand() *cobra.Command {
	var chosen selection
	var exact bool
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what a run would remove, and change nothing",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.showPlan(cmd.Context(), chosen, exact) },
	}
	chosen.addFlags(cmd)
	cmd.Flags().BoolVar(&exact, "exact", false, "count every row, also in a table of more than 1 GB")
	return cmd
}

func (a *app) showPlan(ctx context.Context, chosen selection, exact bool) error {
	p, err := a.plan(ctx, chosen.rules, chosen.asOf.Time)
	if err != nil {
		return err
	}
	// A newer ledger may have holds that this build would overlook.
	if _, err := dbschema.Ledger.Version(ctx, a.pool); err != nil {
		return err
	}
	result := report.Plan{Status: job.StatusCompleted, AsOf: p.asOf, PolicyHash: p.policy.Hash, Rules: []plan.Preview{}}
	for _, rule := range p.rules {
		preview, err := rule.Preview(ctx, a.pool, exact)
		if err != nil {
			return err
		}
		if preview.Counted && rule.SwitchAbove > 0 {
			if err := a.previewSwitch(ctx, rule, &preview); err != nil {
				return err
			}
		}
		for _, earlier := range result.Rules {
			if len(earlier.Obstacles) > 0 && slices.Contains(rule.After, earlier.Rule) {
				preview.Obstacles = append(preview.Obstacles, fmt.Sprintf("it comes after rule %q, which would fail", earlier.Rule))
			}
		}
		if !preview.Counted {
			result.Status = job.StatusFailed
		}
		result.Rules = append(result.Rules, preview)
	}
	for _, rule := range p.policy.Rules {
		if rule.Keep.Forever {
			result.KeptForever = append(result.KeptForever, rule.Name)
		}
	}
	if err := show(a, result, result.Print); err != nil {
		return err
	}
	return exitFor(result.Status)
}

func (a *app) previewSwitch(ctx context.Context, rule *plan.Rule, preview *plan.Preview) error {
	return postgres.ReadWithRetries(ctx, a.pool, func(tx pgx.Tx) error {
		choice, err := tableswitch.Assess(ctx, tx, rule)
		preview.Switch = &choice
		if choice.Chosen {
			preview.Technique = "switch"
		}
		return err
	})
}
