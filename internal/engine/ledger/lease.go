package ledger

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// leaseTerm outlasts the gap in which Temporal notices a dead worker and hands its work to another.
const leaseTerm = 15 * time.Second

// ErrStopped means that the rule's part in the run is over: it was cancelled, or another run took it.
var ErrStopped = errors.New("the rule is no longer running")

// Unfinished is the reason why a rule leaves due rows for the next run although nothing is wrong with it.
type Unfinished string

func (u Unfinished) Error() string { return string(u) }

// RuleRun is one rule in one run.
type RuleRun struct {
	database
	Run  int64
	Rule string
}

// Ledger is the one that the rule is in.
func (r RuleRun) Ledger() *Ledger { return New(r.pool) }

// RuleRun returns the handle of one rule in one run.
func (l *Ledger) RuleRun(run int64, rule string) RuleRun {
	return RuleRun{database: l.database, Run: run, Rule: rule}
}

// Label names the rule in metrics. All jobs of one kind share a label.
func (r RuleRun) Label() string {
	if kind, _, numbered := strings.Cut(r.Rule, " "); numbered && strings.HasPrefix(kind, "(") {
		return kind + ")"
	}
	return r.Rule
}

// State reads the rule's state.
func (r RuleRun) State(ctx context.Context) (RuleState, error) {
	rows, _ := r.pool.Query(ctx, `SELECT `+stateColumns+` FROM ebb.rule_run WHERE run = $1 AND rule = $2`, r.Run, r.Rule)
	return pgx.CollectOneRow(rows, scanState)
}

