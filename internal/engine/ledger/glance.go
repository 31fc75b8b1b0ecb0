package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/policy"
)

// This file has the reads that stay small however much the ledger holds, for pages that are viewed all day.

// EndedOnQueue lists the task queue's latest runs of rules that have ended, newest first.
func (l *Ledger) EndedOnQueue(ctx context.Context, queue string, limit int) ([]Summary, error) {
	return l.summaries(ctx, `WHERE id IN (
		SELECT id FROM ebb.run WHERE kind = 'rules' AND task_queue IN ($2, '') AND ended_at IS NOT NULL ORDER BY id DESC LIMIT $3) ORDER BY id DESC`, queue, limit)
}

// RunsAfter lists runs, newest first, without the first few.
func (l *Ledger) RunsAfter(ctx context.Context, offset, limit int) ([]Summary, error) {
	return l.summaries(ctx, `WHERE id IN (SELECT id FROM ebb.run ORDER BY id DESC OFFSET $2 LIMIT $3) ORDER BY id DESC`, offset, limit)
}

// ErasuresAfter lists erasures, the open ones first and then the newest, without the first few.
func (l ErasureBook) ErasuresAfter(ctx context.Context, offset, limit int) ([]Erasure, error) {
	rows, _ := l.pool.Query(ctx, `SELECT `+erasureColumns+` FROM ebb.erasure ORDER BY finished_at IS NOT NULL, id DESC OFFSET $1 LIMIT $2`, offset, limit)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (Erasure, error) {
		e, err := scanErasure(row)
		e.IDs, e.ParentKeys, e.Notes = nil, nil, nil // they may be large
		return e, err
	})
}

// WaitingAfter lists the requests that have not begun, the blocked ones first and then the oldest, without the first few.
func (l ErasureBook) WaitingAfter(ctx context.Context, offset, limit int) ([]RequestState, error) {
	rows, _ := l.pool.Query(ctx, `
		SELECT request::text, subject, coalesce(reference, ''), requested_by, requested_at, not_before, state, coalesce(detail, ''), 0, ended_at
		FROM ebb.erasure_requests WHERE request IN (
			SELECT token FROM ebb.request WHERE `+notBegun+` ORDER BY problem = '', requested_at, token OFFSET $1 LIMIT $2)
		ORDER BY state <> 'blocked', requested_at, request`, offset, limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[RequestState])
}

// ErasureTally counts the erasures and the requests that have not ended.
type ErasureTally struct {
	// Open counts both. Blocked requests cannot go on, and Problem says why one of them cannot.
	Open, Blocked int64
	Problem       string
	// Late requests wait for a worker.
	Late int64
	// OldestSeconds is how long ago the first of them came due.
	OldestSeconds float64
}

// Tally takes a request for late once it has waited this long for a worker.
func (l ErasureBook) Tally(ctx context.Context, grace time.Duration) (ErasureTally, error) {
	rows, _ := l.pool.Query(ctx, `
		SELECT count(*), count(*) FILTER (WHERE problem <> ''), coalesce(max(problem), ''), count(*) FILTER (WHERE problem = '' AND waits_since < now() - $1::interval),
			greatest(0, extract(epoch FROM now() - min(due)))::float8
		FROM (
			SELECT problem, greatest(requested_at, not_before) AS due, CASE WHEN marked_at IS NULL THEN requested_at ELSE greatest(requested_at, not_before) END AS waits_since
			FROM ebb.request WHERE `+notBegun+`
			UNION ALL SELECT '', requested_at, NULL FROM ebb.erasure WHERE finished_at IS NULL) AS open`, grace)
	return pgx.CollectOneRow(rows, pgx.RowToStructByPos[ErasureTally])
}

// Knows reports whether a policy is the applied one, or has been used since. It is also true where none has been either.
func (a Applied) Knows(p *policy.Policy) bool {
	return a.Edition == p.Edition || slices.Contains(a.InUse, p.Edition) || a.Edition == "" && len(a.InUse) == 0
}
