package restore

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/postgres"
)

// targetOnlyColumn is a column of a move's target that the source lacks, so a row that goes back loses its value.
type targetOnlyColumn struct {
	Name string
	// Default is SQL. It is NULL also for a volatile default, which would give another value now, and may have side effects.
	Default string
}

func findTargetOnlyColumns(ctx context.Context, tx pgx.Tx, target, source *catalog.Table) ([]targetOnlyColumn, error) {
	rows, _ := tx.Query(ctx, `
		SELECT attname::text, coalesce((
			SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = attrelid AND adnum = attnum AND NOT EXISTS (
				SELECT FROM regexp_matches(adbin::text, 'funcid (\d+)', 'g') AS called JOIN pg_proc ON pg_proc.oid = called[1]::oid WHERE provolatile = 'v')
			), 'NULL')
		FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped AND attgenerated = '' AND attname::text <> ALL($2::text[])
		ORDER BY attnum`, target.OID, source.ColumnNames())
	return pgx.CollectRows(rows, pgx.RowToStructByPos[targetOnlyColumn])
}

// checkTargetOnlyColumns keeps a row in the target if it would lose a value that the move did not put there. The move did if
// the value is the column's default, or if the row's xmin shows that nothing has written to it since, as with a DEFAULT now().
func (m *moveUndo) checkTargetOnlyColumns(ctx context.Context, tx pgx.Tx, slot int, rows []movedRow) error {
	t, transactions := m.tables[slot], m.transactions
	if slices.ContainsFunc(t.Columns, func(name string) bool { return t.from.Column(name) == nil }) {
		transactions = nil // a moved column may have been renamed in the target, which leaves xmin as it is
	}
	for _, column := range t.targetOnly {
		loses := fmt.Sprintf(`num_nulls(%[1]s) = 0 AND %[1]s::text COLLATE "C" IS DISTINCT FROM (%s)::%s::text
			AND ebb_row.xmin::text::bigint NOT IN (SELECT unnest($1::bigint[]) %% (1::bigint << 32))`,
			"ebb_row."+postgres.Ident(column.Name), column.Default, t.from.Column(column.Name).Type)
		reason := fmt.Sprintf("the column %q of %s has a value that would be lost: add the column to %s, or set it to NULL", column.Name, t.from, t.display)
		if err := m.refuseIf(ctx, tx, slot, rows, loses, []any{transactions}, reason); err != nil {
			return err
		}
	}
	return nil
}
