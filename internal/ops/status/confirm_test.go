package status

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/internal/ops/planning"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestASampleThatMissesASmallBacklogLeavesNoRuleGreen(t *testing.T) {
	countQuickly = func(ctx context.Context, pool *pgxpool.Pool, r *plan.Rule) (survey.Backlog, error) {
		return survey.BacklogIn(ctx, pool, r, 1e-9)
	}
	t.Cleanup(func() { countQuickly = survey.BacklogOf })
	db := pgtest.New(t)
	require.NoError(t, dbschema.Ledger.Migrate(t.Context(), db.Pool))
	db.Exec(`CREATE TABLE events (id int PRIMARY KEY, at timestamptz); CREATE TABLE tags (event int REFERENCES events);
		INSERT INTO events SELECT n, now() - CASE WHEN n <= 3 THEN interval '90 days' ELSE '0' END FROM generate_series(1, 1000) n`)
	p, err := policy.Parse("ebb.yaml", []byte("rules: [{name: events, table: events, age: at, keep: 30d, action: delete}]"))
	require.NoError(t, err)
	read := func(allow *time.Duration) Rule {
		planned, err := planning.Plan(t.Context(), db.Pool, p, planning.Request{})
		require.NoError(t, err)
		q := QuestionOf(planned, "ebb")
		q.Allow = allow
		status, err := Read(t.Context(), db.Pool, q)
		require.NoError(t, err)
		return status.Rules[0]
	}
	rule := read(nil)
	require.Equal(t, NeverRun, rule.Cause)
	require.EqualValues(t, 3, rule.Due)

	_, err = ledger.New(db.Pool).Begin(t.Context(), ledger.Run{Execution: "one", AsOf: time.Now()}, p,
		[]ledger.Entry{{Rule: "events", Action: "delete", Lanes: 1, Tables: []string{"public.events"}}})
	require.NoError(t, err)
	db.Exec(`UPDATE ebb.run SET status = 'completed', ended_at = now(); UPDATE ebb.rule_run SET status = 'completed', ended_at = now()`)
	rule = read(nil)
	require.False(t, rule.Behind)
	require.True(t, rule.Estimated, "after a run that completed, the table is not read in full")
	require.Equal(t, Overdue, read(new(time.Hour)).Cause)

	db.Exec(`UPDATE ebb.rule_run SET kept_referenced = 3; INSERT INTO tags VALUES (1), (2), (3)`)
	require.Equal(t, Blocked, read(nil).Cause)
}
func TestMain(m *testing.M) { pgtest.Main(m) }
