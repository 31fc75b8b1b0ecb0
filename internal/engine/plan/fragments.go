package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// WhyNotLocal names SQL whose answer depends on more than its own row, or returns "". Such SQL rules out a
// switch, whose mirror sees only the changed row, and a drop, whose detach changes what a subquery reads.
// It errs toward finding some: a word in a string counts too.
func (q *Query) WhyNotLocal(ctx context.Context, db postgres.Querier) (string, error) {
	if q.heldFromAbove {
		return "a hold on a parent table keeps some of its rows", nil
	}
	if q.KeepLast != nil {
		return "keep_last compares its rows with each other", nil
	}
	if slices.ContainsFunc(q.Nodes, func(n *Node) bool { return n.filter != nil }) {
		return "a child has a where", nil
	}
	var called []string
	for _, sql := range q.DecidingSQL() {
		if resolve.HasSubquery(sql) {
			return "a rule or a hold on its tables has a subquery", nil
		}
		called = append(called, resolve.FunctionsIn(sql)...)
	}
	var name string
	err := db.QueryRow(ctx, `
		SELECT coalesce(min(proname::text), '') FROM pg_proc
		WHERE proname = ANY($1::name[]) AND provolatile <> 'i' AND pronamespace <> 'pg_catalog'::regnamespace`, called).Scan(&name)
	if name != "" {
		return fmt.Sprintf("a rule or a hold on its tables calls %s, which is not immutable", name), err
	}
	return "", err
}

// DecidingSQL lists all the users' SQL that has a say in which units are due.
func (q *Query) DecidingSQL() []string {
	var fragments []string
	for _, hold := range q.holds {
		fragments = append(fragments, hold.Where)
	}
	add := func(each ...*policy.Fragment) {
		for _, fragment := range each {
			if fragment != nil {
				fragments = append(fragments, fragment.SQL)
			}
		}
	}
	add(q.Age.Expression, q.Keep.PerRow)
	rules := []*Rule{q.Rule}
	for _, node := range q.Nodes {
		add(node.filter)
		rules = append(rules, node.protectors...)
	}
	for _, rule := range rules {
		add(rule.Where, rule.Unless)
		for _, earlier := range rule.earlierPeers() {
			add(earlier.Where)
		}
	}
	return fragments
}
