package app

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/postgres"
)

// workerCheckInterval is how often the user hears that nobody serves the work.
const workerCheckInterval = 30 * time.Second

// Work is something that a worker does while a command follows it.
type Work struct {
	// Waits is a clause for messages, such as "the run waits".
	Waits     string
	OwnWorker bool
	// Wait returns when the work has ended.
	Wait func(context.Context) error
	// Refresh shows the progress: at the start, at each Interval and at the end. Its error ends nothing.
	Refresh  func(context.Context, *report.Progress) error
	Interval time.Duration
	// Cancel is called at an interrupt. If it is nil, the command says Leaving, and the work goes on without it.
	Cancel  func(context.Context, *report.Progress) error
	Leaving string
	// Explain may be nil. It may tell why work that has a worker is not moving.
	Explain func()
}

// Follow shows the progress of some work until it ends or the user interrupts.
func (a *App) Follow(interrupt context.Context, c Cluster, work Work) error {
	ctx, stop := context.WithCancel(context.WithoutCancel(interrupt))
	defer stop()
	progress := report.NewProgress(a.Stderr)
	defer progress.Close()
	away := false
	refresh := func() {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		wasAway := away
		away = postgres.IsTransient(work.Refresh(ctx, progress))
		if away && !wasAway {
			progress.PrintLine("the database does not answer; " + work.Waits + " for it")
		}
	}
	ended := make(chan error, 1)
	go func() { ended <- work.Wait(ctx) }()
	redraw, workerCheck := time.Tick(cmp.Or(work.Interval, 250*time.Millisecond)), time.After(time.Second)
	refresh()
	for interrupted := interrupt.Done(); ; {
		select {
		case err := <-ended:
			refresh()
			return err
		case err := <-c.Lost():
			return err
		case <-redraw:
			refresh()
		case <-workerCheck:
			a.explainWait(ctx, c, work, progress)
			workerCheck = time.After(workerCheckInterval)
		case <-interrupted:
			if work.Cancel == nil {
				progress.Close()
				a.Say(work.Leaving)
				return ExitUnfinished
			}
			if err := work.Cancel(ctx, progress); err != nil {
				return err
			}
			interrupted = nil
		}
	}
}

func (a *App) explainWait(ctx context.Context, c Cluster, work Work, progress *report.Progress) {
	ctx, cancel := context.WithTimeout(ctx, DialTimeout)
	defer cancel()
	if err := c.CheckRoom(); err != nil {
		progress.PrintLine(work.Waits + ", since " + err.Error())
		return
	}
	if a.Pool != nil {
		if writable, err := postgres.TakesWrites(ctx, a.Pool); err == nil && !writable {
			progress.PrintLine("the database is read-only; " + work.Waits + " for it to take writes")
			return
		}
	}
	switch served, err := a.Jobs(c).HasWorkers(ctx); {
	case err != nil:
		progress.PrintLine("Temporal does not answer; " + work.Waits + " for it")
	case !served && !work.OwnWorker:
		progress.PrintLine(fmt.Sprintf("no worker is polling task queue %q, so %s: start ebb worker, or add --with-worker", a.Settings.TaskQueue, work.Waits))
	case work.Explain != nil:
		work.Explain()
	}
}
