package housekeeping_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/job"
)

func (s *scene) hold(name, table, where string) ebbtest.Result {
	s.t.Helper()
	return s.Ebb(0, "hold", "add", name, "--table", table, "--where", where)
}

func (s *scene) requireBroken(hold, cause string) {
	s.t.Helper()
	holds := ebbtest.Decode[struct{ Holds []ledger.Hold }](s.t, s.Ebb(0, "hold", "list", "--json")).Holds
	i := slices.IndexFunc(holds, func(h ledger.Hold) bool { return h.Name == hold })
	require.Equal(s.t, ledger.HoldBroken, holds[i].State)
	require.Contains(s.t, holds[i].Broken, cause)
}

func TestBrokenHoldStopsOnlyTheRulesOnItsTable(t *testing.T) {
	t.Parallel()
	const disputes = `CREATE TABLE disputes (order_id int, note text); INSERT INTO disputes VALUES (1, 'open');`
	const disputed = "EXISTS (SELECT FROM disputes WHERE order_id = orders.id AND note = 'open')"
	for name, c := range map[string]struct{ table, where, change, cause string }{
		"a child's column comes to mean the parent's": {"items", "note = 'item 1'", "ALTER TABLE items RENAME note TO remark", "renamed to remark"},
		"the release's hold recorded no columns": {"items", "note = 'item 1'",
			"UPDATE ebb.hold SET meaning = NULL; ALTER TABLE items RENAME note TO remark", `column "note" does not exist`},
		"a new column takes the name": {"orders", "note = 'order 1'", "ALTER TABLE orders RENAME note TO remark; ALTER TABLE orders ADD note text", "renamed to remark"},
		"a new column takes the name after a rebuild": {"items", "note = 'item 1'", `CREATE TABLE copy AS TABLE items; DROP TABLE items;
			ALTER TABLE copy RENAME TO items; ALTER TABLE items ADD FOREIGN KEY (order_id) REFERENCES orders;
			ALTER TABLE items RENAME note TO remark; ALTER TABLE items ADD note text`, "renamed to remark"},
		"a subquery's column is dropped":    {"orders", disputed, "ALTER TABLE disputes DROP note", "was dropped"},
		"a subquery's table gains a column": {"orders", "EXISTS (SELECT FROM disputes WHERE order_id = id)", "ALTER TABLE disputes ADD id int", "now one of disputes"},
		"a constant is read another way":    {"items", "id = '01'", "ALTER TABLE items ALTER id TYPE text", "was a number, and is now text"},
		"a subquery's table is renamed":     {"orders", disputed, "ALTER TABLE disputes RENAME TO cases", `"disputes" does not exist`},
		"the column has another type now":   {"orders", "note = 'order 1'", "ALTER TABLE orders ALTER note TYPE int USING id", "invalid input syntax"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, deletes, eventsSQL+ordersSQL+disputes, rule("orders", withItems), rule("events"))
			s.hold("case", c.table, c.where)
			s.Exec(c.change)
			require.Contains(t, s.Ebb(1, "plan").Stdout, `hold "case" is broken`)
			require.Contains(t, ruleOf(t, s.run(1), "orders").Reason, c.cause)
			require.Equal(t, "300 600", s.Text("SELECT (SELECT count(*) FROM orders) || ' ' || (SELECT count(*) FROM items)"))
			s.requireRemoved("events", "id <= 200")
			s.requireBroken("case", c.cause)
		})
	}
}

func TestHoldFollowsHarmlessMigrations(t *testing.T) {
	t.Parallel()
	s := newScene(t, deletes, eventsSQL, rule("happenings"))
	s.hold("case", "events", "events.note = 'event 1' OR note = 'at'")
	s.Exec(`ALTER TABLE events ADD copy varchar; UPDATE events SET copy = note; ALTER TABLE events DROP note; ALTER TABLE events RENAME copy TO note;
		ALTER TABLE events RENAME at TO moment; ALTER TABLE events RENAME TO happenings`)
	s.setRules(rule("happenings", "age: moment"))
	s.run(0)
	require.Equal(t, []string{"1"}, s.Texts("SELECT id FROM happenings WHERE id <= 200"))
}

func TestHoldWithoutATableStopsAllRulesUntilItIsReleased(t *testing.T) {
	t.Parallel()
	s := newScene(t, deletes, eventsSQL+ordersSQL, rule("shop.events", "name: events"), rule("orders", withItems))
	s.hold("case", "events", "id = 1")
	s.Exec(`CREATE SCHEMA shop; CREATE TABLE shop.events AS TABLE events; DROP TABLE events; CREATE VIEW events AS TABLE shop.events`)
	for _, report := range s.run(1).Rules {
		require.Contains(t, report.Reason, "public.events cannot be found")
	}
	s.requireUntouched("orders", "items")
	require.Equal(t, int64(300), s.Int("SELECT count(*) FROM shop.events"))
	s.requireBroken("case", "cannot be found")

	s.hold("moved", "shop.events", "id = 1")
	s.Ebb(0, "hold", "release", "case")
	s.run(0)
	require.Equal(t, []string{"1"}, s.Texts("SELECT id FROM shop.events WHERE id <= 200"))
}

