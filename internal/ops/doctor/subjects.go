package doctor

import (
	"context"
	"errors"
	"fmt"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

func init() {
	checks = append(checks, Check{"subject", brokenSubjects}, Check{"unlisted-table", unlistedTables})
}

func brokenSubjects(ctx context.Context, e *Exam) (findings []Finding, _ error) {
	for i, subject := range e.Policy.Subjects {
		_, err := erase.Check(ctx, e.Pool, e.Policy, &e.Policy.Subjects[i])
		if _, mistake := errors.AsType[*policy.Error](err); mistake {
			findings = append(findings, Finding{
				Severity: Problem, Subject: "subject " + subject.Name, Summary: "it does not fit the database, so no such person can be erased",
				Evidence: postgres.Discreet(err).Error(), Remedy: "correct the policy, and check it with: ebb erase --dry-run",
			})
		} else if err != nil {
			return findings, err
		}
	}
	return findings, nil
}

func unlistedTables(ctx context.Context, e *Exam) (findings []Finding, _ error) {
	for i, subject := range e.Policy.Subjects {
		gaps, err := erase.Check(ctx, e.Pool, e.Policy, &e.Policy.Subjects[i])
		if _, mistake := errors.AsType[*policy.Error](err); err != nil && !mistake {
			return findings, err
		}
		for _, gap := range gaps {
			severity, summary := Advice, "%s is not listed, so an erasure leaves its rows, and may wait for them"
			if gap.CutOff {
				severity, summary = Problem, "the rules put archived rows of %s out of an erasure's reach"
			}
			findings = append(findings, Finding{
				Severity: severity, Subject: "subject " + subject.Name, Summary: fmt.Sprintf(summary, gap.Table),
				Evidence: fmt.Sprint(gap.Table, " ", gap.Why), Remedy: gap.Remedy,
			})
		}
	}
	return findings, nil
}
