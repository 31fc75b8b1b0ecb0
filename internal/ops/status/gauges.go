package status

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/survey"
)

// Gauges holds what a worker last read, so that a scrape costs the database nothing.
type Gauges struct {
	latest                                                 atomic.Pointer[Status]
	failedStarts, stalledRuns, brokenHolds, erasureSeconds atomic.Int64
}

// SetStatus replaces the rules' gauges.
func (g *Gauges) SetStatus(status Status) { g.latest.Store(&status) }

// ReadRuns is cheap enough to repeat every few seconds.
func (g *Gauges) ReadRuns(ctx context.Context, book *ledger.Ledger) error {
	runs, err := book.Unended(ctx)
	if err != nil {
		return err
	}
	var stalled int64
	for _, run := range runs {
		if run.Status == ledger.StatusStalled {
			stalled++
		}
	}
	g.stalledRuns.Store(stalled)
	return nil
}

// ReadTroubles reads the failed starts, the broken holds and the open erasures. One that cannot be read keeps its value.
func (g *Gauges) ReadTroubles(ctx context.Context, pool *pgxpool.Pool, book *ledger.Ledger) error {
	starts, startsErr := book.FailedStarts(ctx)
	if startsErr == nil {
		g.failedStarts.Store(int64(len(starts)))
	}
	findings, holdsErr := survey.ExamineHolds(ctx, pool, nil) // without rules, it finds only broken ones
	if holdsErr == nil {
		g.brokenHolds.Store(int64(len(findings)))
	}
	erasures, erasuresErr := book.ErasureBook.OpenErasures(ctx)
	requests, requestsErr := book.ErasureBook.RequestStates(ctx, true)
	if erasuresErr = errors.Join(erasuresErr, requestsErr); erasuresErr == nil {
		var oldest time.Duration
		for _, request := range requests {
			oldest = max(oldest, time.Since(request.DueAt()))
		}
		for _, erasure := range erasures {
			oldest = max(oldest, erasure.Age)
		}
		g.erasureSeconds.Store(int64(oldest.Seconds()))
	}
	return errors.Join(startsErr, holdsErr, erasuresErr)
}
