package partition

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/postgres"
)

// Unfit says why ebb cannot make a table's partitions, and what to do about it.
type Unfit string

func (u Unfit) Error() string { return string(u) }

func unfit(format string, args ...any) error { return Unfit(fmt.Sprintf(format, args...)) }

// Layout is a table's partitions at one moment.
type Layout struct {
	Table *catalog.Table
	Key   Key
	// parts are in the order of their ranges.
	parts []part
	// fallback is the default partition, or nil.
	fallback *catalog.Member
}

// part has no member if its partition is being dropped, and may yet come back.
type part struct {
	member *catalog.Member
	Range
}

var rangeBound = regexp.MustCompile(`^FOR VALUES FROM \('?([^',]*)'?\) TO \('?([^',]*)'?\)$`)

// LayoutOf reads the bounds of a table's own partitions. Any error is an Unfit.
func LayoutOf(table *catalog.Table) (*Layout, error) {
	root := table.Members[0]
	if root.Kind != catalog.KindPartitioned {
		return nil, unfit("it is not partitioned: convert it with ebb partition, or take every out of its rule")
	}
	if root.RangeKey == "" {
		return nil, unfit("it is not partitioned by a range of one column: take every out of its rule")
	}
	key, err := KeyOf(table.Column(root.RangeKey))
	if err != nil {
		return nil, Unfit(err.Error())
	}
	l := &Layout{Table: table, Key: key}
	for i, member := range table.Members {
		switch {
		case member.Parent != table.OID:
		case member.Bound == "DEFAULT":
			l.fallback = &table.Members[i]
		default:
			if err := l.add(&table.Members[i], member.Bound); err != nil {
				return nil, err
			}
		}
	}
	l.sort()
	return l, nil
}

func (l *Layout) add(member *catalog.Member, bound string) error {
	texts := rangeBound.FindStringSubmatch(bound)
	if texts == nil {
		return unfit("it is not partitioned by a range of one column: take every out of its rule")
	}
	ends := [2]Value{MinValue, MaxValue}
	for i, text := range texts[1:] {
		if text == "MINVALUE" || text == "MAXVALUE" {
			continue
		}
		var err error
		if ends[i], err = l.Key.Parse(text); err != nil {
			return unfit("the bound %s cannot be read", bound)
		}
	}
	l.parts = append(l.parts, part{member, Range{ends[0], ends[1]}})
	return nil
}

func (l *Layout) sort() {
	slices.SortFunc(l.parts, func(a, b part) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) })
}

// readLayout is LayoutOf for someone who makes partitions, and so must leave room for those that are half dropped.
func readLayout(ctx context.Context, db postgres.Querier, oid uint32) (*Layout, error) {
	table, err := catalog.New(db).Table(ctx, oid)
	if err != nil {
		return nil, err
	}
	l, err := LayoutOf(table)
	if err != nil {
		return nil, err
	}
	var away []string
	var hasLedger bool
	err = db.QueryRow(ctx, `
		SELECT ARRAY(SELECT pg_get_expr(relpartbound, 0) FROM pg_inherits JOIN pg_class ON oid = inhrelid WHERE inhparent = $1 AND inhdetachpending),
			EXISTS (SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
				WHERE (nspname, relname) = ('ebb', 'undo') AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'))`, oid).Scan(&away, &hasLedger)
	if err != nil {
		return nil, err
	}
	if hasLedger {
		detached, err := ledger.Undos[struct {
			Parent catalog.Relation
			Bound  string
		}](ctx, db, ledger.UndoDetach)
		if err != nil {
			return nil, err
		}
		for _, undo := range detached {
			if undo.Detail.Parent.OID == oid && undo.Detail.Bound != "DEFAULT" && !table.Contains(undo.Relation) {
				away = append(away, undo.Detail.Bound)
			}
		}
	}
	for _, bound := range away {
		if err := l.add(nil, bound); err != nil {
			return nil, err
		}
	}
	l.sort()
	return l, nil
}

// sameAs reports whether both have the same partitions with the same bounds.
func (l *Layout) sameAs(other *Layout) bool {
	same := func(a, b *catalog.Member) bool { return a == b || a != nil && b != nil && a.Relation == b.Relation }
	return l.Table.Relation == other.Table.Relation && same(l.fallback, other.fallback) &&
		slices.EqualFunc(l.parts, other.parts, func(a, b part) bool { return a.Range == b.Range && same(a.member, b.member) })
}

// open is the partition that reaches up to MAXVALUE, or nil.
func (l *Layout) open() *part {
	if n := len(l.parts); n > 0 && l.parts[n-1].To == MaxValue {
		return &l.parts[n-1]
	}
	return nil
}

// bounded are the partitions below the open one.
func (l *Layout) bounded() []part {
	if l.open() != nil {
		return l.parts[:len(l.parts)-1]
	}
	return l.parts
}

// gapAround returns the widest range around a value that no partition has any of, and false if one has the value.
func (l *Layout) gapAround(v Value) (Range, bool) {
	above, _ := slices.BinarySearchFunc(l.parts, v, func(p part, v Value) int {
		if p.From <= v {
			return -1
		}
		return 1
	})
	gap := Range{MinValue, MaxValue}
	if above > 0 {
		if l.parts[above-1].Has(v) {
			return Range{}, false
		}
		gap.From = l.parts[above-1].To
	}
	if above < len(l.parts) {
		gap.To = l.parts[above].From
	}
	return gap, true
}

// RangeFor returns the range of the partition that a value lacks, and false if it lacks none.
func (l *Layout) RangeFor(every Every, v Value) (Range, bool) {
	gap, lacks := l.gapAround(v)
	period := l.Key.Around(every, v)
	return Range{max(gap.From, period.From), min(gap.To, period.To)}, lacks
}

// sequenceSQL reads the ascending sequence that is a column's identity or part of its default.
const sequenceSQL = `
	SELECT max(CASE WHEN has_sequence_privilege(seqrelid, 'SELECT, USAGE') THEN coalesce(pg_sequence_last_value(seqrelid), seqstart) END)
	FROM pg_attribute, pg_sequence WHERE attrelid = $1 AND attname = $2 AND seqincrement > 0 AND seqrelid IN (
		SELECT objid FROM pg_depend WHERE (classid, refclassid, refobjid, refobjsubid, deptype) = ('pg_class'::regclass, 'pg_class'::regclass, attrelid, attnum, 'i')
		UNION ALL SELECT refobjid FROM pg_attrdef d JOIN pg_depend ON (classid, objid, refclassid) = ('pg_attrdef'::regclass, d.oid, 'pg_class'::regclass)
		WHERE (adrelid, adnum) = (attrelid, attnum))`

// present is where new rows go: the database's clock, or the key's sequence. It is MinValue for an id that has none.
func (l *Layout) present(ctx context.Context, db postgres.Querier) (present Value, err error) {
	if l.Key.IsTime() {
		err = db.QueryRow(ctx, `SELECT (extract(epoch FROM now()) * 1e6)::bigint`).Scan(&present)
		return present, err
	}
	err = db.QueryRow(ctx, `SELECT coalesce((`+sequenceSQL+`), $3)`, l.Table.OID, l.Key.Column, int64(MinValue)).Scan(&present)
	return present, err
}
