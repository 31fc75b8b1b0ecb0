package purge

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
)

func TestBusyTiedUnitsAreTriedAgainByOneLane(t *testing.T) {
	s := newSite(t, `
		CREATE TABLE posts (id int PRIMARY KEY, at timestamptz, twin int REFERENCES posts) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF posts FOR VALUES FROM (1) TO (2);
		CREATE TABLE high PARTITION OF posts FOR VALUES FROM (2) TO (3);
		INSERT INTO posts VALUES (1, '2001-01-01Z', 2), (2, '2001-01-01Z', 1)`)
	ctx, book := t.Context(), ledger.New(s.Pool)
	p, rule, err := s.plan("{" + oldRows + "table: posts, pace: {workers: 2}}")
	require.NoError(t, err)
	run, err := book.Begin(ctx, ledger.Run{Execution: "ties"}, p, []ledger.Entry{{Rule: rule.Name, Action: string(rule.Action), Lanes: 2, Tables: rule.TableNames()}})
	require.NoError(t, err)
	passes := Passes{Pool: s.Pool, Rule: rule, Run: book.RuleRun(run.ID, rule.Name)}
	require.NoError(t, passes.Run.Acquire(ctx))
	require.NoError(t, passes.First(ctx, nil))
	lane, err := passes.Run.Enter(ctx, 1)
	require.NoError(t, err)
	cross := func(lanes int) {
		layout, err := passes.Run.Layout(ctx)
		require.NoError(t, err)
		require.Equal(t, lanes, layout.Lanes)
		_, err = (&Worker{Pool: s.Pool, Rule: rule, Lane: lane, Lag: &pace.Lag{}}).Cross(ctx, time.Now().Add(time.Hour))
		require.NoError(t, err)
	}

	otherLane, err := s.Pool.Begin(ctx)
	require.NoError(t, err)
	defer func() { _ = otherLane.Rollback(ctx) }()
	_, err = otherLane.Exec(ctx, "SELECT FROM high FOR UPDATE")
	require.NoError(t, err)
	cross(2)
	require.NoError(t, otherLane.Commit(ctx))
	require.Equal(t, "1 2", s.ids("posts"))

	again, err := passes.Next(ctx, 1)
	require.NoError(t, err)
	require.True(t, again)
	cross(1)
	require.Empty(t, s.ids("posts"))
}
