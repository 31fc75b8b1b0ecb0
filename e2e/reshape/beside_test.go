package reshape_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

// The first 60 of 100 orders are old.
const orders = `
	CREATE TABLE orders (id serial PRIMARY KEY, gone int, at timestamptz NOT NULL DEFAULT now(), buyer text, seller text);
	ALTER TABLE orders DROP gone;
	INSERT INTO orders (at, buyer, seller) SELECT now() - CASE WHEN n <= 60 THEN interval '1 year' ELSE '0' END, 'b' || n, 's' || n FROM generate_series(1, 100) AS n;`

const archivesOrders = `
archive: {url: archive}
rules: [{name: orders, table: orders, age: at, keep: 30d, action: archive, partitions: drop}]`

var partitionsOrders = []string{"partition", "orders", "--by", "id", "--every", "100", "--with-worker", "--json"}

func TestHoldsAndTheArchiveFollowATableThroughItsReplacements(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, orders, archivesOrders)
	p.Worker()
	p.Ebb(0, "hold", "add", "case", "--table", "orders", "--where", "id <= 5")
	p.Run(0)
	// Only the columns' numbers tell which is which from here on.
	p.Exec(`ALTER TABLE orders RENAME buyer TO x; ALTER TABLE orders RENAME seller TO buyer; ALTER TABLE orders RENAME x TO seller`)
	p.Ebb(0, "compact", "orders")
	p.Ebb(0, partitionsOrders...)
	p.Exec(`INSERT INTO orders (id, at) VALUES (-1, '2001-01-01Z'), (250, '2001-01-01Z')`)
	p.Run(0)
	require.Equal(t, []string{"-1", "1", "2", "3", "4", "5"}, p.Texts(`SELECT id FROM orders WHERE at < now() - interval '30 days' ORDER BY 1`))
	require.Equal(t, "orders", p.Text(`SELECT relation::text FROM ebb.hold`))

	p.Ebb(0, "restore", "--rule", "orders", "--all")
	require.EqualValues(t, 100, p.Int(`SELECT count(*) FROM orders WHERE seller = 'b' || id AND buyer = 's' || id`))

	p.Exec(`ALTER TABLE orders RENAME id TO number; ALTER TABLE orders ADD id int`)
	require.Contains(t, p.Ebb(1, "check").Stdout, "renamed to number")
}

func TestNoInsertFailsWhileAConversionLiesDead(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, orders, archivesOrders)
	p.Ebb(0, "migrate")
	gate := p.Gate("UPDATE", "ebb.rule_run", `NEW.step = 'partition: swapping'`)
	dying := p.Start(partitionsOrders...)
	gate.Await()
	dying.Kill()
	gate.Open()
	p.Exec(`INSERT INTO orders (buyer) SELECT 'late' FROM generate_series(1, 5000)`)
	require.Contains(t, p.Ebb(2, "compact", "orders").Stderr, "is being partitioned")

	p.Setenv("EBB_TASK_QUEUE", p.Queue+"-afresh") // as if Temporal's state were lost
	p.Run(0)
	require.EqualValues(t, 1, p.Int(`SELECT count(*) FROM pg_constraint WHERE conname ~ '^ebb_voucher' AND convalidated`), "a run leaves it its check")
	require.True(t, ebbtest.Decode[job.ReshapeReport](t, p.Ebb(0, partitionsOrders...)).Swapped)
	require.Equal(t, "FOR VALUES FROM (MINVALUE) TO (5200)", p.Text(`SELECT pg_get_expr(relpartbound, oid) FROM pg_class WHERE relname = 'orders_first'`))
	require.Zero(t, p.Int(scaffolding))
}

func TestARowThatPassesTheBoundJustBeforeTheSwapIsNotLost(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, orders, archivesOrders)
	p.Ebb(0, "migrate")
	gate := p.Gate("INSERT", "ebb.replaced", "true")
	converting := p.Start(partitionsOrders...)
	gate.Await()
	p.Exec(`INSERT INTO orders (id) VALUES (450)`)
	gate.Open()
	converting.Wait(0)
	require.EqualValues(t, 1, p.Int(`SELECT count(*) FROM orders WHERE id = 450`))
}

func TestAViewAndAGrantFromJustBeforeTheSwapAreCarriedOver(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, orders+`CREATE VIEW some_orders AS SELECT id FROM orders WHERE id < 10`, archivesOrders)
	p.Ebb(0, "migrate")
	gate := p.Gate("INSERT", "ebb.replaced", "true")
	converting := p.Start(partitionsOrders...)
	gate.Await()
	p.Exec(`CREATE VIEW all_orders AS SELECT id FROM orders; GRANT SELECT ON orders TO PUBLIC`)
	gate.Open()
	converting.Wait(0)
	p.Exec(`INSERT INTO orders (id) VALUES (1000)`)
	require.EqualValues(t, 101, p.Int(`SELECT count(*) FROM all_orders WHERE has_table_privilege('public', 'orders', 'SELECT')`))
}

