package plan

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

var (
	subquery = regexp.MustCompile(`(?i)\b(select|table)\b`)
	call     = regexp.MustCompile(`([\pL\pN_$]+)"?\s*\(`)
)

// WhyNotLocal names SQL whose answer depends on more than its own row, or returns "". No mirror can
// follow that, and a detach changes it. It errs toward finding some: a word in a string counts too.
func (q *Query) WhyNotLocal(ctx context.Context, db postgres.Querier) (string, error) {
	var called []string
	for _, sql := range q.fragments() {
		if subquery.MatchString(sql) {
			return "a rule or a hold on its tables has a subquery", nil
		}
		for _, match := range call.FindAllStringSubmatch(sql, -1) {
			called = append(called, match[1], strings.ToLower(match[1]))
		}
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

// fragments lists all the users' SQL that has a say in which units are due.
func (q *Query) fragments() []string {
	fragments := slices.Clone(q.holdSQL)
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
