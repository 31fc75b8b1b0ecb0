package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/archive/restore"
	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops/archives"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/starter"
)

func (a commands) restoreCommand() *cobra.Command {
	var chosen unitFilter
	var into string
	var request restore.Request
	var all, dryRun, withWorker, strict bool
	cmd := &cobra.Command{
		Use:   "restore --rule RULE",
		Short: "Put archived units back, and hold them",
		Long: "Put archived units back, and hold them so that no rule removes them again.\n\n" +
			"A live row is never overwritten, and no value is changed: such a unit stays in the archive, and is reported.\nThe exit status is then 1. A restore is safe to repeat.",
		Example: "  ebb restore --rule orders --match customer=42\n  ebb restore --rule orders --all --into recovered",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if request.Query, err = chosen.query(); err != nil {
				return err
			}
			if filtered := len(request.Match) > 0 || !request.From.IsZero() || !request.To.IsZero(); filtered == all {
				return app.BadCallf("say what to restore: either --all, or some of --match, --from and --to")
			}
			if request.Into, err = intoSchema(cmd, into); err != nil {
				return err
			}
			return a.restore(cmd.Context(), request, dryRun, withWorker, strict)
		},
	}
	chosen.addFlags(cmd)
	cmd.Flags().BoolVar(&all, "all", false, "every unit of the rule")
	cmd.Flags().BoolVar(&strict, "strict", false, "exit with 1 also if no unit matches")
	addRestoreFlags(cmd, &request, &into, &dryRun, &withWorker)
	return cmd
}

// addRestoreFlags adds the flags that a restore and an undo share.
func addRestoreFlags(cmd *cobra.Command, request *restore.Request, into *string, dryRun, withWorker *bool) {
	cmd.Flags().StringVar(into, "into", "", "into tables in this schema, which are created if need be, instead of the live ones")
	cmd.Flags().StringArrayVar(&request.Map, "map", nil, "old=new, for a table or a column whose new name ebb cannot know; old= leaves a column out")
	cmd.Flags().BoolVar(&request.AcceptChanges, "accept-changes", false, "restore a unit also if a column's type or a trigger changes its values")
	cmd.Flags().BoolVar(&request.WithoutTriggers, "without-triggers", false, "do not fire insert triggers; the role must own the tables, and other writers wait")
	cmd.Flags().BoolVar(dryRun, "dry-run", false, "rehearse it, and change nothing")
	cmd.Flags().BoolVar(withWorker, "with-worker", false, "serve the restore in this process, also on a configured cluster")
}

func intoSchema(cmd *cobra.Command, into string) (string, error) {
	if !cmd.Flags().Changed("into") {
		return "", nil
	}
	name, err := policy.ParseTableName(into, policy.Position{})
	if err != nil || name.Schema != "" {
		return "", app.BadCallf("--into %q is not a schema's name: write it as in SQL", into)
	}
	return name.Name, nil
}

func (a commands) restore(ctx context.Context, request restore.Request, dryRun, withWorker, strict bool) error {
	reader, p, err := a.readArchive(ctx)
	if err != nil {
		return err
	}
	request.Archive = p.Archive.URL
	var outcome ledger.RestoreOutcome
	if dryRun {
		outcome, err = new(restore.Rehearsal).DryRun(ctx, a.Pool, p, request)
	} else if err = restore.Check(ctx, reader, request); err == nil {
		outcome, err = a.runRestore(ctx, request, withWorker)
	}
	if err != nil {
		return withSkipHint(err)
	}
	if !dryRun {
		a.writeReceipts(ctx, ledger.New(a.Pool), p)
	}
	err = app.Show(a.App, archives.Restored{RestoreOutcome: outcome, DryRun: dryRun}, func(w io.Writer) { report.Restore(w, outcome, dryRun) })
	if err != nil {
		return err
	}
	if outcome.Reason != "" {
		a.Say(fmt.Sprintf("ebb: restore %s: %s", outcome.Status, report.Printable(outcome.Reason)))
	}
	switch {
	case outcome.Status != job.StatusCompleted:
		return app.ExitFor(outcome.Status)
	case outcome.Conflicts > 0:
		a.Say("ebb: some units are in conflict, and stay in the archive")
	case !outcome.Whole():
		a.Say("ebb: some units were left out, and stay in the archive")
	case strict && outcome.Chosen == 0:
		a.Say("ebb: no archived unit matches")
	default:
		return nil
	}
	return app.ExitFailed
}

