package runs

import (
	"cmp"
	"context"
	"slices"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops"
	"github.com/ebb/ebb/job"
)

// Steering pauses, resumes and cancels runs through the ledger, which needs neither Temporal nor a worker.
// Each method returns the runs as they are afterwards.
type Steering struct {
	// Ledger is nil where the database has none.
	Ledger *ledger.Ledger
	// Run is the run to act on. Nil means every open one.
	Run *int64
	// By names who asks.
	By string
}

// Pause returns once no further row can go.
func (s Steering) Pause(ctx context.Context) (Listing, error) { return s.each(ctx, s.Ledger.Pause) }

// Resume lets paused runs carry on.
func (s Steering) Resume(ctx context.Context) (Listing, error) { return s.each(ctx, s.Ledger.Resume) }

// Cancel returns once no further row can go.
func (s Steering) Cancel(ctx context.Context) (Listing, error) {
	return s.each(ctx, func(ctx context.Context, run int64) error {
		return s.Ledger.End(ctx, run, job.StatusCancelled, "the run was cancelled by "+s.By)
	})
}

func (s Steering) each(ctx context.Context, act func(context.Context, int64) error) (Listing, error) {
	open, err := s.chosen(ctx)
	for i := 0; err == nil && i < len(open); i++ {
		if err = act(ctx, open[i].Run); err == nil {
			open[i], err = s.Ledger.Summary(ctx, open[i].Run)
		}
	}
	return Listing{Runs: open}, err
}

func (s Steering) chosen(ctx context.Context) ([]ledger.Summary, error) {
	if s.Run == nil {
		if s.Ledger == nil {
			return []ledger.Summary{}, nil
		}
		// In this order, a run that goes from its rules to a follow-up, or from one to the next, is in at least one answer.
		for range 2 {
			if open, err := s.Ledger.Unended(ctx); err != nil || len(open) > 0 {
				between, also := s.Ledger.Between(ctx)
				return append(open, between...), cmp.Or(err, also)
			}
			if between, err := s.Ledger.Between(ctx); err != nil || len(between) > 0 {
				return between, err
			}
		}
		return []ledger.Summary{}, nil
	}
	run, err := find(ctx, s.Ledger, *s.Run)
	if err != nil || run.EndedAt == nil {
		return []ledger.Summary{run}, err
	}
	// Its rules have ended, but an expiry or an erasure may follow them.
	if following, err := s.Ledger.OpenJobsAfter(ctx, run.Run); err != nil || len(following) > 0 {
		return following, err
	}
	between, err := s.Ledger.Between(ctx)
	if err != nil || slices.ContainsFunc(between, func(other ledger.Summary) bool { return other.Run == run.Run }) {
		return []ledger.Summary{run}, err
	}
	return nil, ops.Refusef("run %d has already ended as %s", run.Run, run.Status)
}
