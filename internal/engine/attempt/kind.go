package attempt

import (
	"context"
	"errors"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// Work is what a job does. It must be safe to repeat, as it is after a pause or a crash.
type Work func(context.Context, *Attempt) error

// Kind is a kind of job that workers serve. A command records a request in the ledger under a token, and a workflow
// named after the kind has it done.
type Kind[Report any] struct {
	ledger.Kind
	// Doing is what the Web UI says of the work.
	Doing string
	// Removes marks a kind that takes rows away, and so works only under the current policy.
	Removes bool
	// Open finds the job's request, and returns its work, or nil if none is left. It may fill in the job.
	// If the ledger lacks the request, the error is ledger.ErrNoRun. A *policy.Error means that another worker may fit better.
	Open func(context.Context, *Job) (Work, error)
	// End records how the work ended, and reports.
	End func(ctx context.Context, book *ledger.Ledger, token string, status job.Status, reason string) (Report, error)
}

// Declined is a refusal of a job that comes before any work, and that another worker might not share.
type Declined struct{ error }

func (d Declined) Unwrap() error { return d.error }

// Do opens a request and does its work.
func (k Kind[Report]) Do(ctx context.Context, j Job) error {
	j.Kind = k.Kind
	work, err := k.Open(ctx, &j)
	if _, refused := errors.AsType[*policy.Error](err); refused {
		return Declined{err}
	}
	if err != nil || work == nil {
		return err
	}
	return j.Do(ctx, work)
}
