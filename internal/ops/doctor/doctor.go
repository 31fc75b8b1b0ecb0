// Package doctor finds what will go wrong with housekeeping.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/tenant"
	"github.com/ebb/ebb/internal/ops/schedule"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

const statementTimeout = time.Minute

// The usual values of an Exam's fields.
const (
	LargeRows   = 100_000
	OldSnapshot = time.Hour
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

// Report has the problems before the advice.
type Report struct {
	Findings []Finding `json:"findings"`
}

// HasProblem reports whether a finding is more than advice.
func (r Report) HasProblem() bool { return len(r.Findings) > 0 && r.Findings[0].Severity == Problem }

// HasBrokenRule reports whether a rule does not fit the database.
func (r Report) HasBrokenRule() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Check == BrokenRule })
}

// Exam is what the checks look at.
type Exam struct {
	Pool   *pgxpool.Pool
	Policy *policy.Policy
	// Rules are the planned rules that remove rows. Examine fills them in, with Now.
	Rules []*plan.Rule
	// Now is the database's clock.
	Now     time.Time
	Cluster schedule.Cluster
	// Role is the role whose grants count. Examine puts the connection's in place of "".
	Role string
	// LargeRows is the size from which a table matters, and OldSnapshot the age from which a snapshot does.
	LargeRows   int64
	OldSnapshot time.Duration
	// SparesArchive leaves out the trial write, for an exam that is repeated all day.
	SparesArchive bool

	// book is nil where there is no ledger yet, or only an older one.
	book *ledger.Ledger
	// olderLedger means that the ledger's holds can be read, but its runs cannot until it is upgraded.
	olderLedger bool
	// broken says why each rule that is missing from Rules no longer fits the database.
	broken map[string]error
	// lacksGrants is true if the connection's own role is missing grants, which explains other failures.
	lacksGrants bool
}

// Check looks for one kind of fault.
type Check struct {
	Name string
	Run  func(context.Context, *Exam) ([]Finding, error)
}

// checks is filled by the files that define them.
var checks []Check

// Examine runs its own checks and more. A check that fails is a finding too.
func Examine(ctx context.Context, e *Exam, more ...Check) (Report, error) {
	var current string
	if err := e.Pool.QueryRow(ctx, `SELECT now(), current_user`).Scan(&e.Now, &current); err != nil {
		return Report{}, err
	}
	e.Role = cmp.Or(e.Role, current)
	findings, err := missingGrants(ctx, e)
	if err != nil {
		return Report{}, err
	}
	// Without its grants the role fails at much else, and saying so each time would bury the cause.
	e.lacksGrants = len(findings) > 0 && e.Role == current
	if err := e.prepare(ctx); err != nil && !e.lacksGrants {
		return Report{}, err
	}
	for _, c := range slices.Concat(checks, more) {
		found, err := c.Run(ctx, e)
		if ctx.Err() != nil {
			return Report{}, ctx.Err()
		}
		if err != nil && (!e.lacksGrants || postgres.Code(err) != pgerrcode.InsufficientPrivilege) {
			found = append(found, Finding{
				Severity: Problem, Subject: "ebb doctor", Summary: "a check could not be made",
				Evidence: postgres.Discreet(err).Error(), Remedy: "remove the cause, and run ebb doctor again",
			})
		}
		for _, finding := range found {
			finding.Check = c.Name
			if !slices.Contains(findings, finding) {
				findings = append(findings, finding)
			}
		}
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	return Report{Findings: findings}, nil
}

func (e *Exam) prepare(ctx context.Context) error {
	chosen, err := e.Policy.Select(nil)
	if err != nil {
		return err
	}
	var ledgerErr error
	e.book, ledgerErr = ledger.Existing(ctx, e.Pool)
	if _, e.olderLedger = errors.AsType[ledger.Outdated](ledgerErr); e.olderLedger {
		ledgerErr = nil
	}
	e.Rules, e.broken, err = tenant.BuildEach(ctx, e.Pool, e.Policy, chosen, e.Now.UTC())
	return cmp.Or(err, ledgerErr)
}

// read runs work in a read-only snapshot, with the bounded lock waits of a batch.
func (e *Exam) read(ctx context.Context, work func(pgx.Tx) error) error {
	return postgres.Read(ctx, e.Pool, statementTimeout, work)
}

// query reads all of a query's rows into structs, column by column.
func query[Row any](ctx context.Context, db postgres.Querier, sql string, args ...any) ([]Row, error) {
	rows, _ := db.Query(ctx, sql, args...)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Row])
}
