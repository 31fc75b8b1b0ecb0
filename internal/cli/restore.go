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
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/starter"
)

func (a *app) restoreCommand() *cobra.Command {
	var chosen unitFilter
	var into string
	var all, dryRun, withWorker bool
	cmd := &cobra.Command{
		Use:   "restore --rule RULE",
		Short: "Put archived units back, and hold them",
		Long: "Put archived units back, and hold them so that no rule removes them again.\n\n" +
			"A live row is never overwritten: its unit stays in the archive, and is reported. A restore is safe to repeat.",
		Example: "  ebb restore --rule orders --match customer=42\n  ebb restore --rule orders --all --into recovered",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			var request restore.Request
			if request.Query, err = chosen.query(); err != nil {
				return err
			}
			if filtered := len(request.Match) > 0 || !request.From.IsZero() || !request.To.IsZero(); filtered == all {
				return badCallf("say what to restore: either --all, or some of --match, --from and --to")
			}
			if cmd.Flags().Changed("into") {
				name, err := policy.ParseTableName(into, policy.Position{})
				if err != nil || name.Schema != "" {
					return badCallf("--into %q is not a schema's name: write it as in SQL", into)
				}
				request.Into = name.Name
			}
			return a.restore(cmd.Context(), request, dryRun, withWorker)
		},
	}
	chosen.addFlags(cmd)
	cmd.Flags().BoolVar(&all, "all", false, "every unit of the rule")
	cmd.Flags().StringVar(&into, "into", "", "into tables in this schema, which are created if need be, instead of the live ones")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "count, and change nothing")
	cmd.Flags().BoolVar(&withWorker, "with-worker", false, "serve the restore in this process, also on a configured cluster")
	return cmd
}

func (a *app) restore(ctx context.Context, request restore.Request, dryRun, withWorker bool) error {
	reader, p, err := a.readArchive(ctx)
	if err != nil {
		return err
	}
	request.Archive = p.Archive.URL
	var outcome ledger.RestoreOutcome
	if dryRun {
		outcome, err = restore.DryRun(ctx, a.pool, p, request)
	} else if err = reader.Check(ctx, request.Query); err == nil {
		outcome, err = a.runRestore(ctx, request, withWorker)
	}
	if err != nil {
		return withSkipHint(err)
	}
	err = show(a, struct {
		ledger.RestoreOutcome
		DryRun bool `json:"dry_run,omitempty"`
	}{outcome, dryRun}, func(w io.Writer) { report.Restore(w, outcome, dryRun) })
	if err != nil {
		return err
	}
	if outcome.Reason != "" {
		a.say(fmt.Sprintf("ebb: restore %s: %s", outcome.Status, report.Printable(outcome.Reason)))
	}
	return exitFor(outcome.Status)
}

// runRestore records a restore, or finds the equal one that has not ended, and follows its workflow.
func (a *app) runRestore(ctx context.Context, request restore.Request, withWorker bool) (none ledger.RestoreOutcome, err error) {
	book, err := a.openLedger(ctx)
	if err != nil {
		return none, err
	}
	c, err := a.temporal(ctx)
	if err != nil {
		return none, err
	}
	// A run that a killed command left behind would wake up under this worker, and remove rows.
	if c.local != nil && !c.local.Shared {
		if err := a.endLeftovers(ctx, c, book, "", ""); err != nil {
			return none, err
		}
	}
	ownWorker := withWorker || c.local != nil
	if ownWorker {
		if err := a.startWorker(ctx, c); err != nil {
			return none, err
		}
	}
	encoded, err := json.Marshal(request)
	if err != nil {
		return none, err
	}
	entry, resumed, err := book.BeginRestore(ctx, encoded, caller())
	if err != nil {
		return none, err
	}
	f := restoreFollower{follower: follower{app: a, book: book, jobs: starter.New(c.Client, a.settings.TaskQueue), ownWorker: ownWorker}, cluster: c}
	f.request.Token = entry.Token
	if resumed {
		a.say(fmt.Sprintf("restore %d has not ended, so joined it", entry.ID))
	} else {
		a.say("started workflow " + f.jobs.RestoreID(f.request))
	}
	return f.follow(ctx)
}

// restoreFollower shows a restore's progress, from the ledger, until it ends or the user interrupts.
type restoreFollower struct {
	follower
	cluster cluster
	request job.RestoreRequest
}

func (f *restoreFollower) follow(interrupt context.Context) (ledger.RestoreOutcome, error) {
	ctx, stop := context.WithCancel(context.WithoutCancel(interrupt))
	defer stop()
	f.progress = report.NewProgress(f.stderr)
	defer f.progress.Close()
	ended := make(chan error, 1)
	go func() {
		_, err := f.jobs.Restore(ctx, f.request)
		ended <- err
	}()
	redraw, workerCheck, began := time.NewTicker(progressInterval), time.NewTimer(time.Second), time.Now()
	defer redraw.Stop()
	defer workerCheck.Stop()
	for interrupted := interrupt.Done(); ; {
		select {
		case err := <-ended:
			return f.outcome(ctx, err, began)
		case <-redraw.C:
			if entry, err := f.book.Restore(ctx, f.request.Token); err == nil {
				f.draw(entry.Outcome, began)
			}
		case <-workerCheck.C:
			if served, err := f.jobs.HasWorkers(ctx); err == nil && !served && !f.ownWorker {
				f.progress.PrintLine(fmt.Sprintf("no worker is polling task queue %q, so the restore waits: start ebb worker, or add --with-worker", f.settings.TaskQueue))
			}
			workerCheck.Reset(workerCheckInterval)
		case <-interrupted:
			interrupted = nil
			if !f.ownWorker {
				f.progress.PrintLine("no longer following, but the restore goes on: the same command joins it again")
				return ledger.RestoreOutcome{}, exitUnfinished
			}
			if _, err := f.book.EndRestore(ctx, f.request.Token, job.StatusCancelled, "it was interrupted: the same command restores the rest"); err != nil {
				return ledger.RestoreOutcome{}, err
			}
			_ = f.cluster.CancelWorkflow(ctx, f.jobs.RestoreID(f.request), "") // the ledger's fence stops it in any case
		}
	}
}

// outcome prefers the ledger's word to the workflow's error, since it also counts what was restored before that.
func (f *restoreFollower) outcome(ctx context.Context, failure error, began time.Time) (ledger.RestoreOutcome, error) {
	if _, refused := errors.AsType[*starter.Refusal](failure); refused {
		return ledger.RestoreOutcome{}, failure
	}
	entry, err := f.book.Restore(ctx, f.request.Token)
	if err == nil && entry.Outcome.Status == job.StatusRunning {
		return entry.Outcome, fmt.Errorf("the restore's workflow ended early (%w): the same command carries on", failure)
	}
	f.draw(entry.Outcome, began)
	return entry.Outcome, err
}

func (f *restoreFollower) draw(outcome ledger.RestoreOutcome, began time.Time) {
	state := job.Progress{
		Rule: outcome.Rule, Status: outcome.Status, Units: outcome.Restored, Kept: outcome.Present + outcome.Conflicts,
		Expected: outcome.Chosen, Seconds: time.Since(began).Seconds(),
	}
	for _, table := range outcome.Tables {
		state.Rows += table.Restored
	}
	f.progress.Show(state, time.Now())
}
