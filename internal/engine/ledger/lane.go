package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// ErrFenced means that a later attempt has taken over the lane.
var ErrFenced = errors.New("another attempt has taken over this work")

// Lane is one attempt's right to work as one of a rule's connections. Only the latest attempt
// on a lane gets through the fence, and only while the rule runs, unpaused and within its window.
type Lane struct {
	RuleRun
	// Number counts from 1.
	Number int
	fence  int64
	// reached is the cursor that the lane last committed lazily in its stretch, or nil.
	reached *int64
}

// Enter starts an attempt on a lane, and shuts out every earlier one.
func (r RuleRun) Enter(ctx context.Context, number int) (*Lane, error) {
	lane := &Lane{RuleRun: r, Number: number}
	err := r.write(ctx, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `
			UPDATE ebb.rule_run SET fences[$3] = fences[$3] + 1, lease_until = now() + $4
			WHERE run = $1 AND rule = $2 AND status = 'running' RETURNING fences[$3]`,
			r.Run, r.Rule, number, leaseTerm).Scan(&lane.fence)
	})
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, ErrStopped
	}
	return lane, err
}

// Counts is what one transaction adds to its rule's record.
type Counts struct {
	// Done has, for each table, the rows that were removed or redacted.
	Done       []int64
	Tombstones int64
	Unlinked   int64
	Kept       job.Kept
	// Missed asks for another pass, because a due row moved away from the cursor.
	Missed bool
	// Copied means that the transaction copied rows, which is progress although no count shows it.
	Copied bool
	// Cost is how long the work should take at the rule's pace, and Limit names the limit that says so.
	Cost  time.Duration
	Limit string
}

const fenceSQL = `
	UPDATE ebb.rule_run SET lease_until = clock_timestamp() + $5,
		deleted = ARRAY(SELECT before + coalesce(more, 0) FROM unnest(deleted, $6::bigint[]) AS u(before, more)),
		tombstones = tombstones + $7, kept_held = kept_held + $8, kept_referenced = kept_referenced + $9,
		kept_unless = kept_unless + $10, kept_busy = kept_busy + $11, kept_too_large = kept_too_large + $12,
		kept_newest = kept_newest + $17, kept_rejected = kept_rejected + $18, unlinked = unlinked + $19,
		missed = missed OR $13, paced_until = greatest(paced_until, now()) + $14,
		waiting = CASE WHEN greatest(paced_until, now()) + $14 > clock_timestamp() THEN $15 ELSE '' END,
		progressed_at = CASE WHEN $16 THEN clock_timestamp() ELSE progressed_at END,
		idle_reports = CASE WHEN $16 THEN 0 ELSE idle_reports END
	WHERE run = $1 AND rule = $2 AND status = 'running' AND fences[$3] = $4
		AND NOT paused AND coalesce(closes_at > clock_timestamp(), true)
	RETURNING greatest(paced_until - clock_timestamp(), '0'), (deleted[1] > max_rows) IS TRUE, coalesce(max_rows, 0), tables[1],
		(deleted[1] > brake_limit) IS TRUE`

// errFenceShut stands for any reason why the fence refused a transaction.
var errFenceShut = errors.New("the fence is shut")

// Record passes the fence and adds counts, in the transaction that did the work. The row lock
// that it takes holds the fence until the commit. It returns how long to pause to keep the pace.
func (l *Lane) Record(ctx context.Context, tx pgx.Tx, counts Counts) (pause time.Duration, err error) {
	err = scanFence(tx.QueryRow(ctx, fenceSQL, l.fenceArgs(counts)...), &pause)
	if errors.Is(err, errFenceShut) {
		return 0, l.refusal(ctx, tx)
	}
	return pause, err
}

// RecordLater is Record for a statement that waits in a pipeline. The transaction's error needs ExplainRefusal.
func (l *Lane) RecordLater(tx *postgres.Pipeline, counts Counts, pause *time.Duration) {
	tx.LaterPrepared(fenceSQL, l.fenceArgs(counts)...).QueryRow(func(row pgx.Row) error { return scanFence(row, pause) })
}

// ExplainRefusal says why the fence was shut, if that is the error.
func (l *Lane) ExplainRefusal(ctx context.Context, err error) error {
	if errors.Is(err, errFenceShut) {
		return l.refusal(ctx, l.pool)
	}
	return err
}

