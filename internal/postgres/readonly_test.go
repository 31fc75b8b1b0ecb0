package postgres_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestReadOnlyConnectionsAreReplaced(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	admin := pgtest.New(t)
	admin.Exec("ALTER DATABASE " + db.Name + " SET default_transaction_read_only = on")
	writer, watcher := connect(t, db), connect(t, db)
	_, err := writer.Exec(t.Context(), "CREATE TABLE t ()")
	require.True(t, postgres.IsTransient(err))
	writable, err := postgres.TakesWrites(t.Context(), watcher)
	require.NoError(t, err)
	require.False(t, writable)

	admin.Exec("ALTER DATABASE " + db.Name + " RESET default_transaction_read_only")
	_, err = writer.Exec(t.Context(), "CREATE TABLE t ()")
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		writable, _ := postgres.TakesWrites(t.Context(), watcher)
		return writable
	}, 20*time.Second, 100*time.Millisecond)
}
