package app

import (
	"context"
	"fmt"
	"time"

	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/ops/planning"
	"github.com/ebb/ebb/internal/ops/runs"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/starter"
)

// RequestRun checks all that can be checked before Temporal is asked.
func (a *App) RequestRun(ctx context.Context, names []string, asOf time.Time, keepGoing bool) (job.Request, error) {
	request := job.Request{Rules: names, AsOf: asOf, StartedBy: Caller(), KeepGoing: keepGoing}
	p, err := a.Plan(ctx, planning.Request{Rules: names, AsOf: asOf, KeepGoing: keepGoing})
	if err != nil {
		return request, err
	}
	a.WarnOfBroken(p)
	request.PolicyHash = p.Policy.Hash
	if err := postgres.RequirePrimary(ctx, a.Pool); err != nil {
		return request, err
	}
	book, err := a.LedgerIfAny(ctx)
	if book != nil {
		err = book.CheckCurrent(ctx, a.Settings.TaskQueue, p.Policy)
	}
	if err != nil {
		return request, err
	}
	if request.SearchPath, err = resolve.SearchPath(ctx, a.Pool); err != nil {
		return request, err
	}
	request.Database, err = ledger.Identity(ctx, a.Pool)
	return request, err
}

// Housekeep starts a Housekeeping run, or joins the one that is open, and follows it to its end.
func (a *App) Housekeep(ctx context.Context, c Cluster, request job.Request, ownWorker bool) (job.Report, error) {
	book, err := a.OpenLedger(ctx)
	if err != nil {
		return job.Report{}, err
	}
	jobs := a.Jobs(c)
	if err := a.Serve(ctx, c, book, ownWorker, jobs.WorkflowID(job.Housekeeping, request), request.PolicyHash); err != nil {
		return job.Report{}, err
	}
	run, err := jobs.Start(ctx, job.Housekeeping, request)
	if err != nil {
		return job.Report{}, err
	}
	if ownWorker {
		a.AtExit(func() { a.awaitNotifications(ctx, jobs, run) }) // after the report, and before the worker stops
	}
	if run.Joined {
		a.Say(fmt.Sprintf("workflow %s is open already, so joined it; it keeps its own cutoff", run.WorkflowID))
	} else {
		a.Say("started workflow " + run.WorkflowID)
	}
	var result job.Report
	followed := runProgress{book: book}
	var entry ledger.Run // its ID is 0 until the run is in the ledger
	work := Work{
		Waits: "the run waits", OwnWorker: ownWorker,
		Leaving: "no longer following, but the run goes on: the same command joins it again, and " +
			"ebb cancel or temporal workflow cancel --workflow-id " + run.WorkflowID + " stops it",
		Wait: func(ctx context.Context) (err error) {
			result, err = run.Wait(ctx)
			return err
		},
		Refresh: func(ctx context.Context, progress *report.Progress) (err error) {
			if entry.ID == 0 {
				if entry, err = book.Find(ctx, run.Execution); err != nil {
					return err
				}
			}
			return followed.refresh(ctx, entry.ID, progress)
		},
	}
	// An interrupt cancels only a run that this command started, or that no other worker can serve.
	if ownWorker && (!run.Joined || c.Local != nil && !c.Local.Shared) {
		work.Cancel = func(ctx context.Context, progress *report.Progress) error {
			progress.PrintLine("cancelling the run: what it has removed stays removed, and the next run carries on (interrupt again to leave at once)")
			if entry.ID != 0 {
				if err := book.End(ctx, entry.ID, job.StatusCancelled, "the run was interrupted"); err != nil {
					return err
				}
			}
			return run.Cancel(ctx)
		}
	}
	if err := a.Follow(ctx, c, work); err != nil {
		return job.Report{}, err
	}
	return withAllTenants(ctx, book, result)
}

// Serve ends the runs that a killed command left in a local Temporal, except the one with this workflow
// ID and policy hash. With ownWorker, it then starts a worker.
func (a *App) Serve(ctx context.Context, c Cluster, book *ledger.Ledger, ownWorker bool, workflowID, policyHash string) error {
	if c.Local != nil && !c.Local.Shared {
		if err := runs.EndLeftovers(ctx, c, book, workflowID, policyHash, a.Say); err != nil {
			return err
		}
	}
	if !ownWorker {
		return nil
	}
	return a.StartWorker(ctx, c)
}

// awaitNotifications keeps a command's own worker for a moment, since no other may be there to deliver.
func (a *App) awaitNotifications(ctx context.Context, jobs *starter.Starter, run *starter.Run) {
	const limit = 20 * time.Second
	if p, _ := a.LoadPolicy(); p == nil || len(p.Notify) == 0 || ctx.Err() != nil {
		return
	}
	if waiting, err := jobs.AwaitNotifications(ctx, run, limit); waiting > 0 || err != nil {
		a.Say("warning: a notification is not delivered yet, and is tried again whenever a worker runs: ebb notify test says why")
	}
}
