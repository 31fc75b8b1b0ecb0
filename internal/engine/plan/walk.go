package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/postgres"
)

// A walk follows joins from table to table, and gathers each table's rows in one WITH query. So its
// SQL grows with the joins, where nested subqueries would grow with the paths.
//
// Each row is labelled, as ebb_leaf and ebb_place, with the row from which the walk came to it.
type walk struct{ stops []*stop }

// stop is the rows of one table that a walk reaches.
type stop struct {
	name  string
	table *catalog.Table
	// seeds are rows with which it starts, and steps lead to the others.
	seeds []seed
	steps []step
}

// seed is the rows under an alias, in a SELECT that ends with rest. Without a label, each is its own.
type seed struct{ label, row, rest string }

// step leads from the rows of one stop to those that they join. Without on, it takes them as they are.
type step struct {
	from    *stop
	on      func(from, to string) string
	indexed bool
	// fromColumns and toColumns are those that on reads.
	fromColumns, toColumns []string
	// once means that it finds no row twice under one label.
	once bool
}

// goal is a condition on the rows of a stop, which it knows under an alias.
type goal struct {
	at             *stop
	row, condition string
}

func (w *walk) add(table *catalog.Table) *stop {
	w.stops = append(w.stops, &stop{name: fmt.Sprint("ebb_stop_", len(w.stops)), table: table})
	return w.stops[len(w.stops)-1]
}

// columnsOf lists those that a link reads of a child's table and of its parent. A child's where may read any.
func columnsOf(link catalog.Link, child *catalog.Table, join *Node) (own, key []string) {
	own, key = link.Columns()
	if join != nil && join.filter != nil {
		own = child.ColumnNames()
	}
	return own, key
}

// addDown steps from some parents to their children by one join.
func (at *stop) addDown(from *stop, join *Node) {
	on := func(parent, child string) string { return join.onWalk(child, parent) }
	own, key := columnsOf(join.link, at.table, join)
	at.steps = append(at.steps, step{from, on, join.indexed(), key, own, from.table.UniqueBy(key)})
}

// addUp steps from some children to their parents by one join.
func (at *stop) addUp(from *stop, join *Node) {
	on := func(child, parent string) string {
		return cond.And(cond.Within(child, from.table, join.Table.OID), join.up(child, from.table, parent))
	}
	own, key := columnsOf(join.link, from.table, join)
	at.steps = append(at.steps, step{from: from, on: on, indexed: join.parentage().indexed(), fromColumns: own, toColumns: key})
}

// addAside steps from the rows of a node to some of their relatives.
func (at *stop) addAside(from *stop, node *Node, other relative) {
	s := step{from: from, indexed: other.indexed(), on: func(row, related string) string {
		if other.child != nil && !other.isParent {
			return cond.And(other.child.onWalk(related, row), cond.Within(row, node.Table, other.target))
		}
		return other.on(related, node, row)
	}}
	if other.isParent {
		s.fromColumns, s.toColumns = columnsOf(other.link, from.table, other.child)
	} else {
		s.toColumns, s.fromColumns = columnsOf(other.link, at.table, other.child)
	}
	at.steps = append(at.steps, s)
}

// The aliases of a step's two rows. The second is the nearest in scope.
const (
	stepFrom = "ebb_from"
	stepTo   = "ebb_to"
)

// onWalk is On for a step, which a walk may take backward.
func (n *Node) onWalk(child, parent string) string {
	if child == stepTo {
		return n.On(child, parent)
	}
	return n.up(child, n.Table, parent)
}

