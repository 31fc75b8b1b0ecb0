package ledger

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

type fixture struct {
	*pgtest.DB
	*Ledger
	t *testing.T
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	db := pgtest.New(t)
	require.NoError(t, dbschema.Ledger.Migrate(t.Context(), db.Pool))
	return fixture{db, New(db.Pool), t}
}

// begin records a run of the one rule "orders".
func (f fixture) begin(execution string) RuleRun {
	run, err := f.Ledger.Begin(f.t.Context(), Run{Execution: execution}, &policy.Policy{}, []Entry{{Rule: "orders", Action: "delete", Lanes: 2, Tables: []string{"orders", "items"}}})
	require.NoError(f.t, err)
	return f.RuleRun(run.ID, "orders")
}

func (f fixture) enter(rule RuleRun, number int) *Lane {
	require.NoError(f.t, rule.Acquire(f.t.Context()))
	lane, err := rule.Enter(f.t.Context(), number)
	require.NoError(f.t, err)
	return lane
}

// remove commits the removal of one order with two items.
func (f fixture) remove(lane *Lane) error {
	return lane.Commit(f.t.Context(), Counts{Done: []int64{1, 2}}, func(pgx.Tx) error { return nil })
}

func (f fixture) counts() string {
	return f.Text("SELECT deleted FROM ebb.rule_run ORDER BY run LIMIT 1")
}

func TestOnlyALanesLatestAttemptPassesTheFence(t *testing.T) {
	f := newFixture(t)
	rule := f.begin("a")
	first, other, second := f.enter(rule, 1), f.enter(rule, 2), f.enter(rule, 1)
	require.ErrorIs(t, f.remove(first), ErrFenced)
	require.NoError(t, f.remove(second))
	require.NoError(t, f.remove(other))
	require.Equal(t, "{2,4}", f.counts())
}

func TestTheFenceShutsForAPauseAWindowALimitAndAnEnd(t *testing.T) {
	f := newFixture(t)
	ctx, rule := t.Context(), f.begin("a")
	lane := f.enter(rule, 1)

	require.NoError(t, f.Pause(ctx, rule.Run))
	require.ErrorIs(t, f.remove(lane), ErrPaused)
	require.NoError(t, f.Resume(ctx, rule.Run))

	require.NoError(t, rule.LimitUnits(ctx, 1))
	require.NoError(t, f.remove(lane))
	require.ErrorContains(t, f.remove(lane), "max_rows (1)")

	f.Exec("UPDATE ebb.rule_run SET max_rows = NULL, closes_at = now()")
	require.ErrorContains(t, f.remove(lane), "the window closed")

	require.NoError(t, f.End(ctx, rule.Run, job.StatusCancelled, "enough"))
	require.ErrorIs(t, f.remove(lane), ErrStopped)
	require.Equal(t, "{1,2}", f.counts())
}

func TestAnExpiredLeaseIsTakenOverAndItsHolderShutOut(t *testing.T) {
	f := newFixture(t)
	abandoned := f.enter(f.begin("a"), 1)
	require.Equal(t, abandoned.Run, f.begin("a").Run, "a retry finds its own run")
	f.Exec("UPDATE ebb.rule_run SET lease_until = now() - interval '1 s'")
	require.NoError(t, f.remove(f.enter(f.begin("b"), 1)))
	require.ErrorIs(t, f.remove(abandoned), ErrStopped)
	require.Equal(t, []string{"unfinished {0,0}", "running {1,2}"}, f.Texts("SELECT status || ' ' || deleted::text FROM ebb.rule_run ORDER BY run"))
	require.Regexp(t, `^run \d took over from a worker that went away$`, f.Text("SELECT reason FROM ebb.rule_run WHERE run = 1"))
}

func TestAJobThatAnotherTakesOverBlamesNoWorker(t *testing.T) {
	f := newFixture(t)
	for _, execution := range []string{"a", "b"} {
		_, err := f.BeginJob(t.Context(), ErasureKind, "request", Origin{Execution: execution}, &policy.Policy{})
		require.NoError(t, err)
	}
	reason := f.Text("SELECT reason FROM ebb.rule_run WHERE run = 1")
	require.Equal(t, "run 2 took over", reason)
	require.True(t, Stopped{Reason: reason}.TakenOver())
	require.True(t, Stopped{Reason: abandonedTo(2)}.TakenOver())
}

func TestARunThatStalledBetweenRulesIsEndedByOneThatDoesItsWork(t *testing.T) {
	f := newFixture(t)
	for execution, state := range map[string]string{
		"lost before its rule": "status = 'pending'",
		"lost after its rule":  "status = 'completed', ended_at = now()",
		"lost, rule is gone":   "rule = 'gone'",
		"just begun":           "status = 'pending'",
		"waiting for a lease":  "lease_until = now() + interval '1 h'",
		"paused":               "paused = true",
		"other rule":           "rule = 'logins'",
		"left to the lease":    "status = 'running', lease_until = now() - interval '1 h'",
	} {
		f.Exec("UPDATE ebb.rule_run SET "+state+" WHERE run = $1", f.begin(execution).Run)
	}
	f.Exec("UPDATE ebb.run SET started_at = now() + CASE execution WHEN 'just begun' THEN interval '1 h' ELSE '-1 h' END")
	require.NoError(t, f.AbandonLost(t.Context(), f.begin("next").Run, []string{"orders", "logins"}))
	require.ElementsMatch(t, []string{"lost before its rule: unfinished", "lost after its rule: completed", "lost, rule is gone: unfinished"},
		f.Texts("SELECT execution || ': ' || status FROM ebb.run WHERE ended_at IS NOT NULL"))
}

