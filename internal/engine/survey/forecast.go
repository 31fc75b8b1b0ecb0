package survey

import (
	"fmt"
	"slices"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
)

// maxForecastSQL is the length from which an earlier rule is no longer followed into a later one's SQL.
const maxForecastSQL = 64 << 10

// forecast writes the SQL of rules as they will find their tables, once the rules before them have run.
type forecast struct {
	holds   []ledger.HoldCondition
	queries map[*plan.Rule]*plan.Query
	// inexact is an earlier rule that could not be followed exactly, or nil.
	inexact *plan.Rule
}

func newForecast(holds []ledger.HoldCondition) *forecast {
	return &forecast{holds: holds, queries: map[*plan.Rule]*plan.Query{}}
}

// predecessors lists the rules that are sure to have ended when this one starts: those that it comes
// after, and those ahead of it in its branch that wait for nothing.
func predecessors(r *plan.Rule) (sure []*plan.Rule) {
	awaited := r.Awaits()
	for _, other := range slices.Backward(earlier(r)) {
		if slices.Contains(awaited, other.Name) {
			sure, awaited = append(sure, other), append(awaited, other.Awaits()...)
		} else if !r.Archives() && !other.Archives() && other.Branch == r.Branch && len(other.Awaits()) == 0 {
			sure = append(sure, other)
		}
	}
	return sure
}

func earlier(r *plan.Rule) []*plan.Rule { return r.Planned[:slices.Index(r.Planned, r)] }

// query is the rule's SQL with no regard to the rows that its predecessors remove.
func (f *forecast) query(r *plan.Rule) *plan.Query {
	if f.queries[r] == nil {
		ahead := predecessors(r)
		f.queries[r] = r.UnderAhead(f.holds, plan.Ahead{Redactions: ahead, Remains: func(row string, table *catalog.Table) (condition string) {
			for _, other := range ahead {
				condition = cond.And(condition, f.spares(other, row, table))
			}
			return condition
		}})
	}
	return f.queries[r]
}

// uncounted is true for the rows of a node that no earlier rule has counted, or "" if all are.
func (f *forecast) uncounted(r *plan.Rule, node *plan.Node) (condition string) {
	for _, other := range earlier(r) {
		if other.CompetesFor(node) || r.Redacts() && slices.Contains(predecessors(r), other) {
			condition = cond.And(condition, f.spares(other, r.AliasOf(node), node.Table))
		}
	}
	return condition
}

// spares is true for the rows of a table that a rule does not remove, or "" if all are.
func (f *forecast) spares(r *plan.Rule, row string, table *catalog.Table) string {
	if len(r.Obstacles) > 0 || r.TooManyDue || r.Redacts() || !plan.OverlapsAny(r.Tables, table.OID) {
		return ""
	}
	due := f.query(r).DueSQL(plan.Scope{})
	if r.HasTies() || len(due) > maxForecastSQL {
		f.inexact = r
	}
	if len(due) > maxForecastSQL {
		return ""
	}
	return cond.Not(r.InDueUnit(row, table, due))
}

// explainBound says in a preview how far its counts depend on what else the run does.
func (f *forecast) explainBound(q *plan.Query, preview *Preview) {
	warn := func(bound, format string, args ...any) {
		if preview.Bound != "about" {
			preview.Bound = bound
		}
		preview.Warnings = append(preview.Warnings, fmt.Sprintf(format, args...))
	}
	if f.inexact != nil {
		warn("about", "the counts depend on which units rule %q removes first, which a plan cannot follow exactly", f.inexact.Name)
	}
	ahead := predecessors(q.Rule)
	for _, other := range q.Planned {
		competes := other != q.Rule && (slices.ContainsFunc(q.Nodes, other.CompetesFor) || q.Redacts() && other.Does(plan.Removes, q.Table()))
		refers := slices.ContainsFunc(q.Referenced, func(ref plan.Reference) bool { return other.Does(plan.Removes, ref.From) })
		reads := q.DependsOn(other) && (other != q.Rule || preview.Tables[0].Due > 0)
		before := slices.Contains(ahead, other)
		switch {
		case !competes && !refers && !reads || slices.Contains(predecessors(other), q.Rule):
		case reads:
			warn("about", "the counts may differ in a run, because rule %q removes, changes or adds rows by which this one decides", other.Name)
		case competes && q.HasTies():
			warn("about", "the counts depend on which tied rows rule %q removes first", other.Name)
		case before:
		case competes:
			warn("about", "rule %q runs at the same time and can remove the same rows, which this plan counts under the first of the two", other.Name)
		case preview.Kept.Referenced > 0:
			warn("at least", "rule %q runs at the same time and may free more units: add after: [%s] to wait for it", other.Name, other.Name)
		}
	}
}
