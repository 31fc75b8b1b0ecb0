package plan

import (
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestTooManyHoldsAreRefused(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(`CREATE TABLE events (id int, at timestamptz)`)
	rule := build(t, db, " [{name: a, table: events, age: at, keep: 1d, action: delete}]")[0]
	rule.checkLimits(slices.Repeat(holdOn(rule.Table(), "true"), maxHolds))
	require.NoError(t, rule.Check())
	rule.checkLimits(slices.Repeat(holdOn(rule.Table(), "true"), maxHolds+1))
	require.ErrorContains(t, rule.Check(), "more than 5000 holds")
}

func TestRoutingARebuiltTableAsksForANewPlan(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(`CREATE TABLE events (id int, at timestamptz)`)
	rule := build(t, db, " [{name: a, table: events, age: at, keep: 1d, action: delete}]")[0]
	db.Exec(`DROP TABLE events; CREATE TABLE events (id int, at timestamptz)`)
	err := pgx.BeginFunc(t.Context(), db.Pool, func(tx pgx.Tx) error {
		_, err := rule.Router().Routes(t.Context(), tx)
		return err
	})
	require.ErrorIs(t, err, catalog.ErrChanged)
}
