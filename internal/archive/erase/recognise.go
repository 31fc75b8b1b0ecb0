package erase

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// After a backup has come back, an ID may be the erased person's again, or may have been given to someone new.
// This file keeps hashes of the erased rows, and tells the two apart by them.

// A request marks at most mostMarked rows of one person in one table, and fewer if it has many people.
const mostMarked, marksInTable = 1000, 100_000

// markedRow is a row that the erasure is to remove or change.
type markedRow struct {
	person int
	// isAccount is true of the person's own row.
	isAccount bool
	// whole stands for all that the erasure takes from the row. Each of distinctive stands for a value that nobody else would have beside this ID.
	whole       string
	distinctive []string
}

func (row markedRow) marks() (all [][]string) {
	for _, hash := range append(row.distinctive, row.whole) {
		all = append(all, markOf(row.person, hash))
	}
	return all
}

// markRows reads the marks of an entry's rows, and of their children. To weigh them, it searches the tables for others with the same times.
func (s *subject) markRows(ctx context.Context, tx pgx.Tx, st *step, weighing bool, see func(markedRow)) error {
	at := st.place
	pending := "false"
	if !st.retains() {
		pending = st.plan.Candidates(plan.Scope{})
	}
	limit := max(2, min(mostMarked, marksInTable/len(s.ids)))
	sample := func(name, row, rest string) string {
		return fmt.Sprintf("%s AS MATERIALIZED (SELECT * FROM (SELECT %s.*, ebb_number, ebb_value, row_number() OVER (PARTITION BY ebb_number ORDER BY %[2]s.ctid) AS ebb_rank%s) "+
			"AS ebb_ranked WHERE ebb_rank <= %d)", name, row, rest, limit)
	}
	sets := []string{sample("ebb_0", postgres.Ident(at.table.Name), fmt.Sprintf(", (%s) IS TRUE AS ebb_pending FROM %s%s WHERE %s", pending, resolve.Aliased(at.table), at.join(), at.theirs()))}
	selects := []string{fmt.Sprintf("SELECT ebb_number - 1, %t, %s FROM ebb_0 AS ebb_row WHERE ebb_pending", at.isAccount, marksOf(at.table, at, "ebb_0", weighing))}
	links, above := descend(at.children)
	names := map[*link]string{}
	for _, l := range links {
		if l.unlinks != nil {
			continue
		}
		parents := "ebb_0"
		if above[l] != nil {
			var parts []string
			for _, parent := range above[l] {
				parts = append(parts, fmt.Sprintf("SELECT ebb_number, ebb_value, %s FROM %s", postgres.Idents("", slices.Compact(slices.Sorted(slices.Values(l.parentColumns)))), names[parent]))
			}
			parents = "(" + strings.Join(parts, " UNION ") + ")"
		}
		name, row := fmt.Sprint("ebb_", len(sets)), postgres.Ident(l.table.Name)
		on := fmt.Sprintf("(%s) = (%s)", l.compared(), postgres.Idents("ebb_parent", l.parentColumns))
		if l.Where != nil {
			on += " AND " + cond.Alone(row, l.table.Name, l.Where.SQL)
		}
		names[l], sets = name, append(sets, sample(name, row, fmt.Sprintf(" FROM %s AS ebb_parent JOIN %s ON %s", parents, resolve.Aliased(l.table), on)))
		selects = append(selects, fmt.Sprintf("SELECT ebb_number - 1, false, %s FROM %s AS ebb_row", marksOf(l.table, nil, name, weighing), name))
	}
	var value int
	var row markedRow
	rows, _ := tx.Query(ctx, "WITH "+strings.Join(sets, ",\n")+"\n"+strings.Join(selects, "\nUNION ALL "))
	_, err := pgx.ForEachRow(rows, []any{&value, &row.isAccount, &row.whole, &row.distinctive}, func() error {
		for _, row.person = range at.people[value] {
			see(row)
		}
		return nil
	})
	return err
}

func hashSQL(text string) string { return `to_hex(hashtextextended((` + text + `) COLLATE "C", 0))` }

