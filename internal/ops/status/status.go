// Package status says whether housekeeping is keeping up. It changes nothing.
package status

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/partition"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/internal/ops/growth"
	"github.com/ebb/ebb/internal/ops/planning"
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
	// Template names the rule with schemas that made this one.
	Template string `json:"template,omitempty"`
	// Due counts the units that a run would remove now.
	Due       int64 `json:"due"`
	Estimated bool  `json:"estimated"`
	// OverdueSeconds is how far past its period the oldest due unit is.
	OverdueSeconds float64 `json:"overdue_seconds"`
	// Uncounted says why Due, OverdueSeconds and TableBytes are unknown.
	Uncounted  string `json:"uncounted,omitempty"`
	TableBytes int64  `json:"table_bytes"`
	// Forecasts has one for each of the rule's tables, once a run or a worker has measured them.
	Forecasts   []growth.Forecast `json:"forecasts,omitempty"`
	LastSuccess *ledger.Outcome   `json:"last_success"`
	LastRun     *ledger.Outcome   `json:"last_run"`
	// NextRun is the time that the policy gives, and Schedule names its source.
	NextRun  time.Time `json:"next_run,omitzero"`
	Schedule string    `json:"schedule,omitempty"`
	Live     *Live     `json:"live,omitempty"`
	Behind   bool      `json:"behind"`
	// Why says why the rule is behind.
	Why string `json:"why,omitempty"`
	// Cause is the kind of reason that Why gives.
	Cause Cause `json:"cause,omitempty"`
	// Old counts the units past their period, kept ones included. Blockers are the references that keep
	// some of them and that the policy does not acknowledge, and Blocked means that they keep most.
	Old      int64     `json:"old"`
	Blockers []Blocker `json:"blockers,omitempty"`
	Blocked  bool      `json:"blocked"`
	// Braked means that the next run would wait for an approval.
	Braked bool `json:"braked"`
	// IdleSeconds is how long the rule has been running without moving a cursor or a count.
	IdleSeconds float64 `json:"idle_seconds"`
	// FailedStart was to cover the rule, and no run has had it since.
	FailedStart *ledger.FailedStart `json:"failed_start,omitempty"`

	idleRun int64
	// nullsText says how NULLs keep the rule from working, or is "".
	nullsText string
}

// Blocker is a key of another table that keeps old units.
type Blocker struct {
	Table string `json:"table"`
	Key   string `json:"key"`
	Units int64  `json:"units"`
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
	Database  string    `json:"database"`
	TaskQueue string    `json:"task_queue"`
	AsOf      time.Time `json:"as_of"`
	Behind    bool      `json:"behind"`
	Rules     []Rule    `json:"rules"`
	Notes     []string  `json:"notes,omitempty"`
	// StuckErasures says which erasures have failed and which requests are blocked. The notes repeat it.
	StuckErasures []string `json:"stuck_erasures,omitempty"`
	// Shortages are the tables whose partitions run out. The notes repeat them.
	Shortages []partition.Shortage `json:"partition_shortages,omitempty"`
	// FailedStarts counts the runs that could not start since one last did.
	FailedStarts int `json:"failed_starts"`
}

// Question says what to look at.
type Question struct {
	Policy *policy.Policy
	Rules  []*plan.Rule
	// Broken says why each rule that could not be planned no longer fits the database.
	Broken    map[string]error
	AsOf      time.Time
	TaskQueue string
	// Allow, if set, is how long a unit may be overdue, whatever the schedules and the last run say.
	Allow *time.Duration
	// ScheduleDoubts say why the next runs may not happen. They end the status's notes.
	ScheduleDoubts []string
}

// QuestionOf asks about all the planned rules.
func QuestionOf(p planning.Planned, taskQueue string) Question {
	return Question{Policy: p.Policy, Rules: p.Rules, Broken: p.Broken, AsOf: p.AsOf, TaskQueue: taskQueue}
}

