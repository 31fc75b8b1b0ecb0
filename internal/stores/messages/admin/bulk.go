package admin

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

const (
	// batchMessages keeps a transaction to some tens of milliseconds.
	batchMessages = 200
	batchTimeout  = 30 * time.Second
)

// change evaluates a boolean expression on each selected message, in batches, and counts the true
// ones. It holds the message and its queue meanwhile, and passes over those that are busy.
func (s selection) change(ctx context.Context, pool *pgxpool.Pool, expression string) (changed int64, err error) {
	for _, condition := range s {
		sql := fmt.Sprintf(`
			WITH batch AS MATERIALIZED (
				SELECT key, queue, final_at FROM ebb_messages.message WHERE %s AND key > $1 ORDER BY key LIMIT %d FOR NO KEY UPDATE SKIP LOCKED)
			SELECT coalesce(max(key), 0), count(*) FILTER (WHERE CASE
				WHEN queue IS NULL OR final_at IS NOT NULL
					OR EXISTS (SELECT FROM ebb_messages.sequence_state s WHERE s.queue = batch.queue FOR UPDATE SKIP LOCKED)
				THEN %s END)
			FROM batch`, condition, batchMessages, expression)
		for cursor := int64(-1); cursor != 0; {
			var last, count int64
			err := postgres.RetryOnLockTimeout(ctx, func() error {
				return postgres.Write(ctx, pool, batchTimeout, func(tx pgx.Tx) error { return tx.QueryRow(ctx, sql, cursor).Scan(&last, &count) })
			})
			if err != nil {
				return changed, err
			}
			cursor, changed = last, changed+count
		}
	}
	return changed, nil
}

// changeAll is change with a few more passes for busy messages. It also counts those that are left.
func (s selection) changeAll(ctx context.Context, pool *pgxpool.Pool, expression string) (changed, busy int64, err error) {
	for pass := 1; ; pass++ {
		count, err := s.change(ctx, pool, expression)
		changed += count
		if err != nil {
			return changed, 0, err
		}
		left, err := s.list(ctx, pool, 0)
		if err != nil || left.Total == 0 || pass == 4 {
			return changed, left.Total, err
		}
		if err := pace.Sleep(ctx, time.Duration(pass)*100*time.Millisecond); err != nil {
			return changed, left.Total, err
		}
	}
}

// Cancel cancels the messages that have been in the requested states since before the job began.
// It counts from the log, under the job's name, so a job that is tried again still reports its total.
func Cancel(ctx context.Context, pool *pgxpool.Pool, request job.CancelRequest, began time.Time, name string) (report job.CancelReport, err error) {
	reason := "by job " + name
	chosen := inStates(request.States).filtered(request.MessageFilter).and("changed_at <= " + instant(began))
	_, report.Busy, err = chosen.changeAll(ctx, pool,
		fmt.Sprintf("(SELECT refusal IS NULL FROM ebb_messages.advance(key, 'cancel', NULL, %s))", postgres.Literal(reason)))
	if err != nil {
		return report, err
	}
	err = pool.QueryRow(ctx, `SELECT count(*) FROM ebb_messages.log WHERE logged_at >= $1 AND detail = $2`, began, reason).Scan(&report.Cancelled)
	return report, err
}

// Restarts counts the messages that were restarted, and those that were locked.
type Restarts struct {
	Restarted int64 `json:"restarted"`
	Busy      int64 `json:"busy"`
}

// RestartErrors restarts the messages that are in error now, and none that fails again meanwhile.
func RestartErrors(ctx context.Context, pool *pgxpool.Pool, filter job.MessageFilter) (result Restarts, err error) {
	now, err := Now(ctx, pool)
	if err != nil {
		return result, err
	}
	chosen := selection{inState("error")}.filtered(filter).and("changed_at <= " + instant(now))
	result.Restarted, result.Busy, err = chosen.changeAll(ctx, pool, "(SELECT refusal IS NULL FROM ebb_messages.advance(key, 'restart', NULL, ''))")
	return result, err
}

// Finalization lists the stuck messages, and says what became of them.
type Finalization struct {
	Listing
	Applied   bool  `json:"applied"`
	Finalized int64 `json:"finalized"`
	Busy      int64 `json:"busy"`
}

// Stuck chooses messages that nobody has touched for some time.
type Stuck struct {
	job.MessageFilter
	Since time.Time
	// Listed is how many of them to list.
	Listed int
}

// Finalize lists the messages that wait in vain for a consumer, a synchronous caller or an adapter.
// With apply it ends and releases them, and has them archived. Errors are left to restart and cancel.
func Finalize(ctx context.Context, pool *pgxpool.Pool, stuck Stuck, apply bool) (result Finalization, err error) {
	now, err := Now(ctx, pool)
	if err != nil {
		return result, err
	}
	chosen := selection{
		inState("waiting"),
		inState("delivering") + " AND (lease_until IS NULL OR lease_until <= " + instant(now) + ")",
		unreleased + " AND final_at IS NOT NULL",
	}.filtered(stuck.MessageFilter).and("changed_at <= " + instant(stuck.Since))
	if result.Listing, err = chosen.list(ctx, pool, stuck.Listed); err != nil || !apply {
		return result, err
	}
	result.Applied = true
	result.Finalized, result.Busy, err = chosen.changeAll(ctx, pool, "ebb_messages.finalize(key)")
	return result, err
}

// Refresh counts the adapter states that were settled, and those whose message was locked.
type Refresh struct {
	Settled int64 `json:"settled"`
	Busy    int64 `json:"busy"`
}

// RefreshAdapters settles the acknowledgements that adapters have recorded so far.
func RefreshAdapters(ctx context.Context, pool *pgxpool.Pool) (result Refresh, err error) {
	now, err := Now(ctx, pool)
	if err != nil {
		return result, err
	}
	answered := selection{unreleased}.and("id IN (SELECT message_id FROM ebb_messages.acknowledgement WHERE recorded_at <= " + instant(now) + ")")
	result.Settled, result.Busy, err = answered.changeAll(ctx, pool, "ebb_messages.settle(key)")
	return result, err
}
