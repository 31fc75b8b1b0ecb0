package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/postgres"
)

// A candidate is a row that the rule owns and that is old. It is due unless a guard keeps it.

// Query writes a rule's SQL under the holds of one moment.
type Query struct {
	*Rule
	// Following is the time that FollowTies has spent on chains, which a smaller batch would not shorten.
	Following time.Duration

	// The guards are conditions on a candidate, never NULL, in the order in which reports blame them.
	held, protected, newest []string
	referenced              []reference
	rejected                []string
	// holds are those that bear on the rule, and heldNodes are the nodes whose rows they judge.
	holds     []ledger.HoldCondition
	heldNodes []*Node
	// heldFromAbove means that a hold on a table outside the unit keeps rows in it.
	heldFromAbove bool
}

// reference is a guard together with the table that causes it.
type reference struct {
	relative
	sql string
}

// remains is the condition that a row of a table is still there when the rule runs, or "" if all are.
type remains func(row string, table *catalog.Table) string

// Under returns the rule's SQL under these holds. Under a broken one, nothing is due.
func (r *Rule) Under(holds []ledger.HoldCondition) *Query {
	return r.under(holds, func(string, *catalog.Table) string { return "" })
}

func (r *Rule) under(holds []ledger.HoldCondition, remains remains) *Query {
	q := &Query{Rule: r, holds: r.BoundBy(holds)}
	if r.Unless != nil {
		q.protected = append(q.protected, "("+r.Unless.SQL+") IS NOT FALSE")
	}
	q.addHolds()
	q.addNewest()
	q.addClashes()
	for _, node := range r.Nodes {
		row := r.aliasOf(node)
		for _, other := range node.protectors {
			guard := other.owns(row, node.Table)
			if !other.keepsAllFrom(r) {
				guard = and(guard, other.about(row, node.Table, "("+other.Unless.SQL+") IS NOT FALSE"))
			}
			q.protected = append(q.protected, r.inUnit(node, and(guard, remains(row, node.Table))))
		}
		for _, other := range node.outsiders {
			where := and(other.on("ebb_other", node, row), remains("ebb_other", other.table))
			related := exists(other.table.SQL()+" AS ebb_other", where, other.indexed())
			q.referenced = append(q.referenced, reference{other, r.inUnit(node, related)})
		}
	}
	return q
}

func (r *Rule) aliasOf(node *Node) string {
	if node == r.Root {
		return r.Alias()
	}
	return fmt.Sprintf("ebb_%d", node.number)
}

// inUnit lifts a condition on a row of node to the candidate whose unit has such a row.
func (r *Rule) inUnit(node *Node, condition string) string {
	for ; node != r.Root; node = node.Parent {
		row := r.aliasOf(node)
		condition = exists(node.Table.SQL()+" AS "+row, and(node.On(row, r.aliasOf(node.Parent)), condition), node.indexed())
	}
	return orTrue(condition)
}

// exists looks rows up one by one where an index serves. Left to itself, the planner would often
// read the whole other table for each batch.
func exists(from, where string, indexed bool) string {
	if indexed {
		where += " OFFSET 0"
	}
	return "EXISTS (SELECT FROM " + from + " WHERE " + where + ")"
}

// about applies a condition, written for the table subject under the given name, to a row of an
// overlapping table. The result is never NULL.
func about(row string, table *catalog.Table, subject uint32, name, condition string) string {
	if i := slices.IndexFunc(table.Wider, func(r catalog.Relation) bool { return r.OID == subject }); i >= 0 {
		// The condition may need columns that the row does not show here, so it is looked up. It must be locked already.
		return fmt.Sprintf("EXISTS (SELECT FROM (SELECT %[1]s.tableoid, %[1]s.ctid) AS ebb_at(ebb_leaf, ebb_place), %s AS %s "+
			"WHERE %[3]s.tableoid = ebb_leaf AND %[3]s.ctid = ebb_place AND (%s) IS TRUE OFFSET 0)", row, table.Wider[i].SQL(), postgres.Ident(name), condition)
	}
	applied := "(" + condition + ") IS TRUE"
	if postgres.Ident(name) != row {
		applied = alone(row, name, condition)
	}
	return and(within(row, table, subject), applied)
}

// alone makes a row the nearest table in a condition's scope, under the given name.
func alone(row, name, condition string) string {
	return fmt.Sprintf("EXISTS (SELECT FROM (SELECT %s.*) AS %s WHERE (%s) OFFSET 0)", row, postgres.Ident(name), condition)
}

func (r *Rule) about(row string, table *catalog.Table, condition string) string {
	return about(row, table, r.Table().OID, r.Table().Name, condition)
}