func TestASwapThatWouldChangeTheTableIsRolledBack(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, orders+`
		CREATE STATISTICS pair ON buyer, seller FROM orders;
		CREATE FUNCTION note() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN COMMENT ON COLUMN orders.buyer IS ''meddled''; END';
		CREATE EVENT TRIGGER meddle ON ddl_command_end WHEN TAG IN ('CREATE STATISTICS') EXECUTE FUNCTION note()`, archivesOrders)
	p.Worker()
	before := p.SchemaDump()
	require.Contains(t, p.Ebb(3, "compact", "orders").Stdout, "column buyer of public.orders would not be the same")
	require.Contains(t, p.Ebb(1, partitionsOrders...).Stdout, "column buyer of public.orders would not be the same")
	require.Equal(t, before, p.SchemaDump())
}

func TestAnInterruptedCompactionLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, orders, archivesOrders)
	before := p.SchemaDump()
	reader := p.Begin()
	_, err := reader.Exec(t.Context(), `SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1`)
	require.NoError(t, err)
	compacting := p.Start("compact", "orders", "--with-worker")
	compacting.AwaitStderr("older snapshot")
	p.Run(0) // the mirror's deletes in the twin are no trigger's harm
	compacting.Signal(os.Interrupt)
	require.Contains(t, compacting.Wait(3).Stdout, "is as it was")
	require.Equal(t, before, p.SchemaDump())
	require.Zero(t, p.Int(scaffolding))
}

func TestARowThatGainsAReferenceJustBeforeTheSwapSurvives(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, orders+`CREATE TABLE refunds (id int PRIMARY KEY, "order" int REFERENCES orders ON DELETE CASCADE);
		CREATE INDEX ON refunds ("order"); INSERT INTO refunds VALUES (1, 3), (2, NULL)`,
		"rules: [{name: orders, table: orders, age: at, keep: 30d, action: delete, switch: {above: 30%}}]")
	p.Ebb(0, "migrate")
	gate := p.Gate("INSERT", "ebb.replaced", "true")
	run := p.StartRun()
	gate.Await()
	p.Exec(`UPDATE refunds SET "order" = 7 WHERE id = 2`)
	gate.Open()
	require.Equal(t, "switch", ebbtest.Decode[job.Report](t, run.Wait(0)).Rules[0].Technique)
	require.Equal(t, []string{"3", "7"}, p.Texts(`SELECT id FROM orders WHERE id <= 60 ORDER BY 1`))
}

func TestTheDemoPartitionsATableUnderAWriter(t *testing.T) {
	t.Parallel()
	shown := ebbtest.Decode[struct {
		Swapped        bool
		Writes, Stored int64
	}](t, ebbtest.New(t, "", "").Ebb(0, "demo", "partition", "--json"))
	require.True(t, shown.Swapped)
	require.Positive(t, shown.Writes)
	require.Equal(t, shown.Writes, shown.Stored)
}

func TestNoReplacementChangesWhatAHoldOrARuleMeans(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, orders+`CREATE TABLE letters (id int PRIMARY KEY, at timestamptz, buyer text)`, "")
	for _, test := range []struct{ table, condition, command, why string }{
		{"letters", "buyer in (select buyer from only orders)", "partition", "with ONLY"},
		{"orders", "tableoid::regclass::text = 'orders'", "partition", "tableoid"},
		{"orders", "ctid = '(0,60)'", "compact", "ctid"},
	} {
		args := []string{test.command, "orders", "--dry-run"}
		if test.command == "partition" {
			args = append(args, "--by", "id", "--every", "100")
		}
		p.WritePolicy(fmt.Sprintf("rules: [{name: r, table: %s, age: at, keep: 30d, action: delete, unless: %q}]", test.table, test.condition))
		require.Regexp(t, test.why+`.*rule "r"|rule "r".*`+test.why, p.Ebb(2, args...).Stderr)
		p.WritePolicy(archivesOrders)
		p.Ebb(0, "hold", "add", "case", "--table", test.table, "--where", test.condition)
		require.Contains(t, p.Ebb(2, args...).Stderr, `hold "case"`)
		p.Ebb(0, "hold", "release", "case")
		p.Ebb(0, args...)
	}
}

