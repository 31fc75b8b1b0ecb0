package ledger

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// The kinds of job that reshape a table, and remove no row.
var (
	PartitionKind = Kind{Name: "partition", Job: job.PartitionJob, Counts: "removed rows"}
	CompactKind   = Kind{Name: "compact", Job: job.CompactJob, Counts: "removed rows"}
)

// ReshapeRequest names a table. The rest is for a conversion.
type ReshapeRequest struct {
	Schema, Name string
	Key          string       `json:",omitzero"`
	Every        policy.Every `json:",omitzero"`
	Ahead        int          `json:",omitzero"`
	WidenKey     bool         `json:",omitzero"`
}

// Table is the table's name as a policy has it.
func (r ReshapeRequest) Table() policy.TableName {
	return policy.TableName{Schema: r.Schema, Name: r.Name}
}

// Reshape is a request to partition or to compact a table, with what has become of it.
type Reshape struct {
	Token, Kind, StartedBy string
	Request                ReshapeRequest
	Report                 job.ReshapeReport
}

const leftBehindNote = "what was built beside the table is still there, since another session kept a lock: the next run removes it"

var reshapeSQL = `
	SELECT token::text, kind, started_by, request, table_name, status, reason, swapped, bytes_before, coalesce(` + SizeSQL("ARRAY[table_name]") + `, 0),
		coalesce(runs[1], 0), ARRAY(SELECT DISTINCT unnest(notes) FROM ebb.rule_run WHERE run = ANY(runs)
			UNION SELECT ` + postgres.Literal(leftBehindNote) + ` FROM ebb.undo WHERE run = ANY(runs) AND status <> 'running' ORDER BY 1)
	FROM ebb.reshape, LATERAL (SELECT ARRAY(SELECT id FROM ebb.run WHERE run.token = reshape.token::text ORDER BY id DESC)) AS attempts(runs) `

func scanReshape(row pgx.Row) (r Reshape, err error) {
	report := &r.Report
	err = row.Scan(&r.Token, &r.Kind, &r.StartedBy, &r.Request, &report.Table, &report.Status, &report.Reason, &report.Swapped,
		&report.BytesBefore, &report.BytesAfter, &report.Run, &report.Notes)
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrNoRun
	}
	return r, err
}

// Reshape reads a request, or returns ErrNoRun.
func (l *Ledger) Reshape(ctx context.Context, token string) (Reshape, error) {
	return scanReshape(l.pool.QueryRow(ctx, reshapeSQL+`WHERE token::text = $1`, token))
}

// OpenReshape reads the request for a table that has not ended, or returns ErrNoRun.
func (l *Ledger) OpenReshape(ctx context.Context, r ReshapeRequest) (Reshape, error) {
	return scanReshape(l.pool.QueryRow(ctx, reshapeSQL+`WHERE status = 'running' AND table_name = format('%I.%I', $1::text, $2::text)`, r.Schema, r.Name))
}

// BeginReshape records a request. It takes the place of another for the table, unless a run is at work on that.
func (l *Ledger) BeginReshape(ctx context.Context, kind Kind, r ReshapeRequest, by string) (token string, err error) {
	err = l.write(ctx, func(tx pgx.Tx) error {
		// BeginJob takes this lock too.
		if _, err := lockApplied(ctx, tx, ""); err != nil {
			return err
		}
		var busy *int64
		err := tx.QueryRow(ctx, `
			WITH other AS (
				UPDATE ebb.reshape SET status = 'cancelled', reason = 'another request took its place'
				WHERE status = 'running' AND table_name = format('%I.%I', $1::text, $2::text) RETURNING token)
			SELECT min(id) FROM ebb.run JOIN other ON run.token = other.token::text WHERE ended_at IS NULL`, r.Schema, r.Name).Scan(&busy)
		if err != nil {
			return err
		}
		if busy != nil {
			return policy.Position{}.Errorf("run %[1]d is at work on that table: repeat its command to follow it, or end it with ebb cancel %[1]d", *busy)
		}
		return tx.QueryRow(ctx, fmt.Sprintf(`
			INSERT INTO ebb.reshape (kind, table_name, request, started_by, bytes_before)
			SELECT $3, named, $4, $5, coalesce(%s, 0) FROM format('%%I.%%I', $1::text, $2::text) AS named RETURNING token::text`, SizeSQL("ARRAY[named]")),
			r.Schema, r.Name, kind.Name, r, by).Scan(&token)
	})
	return token, err
}

// MarkSwapped records, behind the fence, that the table of the lane's job has been replaced. For a rule's lane it does nothing.
func (l *Lane) MarkSwapped(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, `UPDATE ebb.reshape SET swapped = true WHERE token::text = (SELECT token FROM ebb.run WHERE id = $1)`, l.Run)
	return err
}

// EndReshape ends a request for good, and reports on it.
func EndReshape(ctx context.Context, l *Ledger, token string, status job.Status, reason string) (job.ReshapeReport, error) {
	if err := l.write(ctx, func(tx pgx.Tx) error { return endReshape(ctx, tx, token, status, reason) }); err != nil {
		return job.ReshapeReport{}, err
	}
	ended, err := l.Reshape(ctx, token)
	return ended.Report, err
}

func endReshape(ctx context.Context, tx pgx.Tx, token string, status job.Status, reason string) error {
	_, err := tx.Exec(ctx, `UPDATE ebb.reshape SET status = $2, reason = $3 WHERE token::text = $1 AND status = 'running'`, token, status, reason)
	return err
}
