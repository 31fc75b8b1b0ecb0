package archives

import (
	"context"
	"errors"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/receipt"
	"github.com/ebb/ebb/internal/archive/upkeep"
	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops/holds"
	"github.com/ebb/ebb/job"
)

// Reindexing says how far a reindex may go.
type Reindexing struct {
	// TakeOver makes this database the archive's owner, and locks the present one out.
	TakeOver bool
	// Afresh forgets the segments that the archive lacks.
	Afresh bool
}

// Reindexed is the outcome of a reindex.
type Reindexed struct {
	Status job.Status `json:"status"`
	// Reason says why it was stopped from outside.
	Reason string `json:"reason,omitempty"`
	upkeep.Reindexed
}

var (
	reindexKind = ledger.Kind{Name: "reindex", Job: "Reindex", Counts: "removed rows", Alone: true}
	rewriteKind = ledger.Kind{Name: "rewrite", Job: "Rewrite", Counts: "removed rows", Alone: true}
)

// Reindex rebuilds the ledger's view from the files, and places again the holds that only the archive has.
func Reindex(ctx context.Context, j attempt.Job, keeper *upkeep.Keeper, request Reindexing, say func(string)) (done Reindexed, err error) {
	j.Kind, j.Leaves = reindexKind, func() string { return firstOf(done.Faults) }
	err = j.Do(ctx, func(ctx context.Context, at *attempt.Attempt) (err error) {
		var forgotten []string
		if request.Afresh {
			if forgotten, err = keeper.StartAfresh(ctx, request.TakeOver); err != nil {
				return err
			}
			if err := receipt.StartAfresh(ctx, keeper.Reader.Store, ledger.New(j.Pool)); err != nil {
				return err
			}
		}
		keeper.Attempt = at
		done.Reindexed, err = keeper.Reindex(ctx, request.TakeOver)
		if done.Forgotten = append(forgotten, done.Forgotten...); err != nil {
			return err
		}
		return holds.Reinstate(ctx, j.Pool, j.Policy, say)
	})
	done.Status, done.Reason, err = outcomeOf(done.Faults, err)
	return done, err
}

// Rewritten is the outcome of a rewrite.
type Rewritten struct {
	Status job.Status `json:"status"`
	Reason string     `json:"reason,omitempty"`
	archive.Rewritten
}

// Rewrite brings the files of earlier releases up to date.
func Rewrite(ctx context.Context, j attempt.Job, keeper *upkeep.Keeper, dryRun bool) (done Rewritten, err error) {
	work := func(ctx context.Context, at *attempt.Attempt) error {
		before := done.Rewritten // it starts over after a pause, and then finds these up to date
		more, err := keeper.Writer.Rewrite(ctx, at)
		more.Segments, more.Rows, more.Current = more.Segments+before.Segments, more.Rows+before.Rows, max(0, more.Current-before.Segments)
		done.Rewritten = more
		return err
	}
	if j.Kind, j.Leaves = rewriteKind, func() string { return firstOf(done.Faults) }; dryRun {
		err = work(ctx, nil)
	} else {
		err = j.Do(ctx, work)
	}
	done.Status, done.Reason, err = outcomeOf(done.Faults, err)
	return done, err
}

func firstOf(faults []*format.Fault) string {
	if len(faults) == 0 {
		return ""
	}
	return faults[0].Error()
}

// outcomeOf makes a status of a stop from outside, and passes any other error on.
func outcomeOf(faults []*format.Fault, err error) (_ job.Status, reason string, _ error) {
	if stopped, ok := errors.AsType[ledger.Stopped](err); ok {
		return stopped.Status, stopped.Reason, nil
	}
	return StatusOf(faults), "", err
}
