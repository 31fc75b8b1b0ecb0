package status

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/age"
	"github.com/ebb/ebb/internal/engine/brake"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/internal/engine/tenant"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// MaxIdle is how long a rule may run without progress before it counts as stuck.
const MaxIdle = 15 * time.Minute

// Cause is a kind of reason why a rule is behind.
type Cause string

// The causes.
const (
	CannotRun  Cause = "cannot-run"
	Uncounted  Cause = "uncounted"
	WrongAge   Cause = "wrong-age"
	Stuck      Cause = "no-progress"
	Blocked    Cause = "blocked"
	Braked     Cause = "brake"
	KeptByNull Cause = "kept-by-null"
	NoSchema   Cause = "no-schema"
	NoArchive  Cause = "no-archive"
	NoStart    Cause = "failed-start"
	NeverRun   Cause = "never-run"
	Overdue    Cause = "overdue"
)

// examineRules lists the planned rules and then the broken ones, with what their tables alone can tell.
func examineRules(ctx context.Context, pool *pgxpool.Pool, q Question) (rules []Rule) {
	for _, planned := range q.Rules {
		rules = append(rules, examine(planned.In(ctx), pool, planned))
	}
	for _, written := range q.Policy.Rules {
		if err := q.Broken[written.Name]; err != nil {
			rules = append(rules, Rule{
				Rule: written.Name, Template: written.Template, Table: written.Table.String(),
				Uncounted: postgres.Discreet(err).Error(), Cause: CannotRun, Why: "it cannot run: " + postgres.Discreet(err).Error(),
			})
		} else if written.AwaitsArchive != nil {
			rules = append(rules, examineUnarchived(ctx, pool, written, q.AsOf)...)
		}
	}
	for _, template := range tenant.UnmatchedTemplates(q.Policy) {
		rules = append(rules, Rule{Rule: template.Name, Table: template.Table.String(), Cause: NoSchema, Why: tenant.WhyUnmatched(template)})
	}
	return rules
}

func examine(ctx context.Context, pool *pgxpool.Pool, planned *plan.Rule) Rule {
	rule := Rule{Rule: planned.Name, Template: planned.Template, Table: planned.Table().Display}
	if err := rule.measure(ctx, pool, planned); err != nil {
		rule.Uncounted = postgres.Discreet(err).Error()
		rule.Cause, rule.Why = Uncounted, "its due rows cannot be counted: "+rule.Uncounted
	}
	if err := planned.Check(); err != nil {
		rule.Cause, rule.Why = CannotRun, "it cannot run: "+postgres.Discreet(err).Error()
	}
	if rule.Cause != "" {
		return rule
	}
	findings, err := survey.ExamineAges(ctx, pool, planned)
	if err != nil {
		rule.Cause, rule.Why = Uncounted, "its ages cannot be checked: "+postgres.Discreet(err).Error()
	}
	if stop := age.FirstStop(findings); stop != nil {
		rule.Cause, rule.Why = WrongAge, stop.Cause+": "+stop.Remedy
	}
	if rule.Cause == "" && (brake.MayHold(planned, rule.Due) || rule.Estimated && !planned.NoBrake) {
		verdict, err := survey.BrakeOf(ctx, pool, planned, false)
		if rule.Braked = verdict.Holds(); rule.Braked {
			rule.Cause, rule.Why = Braked, "the brake holds: "+verdict.Advice(planned.Name)
		} else if err != nil {
			rule.Cause, rule.Why = Uncounted, "its brake cannot be checked: "+postgres.Discreet(err).Error()
		}
	}
	if rule.Cause == "" {
		if rule.nullsText, err = survey.WhyKeptByNulls(ctx, pool, planned); err != nil {
			rule.Cause, rule.Why = Uncounted, "its NULLs cannot be counted: "+postgres.Discreet(err).Error()
		}
	}
	return rule
}

