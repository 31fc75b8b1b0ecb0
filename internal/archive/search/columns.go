package search

import (
	"context"
	"fmt"
	"regexp"

	"github.com/jackc/pgx/v5"
)

// LiveColumn is a column of a table as it is today.
type LiveColumn struct {
	Number int
	Name   string
	// Cast is the type without its length, and with its collation.
	Cast string
}

// liveColumns reads the columns of the table whose OID some SQL gives.
func (r *Reader) liveColumns(ctx context.Context, oidSQL, arg string) ([]LiveColumn, error) {
	rows, _ := r.pool.Query(ctx, `
		SELECT attnum::int, attname::text, format_type(atttypid, -1) || coalesce(' COLLATE ' || nullif(attcollation, 0)::regcollation::text, '')
		FROM pg_attribute WHERE attrelid = `+oidSQL+` AND attnum > 0 AND NOT attisdropped ORDER BY attnum`, arg)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[LiveColumn])
}

// LiveColumns reads the columns of a table.
func (r *Reader) LiveColumns(ctx context.Context, table uint32) ([]LiveColumn, error) {
	return r.liveColumns(ctx, "$1::text::oid", fmt.Sprint(table))
}

// LiveColumnsByName reads the columns of a table that is named as in SQL. A missing one has none.
func (r *Reader) LiveColumnsByName(ctx context.Context, table string) ([]LiveColumn, error) {
	return r.liveColumns(ctx, "to_regclass($1)", table)
}

// typeDetails are a type's schema, length and collation.
var typeDetails = regexp.MustCompile(`^[^( ]*\.|\(.*?\)| COLLATE .*`)

// TypeFamily is the same for types between which a migration has no cause to convert values.
func TypeFamily(sqlType string) string {
	switch bare := typeDetails.ReplaceAllString(sqlType, ""); bare {
	case "smallint", "integer", "bigint", "numeric":
		return "number"
	case "character varying", "character", "bpchar":
		return "text"
	default:
		return bare
	}
}
