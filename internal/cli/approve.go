package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/survey"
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
			p, err := a.PlanEach(ctx, nil, time.Time{})
			if err != nil {
				return err
			}
			if p.Rules, err = rulesNamed(p, names); err != nil {
				return err
			}
			approvals, err := a.approve(ctx, p)
			if err != nil {
				return err
			}
			return app.Show(a.App, struct {
				Approvals []ledger.Approval `json:"approvals"`
			}{approvals}, func(w io.Writer) {
				for _, approval := range approvals {
					fmt.Fprintln(w, report.Printable(approvalText(approval)))
				}
				if len(approvals) == 0 {
					fmt.Fprintln(w, "the brake does not hold, so there is nothing to approve")
				}
			})
		},
	}
}

func approvalText(approval ledger.Approval) string {
	return fmt.Sprintf("approved the next run of %s: %s", approval.Rule, approval.Why)
}

// rulesNamed picks some of the planned rules. A template's name stands for all its tenants.
func rulesNamed(p app.Planned, names []string) (named []*plan.Rule, err error) {
	for _, name := range names {
		if broken := p.Broken[name]; broken != nil {
			return nil, broken
		}
		if !slices.ContainsFunc(p.Rules, func(r *plan.Rule) bool { return r.Name == name || r.Template == name }) {
			_, err := p.Policy.Select([]string{name})
			return nil, cmp.Or(err, app.BadCallf("rule %q can run nowhere: ebb status says why", name))
		}
	}
	for _, r := range p.Rules {
		if slices.Contains(names, r.Name) || r.Template != "" && slices.Contains(names, r.Template) {
			named = append(named, r)
		}
	}
	return named, nil
}

// approve records an approval for each planned rule that has something surprising, and for no other, so that none is a blank cheque.
func (a commands) approve(ctx context.Context, p app.Planned) ([]ledger.Approval, error) {
	book, err := a.OpenLedger(ctx)
	if err != nil {
		return nil, err
	}
	if err := book.CheckCurrent(ctx, a.Settings.TaskQueue, p.Policy); err != nil {
		return nil, err
	}
	approvals := []ledger.Approval{}
	for _, rule := range p.Rules {
		if !rule.IsCountable() {
			a.sayPrintable(fmt.Sprintf("warning: rule %s gets no approval: %v", rule.Name, rule.Check()))
			continue
		}
		verdict, err := survey.BrakeOf(rule.In(ctx), a.Pool, rule, true)
		if err != nil {
			return nil, fmt.Errorf("rule %s: %w", rule.Name, err)
		}
		if verdict.Why != "" {
			approvals = append(approvals, ledger.Approval{Rule: rule.Name, PolicyHash: rule.PolicyHash, Units: verdict.Units, By: app.Caller(), Why: verdict.Why})
		}
	}
	if len(approvals) == 0 {
		return approvals, nil
	}
	if err := book.Approve(ctx, approvals, ledger.CauseOf(app.Caller(), a.Settings.TaskQueue, p.Policy)); err != nil {
		return nil, err
	}
	a.writeReceipts(ctx, book, p.Policy)
	return approvals, nil
}

// approveRun is approve for the rules that a run is about to have.
func (a commands) approveRun(ctx context.Context, chosen selection) error {
	p, err := a.PlanEach(ctx, chosen.rules, chosen.asOf.Time)
	if err != nil {
		return err
	}
	approvals, err := a.approve(ctx, p)
	for _, approval := range approvals {
		a.sayPrintable(approvalText(approval))
	}
	return err
}