func (a commands) runRestore(ctx context.Context, request restore.Request, withWorker bool) (none ledger.RestoreOutcome, err error) {
	book, err := a.OpenLedger(ctx)
	if err != nil {
		return none, err
	}
	c, ownWorker, err := a.serveRestores(ctx, book, withWorker)
	if err != nil {
		return none, err
	}
	return a.beginRestore(ctx, c, book, request, ownWorker)
}

func (a commands) serveRestores(ctx context.Context, book *ledger.Ledger, withWorker bool) (c app.Cluster, ownWorker bool, err error) {
	if c, err = a.Temporal(ctx); err != nil {
		return c, false, err
	}
	ownWorker = withWorker || c.Local != nil
	return c, ownWorker, a.Serve(ctx, c, book, ownWorker, "", "")
}

// beginRestore records a restore, or finds the equal one that has not ended, and follows its workflow.
func (a commands) beginRestore(ctx context.Context, c app.Cluster, book *ledger.Ledger, request restore.Request, ownWorker bool) (none ledger.RestoreOutcome, err error) {
	encoded, err := json.Marshal(request)
	if err != nil {
		return none, err
	}
	entry, resumed, err := book.RestoreBook.BeginRestore(ctx, encoded, app.Caller())
	if err != nil {
		return none, err
	}
	if resumed {
		a.Say(fmt.Sprintf("restore %d has not ended, so joined it", entry.ID))
	} else {
		a.Say("started workflow " + a.Jobs(c).RestoreID(job.Ticket{Token: entry.Token}))
	}
	return a.followRestore(ctx, c, book, job.Ticket{Token: entry.Token}, ownWorker)
}

func (a commands) followRestore(ctx context.Context, c app.Cluster, book *ledger.Ledger, request job.Ticket, ownWorker bool) (none ledger.RestoreOutcome, _ error) {
	jobs, began := a.Jobs(c), time.Now()
	var failure error
	work := app.Work{
		Waits: "the restore waits", OwnWorker: ownWorker,
		Leaving: "no longer following, but the restore goes on: the same command joins it again",
		Wait: func(ctx context.Context) error {
			_, failure = jobs.Restore(ctx, request)
			return nil
		},
		Refresh: func(ctx context.Context, progress *report.Progress) error {
			entry, err := book.RestoreBook.Restore(ctx, request.Token)
			if err != nil {
				return err
			}
			state := restoreProgress(entry.Outcome, began)
			if state.Waiting, err = book.WaitReason(ctx, request.Token); err == nil {
				progress.Show(state, time.Now())
			}
			return err
		},
	}
	if ownWorker {
		work.Cancel = func(ctx context.Context, _ *report.Progress) error {
			_, err := book.RestoreBook.EndRestore(ctx, request.Token, job.StatusCancelled, "it was interrupted: the same command restores the rest")
			if err == nil {
				_ = c.CancelWorkflow(ctx, jobs.RestoreID(request), "") // the ledger stops it in any case
			}
			return err
		}
	}
	if err := a.Follow(ctx, c, work); err != nil {
		return none, err
	}
	if _, refused := errors.AsType[*starter.Refusal](failure); refused {
		return none, failure
	}
	// The ledger says more than the workflow's error: it also counts what was restored before that.
	entry, err := book.RestoreBook.Restore(context.WithoutCancel(ctx), request.Token)
	if err == nil && entry.Outcome.Status == job.StatusRunning {
		err = fmt.Errorf("the restore's workflow ended early (%w): the same command carries on", failure)
	}
	return entry.Outcome, err
}

func restoreProgress(outcome ledger.RestoreOutcome, began time.Time) job.Progress {
	state := job.Progress{
		Rule: outcome.Rule, Status: outcome.Status, Units: outcome.Restored, Kept: outcome.Present + outcome.Conflicts,
		Expected: outcome.Chosen, Seconds: time.Since(began).Seconds(),
	}
	for _, table := range outcome.Tables {
		state.Rows += table.Restored
	}
	return state
}