// Acquire takes the rule's lease. If another run has it, Acquire watches: a lease that is renewed
// is in use, and one that expires was abandoned and is taken over.
func (r RuleRun) Acquire(ctx context.Context) error {
	var watched time.Time
	for {
		var holder int64
		var until time.Time
		err := r.write(ctx, func(tx pgx.Tx) (err error) {
			holder, until, err = r.tryAcquire(ctx, tx)
			return err
		})
		switch {
		case postgres.Code(err) == pgerrcode.UniqueViolation:
			continue // another run was a moment faster
		case err != nil || holder == r.Run:
			return err
		case holder == 0:
			return ErrStopped
		case watched.IsZero():
			watched = until
			r.SetWaitReason(ctx, fmt.Sprintf("waiting to see whether run %d, which has this rule, is still alive", holder))
		case !until.Equal(watched):
			return Unfinished(fmt.Sprintf("run %d is working on this rule: run again when it has ended", holder))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// tryAcquire returns the run that has the lease, or 0 if the rule is over for this run.
func (r RuleRun) tryAcquire(ctx context.Context, tx pgx.Tx) (holder int64, until time.Time, err error) {
	// A rule with nothing due never comes to the fence, and would otherwise start after the window.
	if err := r.endAfterWindow(ctx, tx); err != nil {
		return 0, until, err
	}
	if err := abandon(ctx, tx, r.Run, `rule = $2`, r.Rule); err != nil {
		return 0, until, err
	}
	err = tx.QueryRow(ctx, `SELECT run, lease_until FROM ebb.rule_run WHERE rule = $1 AND status = 'running'`, r.Rule).Scan(&holder, &until)
	if !errors.Is(err, pgx.ErrNoRows) {
		return holder, until, err
	}
	tag, err := tx.Exec(ctx, `
		UPDATE ebb.rule_run SET status = 'running', lease_until = now() + $3, started_at = now(), waiting = ''
		WHERE run = $1 AND rule = $2 AND status = 'pending'`, r.Run, r.Rule, leaseTerm)
	if err == nil && tag.RowsAffected() == 0 {
		return 0, until, nil
	}
	return r.Run, until, err
}

// AbandonLost ends what Acquire would never take over: the expired leases on rules that the policy no longer
// has, and the runs that stalled while they had no lease.
func (l *Ledger) AbandonLost(ctx context.Context, run int64, known []string) error {
	return l.write(ctx, func(tx pgx.Tx) error {
		if err := abandon(ctx, tx, run, `rule <> ALL($2::text[]) AND NOT (paused AND starts_with(rule, '('))`, known); err != nil {
			return err
		}
		return abandonBetweenRules(ctx, tx, run, known)
	})
}

// abandonBetweenRules ends the earlier runs that have stalled between two rules, if the successor has all the rules that they have left.
func abandonBetweenRules(ctx context.Context, tx pgx.Tx, successor int64, known []string) error {
	rows, _ := tx.Query(ctx, `
		SELECT id FROM ebb.run lost WHERE ended_at IS NULL AND id < $1 AND started_at + $3 < now() AND NOT EXISTS (
			SELECT FROM ebb.rule_run r WHERE r.run = lost.id AND (r.status = 'running' OR r.lease_until >= now() OR r.status = 'pending' AND (
				r.paused OR r.rule = ANY($2) AND NOT EXISTS (SELECT FROM ebb.rule_run own WHERE own.run = $1 AND own.rule = r.rule))))
		ORDER BY id`, successor, known, leaseTerm)
	lost, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	for i := 0; err == nil && i < len(lost); i++ {
		err = endRun(ctx, tx, lost[i], job.StatusUnfinished, abandonedTo(successor))
	}
	return err
}

const takenOver = "run %d took over"

func takenOverBy(successor int64) string { return fmt.Sprintf(takenOver, successor) }

func abandonedTo(successor int64) string {
	return takenOverBy(successor) + " from a worker that went away"
}

// TakenOver reports whether another run has the work now.
func (s Stopped) TakenOver() bool {
	_, err := fmt.Sscanf(s.Reason, takenOver, new(int64))
	return err == nil
}

// abandon ends other runs' expired leases on some rules, and each such run that has no live lease left.
func abandon[Rules string | []string](ctx context.Context, tx pgx.Tx, successor int64, which string, rules Rules) error {
	reason := abandonedTo(successor)
	rows, _ := tx.Query(ctx, `
		UPDATE ebb.rule_run lost SET status = 'unfinished', reason = $3, waiting = '', ended_at = now()
		WHERE `+which+` AND run <> $1 AND status = 'running' AND lease_until < now()
		RETURNING run, NOT EXISTS (SELECT FROM ebb.rule_run WHERE run = lost.run AND status = 'running' AND lease_until >= now())`,
		successor, rules, reason)
	lost, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct {
		Run  int64
		Dead bool
	}])
	for i := 0; err == nil && i < len(lost); i++ {
		if lost[i].Dead {
			err = endRun(ctx, tx, lost[i].Run, job.StatusUnfinished, reason)
		}
	}
	return err
}

// Renew extends the lease, if the rule has it, and returns the rule's state. It ends a run whose
// window has closed, since a rule that is waiting does not come to the fence.
func (r RuleRun) Renew(ctx context.Context) (state RuleState, err error) {
	err = r.write(ctx, func(tx pgx.Tx) error {
		if err := r.endAfterWindow(ctx, tx); err != nil {
			return err
		}
		rows, _ := tx.Query(ctx, `
			UPDATE ebb.rule_run SET lease_until = now() + $3, waiting = CASE WHEN paused AND ended_at IS NULL THEN $4 ELSE waiting END
			WHERE run = $1 AND rule = $2 RETURNING `+stateColumns, r.Run, r.Rule, leaseTerm, pausedText)
		state, err = pgx.CollectOneRow(rows, scanState)
		return err
	})
	return state, err
}

// SetWaitReason shows why no row is going, until the next batch commits. It is only a courtesy, so it cannot fail.
func (r RuleRun) SetWaitReason(ctx context.Context, waiting string) {
	_, _ = r.exec(ctx, `UPDATE ebb.rule_run SET waiting = $3 WHERE run = $1 AND rule = $2 AND ended_at IS NULL AND NOT paused`, r.Run, r.Rule, waiting)
}

// Note adds a line to the rule's report, once.
func (r RuleRun) Note(ctx context.Context, note string) error {
	return r.write(ctx, func(tx pgx.Tx) error { return r.NoteIn(ctx, tx, note) })
}

// NoteIn is Note within the caller's transaction.
func (r RuleRun) NoteIn(ctx context.Context, tx pgx.Tx, note string) error {
	_, err := tx.Exec(ctx, `UPDATE ebb.rule_run SET notes = notes || $3::text WHERE run = $1 AND rule = $2 AND $3 <> ALL(notes)`, r.Run, r.Rule, note)
	return err
}

// Close ends the rule and frees its lease, unless it has ended already.
func (r RuleRun) Close(ctx context.Context, status job.Status, reason string) error {
	_, err := r.exec(ctx, `
		UPDATE ebb.rule_run SET status = $3, reason = $4, waiting = '', ended_at = now()
		WHERE run = $1 AND rule = $2 AND ended_at IS NULL`, r.Run, r.Rule, status, reason)
	return err
}
