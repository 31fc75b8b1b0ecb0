package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/point"
	"github.com/ebb/ebb/internal/engine/reads"
)

// A candidate is a row that the rule owns and that is old. It is due unless a guard keeps it.

// Query writes a rule's SQL under the holds of one moment.
type Query struct {
	*Rule
	// Following is the time that FollowTies has spent on chains, which a smaller batch would not shorten.
	Following time.Duration
	// unshared are the joins in which Delete looks for shared rows afterwards, in place of FollowTies beforehand.
	unshared []*Node

	// The guards are conditions on a candidate, never NULL, in the order in which reports blame them.
	held, protected, newest []string
	referenced, rejected    []string
	// Referenced has the references one by one, for reports.
	Referenced []Reference
	// holds are those of allHolds that bear on the rule. heldProbes look for their rows, but for those of heldByWalk.
	allHolds, holds []ledger.HoldCondition
	heldProbes      []probe
	heldByWalk      []ledger.HoldCondition
	// Deferrals tell of the holds that keep rows by reading them.
	Deferrals []Deferral
	// reads is what the rules' and the holds' SQL reads to judge a unit.
	reads []reads.Reads
	// readBy names a rule or a hold that would miss a hidden partition of the rule's table, or is "".
	readBy string
	// heldFromAbove means that a hold on a table outside the unit keeps rows in it.
	heldFromAbove bool
}

// Reference is a guard together with its cause.
type Reference struct {
	Keeper
	SQL string
}

// Ahead is what other rules will have done when a rule runs.
type Ahead struct {
	// Remains is the condition that a row of a table is still there, or "" if all are. It may be nil.
	Remains func(row string, table *catalog.Table) string
	// Redactions will have changed all their rows.
	Redactions []*Rule
	// Refers, if set, is the condition that a row still refers to another by some of its columns. Ties then count as
	// references, so Remains must know which of the rule's own rows go.
	Refers func(row string, table *catalog.Table, columns []string) string
}

func (a Ahead) remains(row string, table *catalog.Table) string {
	if a.Remains == nil {
		return ""
	}
	return a.Remains(row, table)
}

func (a Ahead) relativesOf(node *Node) []relative {
	if a.Refers == nil {
		return node.outsiders
	}
	return slices.Concat(node.outsiders, node.insiders)
}

func (a Ahead) refers(row string, other relative) string {
	if a.Refers == nil || other.isParent {
		return ""
	}
	columns, _ := other.link.Columns()
	return a.Refers(row, other.table, columns)
}

// Under returns the rule's SQL under these holds. Under a broken one, nothing is due.
func (r *Rule) Under(holds []ledger.HoldCondition) *Query { return r.UnderAhead(holds, Ahead{}) }

// UnderAhead is Under for a time when other rules have run.
func (r *Rule) UnderAhead(holds []ledger.HoldCondition, ahead Ahead) *Query {
	q := &Query{Rule: r, allHolds: holds, holds: r.BoundBy(holds), reads: r.deciding(), readBy: r.readBy}
	if r.Unless != nil {
		q.protected = append(q.protected, "("+r.Unless.SQL+") IS NOT FALSE")
	}
	for _, other := range r.spares {
		q.protected = append(q.protected, cond.OrTrue(other.protection(r.Alias(), r.Table(), other.Keep.Forever)))
	}
	q.addHolds()
	for _, redaction := range r.redactions {
		q.held = append(q.held, q.heldUnredacted(redaction)...)
		if !slices.Contains(ahead.Redactions, redaction) {
			q.protected = append(q.protected, r.unredacted(redaction)...)
		}
	}
	q.addNewest()
	q.rejected = r.action.clashes(q)
	var protected, referenced []probe
	for _, node := range r.Nodes {
		row := r.AliasOf(node)
		for _, other := range node.protectors {
			guard := other.protection(row, node.Table, other.keepsAllFrom(r))
			protected = append(protected, probe{node: node, condition: cond.And(guard, ahead.remains(row, node.Table))})
		}
		for _, other := range ahead.relativesOf(node) {
			related := probe{node, &other, cond.And(ahead.remains("ebb_other", other.table), ahead.refers("ebb_other", other))}
			referenced = append(referenced, related)
			q.Referenced = append(q.Referenced, Reference{r.keeper(node, other, false), r.guardsOf(related)[0]})
		}
	}
	q.protected, q.referenced = append(q.protected, r.guardsOf(protected...)...), r.guardsOf(referenced...)
	return q
}