func (l *Lane) fenceArgs(counts Counts) []any {
	kept := counts.Kept
	progressed := counts.Copied || kept.Total() > 0 || slices.ContainsFunc(counts.Done, func(n int64) bool { return n > 0 })
	return []any{
		l.Run, l.Rule, l.Number, l.fence, leaseTerm, counts.Done, counts.Tombstones,
		kept.Held, kept.Referenced, kept.Unless, kept.Busy, kept.TooLarge, counts.Missed, counts.Cost, counts.Limit, progressed,
		kept.Newest, kept.Rejected, counts.Unlinked,
	}
}

func scanFence(row pgx.Row, pause *time.Duration) error {
	var overLimit, braked bool
	var limit int64
	var table string
	err := row.Scan(pause, &overLimit, &limit, &table, &braked)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return errFenceShut
	case overLimit:
		return fmt.Errorf("more than max_rows (%d) rows of %s came due during the run, so it stopped short of that: "+
			"check the rule with ebb plan, then raise max_rows", limit, table)
	case braked:
		return Unfinished(fmt.Sprintf("the brake holds: far more units of %s came due during the run than were due at its start, so it stopped short of them: "+
			"check the rule with ebb plan, then run again", table))
	}
	return err
}

// LimitUnits makes the fence refuse a transaction that would take the rule past this many removed units.
func (r RuleRun) LimitUnits(ctx context.Context, limit int64) error {
	_, err := r.exec(ctx, `UPDATE ebb.rule_run SET max_rows = $3 WHERE run = $1 AND rule = $2`, r.Run, r.Rule, limit)
	return err
}

// maxIdleReports leaves room for each lane of the widest rule to report twice on another's progress.
const maxIdleReports = 64

// ErrNoProgress fails a rule that would otherwise never end.
var ErrNoProgress = errors.New("the rule keeps finding more work, but no cursor and no count moves: " +
	"run again, and report this as a fault in ebb if it recurs")

// ReportMore records that the lane has more work. It returns ErrNoProgress once that has been
// said too often with no cursor and no count moving in between.
func (l *Lane) ReportMore(ctx context.Context) error {
	var reports int
	err := l.write(ctx, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `UPDATE ebb.rule_run SET idle_reports = idle_reports + 1 WHERE run = $1 AND rule = $2 RETURNING idle_reports`,
			l.Run, l.Rule).Scan(&reports)
	})
	if reports > maxIdleReports {
		return ErrNoProgress
	}
	return err
}

// Pass passes the fence in a transaction that adds no counts.
func (l *Lane) Pass(ctx context.Context, tx pgx.Tx) error {
	_, err := l.Record(ctx, tx, Counts{Copied: true})
	return err
}

// Owed is how long to wait until the work so far is paid for. It fails as the fence would, and so saves work that could not commit.
func (l *Lane) Owed(ctx context.Context) (pause time.Duration, err error) {
	err = l.pool.QueryRow(ctx, `
		SELECT greatest(paced_until - clock_timestamp(), '0') FROM ebb.rule_run
		WHERE run = $1 AND rule = $2 AND status = 'running' AND fences[$3] = $4 AND NOT paused AND coalesce(closes_at > clock_timestamp(), true)`,
		l.Run, l.Rule, l.Number, l.fence).Scan(&pause)
	if errors.Is(err, pgx.ErrNoRows) {
		err = l.refusal(ctx, l.pool)
	}
	return pause, err
}

// refusal says why the fence is shut.
func (l *Lane) refusal(ctx context.Context, db postgres.Querier) error {
	var running, latest, closed bool
	err := db.QueryRow(ctx, `
		SELECT status = 'running', fences[$3] = $4, coalesce(closes_at <= clock_timestamp(), false)
		FROM ebb.rule_run WHERE run = $1 AND rule = $2`, l.Run, l.Rule, l.Number, l.fence).Scan(&running, &latest, &closed)
	switch {
	case err == nil && !running:
		return ErrStopped
	case err != nil || !latest:
		return ErrFenced
	case closed:
		return ErrWindowClosed
	}
	return ErrPaused // or it was a moment ago
}

// Commit records counts and runs work behind the fence, in a transaction that removes no rows.
func (l *Lane) Commit(ctx context.Context, counts Counts, work func(pgx.Tx) error) error {
	return l.write(ctx, func(tx pgx.Tx) error {
		if _, err := l.Record(ctx, tx, counts); err != nil {
			return err
		}
		return work(tx)
	})
}
