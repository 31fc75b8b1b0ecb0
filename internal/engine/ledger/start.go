package ledger

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/job"
)

// FailedStart is a run that ended before it had any rule.
type FailedStart struct {
	Run       int64     `json:"run"`
	At        time.Time `json:"at"`
	StartedBy string    `json:"started_by"`
	Reason    string    `json:"reason"`
	// Rules names the rules that it was asked for. Nil means all.
	Rules []string `json:"rules,omitempty"`
}

// FailStart records a run that could not start. If an earlier attempt has recorded the run, it ends that instead.
func (l *Ledger) FailStart(ctx context.Context, run Run, rules []string, reason string) error {
	return l.write(ctx, func(tx pgx.Tx) error {
		var open bool
		err := tx.QueryRow(ctx, `
			INSERT INTO ebb.run (job, workflow_id, execution, started_by, policy_hash, task_queue, asked_rules, start_failure, status, as_of, ended_at)
			VALUES ($1, $2, $3, $4, $5, $6, nullif($7::text[], '{}'), $8, 'failed', now(), now())
			ON CONFLICT (execution) DO UPDATE SET execution = excluded.execution RETURNING id, ended_at IS NULL`,
			run.Job, run.WorkflowID, run.Execution, run.StartedBy, run.PolicyHash, run.TaskQueue, rules, reason).Scan(&run.ID, &open)
		if err != nil || !open {
			return err
		}
		return endRun(ctx, tx, run.ID, job.StatusFailed, reason)
	})
}

const failedStartSQL = `SELECT id, started_at, started_by, start_failure, asked_rules FROM ebb.run WHERE start_failure IS NOT NULL `

// FailedStarts lists the failed starts since a run last began, newest first.
func (l *Ledger) FailedStarts(ctx context.Context) ([]FailedStart, error) {
	rows, _ := l.pool.Query(ctx, failedStartSQL+`
		AND id > (SELECT coalesce(max(id), 0) FROM ebb.run WHERE start_failure IS NULL AND kind = 'rules') ORDER BY id DESC LIMIT $1`, historyRuns)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[FailedStart])
}

// FailedStartOf returns the latest failed start that was to cover the rule, or nil if a run has had the rule since.
func (l *Ledger) FailedStartOf(ctx context.Context, rule, template string) (*FailedStart, error) {
	rows, _ := l.pool.Query(ctx, failedStartSQL+`
		AND coalesce(asked_rules && ARRAY[$1, $2], true) AND id > (SELECT coalesce(max(run), 0) FROM ebb.rule_run WHERE rule = $1) ORDER BY id DESC LIMIT 1`, rule, template)
	found, err := pgx.CollectRows(rows, pgx.RowToAddrOfStructByPos[FailedStart])
	if len(found) == 0 {
		return nil, err
	}
	return found[0], err
}

// Idle is a running rule and the time since it last moved a cursor or a count.
type Idle struct {
	Run     int64
	Rule    string
	Seconds float64
}

// IdleRules lists the running rules. Time in a pause, at the rule's pace, or in a vacuum or a reindex is not idle.
func (l *Ledger) IdleRules(ctx context.Context) ([]Idle, error) {
	rows, _ := l.pool.Query(ctx, `
		SELECT run, rule, CASE WHEN paused OR lease_until > now() AND waiting ~ '^(vacuuming|reindexing) ' THEN 0
			ELSE greatest(0, round(extract(epoch FROM now() - greatest(started_at, progressed_at, paced_until)))) END::float8
		FROM ebb.rule_run WHERE status = 'running' AND NOT starts_with(rule, '(')`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Idle])
}
