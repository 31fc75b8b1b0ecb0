package housekeeping_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/job"
)

func TestFirstMatchingRuleOwnsARowAlsoWhenItIsNotRun(t *testing.T) {
	t.Parallel()
	s := newScene(t, deletes, eventsSQL+`UPDATE events SET note = NULL WHERE id IN (1, 50)`,
		rule("events", "name: first", "where: id <= 10", "keep: forever"),
		rule("events", "name: longer", "where: id <= 20", "keep: 90d"),
		rule("events", "name: noted", "where: note LIKE 'event _0'", "unless: nullif(id, 60) = 70"),
		rule("events", "name: rest", "where: id <= 150"))
	const noted = "id IN (30, 40, 60, 70, 80, 90)" // NULL matches no where, so 50 falls through

	require.Equal(t, int64(50), s.Plan("--rule", "rest").Rules[0].Unowned)
	s.requirePlanned("--rule", "rest")
	s.requireRemoved("events", "id BETWEEN 21 AND 150 AND NOT "+noted)

	report := s.requirePlanned()
	s.requireRemoved("events", "id BETWEEN 21 AND 150 AND id NOT IN (60, 70)")
	require.Equal(t, job.Kept{Unless: 2}, ruleOf(t, report, "noted").Kept)
}

func TestRulesOnAPartitionAndOnItsParent(t *testing.T) {
	t.Parallel()
	s := newScene(t, archives, `
		CREATE TABLE events (id int, at timestamptz) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF events FOR VALUES FROM (0) TO (20) PARTITION BY HASH (id);
		CREATE TABLE all_low PARTITION OF low FOR VALUES WITH (MODULUS 1, REMAINDER 0);
		CREATE TABLE middle PARTITION OF events FOR VALUES FROM (20) TO (40);
		CREATE TABLE high PARTITION OF events DEFAULT;
		INSERT INTO events SELECT n, aged(true) FROM generate_series(0, 59) n`,
		rule("low", "keep: forever"),
		rule("events", "name: tens", "where: events.id % 10 = 0", "keep: forever"),
		rule("middle", "where: middle.id % 2 = 0", "unless: id = 22"),
		rule("events"))

	s.requirePlanned("--rule", "events")
	s.requireRemoved("events", "id >= 20 AND id % 10 <> 0 AND (id >= 40 OR id % 2 = 1)")
	s.requirePlanned("--rule", "middle")
	require.Equal(t, []string{"20", "22", "30"}, s.Sorted("SELECT id FROM middle"))
	require.Equal(t, int64(20), s.Int("SELECT count(*) FROM low"))
}

func TestMaxRowsStopsARuleBeforeItsFirstRow(t *testing.T) {
	t.Parallel()
	s := newScene(t, deletes, eventsSQL+ordersSQL, rule("events", "max_rows: 199"), rule("orders", withItems, "max_rows: 199", "unless: id = 1"))

	require.Contains(t, s.Ebb(0, "plan").Stdout, "more than max_rows (199) rows of public.events")
	require.Contains(t, ruleOf(t, s.run(1), "events").Reason, "max_rows")
	s.requireUntouched("events")
	s.requireRemoved("orders", "id BETWEEN 2 AND 200")
}

func TestTombstonesAreWrittenWithTheRemovalOrNotAtAll(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		s := newScene(t, action, eventsSQL+ordersSQL+`
			CREATE TABLE gone_orders (key int PRIMARY KEY, said text, at timestamptz DEFAULT now());
			INSERT INTO gone_orders VALUES (1, 'order 1');
			CREATE TABLE gone_events (key int CHECK (key <> 70))`,
			rule("orders", withItems, "tombstone: {table: gone_orders, columns: {key: id, said: note}}"),
			rule("events", smallBatches, "tombstone: {table: gone_events, columns: {key: id}}"))

		report := s.run(1)
		s.requireRemoved("orders", "id <= 200")
		requireSame(t, s.Texts("SELECT id || note FROM was.orders WHERE id <= 200"), s.Texts("SELECT key || said FROM gone_orders"), "tombstones")
		require.Equal(t, &job.Tombstones{Table: "public.gone_orders", Written: 199}, ruleOf(t, report, "orders").Tombstones)

		require.Contains(t, ruleOf(t, report, "events").Reason, "gone_events_key_check")
		require.NotZero(t, s.Int("SELECT count(*) FROM gone_events"))
		s.requireRemoved("events", "id IN (TABLE gone_events)")
	})
}

