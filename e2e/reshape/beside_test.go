package reshape_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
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
	before := schemaOf(t, p)
	require.Contains(t, p.Ebb(3, "compact", "orders").Stdout, "column buyer of public.orders would not be the same")
	require.Contains(t, p.Ebb(1, partitionsOrders...).Stdout, "column buyer of public.orders would not be the same")
	require.Equal(t, before, schemaOf(t, p))
}

func TestAnInterruptedCompactionLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, orders, archivesOrders)
	before := schemaOf(t, p)
	reader := p.Begin()
	_, err := reader.Exec(t.Context(), `SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1`)
	require.NoError(t, err)
	compacting := p.Start("compact", "orders", "--with-worker")
	compacting.AwaitStderr("older snapshot")
	compacting.Signal(os.Interrupt)
	require.Contains(t, compacting.Wait(3).Stdout, "is as it was")
	require.Equal(t, before, schemaOf(t, p))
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
