package draft

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/dbschema"
)

// userTablesSQL sums up each table that is no partition with its partitions. It takes no lock.
const userTablesSQL = `
WITH RECURSIVE tree(root, oid) AS (
	SELECT c.oid, c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
	WHERE c.relkind IN ('r', 'p') AND n.nspname !~ '^pg_' AND c.relname !~ '^ebb_switch_' AND n.nspname <> ALL($1::text[]) AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid)
		AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
	UNION ALL
	SELECT root, inhrelid FROM pg_inherits JOIN tree ON inhparent = tree.oid
)
SELECT root, (SELECT format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class WHERE oid = root),
	(SELECT nspname::text FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE pg_class.oid = root), array_agg(c.oid),
	coalesce(sum(greatest(c.reltuples::bigint, pg_stat_get_live_tuples(c.oid))) FILTER (WHERE c.relkind = 'r'), 0)::bigint,
	sum(pg_stat_get_tuples_inserted(c.oid))::bigint, sum(pg_stat_get_tuples_updated(c.oid))::bigint, sum(pg_stat_get_tuples_deleted(c.oid))::bigint
FROM tree JOIN pg_class c USING (oid) GROUP BY root ORDER BY 5 DESC, 2`

// UserTable is a table with all its partitions.
type UserTable struct {
	OID     uint32
	Name    string
	Schema  string
	Members []uint32
	// Inserted, Updated and Deleted count since the statistics were last reset.
	Rows, Inserted, Updated, Deleted int64
}

// UserTables lists the tables that are neither ebb's nor PostgreSQL's, the largest first.
func UserTables(ctx context.Context, tx pgx.Tx) ([]UserTable, error) {
	others := []string{"information_schema", dbschema.Ledger.Schema()}
	for _, store := range dbschema.Stores() {
		others = append(others, store.Schema())
	}
	rows, _ := tx.Query(ctx, userTablesSQL, others)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[UserTable])
}
