package worker

import (
	"context"
	"errors"
	"time"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/stores"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/starter"
)

// requestPoll is how soon a worker takes up an application's request to erase someone, and requestRetry how soon it tries again after a fault.
const requestPoll, requestRetry = 3 * time.Second, 30 * time.Second

// takeUpRequests has a loop of its own, so that no ID stays readable while a long erasure is at work.
func (w *Worker) takeUpRequests(ctx context.Context) {
	w.pollRequests(ctx, "the requests to erase people were not taken up", func(in erase.Intake) error { return in.TakeUp(ctx) })
}

// serveRequests has one erasure done at a time. The requests that come due meanwhile share the next.
func (w *Worker) serveRequests(ctx context.Context) {
	w.pollRequests(ctx, "the requests to erase people are held up", func(in erase.Intake) error {
		return errors.Join(in.Begin(ctx), w.doQueuedErasures(ctx, in))
	})
}

func (w *Worker) pollRequests(ctx context.Context, what string, step func(erase.Intake) error) {
	for complaint, rest := "", time.Duration(0); pace.Sleep(ctx, rest) == nil; {
		err := w.withIntake(ctx, step)
		if err == nil {
			complaint, rest = "", requestPoll
			continue
		}
		if err = postgres.Discreet(err); err.Error() != complaint {
			w.warn(ctx, what, err)
		}
		complaint, rest = err.Error(), requestRetry
	}
}

func (w *Worker) withIntake(ctx context.Context, step func(erase.Intake) error) error {
	book := ledger.New(w.background)
	// Most databases have no request, and are spared the rest.
	if has, err := book.ErasureBook.HasOpenRequests(ctx); err != nil || !has {
		return err
	}
	p, err := stores.Load(w.options.PolicyFile)
	if err == nil {
		err = book.CheckCurrent(ctx, w.options.TaskQueue, p)
	}
	if err != nil {
		return err
	}
	return step(erase.Intake{Pool: w.background, Policy: p, Polling: true})
}

func (w *Worker) doQueuedErasures(ctx context.Context, in erase.Intake) error {
	book := ledger.New(w.background).ErasureBook
	queued, err := book.QueuedErasures(ctx)
	failures := []error{err}
	for _, entry := range queued {
		if _, unknown := in.Policy.Subject(entry.Subject); unknown != nil || entry.Report.Status == job.StatusRunning {
			continue
		}
		// The ledger has what an attempt says, but not why none could begin.
		problem := ""
		if _, err := starter.New(w.client, w.options.TaskQueue).Erase(ctx, job.Ticket{Token: entry.Token}); err != nil {
			problem, failures = err.Error(), append(failures, err)
		}
		failures = append(failures, book.BlockRequests(ctx, entry.RequestTokens(), problem, 0))
	}
	return errors.Join(failures...)
}
