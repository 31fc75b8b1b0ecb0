// Package ledger keeps runs, leases, cursors, counts, segments and holds in the target database.
// It is the truth about a run: Temporal only drives it.
package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// statementTimeout bounds the ledger's own statements, which touch a few rows each.
const statementTimeout = 30 * time.Second

// ErrNoRun means that this database's ledger does not have the run.
var ErrNoRun = errors.New("the ledger has no such run")

// Run is one execution of a job.
type Run struct {
	ID         int64
	Job        string
	WorkflowID string
	// Execution is Temporal's ID of the execution that began the run. No other ledger has it.
	Execution  string
	StartedBy  string
	PolicyHash string
	AsOf       time.Time
	Status     job.Status
	TaskQueue  string
	// SearchPath decides what the policy's bare names mean. It is nil in a run of release 0.1.
	SearchPath []string
	// StartFailure says why the run could not start, or is "".
	StartFailure string
}

const runColumns = `id, job, workflow_id, execution, started_by, policy_hash, as_of, status, task_queue, search_path, coalesce(start_failure, '')`

// Entry describes one rule of a new run.
type Entry struct {
	Rule   string
	Action string
	Cutoff time.Time
	Lanes  int
	Tables []string
	// Template and Schema are "" in a rule that no template made.
	Template, Schema string
	// TombstoneTable is "" in a rule without tombstones.
	TombstoneTable string
	// Window is how long the run may remove rows. Zero: as long as it takes.
	Window time.Duration
	// Failure says why the rule fails without being tried, or is "".
	Failure string
}

// Begin records a run and issues its ID. Repeating it for one execution returns the same run.
// It returns Superseded if a later policy has been applied.
func (l *Ledger) Begin(ctx context.Context, run Run, p *policy.Policy, rules []Entry) (Run, error) {
	err := l.write(ctx, func(tx pgx.Tx) error {
		// This takes Apply's lock, so Apply either comes first or sees the run.
		if err := use(ctx, tx, run.TaskQueue, p); err != nil {
			return err
		}
		err := tx.QueryRow(ctx, `
			INSERT INTO ebb.run (job, workflow_id, execution, started_by, policy_hash, as_of, task_queue, edition, search_path, following)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, true)
			ON CONFLICT (execution) DO NOTHING RETURNING id`,
			run.Job, run.WorkflowID, run.Execution, run.StartedBy, run.PolicyHash, run.AsOf, run.TaskQueue, p.Edition, run.SearchPath).Scan(&run.ID)
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		}
		if err != nil {
			return err
		}
		if p.Archive.URL != "" {
			if err := addEvent(ctx, tx, Event{Kind: EventRun, Run: run.ID, Cause: CauseOf(run.StartedBy, run.TaskQueue, p)}); err != nil {
				return err
			}
		}
		var batch pgx.Batch
		for i, rule := range rules {
			batch.Queue(`
				INSERT INTO ebb.rule_run (run, rule, position, action, cutoff, fences, tables, deleted, tombstone_table, closes_at, template, tenant)
				VALUES ($1, $2, $3, $4, $5, $6, $7, $8, nullif($9, ''), now() + nullif($10::interval, '0'), $11, $12)`,
				run.ID, rule.Rule, i, rule.Action, rule.Cutoff, make([]int64, rule.Lanes),
				rule.Tables, make([]int64, len(rule.Tables)), rule.TombstoneTable, rule.Window, rule.Template, rule.Schema)
			if rule.Failure != "" {
				batch.Queue(`UPDATE ebb.rule_run SET status = 'failed', reason = $3, ended_at = now() WHERE run = $1 AND rule = $2`,
					run.ID, rule.Rule, rule.Failure)
			}
		}
		return tx.SendBatch(ctx, &batch).Close()
	})
	if err != nil {
		return run, err
	}
	return l.Find(ctx, run.Execution)
}

// Find returns the run that an execution began, or ErrNoRun.
func (l *Ledger) Find(ctx context.Context, execution string) (Run, error) {
	return l.oneRun(ctx, `SELECT `+runColumns+` FROM ebb.run WHERE execution = $1`, execution)
}

// Get returns a run by its ID, or ErrNoRun.
func (l *Ledger) Get(ctx context.Context, id int64) (Run, error) {
	return l.oneRun(ctx, `SELECT `+runColumns+` FROM ebb.run WHERE id = $1`, id)
}

func (l *Ledger) oneRun(ctx context.Context, sql string, args ...any) (Run, error) {
	rows, _ := l.pool.Query(ctx, sql, args...)
	run, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[Run])
	if errors.Is(err, pgx.ErrNoRows) {
		return run, ErrNoRun
	}
	run.AsOf = run.AsOf.UTC()
	return run, err
}

// OpenRuns lists the runs of rules that have not ended, oldest first.
func (l *Ledger) OpenRuns(ctx context.Context) ([]Run, error) {
	rows, _ := l.pool.Query(ctx, `SELECT `+runColumns+` FROM ebb.run WHERE ended_at IS NULL AND kind = 'rules' ORDER BY id`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Run])
}

// End ends a run. Each rule that is still open gets the status and the reason. Once End returns,
// no further batch of the run commits.
func (l *Ledger) End(ctx context.Context, run int64, status job.Status, reason string) error {
	return l.write(ctx, func(tx pgx.Tx) error {
		if status == job.StatusCancelled {
			if err := cancelFamily(ctx, tx, run, reason); err != nil {
				return err
			}
		}
		return endRun(ctx, tx, run, status, reason)
	})
}

func endRun(ctx context.Context, tx pgx.Tx, run int64, status job.Status, reason string) error {
	var batch pgx.Batch
	batch.Queue(`UPDATE ebb.rule_run SET status = $2, reason = $3, waiting = '', ended_at = now() WHERE run = $1 AND ended_at IS NULL`,
		run, status, reason)
	batch.Queue(`DELETE FROM ebb.stretch WHERE run = $1`, run)
	// A run is as bad as its worst rule.
	batch.Queue(`
		UPDATE ebb.run SET ended_at = now(), status = coalesce((
			SELECT status FROM ebb.rule_run WHERE run = $1
			ORDER BY array_position('{failed,cancelled,unfinished,completed}'::text[], status) LIMIT 1), 'completed')
		WHERE id = $1 AND ended_at IS NULL`, run)
	return tx.SendBatch(ctx, &batch).Close()
}

// Identity tells this database from every other, a running copy of it included.
func Identity(ctx context.Context, db postgres.Querier) (identity string, err error) {
	err = db.QueryRow(ctx, `
		SELECT left(encode(sha256(textsend(concat_ws(' ', oid, datname, extract(epoch FROM pg_postmaster_start_time())))), 'hex'), 16)
		FROM pg_database WHERE datname = current_database()`).Scan(&identity)
	return identity, err
}
