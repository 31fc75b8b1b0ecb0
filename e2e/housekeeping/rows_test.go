package housekeeping_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

func TestRowsThatShareOneAgeGoInBoundedBatches(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		s := newScene(t, action, `
			CREATE TABLE events (id int, at timestamptz);
			INSERT INTO events SELECT n, aged(n % 10 = 0) + CASE WHEN n NOT BETWEEN 500 AND 2500 THEN n - 1500 ELSE 0 END * interval '1 s'
			FROM generate_series(1, 3000) n;
			CREATE INDEX ON events (at); ANALYZE events`,
			rule("events", smallBatches))
		s.logRemovals("events")

		require.Equal(t, "range", s.requirePlanned().Rules[0].Technique)
		s.requireRemoved("events", "id % 10 = 0")
		require.LessOrEqual(t, s.largestBatch(), int64(30))
	})
}

func TestBatchRowsCountsChildrenAndALargerUnitGoesAlone(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		s := newScene(t, action, ordersSQL+`
			INSERT INTO items SELECT 1000 + n, 100 + n % 5 FROM generate_series(1, 100) n;
			INSERT INTO items SELECT 2000 + n, 150 FROM generate_series(1, 97) n`,
			rule("orders", withItems, "pace: {workers: 2, batch_rows: 50}"))
		s.logRemovals("orders", "items")

		s.requirePlanned()
		s.requireRemoved("orders", "id <= 200")
		s.requireRemoved("items", "order_id <= 200")
		require.Equal(t, []string{"100 rows, 1 order"}, s.Texts(`
			SELECT format('%s rows, %s order', count(*), count(*) FILTER (WHERE name = 'orders')) FROM removal GROUP BY tx HAVING count(*) > 50`))
	})
}

func TestDeferredTriggersDoNotEscapeTheBatchsTimeout(t *testing.T) {
	t.Parallel()
	s := newScene(t, deletes, eventsSQL+`
		CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(0.03); RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER dawdle AFTER DELETE ON events INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION dawdle()`,
		rule("events"))
	s.logRemovals("events")

	s.run(0)
	s.requireRemoved("events", "id <= 200")
	require.Less(t, s.largestBatch(), int64(200), "all rows in one transaction take six seconds")
}

func TestSlowUnitDoesNotHoldUpThoseBeforeIt(t *testing.T) {
	t.Parallel()
	s := newScene(t, archives, eventsSQL+`
		CREATE FUNCTION slow_to_read(id int) RETURNS boolean LANGUAGE plpgsql AS $$
		BEGIN
			IF id = 30 AND current_setting('transaction_read_only')::boolean THEN PERFORM pg_sleep(5.1); END IF;
			RETURN false;
		END $$`,
		rule("events", "where: id <= 40", "unless: slow_to_read(id)", "pace: {workers: 1, batch_rows: 7}"))

	s.run(0)
	s.requireRemoved("events", "id <= 40")
	require.LessOrEqual(t, s.Int("SELECT count(*) FROM ebb.segment"), int64(6))
}

func TestCostOfABatchStaysFlatUnderAnOldSnapshot(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		s := newScene(t, action, `
			CREATE TABLE ranged (id int, at timestamptz) WITH (autovacuum_enabled = off);
			INSERT INTO ranged SELECT n, aged(n <= 1000) - n * interval '1 s' FROM generate_series(1, 6000) n;
			CREATE INDEX ON ranged (at);
			CREATE TABLE swept (id int, at timestamptz, padding char(500) DEFAULT '') WITH (autovacuum_enabled = off, fillfactor = 10);
			INSERT INTO swept SELECT n, aged(true) FROM generate_series(1, 1000) n;
			ANALYZE ranged, swept`,
			rule("ranged", "pace: {workers: 1, batch_rows: 20}"), rule("swept", "pace: {workers: 1, batch_rows: 20}"))
		_, err := s.Begin().Exec(t.Context(), "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
		require.NoError(t, err)

		report := s.run(0)
		require.Equal(t, "range", ruleOf(t, report, "ranged").Technique)
		require.Equal(t, "sweep", ruleOf(t, report, "swept").Technique)
		// A session hands in its statistics as it ends.
		s.WaitFor(`SELECT count(*) = 0 FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'ebb'`)
		s.WaitFor(`SELECT sum(n_tup_del) >= 2000 FROM pg_stat_user_tables WHERE schemaname = 'public'`)
		// Fifty batches that each started from the top would read each entry or block 25 times on average.
		require.Less(t, s.Int(`SELECT idx_tup_read FROM pg_stat_user_indexes WHERE relid = 'ranged'::regclass`), int64(8*1000))
		require.Less(t, s.Int(`SELECT seq_scan FROM pg_stat_user_tables WHERE relid = 'ranged'::regclass`), int64(15))
		require.Less(t, s.Int(`SELECT heap_blks_hit + heap_blks_read FROM pg_statio_user_tables WHERE relid = 'swept'::regclass`), int64(20*1000))
		s.requireRemoved("ranged", "id <= 1000")
		s.requireRemoved("swept", "true")
	})
}