// protection is true for the rows of a table that the rule keeps: all that it owns, or those that its unless picks. It is "" for all.
func (r *Rule) protection(row string, table *catalog.Table, all bool) string {
	if all {
		return r.owns(row, table)
	}
	return cond.And(r.owns(row, table), r.about(row, table, "("+r.Unless.SQL+") IS NOT FALSE"))
}

// AliasOf is the name under which statements know a node's row.
func (u *Unit) AliasOf(node *Node) string {
	if node == u.Root {
		return u.Alias()
	}
	return fmt.Sprintf("ebb_%d", node.number)
}

func (u *Unit) about(row string, table *catalog.Table, condition string) string {
	return cond.About(row, table, u.Root.Table.OID, u.Root.Table.Name, condition)
}

// matches is true for the rows of table that the rule's where selects, or "" if all are.
func (r *Rule) matches(row string, table *catalog.Table) string {
	if r.Where == nil && !table.HasWider(r.Table().OID) {
		return cond.Within(row, table, r.Table().OID)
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
			matches = append(matches, cond.OrTrue(rule.matches(row, table)))
		}
	}
	if len(matches) == 0 {
		return ""
	}
	return cond.Not(cond.AnyOf(matches))
}

func (r *Rule) earlierPeers() []*Rule { return slices.Clip(r.peers[:slices.Index(r.peers, r)]) }

// rivals are the rule's earlier peers that can match one of its rows.
func (r *Rule) rivals() []*Rule {
	return slices.DeleteFunc(slices.Clone(r.earlierPeers()), func(other *Rule) bool { return other.Table() == r.Table() && other.where.Excludes(r.where) })
}

// owns is true for the rows of table that belong to this rule, or "" if all do.
func (r *Rule) owns(row string, table *catalog.Table) string {
	return cond.And(r.matches(row, table), unmatched(r.rivals(), row, table))
}

// owned is owns for the rule's own table. Its where stays bare, so that a partial index can serve it.
func (r *Rule) owned() string { return r.ownership() }

func (r *Rule) writeOwnership() string {
	var where string
	if r.Where != nil {
		where = "(" + r.Where.SQL + ")"
	}
	return cond.And(where, unmatched(r.rivals(), r.Alias(), r.Table()))
}

// ageLimit is the first age that cannot be old.
func (r *Rule) ageLimit() point.Point { return point.Point(r.Ages.Limit(r.Cutoff)) }

func (r *Rule) ageIsSet() string {
	if set := r.Ages.IsSet(); set != "" {
		// To estimate a bound below every row, the planner would walk the index past all that earlier batches removed.
		return cond.Unestimated(set)
	}
	return ""
}

func (r *Rule) old() string {
	old := cond.And(r.OlderThan(r.Cutoff), r.ageIsSet())
	if r.Keep.PerRow != nil {
		return cond.And(old, r.Ages.Outlived(r.AsOf, r.Keep.PerRow.SQL))
	}
	return old
}

// Candidates is the WHERE clause of the scope's candidates that none of the guards keeps.
func (r *Rule) Candidates(scope Scope, guards ...string) string {
	candidate := cond.And(r.owned(), r.old(), r.action.pending())
	if scope.byPlace {
		candidate = "(" + candidate + ") IS TRUE"
	}
	where := cond.And(scope.Where, candidate)
	for _, guard := range guards {
		where = cond.And(where, cond.Not(guard))
	}
	return where
}

// OwnGuards are those that come before the references.
func (q *Query) OwnGuards() []string { return slices.Concat(q.held, q.protected, q.newest) }

// Guards lists all of them.
func (q *Query) Guards() []string { return slices.Concat(q.OwnGuards(), q.referenced, q.rejected) }

// AnyReference is true for a candidate that a reference keeps, or "" if none can.
func (q *Query) AnyReference() string {
	if q.referenced == nil {
		return ""
	}
	return cond.AnyOf(q.referenced)
}

// DueSQL is the WHERE clause of the scope's due rows. Units that are tied to others must pass FollowTies too.
func (q *Query) DueSQL(scope Scope) string { return q.Candidates(scope, q.Guards()...) }

// DueIn narrows a scope to its due rows.
func (q *Query) DueIn(scope Scope) Scope {
	scope.Where = q.DueSQL(scope)
	return scope
}

// Unguarded reports whether every candidate is due, and one DELETE removes it.
func (q *Query) Unguarded() bool { return !q.LocksFirst() && len(q.Guards()) == 0 }
