package erase

import (
	"context"
	"errors"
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
	"github.com/ebb/ebb/internal/postgres"
)

// liveSet is a WITH query for the live rows that one entry or link finds. It has each row's
// leaf and place, whether it is the person's own, and the keys that its children join to.
type liveSet struct {
	name, sql string
	table     *catalog.Table
	// via and parent are nil in an entry's set.
	via    *link
	parent *liveSet
	// parts are set in a union, which has the rows that several links find in one table.
	parts []*liveSet
	// ties are the columns to show of a row that is not the person's own.
	ties []string
}

// liveSets lists each parent before its children.
func (e *Export) liveSets() (sets []*liveSet, err error) {
	add := func(set *liveSet) {
		set.name, sets = fmt.Sprint("ebb_set_", len(sets)), append(sets, set)
	}
	addChildren := func(top *liveSet, children []*link) (err error) {
		links, above := descend(children)
		found := map[*link]*liveSet{}
		for _, l := range links {
			if l.unlinks != nil {
				continue
			}
			var parents []*liveSet
			for _, parent := range above[l] {
				parents = append(parents, found[parent])
			}
			if parents == nil {
				parents = append(parents, top)
			}
			if found[l], err = e.childSet(unionOf(parents), l); err != nil {
				return err
			}
			add(found[l])
		}
		return nil
	}
	for _, st := range e.finder.stepsThat((*step).isEntry) {
		at, where := st.place, st.source.Where.SQL
		if at.deletes() {
			where = st.plan.Candidates(plan.Scope{}) // a row that another entry retains keeps its children
		}
		set := &liveSet{table: at.table, ties: at.columns, sql: selectSet(at.table, at.children, strconv.FormatBool(!e.finder.isMention(at)), where)}
		add(set)
		if err := addChildren(set, at.children); err != nil {
			return nil, err
		}
	}
	return sets, nil
}

func unionOf(parts []*liveSet) *liveSet {
	if len(parts) == 1 {
		return parts[0]
	}
	var names []string
	for _, part := range parts {
		names = append(names, part.name)
	}
	return &liveSet{name: parts[0].name + "_all", sql: "TABLE " + strings.Join(names, " UNION ALL TABLE "), table: parts[0].table, parts: parts}
}

func selectSet(table *catalog.Table, children []*link, own, where string) string {
	var keys []string
	for _, l := range children {
		keys = append(keys, columnTerms(table, l.parentColumns)...)
	}
	list := append([]string{"(" + own + ") IS TRUE AS ebb_own"}, slices.Compact(slices.Sorted(slices.Values(keys)))...)
	return fmt.Sprintf("SELECT %[1]s.tableoid AS ebb_leaf, %[1]s.ctid AS ebb_place, %s FROM %s WHERE %s",
		postgres.Ident(table.Name), strings.Join(list, ", "), resolve.Aliased(table), where)
}

func (e *Export) childSet(parent *liveSet, l *link) (*liveSet, error) {
	join, err := plan.FindLink(l.Child, l.table, l.parent)
	if err != nil {
		return nil, err
	}
	namesPerson, namesNobody := []string{"false"}, "true"
	if authors := e.authors(l); authors != nil {
		namesNobody = "NOT " + namesAnyone(authors)
		for _, by := range authors {
			namesPerson = append(namesPerson, by.where())
		}
	}
	// A child that names nobody is the person's if its parent is.
	part := func(parentIsOwn, where string) string {
		return selectSet(l.table, l.children, fmt.Sprintf("%s OR %s AND %s", strings.Join(namesPerson, " OR "), namesNobody, parentIsOwn), where)
	}
	var parts []string
	for _, own := range []string{"true", "false"} {
		where := fmt.Sprintf("EXISTS (SELECT FROM %s AS ebb_parent WHERE ebb_parent.ebb_own = %s AND %s)", parent.name, own, join.On(postgres.Ident(l.table.Name), "ebb_parent"))
		if l.Where != nil {
			where = cond.And(where, "("+l.Where.SQL+")")
		}
		parts = append(parts, part(own, where))
	}
	if !l.enforced() && len(l.values) > 0 {
		parts = append(parts, part(cond.Not(e.underOthers(l).where()), l.orphans(&l.lookup)))
	}
	return &liveSet{table: l.table, via: l, parent: parent, ties: e.tableOf(l.table).withoutPeople(l.columns), sql: strings.Join(parts, "\nUNION ALL ")}, nil
}

// underOthers finds a link's rows whose parents lie elsewhere, and may be someone else's.
func (e *Export) underOthers(l *link) *lookup {
	return l.with(e.othersKeys.of(l.keyName())).renamed("others")
}

// withSets opens a statement that reads some sets.
func withSets(sets ...*liveSet) string {
	var clauses []string
	added := map[string]bool{}
	var add func(*liveSet)
	add = func(set *liveSet) {
		if set == nil || added[set.name] {
			return
		}
		added[set.name] = true
		for _, needed := range append(slices.Clip(set.parts), set.parent) {
			add(needed)
		}
		clauses = append(clauses, fmt.Sprintf("%s AS MATERIALIZED (%s)", set.name, set.sql))
	}
	for _, set := range sets {
		add(set)
	}
	return "WITH " + strings.Join(clauses, ",\n") + "\n"
}

func (s *liveSet) selectKeys(columns []string) string {
	return withSets(s) + fmt.Sprintf("SELECT bool_or(ebb_own), %s FROM %s WHERE num_nulls(%s) = 0 GROUP BY 2", textsOf(s.name, columns), s.name, postgres.Idents(s.name, columns))
}

