package convert

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const logs = `
	DROP SCHEMA public CASCADE; CREATE SCHEMA public; DROP PUBLICATION IF EXISTS feed;
	CREATE TABLE logs (id serial PRIMARY KEY, at timestamptz NOT NULL DEFAULT now(), late date, note varchar(9) CHECK (note IN ('a', 'b')));
	INSERT INTO logs (note) SELECT 'a' FROM generate_series(1, 150);`

var (
	byID   = ledger.ReshapeRequest{Schema: "public", Name: "logs", Key: "id", Every: policy.Every{IDs: 100}, Ahead: 1}
	byTime = ledger.ReshapeRequest{Schema: "public", Name: "logs", Key: "at", Every: policy.Every{Period: policy.Period{Months: 1}}, WidenKey: true}
)

func trigger(when, body string) string {
	return "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN " + body + "; RETURN NEW; END $$; CREATE TRIGGER g " + when + " EXECUTE FUNCTION f()"
}

func TestWhatAConversionCannotCarryIsRefusedByName(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	narrow, nullable := byTime, byTime
	narrow.WidenKey, nullable.Key = false, "late"
	for _, test := range []struct {
		request  ledger.ReshapeRequest
		sql, why string
	}{
		{narrow, "", "add --widen-key"},
		{nullable, "", "allows NULL in late"},
		{byTime, "CREATE TABLE notes (log int REFERENCES logs)", "key notes_log_fkey of public.notes could not refer"},
		{byTime, "CREATE VIEW v AS SELECT id, note FROM logs GROUP BY id", "view public.v groups by"},
		{byTime, "UPDATE logs SET at = 'infinity' WHERE id = 1", "lies far ahead"},
		{byTime, trigger("BEFORE INSERT ON logs FOR EACH ROW", "NEW.at = now()"), "trigger g, which may set at"},
		{byTime, trigger("BEFORE INSERT ON logs FOR EACH ROW", "IF NEW.at = now() THEN NEW.note := 'a'; END IF"), ""},
		{byID, trigger("BEFORE INSERT ON logs FOR EACH ROW", "SELECT 7 INTO NEW.id"), "trigger g, which may set id"},
		{byID, trigger("BEFORE INSERT ON logs FOR EACH ROW", "DECLARE r record := NEW; BEGIN r.id := 7; RETURN r; END"), "trigger g, which may set id"},
		{byID, trigger("BEFORE INSERT ON logs FOR EACH ROW", "IF NEW.id = 0 THEN RETURN NULL; END IF"), ""},
		{byID, "CREATE FUNCTION f() RETURNS void LANGUAGE sql AS 'DELETE FROM logs WHERE ctid IN (SELECT ctid FROM logs LIMIT 9)'", "f(), which knows rows by ctid"},
		{byID, "CREATE FUNCTION f() RETURNS bool LANGUAGE sql AS 'INSERT INTO logs DEFAULT VALUES RETURNING xmax = 0'", "return xmin or xmax"},
		{byID, "CREATE FUNCTION f() RETURNS void LANGUAGE plpgsql AS $$ BEGIN EXECUTE format('TABLE ONLY %I', 'logs'); END $$", "read with ONLY by function f()"},
		{byID, "CREATE FUNCTION f() RETURNS void LANGUAGE plpgsql SET search_path = other AS 'BEGIN PERFORM FROM ONLY logs; END'", ""},
		{byID, "CREATE TABLE settings AS SELECT 'logs'::regclass AS watched", "column watched of settings"},
		{byID, trigger("AFTER UPDATE ON logs FOR EACH ROW", "RAISE NOTICE '%', TG_TABLE_NAME"), "trigger g, which reads its table's name"},
		{byID, trigger("AFTER UPDATE ON logs REFERENCING NEW TABLE AS t FOR EACH ROW", "NULL"), "transition table"},
		{byID, "INSERT INTO logs (id) VALUES (2000000000)", "lies far ahead"},
		{byID, "CREATE UNIQUE INDEX one_note ON logs (note) INCLUDE (id) WHERE false", "unique index one_note"},
		{byID, "CREATE UNIQUE INDEX ON logs (note, id)", ""},
		{byID, "CREATE VIEW v AS SELECT id FROM ONLY logs", "read with ONLY by view public.v"},
		{byID, "CREATE FUNCTION f() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM only public.logs'", "read with ONLY by function f()"},
		{byID, "CREATE VIEW v AS SELECT logs FROM logs", "needed by view v"},
		{byID, "CREATE MATERIALIZED VIEW v AS TABLE logs", "needed by materialized view v"},
		{byID, "CREATE FUNCTION f() RETURNS bigint BEGIN ATOMIC SELECT count(*) FROM logs; END", "needed by function f()"},
		{byID, "CREATE RULE r AS ON UPDATE TO logs DO INSTEAD NOTHING", "needed by rule r"},
		{byID, "ALTER TABLE logs ADD parent int REFERENCES logs", "refers to itself"},
		{byID, "CREATE TABLE notes (log int REFERENCES logs) PARTITION BY HASH (log)", "partitioned table public.notes"},
		{byID, "ALTER TABLE logs SET UNLOGGED", "is unlogged"},
		{byID, "CREATE TABLE p (n int) PARTITION BY LIST (n); CREATE TABLE p1 PARTITION OF p DEFAULT; CREATE PUBLICATION feed FOR TABLE p, logs", "publish_via_partition_root"},
	} {
		db.Exec(logs + test.sql)
		_, err := Check(t.Context(), db.Pool, &policy.Policy{}, test.request)
		if test.why == "" {
			assert.NoError(t, err, test.sql)
			continue
		}
		_, refused := errors.AsType[*policy.Error](err)
		assert.True(t, refused, test.sql)
		assert.ErrorContains(t, err, test.why, test.sql)
	}
}