func TestPartitionsInheritorsAndKeylessTables(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		s := newScene(t, action, `
			-- Each partition has a row in the same place, and only one of the two is due.
			CREATE TABLE parted (id int, side int, at timestamptz, PRIMARY KEY (id, side)) PARTITION BY LIST (side);
			CREATE TABLE parted_1 PARTITION OF parted FOR VALUES IN (1);
			CREATE TABLE parted_2 (at timestamptz, side int NOT NULL, id int NOT NULL);
			ALTER TABLE parted ATTACH PARTITION parted_2 FOR VALUES IN (2);
			INSERT INTO parted VALUES (1, 1, aged(true)), (2, 2, aged(false)), (3, 1, aged(false)), (4, 2, aged(true));
			CREATE TABLE parts (id int, parent int, side int, FOREIGN KEY (parent, side) REFERENCES parted ON DELETE CASCADE) PARTITION BY LIST (side);
			CREATE TABLE parts_1 PARTITION OF parts FOR VALUES IN (1);
			CREATE TABLE parts_2 PARTITION OF parts FOR VALUES IN (2);
			INSERT INTO parts SELECT id, id, side FROM parted ORDER BY id;

			CREATE TABLE logs (id int, at timestamptz);
			CREATE TABLE older_logs () INHERITS (logs);
			INSERT INTO logs VALUES (1, aged(false)), (2, aged(true));
			INSERT INTO older_logs VALUES (3, aged(true)), (4, aged(false));

			CREATE TABLE keyless (id int, at timestamptz, note text);
			INSERT INTO keyless SELECT n % 3, CASE WHEN n % 3 < 2 THEN aged(n % 3 = 0) END, NULL FROM generate_series(1, 150) n;

			CREATE TABLE pairs (id int, tenant int, at timestamptz, PRIMARY KEY (tenant, id));
			CREATE TABLE halves (id int, pair int, tenant int, FOREIGN KEY (tenant, pair) REFERENCES pairs);
			INSERT INTO pairs VALUES (1, 1, aged(true)), (1, 2, aged(false)), (2, 1, aged(false)), (2, 2, aged(true));
			INSERT INTO halves SELECT 10 * id + tenant, id, tenant FROM pairs UNION ALL VALUES (0, 1, NULL::int)`,
			rule("parted", "children: [{table: parts}]"), rule("logs"), rule("keyless", "pace: {batch_rows: 4}"), rule("pairs", "children: [{table: halves}]"))

		report := s.requirePlanned()
		s.requireRemoved("parted", "id IN (1, 4)")
		s.requireRemoved("parts", "id IN (1, 4)")
		s.requireRemoved("logs", "id IN (2, 3)")
		s.requireRemoved("keyless", "id = 0")
		require.Equal(t, job.Kept{NoAge: 50}, ruleOf(t, report, "keyless").Kept)
		s.requireRemoved("pairs", "id = tenant")
		s.requireRemoved("halves", "id IN (11, 22)")
	})
}

