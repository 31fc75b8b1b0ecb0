package queue

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestEqualActionsWaitOnceAndAFaultEndsOnlyTheFirst(t *testing.T) {
	ctx, db := t.Context(), pgtest.New(t)
	require.NoError(t, dbschema.Stage.Migrate(ctx, db.Pool))
	ids, err := AddForTargets(ctx, db.Pool, "materials", []string{"shop", "shop", "erp"}, Publish, ByHand)
	require.NoError(t, err)
	require.Equal(t, ids[0], ids[1])

	require.NoError(t, Lane{Pool: "materials", Target: "shop"}.Work(ctx, db.Pool, "missing.yaml"))
	actions, err := Chain(ctx, db.Pool, ids)
	require.NoError(t, err)
	require.Len(t, actions, 2)
	require.Contains(t, actions[0].Error, "no such policy file")
	require.NotNil(t, actions[0].FinishedAt)
	require.Nil(t, actions[1].FinishedAt)
}
