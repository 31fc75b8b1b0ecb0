package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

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
	// Deleted has a count for each of the rule's tables, or is nil.
	Deleted    []int64
	Tombstones int64
	Kept       job.Kept
	// Missed asks for another pass, because a due row moved away from the cursor.
	Missed bool
	// Cost is how long the work should take at the rule's pace, and Limit names the limit that says so.
	Cost  time.Duration
	Limit string
}

// Record passes the fence and adds counts, in the transaction that did the work. The row lock
// that it takes holds the fence until the commit. It returns how long to pause to keep the pace.
func (l *Lane) Record(ctx context.Context, tx pgx.Tx, counts Counts) (pause time.Duration, err error) {
	kept := counts.Kept
	err = tx.QueryRow(ctx, `
		UPDATE ebb.rule_run SET lease_until = clock_timestamp() + $5,
			deleted = ARRAY(SELECT before + coalesce(more, 0) FROM unnest(deleted, $6::bigint[]) AS u(before, more)),
			tombstones = tombstones + $7, kept_held = kept_held + $8, kept_referenced = kept_referenced + $9,
			kept_unless = kept_unless + $10, kept_busy = kept_busy + $11, kept_too_large = kept_too_large + $12,
			missed = missed OR $13, paced_until = greatest(paced_until, now()) + $14,
			waiting = CASE WHEN greatest(paced_until, now()) + $14 > clock_timestamp() THEN $15 ELSE '' END
		WHERE run = $1 AND rule = $2 AND status = 'running' AND fences[$3] = $4
			AND NOT paused AND coalesce(closes_at > clock_timestamp(), true)
		RETURNING greatest(paced_until - clock_timestamp(), '0')`,
		l.Run, l.Rule, l.Number, l.fence, leaseTerm, counts.Deleted, counts.Tombstones,
		kept.Held, kept.Referenced, kept.Unless, kept.Busy, kept.TooLarge, counts.Missed, counts.Cost, counts.Limit).Scan(&pause)
	if !errors.Is(err, pgx.ErrNoRows) {
		return pause, err
	}
	return 0, l.refusal(ctx, tx)
}

// refusal says why the fence is shut.
func (l *Lane) refusal(ctx context.Context, tx pgx.Tx) error {
	var running, latest, closed bool
	err := tx.QueryRow(ctx, `
		SELECT status = 'running', fences[$3] = $4, coalesce(closes_at <= clock_timestamp(), false)
		FROM ebb.rule_run WHERE run = $1 AND rule = $2`, l.Run, l.Rule, l.Number, l.fence).Scan(&running, &latest, &closed)
	switch {
	case err == nil && !running:
		return ErrStopped
	case err != nil || !latest:
		return ErrFenced
	case closed:
		return errWindowClosed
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
