package search

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/postgres"
)

// Given is archived rows on their way into a statement: some columns of each, as text.
type Given struct {
	Columns []string
	values  [][]pgtype.Text
}

// NewGiven starts a set of rows with these columns, of which there must be at least one.
func NewGiven(columns []string) *Given {
	return &Given{Columns: columns, values: make([][]pgtype.Text, len(columns))}
}

// Add adds a row. Its values are those at the places, or all if places is nil.
func (g *Given) Add(row [][]byte, places []int) {
	for i := range g.values {
		text := row[i]
		if places != nil {
			text = row[places[i]]
		}
		g.values[i] = append(g.values[i], pgtype.Text{String: string(text), Valid: text != nil})
	}
}

// Len is the number of rows.
func (g *Given) Len() int { return len(g.values[0]) }

// Select returns a query for the rows, with each column cast to a type and ebb_n counting from 0.
// It appends its parameters to args.
func (g *Given) Select(types []string, args *[]any) string {
	var list, arrays, names []string
	for i, column := range g.Columns {
		*args = append(*args, g.values[i])
		arrays, names = append(arrays, fmt.Sprintf("$%d::text[]", len(*args))), append(names, fmt.Sprintf("c%d", i))
		list = append(list, fmt.Sprintf("c%d::%s AS %s", i, types[i], postgres.Ident(column)))
	}
	return fmt.Sprintf("SELECT %s, n - 1 AS ebb_n FROM unnest(%s) WITH ORDINALITY AS ebb_text(%s, n)",
		strings.Join(list, ", "), strings.Join(arrays, ", "), strings.Join(names, ", "))
}

// Live is a table of the database, to compare archived rows with.
type Live struct {
	*catalog.Table
	// loose has each column's type without its length, since a cast to that would cut a value silently.
	loose map[string]string
	// collated has the columns whose values can be equal though spelt differently.
	collated map[string]bool
	// Only leaves out the rows of its inheritors.
	Only bool
}

// From names the table in a FROM clause.
func (l *Live) From() string {
	if l.Only {
		return "ONLY " + l.SQL()
	}
	return l.SQL()
}

// Collated reports whether a column's values can be equal though spelt differently.
func (l *Live) Collated(column string) bool { return l.collated[column] }

// NewLive reads what a comparison needs besides the catalog's table.
func NewLive(ctx context.Context, db postgres.Querier, table *catalog.Table) (*Live, error) {
	live := &Live{Table: table, loose: map[string]string{}, collated: map[string]bool{}}
	rows, _ := db.Query(ctx, `SELECT attname::text, `+postgres.TypeNameSQL("atttypid", "-1")+`, attcollation IN (SELECT oid FROM pg_collation WHERE NOT collisdeterministic)
		FROM pg_attribute WHERE attrelid = $1 AND attnum > 0`, table.OID)
	var name, loose string
	var collated bool
	_, err := pgx.ForEachRow(rows, []any{&name, &loose, &collated}, func() error {
		live.loose[name], live.collated[name] = loose, collated
		return nil
	})
	return live, err
}

// HasColumns reports whether there is a column to look for, and the table has each.
func (l *Live) HasColumns(columns []string) bool {
	for _, name := range columns {
		if l.Column(name) == nil {
			return false
		}
	}
	return len(columns) > 0
}

// Stored returns those of the columns that the table has and does not compute.
func (l *Live) Stored(columns []string) (stored []string) {
	for _, name := range columns {
		if column := l.Column(name); column != nil && !column.Generated {
			stored = append(stored, name)
		}
	}
	return stored
}

// Types returns the types of some columns, without their lengths.
func (l *Live) Types(columns []string) (types []string) {
	for _, name := range columns {
		types = append(types, l.loose[name])
	}
	return types
}

// RowText is SQL that spells a row as the table would hold it. Text compares the types that have no equality, too.
func (l *Live) RowText(alias string, columns []string) string {
	list := make([]string, len(columns))
	for i, name := range columns {
		list[i] = alias + "." + postgres.Ident(name) + "::" + l.Column(name).Type
	}
	return "concat(ROW(" + strings.Join(list, ", ") + "))"
}

// Find returns the numbers of the given rows that agree with a live row in the key, and are
// spelt the same in the columns that are to be equal.
func (l *Live) Find(ctx context.Context, tx pgx.Tx, given *Given, key, equal []string) (found format.RowSet, err error) {
	if given.Len() == 0 {
		return nil, nil
	}
	var terms []string
	for _, name := range key {
		terms = append(terms, fmt.Sprintf("live.%[1]s = given.%[1]s", postgres.Ident(name)))
	}
	where := strings.Join(append(terms, l.RowText("live", equal)+" = "+l.RowText("given", equal)), " AND ")
	if len(l.Unindexed(key)) == 0 {
		where += " OFFSET 0" // or the planner may read the whole table for each segment
	}
	var args []any
	sql := fmt.Sprintf("SELECT ebb_n FROM (%s) AS given WHERE EXISTS (SELECT FROM %s AS live WHERE %s)", given.Select(l.Types(given.Columns), &args), l.From(), where)
	rows, _ := tx.Query(ctx, sql, args...)
	var n int
	_, err = pgx.ForEachRow(rows, []any{&n}, func() error {
		found.Add(n)
		return nil
	})
	return found, err
}

// CountEqual returns, for each given row, how many live rows are spelt the same. The age's
// column may be nil; where it is among the given ones, an index on it can serve.
func (l *Live) CountEqual(ctx context.Context, tx pgx.Tx, given *Given, age *format.AgeColumn) ([]int, error) {
	where := l.RowText("live", given.Columns) + " IN (SELECT ebb_row FROM given)"
	for _, name := range given.Columns {
		if age != nil && name == age.Column {
			where += fmt.Sprintf(" AND live.%[1]s BETWEEN (SELECT min(%[1]s) FROM given) AND (SELECT max(%[1]s) FROM given)", postgres.Ident(name))
		}
	}
	var args []any
	sql := fmt.Sprintf(`WITH given AS MATERIALIZED (SELECT *, %s AS ebb_row FROM (%s) AS given)
		SELECT ebb_n, ebb_count FROM given JOIN (SELECT %s AS ebb_row, count(*) AS ebb_count FROM %s AS live WHERE %s GROUP BY 1) AS live USING (ebb_row)`,
		l.RowText("given", given.Columns), given.Select(l.Types(given.Columns), &args), l.RowText("live", given.Columns), l.From(), where)
	rows, _ := tx.Query(ctx, sql, args...)
	counts := make([]int, given.Len())
	var n, count int
	_, err := pgx.ForEachRow(rows, []any{&n, &count}, func() error {
		counts[n] = count
		return nil
	})
	return counts, err
}
