package plan

import (
	"slices"
	"time"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/cond"
)

// This file writes the SQL by which the brake tells the passing of time from other reasons for a unit to be due.

// Neighbours lists the policy's rules whose tables can share a row with this one's, and which redact if it does. It is one of them.
func (r *Rule) Neighbours() []*Rule { return r.neighbours }

// YoungAt is true for a candidate that would not be old under another cutoff.
func (r *Rule) YoungAt(cutoff time.Time) string { return cond.Not(r.OlderThan(cutoff)) }

// OlderThan is true for a row whose age lies before a moment.
func (r *Rule) OlderThan(cutoff time.Time) string {
	return r.Ages.SQL + " < " + r.Ages.Literal(r.Ages.Limit(cutoff))
}

// MatchedBy is true for a row that the where of one of some rules selects.
func (r *Rule) MatchedBy(rules []*Rule) string {
	return cond.Not(cond.OrTrue(unmatched(rules, r.Alias(), r.Table())))
}

// OnceRedacted is the query as it will be when the redactions that the rule waits for are done.
func (q *Query) OnceRedacted() *Query {
	if len(q.redactions) == 0 {
		return q
	}
	return q.UnderAhead(q.allHolds, Ahead{Redactions: q.redactions})
}

// HoldNames names the holds that bear on the rule.
func (q *Query) HoldNames() []string {
	names := []string{}
	for _, hold := range q.holds {
		names = append(names, hold.Name)
	}
	return names
}

// Deciders lists the tables in which a change can set one of the rule's old units free.
func (q *Query) Deciders() (tables []*catalog.Table) {
	for _, source := range q.Sources() {
		tables = append(tables, source.Table)
	}
	for _, keeper := range q.Keepers() {
		tables = append(tables, keeper.From)
	}
	return tables
}

// Guardians lists the policy's rules that keep rows forever, on tables from which no rule removes any.
func (r *Rule) Guardians() []*Rule { return r.guardians }

func guardiansAmong(rules []*Rule) []*Rule {
	return slices.DeleteFunc(slices.Clone(rules), func(r *Rule) bool {
		// One with an age and no action is a draft that waits for its period.
		return r.HasAge() && r.Action == "" || slices.ContainsFunc(r.neighbours, func(other *Rule) bool { return !other.Keep.Forever })
	})
}

// FreedMeanwhile reports whether another rule of the run can set units free while this one works.
func (q *Query) FreedMeanwhile() bool {
	return slices.ContainsFunc(q.Planned, func(other *Rule) bool {
		return other != q.Rule && !slices.Contains(q.Awaits(), other.Name) && !slices.Contains(other.Awaits(), q.Name) &&
			slices.ContainsFunc(q.Deciders(), func(table *catalog.Table) bool { return other.Does(Removes, table) })
	})
}
