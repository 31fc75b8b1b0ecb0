package ledger

import (
	"io/fs"
	"os"
	"testing"
	"testing/fstest"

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

func TestACloneAtTheOriginalsAddressIsNoFailoverIfItIsReachedFromElsewhere(t *testing.T) {
	t.Parallel()
	pod := func(namespace, cluster string) fs.FS {
		return fstest.MapFS{"namespace": {Data: []byte(namespace)}, "ca.crt": {Data: []byte(cluster)}}
	}
	reach := func(server, host string, account fs.FS) Reach {
		return Reach{server, []string{host + vantage(host, account)}}
	}
	original := reach("1", "db", pod("shop", "east"))
	require.True(t, original.Admits(reach("2", "db", pod("shop", "east"))), "a failover is refused")
	require.True(t, original.Admits(reach("1", "db", pod("tools", "east"))), "the running original is refused")
	for _, elsewhere := range []fs.FS{pod("staging", "east"), pod("shop", "west"), fstest.MapFS{}} {
		require.False(t, original.Admits(reach("2", "db", elsewhere)), "a clone is admitted")
	}

	machine, err := os.Hostname()
	require.NoError(t, err)
	for _, host := range []string{"db", "postgres", "localhost", "db.internal", "db.shop.svc.cluster.local", "10.0.0.5", "::1", "/run/postgresql", "/run/pg.io"} {
		require.Equal(t, " on "+machine, vantage(host, fstest.MapFS{}), "%s means one server everywhere", host)
	}
	for _, host := range []string{"db.example.com", "DB.example.co.uk", "203.0.113.7"} {
		require.Empty(t, vantage(host, fstest.MapFS{}), host)
	}
}
