package status

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/internal/metrics"
)

// LedgerGauges are the gauges that belong to no rule, and so need no policy. A scrape costs the database nothing.
type LedgerGauges struct {
	failedStarts, stalledRuns, brokenHolds, erasureSeconds atomic.Int64
}

// Publish offers the gauges, and one more that only says that this worker lives.
func (g *LedgerGauges) Publish(taskQueue string) error {
	gauge := func(name, unit, description string, value func() int64) error {
		_, err := metrics.Meter.Int64ObservableGauge(name, metric.WithUnit(unit), metric.WithDescription(description),
			metric.WithInt64Callback(func(_ context.Context, observer metric.Int64Observer) error {
				observer.Observe(value(), metric.WithAttributes(attribute.String("task_queue", taskQueue)))
				return nil
			}))
		return err
	}
	return errors.Join(
		gauge("ebb.worker.up", "", "1 for as long as the worker lives.", func() int64 { return 1 }),
		gauge("ebb.failed_starts", "", "Runs that could not start since one last did.", g.failedStarts.Load),
		gauge("ebb.stalled_runs", "", "Open runs that no worker is on.", g.stalledRuns.Load),
		gauge("ebb.broken_holds", "", "Holds that no longer fit the database, and so stop rules.", g.brokenHolds.Load),
		gauge("ebb.erasure.age", "s", "How long ago the oldest open erasure was requested.", g.erasureSeconds.Load))
}

// ReadRuns is cheap enough to repeat every few seconds.
func (g *LedgerGauges) ReadRuns(ctx context.Context, book *ledger.Ledger) error {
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

// ReadRest reads the other gauges. One that cannot be read keeps its value.
func (g *LedgerGauges) ReadRest(ctx context.Context, pool *pgxpool.Pool, book *ledger.Ledger) error {
	starts, startsErr := book.FailedStarts(ctx)
	if startsErr == nil {
		g.failedStarts.Store(int64(len(starts)))
	}
	findings, holdsErr := survey.ExamineHolds(ctx, pool, nil) // without rules, it finds only broken ones
	if holdsErr == nil {
		g.brokenHolds.Store(int64(len(findings)))
	}
	erasures, erasuresErr := book.OpenErasures(ctx)
	if erasuresErr == nil {
		var oldest time.Duration
		for _, erasure := range erasures {
			oldest = max(oldest, erasure.Age)
		}
		g.erasureSeconds.Store(int64(oldest.Seconds()))
	}
	return errors.Join(startsErr, holdsErr, erasuresErr)
}
