package purge

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/point"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

func TestStretchesCoverALeafWithNoGapAndNoOverlap(t *testing.T) {
	t.Parallel()
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		passes := Passes{Rule: &plan.Rule{Rule: &policy.Rule{Pace: policy.Pace{Workers: 1 + random.IntN(8), BatchRows: 1 + random.IntN(1000)}}}}
		route := plan.Route{Rows: random.Int64N(1e6), Candidates: 1 + random.Int64N(1e6)}
		route.Slice = plan.Slice{Technique: plan.Sweep, To: point.BlockStart(random.Int64N(100))}
		end := point.Last
		if seed%2 == 0 {
			end = point.Point(random.Int64())
			route.Slice = plan.Slice{Technique: plan.Range, From: point.First, To: end}
			route.Oldest = []point.Point{point.First, end - 1, end / 2}[random.IntN(3)]
		}

		at := int64(route.From)
		for _, stretch := range passes.stretches(route) {
			require.Equal(t, at, stretch.Cursor, "seed %d", seed)
			require.Greater(t, stretch.Stop, at, "seed %d", seed)
			at = stretch.Stop
		}
		require.Equal(t, int64(end), at, "seed %d", seed)
	}
}

func TestOnlyBusyAndTooLargeUnitsLeaveARuleUnfinished(t *testing.T) {
	t.Parallel()
	for kept, want := range map[job.Kept]job.Status{
		{Held: 1, Referenced: 1, Unless: 1, NoAge: 1}: job.StatusCompleted,
		{Busy: 1}:     job.StatusUnfinished,
		{TooLarge: 1}: job.StatusUnfinished,
	} {
		status, _ := Outcome(kept)
		require.Equal(t, want, status, "%+v", kept)
	}
}

func TestARuleWhosePassTheLedgerHasLostIsUnfinished(t *testing.T) {
	ctx, db := t.Context(), pgtest.New(t)
	require.NoError(t, dbschema.Ledger.Migrate(ctx, db.Pool))
	book := ledger.New(db.Pool)
	run, err := book.Begin(ctx, ledger.Run{Execution: "a"}, &policy.Policy{}, []ledger.Entry{{Rule: "orders", Action: "delete", Lanes: 1, Tables: []string{"orders"}}})
	require.NoError(t, err)
	rule := book.RuleRun(run.ID, "orders")
	require.NoError(t, rule.Acquire(ctx))
	_, err = Passes{Pool: db.Pool, Rule: &plan.Rule{Rule: &policy.Rule{}}, Run: rule}.Next(ctx, 1)
	require.ErrorContains(t, err, "has lost the rule's progress", "a lost pass counts as done")
}
