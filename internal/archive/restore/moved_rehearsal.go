package restore

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/postgres"
)

// rehearseMove checks the foreign keys itself, since the server does not see the parents that earlier, rolled-back transactions brought.
func (m *moveUndo) rehearseMove(ctx context.Context, tx pgx.Tx, rows []movedRow, move func() error) error {
	brought := map[search.Fingerprint]bool{}
	for slot, t := range m.tables {
		for _, key := range t.Inbound {
			values, err := m.valuesIn(ctx, tx, slot, rows, key.ToColumns, "true")
			if err != nil {
				return err
			}
			for _, value := range values {
				brought[claimOn(key.To, key.ToColumns, value)] = true
			}
		}
	}
	for slot, t := range m.tables {
		for _, ref := range t.references {
			if ref.From != t.OID || !m.canJudge(ref) {
				continue
			}
			parent := fmt.Sprintf("NOT EXISTS (SELECT FROM %s AS ebb_parent WHERE %s)", ref.to.SQL(), ref.Link().On("ebb_row", "ebb_parent"))
			missing, err := m.valuesIn(ctx, tx, slot, rows, ref.FromColumns, parent)
			if err != nil {
				return err
			}
			for _, value := range missing {
				if claim := claimOn(ref.To, ref.ToColumns, value); !brought[claim] && !m.rehearsal.claimed[claim] {
					return conflict(fmt.Sprintf("a row of %s refers to one that %s lacks (%s)", t.display, ref.to.Table, ref.Name))
				}
			}
		}
	}
	if err := m.rehearse(move); err != nil {
		return err
	}
	for claim := range brought {
		m.rehearsal.claimed[claim] = true
	}
	return nil
}

// canJudge is false where the parents cannot be read or compared as text, or where some came by way of the archive.
func (m *moveUndo) canJudge(ref reference) bool {
	count := func(tables []*catalog.Table) int {
		return len(slices.DeleteFunc(slices.Clone(tables), func(t *catalog.Table) bool { return !t.Overlaps(ref.To) }))
	}
	moves := count(m.rehearsal.movedBack)
	if to := ref.to.Members[0]; !to.CanSelect || to.RowSecurity || count(m.rehearsal.filled) > moves {
		return false
	}
	unseen := func(g gain) bool { return g.table.Name == ref.to.Name && !g.table.Overlaps(ref.To) }
	return moves == 0 || !slices.ContainsFunc(ref.ToColumns, ref.to.Collated) && !slices.ContainsFunc(m.rehearsal.gained, unseen)
}

// valuesIn reads some columns of those of a table's rows that meet a condition, where none is NULL.
func (m *moveUndo) valuesIn(ctx context.Context, tx pgx.Tx, slot int, rows []movedRow, columns []string, condition string) ([]string, error) {
	if slices.ContainsFunc(columns, func(name string) bool { return m.tables[slot].from.Column(name) == nil }) {
		return nil, nil
	}
	var args []any
	sql := fmt.Sprintf("SELECT DISTINCT ROW(%s)::text FROM %s AND num_nulls(%[1]s) = 0 AND %[3]s", postgres.Idents("ebb_row", columns), m.rowsSQL(slot, "ebb_row", rows, &args), condition)
	found, _ := tx.Query(ctx, sql, args...)
	return pgx.CollectRows(found, pgx.RowTo[string])
}