func TestEveryKindOfAgeHasOneCutoffWhateverTheRolesSettings(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		// The cutoff is 02:30 in Berlin, half an hour before the clocks go back to 02:00.
		// In each table, the rows with a negative id are due.
		const cutoff = "timestamptz '2023-10-29 00:30Z'"
		sql := strings.ReplaceAll(`
			CREATE TABLE instants AS SELECT * FROM (VALUES (-1, CUTOFF - interval '1 us'), (-2, '-infinity'), (1, CUTOFF), (2, 'infinity')) v(id, at);
			CREATE TABLE clocks AS SELECT * FROM (VALUES (-1, timestamp '2023-10-29 01:59:59'), (1, '2023-10-29 02:15'), (2, '2023-10-29 02:45')) v(id, at);
			CREATE TABLE days AS SELECT * FROM (VALUES (-1, date '2023-10-27'), (1, '2023-10-28'), (2, '2023-10-29')) v(id, at);
			CREATE TABLE expiries AS SELECT * FROM (VALUES (-1, CUTOFF + interval '23 h'), (1, CUTOFF + interval '24 h')) v(id, at);
			CREATE TABLE periods AS SELECT * FROM (VALUES
				(-1, CUTOFF - interval '49 h', 3), (1, CUTOFF - interval '47 h', 3), (2, CUTOFF - interval '1000 days', NULL),
				(-2, CUTOFF - interval '1 h', 0), (3, CUTOFF + interval '1 h', 0), (4, CUTOFF + interval '1 h', -5),
				(5, CUTOFF - interval '1000 days', 9999999)) v(id, at, days);
			CREATE TABLE own_clocks AS SELECT * FROM clocks;
			CREATE TABLE computed AS SELECT * FROM (VALUES (-1, NULL, CUTOFF - interval '1 s'), (1, CUTOFF, CUTOFF - interval '1 s')) v(id, ended, began);
			CREATE TABLE spelt AS SELECT * FROM (VALUES (-1, timestamptz '2023-01-02 00:00Z'), (1, '2023-01-02 12:00Z')) v(id, at);
			`, "CUTOFF", cutoff)
		tables := []string{"instants", "clocks", "days", "expiries", "periods", "own_clocks", "computed", "spelt"}
		rules := []string{
			rule("instants", "keep: 1d", "unset_ages: expire"),
			rule("clocks", "keep: 1d", "time_zone: Europe/Berlin"),
			rule("days", "keep: 1d", "time_zone: America/New_York"),
			rule("expiries", "keep: 0"),
			rule("periods", `keep: {sql: "days * interval '1 day'", min: 1d}`),
			rule("own_clocks", `keep: {sql: "interval '1 day'", min: 1h}`, "time_zone: Europe/Berlin"),
			rule("computed", "keep: 1d", `age: {sql: "coalesce(ended, began)"}`),
			rule("spelt", "keep: 1d", `where: "at < '2023-01-02 06:00'"`),
		}
		for unit, perSecond := range map[string]int{"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9} {
			table := "counts_" + unit
			sql += fmt.Sprintf("CREATE TABLE %s AS SELECT id, extract(epoch FROM %s)::bigint * %d + id AS at FROM generate_series(-1, 1) id;", table, cutoff, perSecond)
			tables, rules = append(tables, table), append(rules, rule(table, "keep: 1d", "age_unit: "+unit))
		}
		s := newScene(t, action, sql, rules...)
		_, url := s.Role("ALTER ROLE %s SUPERUSER", "ALTER ROLE %s SET TimeZone = 'Pacific/Kiritimati'", "ALTER ROLE %s SET DateStyle = 'SQL, DMY'",
			"ALTER ROLE %s SET IntervalStyle = sql_standard", "ALTER ROLE %s SET default_transaction_isolation = serializable")
		s.Setenv("EBB_DATABASE_URL", url)

		s.requirePlanned("--as-of", "2023-10-30T00:30:00Z")
		for _, table := range tables {
			s.requireRemoved(table, "id < 0")
		}
	})
}