// inSnapshot gives a transaction all the values that the sets read.
func (e *Export) inSnapshot(ctx context.Context, work func(pgx.Tx) error) error {
	var more []*lookup
	for _, l := range e.finder.links {
		more = append(more, e.underOthers(l))
	}
	for _, t := range e.tables {
		for _, l := range t.accountKeys {
			more = append(more, &l.lookup)
		}
	}
	return e.finder.read(ctx, func(tx pgx.Tx, _ []ledger.HoldCondition) error {
		if err := supply(ctx, tx, more...); err != nil {
			return err
		}
		return work(tx)
	})
}

// readLive shows the rows of one snapshot, and returns a moment after that was taken.
func (e *Export) readLive(ctx context.Context) (readAt time.Time, err error) {
	sets, err := e.liveSets()
	if err != nil {
		return readAt, err
	}
	var names []string
	for _, t := range e.tables {
		names = append(names, t.SQL())
	}
	begun := false
	err = e.inSnapshot(ctx, func(tx pgx.Tx) error {
		if begun {
			return errors.New("another session has locked a table in the middle of the export: run it again")
		}
		// A wait for a lock has to come before the first row, since the transaction is then tried again.
		if _, err := tx.Exec(ctx, "LOCK "+strings.Join(names, ", ")+" IN ACCESS SHARE MODE"); err != nil {
			return err
		}
		if _, err := format.PassRawText(ctx, tx); err != nil {
			return err
		}
		begun = true
		err := tx.QueryRow(ctx, "SELECT clock_timestamp()").Scan(&readAt)
		for i := 0; err == nil && i < len(e.tables); i++ {
			t := e.tables[i]
			err = e.readTable(ctx, tx, t, slices.DeleteFunc(slices.Clone(sets), func(set *liveSet) bool { return !t.Overlaps(set.table.OID) }))
		}
		return err
	})
	return readAt, err
}

func (e *Export) readTable(ctx context.Context, tx pgx.Tx, t *exportTable, sets []*liveSet) error {
	columns, list := t.selectList()
	whole, partial := newLayout(columns, func(int) bool { return true }), map[string]*layout{}
	rows, _ := tx.Query(ctx, e.selectRows(t, sets, list), pgx.QueryResultFormats{pgtype.TextFormatCode})
	defer rows.Close()
	for rows.Next() {
		values, shown := rows.RawValues(), whole
		if foundBy := string(values[0]); values[0] != nil {
			if partial[foundBy] == nil {
				var ties []string
				for name := range strings.SplitSeq(foundBy, ",") {
					ties = append(ties, sets[slices.IndexFunc(sets, func(set *liveSet) bool { return set.name == name })].ties...)
				}
				partial[foundBy] = t.partial(columns, ties)
			}
			shown = partial[foundBy]
		}
		if err := e.show(t, ExportedRow{Partial: shown != whole, Row: shown.of(values[1:])}); err != nil {
			return err
		}
	}
	if t.counts.Live > 0 {
		e.noteLimits(t, columns)
	}
	return rows.Err()
}

// selectList spells the values as the archive does.
func (t *exportTable) selectList() (columns []format.Column, list []string) {
	for _, column := range t.Columns {
		if slices.Contains(t.omitted, column.Name) {
			continue
		}
		value := postgres.Ident(t.Name, column.Name)
		if i := slices.IndexFunc(t.arrays, func(at *place) bool { return at.columns[0] == column.Name }); i >= 0 {
			value = fmt.Sprintf("CASE WHEN %[1]s IS NOT NULL THEN ARRAY(SELECT ebb_each FROM unnest(%[1]s) AS ebb_each WHERE ebb_each IN (SELECT %s FROM %s)) END",
				value, t.arrays[i].typed(), t.arrays[i].from())
		} else if column.BaseType == pgtype.BoolOID {
			value += "::text"
		}
		columns, list = append(columns, format.ColumnOf(column)), append(list, value)
	}
	return columns, list
}

// selectRows starts each row with NULL if it is the person's own, and otherwise with the names of the sets that have it.
func (e *Export) selectRows(t *exportTable, sets []*liveSet, list []string) string {
	var found, elsewhere []string
	for _, set := range sets {
		found = append(found, fmt.Sprintf("SELECT ebb_leaf, ebb_place, ebb_own, '%s'::text AS ebb_set FROM %[1]s", set.name))
	}
	// Where the subject lists a table and a part of it, each row comes under the part.
	for _, other := range e.tables {
		for i := 0; other != t && t.Contains(other.OID) && i < len(other.Members); i++ {
			elsewhere = append(elsewhere, fmt.Sprint(other.Members[i].OID))
		}
	}
	row := postgres.Ident(t.Name)
	order := "ebb_leaf, ebb_place"
	if key := t.PrimaryKey(); key != nil {
		order = postgres.Idents(row, key)
	}
	return withSets(sets...) + fmt.Sprintf(`
		SELECT %s FROM (
			SELECT ebb_leaf, ebb_place, CASE WHEN NOT bool_or(ebb_own) THEN string_agg(DISTINCT ebb_set, ',') END AS ebb_sets
			FROM (%s) AS ebb_all WHERE ebb_leaf <> ALL('{%s}'::oid[]) GROUP BY 1, 2
		) AS ebb_found JOIN %s ON %s.tableoid = ebb_leaf AND %[5]s.ctid = ebb_place ORDER BY %s`,
		strings.Join(append([]string{"ebb_sets"}, list...), ", "), strings.Join(found, " UNION ALL "), strings.Join(elsewhere, ","), resolve.Aliased(t.Table), row, order)
}
