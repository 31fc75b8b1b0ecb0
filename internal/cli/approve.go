package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops/approvals"
	"github.com/ebb/ebb/internal/ops/planning"
)

func (a commands) approveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "approve RULE…",
		Short: "Let the next run through where the brake holds",
		Long: "Let the next run through where the brake holds.\n\n" +
			"An approval is for this policy, and for about as many units as are surprising now. Check them first with ebb plan.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			ctx := cmd.Context()
			p, err := a.PlanEach(ctx)
			if err != nil {
				return err
			}
			if p.Rules, err = approvals.RulesNamed(p, names); err != nil {
				return err
			}
			granted, err := a.approve(ctx, p)
			if err != nil {
				return err
			}
			return app.Show(a.App, granted, func(w io.Writer) {
				for _, approval := range granted.Approvals {
					fmt.Fprintln(w, report.Printable(approvalText(approval)))
				}
				if len(granted.Approvals) == 0 {
					fmt.Fprintln(w, "the brake does not hold, so there is nothing to approve")
				}
			})
		},
	}
}

func approvalText(approval ledger.Approval) string {
	return fmt.Sprintf("approved the next run of %s: %s", approval.Rule, approval.Why)
}

func (a commands) approve(ctx context.Context, p planning.Planned) (approvals.Granted, error) {
	book, err := a.OpenLedger(ctx)
	if err != nil {
		return approvals.Granted{}, err
	}
	granted, err := approvals.Grant(ctx, a.Pool, p, a.Settings.TaskQueue, app.Caller(), a.sayPrintable)
	if len(granted.Approvals) > 0 {
		a.writeReceipts(ctx, book, p.Policy)
	}
	return granted, err
}

// approveRun is approve for the rules that a run is about to have.
func (a commands) approveRun(ctx context.Context, chosen selection) error {
	p, err := a.Plan(ctx, planning.Request{Rules: chosen.rules, AsOf: chosen.asOf.Time, KeepGoing: true})
	if err != nil {
		return err
	}
	granted, err := a.approve(ctx, p)
	for _, approval := range granted.Approvals {
		a.sayPrintable(approvalText(approval))
	}
	return err
}