func TestAConvertedTableKeepsNoGrantBehindAndTakesALateRow(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, orders+`ALTER SEQUENCE orders_id_seq OWNED BY NONE; GRANT SELECT ON orders TO PUBLIC; GRANT UPDATE (buyer) ON orders TO pg_monitor`,
		"archive: {url: archive}\nrules: [{name: orders, table: orders, age: at, keep: 30d, action: archive, brake: off, partitions: {drop: true, every: 100}}]")
	p.Worker()
	p.Ebb(0, partitionsOrders...)
	require.Equal(t, []string{"orders"}, p.Texts(`SELECT relid FROM pg_partition_tree('orders') WHERE has_any_column_privilege('pg_monitor', relid, 'SELECT, UPDATE')`),
		"a REVOKE would miss these")

	p.Exec(`UPDATE orders SET at = '2001-01-01Z'; SELECT setval('orders_id_seq', 250); INSERT INTO orders DEFAULT VALUES`)
	require.Contains(t, strings.Join(p.Run(0).Rules[0].Notes, "\n"), "dropped partition public.orders_first")
	p.Exec(`INSERT INTO orders (id) VALUES (150)`)
	p.Ebb(0, "restore", "--rule", "orders", "--all")
	const places = `SELECT concat_ws(' ', tableoid::regclass, count(*)) FROM orders GROUP BY tableoid`
	require.Equal(t, []string{"orders_default 2", "orders_p0 99", "orders_p200 1"}, p.Sorted(places))
	p.Run(0)
	require.Equal(t, []string{"orders_p0 99", "orders_p100 2", "orders_p200 1"}, p.Sorted(places))
}

func TestNoSnapshotMissesARowThatWasBroughtOverLate(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, orders+`CREATE TABLE refunds (id int PRIMARY KEY, "order" int REFERENCES orders); CREATE INDEX ON refunds ("order")`,
		"rules: [{name: orders, table: orders, age: at, keep: 30d, action: delete, switch: {above: 30%}}]")
	p.Ebb(0, "migrate")
	gate := p.Gate("INSERT", "ebb.replaced", "true")
	run := p.StartRun()
	gate.Await()
	p.Exec(`INSERT INTO refunds VALUES (1, 7)`)
	reader := p.Begin()
	_, err := reader.Exec(t.Context(), `SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1`)
	require.NoError(t, err)
	gate.Open()
	p.WaitFor(`SELECT EXISTS (SELECT FROM ebb.rule_run WHERE step ~ 'older snapshot' OR status = 'completed')`)
	var seen int
	require.NoError(t, reader.QueryRow(t.Context(), `SELECT count(*) FROM refunds JOIN orders ON orders.id = "order"`).Scan(&seen))
	require.Equal(t, 1, seen, "a reader missed a row")
	require.NoError(t, reader.Rollback(t.Context()))
	require.Equal(t, "switch", ebbtest.Decode[job.Report](t, run.Wait(0)).Rules[0].Technique)
	require.Equal(t, []string{"7"}, p.Texts(`SELECT id FROM orders WHERE id <= 60`))
}

func TestNoSnapshotOnAStandbyFindsTheTableEmpty(t *testing.T) {
	t.Parallel()
	for _, feedback := range []string{"on", "off"} {
		t.Run("feedback "+feedback, func(t *testing.T) {
			t.Parallel()
			primary := pgtest.Server(t, nil)
			p := ebbtest.On(t, pgtest.On(t, primary), orders, archivesOrders)
			server, err := primary.StartStandby(t.Context())
			require.NoError(t, err)
			t.Cleanup(func() { require.NoError(t, server.Stop()) })
			standby := p.At(server)
			for _, setting := range []string{"hot_standby_feedback = " + feedback, "wal_receiver_status_interval = 1", "max_standby_streaming_delay = 0"} {
				_, err := standby.Pool.Exec(t.Context(), "ALTER SYSTEM SET "+setting)
				require.NoError(t, err)
			}
			standby.Text(`SELECT pg_reload_conf()`)
			p.WaitFor(`SELECT (backend_xmin IS NOT NULL) = $1 FROM pg_stat_replication`, feedback == "on")
			p.Ebb(0, "migrate")
			reader := standby.Begin()
			_, err = reader.Exec(t.Context(), `SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1`)
			require.NoError(t, err)

			compacting := p.Start("compact", "orders", "--with-worker")
			p.WaitFor(`SELECT EXISTS (SELECT FROM ebb.rule_run WHERE step ~ 'for a standby') OR EXISTS (SELECT FROM ebb.reshape WHERE swapped)`)
			standby.WaitFor(`SELECT pg_last_wal_replay_lsn() >= $1::text::pg_lsn`, p.Text(`SELECT pg_current_wal_flush_lsn()`))
			var seen int
			if err := reader.QueryRow(t.Context(), `SELECT count(*) FROM orders`).Scan(&seen); feedback == "on" || err == nil {
				require.NoError(t, err)
				require.Equal(t, 100, seen, "a reader missed rows")
			}
			_ = reader.Rollback(t.Context()) // without feedback, the standby has ended it
			compacting.Wait(0)
		})
	}
}
