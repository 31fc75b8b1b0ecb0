package ledger

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// A new ledger may have taken a lost one's place, and a restart may have come back from a snapshot.
func TestALedgerMayLackHoldsUntilItsRunningServerHasConfirmedThem(t *testing.T) {
	t.Parallel()
	ctx, server := t.Context(), pgtest.Server(t, nil)
	db := pgtest.On(t, server)
	require.NoError(t, dbschema.Ledger.Migrate(ctx, db.Pool))
	book := New(db.Pool)
	mayLack := func() bool {
		may, err := book.MayLackHolds(ctx)
		require.NoError(t, err)
		return may
	}
	require.True(t, mayLack(), "a new ledger is trusted")
	require.NoError(t, book.ConfirmHolds(ctx))
	require.False(t, mayLack())

	server.Crash()
	require.NoError(t, server.Restart(ctx))
	db.Pool.Reset()
	require.True(t, mayLack(), "a restarted ledger is trusted")
}
