// Package status says whether housekeeping is keeping up. It changes nothing.
package status

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/ledger"
	"github.com/ebb/ebb/internal/plan"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

const (
	// A run without a window gets the gap between runs to finish, within these bounds.
	minGrace = 10 * time.Minute
	maxGrace = 6 * time.Hour
	// unscheduledGrace expects a rule without a schedule to be run daily by other means.
	unscheduledGrace = 24*time.Hour + maxGrace
	sizeTimeout      = 10 * time.Second
)

// Rule is the state of one rule.
type Rule struct {
	Rule  string `json:"rule"`
	Table string `json:"table"`
	// Due counts the units that a run would remove now.
	Due       int64 `json:"due"`
	Estimated bool  `json:"estimated"`
	// OverdueSeconds is how far past its period the oldest due unit is.
	OverdueSeconds float64 `json:"overdue_seconds"`
	// Uncounted says why Due, OverdueSeconds and TableBytes are unknown.
	Uncounted   string          `json:"uncounted,omitempty"`
	TableBytes  int64           `json:"table_bytes"`
	LastSuccess *ledger.Outcome `json:"last_success"`
	LastRun     *ledger.Outcome `json:"last_run"`
	// NextRun is the time that the policy gives, and Schedule names its source.
	NextRun  time.Time `json:"next_run,omitzero"`
	Schedule string    `json:"schedule,omitempty"`
	Live     *Live     `json:"live,omitempty"`
	Behind   bool      `json:"behind"`
	// Why says why the rule is behind.
	Why string `json:"why,omitempty"`
}

// Live is a rule's part in a run that is going on.
type Live struct {
	Run int64 `json:"run"`
	job.Progress
	// RowsPerSecond is the average so far. SecondsLeft is 0 if it cannot be told.
	RowsPerSecond float64 `json:"rows_per_second"`
	SecondsLeft   float64 `json:"seconds_left,omitempty"`
}

// Status is the state of all rules at one moment.
type Status struct {
	AsOf   time.Time `json:"as_of"`
	Behind bool      `json:"behind"`
	Rules  []Rule    `json:"rules"`
	Notes  []string  `json:"notes,omitempty"`
}

// Question says what to look at.
type Question struct {
	Policy *policy.Policy
	Rules  []*plan.Rule
	AsOf   time.Time
	// Allow, if set, is how long a unit may be overdue, whatever the schedules and the last run say.
	Allow *time.Duration
}

// Ledger returns the ledger for reading, or nil if no command has needed one yet.
func Ledger(ctx context.Context, pool *pgxpool.Pool) (*ledger.Ledger, error) {
	version, err := dbschema.Ledger.Version(ctx, pool)
	switch {
	case err != nil || version == 0:
		return nil, err
	case version < dbschema.Ledger.Latest():
		return nil, fmt.Errorf("the ledger is at version %d, and this ebb reads version %d: run ebb migrate", version, dbschema.Ledger.Latest())
	}
	return ledger.New(pool), nil
}

// Read counts each rule's backlog, and sets it against the ledger and the schedules.
func Read(ctx context.Context, pool *pgxpool.Pool, q Question) (Status, error) {
	status := Status{AsOf: q.AsOf, Rules: []Rule{}}
	book, err := Ledger(ctx, pool)
	if err != nil {
		return status, err
	}
	live, err := status.readOpenRuns(ctx, book)
	if err != nil {
		return status, err
	}
	for _, planned := range q.Rules {
		rule := Rule{Rule: planned.Name, Table: planned.Table().Display, Live: live[planned.Name]}
		if err := rule.measure(ctx, pool, planned); err != nil {
			if ctx.Err() != nil {
				return status, err
			}
			rule.Uncounted = err.Error()
		}
		if err := rule.readHistory(ctx, book); err != nil {
			return status, err
		}
		rule.Why = rule.judge(planned, q, rule.readTimetable(q))
		rule.Behind = rule.Why != ""
		status.Rules, status.Behind = append(status.Rules, rule), status.Behind || rule.Behind
	}
	return status, nil
}

