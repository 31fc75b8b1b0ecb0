package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/starter"
)

const (
	progressInterval = 250 * time.Millisecond
	// workerCheckInterval is how often the user hears that a run has nobody to serve it.
	workerCheckInterval = 30 * time.Second
)

// follower shows a run's progress, from the ledger, until the run ends or the user interrupts.
type follower struct {
	*app
	book      *ledger.Ledger
	jobs      *starter.Starter
	run       *starter.Run
	ownWorker bool
	// cancels means that an interrupt cancels the run, where it would otherwise leave it running.
	cancels bool

	progress *report.Progress
	// id is 0 until the run is in the ledger.
	id         int64
	unreadable bool
}

func (f *follower) follow(interrupt context.Context) (job.Report, error) {
	ctx, stop := context.WithCancel(context.WithoutCancel(interrupt))
	defer stop()
	f.progress = report.NewProgress(f.stderr)
	defer f.progress.Close()

	var result job.Report
	ended := make(chan error, 1)
	go func() {
		var err error
		result, err = f.run.Wait(ctx)
		ended <- err
	}()
	redraw, workerCheck := time.NewTicker(progressInterval), time.NewTimer(time.Second)
	defer redraw.Stop()
	defer workerCheck.Stop()
	for interrupted := interrupt.Done(); ; {
		select {
		case err := <-ended:
			f.refresh(ctx)
			return result, err
		case <-redraw.C:
			f.refresh(ctx)
		case <-workerCheck.C:
			f.checkWorkers(ctx)
			workerCheck.Reset(workerCheckInterval)
		case <-interrupted:
			if !f.cancels {
				f.progress.Close()
				f.say(fmt.Sprintf("no longer following, but the run goes on: the same command joins it again, and "+
					"ebb cancel or temporal workflow cancel --workflow-id %s stops it", f.run.WorkflowID))
				return job.Report{}, exitUnfinished
			}
			if err := f.cancel(ctx); err != nil {
				return job.Report{}, err
			}
			interrupted = nil
		}
	}
}

func (f *follower) cancel(ctx context.Context) error {
	f.progress.PrintLine("cancelling the run: what it has removed stays removed, and the next run carries on (interrupt again to leave at once)")
	if f.id != 0 {
		if err := f.book.End(ctx, f.id, job.StatusCancelled, "the run was interrupted"); err != nil {
			return err
		}
	}
	return f.run.Cancel(ctx)
}

func (f *follower) refresh(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	var err error
	if f.id == 0 {
		var run ledger.Run
		run, err = f.book.Find(ctx, f.run.Execution)
		f.id = run.ID
	}
	var states []ledger.RuleState
	if err == nil {
		states, err = f.book.States(ctx, f.id)
	}
	away := postgres.IsTransient(err)
	if away && !f.unreadable {
		f.progress.PrintLine("the database does not answer; the run waits for it")
	}
	f.unreadable = away
	for _, state := range states {
		f.progress.Show(state.Progress(), time.Now())
	}
}

func (f *follower) checkWorkers(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	switch served, err := f.jobs.HasWorkers(ctx); {
	case err != nil:
		f.progress.PrintLine("Temporal does not answer; the run waits for it")
	case !served && !f.ownWorker:
		f.progress.PrintLine(fmt.Sprintf("no worker is polling task queue %q, so the run waits: start ebb worker, or use ebb run --with-worker", f.settings.TaskQueue))
	}
}
