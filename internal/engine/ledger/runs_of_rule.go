package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// LatestOf lists the latest runs that had a rule or were to have it, newest first. The status and the counts
// are those of that rule alone, or of all its tenants' rules together.
func (l *Ledger) LatestOf(ctx context.Context, rule string, limit int) ([]Summary, error) {
	rows, _ := l.pool.Query(ctx, `
		SELECT s.run, job, CASE WHEN own.status IS NULL OR own.status IN ('running', 'pending') AND s.status <> 'running' THEN s.status ELSE own.status END,
			started_by, policy_hash, workflow_id, execution, as_of, started_at, ended_at,
			CASE WHEN own.open THEN s.seconds ELSE coalesce(own.seconds, 0) END, coalesce(own.deleted, 0), coalesce(own.archived, 0), s.reason, s.kind, s.parent
		FROM (`+summarySQL+`
			WHERE EXISTS (SELECT FROM ebb.rule_run r WHERE r.run = id AND $2 IN (rule, template))
				OR start_failure IS NOT NULL AND coalesce($2 = ANY(asked_rules), true)
			ORDER BY id DESC LIMIT $3
		) AS s(run, job, status, started_by, policy_hash, workflow_id, execution, as_of, started_at, ended_at, seconds, deleted, archived, reason, kind, parent), LATERAL (
			SELECT (array_agg(r.status ORDER BY array_position('{running,pending,failed,cancelled,unfinished}'::text[], r.status)))[1] AS status,
				bool_or(r.status = 'running') AS open, round(extract(epoch FROM max(r.ended_at) - min(r.started_at)), 3)::float8 AS seconds,
				sum(n) FILTER (WHERE action NOT IN ('redact', 'erase'))::bigint AS deleted, sum(n) FILTER (WHERE action = 'archive')::bigint AS archived
			FROM ebb.rule_run r, unnest(r.deleted) n WHERE r.run = s.run AND $2 IN (rule, template)) own
		ORDER BY s.run DESC`, leaseTerm, rule, limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Summary])
}
