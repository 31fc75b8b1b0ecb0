package restore

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/postgres"
)

// errChanged rolls back a transaction whose tables do not hold what it inserted. segment.unfit has the rows.
var errChanged = errors.New("the tables do not hold the archived values")

// fixedTypes returns the types of those of a table's columns whose type's name says what it does with a
// text. Only built-in types do: an enum, a domain or a composite can change under one name.
func fixedTypes(ctx context.Context, tx pgx.Tx, table uint32) (map[string]string, error) {
	rows, _ := tx.Query(ctx, `
		SELECT attname::text, `+postgres.TypeNameSQL("atttypid", "atttypmod")+` FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
		WHERE attrelid = $1 AND attnum > 0 AND attgenerated = '' AND `+isFixed, table)
	fixed := map[string]string{}
	var name, sqlType string
	_, err := pgx.ForEachRow(rows, []any{&name, &sqlType}, func() error {
		fixed[name] = sqlType
		return nil
	})
	return fixed, err
}

const isFixed = `typnamespace = 'pg_catalog'::regnamespace AND typname !~ '^_?reg'`

// prove compares what the tables hold with the archive, once the rows are in and their triggers have run. The
// inserts have locked the tables, so types and triggers are read now. Where no trigger ran, a column with the
// built-in type that it was archived from holds what was sent, and only the others are read back.
func (s *segment) prove(ctx context.Context, tx pgx.Tx, rows []format.RowSet, outcome *ledger.RestoreOutcome) error {
	triggers, err := s.insertHooks(ctx, tx)
	if err != nil {
		return err
	}
	var verdict error
	for slot, t := range s.tables {
		fixed, err := fixedTypes(ctx, tx, t.OID)
		if err != nil {
			return err
		}
		doubted := slices.DeleteFunc(slices.Clone(s.Tables[slot].Columns), func(c format.Column) bool {
			live := t.Column(c.Name)
			return live == nil || live.Generated && c.Generated || len(triggers) == 0 && fixed[c.Name] == c.Type
		})
		if len(doubted) == 0 {
			continue
		}
		for _, part := range s.parts(slot, rows[slot]) {
			changed, err := s.compare(ctx, tx, slot, part, doubted)
			if err != nil {
				return err
			}
			for row, columns := range changed {
				cause := "its type"
				if len(triggers) > 0 {
					cause = "a trigger (" + strings.Join(triggers, ", ") + ")"
				}
				if s.AcceptChanges {
					outcome.Add(note("accepted that %s changed %s of %s", cause, columns, t.display))
					continue
				}
				remedy := "pass --accept-changes"
				if len(triggers) > 0 {
					remedy = "pass --without-triggers or --accept-changes"
				}
				s.unfit[search.Place{Slot: slot, Row: row}] = fmt.Sprintf("%s would change %s of %s: %s, or restore --into a new schema", cause, columns, t.display, remedy)
				verdict = errChanged
			}
		}
	}
	return verdict
}

// anchor chooses the columns by which inserted rows are found again. They may be none.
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

// hashedRow is a row's anchor and its doubted columns, a hash of each.
type hashedRow []int64

func (h hashedRow) String() string {
	var bytes []byte
	for _, hash := range h {
		bytes = binary.BigEndian.AppendUint64(bytes, uint64(hash))
	}
	return string(bytes)
}

// compare returns the inserted rows that the table does not hold, each with what differs.
func (s *segment) compare(ctx context.Context, tx pgx.Tx, slot int, part part, doubted []format.Column) (map[int]string, error) {
	anchor, err := s.anchor(ctx, slot, part)
	if err != nil {
		return nil, err
	}
	given, err := s.given(ctx, slot, slices.Concat(anchor, format.Table{Columns: doubted}.ColumnNames()), part.rows)
	if err != nil {
		return nil, err
	}
	sql, args := part.comparisonSQL(given, anchor, doubted)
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
	for i, row := range slices.Collect(part.rows.All()) {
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
		changed[row] = describeChange(want, unmatched[want[0]], anchor, doubted)
	}
	return changed, nil
}

func describeChange(want, got hashedRow, anchor []string, doubted []format.Column) string {
	if got == nil && len(anchor) == 0 {
		return "or drop a row"
	}
	if got == nil {
		return "the column " + postgres.Idents("", anchor) + ", or drop a row,"
	}
	var names []string
	for i, column := range doubted {
		if want[i+1] != got[i+1] {
			names = append(names, column.Name)
		}
	}
	return "the column " + postgres.Idents("", names)
}

// comparisonSQL selects the hashes of each given row under its number, and those of the table's rows under -1.
// The given columns are the anchor's, and then the doubted ones.
func (p part) comparisonSQL(given *search.Given, anchor []string, doubted []format.Column) (sql string, args []any) {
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
	for i, column := range doubted {
		spell := spellingOf(column, *p.Column(column.Name))
		sent = append(sent, hash(spell.archived, "given."+given.Columns[len(anchor)+i]))
		held = append(held, hash(spell.live, "live."+postgres.Ident(column.Name)))
	}
	if !p.UniqueBy(anchor) {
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