// An attach that had to check the rows, or to build an index, would show as a scan.
func TestTheDryRunsStatementsConvertTheTableAndTheSwapReadsNoRow(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	for _, request := range []ledger.ReshapeRequest{byID, byTime} {
		db.Exec(logs + `CREATE INDEX ON logs (late) WHERE note IN ('a', 'b'); CREATE TABLE kinds (note varchar(9) PRIMARY KEY);
			INSERT INTO kinds VALUES ('a'); ALTER TABLE logs ADD FOREIGN KEY (note) REFERENCES kinds`)
		oid := db.Text(`SELECT 'logs'::regclass::oid`)
		preview, err := Check(t.Context(), db.Pool, &policy.Policy{}, request)
		require.NoError(t, err)
		for _, step := range preview.Steps {
			if !strings.HasPrefix(step.Does, "swap") {
				for _, sql := range step.Statements {
					db.Exec(sql)
				}
				continue
			}
			require.NoError(t, postgres.Write(t.Context(), db.Pool, postgres.NoTimeout, func(tx pgx.Tx) error {
				var scans [2]int64
				for i, sql := range [][]string{{"SET LOCAL enable_seqscan = off"}, step.Statements} {
					_, err := tx.Exec(t.Context(), strings.Join(sql, ";"))
					require.NoError(t, errors.Join(err, tx.QueryRow(t.Context(), `SELECT pg_stat_get_xact_numscans($1::text::oid)`, oid).Scan(&scans[i])))
				}
				require.Equal(t, scans[0], scans[1])
				return nil
			}))
		}
		require.Equal(t, request == byID, preview.Default == "", "only a key with a sequence needs no default partition")
		names := strings.Fields(strings.TrimPrefix(preview.Default, "public."))
		for _, p := range preview.Partitions {
			names = append(names, strings.TrimPrefix(p.Name, "public."))
		}
		slices.Sort(names)
		require.Equal(t, names, db.Sorted(`SELECT relid::text FROM pg_partition_tree('logs') WHERE isleaf`))
		require.EqualValues(t, 151, db.Int(`INSERT INTO logs DEFAULT VALUES RETURNING id`))
	}
}