// within is the condition that a row of table is also a row of part, or "" if all are.
func within(row string, table *catalog.Table, part uint32) string {
	if part == table.OID || !table.Contains(part) {
		return ""
	}
	inside := []uint32{part}
	list := fmt.Sprint(part)
	for _, member := range table.Members {
		if slices.Contains(inside, member.Parent) {
			inside = append(inside, member.OID)
			list += fmt.Sprintf(",%d", member.OID)
		}
	}
	return fmt.Sprintf("%s.tableoid = ANY('{%s}'::oid[])", row, list)
}

// matches is true for the rows of table that the rule's where selects, or "" if all are.
func (r *Rule) matches(row string, table *catalog.Table) string {
	if r.Where == nil && !table.HasWider(r.Table().OID) {
		return within(row, table, r.Table().OID)
	}
	if r.Where == nil {
		return r.about(row, table, "true")
	}
	return r.about(row, table, r.Where.SQL)
}

// unmatched is true for the rows of table that none of the rules matches.
func unmatched(rules []*Rule, row string, table *catalog.Table) string {
	var matches []string
	for _, rule := range rules {
		if rule.Table().Overlaps(table.OID) {
			matches = append(matches, orTrue(rule.matches(row, table)))
		}
	}
	if len(matches) == 0 {
		return ""
	}
	return not(anyOf(matches))
}

// estimatedTerms is the most alternatives whose share of the rows the planner is left to estimate.
const estimatedTerms = 8

// anyOf is true if any of some conditions is. It spares the planner an estimate for each of many.
func anyOf(conditions []string) string {
	if len(conditions) == 1 {
		return conditions[0]
	}
	either := "(" + strings.Join(conditions, ") OR (") + ")"
	if len(conditions) > estimatedTerms {
		return unestimated(either)
	}
	return either
}

// unestimated hides a condition from the planner's estimates.
func unestimated(condition string) string {
	return "CASE WHEN " + condition + " THEN true ELSE false END"
}

func (r *Rule) earlierPeers() []*Rule { return r.peers[:slices.Index(r.peers, r)] }

// owns is true for the rows of table that belong to this rule, or "" if all do.
func (r *Rule) owns(row string, table *catalog.Table) string {
	return and(r.matches(row, table), unmatched(r.earlierPeers(), row, table))
}

// owned is owns for the rule's own table. Its where stays bare, so that a partial index can serve it.
func (r *Rule) owned() string { return r.ownership() }

func (r *Rule) writeOwnership() string {
	var where string
	if r.Where != nil {
		where = "(" + r.Where.SQL + ")"
	}
	return and(where, unmatched(r.earlierPeers(), r.Alias(), r.Table()))
}

// ageLimit is the first age that cannot be old.
func (r *Rule) ageLimit() Point { return Point(r.age.Limit(r.Cutoff)) }

func (r *Rule) ageIsSet() string {
	if set := r.age.IsSet(); set != "" {
		// To estimate a bound below every row, the planner would walk the index past all that earlier batches removed.
		return unestimated(set)
	}
	return ""
}

func (r *Rule) old() string {
	old := and(r.age.SQL+" < "+r.age.Literal(r.age.Limit(r.Cutoff)), r.ageIsSet())
	if r.Keep.PerRow != nil {
		return and(old, r.age.Outlived(r.AsOf, r.Keep.PerRow.SQL))
	}
	return old
}

// candidates is the WHERE clause of the scope's candidates that none of the guards keeps.
func (r *Rule) candidates(scope Scope, guards ...string) string {
	candidate := and(r.owned(), r.old())
	if r.Redaction != nil {
		candidate = and(candidate, r.Redaction.Pending())
	}
	if scope.byPlace {
		candidate = "(" + candidate + ") IS TRUE"
	}
	where := and(scope.where, candidate)
	for _, guard := range guards {
		where = and(where, not(guard))
	}
	return where
}

// ownGuards are those that come before the references.
func (q *Query) ownGuards() []string { return slices.Concat(q.held, q.protected, q.newest) }

func (q *Query) guards() []string {
	guards := q.ownGuards()
	for _, ref := range q.referenced {
		guards = append(guards, ref.sql)
	}
	return append(guards, q.rejected...)
}

// due is the WHERE clause of the scope's due rows. Units that are tied to others must pass FollowTies too.
func (q *Query) due(scope Scope) string { return q.candidates(scope, q.guards()...) }

// DueIn narrows a scope to its due rows.
func (q *Query) DueIn(scope Scope) Scope {
	scope.where = q.due(scope)
	return scope
}

// Unguarded reports whether every candidate is due, and one DELETE removes it.
func (q *Query) Unguarded() bool { return q.IsLoneTable() && len(q.guards()) == 0 }

// and joins the terms that are not empty.
func and(terms ...string) string {
	return strings.Join(slices.DeleteFunc(terms, func(term string) bool { return term == "" }), " AND ")
}

func not(condition string) string { return "NOT (" + condition + ")" }

func orTrue(condition string) string {
	if condition == "" {
		return "true"
	}
	return condition
}