// Read counts each rule's backlog, and sets it against the ledger and the schedules.
func Read(ctx context.Context, pool *pgxpool.Pool, q Question) (Status, error) {
	status := Status{Database: postgres.DatabaseName(pool), TaskQueue: q.TaskQueue, AsOf: q.AsOf, Rules: []Rule{}}
	book, err := ledger.Existing(ctx, pool)
	if err != nil {
		return status, err
	}
	live, err := status.readOpenRuns(ctx, book)
	if err != nil {
		return status, err
	}
	idle, err := status.readTroubles(ctx, book, q)
	if err != nil {
		return status, err
	}
	refusal := status.archiveRefusal(ctx, book, q)
	for i, rule := range examineRules(ctx, pool, q) {
		if refusal != "" && i < len(q.Rules) && q.Rules[i].Copies() && rule.Cause != CannotRun {
			rule.Cause, rule.Why = CannotRun, "it cannot run: "+refusal
		}
		rule.Live, rule.IdleSeconds, rule.idleRun = live[rule.Rule], idle[rule.Rule].Seconds, idle[rule.Rule].Run
		if err := rule.readHistory(ctx, book); err != nil {
			return status, err
		}
		owed := rule.readTimetable(q)
		if rule.Cause == "" {
			rule.Cause, rule.Why = rule.judge(q, owed)
		}
		if i < len(q.Rules) {
			rule.confirm(ctx, pool, q.Rules[i], q, owed)
		}
		rule.Behind = rule.Cause != ""
		status.Rules, status.Behind = append(status.Rules, rule), status.Behind || rule.Behind
	}
	if err := status.readRequests(ctx, book); err != nil {
		return status, err
	}
	status.readShortages(ctx, pool, q)
	status.Notes = append(status.Notes, q.ScheduleDoubts...)
	return status, ctx.Err()
}

// readTroubles notes what keeps runs from starting, and returns how long each running rule has been idle.
func (s *Status) readTroubles(ctx context.Context, book *ledger.Ledger, q Question) (map[string]ledger.Idle, error) {
	if book == nil {
		return nil, nil
	}
	applied, err := book.Applied(ctx, q.TaskQueue)
	if err != nil {
		return nil, err
	}
	if err := applied.Check(q.Policy); err != nil {
		s.Notes = append(s.Notes, postgres.Discreet(err).Error())
	}
	failed, err := book.FailedStarts(ctx)
	if err != nil {
		return nil, err
	}
	s.FailedStarts = len(failed)
	if s.FailedStarts > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("run %d, by %s, failed to start: %s", failed[0].Run, failed[0].StartedBy, failed[0].Reason))
	}
	running, err := book.IdleRules(ctx)
	idle := map[string]ledger.Idle{}
	for _, rule := range running {
		idle[rule.Rule] = rule
	}
	return idle, err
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
		if run.Kind != ledger.KindRules {
			note := fmt.Sprintf("the %s in run %d is %s", run.Kind, run.Run, run.Status)
			if len(states) > 0 && states[0].Waiting != "" {
				note += " (" + states[0].Waiting + ")"
			}
			s.Notes = append(s.Notes, note)
			continue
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
	backlog, err := countQuickly(ctx, pool, planned)
	if err != nil {
		return err
	}
	r.setBacklog(backlog)
	return postgres.Read(ctx, pool, sizeTimeout, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `SELECT coalesce(`+ledger.SizeSQL("$1::text[]")+`, 0)`, planned.TableNames()).Scan(&r.TableBytes)
	})
}

func (r *Rule) setBacklog(backlog survey.Backlog) {
	r.Old, r.Blocked, r.Blockers = backlog.Old, backlog.Blocked(), nil
	for _, blocker := range backlog.Blockers {
		r.Blockers = append(r.Blockers, Blocker{Table: blocker.Table, Key: blocker.Key, Units: blocker.Units})
	}
	r.Due, r.Estimated, r.OverdueSeconds = backlog.Units, backlog.Estimated, backlog.Overdue.Round(time.Second).Seconds()
}

func (r *Rule) readHistory(ctx context.Context, book *ledger.Ledger) (err error) {
	if book == nil {
		return nil
	}
	if r.FailedStart, err = book.FailedStartOf(ctx, r.Rule, r.Template); err != nil {
		return err
	}
	samples, err := book.Samples(ctx, r.Rule, growth.Span)
	if err != nil {
		return err
	}
	r.Forecasts = growth.OfTables(samples)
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
	written := q.Policy.Rule(r.Rule)
	for _, s := range q.Policy.Timetable() {
		if written == nil || !s.Runs(written) {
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
