package status

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/tenant"
	"github.com/ebb/ebb/internal/policy"
)

// listedRuns is the most that History.Runs has.
const listedRuns = 15

// History is the state of each rule and how it came about.
type History struct {
	Database string        `json:"database"`
	AsOf     time.Time     `json:"as_of"`
	Rules    []RuleHistory `json:"rules"`
	// Runs are the latest, newest first.
	Runs  []ledger.Summary `json:"runs"`
	Notes []string         `json:"notes,omitempty"`
	// NextRunsInDoubt means that Temporal does not have the schedules as the policy does, or no worker. A note says which.
	NextRunsInDoubt bool `json:"next_runs_in_doubt,omitempty"`
	// Now is the status that the rules are taken from.
	Now Status `json:"-"`
}

// RuleHistory is one rule's part of a History.
type RuleHistory struct {
	Rule
	Action string `json:"action"`
	Keep   string `json:"keep"`
	// Outcomes are oldest first.
	Outcomes []ledger.Outcome `json:"outcomes"`
}

// ReadHistory is Read, with each rule's latest runs up to a limit.
func ReadHistory(ctx context.Context, pool *pgxpool.Pool, q Question, limit int) (History, error) {
	now, err := Read(ctx, pool, q)
	if err != nil {
		return History{}, err
	}
	history := History{Now: now, AsOf: now.AsOf, Rules: []RuleHistory{}, Runs: []ledger.Summary{}, Notes: now.Notes, NextRunsInDoubt: len(q.ScheduleDoubts) > 0}
	if err := pool.QueryRow(ctx, `SELECT current_database()`).Scan(&history.Database); err != nil {
		return history, err
	}
	book, err := ledger.Existing(ctx, pool)
	if book != nil {
		history.Runs, err = book.Latest(ctx, min(limit, listedRuns))
	}
	if err != nil {
		return history, err
	}
	all := slices.Concat(q.Policy.Rules, tenant.UnmatchedTemplates(q.Policy))
	for _, state := range now.Rules {
		written := all[slices.IndexFunc(all, func(r policy.Rule) bool { return r.Name == state.Rule })]
		rule := RuleHistory{Rule: state, Action: string(written.Action), Keep: keepText(written), Outcomes: []ledger.Outcome{}}
		if book != nil {
			if rule.Outcomes, err = book.Outcomes(ctx, written.Name, limit); err != nil {
				return history, err
			}
			slices.Reverse(rule.Outcomes)
		}
		history.Rules = append(history.Rules, rule)
	}
	return history, nil
}

func keepText(rule policy.Rule) string {
	switch {
	case rule.Keep.Forever:
		return "forever"
	case rule.Keep.PerRow != nil:
		return "each row's own period"
	case rule.Keep.Period.IsZero():
		return "expiry"
	}
	return rule.Keep.Period.String()
}
