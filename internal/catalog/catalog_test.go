package catalog

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const partitioned = `
	CREATE TABLE logs (id int, day date, note text, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
	CREATE TABLE logs_2030 PARTITION OF logs FOR VALUES FROM (MINVALUE) TO ('2020-01-01') PARTITION BY RANGE (id);
	CREATE TABLE logs_low PARTITION OF logs_2030 FOR VALUES FROM (-5) TO (100);
	CREATE TABLE logs_rest PARTITION OF logs DEFAULT`

func find(t *testing.T, db *pgtest.DB, name string) *Table {
	t.Helper()
	table, err := New(db.Pool).Find(t.Context(), "", name)
	require.NoError(t, err)
	return table
}

func TestSpansComeFromBoundsAndNeverFromNames(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(partitioned)
	logs := find(t, db, "logs")
	spans := map[string][]Span{}
	for _, leaf := range logs.Leaves() {
		spans[leaf.Name] = logs.Spans(leaf)
	}
	assert.Equal(t, map[string][]Span{
		"logs_low":  {{logs.Column("id"), "-5", "100"}, {logs.Column("day"), "", "2020-01-01"}},
		"logs_rest": nil,
	}, spans)
}

func TestTablesOverlapOnlyAlongOneLineOfDescent(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(partitioned)
	middle := find(t, db, "logs_2030")
	for name, overlaps := range map[string]bool{"logs": true, "logs_2030": true, "logs_low": true, "logs_rest": false} {
		assert.Equal(t, overlaps, middle.Overlaps(find(t, db, name).OID), name)
	}
}

func TestFingerprintShowsWhatCouldChangeARemoval(t *testing.T) {
	t.Parallel()
	for change, shows := range map[string]bool{
		`ALTER TABLE logs RENAME note TO remark`:                                              true,
		`ALTER TABLE logs ALTER note TYPE varchar(9)`:                                         true,
		`ALTER TABLE logs_low RENAME TO other`:                                                true,
		`ALTER TABLE logs DETACH PARTITION logs_rest`:                                         true,
		`CREATE TABLE logs_high PARTITION OF logs_2030 FOR VALUES FROM (100) TO (200)`:        true,
		`CREATE TABLE remarks (id int, day date, FOREIGN KEY (id, day) REFERENCES logs)`:      true,
		`CREATE RULE spare AS ON DELETE TO logs DO INSTEAD NOTHING`:                           true,
		`INSERT INTO logs VALUES (1, '2019-01-01'); CREATE INDEX ON logs (day); ANALYZE logs`: false,
	} {
		db := pgtest.New(t)
		db.Exec(partitioned)
		taken, err := New(db.Pool).Fingerprint(t.Context(), []*Table{find(t, db, "logs")})
		require.NoError(t, err)
		db.Exec(change)
		if err := taken.Check(t.Context(), db.Pool); shows {
			assert.ErrorIs(t, err, ErrChanged, change)
		} else {
			assert.NoError(t, err, change)
		}
	}
}

func TestABareNameMeansTheSameTableThroughoutASnapshot(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(`CREATE SCHEMA first; CREATE SCHEMA other; CREATE TABLE jobs (); CREATE TABLE other.hidden ();
		CREATE TABLE first.jobs (id serial PRIMARY KEY, at timestamptz DEFAULT now()); CREATE INDEX ON first.jobs (at)`)
	old := db.Int(`SELECT 'first.jobs'::regclass::oid::bigint`)
	tx := db.Begin()
	_, err := tx.Exec(t.Context(), `SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET search_path = first, public; SELECT FROM pg_class LIMIT 1`)
	require.NoError(t, err)
	db.Exec(`CREATE TABLE first.twin (LIKE first.jobs); DROP TABLE first.jobs; ALTER TABLE first.twin RENAME TO jobs`)

	tables := New(tx)
	_, err = tx.Exec(t.Context(), `SELECT FROM first.jobs`) // a lock makes the server read the news
	require.NoError(t, err)
	table, err := tables.Find(t.Context(), "", "jobs")
	require.NoError(t, err)
	assert.EqualValues(t, old, table.OID)
	fingerprint, err := tables.Fingerprint(t.Context(), []*Table{table})
	require.NoError(t, err)
	require.ErrorIs(t, fingerprint.Check(t.Context(), db.Pool), ErrChanged)
	_, err = tables.Find(t.Context(), "", "hidden")
	require.ErrorIs(t, err, ErrNotFound)
}

func TestAnIndexThatLeavesOutOnlyNullsServesALookup(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	for predicate, serves := range map[string]bool{
		`"Post" IS NOT NULL`: true, `"Post" IS NOT NULL AND shop IS NOT NULL`: true,
		`"Post" IS NOT NULL AND id > 0`: false, `"Post" IS NOT NULL AND id IS NOT NULL`: false, `"Post" IS NULL`: false,
	} {
		db.Exec(`DROP TABLE IF EXISTS notes; CREATE TABLE notes (id int, "Post" int, shop int); CREATE INDEX ON notes ("Post") WHERE ` + predicate)
		tx := db.Begin()
		table, err := New(tx).Find(t.Context(), "", "notes")
		require.NoError(t, err)
		require.Equal(t, serves, len(table.Unindexed([]string{"Post", "shop"})) == 0, predicate)
		require.NoError(t, tx.Rollback(t.Context()))
	}
}

func TestATableIsFoundWhileAnotherTakesItsName(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec("CREATE TABLE lines (id int)")
	tables := New(db.Pool)
	replaced, err := tables.OID(t.Context(), "public", "lines")
	require.NoError(t, err)
	db.Exec("DROP TABLE lines; CREATE TABLE lines (id int)")
	found, err := tables.Find(t.Context(), "public", "lines")
	require.NoError(t, err)
	require.NotEqual(t, replaced, found.OID)
}
