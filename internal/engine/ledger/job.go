package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// Kind is a kind of job other than the rules. Such a job is a run with one entry in place of a rule,
// and so has a rule's lease, fence, pause, window, pace and counts.
type Kind struct {
	// Name is the entry's action, and Job is what ebb runs lists.
	Name, Job string
	// Counts says what the entry's one count is of.
	Counts string
	// Alone gives all jobs of the kind one lease.
	Alone bool
}

// The kinds whose fences the ledger's own changes shut.
var (
	// Two erasures would discard each other's copies of a segment.
	ErasureKind = Kind{Name: "erasure", Job: job.EraseJob, Counts: "erased rows", Alone: true}
	RestoreKind = Kind{Name: "restore", Job: job.RestoreJob, Counts: "removed rows"}
)

// KindRules is the kind of a run that applies the policy's rules.
const KindRules = "rules"

// Origin says who asks for a job, and on what terms.
type Origin struct {
	// Execution is the same for each attempt at the job.
	WorkflowID, Execution string
	StartedBy, TaskQueue  string
	// Window is how long the job may work. Zero: as long as it takes.
	Window time.Duration
	// Parent is the run of rules that the job follows, or 0.
	Parent int64
}

// Stopped says that a job was ended from outside, as by ebb cancel or its window.
type Stopped struct {
	Status job.Status
	Reason string
}

func (s Stopped) Error() string { return s.Reason }

func (s Stopped) Unwrap() error { return Unfinished(s.Reason) }

// BeginJob returns the entry of the execution's open run, and begins one if there is none. The token names the request, or is "".
// A new run ends the others of its token. It is paused if one of those is, or its parent.
// BeginJob returns Stopped if the execution or its parent was cancelled, or is past its window.
func (l *Ledger) BeginJob(ctx context.Context, kind Kind, token string, from Origin, p *policy.Policy) (entry RuleRun, err error) {
	entry.database = l.database
	err = l.write(ctx, func(tx pgx.Tx) error {
		// Apply takes this lock too, and so do the changes that a new run must not miss.
		if _, err := lockApplied(ctx, tx, from.TaskQueue); err != nil {
			return err
		}
		err := tx.QueryRow(ctx, `SELECT run, rule FROM ebb.run JOIN ebb.rule_run ON run = id WHERE execution = $1 AND run.ended_at IS NULL`,
			from.Execution).Scan(&entry.Run, &entry.Rule)
		if !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
		var cancelled, paused, closed bool
		var closesAt *time.Time
		err = tx.QueryRow(ctx, `
			SELECT coalesce(bool_or(cancelled), false), coalesce(bool_or(paused), false), min(closes_at), (min(closes_at) <= now()) IS TRUE
			FROM ebb.run LEFT JOIN ebb.rule_run ON run = id WHERE execution = $1 OR id = $2`, from.Execution, from.Parent).Scan(&cancelled, &paused, &closesAt, &closed)
		switch {
		case err != nil:
			return err
		case cancelled:
			return Stopped{job.StatusCancelled, "the run was cancelled"}
		case closed:
			return Stopped{job.StatusUnfinished, string(ErrWindowClosed)}
		}
		// An earlier attempt's run may have been taken over, and keeps its place in the history.
		if _, err := tx.Exec(ctx, `UPDATE ebb.run SET execution = execution || '/' || id WHERE execution = $1`, from.Execution); err != nil {
			return err
		}
		err = tx.QueryRow(ctx, `
			INSERT INTO ebb.run (job, kind, token, parent, workflow_id, execution, started_by, task_queue, policy_hash, edition, as_of)
			VALUES ($1, $2, $3, nullif($4::bigint, 0), $5, $6, $7, $8, $9, $10, now()) RETURNING id`,
			kind.Job, kind.Name, token, from.Parent, from.WorkflowID, from.Execution, from.StartedBy, from.TaskQueue, p.Hash, p.Edition).Scan(&entry.Run)
		if err != nil {
			return err
		}
		// No rule's name has brackets.
		err = tx.QueryRow(ctx, `
			INSERT INTO ebb.rule_run (run, rule, position, action, cutoff, fences, tables, deleted, closes_at, paused)
			VALUES ($1, '(' || concat_ws(' ', $2::text, CASE WHEN NOT $3 THEN $1::bigint END) || ')', 0, $2, now(), '{0}', ARRAY[$4::text], '{0}',
				coalesce($5, now() + nullif($6::interval, '0')), $7 OR EXISTS (
					SELECT FROM ebb.run JOIN ebb.rule_run ON run = id WHERE `+openJob+` AND token = nullif($8, '') AND paused))
			RETURNING rule`, entry.Run, kind.Name, kind.Alone, kind.Counts, closesAt, from.Window, paused, token).Scan(&entry.Rule)
		if err != nil {
			return err
		}
		return endJobs(ctx, tx, job.StatusUnfinished, takenOverBy(entry.Run), `token = nullif($1, '') AND id <> $2`, token, entry.Run)
	})
	return entry, err
}