func TestHiddenRowsAndCancelledDeletesFailTheRuleByName(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		s := newScene(t, action, eventsSQL+ordersSQL+`
			CREATE TABLE hidden AS TABLE events;
			ALTER TABLE hidden ENABLE ROW LEVEL SECURITY;
			CREATE POLICY some_rows ON hidden USING (id < 10);
			CREATE TABLE watched (id int PRIMARY KEY, at timestamptz);
			CREATE TABLE watchers (id int REFERENCES watched ON DELETE CASCADE);
			INSERT INTO watched VALUES (1, aged(true)); INSERT INTO watchers VALUES (1);
			ALTER TABLE watchers ENABLE ROW LEVEL SECURITY;
			CREATE TABLE ruled AS TABLE events;
			CREATE RULE never AS ON DELETE TO ruled DO INSTEAD NOTHING;
			CREATE FUNCTION veto() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;
			CREATE TRIGGER spare_event BEFORE DELETE ON events FOR EACH ROW WHEN (OLD.id = 1) EXECUTE FUNCTION veto();
			CREATE TRIGGER spare_item BEFORE DELETE ON items FOR EACH ROW WHEN (OLD.id = 1) EXECUTE FUNCTION veto()`,
			rule("hidden"), rule("watched"), rule("ruled"), rule("events"), rule("orders", withItems))
		_, url := s.Role("GRANT ALL ON ALL TABLES IN SCHEMA public TO %s", "GRANT CREATE ON DATABASE "+s.Name+" TO %s")
		s.Setenv("EBB_DATABASE_URL", url)

		report := s.run(1)
		for name, cause := range map[string]string{
			"hidden": "row-level security hides rows of public.hidden", "watched": "row-level security hides rows of public.watchers",
			"ruled": `rule "never"`, "events": "spare_event", "orders": "spare_item",
		} {
			require.Equal(t, job.StatusFailed, ruleOf(t, report, name).Status)
			require.Contains(t, ruleOf(t, report, name).Reason, cause)
		}
		s.requireUntouched("hidden", "watched", "watchers", "ruled", "events", "orders", "items")
	})
}

func TestAwkwardNamesWorkAndStayInsideTheArchive(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		const schema, parent, child = `"../.."`, `"../..".".././Order's ""*"""`, `"../.."."select"`
		quoted := func(name string) string { return postgres.Literal(name) } // YAML quotes text as SQL does
		s := newScene(t, action, `
			CREATE SCHEMA `+schema+`;
			CREATE TABLE `+parent+` ("z.Key" int PRIMARY KEY, "From" timestamptz, "a, b" text, "%s $1" text);
			CREATE TABLE `+child+` ("table" int REFERENCES `+parent+`);
			INSERT INTO `+parent+` VALUES (1, aged(true), 'x', 'y'), (2, aged(false), 'x', 'y');
			INSERT INTO `+child+` VALUES (1), (2);
			CREATE TABLE "Folded" AS SELECT 1 AS id, aged(true) AS at;
			CREATE TABLE folded AS TABLE "Folded"`,
			rule("awkward", "table: "+quoted(parent), "age: "+quoted(`"From"`), "where: "+quoted(`"%s $1" = 'y'`), "children: [{table: "+quoted(child)+"}]"),
			rule("folded", "table: Folded", "age: AT"))

		s.requirePlanned()
		require.Equal(t, []string{"2"}, s.Texts(`SELECT "z.Key" FROM `+parent))
		require.Equal(t, []string{"2"}, s.Texts(`TABLE `+child))
		require.Equal(t, int64(1), s.Int(`SELECT count(*) FROM "Folded"`))
		s.requireRemoved("folded", "true")
		if action == deletes {
			return
		}
		const folder = "%2E%2E%2F%2E%2E.%2E%2E%2F%2E%2FOrder%27s%20%22%2A%22"
		require.Equal(t, []string{"1|x|y"}, s.Archived(folder, `"z.Key", "a, b", "%s $1"`))
		require.Equal(t, []string{"1"}, s.Archived("%2E%2E%2F%2E%2E.select", `"table"`))
		require.Equal(t, []string{"z.Key", "From", "a, b", "%s $1"},
			pgtest.DuckDB(t, "SELECT column_name FROM (DESCRIBE FROM read_parquet("+postgres.Literal(s.Path("archive", folder, "*", "*.parquet"))+"))"),
			"the columns keep the table's order")
		beside, err := os.ReadDir(filepath.Dir(s.Dir))
		require.NoError(t, err)
		require.Len(t, beside, 1)
	})
}