// BlockedText names the tables and keys that keep the rule's old units.
func (r *Rule) BlockedText() string {
	var keys []string
	for _, blocker := range r.Blockers {
		keys = append(keys, fmt.Sprintf("%d by %s through %s", blocker.Units, blocker.Table, blocker.Key))
	}
	if r.Old == 1 {
		return fmt.Sprintf("its one old unit is kept by references (%s)", strings.Join(keys, ", "))
	}
	return fmt.Sprintf("most of its %d old units are kept by references (%s)", r.Old, strings.Join(keys, ", "))
}

// judge says why the rule is behind, if it is. A unit that was old when the owed run began only counts
// if no run has completed since: it may have come free later, and is then the next run's to remove.
func (r *Rule) judge(q Question, owed time.Time) (Cause, string) {
	dueSince := q.AsOf.Add(-time.Duration(r.OverdueSeconds) * time.Second)
	switch {
	case r.IdleSeconds >= MaxIdle.Seconds():
		return Stuck, r.stuckText()
	case r.Blocked:
		return Blocked, r.BlockedText() + ": add the table to the rule's children if its rows should go too, or else to kept_by"
	case r.nullsText != "":
		return KeptByNull, r.nullsText
	case r.Due == 0:
		return "", ""
	case q.Allow != nil:
		if q.AsOf.Sub(dueSince) <= *q.Allow {
			return "", ""
		}
		return Overdue, "its oldest due row is further past its period than is allowed"
	case r.FailedStart != nil:
		return NoStart, fmt.Sprintf("run %d failed to start: %s", r.FailedStart.Run, r.FailedStart.Reason)
	case r.LastRun != nil && r.LastRun.Status == job.StatusFailed:
	case !dueSince.Before(owed), r.hasCompletedSince(owed):
		return "", ""
	}
	switch last := r.LastRun; {
	case r.Live != nil && r.Live.Status == ledger.StatusPaused:
		return Overdue, fmt.Sprintf("run %d is paused: ebb resume carries on", r.Live.Run)
	case r.Live != nil:
		return Overdue, fmt.Sprintf("run %d is still catching up", r.Live.Run)
	case last == nil && r.idleRun != 0:
		return Overdue, fmt.Sprintf("its first run, run %d, has stalled", r.idleRun)
	case last == nil:
		return NeverRun, "it has never run"
	case last.Status != job.StatusCompleted:
		return Overdue, fmt.Sprintf("run %d ended %s: %s", last.Run, last.Status, last.Reason)
	}
	return Overdue, "no run has covered it since " + r.LastRun.AsOf.UTC().Format(time.RFC3339)
}

func (r *Rule) stuckText() string {
	text := fmt.Sprintf("run %d has made no progress for %.0f minutes", r.idleRun, r.IdleSeconds/60)
	if r.Live != nil && r.Live.Waiting != "" {
		text += " (" + r.Live.Waiting + ")"
	}
	return text
}

// examineUnarchived lists a store's rule that keeps its rows for want of an archive, if any of them should have gone by now.
func examineUnarchived(ctx context.Context, pool *pgxpool.Pool, written policy.Rule, asOf time.Time) []Rule {
	rule := Rule{Rule: written.Name, Table: written.Table.String(), Cause: NoArchive}
	err := postgres.Read(ctx, pool, sizeTimeout, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, fmt.Sprintf("SELECT count(*) FROM %s WHERE (%s) AND %s < $1", postgres.Ident(written.Table.Schema, written.Table.Name),
			written.Where.SQL, postgres.Ident(written.Age.Column.Name)), written.AwaitsArchive.Before(asOf)).Scan(&rule.Old)
	})
	switch {
	case err != nil:
		rule.Uncounted = postgres.Discreet(err).Error()
		rule.Cause, rule.Why = Uncounted, "the messages that wait for an archive cannot be counted: "+rule.Uncounted
	case rule.Old == 0:
		return nil
	default:
		rule.Why = "the policy has no archive, so " + human.Counted(rule.Old, "message") + " stamped ARCH cannot go: add archive.url"
	}
	return []Rule{rule}
}