// openJob is true of an ebb.run that is no run of rules, and has not ended.
const openJob = `run.kind <> 'rules' AND run.ended_at IS NULL`

// endJobs ends the open jobs for which a condition holds.
func endJobs(ctx context.Context, tx pgx.Tx, status job.Status, reason, which string, args ...any) error {
	rows, _ := tx.Query(ctx, `SELECT id FROM ebb.run WHERE `+openJob+` AND `+which+` ORDER BY id`, args...)
	open, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	for i := 0; err == nil && i < len(open); i++ {
		err = endRun(ctx, tx, open[i], status, reason)
	}
	return err
}

// fenceJobs shuts out the attempts at the open jobs for which a condition holds. The next attempts see this transaction's changes.
func fenceJobs(ctx context.Context, tx pgx.Tx, which string, args ...any) error {
	_, err := tx.Exec(ctx, `UPDATE ebb.rule_run SET fences[1] = fences[1] + 1 WHERE run IN (SELECT id FROM ebb.run WHERE `+openJob+` AND `+which+`)`, args...)
	return err
}

// cancelFamily keeps any further job from following a run or its parent, and ends those that are open. A cancelled request is over for good.
func cancelFamily(ctx context.Context, tx pgx.Tx, run int64, reason string) error {
	if _, err := lockApplied(ctx, tx, ""); err != nil {
		return err
	}
	var kind, token string
	if err := tx.QueryRow(ctx, `SELECT coalesce(min(kind), ''), coalesce(min(token), '') FROM ebb.run WHERE id = $1`, run).Scan(&kind, &token); err != nil {
		return err
	}
	if kind == RestoreKind.Name {
		if err := endRestore(ctx, tx, token, job.StatusCancelled, reason); err != nil {
			return err
		}
	}
	if err := endReshape(ctx, tx, token, job.StatusCancelled, reason); err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, `UPDATE ebb.run SET cancelled = true WHERE id IN ($1, (SELECT parent FROM ebb.run WHERE id = $1))`, run); err != nil {
		return err
	}
	return endJobs(ctx, tx, job.StatusCancelled, reason, `parent = $1`, run)
}

// OpenJobsAfter lists the open jobs that follow a run of rules.
func (l *Ledger) OpenJobsAfter(ctx context.Context, parent int64) ([]Summary, error) {
	return l.summaries(ctx, `WHERE `+openJob+` AND parent = $2 ORDER BY id`, parent)
}

// EndExecution ends the open job that a workflow began, if there is one.
func (l *Ledger) EndExecution(ctx context.Context, execution string, status job.Status, reason string) error {
	return l.write(ctx, func(tx pgx.Tx) error { return endJobs(ctx, tx, status, reason, `execution = $1`, execution) })
}

// WaitReason says what the open job for a request waits for, or is "".
func (l *Ledger) WaitReason(ctx context.Context, token string) (reason string, err error) {
	err = l.pool.QueryRow(ctx, `SELECT coalesce(max(waiting), '') FROM ebb.run JOIN ebb.rule_run ON run = id WHERE `+openJob+` AND token = $1`, token).Scan(&reason)
	return reason, err
}
