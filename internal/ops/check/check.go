// Package check finds where a policy and a schema have drifted apart. It reads no row, and changes nothing.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/ops/draft"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// Kind names one of the checks.
type Kind string

// The kinds.
const (
	BadPolicy  Kind = "policy"
	BrokenRule Kind = "broken-rule"
	Obstacle   Kind = "obstacle"
	ForeignKey Kind = "foreign-key"
	Subject    Kind = "subject"
	Undecided  Kind = "undecided"
)

// Finding is one thing to put right. Its line is 0 if it concerns the whole file.
type Finding struct {
	Check   Kind   `json:"check"`
	File    string `json:"file"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

func findingAt(at policy.Position, kind Kind, format string, args ...any) Finding {
	return Finding{Check: kind, File: at.File, Line: at.Line, Message: fmt.Sprintf(format, args...)}
}

// Refused is the status of a policy file that has a mistake.
const Refused job.Status = "refused"

// Report is the outcome of a check: completed, failed or refused.
type Report struct {
	Status   job.Status `json:"status"`
	Findings []Finding  `json:"findings"`
}

// ReportOf sums up a check. A mistake in the file becomes a finding, and any other error is passed on.
func ReportOf(found []Finding, err error) (Report, error) {
	if mistake, ok := errors.AsType[*policy.Error](err); ok {
		return Report{Status: Refused, Findings: []Finding{findingAt(mistake.At, BadPolicy, "%s", mistake.Message)}}, nil
	}
	if len(found) > 0 {
		return Report{Status: job.StatusFailed, Findings: found}, err
	}
	return Report{Status: job.StatusCompleted, Findings: []Finding{}}, err
}

// Question is a policy, planned against a database.
type Question struct {
	Policy *policy.Policy
	Rules  []*plan.Rule
	Broken map[string]error
	// Complete asks for a decision on every table.
	Complete bool
}

// Examine returns the findings in the file's order.
func Examine(ctx context.Context, pool *pgxpool.Pool, q Question) (findings []Finding, err error) {
	subjects, err := q.brokenSubjects(ctx, pool)
	if err != nil {
		return nil, err
	}
	err = postgres.ReadWithRetries(ctx, pool, func(tx pgx.Tx) error {
		tables := catalog.New(tx)
		unfit, err := q.unfitPartitions(ctx, tables)
		if err != nil {
			return err
		}
		findings = slices.Concat(q.brokenRules(), q.doubtfulRules(), unfit, subjects)
		slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(a.Line, b.Line) })
		if !q.Complete {
			return nil
		}
		undecided, err := q.undecidedTables(ctx, tx, tables)
		findings = append(findings, undecided...)
		return err
	})
	return findings, err
}

func (q Question) brokenRules() (findings []Finding) {
	for _, rule := range q.Policy.Rules {
		cause := q.Broken[rule.Name]
		if cause == nil {
			continue
		}
		at, message := rule.At, cause.Error()
		if mistake, ok := errors.AsType[*policy.Error](cause); ok && mistake.At.Line > 0 {
			at, message = mistake.At, mistake.Message
		}
		findings = append(findings, findingAt(at, BrokenRule, "rule %s cannot run: %s", rule.Name, message))
	}
	return findings
}

// doubtfulRules leaves grants to the doctor, since the role that checks is seldom the one that runs.
func (q Question) doubtfulRules() (findings []Finding) {
	for _, rule := range q.Rules {
		for _, obstacle := range rule.Obstacles {
			if !plan.IsGrant(obstacle) {
				findings = append(findings, findingAt(rule.At, Obstacle, "rule %s cannot run: %s", rule.Name, obstacle))
			}
		}
		for _, unreached := range rule.Unreached {
			findings = append(findings, findingAt(rule.At, ForeignKey, "in rule %s, %s", rule.Name, unreached))
		}
		// A table that is a child by two paths has each of its keys listed twice.
		named := map[[2]string]bool{}
		for _, keeper := range rule.Keepers() {
			key := [2]string{keeper.From.Display, keeper.Key}
			if keeper.Expected || named[key] {
				continue
			}
			named[key] = true
			findings = append(findings, findingAt(rule.At, ForeignKey,
				"%s (%s) refers to %s, and would keep rows from rule %s: add it to the rule's children if its rows should go too, or else to kept_by",
				keeper.From.Display, strings.Join(keeper.Columns, ", "), keeper.To.Display, rule.Name))
		}
	}
	return findings
}

func (q Question) brokenSubjects(ctx context.Context, pool *pgxpool.Pool) (findings []Finding, _ error) {
	for i, subject := range q.Policy.Subjects {
		gaps, err := erase.Check(ctx, pool, q.Policy, &q.Policy.Subjects[i])
		mistake, isMistake := errors.AsType[*policy.Error](err)
		if err != nil && !isMistake {
			return nil, err
		}
		if isMistake && !plan.IsGrant(mistake.Message) {
			findings = append(findings, findingAt(cmp.Or(mistake.At, subject.At), Subject, "no %s can be erased: %s", subject.Name, mistake.Message))
		}
		for _, gap := range gaps {
			findings = append(findings, findingAt(subject.At, Subject, "%v", gap))
		}
	}
	return findings, nil
}

// undecidedTables finds the tables with a part that no rule removes from, and none keeps forever.
func (q Question) undecidedTables(ctx context.Context, tx pgx.Tx, tables *catalog.Catalog) (findings []Finding, _ error) {
	decided, err := q.decidedTables(ctx, tables)
	if err != nil {
		return nil, err
	}
	all, err := draft.UserTables(ctx, tx)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(all, func(a, b draft.UserTable) int { return cmp.Compare(a.Name, b.Name) })
	for _, user := range all {
		if decided[user.OID] {
			continue
		}
		table, err := tables.Table(ctx, user.OID)
		if err != nil {
			return nil, err
		}
		if leaves := table.Leaves(); len(leaves) == 0 || slices.ContainsFunc(leaves, func(leaf catalog.Member) bool { return !decided[leaf.OID] }) {
			findings = append(findings, findingAt(policy.Position{File: q.Policy.File}, Undecided,
				"no rule says how long the rows of %s stay: add one, with keep: forever if they should", user.Name))
		}
	}
	return findings, nil
}

func (q Question) decidedTables(ctx context.Context, tables *catalog.Catalog) (map[uint32]bool, error) {
	decided := map[uint32]bool{}
	decide := func(table *catalog.Table) {
		for _, member := range table.Members {
			decided[member.OID] = true
		}
	}
	for _, rule := range q.Rules {
		for _, table := range rule.Tables {
			if !rule.Redacts() { // its rows stay, for a time that nobody has chosen
				decide(table)
			}
		}
	}
	for _, rule := range q.Policy.Rules {
		if !rule.Keep.Forever && q.Broken[rule.Name] == nil {
			continue
		}
		for _, name := range rule.NamedTables() {
			table, err := tables.Find(ctx, name.Schema, name.Name)
			if errors.Is(err, catalog.ErrNotFound) {
				continue
			}
			if err != nil {
				return nil, err
			}
			decide(table)
			if !rule.Cascade {
				continue
			}
			reached, err := tables.Cascade(ctx, table)
			if err != nil {
				return nil, err
			}
			for _, child := range reached {
				decide(child)
			}
		}
	}
	return decided, nil
}
