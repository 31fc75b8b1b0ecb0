package cli

import (
	"context"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/ops/runs"
)

func (a commands) runsCommand() *cobra.Command {
	var limit int
	var rule string
	cmd := &cobra.Command{
		Use:   "runs [ID]",
		Short: "List the latest runs, or show one run's log",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if limit < 1 {
				return app.BadCallf("--limit must be at least 1")
			}
			if cmd.Flags().Changed("rule") && (rule == "" || len(args) > 0) {
				return app.BadCallf("give either a run's ID, or --rule with a rule's name")
			}
			if len(args) == 1 {
				return a.showRunLog(cmd.Context(), args[0])
			}
			return a.listRuns(cmd.Context(), rule, limit)
		},
	}
	cmd.Flags().IntVar(&limit, "limit", 20, "how many runs to list")
	cmd.Flags().StringVar(&rule, "rule", "", "only the runs of this rule, with its own counts and status")
	return cmd
}

// listRuns also takes a rule that the policy no longer has.
func (a commands) listRuns(ctx context.Context, rule string, limit int) error {
	book, err := a.LedgerIfAny(ctx)
	if err != nil {
		return err
	}
	listing, err := runs.Latest(ctx, book, rule, limit)
	if err != nil {
		return err
	}
	// If no run has had the rule, its name may be mistyped.
	if rule != "" && !listing.AnyStarted() {
		if p, _ := a.LoadPolicy(); p != nil && p.Rule(rule) == nil && p.Written(rule) == nil {
			if _, err := p.Select([]string{rule}); err != nil {
				return err
			}
		}
	}
	return app.Show(a.App, listing, func(w io.Writer) { report.Runs(w, listing) })
}

func (a commands) showRunLog(ctx context.Context, name string) error {
	id, err := parseRunID(name)
	if err != nil {
		return err
	}
	book, err := a.LedgerIfAny(ctx)
	if err != nil {
		return err
	}
	log, err := runs.ReadLog(ctx, book, id)
	if err != nil {
		return err
	}
	return app.Show(a.App, log, func(w io.Writer) { report.RunLog(w, log) })
}

func parseRunID(text string) (int64, error) {
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, app.BadCallf("%q is not a run's ID: give a number that ebb runs lists", text)
	}
	return id, nil
}
