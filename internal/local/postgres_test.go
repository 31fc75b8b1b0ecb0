package local

import (
	"net/url"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

func startPostgres(t *testing.T, options PostgresOptions) *Postgres {
	t.Helper()
	p, err := StartPostgres(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, p.Stop()) })
	return p
}

// query runs statements and returns the last one's first value, if it has any.
func query(t *testing.T, url, sql string) string {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	require.NoError(t, err)
	if rows := results[len(results)-1].Rows; len(rows) > 0 {
		return string(rows[0][0])
	}
	return ""
}

func TestPostgresIsPrivateAndGoesOnStop(t *testing.T) {
	t.Parallel()
	p := startPostgres(t, PostgresOptions{Settings: map[string]string{"ebb.note": `it's a \ test`}})
	for setting, want := range map[string]string{
		"ebb.note": `it's a \ test`, "listen_addresses": "127.0.0.1", "unix_socket_directories": "", "server_encoding": "UTF8",
	} {
		require.Equal(t, want, query(t, p.URL("postgres"), "SHOW "+setting))
	}
	wrong, err := url.Parse(p.URL("postgres"))
	require.NoError(t, err)
	wrong.User = url.UserPassword(superuser, "wrong")
	_, err = pgx.Connect(t.Context(), wrong.String())
	require.ErrorContains(t, err, "password authentication failed")

	require.NoError(t, p.Stop())
	require.NoDirExists(t, p.folder.dir)
	require.Empty(t, processesIn(t, p.folder.dir))
}

func TestPostgresRecoversFromACrashAndFeedsAStandby(t *testing.T) {
	t.Parallel()
	p := startPostgres(t, PostgresOptions{})
	primary := p.URL("postgres")
	query(t, primary, "CREATE TABLE kept AS SELECT 1; CREATE UNLOGGED TABLE lost AS SELECT 1")
	p.Crash()
	_, err := pgx.Connect(t.Context(), primary)
	require.Error(t, err)
	require.NoError(t, p.Restart(t.Context()))
	require.Equal(t, "1", query(t, primary, "SELECT count(*) FROM kept"))
	require.Equal(t, "0", query(t, primary, "SELECT count(*) FROM lost"), "only a crash empties an unlogged table")

	standby, err := p.StartStandby(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, standby.Stop()) })
	require.Equal(t, "t", query(t, standby.URL("postgres"), "SELECT pg_is_in_recovery()"))
	query(t, primary, "INSERT INTO kept VALUES (2)")
	eventually(t, func(c require.TestingT) {
		require.Equal(c, "2", query(t, standby.URL("postgres"), "SELECT count(*) FROM kept"))
	})
}

func TestPostgresSaysWhyItDidNotStart(t *testing.T) {
	t.Parallel()
	_, err := StartPostgres(t.Context(), PostgresOptions{Settings: map[string]string{"wal_level": "loud"}})
	require.ErrorContains(t, err, `"wal_level": "loud"`)
}
