package restore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/postgres"
)

// This file narrows a batch that cannot go back whole down to the units that are in conflict.

// conflict says why some moved rows must stay.
type conflict string

func (c conflict) Error() string { return string(c) }

func conflictOf(err error) conflict {
	if server, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch {
		case pgerrcode.IsDataException(server.Code): // its message would quote the value
			return conflict(fmt.Sprintf("a column's type or a trigger rejects one of its values (SQLSTATE %s)", server.Code))
		case pgerrcode.IsIntegrityConstraintViolation(server.Code):
			return conflict(postgres.DiscreetMessage(server))
		}
	}
	found, _ := errors.AsType[conflict](err)
	return found
}

func (m *moveUndo) moveBatchBack(ctx context.Context, batch *movedBatch) error {
	if len(batch.rows) == 0 {
		return nil
	}
	if err := m.tryMoveBack(ctx, batch, batch.rows); conflictOf(err) == "" {
		return err
	}
	units, err := m.unitsOf(ctx, batch.rows)
	if err != nil {
		return err
	}
	// A unit may refer to one that goes back after it, so those that stay are tried until no more get through.
	for {
		stuck, err := m.moveUnitsBack(ctx, batch, units)
		if err != nil {
			return err
		}
		if len(stuck) == 0 || len(stuck) == len(units) {
			return m.noteStuck(ctx, batch, stuck)
		}
		units = nil
		for _, unit := range stuck {
			units = append(units, unit.rows)
		}
	}
}

type stuckUnit struct {
	rows   []movedRow
	reason conflict
}

// moveUnitsBack finds the units that are in conflict by halving, and moves the others back.
func (m *moveUndo) moveUnitsBack(ctx context.Context, batch *movedBatch, units [][]movedRow) ([]stuckUnit, error) {
	err := m.tryMoveBack(ctx, batch, slices.Concat(units...))
	switch reason := conflictOf(err); {
	case reason == "":
		return nil, err
	case len(units) == 1:
		return []stuckUnit{{units[0], reason}}, nil
	}
	first, err := m.moveUnitsBack(ctx, batch, units[:len(units)/2])
	if err != nil {
		return nil, err
	}
	second, err := m.moveUnitsBack(ctx, batch, units[len(units)/2:])
	return append(first, second...), err
}

func (m *moveUndo) noteStuck(ctx context.Context, batch *movedBatch, stuck []stuckUnit) error {
	for _, unit := range stuck {
		name, err := m.describe(ctx, unit.rows[0])
		if err != nil {
			return err
		}
		outcome := ledger.RestoreOutcome{Examples: []ledger.Conflict{{Unit: name, Reason: string(unit.reason)}}}
		outcome.Conflicts = max(1, m.counted(unit.rows).Restored)
		batch.settled.Add(outcome)
	}
	return nil
}

// describe names a row by its key, or else by its place.
func (m *moveUndo) describe(ctx context.Context, row movedRow) (name string, err error) {
	t := m.tables[row.slot]
	name = fmt.Sprintf("the row at (%d,%d) of %s", row.place.BlockNumber, row.place.OffsetNumber, t.from)
	if !t.Keyed {
		return name, nil
	}
	var parts []string
	for _, column := range t.Marked {
		parts = append(parts, postgres.Literal(column+"=")+" || ebb_row."+postgres.Ident(column)+"::text")
	}
	args := []any{name}
	sql := fmt.Sprintf("SELECT coalesce(min(concat_ws(', ', %s)), $1) FROM %s", strings.Join(parts, ", "), m.rowsSQL(row.slot, "ebb_row", []movedRow{row}, &args))
	err = m.transact(ctx, func(tx pgx.Tx) error { return tx.QueryRow(ctx, sql, args...).Scan(&name) })
	return name, err
}

// unitsOf gathers the rows that are joined to each other. A unit's first row is a root, if it still has one.
func (m *moveUndo) unitsOf(ctx context.Context, rows []movedRow) (units [][]movedRow, err error) {
	type place struct {
		leaf uint32
		tid  pgtype.TID
	}
	numbers := map[place]int{}
	var joined search.DisjointSets
	for n, row := range rows {
		numbers[place{row.leaf, row.place}] = n
		joined.Add()
	}
	err = m.transact(ctx, func(tx pgx.Tx) error {
		for slot, t := range m.tables {
			for _, join := range t.Joins {
				var args []any
				sql := fmt.Sprintf(`
					SELECT c.ebb_leaf, c.ebb_place, p.ebb_leaf, p.ebb_place
					FROM (SELECT tableoid AS ebb_leaf, ctid AS ebb_place, %s FROM %s) AS c JOIN (SELECT tableoid AS ebb_leaf, ctid AS ebb_place, %s FROM %s) AS p ON (%s) = (%s)`,
					postgres.Idents("", join.Columns), m.rowsSQL(slot, "ebb_row", rows, &args),
					postgres.Idents("", join.ParentColumns), m.rowsSQL(join.Parent, "ebb_row", rows, &args),
					postgres.Idents("c", join.Columns), postgres.Idents("p", join.ParentColumns))
				pairs, _ := tx.Query(ctx, sql, args...)
				var child, parent place
				_, err := pgx.ForEachRow(pairs, []any{&child.leaf, &child.tid, &parent.leaf, &parent.tid}, func() error {
					joined.Join(numbers[child], numbers[parent])
					return nil
				})
				if err != nil {
					return err
				}
			}
		}
		return nil
	})
	byFirstRow := make([][]movedRow, len(rows))
	for n, row := range rows {
		first := joined.First(n)
		byFirstRow[first] = append(byFirstRow[first], row)
	}
	return slices.DeleteFunc(byFirstRow, func(unit []movedRow) bool { return unit == nil }), err
}
