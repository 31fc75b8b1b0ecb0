package upkeep

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/postgres"
)

// currentColumns gives the archived columns that a hold may read their present names and types.
// With byNumber, the archived table is still there, and its columns are followed through renames.
func (hs Holds) currentColumns(ctx context.Context, h hold, table format.Table, byNumber bool) (places []int, names, casts []string, err error) {
	live := h.columns
	if byNumber {
		if live, err = hs.reader.LiveColumns(ctx, table.OID); err != nil {
			return nil, nil, nil, err
		}
	}
	found, all := map[string]int{}, []string{}
	castOf, doubts := map[string]string{}, map[string]doubt{}
	for place, column := range table.Columns {
		i := slices.IndexFunc(live, func(c search.LiveColumn) bool {
			if byNumber && column.Attnum != 0 {
				return c.Number == column.Attnum
			}
			return c.Name == column.Name
		})
		if i < 0 {
			continue
		}
		name := live[i].Name
		found[name], castOf[name], all = place, live[i].Cast, append(all, name)
		switch {
		case search.TypeFamily(column.Type) != search.TypeFamily(live[i].Cast):
			doubts[name] = doubt(fmt.Sprintf("the column %q was %s then, so its values may have been converted", name, column.Type))
		case i > place+len(table.Omitted) && (!byNumber || column.Attnum == 0): // no migration moves a column to the right
			doubts[name] = doubt(fmt.Sprintf("the name %q may have passed to another column", name))
		}
	}
	if len(all) == 0 {
		return nil, nil, nil, doubt("its table has none of their columns")
	}
	names = mentioned(all, h.Where, h.Alias)
	for _, name := range names {
		if doubts[name] != "" {
			return nil, nil, nil, doubts[name]
		}
		places, casts = append(places, found[name]), append(casts, castOf[name])
	}
	return places, names, casts, nil
}

// evaluateHold has PostgreSQL try a hold's condition on one table's archived rows.
func (hs Holds) evaluateHold(ctx context.Context, h hold, table format.Table, byNumber bool) (found format.RowSet, err error) {
	places, names, casts, err := hs.currentColumns(ctx, h, table, byNumber)
	if err != nil {
		return nil, err
	}
	err = hs.reader.InPortions(ctx, table, places, names, format.AllRows(table.Rows), func(given *search.Given, numbers []int) error {
		var args []any
		sql := fmt.Sprintf("SELECT ebb_n FROM (%s) AS %s WHERE (%s\n)", given.Select(casts, &args), postgres.Ident(cmp.Or(h.Alias, table.Name)), h.Where)
		return postgres.Read(ctx, hs.pool, search.QueryTimeout, func(tx pgx.Tx) error {
			var i int
			rows, _ := tx.Query(ctx, sql, args...)
			_, err := pgx.ForEachRow(rows, []any{&i}, func() error {
				found.Add(numbers[i])
				return nil
			})
			return err
		})
	})
	// The server's message could quote a row's value.
	if code := postgres.Code(err); code != "" && !postgres.IsTransient(err) {
		return nil, doubt("their columns or values do not fit its condition: SQLSTATE " + code)
	}
	return found, err
}
