package ledger

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/job"
)

// ErrPaused means that the fence is shut until the run is resumed. The work may then be repeated.
var ErrPaused = errors.New("the run is paused")

// ErrWindowClosed ends a run that has used up its time.
const ErrWindowClosed Unfinished = "the window closed: the next run carries on"

const pausedText = "paused: ebb resume carries on"

// Pause shuts the fence of each of a run's open rules, and of the jobs that follow them. Once it returns, no further batch commits.
func (l *Ledger) Pause(ctx context.Context, run int64) error {
	return l.write(ctx, func(tx pgx.Tx) error {
		// A job that begins now either finds its parent paused, or is found here.
		if _, err := lockApplied(ctx, tx, ""); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `
			UPDATE ebb.rule_run r SET paused = true, waiting = CASE WHEN r.ended_at IS NULL THEN $2 ELSE '' END FROM ebb.run
			WHERE run.id = r.run AND (`+inFamily+`) AND (r.ended_at IS NULL OR following AND run.ended_at IS NOT NULL)`, run, pausedText)
		return err
	})
}

// inFamily is true of the run $1, of the one that it follows, and of those that follow it.
const inFamily = `run.id = $1 OR run.parent = $1 AND run.ended_at IS NULL OR run.id = (SELECT parent FROM ebb.run WHERE id = $1)`

// Resume undoes Pause. It counts as progress, so that the pause does not show as a stall.
func (l *Ledger) Resume(ctx context.Context, run int64) error {
	_, err := l.exec(ctx, `
		UPDATE ebb.rule_run r SET paused = false, waiting = '', progressed_at = now() FROM ebb.run WHERE run.id = r.run AND (`+inFamily+`) AND paused`, run)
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

// Between lists the runs whose rules have ended, and whose next follow-up is about to begin. One whose workflow has gone drops out after a while.
func (l *Ledger) Between(ctx context.Context) ([]Summary, error) {
	return l.summaries(ctx, `WHERE id IN (
		SELECT id FROM ebb.run r WHERE following AND NOT cancelled AND (
			SELECT bool_and(ended_at IS NOT NULL) AND max(ended_at) > now() - interval '10 minutes' FROM ebb.run family WHERE family.id >= r.id AND r.id IN (family.id, family.parent)))
		ORDER BY id`)
}

// EndFollowing records that no further job follows a run.
func (l *Ledger) EndFollowing(ctx context.Context, run int64) error {
	_, err := l.exec(ctx, `UPDATE ebb.run SET following = false WHERE id = $1`, run)
	return err
}

// OpenJob returns an open job of a kind, or nil. One that is paused comes first.
func (l *Ledger) OpenJob(ctx context.Context, kind Kind, except string) (*Summary, error) {
	open, err := l.summaries(ctx, `WHERE `+openJob+` AND kind = $2 AND execution <> $3 ORDER BY id`, kind.Name, except)
	open = slices.DeleteFunc(open, func(s Summary) bool { return s.Status != StatusPaused && s.Status != job.StatusRunning })
	if len(open) == 0 {
		return nil, err
	}
	return &open[max(0, slices.IndexFunc(open, func(s Summary) bool { return s.Status == StatusPaused }))], err
}
