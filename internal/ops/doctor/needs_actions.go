package doctor

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
)

// This file has the needs of the actions that write rows.

// forRedaction asks for UPDATE on each column that the rule sets, and for no more.
func (n *needs) forRedaction(ctx context.Context, table *catalog.Table, rule policy.Rule) error {
	var members []uint32
	for _, member := range table.Members {
		n.add(member.OID, "SELECT")
		members = append(members, member.OID)
	}
	var columns []string
	for _, assignment := range rule.Set {
		columns = append(columns, assignment.Column.Name)
	}
	return n.addOthers(ctx, `
		SELECT format('GRANT UPDATE (%s) ON %s.%I', string_agg(quote_ident(attname), ', ' ORDER BY attnum), relnamespace::regnamespace, relname)
		FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
		WHERE attrelid = ANY($2::oid[]) AND attname = ANY($3::name[]) AND NOT has_column_privilege($1::name, attrelid, attnum, 'UPDATE')
		GROUP BY relnamespace, relname`, members, columns)
}

// forTarget asks to write the table that a table's rows move to, or else to make it.
func (n *needs) forTarget(ctx context.Context, table *catalog.Table, schema string) error {
	target, err := n.catalog.Find(ctx, schema, table.Name)
	if err == nil {
		n.add(target.OID, "SELECT", "INSERT")
	}
	if !errors.Is(err, catalog.ErrNotFound) {
		return err
	}
	return n.addOthers(ctx, `
		SELECT format('GRANT USAGE, CREATE ON SCHEMA %I', nspname) FROM pg_namespace
		WHERE nspname = $2 AND NOT (has_schema_privilege($1::name, oid, 'CREATE') AND has_schema_privilege($1::name, oid, 'USAGE'))
		UNION ALL SELECT format('CREATE SCHEMA IF NOT EXISTS %1$I; GRANT USAGE, CREATE ON SCHEMA %1$I', $2)
		WHERE NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = $2) AND NOT has_database_privilege($1::name, current_database(), 'CREATE')`, schema)
}

// addOthers adds the statements that a query selects. Its first parameter is the role.
func (n *needs) addOthers(ctx context.Context, sql string, args ...any) error {
	rows, _ := n.tx.Query(ctx, sql, append([]any{n.role}, args...)...)
	starts, err := pgx.CollectRows(rows, pgx.RowTo[string])
	n.others = append(n.others, starts...)
	return err
}
