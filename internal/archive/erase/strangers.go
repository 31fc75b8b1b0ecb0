package erase

import (
	"context"
	"slices"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/policy"
)

// Only live rows can be recognised. So a stranger who gets an ID while its request waits must be noticed before a rule archives their rows.

// strangerSeen is the mark of a person whose ID has had rows that were not recognised.
const strangerSeen = "!"

func (in Intake) requestsInTablesOf(ctx context.Context, rule *plan.Rule) ([]ledger.Request, error) {
	waiting, err := in.book().WaitingRequests(ctx)
	return slices.DeleteFunc(waiting, func(r ledger.Request) bool {
		source, unknown := in.Policy.Subject(r.Subject)
		return unknown != nil || !slices.ContainsFunc(source.Tables(), func(name policy.TableName) bool {
			return slices.ContainsFunc(rule.Tables, func(table *catalog.Table) bool { return means(name, table) })
		})
	}), err
}

func (s *subject) newStrangerMarks(ctx context.Context) (fresh [][]string, _ error) {
	found, err := s.weigh(ctx)
	for person, e := range found {
		if !e.recognises() && !s.sawStranger(person) {
			fresh = append(fresh, markOf(person, strangerSeen))
		}
	}
	return fresh, err
}

func (p *people) sawStranger(person int) bool {
	return p.ring.has(marks, markOf(person, strangerSeen)...)
}
