package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/job"
)

// ErrPaused means that the fence is shut until the run is resumed. The work may then be repeated.
var ErrPaused = errors.New("the run is paused")

// ErrWindowClosed ends a run that has used up its time.
const ErrWindowClosed Unfinished = "the window closed: the next run carries on"

const pausedText = "paused: ebb resume carries on"

// Pause shuts the fence of each of a run's open rules. Once it returns, no further batch commits.
func (l *Ledger) Pause(ctx context.Context, run int64) error {
	_, err := l.exec(ctx, `UPDATE ebb.rule_run SET paused = true, waiting = $2 WHERE run = $1 AND ended_at IS NULL`, run, pausedText)
	return err
}

// Resume undoes Pause. It counts as progress, so that the pause does not show as a stall.
func (l *Ledger) Resume(ctx context.Context, run int64) error {
	_, err := l.exec(ctx, `UPDATE ebb.rule_run SET paused = false, waiting = '', progressed_at = now() WHERE run = $1 AND paused`, run)
	return err
}

// Paused reports whether the rule is open and paused.
func (r RuleRun) Paused(ctx context.Context) (paused bool, err error) {
	err = r.pool.QueryRow(ctx, `SELECT paused AND ended_at IS NULL FROM ebb.rule_run WHERE run = $1 AND rule = $2`, r.Run, r.Rule).Scan(&paused)
	return paused, err
}

// Over ends the run if its window has closed, and reports whether it has ended, for that or any other reason.
func (l *Ledger) Over(ctx context.Context, run int64) (over bool, err error) {
	err = l.write(ctx, func(tx pgx.Tx) error {
		if err := (RuleRun{Run: run}).endAfterWindow(ctx, tx); err != nil {
			return err
		}
		return tx.QueryRow(ctx, `SELECT ended_at IS NOT NULL FROM ebb.run WHERE id = $1`, run).Scan(&over)
	})
	return over, err
}

func (r RuleRun) endAfterWindow(ctx context.Context, tx pgx.Tx) error {
	var closed bool
	err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM ebb.rule_run WHERE run = $1 AND ended_at IS NULL AND closes_at <= now())`, r.Run).Scan(&closed)
	if err != nil || !closed {
		return err
	}
	return endRun(ctx, tx, r.Run, job.StatusUnfinished, string(ErrWindowClosed))
}

// WindowLeft is the time until the run's window closes, if it has one.
func (l *Ledger) WindowLeft(ctx context.Context, run int64) (left time.Duration, limited bool, err error) {
	err = l.pool.QueryRow(ctx, `SELECT coalesce(min(closes_at) - now(), '0'), count(closes_at) > 0 FROM ebb.rule_run WHERE run = $1`, run).Scan(&left, &limited)
	return left, limited, err
}