func TestAfterOrdersRulesAcrossBranchesAndActions(t *testing.T) {
	t.Parallel()
	// Each table refers to the next, so a rule that ran too early would keep all its rows.
	s := newScene(t, deletes, `
		CREATE TABLE d (id int PRIMARY KEY, at timestamptz);
		CREATE TABLE c (id int PRIMARY KEY REFERENCES d, at timestamptz);
		CREATE TABLE b (id int PRIMARY KEY REFERENCES c, at timestamptz);
		CREATE TABLE a (id int PRIMARY KEY REFERENCES b, at timestamptz);
		INSERT INTO d SELECT n, aged(true) FROM generate_series(1, 20) n;
		INSERT INTO c TABLE d; INSERT INTO b TABLE d; INSERT INTO a TABLE d`,
		rule("d", "after: [c]"), rule("c", "after: [b]", "action: archive"), rule("b", "after: [a]", "branch: control"), rule("a"))

	require.Contains(t, s.StartRun("--rule", "d").Wait(2).Stderr, "left out")
	s.run(0)
	s.requireSplit("c", "false", "true")
	for _, table := range []string{"a", "b", "d"} {
		s.requireRemoved(table, "true")
	}
}

func TestPermanentFaultEndsItsRuleAndStopsOnlyThoseAfterIt(t *testing.T) {
	t.Parallel()
	s := newScene(t, deletes, eventsSQL+ordersSQL+`
		CREATE TABLE faulty AS TABLE events; CREATE TABLE later AS TABLE events; CREATE TABLE sibling AS TABLE events;
		CREATE SEQUENCE tries;
		CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM nextval('tries'); RAISE 'append only'; END $$;
		CREATE TRIGGER refuse AFTER DELETE ON faulty FOR EACH ROW EXECUTE FUNCTION refuse()`,
		rule("faulty", "branch: control"), rule("sibling", "branch: control"), rule("later", "after: [faulty]"),
		rule("events"), rule("orders", withItems, "action: archive"))

	report := s.run(1)
	require.Equal(t, job.StatusFailed, report.Status)
	require.Contains(t, ruleOf(t, report, "faulty").Reason, "refuse() line 1 at RAISE")
	require.Equal(t, int64(1), s.Int("SELECT last_value FROM tries"))
	require.Contains(t, ruleOf(t, report, "later").Reason, `after rule "faulty"`)
	s.requireUntouched("faulty", "later")
	s.requireRemoved("sibling", "id <= 200")
	s.requireRemoved("events", "id <= 200")
	s.requireSplit("orders", "false", "id <= 200")
}

func TestBranchesRunSideBySideAndProgressIsLive(t *testing.T) {
	t.Parallel()
	s := newScene(t, deletes, eventsSQL+ordersSQL+`UPDATE events SET at = NULL WHERE id = 300`,
		rule("events", "branch: control", smallBatches), rule("orders", withItems))
	control, data := s.gateAtRow("events", 31), s.gateAtRow("orders", 1)
	run := s.Start("run", "--with-worker")
	control.Await()
	data.Await()
	run.AwaitStderr("events: 30 rows")
	control.Open()
	data.Open()

	printed := run.Wait(0).Stdout
	require.Regexp(t, `public.events\D+200\D+0\D+1 with no age`, printed)
	require.Regexp(t, `public.orders\D+200\D+0`, printed)
	require.Regexp(t, `public.items\D+400\D+0`, printed)
	s.recall(1)
	require.Zero(t, ruleOf(t, s.run(0), "orders").Tables[0].Deleted, "a second run has nothing to do")
	s.requireRemoved("events", "id <= 200")
	s.requireRemoved("items", "order_id <= 200")
}

func TestBrokenRuleThatKeepsRowsForeverFailsTheRun(t *testing.T) {
	t.Parallel()
	s := newScene(t, deletes, eventsSQL+ordersSQL, rule("orders", "where: audited", "keep: forever"), rule("events"))
	require.Contains(t, ruleOf(t, s.run(1, "--keep-going"), "orders").Reason, `column "audited" does not exist`)
	s.requireRemoved("events", "id <= 200")
}