func TestHoldThatBreaksInMidRunStopsTheRule(t *testing.T) {
	t.Parallel()
	s := newScene(t, deletes, eventsSQL+`CREATE TABLE disputes (event int, note text); INSERT INTO disputes VALUES (150, 'open')`, rule("events", smallBatches))
	gate := s.gateBeforeBatches()
	run := s.StartRun()
	gate.Await()
	s.hold("case", "events", "id IN (SELECT event FROM disputes WHERE note = 'open')")
	s.Exec("ALTER TABLE disputes RENAME note TO remark")
	gate.Open()
	require.Contains(t, ruleOf(t, s.finish(run, 1), "events").Reason, `hold "case" is broken`)
	s.requireUntouched("events")
}

func TestHeldRowKeepsItsChildrenFromTheirOwnRules(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		s := newScene(t, action, ordersSQL+`
			ALTER TABLE items ADD at timestamptz DEFAULT aged(true);
			CREATE TABLE parts (id int, item int, at timestamptz) PARTITION BY RANGE (at);
			CREATE TABLE old_parts PARTITION OF parts FOR VALUES FROM (MINVALUE) TO ('2002-01-01Z');
			INSERT INTO parts SELECT id, id, '2001-01-01Z' FROM items WHERE id <= 4;
			CREATE TABLE notes (id int PRIMARY KEY, parent int REFERENCES notes, at timestamptz);
			INSERT INTO notes VALUES (1, NULL, aged(false)), (2, 1, aged(true)), (3, NULL, aged(true))`,
			rule("orders", "keep: forever", withItems),
			rule("items", "where: id <= 4", "children: [{table: parts, join: {item: id}}]"),
			rule("parts", "after: [items]", "partitions: drop"),
			rule("notes", "children: [{table: notes}]"))
		s.hold("order", "orders", "id = 1")
		s.hold("note", "notes", "id = 1")
		require.Equal(t, job.Kept{Held: 2}, ruleOf(t, s.run(0), "parts").Kept)
		s.requireRemoved("notes", "id = 3")
		require.Equal(t, []string{"1", "2"}, s.Sorted("SELECT id FROM parts"))
		require.Equal(t, []string{"1", "2"}, s.Sorted("SELECT id FROM items WHERE id <= 4"))
	})
}

func TestPartitionThatAHoldNamesIsNotDropped(t *testing.T) {
	t.Parallel()
	s := newScene(t, deletes, eventsSQL+`
		CREATE TABLE logs (id int, at timestamptz) PARTITION BY RANGE (at);
		CREATE TABLE logs_1 PARTITION OF logs FOR VALUES FROM ('2001-01-01Z') TO ('2002-01-01Z');
		CREATE TABLE logs_2 PARTITION OF logs FOR VALUES FROM ('2002-01-01Z') TO ('2003-01-01Z');
		CREATE TABLE logs_3 PARTITION OF logs FOR VALUES FROM ('2003-01-01Z') TO ('2004-01-01Z');
		INSERT INTO logs VALUES (1, '2001-06-01Z'), (2, '2002-06-01Z'), (3, '2003-06-01Z')`, rule("logs", "partitions: drop"))
	require.NotContains(t, s.hold("on", "logs_1", "id = 7").Stderr, "warning")
	require.Contains(t, s.hold("reads", "events", "id IN (SELECT id FROM logs_2)").Stderr, `reads all of public.logs_2, so rule "logs" changes nothing there`)
	require.Contains(t, ruleOf(t, s.run(0), "logs").Notes, `partition public.logs_1 has expired, but stays: hold "on" names it`)
	s.requireRemoved("logs", "id <> 2")
	require.Equal(t, []string{"logs_1", "logs_2"}, s.Sorted("SELECT inhrelid::regclass FROM pg_inherits"))
}

func TestAHoldsNamesMeanTheSameToEveryRole(t *testing.T) {
	t.Parallel()
	s := newScene(t, deletes, eventsSQL+ordersSQL+`
		CREATE TABLE disputes (id int);
		CREATE SCHEMA legal; CREATE TABLE legal.events (id int); CREATE TABLE legal.disputes AS SELECT 1 AS id`,
		rule("public.events", "name: events"), rule("public.orders", "name: orders", withItems))
	s.Setenv("PGOPTIONS", "-c search_path=legal,public")
	s.hold("table", "events", "id = 1")
	s.hold("subquery", "orders", "id IN (SELECT id FROM disputes)")
	s.Setenv("PGOPTIONS", "")
	require.Contains(t, ruleOf(t, s.run(1), "orders").Reason, "disputes meant legal.disputes, and now means public.disputes")
	s.requireUntouched("orders")
	s.requireRemoved("events", "id BETWEEN 2 AND 200")
}

