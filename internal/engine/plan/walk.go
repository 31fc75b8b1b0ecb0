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
type walk struct {
	stops []*stop
	// columns has those that the steps need of each table, or "*".
	columns map[*catalog.Table][]string
}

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
	// once means that it finds no row twice under one label.
	once bool
}

// goal is a condition on the rows of a stop, which it knows under an alias.
type goal struct {
	at             *stop
	row, condition string
}

func newWalk() *walk { return &walk{columns: map[*catalog.Table][]string{}} }

func (w *walk) add(table *catalog.Table) *stop {
	w.stops = append(w.stops, &stop{name: fmt.Sprint("ebb_stop_", len(w.stops)), table: table})
	return w.stops[len(w.stops)-1]
}

// join adds a step. The child's rows are carried whole if the join has a where, which may read any column.
func (w *walk) join(to *stop, s step, child, parent *catalog.Table, link catalog.Link, filtered bool) {
	own, key := link.Columns()
	if filtered {
		own = []string{"*"}
	}
	w.columns[child] = append(w.columns[child], own...)
	w.columns[parent] = append(w.columns[parent], key...)
	to.steps = append(to.steps, s)
}

// down steps from some parents to their children by one join.
func (w *walk) down(from, to *stop, join *Node) {
	on := func(parent, child string) string { return join.onWalk(child, parent) }
	_, key := join.link.Columns()
	w.join(to, step{from: from, on: on, indexed: join.indexed(), once: from.table.UniqueBy(key)}, to.table, from.table, join.link, join.filter != nil)
}

// up steps from some children to their parents by one join.
func (w *walk) up(from, to *stop, join *Node) {
	on := func(child, parent string) string {
		return cond.And(cond.Within(child, from.table, join.Table.OID), join.up(child, from.table, parent))
	}
	w.join(to, step{from: from, on: on, indexed: join.parentage().indexed()}, from.table, to.table, join.link, join.filter != nil)
}

// aside steps from the rows of a node to some of their relatives.
func (w *walk) aside(from, to *stop, node *Node, other relative) {
	child, parent := to.table, from.table
	if other.isParent {
		child, parent = parent, child
	}
	on := func(row, related string) string {
		if other.child != nil && !other.isParent {
			return cond.And(other.child.onWalk(related, row), cond.Within(row, node.Table, other.target))
		}
		return other.on(related, node, row)
	}
	w.join(to, step{from: from, on: on, indexed: other.indexed()}, child, parent, other.link, other.child != nil && other.child.filter != nil)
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

// list selects what the walk carries of a table's row.
func (w *walk) list(row string, table *catalog.Table) string {
	list := fmt.Sprintf("%[1]s.tableoid, %[1]s.ctid", row)
	switch columns := w.columns[table]; {
	case slices.Contains(columns, "*"):
		return list + ", " + postgres.Idents(row, table.ColumnNames())
	case columns != nil:
		return list + ", " + postgres.Idents(row, slices.Compact(slices.Sorted(slices.Values(columns))))
	}
	return list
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
	var parts []string
	for _, s := range at.seeds {
		if s.label == "" {
			s.label = fmt.Sprintf("%[1]s.tableoid AS ebb_leaf, %[1]s.ctid AS ebb_place", s.row)
		}
		parts = append(parts, fmt.Sprintf("SELECT %s, %s%s", s.label, w.list(s.row, at.table), s.rest))
	}
	for _, s := range at.steps {
		if s.on == nil {
			parts = append(parts, "TABLE "+s.from.name)
			continue
		}
		on := s.on(stepFrom, stepTo)
		if s.indexed {
			on += " OFFSET 0" // see cond.Exists
		}
		parts = append(parts, fmt.Sprintf("SELECT ebb_from.ebb_leaf, ebb_from.ebb_place, ebb_to.* FROM %s AS ebb_from, LATERAL (SELECT %s FROM %s AS ebb_to WHERE %s) AS ebb_to",
			s.from.name, w.list(stepTo, at.table), at.table.SQL(), on))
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
		return w.reachesBackward(start, row, goals, ends)
	}
	start.seeds = []seed{{row: row}}
	return "EXISTS (" + w.with(ends...) + strings.Join(found, " UNION ALL ") + ")"
}

// reachesBackward walks from all the rows that meet a goal. That reads a table with no index once in a statement, not once for each row.
func (w *walk) reachesBackward(start *stop, row string, goals []goal, ends []*stop) string {
	back, mirrors := &walk{columns: w.columns}, map[*stop]*stop{}
	for _, at := range leadingTo(ends...) {
		mirrors[at] = back.add(at.table)
		for _, s := range at.steps {
			reversed := step{from: mirrors[at]}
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
