package runs

import (
	"context"
	"errors"
	"slices"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops"
	"github.com/ebb/ebb/job"
)

// Listing is some runs, each in one line.
type Listing struct {
	Runs []ledger.Summary `json:"runs"`
}

// Log is all that the ledger knows of one run.
type Log struct {
	ledger.Summary
	Rules    []job.RuleReport     `json:"rules"`
	Segments []ledger.SegmentNote `json:"segments"`
}

// Latest lists the newest runs of a ledger that may be nil. With a rule, it lists only that rule's, with the rule's own counts.
func Latest(ctx context.Context, book *ledger.Ledger, rule string, limit int) (listing Listing, err error) {
	switch {
	case book == nil:
		listing.Runs = []ledger.Summary{}
	case rule == "":
		listing.Runs, err = book.Latest(ctx, limit)
	default:
		listing.Runs, err = book.LatestOf(ctx, rule, limit)
	}
	return listing, err
}

// AnyStarted reports whether one of the runs got past its start.
func (l Listing) AnyStarted() bool {
	return slices.ContainsFunc(l.Runs, func(run ledger.Summary) bool { return run.Reason == "" })
}

// ReadLog reads one run from a ledger that may be nil.
func ReadLog(ctx context.Context, book *ledger.Ledger, id int64) (log Log, err error) {
	if log.Summary, err = find(ctx, book, id); err != nil {
		return log, err
	}
	counts, err := book.Report(ctx, id)
	if err != nil {
		return log, err
	}
	log.Rules = counts.Rules
	log.Segments, err = book.Inventory.SegmentsOf(ctx, id)
	return log, err
}

func find(ctx context.Context, book *ledger.Ledger, id int64) (run ledger.Summary, err error) {
	if book != nil {
		if run, err = book.Summary(ctx, id); !errors.Is(err, ledger.ErrNoRun) {
			return run, err
		}
	}
	return run, ops.Refusef("the ledger has no run %d: give a number that ebb runs lists", id)
}