// carried lists the columns that the later steps read of a stop's rows.
func (w *walk) carried(at *stop) (columns []string) {
	for _, next := range w.stops {
		for _, s := range next.steps {
			if s.from == at && s.on == nil {
				columns = append(columns, w.carried(next)...)
			} else if s.from == at {
				columns = append(columns, s.fromColumns...)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(columns)))
}

// leadingTo lists some stops and all from which a step leads to them, each after those that it needs.
func leadingTo(ends ...*stop) (stops []*stop) {
	var visit func(*stop)
	visit = func(at *stop) {
		if slices.Contains(stops, at) {
			return
		}
		for _, s := range at.steps {
			visit(s.from)
		}
		stops = append(stops, at)
	}
	for _, end := range ends {
		visit(end)
	}
	return stops
}

// queries are the WITH queries of some stops.
func (w *walk) queries(stops []*stop) string {
	var queries []string
	for _, at := range stops {
		queries = append(queries, at.name+" AS MATERIALIZED ("+w.rowsAt(at)+")")
	}
	return strings.Join(queries, ",\n")
}

func (w *walk) with(ends ...*stop) string { return "WITH " + w.queries(leadingTo(ends...)) + "\n" }

func (w *walk) rowsAt(at *stop) string {
	columns := append([]string{"tableoid", "ctid"}, w.carried(at)...)
	var parts []string
	for _, s := range at.seeds {
		if s.label == "" {
			s.label = fmt.Sprintf("%[1]s.tableoid AS ebb_leaf, %[1]s.ctid AS ebb_place", s.row)
		}
		parts = append(parts, fmt.Sprintf("SELECT %s, %s%s", s.label, postgres.Idents(s.row, columns), s.rest))
	}
	for _, s := range at.steps {
		if s.on == nil {
			parts = append(parts, fmt.Sprintf("SELECT ebb_leaf, ebb_place, %s FROM %s", postgres.Idents("", columns), s.from.name))
			continue
		}
		on := s.on(stepFrom, stepTo)
		if s.indexed {
			on += " OFFSET 0" // see cond.Exists
		}
		parts = append(parts, fmt.Sprintf("SELECT ebb_from.ebb_leaf, ebb_from.ebb_place, ebb_to.* FROM %s AS ebb_from, LATERAL (SELECT %s FROM %s AS ebb_to WHERE %s) AS ebb_to",
			s.from.name, postgres.Idents(stepTo, columns), at.table.SQL(), on))
	}
	if len(parts) == 1 && (at.steps == nil || at.steps[0].once) {
		return parts[0]
	}
	// Repeated rows would multiply at each stop.
	return "SELECT DISTINCT ON (ebb_place, ctid, ebb_leaf, tableoid) * FROM (" + strings.Join(parts, " UNION ALL ") + ") AS ebb_rows"
}

// atPlace is true for the row under an alias that lies where another query's row does.
func atPlace(row, other string) string {
	return fmt.Sprintf("%[1]s.ctid = %[2]s.ctid AND %[1]s.tableoid = %[2]s.tableoid", row, other)
}

// reaches is true if the walk comes from the row under an alias, at its start, to a row that meets a goal.
func (w *walk) reaches(start *stop, row string, goals []goal) string {
	var ends []*stop
	var found []string
	for _, g := range goals {
		// The condition gets the table's own row, which has all its columns and no others.
		met := cond.Exists(g.at.table.SQL()+" AS "+g.row, cond.And(atPlace(g.row, "ebb_at"), "("+cond.OrTrue(g.condition)+") IS TRUE"), true)
		if g.condition == "" {
			met = "true"
		}
		ends, found = append(ends, g.at), append(found, fmt.Sprintf("SELECT FROM (SELECT tableoid, ctid FROM %s) AS ebb_at WHERE %s", g.at.name, met))
	}
	unindexed := func(at *stop) bool {
		return slices.ContainsFunc(at.steps, func(s step) bool { return s.on != nil && !s.indexed })
	}
	if slices.ContainsFunc(leadingTo(ends...), unindexed) {
		return reachesBackward(start, row, goals, ends)
	}
	start.seeds = []seed{{row: row}}
	return "EXISTS (" + w.with(ends...) + strings.Join(found, " UNION ALL ") + ")"
}

// reachesBackward walks from all the rows that meet a goal. That reads a table with no index once in a statement, not once for each row.
func reachesBackward(start *stop, row string, goals []goal, ends []*stop) string {
	back, mirrors := &walk{}, map[*stop]*stop{}
	for _, at := range leadingTo(ends...) {
		mirrors[at] = back.add(at.table)
		for _, s := range at.steps {
			reversed := step{from: mirrors[at], fromColumns: s.toColumns}
			if s.on != nil {
				reversed.on = func(from, to string) string { return s.on(to, from) }
			}
			mirrors[s.from].steps = append(mirrors[s.from].steps, reversed)
		}
	}
	for _, g := range goals {
		rest := fmt.Sprintf(" FROM %s AS %s WHERE %s", g.at.table.SQL(), g.row, cond.OrTrue(g.condition))
		mirrors[g.at].seeds = append(mirrors[g.at].seeds, seed{"0::oid AS ebb_leaf, '(0,0)'::tid AS ebb_place", g.row, rest})
	}
	return cond.Exists(fmt.Sprintf("(%sTABLE %s) AS ebb_at", back.with(mirrors[start]), mirrors[start].name), atPlace(row, "ebb_at"), false)
}
