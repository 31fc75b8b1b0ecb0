package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/purge"
	"github.com/ebb/ebb/internal/postgres"
)

// maxRowBytes is the most that one row may have. A restore sends bytea as hex, and PostgreSQL takes no line over 1 GB.
const maxRowBytes = 500 << 20

// limitRows has the connection refuse a longer row by its header, before any memory is taken for it.
func limitRows(tx pgx.Tx) (lift func()) {
	frontend := tx.Conn().PgConn().Frontend()
	frontend.SetMaxBodyLen(maxRowBytes)
	return func() { frontend.SetMaxBodyLen(0) }
}

// oversized says among which rows one was too large to be read.
type oversized struct {
	error
	node  *plan.Node
	scope plan.Scope
}

// asOversized recognises ebb's own refusal of a row, and the server's of one that it cannot send at all.
func asOversized(err error, node *plan.Node, scope plan.Scope) error {
	if errors.As(err, new(*pgproto3.ExceededMaxBodyLenErr)) || postgres.Code(err) == pgerrcode.ProgramLimitExceeded {
		return &oversized{err, node, scope}
	}
	return err
}

// refuse names the largest of the rows by its place, and its largest value by its column.
func (e *export) refuse(ctx context.Context, large *oversized) error {
	rule, columns := e.worker.Rule, e.tables[large.node.Slot].Columns
	statement := rule.Select(large.node, large.scope, func(alias string) string {
		lengths := make([]string, len(columns))
		for i, column := range columns {
			lengths[i] = "0"
			if column.Unbounded() {
				lengths[i] = fmt.Sprintf("coalesce(octet_length(%s), 0)", column.SelectSQL(alias))
			}
		}
		return fmt.Sprintf("%[1]s.tableoid::regclass::text, %[1]s.ctid::text, ARRAY[%s]::bigint[]", alias, strings.Join(lengths, ", "))
	})
	// The cause is quoted and not wrapped, or the closed connection would pass for a fault that mends itself.
	refusal := fmt.Errorf("a row of %s cannot be read: %s", large.node.Table, large.Error())
	err := postgres.Read(ctx, e.worker.Pool, purge.AloneTimeout, func(tx pgx.Tx) error {
		var table, place string
		var lengths []int64
		var most int64
		rows, _ := tx.Query(ctx, statement.SQL, statement.Args...)
		_, err := pgx.ForEachRow(rows, []any{nil, nil, &table, &place, &lengths}, func() error {
			var total int64
			for _, length := range lengths {
				total += length
			}
			if total > most {
				most = total
				longest := slices.Max(lengths)
				refusal = fmt.Errorf("the row of %s at ctid '%s' has %d MB, %d of them in column %q, and the archive takes rows of up to %d MB: "+
					"shorten the value, or leave its unit out with the rule's where", table, place, total>>20, longest>>20,
					columns[slices.Index(lengths, longest)].Name, maxRowBytes>>20)
			}
			return nil
		})
		return err
	})
	return errors.Join(refusal, err)
}
