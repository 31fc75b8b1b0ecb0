package doctor

import (
	"context"
	"strings"

	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/internal/engine/tenant"
	"github.com/ebb/ebb/internal/postgres"
)

// BrokenRule is the check that finds rules which no longer fit the database.
const BrokenRule = "broken-rule"

func init() {
	checks = append(checks, Check{BrokenRule, brokenRules}, Check{"hold", doubtfulHolds}, Check{"age", doubtfulAges})
}

func problemIf(stops bool) Severity {
	if stops {
		return Problem
	}
	return Advice
}

func brokenRules(_ context.Context, e *Exam) (findings []Finding, _ error) {
	for _, warning := range tenant.Unmatched(e.Policy) {
		findings = append(findings, Finding{
			Severity: Advice, Subject: "the policy", Summary: "a rule has no tenant", Evidence: warning, Remedy: "check the rule's schemas, and that this is the right database",
		})
	}
	for _, rule := range e.Policy.Rules {
		err := e.broken[rule.Name]
		if err == nil || e.lacksGrants && strings.Contains(err.Error(), "permission denied") {
			continue
		}
		findings = append(findings, Finding{
			Severity: Problem, Subject: "rule " + rule.Name, Summary: "it does not fit the database, so it fails in each run",
			Evidence: postgres.Discreet(err).Error(), Remedy: "correct the policy, and check it with: ebb plan",
		})
	}
	return findings, nil
}

func doubtfulHolds(ctx context.Context, e *Exam) (findings []Finding, _ error) {
	if e.book == nil && !e.olderLedger {
		return nil, nil
	}
	found, err := survey.ExamineHolds(ctx, e.Pool, e.Rules)
	for _, hold := range found {
		summary := "it depends on rows that a rule removes"
		if hold.Broken {
			summary = "it is broken"
		}
		findings = append(findings, Finding{Severity: problemIf(hold.Broken), Subject: "hold " + hold.Hold, Summary: summary, Evidence: hold.Cause, Remedy: hold.Remedy})
	}
	return findings, err
}

func doubtfulAges(ctx context.Context, e *Exam) (findings []Finding, _ error) {
	for _, rule := range e.Rules {
		if rule.Check() != nil {
			continue
		}
		found, err := survey.ExamineAges(rule.In(ctx), e.Pool, rule)
		if err != nil {
			return findings, err
		}
		for _, age := range found {
			summary := "some of its ages look unset or impossible"
			if age.Stops {
				summary = "its ages look misread, so rows will not go when they should"
			}
			findings = append(findings, Finding{Severity: problemIf(age.Stops), Subject: "rule " + rule.Name, Summary: summary, Evidence: age.Cause, Remedy: age.Remedy})
		}
	}
	return findings, nil
}
