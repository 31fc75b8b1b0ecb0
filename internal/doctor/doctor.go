// Package doctor finds what will go wrong with housekeeping, and drafts a first policy.
package doctor

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/plan"
	"github.com/ebb/ebb/internal/policy"
)

// Severity says how urgent a finding is.
type Severity string

// The severities.
const (
	// Problem stops a rule, or keeps it behind.
	Problem Severity = "problem"
	// Advice costs time or space.
	Advice Severity = "advice"
)

// Finding is one thing that is wrong.
type Finding struct {
	// Check is the name of the check that found it. Examine fills it in.
	Check    string   `json:"check"`
	Severity Severity `json:"severity"`
	// Subject is the rule, table, role or session that it is about.
	Subject  string `json:"subject"`
	Summary  string `json:"summary"`
	Evidence string `json:"evidence"`
	// Remedy is SQL, a command or a change to the policy, one step a line.
	Remedy string `json:"remedy"`
}

// Exam is what the checks look at.
type Exam struct {
	Pool   *pgxpool.Pool
	Policy *policy.Policy
	// Rules are the planned rules that remove rows. Examine fills them in, with Now.
	Rules []*plan.Rule
	// Now is the database's clock.
	Now time.Time
}

type check struct {
	name string
	run  func(context.Context, *Exam) ([]Finding, error)
}

// checks is filled by the files that define them.
var checks []check
