package pgtest_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"gocloud.dev/blob"
	_ "gocloud.dev/blob/s3blob"

	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestQueries(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec("CREATE TABLE t (id int, at timestamptz); INSERT INTO t VALUES (1, '2020-01-02Z')")
	db.Exec("INSERT INTO t VALUES ($1, NULL)", 2)
	require.EqualValues(t, 3, db.Int("SELECT sum(id) FROM t"))
	require.Equal(t, []string{"2020-01-02 00:00:00+00", ""}, db.Texts("SELECT at, id FROM t ORDER BY id"))
	require.Equal(t, "2", db.Text("SELECT id FROM t WHERE id > $1", 1))
	db.Exec("ALTER TABLE t ALTER id TYPE bigint")
	require.Equal(t, "2", db.Text("SELECT id FROM t WHERE id > $1", 1))
	require.Equal(t, "logical", db.Text("SHOW wal_level"))
}

func TestDatabaseIsDroppedDespiteAnOpenTransaction(t *testing.T) {
	t.Parallel()
	outer := pgtest.New(t)
	var name string
	t.Run("inner", func(t *testing.T) {
		db := pgtest.New(t)
		name = db.Name
		db.Begin()
		db.WaitFor("SELECT true FROM pg_stat_activity WHERE datname = $1 AND state = 'idle in transaction'", name)
	})
	require.Zero(t, outer.Int("SELECT count(*) FROM pg_database WHERE datname = $1", name))
}

func TestOtherEncoding(t *testing.T) {
	t.Parallel()
	db := pgtest.NewWith(t, "ENCODING 'LATIN1'")
	require.Equal(t, "é", db.Text("SELECT chr(233)"))
	require.EqualValues(t, 1, db.Int("SELECT octet_length('é')"))
}

func TestRoleHasOnlyItsGrants(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec("CREATE TABLE t ()")
	_, roleURL := db.Role("GRANT SELECT ON t TO %s")
	conn, err := pgx.Connect(t.Context(), roleURL)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), "SELECT FROM t")
	require.NoError(t, err)
	_, err = conn.Exec(t.Context(), "DELETE FROM t")
	require.ErrorContains(t, err, "permission denied")
}

func TestOwnServerMayBeLeftCrashed(t *testing.T) {
	t.Parallel()
	server := pgtest.Server(t, map[string]string{"max_connections": "17"})
	require.Equal(t, "17", pgtest.On(t, server).Text("SHOW max_connections"))
	server.Crash()
}

func TestDuckDB(t *testing.T) {
	t.Parallel()
	require.Equal(t, []string{"1|a\nb", "2|NULL"}, pgtest.DuckDB(t, `VALUES (1, 'a' || chr(10) || 'b'), (2, NULL)`))
	require.Equal(t, []string{"false"}, pgtest.DuckDB(t, "SELECT current_setting('autoinstall_known_extensions');"))
	require.Empty(t, pgtest.DuckDB(t, "SELECT 1 WHERE false"))
}

func TestS3(t *testing.T) {
	t.Parallel()
	bucketURL, _ := pgtest.S3(t)
	bucket, err := blob.OpenBucket(t.Context(), bucketURL)
	require.NoError(t, err)
	found, err := bucket.Exists(t.Context(), "key")
	require.NoError(t, err)
	require.False(t, found)
	require.NoError(t, bucket.WriteAll(t.Context(), "key", []byte("value"), nil))
	value, err := bucket.ReadAll(t.Context(), "key")
	require.NoError(t, err)
	require.Equal(t, "value", string(value))
	require.NoError(t, bucket.Close())

	u, err := url.Parse(bucketURL)
	require.NoError(t, err)
	unsigned, err := http.Get(u.Query().Get("endpoint") + "/" + u.Host + "/key")
	require.NoError(t, err)
	require.NoError(t, unsigned.Body.Close())
	require.Equal(t, http.StatusForbidden, unsigned.StatusCode)

	otherURL, _ := pgtest.S3(t)
	require.NotEqual(t, bucketURL, otherURL)
}
