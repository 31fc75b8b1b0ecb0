package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/job"
)

// startSlack is how long a scheduled run may take to begin.
const startSlack = 15 * time.Minute

func init() {
	checks = append(checks, Check{"backlog", backlog}, Check{"missed-runs", missedRuns}, Check{"intake", slowerThanIntake}, Check{"stalled-run", stalledRuns})
}

func backlog(ctx context.Context, e *Exam) (findings []Finding, _ error) {
	var runnable []*plan.Rule
	for _, rule := range e.Rules {
		if rule.Check() == nil {
			runnable = append(runnable, rule)
		}
	}
	if len(runnable) == 0 || e.olderLedger {
		return nil, nil
	}
	now, err := status.Read(ctx, e.Pool, status.Question{Policy: e.Policy, Rules: runnable, AsOf: e.Now})
	for i, rule := range now.Rules {
		if rule.Blocked {
			findings = append(findings, blockedFinding(rule))
		}
		switch rule.Cause {
		case "", status.CannotRun, status.Blocked, status.WrongAge, status.Stuck: // other checks tell of these
			continue
		case status.Braked, status.KeptByNull, status.NoSchema, status.NoArchive: // no run would help
			findings = append(findings, Finding{Severity: Problem, Subject: "rule " + rule.Rule, Summary: "it is behind", Evidence: rule.Why, Remedy: remedies[rule.Cause]})
			continue
		}
		finding := Finding{Severity: Problem, Subject: "rule " + rule.Rule, Summary: "it is behind", Evidence: rule.Why, Remedy: "ebb run"}
		if rule.Uncounted == "" {
			finding.Evidence = fmt.Sprintf("%s due, the oldest for %s; %s",
				human.CountedWith(rule.Due, "unit is", "units are"), human.Span(time.Duration(rule.OverdueSeconds)*time.Second), rule.Why)
		}
		if rule.Cause == status.NeverRun {
			finding.Severity, finding.Summary = Advice, "it has a backlog for its first run"
		}
		switch {
		case rule.Live != nil && rule.Live.Status == ledger.StatusPaused:
			finding.Remedy = fmt.Sprintf("ebb resume %d", rule.Live.Run)
		case rule.Live != nil:
			finding.Remedy = "follow the run with: ebb status"
		case i < len(runnable) && len(runnable[i].After) == 0:
			finding.Remedy += " --rule " + rule.Rule
		}
		if rule.NextRun.IsZero() {
			finding.Remedy += "\n" + `no schedule covers it: add schedules: [{name: nightly, cron: "0 2 * * *"}], then run ebb schedule apply`
		}
		findings = append(findings, finding)
	}
	return findings, err
}

func blockedFinding(rule status.Rule) Finding {
	finding := Finding{Severity: Problem, Subject: "rule " + rule.Rule, Summary: "references keep most of its old units", Evidence: rule.BlockedText()}
	var steps []string
	for _, blocker := range rule.Blockers {
		steps = append(steps, fmt.Sprintf("if the rows of %s should go with them, add it to the rule's children; if they should keep them, add kept_by: [%[1]s]", blocker.Table))
	}
	finding.Remedy = strings.Join(slices.Compact(steps), "\n")
	return finding
}

func missedRuns(ctx context.Context, e *Exam) (findings []Finding, _ error) {
	if e.olderLedger {
		return nil, nil
	}
	for _, s := range e.Policy.Timetable() {
		var since time.Time
		for _, state := range e.Cluster.Schedules {
			if state.Name == s.Name {
				since = state.ChangedAt
			}
		}
		var last ledger.Summary
		if e.book != nil {
			var err error
			if last, err = e.book.LastStartedBy(ctx, "schedule "+s.Name); err != nil {
				return findings, err
			}
		}
		evidence := "the ledger has no run of it"
		if last.Run != 0 {
			// Runs that fall due while one is going on are skipped on purpose.
			evidence = fmt.Sprintf("its last was run %d, at %s", last.Run, human.Moment(last.StartedAt))
			if over := last.StartedAt.Add(time.Duration(last.Seconds * float64(time.Second))); over.After(since) {
				since = over
			}
		}
		if owed := s.Next(since); !since.IsZero() && !owed.IsZero() && e.Now.Sub(owed) > min(startSlack, 3*s.Gap()) {
			findings = append(findings, Finding{
				Severity: Problem, Subject: "schedule " + s.Name, Summary: "it has missed runs",
				Evidence: fmt.Sprintf("a run should have begun at %s, but %s", human.Moment(owed), evidence),
				Remedy:   "keep ebb worker running, and read its log for why no run begins\nebb run",
			})
		}
	}
	return findings, nil
}

func slowerThanIntake(ctx context.Context, e *Exam) (findings []Finding, _ error) {
	for i := 0; e.book != nil && i < len(e.Rules); i++ {
		rule := e.Rules[i]
		runs, err := e.book.Outcomes(ctx, rule.Name, 2)
		if err != nil {
			return findings, err
		}
		cutShort := func(o ledger.Outcome) bool { return o.Status == job.StatusUnfinished && o.Left != nil && o.Units > 0 }
		if len(runs) < 2 || !cutShort(runs[0]) || !cutShort(runs[1]) || *runs[0].Left <= *runs[1].Left {
			continue
		}
		last, before := runs[0], runs[1]
		remedy := fmt.Sprintf("lengthen the window, run more often, or raise pace.workers from %d", rule.Pace.Workers)
		if rule.Pace.RowsPerSecond > 0 {
			remedy = fmt.Sprintf("raise pace.rows_per_second from %d, or lengthen the window", rule.Pace.RowsPerSecond)
		}
		findings = append(findings, Finding{
			Severity: Problem, Subject: "rule " + rule.Name, Summary: "rows come due faster than runs remove them", Remedy: remedy,
			Evidence: fmt.Sprintf("about %s came due between runs %d and %d, and run %[3]d removed %[4]s: %[5]s",
				human.Counted(*last.Left+last.Units-*before.Left, "unit"), before.Run, last.Run, human.Count(last.Units), last.Reason),
		})
	}
	return findings, nil
}

func stalledRuns(ctx context.Context, e *Exam) (findings []Finding, _ error) {
	if e.book == nil {
		return nil, nil
	}
	runs, err := e.book.Unended(ctx)
	for _, run := range runs {
		if run.Status == ledger.StatusStalled {
			findings = append(findings, Finding{
				Severity: Advice, Subject: fmt.Sprintf("run %d", run.Run), Summary: "it is open, but no worker is on it",
				Evidence: fmt.Sprintf("it began at %s, and showed life for %s", human.Moment(run.StartedAt), human.Seconds(run.Seconds)),
				Remedy:   fmt.Sprintf("start ebb worker, or end it with: ebb cancel %d", run.Run),
			})
		}
	}
	return findings, err
}

var remedies = map[status.Cause]string{
	status.Braked:     "check what is due with ebb plan",
	status.KeptByNull: "change the rule or the rows, so that the rule can decide",
	status.NoSchema:   "correct its schemas, or remove the rule",
	status.NoArchive:  "give the policy an archive",
}
