package cli

import (
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/archive/restore"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/job"
)

func (a commands) undoCommand() *cobra.Command {
	var request restore.Request
	var into string
	var dryRun, withWorker bool
	cmd := &cobra.Command{
		Use:   "undo RUN",
		Short: "Put back what a run took, and hold it",
		Long: "Put back what a run archived, moved, or deleted under a rule with undo, and hold it so that no rule removes it again.\n\n" +
			"It names what cannot come back, and exits 0 only if all is back. It is safe to repeat.",
		Example: "  ebb undo 42 --dry-run\n  ebb undo 42 --rule orders",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if request.Run, err = strconv.ParseInt(args[0], 10, 64); err != nil || request.Run < 1 {
				return app.BadCallf("%q is not a run's number: ebb runs lists them", args[0])
			}
			if cmd.Flags().Changed("rule") && request.Rule == "" {
				return app.BadCallf("--rule is empty: name a rule, or leave it out to undo the whole run")
			}
			if request.Into, err = intoSchema(cmd, into); err != nil {
				return err
			}
			if request.Rule == "" && len(request.Map) > 0 {
				return app.BadCallf("--map is about one rule's tables: add --rule")
			}
			return a.undo(cmd.Context(), request, dryRun, withWorker)
		},
	}
	cmd.Flags().StringVar(&request.Rule, "rule", "", "only this rule, or this template's tenants")
	cmd.Flags().BoolVar(&request.SkipDamaged, "skip-damaged", false, "pass over segments with a missing or damaged file")
	addRestoreFlags(cmd, &request, &into, &dryRun, &withWorker)
	return cmd
}

func (a commands) undo(ctx context.Context, request restore.Request, dryRun, withWorker bool) error {
	p, err := a.LoadPolicy()
	if err != nil {
		return err
	}
	pool, err := a.Database(ctx)
	if err != nil {
		return err
	}
	book, err := a.LedgerIfAny(ctx)
	if err != nil {
		return err
	}
	if book == nil {
		return app.BadCallf("this database has had no run: check EBB_DATABASE_URL")
	}
	request.Archive = p.Archive.URL
	undo, err := restore.PlanUndo(ctx, book, request)
	if err != nil {
		return err
	}
	var rehearsal restore.Rehearsal
	putBack := func(request restore.Request) (ledger.RestoreOutcome, error) {
		return rehearsal.DryRun(ctx, pool, p, request)
	}
	if undo.DryRun = dryRun; !dryRun && undo.HasWork() {
		c, ownWorker, err := a.serveRestores(ctx, book, withWorker)
		if err != nil {
			return err
		}
		putBack = func(request restore.Request) (ledger.RestoreOutcome, error) {
			return a.beginRestore(ctx, c, book, request, ownWorker)
		}
	}
	undo.Perform(ctx, putBack)
	if !dryRun && p.Archive.URL != "" {
		a.writeReceipts(ctx, book, p)
	}
	if err := app.Show(a.App, undo, func(w io.Writer) { printUndo(w, undo) }); err != nil {
		return err
	}
	if undo.Status == job.StatusCompleted && !undo.Whole {
		return app.ExitFailed
	}
	return app.ExitFor(undo.Status)
}

func printUndo(w io.Writer, undo *restore.Undo) {
	for _, rule := range undo.Rules {
		fmt.Fprintf(w, "%s (%s)\n", report.Printable(rule.Rule), rule.Action)
		report.Restore(w, rule.RestoreOutcome, undo.DryRun)
		if rule.Reason != "" {
			fmt.Fprintf(w, "%s: %s\n", rule.Status, report.Printable(rule.Reason))
		}
		fmt.Fprintln(w)
	}
	verb := "is"
	if undo.DryRun {
		verb = "would be"
	}
	switch {
	case len(undo.Rules) == 0:
		fmt.Fprintf(w, "run %d: nothing was taken, so there is nothing to undo\n", undo.Run)
	case undo.Whole:
		fmt.Fprintf(w, "run %d: all %s back\n", undo.Run, verb)
	default:
		fmt.Fprintf(w, "run %d: not all %s back\n", undo.Run, verb)
	}
}