// marksOf selects the whole mark and the distinctive ones of ebb_row. The place is nil for a child.
func marksOf(table *catalog.Table, at *place, sample string, weighing bool) string {
	hash := func(what, text string) string {
		return hashSQL(postgres.Literal(table.Name+" "+what+" ") + " || " + text)
	}
	whole, columns := hash("", `jsonb_strip_nulls(to_jsonb(ebb_row) - '{ebb_number,ebb_value,ebb_rank,ebb_pending}'::text[])::text`), table.ColumnNames()
	redacts := at != nil && at.Erase == policy.EraseRedact
	if redacts {
		// The row's other values stay, and so say nothing of whether the erased ones are back.
		columns = at.setColumns()
		whole = hash("", "ROW("+postgres.Idents("ebb_row", slices.Concat(table.PrimaryKey(), columns))+")::text")
	}
	distinctive := []string{"NULL::text"}
	for _, name := range columns {
		value, mark := postgres.Ident("ebb_row", name), whole
		if !redacts {
			mark = hash(name, value+"::text")
		}
		unique := table.UniqueBy([]string{name})
		rare := isRare(table.Column(name), value, unique)
		if rare == "" && at != nil && at.isAccount {
			// With no unique index it may be a sponsor's address or a team's UUID, so it counts only in an own row that is unchanged.
			rare, mark = isRare(table.Column(name), value, true), whole
		}
		if rare != "" {
			if weighing && !unique {
				// A bulk load gives many rows one time.
				rare += fmt.Sprintf(" AND %s NOT IN (SELECT %s FROM %s WHERE %[2]s IN (SELECT %[2]s FROM %[4]s) GROUP BY 1 HAVING count(*) > 1)",
					value, postgres.Ident(name), table.SQL(), sample)
			}
			distinctive = append(distinctive, fmt.Sprintf("CASE WHEN %s THEN %s END", rare, mark))
		}
	}
	return fmt.Sprintf("%s, array_remove(ARRAY[%s], NULL)", whole, strings.Join(distinctive, ", "))
}

// isRare is true for a value that a stranger with the same ID would not have, or is "" if the column has none such.
func isRare(column *catalog.Column, value string, unique bool) string {
	switch column.BaseType {
	case pgtype.TimestampOID, pgtype.TimestamptzOID:
		// A time on the hour, or just before it, is often a default or the end of a period.
		return fmt.Sprintf("to_char(%s, 'MI:SS') NOT IN ('00:00', '30:00', '59:59')", value)
	case pgtype.UUIDOID:
		if unique {
			return value + " IS NOT NULL"
		}
	case pgtype.TextOID, pgtype.VarcharOID:
		if unique {
			// An address, and not a name or a code that the application may have made of the ID.
			return fmt.Sprintf(`%s COLLATE "C" LIKE '%%_@_%%' AND strpos(lower(%[1]s COLLATE "C"), lower(ebb_value->>0)) = 0`, value)
		}
	}
	return ""
}

// evidence counts one person's rows.
type evidence struct{ rows, same, distinctive, accounts, distinctiveAccounts int }

// recognises wants each row to be as it was. Or else it goes by a distinctive value: in the person's own row if there is one.
func (e evidence) recognises() bool {
	if e.accounts > 0 {
		return e.same == e.rows || e.distinctiveAccounts == e.accounts
	}
	return e.same == e.rows || e.distinctive > 0
}

// weigh gathers the evidence on all who have rows to erase.
func (s *subject) weigh(ctx context.Context) (found map[int]evidence, err error) {
	err = s.read(ctx, func(tx pgx.Tx, _ []ledger.HoldCondition) error {
		found = map[int]evidence{}
		for _, st := range s.stepsThat((*step).isEntry) {
			err := s.markRows(ctx, tx, st, true, func(row markedRow) {
				known := func(hash string) bool { return s.ring.has(marks, strconv.Itoa(row.person), hash) }
				e, distinctive := found[row.person], count(slices.ContainsFunc(row.distinctive, known))
				e.rows, e.same, e.distinctive = e.rows+1, e.same+count(known(row.whole)), e.distinctive+distinctive
				if row.isAccount {
					e.accounts, e.distinctiveAccounts = e.accounts+1, e.distinctiveAccounts+distinctive
				}
				found[row.person] = e
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	return found, err
}

func count(is bool) int {
	if is {
		return 1
	}
	return 0
}

// recognise gives the spent IDs back to the people who have returned, and leaves anyone else undecided. No ID may have been narrowed away yet.
func (a *eraser) recognise(ctx context.Context) error {
	found, err := a.weigh(ctx)
	var returned format.RowSet
	spent := a.notes.spentBefore(a.notes.AgainAfter.Add(time.Microsecond))
	for person, e := range found {
		switch {
		case !spent.Has(person):
		case e.recognises():
			returned.Add(person)
		default:
			a.live.undecided.Add(person)
		}
	}
	a.notes.revive(returned)
	return err
}
