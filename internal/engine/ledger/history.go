package ledger

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// The ledger forgets a run after historyAge, or once historyRuns later ones exist.
const (
	historyAge  = 400 * 24 * time.Hour
	historyRuns = 10_000
)

// The states that an open run shows in place of job.StatusRunning.
const (
	StatusPaused job.Status = "paused"
	// StatusStalled means that no worker has touched the run for a lease's term.
	StatusStalled job.Status = "stalled"
)

// Summary is one run in an overview.
type Summary struct {
	Run        int64      `json:"run"`
	Job        string     `json:"job"`
	Status     job.Status `json:"status"`
	StartedBy  string     `json:"started_by"`
	PolicyHash string     `json:"policy_hash"`
	WorkflowID string     `json:"workflow_id"`
	Execution  string     `json:"execution"`
	AsOf       time.Time  `json:"as_of"`
	StartedAt  time.Time  `json:"started_at"`
	EndedAt    *time.Time `json:"ended_at,omitempty"`
	// Seconds runs up to the end, or to the last sign of life.
	Seconds  float64 `json:"seconds"`
	Deleted  int64   `json:"deleted"`
	Archived int64   `json:"archived"`
	// Reason says why the run could not start.
	Reason string `json:"reason,omitempty"`
	// Kind is KindRules, or the name of another kind of job. Parent is the run of rules that such a job follows.
	Kind   string `json:"kind"`
	Parent int64  `json:"parent,omitempty"`
}

const summarySQL = `
	SELECT id, job, CASE WHEN ended_at IS NOT NULL THEN status WHEN rules.paused THEN 'paused'
			WHEN greatest(rules.lease_until, started_at + $1) < now() THEN 'stalled' ELSE status END,
		started_by, policy_hash, workflow_id, execution, as_of, started_at, ended_at,
		round(extract(epoch FROM coalesce(ended_at, greatest(rules.lease_until - $1, started_at)) - started_at), 3)::float8,
		coalesce(rules.deleted, 0), coalesce(rules.archived, 0), coalesce(start_failure, ''), kind, coalesce(parent, 0)
	FROM ebb.run, LATERAL (
		SELECT bool_or(paused AND r.ended_at IS NULL) AS paused, max(lease_until) AS lease_until,
			(sum(n) FILTER (WHERE action NOT IN ('redact', 'erase')))::bigint AS deleted, (sum(n) FILTER (WHERE action = 'archive'))::bigint AS archived
		FROM ebb.rule_run r, unnest(deleted) n WHERE r.run = id) rules `

func (l *Ledger) summaries(ctx context.Context, which string, args ...any) ([]Summary, error) {
	rows, _ := l.pool.Query(ctx, summarySQL+which, append([]any{leaseTerm}, args...)...)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Summary])
}

// Latest lists the latest runs, newest first.
func (l *Ledger) Latest(ctx context.Context, limit int) ([]Summary, error) {
	return l.summaries(ctx, `ORDER BY id DESC LIMIT $2`, limit)
}

// Unended lists the runs that are running, paused or stalled, oldest first.
func (l *Ledger) Unended(ctx context.Context) ([]Summary, error) {
	return l.summaries(ctx, `WHERE ended_at IS NULL ORDER BY id`)
}

// Summary returns one run, or ErrNoRun.
func (l *Ledger) Summary(ctx context.Context, id int64) (Summary, error) {
	found, err := l.summaries(ctx, `WHERE id = $2`, id)
	if err != nil {
		return Summary{}, err
	}
	if len(found) == 0 {
		return Summary{}, ErrNoRun
	}
	return found[0], nil
}

// Outcome is how one rule fared in one run that is over for it.
type Outcome struct {
	Run       int64      `json:"run"`
	Status    job.Status `json:"status"`
	Reason    string     `json:"reason,omitempty"`
	AsOf      time.Time  `json:"as_of"`
	StartedAt time.Time  `json:"started_at"`
	EndedAt   time.Time  `json:"ended_at"`
	// Units counts removed rows of the rule's own table, and Rows those of all its tables.
	Units int64 `json:"units"`
	Rows  int64 `json:"rows"`
	// Left estimates the due units that the run did not reach. It is nil if the run never counted.
	Left       *int64    `json:"left,omitempty"`
	TableBytes *int64    `json:"table_bytes,omitempty"`
	Kept       job.Kept  `json:"kept"`
	Bytes      job.Bytes `json:"bytes,omitzero"`
}

const outcomeSQL = `
	SELECT run, r.status, reason, as_of, run.started_at, r.ended_at, deleted[1], (SELECT sum(n) FROM unnest(deleted) n)::bigint,
		CASE WHEN r.status = 'completed' THEN 0
			WHEN pass > 0 THEN greatest(kept_busy + kept_too_large + kept_rejected, expected - deleted[1] - kept_held - kept_referenced - kept_unless - kept_newest) END,
		table_bytes, kept_held, kept_referenced, kept_unless, kept_no_age, kept_busy, kept_too_large, kept_newest, kept_rejected, ` + bytesColumns + `
	FROM ebb.rule_run r JOIN ebb.run ON run.id = r.run WHERE rule = $1 AND r.ended_at IS NOT NULL `

