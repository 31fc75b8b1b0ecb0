package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/postgres"
)

// maxTieLinks bounds how far one batch follows a chain of ties. A longer chain counts as kept,
// and later passes shorten it from its free end.
const maxTieLinks = 128

// Untied is what is left of some due units once their ties are followed.
type Untied struct {
	// Going can go together. It may hold units that were not asked about.
	Going []RowID
	// Tied counts the units that were asked about and need one that is not due.
	Tied int64
}

// FollowTies adds the units that the given ones are tied to, and drops those that need one which
// cannot go. acquire returns those of its rows that are due and safe from change: the given
// units must have come from it.
func (q *Query) FollowTies(ctx context.Context, db postgres.Querier, units []RowID, acquire func([]RowID) ([]RowID, error)) (Untied, error) {
	if !q.FollowsTies() || len(units) == 0 {
		return Untied{Going: units}, nil
	}
	all, asked := slices.Clone(units), rowSet(units)
	var ties []tie[RowID]
	var refused []RowID
	for step, fresh := 0, units; len(fresh) > 0 && step < maxTieLinks; step++ {
		start := time.Now()
		var err error
		if ties, err = q.ties(ctx, db, q.AtRows(fresh)); err != nil {
			return Untied{}, err
		}
		wanted := unseenNeeds(ties, asked)
		fresh = nil
		if len(wanted) > 0 {
			if fresh, err = acquire(wanted); err != nil {
				return Untied{}, err
			}
		}
		all, refused = append(all, fresh...), append(refused, Without(wanted, fresh)...)
		if step > 0 {
			q.Following += time.Since(start)
		}
	}
	if len(all) > len(units) {
		// The earlier readings were made before all of these rows were locked, so read the ties again.
		var err error
		if ties, err = q.ties(ctx, db, q.AtRows(all)); err != nil {
			return Untied{}, err
		}
	}
	var busy []RowID
	if len(refused) > 0 {
		var err error
		if busy, err = q.Find(q.AtRows(refused)).Rows(ctx, db); err != nil {
			return Untied{}, err
		}
	}
	forGood := blockedUnits(ties, rowSet(slices.Concat(all, busy)))
	return Untied{
		Going: Without(all, blockedUnits(ties, rowSet(all))),
		Tied:  int64(len(units) - len(Without(units, forGood))),
	}, nil
}

// AllBlocked lists the scope's due units that ties keep in place, in one snapshot and with no locks.
func (q *Query) AllBlocked(ctx context.Context, db postgres.Querier, scope Scope) ([]RowID, error) {
	if !q.HasTies() {
		return nil, nil
	}
	scope.Where = q.DueSQL(scope)
	ties, err := q.ties(ctx, db, scope)
	if err != nil {
		return nil, err
	}
	var free []RowID
	if needs := unseenNeeds(ties, map[RowID]bool{}); len(needs) > 0 {
		free, err = q.Find(q.AtRows(needs)).Rows(ctx, db)
	}
	return blockedUnits(ties, rowSet(free)), err
}

// DueBut is the WHERE clause of the scope's due rows without those that ties keep, and its parameters.
func (q *Query) DueBut(scope Scope, tied []RowID) (where string, args []any) {
	if len(tied) == 0 {
		return q.DueSQL(scope), []any{postgres.Once}
	}
	blocked, args := atRows(q.Alias(), tied)
	return cond.And(q.DueSQL(scope), cond.Not(blocked)), args
}

// ties reads the ties of the scope's units. It walks down from their roots, aside to the related rows, and up from
// those of them that lie outside the unit.
func (u *Unit) ties(ctx context.Context, db postgres.Querier, scope Scope) ([]tie[RowID], error) {
	w, own := u.walkFrom(scope)
	related := u.walkToInsiders(w, own)
	var strays []*stop
	for _, at := range related {
		strays = append(strays, w.add(at.table))
	}
	owners := u.walkUp(w, strays...)

	needed := slices.Clone(related)
	var bonds, takers, outside []string
	for i, at := range related {
		rows := "SELECT ebb_leaf, ebb_place, tableoid, ctid FROM " + at.name
		for _, node := range u.Nodes {
			if node.Table.Overlaps(at.table.OID) {
				rows, needed = rows+" EXCEPT SELECT ebb_leaf, ebb_place, tableoid, ctid FROM "+own[node].name, append(needed, own[node])
			}
		}
		name := fmt.Sprint("ebb_outside_", i)
		outside, bonds = append(outside, fmt.Sprintf("%s AS MATERIALIZED (%s)", name, rows)), append(bonds, "TABLE "+name)
		strays[i].seeds = []seed{{row: "ebb_other", rest: fmt.Sprintf(" FROM (SELECT DISTINCT tableoid, ctid FROM %s) AS ebb_at, %s",
			name, cond.Lateral(at.table.SQL(), "ebb_other", atPlace("ebb_other", "ebb_at"), true))}}
		if at.table.Overlaps(u.Root.Table.OID) {
			takers = append(takers, fmt.Sprintf("SELECT tableoid, ctid, tableoid, ctid FROM %s WHERE %s", name, cond.OrTrue(cond.Within(name, at.table, u.Root.Table.OID))))
		}
	}
	queries := append([]string{w.queries(leadingTo(needed...))}, outside...)
	if owners != nil {
		queries, takers = append(queries, w.queries(leadingTo(owners))), append(takers, "SELECT ebb_leaf, ebb_place, tableoid, ctid FROM "+owners.name)
	}
	// The planner cannot tell how many rows these are, so they are joined here.
	sql := fmt.Sprintf("WITH %s\nSELECT true, * FROM (%s) AS ebb_bonds UNION ALL SELECT false, * FROM (%s) AS ebb_takers(a, b, c, d)",
		strings.Join(queries, ",\n"), strings.Join(bonds, " UNION "), strings.Join(takers, " UNION "))
	rows, _ := db.Query(ctx, sql, scope.args...)
	return collectTies(rows)
}

