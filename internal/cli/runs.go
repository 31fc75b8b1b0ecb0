package cli

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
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
			book, err := a.LedgerIfAny(cmd.Context())
			if err != nil {
				return err
			}
			if len(args) == 1 {
				return a.showRunLog(cmd.Context(), book, args[0])
			}
			runs, err := a.latestRuns(cmd.Context(), book, rule, limit)
			if err != nil {
				return err
			}
			return showRuns(a, runs, func(w io.Writer) { report.Runs(w, runs) })
		},
	}
	cmd.Flags().IntVar(&limit, "limit", 20, "how many runs to list")
	cmd.Flags().StringVar(&rule, "rule", "", "only the runs of this rule, with its own counts and status")
	return cmd
}

// latestRuns takes a ledger that may be nil. The rule may be one that the policy no longer has.
func (a commands) latestRuns(ctx context.Context, book *ledger.Ledger, rule string, limit int) (runs []ledger.Summary, err error) {
	switch {
	case book == nil:
		runs = []ledger.Summary{}
	case rule == "":
		runs, err = book.Latest(ctx, limit)
	default:
		runs, err = book.LatestOf(ctx, rule, limit)
	}
	if err != nil || rule == "" || slices.ContainsFunc(runs, func(run ledger.Summary) bool { return run.Reason == "" }) {
		return runs, err
	}
	// No run has had the rule, so its name may be mistyped.
	if p, _ := a.LoadPolicy(); p != nil && p.Rule(rule) == nil && p.Written(rule) == nil {
		_, err = p.Select([]string{rule})
	}
	return runs, err
}

func showRuns(a commands, runs []ledger.Summary, text func(io.Writer)) error {
	return app.Show(a.App, map[string][]ledger.Summary{"runs": runs}, text)
}

// namedRun finds the run whose ID the user gave, in a ledger that may be nil.
func namedRun(ctx context.Context, book *ledger.Ledger, name string) (run ledger.Summary, err error) {
	id, err := strconv.ParseInt(name, 10, 64)
	if err != nil {
		return run, app.BadCallf("%q is not a run's ID: give a number that ebb runs lists", name)
	}
	if book != nil {
		if run, err = book.Summary(ctx, id); !errors.Is(err, ledger.ErrNoRun) {
			return run, err
		}
	}
	return run, app.BadCallf("the ledger has no run %d: give a number that ebb runs lists", id)
}

func (a commands) showRunLog(ctx context.Context, book *ledger.Ledger, name string) error {
	run, err := namedRun(ctx, book, name)
	if err != nil {
		return err
	}
	counts, err := book.Report(ctx, run.Run)
	if err != nil {
		return err
	}
	log := report.RunLog{Summary: run, Rules: counts.Rules}
	if log.Segments, err = book.SegmentsOf(ctx, run.Run); err != nil {
		return err
	}
	return app.Show(a.App, log, log.Print)
}