func TestALaneKeepsItsStretchUntilItIsDone(t *testing.T) {
	f := newFixture(t)
	ctx, rule := t.Context(), f.begin("a")
	one, two := f.enter(rule, 1), f.enter(rule, 2)
	require.NoError(t, rule.StartPass(ctx, Pass{Number: 1, Stretches: []Stretch{{Stop: 10}, {Cursor: 10, Stop: 20}}}))
	next := func(lane *Lane) *Stretch {
		stretch, err := lane.NextStretch(ctx)
		require.NoError(t, err)
		return stretch
	}
	save := func(stretch *Stretch) {
		require.NoError(t, one.Commit(ctx, Counts{}, func(tx pgx.Tx) error { return one.SaveStretch(ctx, tx, *stretch) }))
	}
	stretch := next(one)
	stretch.Cursor = 5
	save(stretch)
	require.Equal(t, 2, next(two).Number)
	require.Equal(t, stretch, next(one))

	for range maxIdleReports {
		require.NoError(t, one.ReportMore(ctx))
	}
	save(stretch)
	require.ErrorIs(t, one.ReportMore(ctx), ErrNoProgress)
	stretch.Done = true
	save(stretch)
	require.NoError(t, one.ReportMore(ctx))
	require.Nil(t, next(one))
}

func TestASegmentMovesOnlyFromTheStateThatWasSeen(t *testing.T) {
	f := newFixture(t)
	ctx, segment := t.Context(), Segment{Name: "s", Files: []string{"manifest"}, State: SegmentWritten}
	require.NoError(t, f.Inventory.AddSegment(ctx, segment, time.Now()))
	require.NoError(t, f.Inventory.StopSegment(ctx, "s"))
	require.ErrorIs(t, f.Inventory.MoveSegments(ctx, Move{segment, SegmentWriting}), ErrSegmentMoved)
	require.Equal(t, string(SegmentDiscarded), f.Text("SELECT state FROM ebb.segment"))
}

func TestANewHoldWaitsForTheBatchUnderWay(t *testing.T) {
	f := newFixture(t)
	f.Exec("CREATE TABLE orders (id int)")
	ctx, batch := t.Context(), f.DB.Begin()
	holds, err := LockHolds(ctx, batch)
	require.NoError(t, err)
	require.Empty(t, holds)

	placed := make(chan error)
	go func() {
		placed <- f.HoldBook.AddHold(ctx, catalog.Relation{Schema: "public", Name: "orders"}, Hold{Name: "case", Where: "id = 1"}, HoldMeaning{}, func() {})
	}()
	f.WaitFor("SELECT true FROM pg_locks l JOIN pg_database d ON d.oid = l.database WHERE datname = current_database() AND locktype = 'advisory' AND NOT granted")
	require.NoError(t, batch.Commit(ctx))
	require.NoError(t, <-placed)
	holds, err = LockHolds(ctx, f.DB.Begin())
	require.NoError(t, err)
	require.Len(t, holds, 1)
}

func TestARunIsSteeredBetweenItsRulesAndItsFollowUps(t *testing.T) {
	f := newFixture(t)
	ctx, run := t.Context(), f.begin("a").Run
	follow := func(name string) (RuleRun, error) {
		return f.BeginJob(ctx, Kind{Name: name}, "", Origin{Execution: name, Parent: run}, &policy.Policy{})
	}
	between := func() int {
		runs, err := f.Between(ctx)
		require.NoError(t, err)
		return len(runs)
	}
	require.Zero(t, between())
	require.NoError(t, f.End(ctx, run, job.StatusCompleted, ""))
	require.Equal(t, 1, between())

	require.NoError(t, f.Pause(ctx, run))
	expiry, err := follow("expiry")
	require.NoError(t, err)
	require.Zero(t, between())
	require.Equal(t, "t", f.Text("SELECT concat(paused) FROM ebb.rule_run WHERE run = $1", expiry.Run))
	require.NoError(t, f.Resume(ctx, expiry.Run))
	require.Zero(t, f.Int("SELECT count(*) FROM ebb.rule_run WHERE paused"))

	require.NoError(t, f.End(ctx, expiry.Run, job.StatusCompleted, ""))
	require.Equal(t, 1, between())
	require.NoError(t, f.End(ctx, run, job.StatusCancelled, "enough"))
	_, err = follow("erasure")
	require.Equal(t, Stopped{job.StatusCancelled, "the run was cancelled"}, err)
}