// walkToInsiders adds a stop for each table whose rows can tie a unit to another.
func (u *Unit) walkToInsiders(w *walk, own map[*Node]*stop) (related []*stop) {
	for _, node := range u.Nodes {
		for _, other := range node.insiders {
			i := slices.IndexFunc(related, func(at *stop) bool { return at.table == other.table })
			if i < 0 {
				i, related = len(related), append(related, w.add(other.table))
			}
			related[i].addAside(own[node], node, other)
		}
	}
	return related
}

// collectTies reads pairs of a unit and a row outside it, and pairs of such a row and a unit that has it.
func collectTies(rows pgx.Rows) (ties []tie[RowID], err error) {
	var bonds []bond[RowID]
	takers := map[RowID][]RowID{}
	var isBond bool
	var a, b RowID
	_, err = pgx.ForEachRow(rows, []any{&isBond, &a.Leaf, &a.Place, &b.Leaf, &b.Place}, func() error {
		if isBond {
			bonds = append(bonds, bond[RowID]{a, b})
		} else {
			takers[a] = append(takers[a], b)
		}
		return nil
	})
	for _, b := range bonds {
		if takers[b.Row] == nil {
			ties = append(ties, tie[RowID]{bond: b})
		}
		for _, unit := range takers[b.Row] {
			ties = append(ties, tie[RowID]{b, unit})
		}
	}
	return ties, err
}

// ownersOf selects the leaf and place of each root row whose unit has the row under alias.
func (u *Unit) ownersOf(alias string, table *catalog.Table) string {
	if u.merges() {
		return u.ownersByWalk(alias, table)
	}
	var parts []string
	for _, node := range u.Nodes {
		if !node.Table.Overlaps(table.OID) {
			continue
		}
		row, of, where := alias, table, cond.Within(alias, table, node.Table.OID)
		var from []string
		for child := node; child != u.Root; child = child.Parent {
			parent := fmt.Sprintf("ebb_up_%d", child.Parent.number)
			from = append(from, child.Parent.Table.SQL()+" AS "+parent)
			row, of, where = parent, child.Parent.Table, cond.And(where, child.up(row, of, parent))
		}
		part := fmt.Sprintf("SELECT %[1]s.tableoid, %[1]s.ctid", row)
		if len(from) > 0 {
			part += " FROM " + strings.Join(from, ", ")
		}
		parts = append(parts, part+" WHERE "+cond.OrTrue(where))
	}
	return strings.Join(parts, " UNION ALL ")
}

func (u *Unit) ownersByWalk(alias string, table *catalog.Table) string {
	w := &walk{}
	start := w.add(table)
	start.seeds = []seed{{row: alias}}
	var parts []string
	if table.Overlaps(u.Root.Table.OID) {
		parts = append(parts, fmt.Sprintf("SELECT %[1]s.tableoid, %[1]s.ctid WHERE %s", alias, cond.OrTrue(cond.Within(alias, table, u.Root.Table.OID))))
	}
	if owners := u.walkUp(w, start); owners != nil {
		parts = append(parts, "("+w.with(owners)+"SELECT tableoid, ctid FROM "+owners.name+")")
	}
	return strings.Join(parts, " UNION ALL ")
}

// Owners selects the root rows whose units have these rows of the table with this slot.
func (u *Unit) Owners(slot int, rows []RowID) Statement {
	table := u.Tables[slot]
	where, args := atRows("ebb_other", rows)
	return Statement{fmt.Sprintf("SELECT ebb_owner.* FROM %s AS ebb_other, LATERAL (%s) AS ebb_owner(leaf, place) WHERE %s",
		table.SQL(), u.ownersOf("ebb_other", table), where), args}
}

func rowSet(rows []RowID) map[RowID]bool {
	set := make(map[RowID]bool, len(rows))
	for _, row := range rows {
		set[row] = true
	}
	return set
}

// Without returns the rows that are not among the unwanted.
func Without(rows, unwanted []RowID) []RowID {
	if len(unwanted) == 0 {
		return rows
	}
	drop := rowSet(unwanted)
	return slices.DeleteFunc(slices.Clone(rows), func(row RowID) bool { return drop[row] })
}