func (s *Status) readOpenRuns(ctx context.Context, book *ledger.Ledger) (map[string]*Live, error) {
	if book == nil {
		return nil, nil
	}
	runs, err := book.Unended(ctx)
	if err != nil {
		return nil, err
	}
	live := map[string]*Live{}
	for _, run := range runs {
		if run.Status == ledger.StatusStalled {
			s.Notes = append(s.Notes, fmt.Sprintf("run %d has stalled, since no worker is serving it: start one, or end it with ebb cancel %[1]d", run.Run))
			continue
		}
		states, err := book.States(ctx, run.Run)
		if err != nil {
			return nil, err
		}
		for _, state := range states {
			if state.Status == job.StatusRunning || state.Status == job.StatusPending && live[state.Rule] == nil {
				live[state.Rule] = liveOf(run, state.Progress())
			}
		}
	}
	return live, nil
}

func liveOf(run ledger.Summary, progress job.Progress) *Live {
	live := &Live{Run: run.Run, Progress: progress}
	if run.Status == ledger.StatusPaused {
		live.Status = ledger.StatusPaused
	} else if done := progress.Units + progress.Kept; done > 0 && progress.Seconds > 0 {
		live.RowsPerSecond = float64(progress.Rows) / progress.Seconds
		live.SecondsLeft = float64(max(0, progress.Expected-done)) * progress.Seconds / float64(done)
	}
	return live
}

func (r *Rule) measure(ctx context.Context, pool *pgxpool.Pool, planned *plan.Rule) error {
	backlog, err := planned.Backlog(ctx, pool)
	if err != nil {
		return err
	}
	r.Due, r.Estimated, r.OverdueSeconds = backlog.Units, backlog.Estimated, backlog.Overdue.Round(time.Second).Seconds()
	return postgres.Read(ctx, pool, sizeTimeout, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `SELECT coalesce(`+ledger.SizeSQL("$1::text[]")+`, 0)`, planned.TableNames()).Scan(&r.TableBytes)
	})
}

func (r *Rule) readHistory(ctx context.Context, book *ledger.Ledger) error {
	if book == nil {
		return nil
	}
	outcomes, err := book.Outcomes(ctx, r.Rule, 1)
	if err != nil || len(outcomes) == 0 {
		return err
	}
	r.LastRun = &outcomes[0]
	r.LastSuccess, err = book.LastSuccess(ctx, r.Rule)
	return err
}

// readTimetable finds the next run. It returns the start of the latest run that should be over by now.
func (r *Rule) readTimetable(q Question) (owed time.Time) {
	for _, s := range q.Policy.Timetable() {
		if !s.Covers(r.Rule) {
			continue
		}
		if next := s.Next(q.AsOf); !next.IsZero() && (r.NextRun.IsZero() || next.Before(r.NextRun)) {
			r.NextRun, r.Schedule = next.UTC(), s.Name
		}
		grace := cmp.Or(s.Window, min(s.Gap(), maxGrace))
		if previous := s.Previous(q.AsOf.Add(-max(grace, minGrace))); previous.After(owed) {
			owed = previous
		}
	}
	if owed.IsZero() {
		return q.AsOf.Add(-unscheduledGrace)
	}
	return owed
}

// judge says why the rule is behind, or "". A unit that was old when the owed run began only counts
// if no run has completed since: it may have come free later, and is then the next run's to remove.
func (r *Rule) judge(planned *plan.Rule, q Question, owed time.Time) string {
	dueSince := q.AsOf.Add(-time.Duration(r.OverdueSeconds) * time.Second)
	switch {
	case planned.Check() != nil:
		return "it cannot run: " + planned.Check().Error()
	case r.Uncounted != "":
		return "its due rows cannot be counted: " + r.Uncounted
	case r.Due == 0:
		return ""
	case q.Allow != nil:
		if q.AsOf.Sub(dueSince) <= *q.Allow {
			return ""
		}
		return "its oldest due row is further past its period than is allowed"
	case r.LastRun != nil && r.LastRun.Status == job.StatusFailed:
	case !dueSince.Before(owed), r.LastSuccess != nil && !r.LastSuccess.AsOf.Before(owed.Add(-time.Minute)):
		return ""
	}
	switch last := r.LastRun; {
	case r.Live != nil && r.Live.Status == ledger.StatusPaused:
		return fmt.Sprintf("run %d is paused: ebb resume carries on", r.Live.Run)
	case r.Live != nil:
		return fmt.Sprintf("run %d is still catching up", r.Live.Run)
	case last == nil:
		return "it has never run"
	case last.Status != job.StatusCompleted:
		return fmt.Sprintf("run %d ended %s: %s", last.Run, last.Status, last.Reason)
	}
	return "no run has covered it since " + r.LastRun.AsOf.UTC().Format(time.RFC3339)
}
