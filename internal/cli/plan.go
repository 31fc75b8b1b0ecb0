package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops/dryrun"
)

func (a commands) planCommand() *cobra.Command {
	var chosen selection
	var exact bool
	cmd := app.Command("plan", "Show what a run would remove, and change nothing", func(ctx context.Context) error { return a.showPlan(ctx, chosen, exact) })
	chosen.addFlags(cmd)
	cmd.Flags().BoolVar(&exact, "exact", false, "count every row, also in a table of more than 1 GB")
	return cmd
}

func (a commands) showPlan(ctx context.Context, chosen selection, exact bool) error {
	p, err := a.Plan(ctx, chosen.rules, chosen.asOf.Time)
	if err != nil {
		return err
	}
	result, err := dryrun.Preview(ctx, a.Pool, p.Policy, p.Rules, p.AsOf, exact)
	if err != nil {
		return err
	}
	// A ledger that is missing or older has no applied policy, so only a refusal counts here.
	if stale, ok := errors.AsType[ledger.Superseded](ledger.New(a.Pool).CheckCurrent(ctx, a.Settings.TaskQueue, p.Policy)); ok {
		a.Say("warning: a run would be refused: " + stale.Error())
	}
	return app.ShowOutcome(a.App, result, result.Status, func(w io.Writer) { report.Plan(w, result) })
}

// selection is the flags by which plan and run choose their rules and their moment.
type selection struct {
	rules []string
	asOf  app.MomentFlag
}

func (s *selection) addFlags(cmd *cobra.Command) {
	// As a list, an empty --rule would vanish and mean all rules.
	cmd.Flags().StringArrayVar(&s.rules, "rule", nil, "only this rule; may be repeated")
	cmd.Flags().Var(&s.asOf, "as-of", "count periods back from this earlier moment instead of now")
}
