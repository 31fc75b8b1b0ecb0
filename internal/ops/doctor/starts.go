package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/internal/policy"
)

func init() {
	checks = append(checks, Check{"clock", wrongClock}, Check{"policy", stalePolicy},
		Check{"failed-start", failedStarts}, Check{"no-progress", stuckRules})
}

// refusalFinding turns a refusal into a problem, and passes any other error on.
func refusalFinding(err error, subject, summary string) ([]Finding, error) {
	if _, refused := errors.AsType[*policy.Error](err); !refused {
		return nil, err
	}
	evidence, remedy := SplitRemedy(err.Error())
	return []Finding{{Severity: Problem, Subject: subject, Summary: summary, Evidence: evidence, Remedy: remedy}}, nil
}

func wrongClock(ctx context.Context, e *Exam) ([]Finding, error) {
	return refusalFinding(ledger.CheckClock(ctx, e.Pool), "the clock", "a worker on this machine starts no run")
}

func stalePolicy(ctx context.Context, e *Exam) ([]Finding, error) {
	if e.book == nil {
		return nil, nil
	}
	applied, err := e.book.Applied(ctx, e.Cluster.TaskQueue)
	if err != nil {
		return nil, err
	}
	if err := applied.Check(e.Policy); err != nil {
		return refusalFinding(err, "the policy", "a worker with this file starts no run")
	}
	return refusalFinding(resolve.CheckNames(ctx, e.Pool, e.Policy, applied.SearchPath), "the policy", "a worker with this search path starts no scheduled run")
}

func failedStarts(ctx context.Context, e *Exam) ([]Finding, error) {
	if e.book == nil {
		return nil, nil
	}
	failed, err := e.book.FailedStarts(ctx)
	if len(failed) == 0 {
		return nil, err
	}
	last := failed[0]
	return []Finding{{
		Severity: Problem, Subject: fmt.Sprintf("run %d", last.Run), Summary: "it could not start, and no run has started since",
		Evidence: fmt.Sprintf("at %s, by %s: %s", human.Moment(last.At), last.StartedBy, last.Reason), Remedy: "remove the cause\nebb run",
	}}, nil
}

func stuckRules(ctx context.Context, e *Exam) (findings []Finding, _ error) {
	if e.book == nil {
		return nil, nil
	}
	running, err := e.book.IdleRules(ctx)
	for _, rule := range running {
		if idle := time.Duration(rule.Seconds) * time.Second; idle >= status.MaxIdle {
			findings = append(findings, Finding{
				Severity: Problem, Subject: "rule " + rule.Rule, Summary: "its run makes no progress",
				Evidence: fmt.Sprintf("run %d has moved no cursor and no count for %s", rule.Run, human.Span(idle)),
				Remedy:   fmt.Sprintf("see what it waits for with: ebb status\nor end it with: ebb cancel %d", rule.Run),
			})
		}
	}
	return findings, err
}