func scanOutcome(row pgx.CollectableRow) (o Outcome, err error) {
	err = row.Scan(&o.Run, &o.Status, &o.Reason, &o.AsOf, &o.StartedAt, &o.EndedAt, &o.Units, &o.Rows, &o.Left, &o.TableBytes,
		&o.Kept.Held, &o.Kept.Referenced, &o.Kept.Unless, &o.Kept.NoAge, &o.Kept.Busy, &o.Kept.TooLarge, &o.Kept.Newest, &o.Kept.Rejected,
		&o.Bytes.Removed, &o.Bytes.Freed, &o.Bytes.Archive)
	return o, err
}

// Outcomes lists a rule's latest outcomes, newest first.
func (l *Ledger) Outcomes(ctx context.Context, rule string, limit int) ([]Outcome, error) {
	rows, _ := l.pool.Query(ctx, outcomeSQL+`ORDER BY run DESC LIMIT $2`, rule, limit)
	return pgx.CollectRows(rows, scanOutcome)
}

// LastCompleted lists the latest runs that completed a rule, oldest first. There need be no ledger.
func LastCompleted(ctx context.Context, db postgres.Querier, rule string, limit int) ([]Outcome, error) {
	if exists, err := hasRuns(ctx, db); err != nil || !exists {
		return nil, err
	}
	rows, _ := db.Query(ctx, outcomeSQL+`AND r.status = 'completed' ORDER BY run DESC LIMIT $2`, rule, limit)
	outcomes, err := pgx.CollectRows(rows, scanOutcome)
	slices.Reverse(outcomes)
	return outcomes, err
}

// LastSuccess returns the latest run that completed the rule, or nil.
func (l *Ledger) LastSuccess(ctx context.Context, rule string) (*Outcome, error) {
	rows, _ := l.pool.Query(ctx, outcomeSQL+`AND r.status = 'completed' ORDER BY run DESC LIMIT 1`, rule)
	outcome, err := pgx.CollectOneRow(rows, scanOutcome)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return &outcome, err
}

// SegmentNote is a segment as a run's log shows it.
type SegmentNote struct {
	Segment string       `json:"segment"`
	Rule    string       `json:"rule"`
	State   SegmentState `json:"state"`
	Files   []string     `json:"files"`
}

// SegmentsOf lists the segments that a run wrote and did not discard.
func (l Inventory) SegmentsOf(ctx context.Context, run int64) ([]SegmentNote, error) {
	rows, _ := l.pool.Query(ctx, `SELECT name, rule, state, files FROM ebb.segment WHERE run = $1 AND state <> 'discarded' ORDER BY name`, run)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[SegmentNote])
}

// SizeSQL is the size on disk of the tables that a text array names, with their partitions and indexes.
func SizeSQL(tables string) string {
	return `(WITH RECURSIVE tree(oid) AS (
		SELECT to_regclass(name)::oid FROM unnest(` + tables + `) name
		UNION SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = tree.oid
	) SELECT sum(pg_total_relation_size(oid))::bigint FROM tree)`
}

// Tidy follows a run: it notes the size of the run's tables, and forgets old runs but for each rule's last success and those that lack their receipt.
func (l *Ledger) Tidy(ctx context.Context, run int64) error {
	return errors.Join(
		l.tryOnce(ctx, `UPDATE ebb.rule_run SET table_bytes = `+SizeSQL("tables")+` WHERE run = $1`, run),
		l.tryOnce(ctx, `
			DELETE FROM ebb.run WHERE id IN (
				SELECT id FROM ebb.run
				WHERE (started_at < now() - $2::interval OR id <= $1::bigint - $3::bigint AND ended_at IS NOT NULL) AND NOT EXISTS (
					SELECT FROM ebb.rule_run r WHERE r.run = id AND (lease_until > now() OR r.status = 'completed' AND NOT EXISTS (
						SELECT FROM ebb.rule_run later WHERE later.rule = r.rule AND later.run > r.run AND later.status = 'completed')))
					AND id NOT IN (SELECT run FROM ebb.event WHERE run IS NOT NULL)
				ORDER BY id LIMIT 1000)`, run, historyAge, historyRuns))
}

// tryOnce is for what the next run can do as well, and so waits for no lock.
func (l database) tryOnce(ctx context.Context, sql string, args ...any) error {
	return postgres.Write(ctx, l.pool, statementTimeout, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, sql, args...)
		return err
	})
}

// LastEnd is when one of the latest runs last ended. It changes whenever a run ends.
func (l *Ledger) LastEnd(ctx context.Context) (ended time.Time, err error) {
	err = l.pool.QueryRow(ctx, `SELECT coalesce(max(ended_at), 'epoch') FROM (SELECT ended_at FROM ebb.run ORDER BY id DESC LIMIT 100) latest`).Scan(&ended)
	return ended, err
}

// HasRunOf reports whether a run began here that this schedule started.
func (l *Ledger) HasRunOf(ctx context.Context, scheduleID, startedBy string) (found bool, err error) {
	err = l.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM ebb.run WHERE starts_with(workflow_id, $1) AND started_by = $2 AND start_failure IS NULL)`,
		scheduleID, startedBy).Scan(&found)
	return found, err
}

// LastStartedBy returns someone's latest run, or the zero value.
func (l *Ledger) LastStartedBy(ctx context.Context, who string) (Summary, error) {
	found, err := l.summaries(ctx, `WHERE started_by = $2 AND kind = 'rules' ORDER BY id DESC LIMIT 1`, who)
	if len(found) == 0 {
		return Summary{}, err
	}
	return found[0], err
}