func TestTheLedgerNeverShadowsTheUsersTables(t *testing.T) {
	t.Parallel()
	s := newScene(t, deletes, eventsSQL+`
		CREATE TABLE run (id bigint, status text); INSERT INTO run VALUES (7, 'running');
		CREATE TABLE segment AS TABLE events`,
		rule("events", "unless: id IN (SELECT id FROM run WHERE status = 'running')"), rule("segment"))
	s.Setenv("PGOPTIONS", "-c search_path=ebb,public") // what "$user" comes to for a role named ebb
	s.migrate()
	s.hold("case", "segment", "id = 1")
	s.requirePlanned()
	s.requireRemoved("events", "id <= 200 AND id <> 7")
	s.requireRemoved("segment", "id BETWEEN 2 AND 200")
}

func TestHoldThatFailsOnARowIsNamed(t *testing.T) {
	t.Parallel()
	s := newScene(t, deletes, eventsSQL, rule("events"))
	s.hold("case", "events", "substr(note, 7)::int = 1")
	s.change("UPDATE events SET note = 'event secret' WHERE id = 2")
	reason := ruleOf(t, s.run(1), "events").Reason
	require.Contains(t, reason, `hold "case" is broken`)
	require.NotContains(t, reason, "secret")
	s.requireUntouched("events")
	s.requireBroken("case", "fails on a row")
}

func TestHoldRemembersEachTableThatItHasCovered(t *testing.T) {
	t.Parallel()
	s := newScene(t, deletes, eventsSQL+`
		CREATE TABLE logs (id int, at timestamptz) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF logs DEFAULT; INSERT INTO logs VALUES (1, aged(true)), (2, aged(true))`, "")
	s.hold("event", "events", "id = 1")
	s.hold("log", "logs", "id = 1")
	for _, night := range []struct{ table, migration string }{
		{"a", "ALTER TABLE events RENAME TO a; ALTER TABLE logs DETACH PARTITION low"},
		{"a", "CREATE TABLE copy AS TABLE a; ALTER TABLE a RENAME TO old_a; ALTER TABLE copy RENAME TO a"},
		{"b", "ALTER TABLE a RENAME TO b"},
	} {
		s.Exec(night.migration)
		s.setRules(rule(night.table), rule("low"))
		s.run(0)
		require.Equal(t, []string{"1", "1"}, s.Texts("SELECT id FROM "+night.table+" WHERE id <= 200 UNION ALL SELECT id FROM low"), night.migration)
	}
}

func TestInheritorsOwnColumnsAndOtherParentsProtectTheirRows(t *testing.T) {
	t.Parallel()
	s := newScene(t, deletes, eventsSQL+`
		CREATE TABLE legal (matter int);
		CREATE TABLE flagged (flag bool) INHERITS (events, legal);
		INSERT INTO flagged SELECT n, aged(true), '', n, n = 1003 FROM generate_series(1001, 1005) n`,
		rule("legal", "where: matter = 1001", "keep: forever"), rule("flagged", "where: flag", "keep: forever"), rule("events"))
	s.hold("case", "legal", "matter = 1002")
	s.run(0)
	require.Equal(t, []string{"1001", "1002", "1003"}, s.Sorted("SELECT id FROM events WHERE id NOT BETWEEN 201 AND 300"))
}

func TestPolicysNamesKeepTheirMeaningFromRunToRun(t *testing.T) {
	t.Parallel()
	s := newScene(t, deletes, eventsSQL+ordersSQL+`
		CREATE SCHEMA app;
		CREATE TABLE disputes AS SELECT 1 AS event, 'open' AS note;
		CREATE TABLE logs (id int, at timestamptz) PARTITION BY RANGE (at);
		CREATE TABLE logs_1 PARTITION OF logs FOR VALUES FROM ('2001-01-01Z') TO ('2002-01-01Z')`,
		rule("events", "unless: id IN (SELECT event FROM disputes WHERE note = 'open')"), rule("orders", withItems),
		rule("logs_1", "where: id = 1", "keep: forever"), rule("logs", "partitions: drop"))
	s.Setenv("PGOPTIONS", "-c search_path=app,public")
	require.Contains(t, ruleOf(t, s.run(0), "logs").Notes, "partition public.logs_1 has expired, but stays: the policy names it")

	s.Exec("ALTER TABLE disputes RENAME note TO state; CREATE TABLE app.orders AS TABLE was.orders")
	report := s.run(1, "--keep-going")
	require.Contains(t, ruleOf(t, report, "events").Reason, "note was a column of disputes, and is now one of the outer table")
	require.Contains(t, ruleOf(t, report, "orders").Reason, "orders meant public.orders, and now means app.orders")
	s.requireRemoved("events", "id BETWEEN 2 AND 200")
	require.Equal(t, int64(300), s.Int("SELECT count(*) FROM app.orders"))
}

func TestANewHoldCountsTheRowsThatWereMoved(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, `CREATE TABLE t AS SELECT n AS id, timestamptz '2020-01-01Z' AS at FROM generate_series(1, 9) n`,
		"rules: [{name: t, table: t, age: at, keep: 1d, action: move, to: cold}]")
	p.Run(0)
	require.Contains(t, p.Ebb(0, "hold", "add", "case", "--table", "t", "--where", "t.id < 4").Stdout,
		"rows that match now: 0; it also covers the rows moved to cold.t, where it matches 3")
}
