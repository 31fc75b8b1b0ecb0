package purge

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/point"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/postgres"
)

// This file finds the rows that a batch has changed. A second connection still sees them as they were.

// versionsAtOnce bounds the rows that are looked up in one statement.
const versionsAtOnce = 50_000

// version is a row at one place. Its digest stands for its key and for a stake's columns.
type version struct {
	Leaf   uint32
	Place  point.Point
	Digest int64
}

// compare reports whether some of a stake's rows have gone or changed, and whether some have come or changed.
func (w *triggerWatch) compare(ctx context.Context, stake plan.Stake) (gone, come bool, err error) {
	columns := postgres.Idents(postgres.Ident(stake.Table.Name), digested(stake))
	// Only a row that someone has deleted, updated or locked has an xmax, and none that this transaction wrote is older than it.
	query := func(touched string) string {
		return fmt.Sprintf("SELECT tableoid, ctid, hashtextextended(ROW(%s)::text, 0) FROM %s WHERE %s AND (%s)",
			columns, resolve.Aliased(stake.Table), touched, cond.OrTrue(stake.Rows))
	}
	versions := func(tx pgx.Tx, touched string) ([]version, error) {
		rows, _ := tx.Query(ctx, query(touched), postgres.Once)
		return pgx.CollectRows(rows, pgx.RowToStructByPos[version])
	}
	written, err := versions(w.Tx, "age(xmin) <= 0")
	if err != nil {
		return false, false, err
	}
	balance := map[int64]int{}
	// Each statement takes a new snapshot, so what another transaction commits meanwhile shows on both connections.
	err = postgres.Write(ctx, w.pool, BatchTimeout, func(outside pgx.Tx) (err error) {
		if w.prepare != nil {
			if err := w.prepare(outside); err != nil {
				return err
			}
		}
		touched, err := versions(outside, "xmax <> '0'")
		if err != nil {
			return err
		}
		replaced, err := seenOnlyBy(ctx, outside, w.Tx, stake.Table, touched)
		if err != nil {
			return err
		}
		written, err = seenOnlyBy(ctx, w.Tx, outside, stake.Table, written)
		for _, row := range replaced {
			balance[row.Digest]--
		}
		for _, row := range written {
			balance[row.Digest]++
		}
		return err
	})
	for _, n := range balance {
		gone, come = gone || n < 0, come || n > 0
	}
	return gone, come, err
}

// seenOnlyBy picks, of some rows that one transaction saw, those that another does not see although the first still does.
func seenOnlyBy(ctx context.Context, one, other pgx.Tx, table *catalog.Table, rows []version) (found []version, err error) {
	for some := range slices.Chunk(rows, versionsAtOnce) {
		if some, err = filterBySight(ctx, other, table, some, false); err == nil {
			some, err = filterBySight(ctx, one, table, some, true)
		}
		if err != nil {
			return nil, err
		}
		found = append(found, some...)
	}
	return found, nil
}

// filterBySight keeps the rows that the transaction sees, or else those that it does not.
func filterBySight(ctx context.Context, tx pgx.Tx, table *catalog.Table, rows []version, seen bool) ([]version, error) {
	places := make([]point.Point, len(rows))
	for i, row := range rows {
		places[i] = row.Place
	}
	there, err := plan.Statement{SQL: "SELECT tableoid, ctid FROM " + table.SQL() + " WHERE ctid = ANY($1::tid[])", Args: []any{places}}.Rows(ctx, tx)
	isThere := make(map[plan.RowID]bool, len(there))
	for _, row := range there {
		isThere[row] = true
	}
	return slices.DeleteFunc(rows, func(row version) bool { return isThere[plan.RowID{Leaf: row.Leaf, Place: row.Place}] != seen }), err
}

// digested lists the columns by which a stake's rows are told apart.
func digested(stake plan.Stake) []string {
	key := stake.Table.PrimaryKey()
	switch {
	case stake.Deciding:
		return key
	case key == nil && stake.Stay:
		return stake.Table.ColumnNames() // or a new row could pass for one that has gone
	}
	return slices.Concat(key, stake.Columns)
}
