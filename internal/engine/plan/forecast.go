package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/postgres"
)

// maxForecastSQL is the length from which an earlier rule is no longer followed into a later one's SQL.
const maxForecastSQL = 64 << 10

// forecast writes the SQL of rules as they will find their tables, once the rules before them have run.
type forecast struct {
	holds   []ledger.HoldCondition
	queries map[*Rule]*Query
	// inexact is an earlier rule that could not be followed exactly, or nil.
	inexact *Rule
}

func newForecast(holds []ledger.HoldCondition) *forecast {
	return &forecast{holds: holds, queries: map[*Rule]*Query{}}
}

// predecessors lists the rules that are sure to have ended when this one starts: those that it comes
// after, and those ahead of it in its branch that wait for nothing.
func (r *Rule) predecessors() (sure []*Rule) {
	awaited := slices.Clone(r.After)
	for _, other := range slices.Backward(r.earlier()) {
		if slices.Contains(awaited, other.Name) {
			sure, awaited = append(sure, other), append(awaited, other.After...)
		} else if !r.Archives() && !other.Archives() && other.Branch == r.Branch && len(other.After) == 0 {
			sure = append(sure, other)
		}
	}
	return sure
}

func (r *Rule) earlier() []*Rule { return r.planned[:slices.Index(r.planned, r)] }

// query is the rule's SQL with no regard to the rows that its predecessors remove.
func (f *forecast) query(r *Rule) *Query {
	if f.queries[r] == nil {
		predecessors := r.predecessors()
		f.queries[r] = r.under(f.holds, func(row string, table *catalog.Table) (condition string) {
			for _, other := range predecessors {
				condition = and(condition, f.spares(other, row, table))
			}
			return condition
		})
	}
	return f.queries[r]
}

// uncounted is true for the rows of a node that no earlier rule has counted, or "" if all are.
func (f *forecast) uncounted(r *Rule, node *Node) (condition string) {
	for _, other := range r.earlier() {
		if other.competesFor(node) {
			condition = and(condition, f.spares(other, r.aliasOf(node), node.Table))
		}
	}
	return condition
}

// competesFor reports whether one row could be in a unit of this rule, and in another rule's as its node.
func (r *Rule) competesFor(node *Node) bool {
	if r.Redacts() || len(r.Nodes) == 1 && node.Parent == nil {
		return false // the usual case, which a plan of many rules asks about for each pair
	}
	way := node.wayToRoot()
	oneParent := !slices.ContainsFunc(way, func(step *Node) bool {
		_, key := step.link.Columns()
		return !step.Parent.Table.UniqueBy(key)
	})
	return slices.ContainsFunc(r.Nodes, func(own *Node) bool {
		// A root row has one owner, and so has a row that only one root leads to.
		return own.Table.Overlaps(node.Table.OID) && (!oneParent || !slices.EqualFunc(own.wayToRoot(), way, sameEdge))
	})
}

// spares is true for the rows of a table that a rule does not remove, or "" if all are.
func (f *forecast) spares(r *Rule, row string, table *catalog.Table) string {
	if len(r.Obstacles) > 0 || r.tooManyDue || r.Redacts() || !overlapsAny(r.Tables, table.OID) {
		return ""
	}
	due := f.query(r).due(Scope{})
	if r.HasTies() || len(due) > maxForecastSQL {
		f.inexact = r
	}
	if len(due) > maxForecastSQL {
		return ""
	}
	return not(r.inDueUnit(row, table, due))
}

// inDueUnit is true for the rows of a table that are in a unit whose root meets the condition due.
func (r *Rule) inDueUnit(row string, table *catalog.Table, due string) string {
	atOwner := fmt.Sprintf("%[1]s.ctid = ebb_owner.place AND %[1]s.tableoid = ebb_owner.leaf AND (%s) IS TRUE", r.Alias(), due)
	return exists("("+r.ownersOf(row, table)+") AS ebb_owner(leaf, place)", exists(resolve.Aliased(r.Table()), atOwner, true), true)
}

// explainBound says in a preview how far its counts depend on what else the run does.
func (f *forecast) explainBound(ctx context.Context, db postgres.Querier, q *Query, preview *Preview) error {
	warn := func(bound, format string, args ...any) {
		if preview.Bound != "about" {
			preview.Bound = bound
		}
		preview.Warnings = append(preview.Warnings, fmt.Sprintf(format, args...))
	}
	if f.inexact != nil {
		warn("about", "the counts depend on which units rule %q removes first, which a plan cannot follow exactly", f.inexact.Name)
	}
	var read []uint32
	for _, sql := range q.fragments() {
		tables, err := resolve.TablesRead(ctx, db, sql)
		if err != nil {
			return err
		}
		read = append(read, tables...)
	}
	predecessors := q.predecessors()
	for _, other := range q.planned {
		removesFrom := func(table uint32) bool { return !other.Redacts() && overlapsAny(other.Tables, table) }
		competes := other != q.Rule && slices.ContainsFunc(q.Nodes, other.competesFor)
		refers := slices.ContainsFunc(q.referenced, func(ref reference) bool { return removesFrom(ref.table.OID) })
		reads := slices.ContainsFunc(read, removesFrom) && (other != q.Rule || preview.Tables[0].Due > 0)
		before := slices.Contains(predecessors, other)
		switch {
		case !competes && !refers && !reads || slices.Contains(other.predecessors(), q.Rule):
		case reads:
			warn("about", "the counts may differ in a run, because a condition reads a table from which rule %q removes rows", other.Name)
		case competes && q.HasTies():
			warn("about", "the counts depend on which tied rows rule %q removes first", other.Name)
		case before:
		case competes:
			warn("about", "rule %q runs at the same time and can remove the same rows, which this plan counts under the first of the two", other.Name)
		case preview.Kept.Referenced > 0:
			warn("at least", "rule %q runs at the same time and may free more units: add after: [%s] to wait for it", other.Name, other.Name)
		}
	}
	return nil
}
