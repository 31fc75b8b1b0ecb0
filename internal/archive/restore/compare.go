package restore

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/postgres"
)

// comparison sets some archived rows against their table.
type comparison struct {
	part
	// anchor has the columns by which the rows are found, and columns are those that must then be equal.
	anchor  []string
	columns []format.Column
	// justInserted counts only the rows that this transaction wrote.
	justInserted bool
}

// anchor chooses the columns by which rows are looked for in their table. They may be none.
func (s *segment) anchor(ctx context.Context, slot int, part part) ([]string, error) {
	choices := [][]string{part.PrimaryKey(), s.Tables[slot].Key}
	for _, join := range s.Joins {
		if join.Table == slot {
			choices = append(choices, join.Columns)
		}
	}
	if slot == 0 && s.Age != nil {
		choices = append(choices, []string{s.Age.Column})
	}
	for _, columns := range choices {
		_, usable := s.Tables[slot].Places(columns...)
		if !usable || !part.HasColumns(columns) {
			continue
		}
		err := s.scan(ctx, slot, columns, part.rows, func(_ int, texts [][]byte) error {
			usable = usable && !slices.ContainsFunc(texts, func(text []byte) bool { return text == nil })
			return nil
		})
		if usable || err != nil {
			return columns, err
		}
	}
	return nil, nil
}

// hashedRow is a row's anchor and its compared columns, a hash of each.
type hashedRow []int64

func (h hashedRow) String() string {
	var bytes []byte
	for _, hash := range h {
		bytes = binary.BigEndian.AppendUint64(bytes, uint64(hash))
	}
	return string(bytes)
}

// compare returns the rows that the table does not hold, each with what differs.
func (s *segment) compare(ctx context.Context, tx pgx.Tx, slot int, c comparison) (map[int]string, error) {
	given, err := s.given(ctx, slot, slices.Concat(c.anchor, format.Table{Columns: c.columns}.ColumnNames()), c.rows)
	if err != nil {
		return nil, err
	}
	sql, args := c.query(given)
	rows, _ := tx.Query(ctx, sql, args...)
	sent, held := make([]hashedRow, given.Len()), map[string]int{}
	var live []hashedRow
	var n int
	var hashes []int64
	_, err = pgx.ForEachRow(rows, []any{&n, &hashes}, func() error {
		row := hashedRow(slices.Clone(hashes))
		if n >= 0 {
			sent[n] = row
		} else {
			live = append(live, row)
			held[row.String()]++
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	missing := map[int]hashedRow{}
	for i, row := range slices.Collect(c.rows.All()) {
		if key := sent[i].String(); held[key] > 0 {
			held[key]--
		} else {
			missing[row] = sent[i]
		}
	}
	unmatched := map[int64]hashedRow{}
	for _, row := range live {
		if held[row.String()] > 0 {
			unmatched[row[0]] = row
		}
	}
	changed := map[int]string{}
	for row, want := range missing {
		changed[row] = describeChange(want, unmatched[want[0]], c.anchor, c.columns)
	}
	return changed, nil
}

func describeChange(want, got hashedRow, anchor []string, compared []format.Column) string {
	if got == nil && len(anchor) == 0 {
		return "or drop a row"
	}
	if got == nil {
		return "the column " + postgres.Idents("", anchor) + ", or drop a row,"
	}
	var names []string
	for i, column := range compared {
		if want[i+1] != got[i+1] {
			names = append(names, column.Name)
		}
	}
	return "the column " + postgres.Idents("", names)
}

// query selects the hashes of each given row under its number, and those of the table's rows under -1.
// The given columns are the anchor's, and then the compared ones.
func (c comparison) query(given *search.Given) (sql string, args []any) {
	p, anchor := c.part, c.anchor
	hash := func(form, value string) string {
		return `coalesce(hashtextextended((` + fmt.Sprintf(form, value) + `) COLLATE "C", 0), 0)`
	}
	var types []string
	given.Columns = slices.Clone(given.Columns)
	for i := range given.Columns {
		given.Columns[i], types = fmt.Sprint("v", i), append(types, "text")
	}
	keys, terms := given.Columns[:len(anchor)], []string{"true"}
	for i, name := range anchor {
		types[i] = p.Column(name).Type
		terms = append(terms, fmt.Sprintf("live.%s = given.%s", postgres.Ident(name), keys[i]))
	}
	sent := []string{hash("concat(ROW(%s))", postgres.Idents("given", keys))}
	held := []string{hash("concat(ROW(%s))", postgres.Idents("live", anchor))}
	for i, column := range c.columns {
		spell := spellingOf(column, *p.Column(column.Name))
		sent = append(sent, hash(spell.archived, "given."+given.Columns[len(anchor)+i]))
		held = append(held, hash(spell.live, "live."+postgres.Ident(column.Name)))
	}
	if c.justInserted && !p.UniqueBy(anchor) {
		terms[0] = "age(live.xmin) <= 0" // an equal row that was there before proves nothing
	}
	where := strings.Join(terms, " AND ")
	if len(anchor) > 0 && len(p.Unindexed(anchor)) == 0 {
		where += " OFFSET 0" // or the planner may read the whole table for each segment
	}
	anchors := "SELECT"
	if len(anchor) > 0 {
		anchors = "SELECT DISTINCT " + postgres.Idents("", keys) + " FROM given"
	}
	sql = fmt.Sprintf(`WITH given AS MATERIALIZED (%s) SELECT ebb_n, ARRAY[%s] FROM given
		UNION ALL SELECT -1, hashes FROM (%s) AS given, LATERAL (SELECT ARRAY[%s] AS hashes FROM %s AS live WHERE %s) AS live`,
		given.Select(types, &args), strings.Join(sent, ", "), anchors, strings.Join(held, ", "), p.From(), where)
	return sql, args
}
