package doctor

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/policy"
)

func init() {
	checks = append(checks, Check{"subject", brokenSubjects}, Check{"unlisted-table", unlistedTables})
}

func brokenSubjects(ctx context.Context, e *Exam) (findings []Finding, _ error) {
	for i, subject := range e.Policy.Subjects {
		err := erase.Check(ctx, e.Pool, e.Policy, &e.Policy.Subjects[i])
		if _, mistake := errors.AsType[*policy.Error](err); mistake {
			findings = append(findings, Finding{
				Severity: Problem, Subject: "subject " + subject.Name, Summary: "it does not fit the database, so no such person can be erased",
				Evidence: err.Error(), Remedy: "correct the policy, and check it with: ebb erase --dry-run",
			})
		} else if err != nil {
			return findings, err
		}
	}
	return findings, nil
}

func unlistedTables(ctx context.Context, e *Exam) (findings []Finding, err error) {
	for i, subject := range e.Policy.Subjects {
		var unlisted []resolve.Unlisted
		err := e.read(ctx, func(tx pgx.Tx) (err error) {
			unlisted, err = resolve.UnlistedReferrers(ctx, catalog.New(tx), &e.Policy.Subjects[i])
			return err
		})
		if err != nil {
			return findings, err
		}
		for _, found := range unlisted {
			findings = append(findings, Finding{
				Severity: Advice, Subject: "subject " + subject.Name,
				Summary:  fmt.Sprintf("%s refers to %s and is not listed, so an erasure leaves its rows, and waits where they refer to a row that must go", found.From, found.To),
				Evidence: "the foreign key " + found.Key.Name,
				Remedy:   fmt.Sprintf("list %s under the subject, or among the children of %s", found.From, found.To),
			})
		}
	}
	return findings, nil
}
