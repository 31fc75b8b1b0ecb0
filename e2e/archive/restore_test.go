package archive_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

func TestRestoreCopesWithChangedColumnsAndReportsConflicts(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, shopSQL+`
		CREATE TABLE shop.customers (id int PRIMARY KEY);
		INSERT INTO shop.customers SELECT generate_series(0, 9);
		ALTER TABLE shop.orders ADD FOREIGN KEY (customer_id) REFERENCES shop.customers, ADD UNIQUE (note),
			ADD twice bigint GENERATED ALWAYS AS (2 * id) STORED`, shopPolicy("archive", "", ""))
	p.Run(0)
	p.Exec(`
		ALTER TABLE shop.orders DROP details, ADD shelf text NOT NULL, ALTER customer_id TYPE bigint;
		ALTER TABLE shop.items ADD CONSTRAINT not_three CHECK (order_id <> 3 OR line = 1);
		DELETE FROM shop.customers WHERE id = 9;
		INSERT INTO shop.orders (id, note, shelf) OVERRIDING SYSTEM VALUE VALUES (1, 'live', 'x'), (1000, '=2', 'x')`)
	require.Contains(t, p.Ebb(1, restoreArgs("orders", "--all")...).Stderr, "give it a default")
	p.Exec(`ALTER TABLE shop.orders ALTER shelf SET DEFAULT 'back'`)

	require.Equal(t, [3]int64{267, 0, 33}, counts(restore(t, p, "orders", "--all", "--dry-run")))
	outcome := restore(t, p, "orders", "--all")
	require.Equal(t, [3]int64{267, 0, 33}, counts(outcome))
	reasons := reasonsOf(outcome)
	for unit, want := range map[string]string{"id=1": "a live row has its key", "id=2": "orders_note_key", "id=3": "not_three", "id=19": "shop.customers lacks"} {
		require.Contains(t, reasons[unit], want)
	}
	require.Contains(t, outcome.Notes[0], `no column "details"`)
	require.Equal(t, []string{"1 live x 0", "4 =4 back 2"},
		p.Texts(`SELECT concat_ws(' ', id, note, shelf, (SELECT count(*) FROM shop.items WHERE order_id = id)) FROM shop.orders WHERE id < 5 ORDER BY id`))
	require.Equal(t, "267 534", p.Text(`SELECT count(DISTINCT id) || ' ' || count(*) FROM shop.orders JOIN shop.items ON order_id = id WHERE twice = 2 * id`))

	after := dump(p, "shop.orders", "shop.items")
	again := restore(t, p, "orders", "--all")
	require.Equal(t, [3]int64{0, 267, 33}, counts(again))
	require.Empty(t, again.Hold)
	require.Equal(t, after, dump(p, "shop.orders", "shop.items"))
}

func TestRestorePutsTangledUnitsBack(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, `
		CREATE TABLE chain (id int PRIMARY KEY, at date, previous int REFERENCES chain);
		INSERT INTO chain SELECT n, date '2020-01-01' - n, nullif(n - 1, 0) FROM generate_series(1, 45) n;

		CREATE TABLE post (id int PRIMARY KEY, at bigint, parent int REFERENCES post);
		INSERT INTO post VALUES (1, 100, NULL), (2, 4e9, 1), (3, 200, NULL), (4, 300, 3);

		CREATE TABLE cart (id uuid PRIMARY KEY, doc jsonb, last_line int);
		CREATE TABLE line (id int PRIMARY KEY, cart uuid REFERENCES cart, other uuid REFERENCES cart);
		INSERT INTO cart SELECT md5(n::text)::uuid, jsonb_build_object('at', 1000 * n), n FROM generate_series(1, 4) n;
		INSERT INTO line SELECT n, md5(n::text)::uuid, CASE n WHEN 1 THEN md5('2')::uuid WHEN 3 THEN md5('3')::uuid END FROM generate_series(1, 4) n;
		ALTER TABLE cart ADD FOREIGN KEY (last_line) REFERENCES line;

		CREATE TABLE event (at timestamp, what text) PARTITION BY RANGE (at);
		CREATE TABLE event_a PARTITION OF event FOR VALUES FROM ('2020-01-01') TO ('2020-02-01');
		CREATE TABLE event_b PARTITION OF event FOR VALUES FROM ('2020-02-01') TO ('2020-03-01');
		INSERT INTO event SELECT '2020-01-05', NULL FROM generate_series(1, 45);
		INSERT INTO event VALUES ('2020-02-05 00:30', 'one')`, `
archive: {url: archive}
pace: {batch_rows: 2}
rules:
  - {name: chain, table: chain, age: at, time_zone: UTC, keep: 1d, action: archive}
  - {name: post, table: post, unset_ages: expire, age: at, age_unit: s, keep: 1d, action: archive, children: [{table: post}]}
  - name: cart
    table: cart
    age: {sql: "to_timestamp((doc->>'at')::int)"}
    unset_ages: expire
    keep: 1d
    action: archive
    children: [{table: line, join: {cart: id}}, {table: line, join: {other: id}}]
  - {name: event, table: event, age: at, time_zone: Europe/Berlin, keep: 1d, action: archive}`)
	tables := []string{"chain", "post", "cart", "line", "event"}
	before := dump(p, tables...)
	p.Run(0, "--approve")
	require.Equal(t, make([][]string, 5), dump(p, tables...))

	require.ElementsMatch(t, []string{"1", "3", "4"}, column(search(t, p, "post"), "id"), "a young child is no unit")
	carts := search(t, p, "cart", "--from", "1970-01-01T00:50:00Z", "--to", "1970-01-01T00:50:01Z")
	require.Equal(t, []string{"3"}, column(carts, "last_line"))
	require.Len(t, carts[0].Children["public.line"], 1, "two paths reach one row")
	require.Len(t, search(t, p, "event", "--from", "2020-02-04T23:30:00Z", "--to", "2020-02-05"), 1)

	require.Equal(t, [3]int64{0, 0, 1}, counts(restore(t, p, "chain", "--match", "id=45", "--dry-run")))
	require.Equal(t, [3]int64{0, 0, 1}, counts(restore(t, p, "chain", "--match", "id=45")))
	require.Equal(t, [3]int64{2, 0, 0}, counts(restore(t, p, "cart", "--match", "id="+p.Text(`SELECT upper(md5('2'))`))), "they share a line")
	p.Exec(`DROP TABLE event_b`)
	require.Contains(t, p.Ebb(1, restoreArgs("event", "--from", "2020-02-01", "--dry-run")...).Stderr, "create partitions for the ages from 2020-")
	require.Contains(t, p.Ebb(1, restoreArgs("event", "--from", "2020-02-01")...).Stderr, "create partitions for the ages from 2020-")
	p.Exec(`CREATE TABLE event_b PARTITION OF event DEFAULT`)
	for _, rule := range []string{"chain", "post", "cart"} {
		require.Zero(t, restore(t, p, rule, "--all", "--dry-run").Conflicts, rule)
		require.Zero(t, restore(t, p, rule, "--all").Conflicts, rule)
	}
	events := restore(t, p, "event", "--all")
	require.Equal(t, before, dump(p, tables...))

	// Equal rows without a key: neither a second restore nor a second removal makes more of them.
	require.Equal(t, [3]int64{0, 46, 0}, counts(restore(t, p, "event", "--all")))
	p.Ebb(0, "hold", "release", events.Hold)
	p.Run(0)
	require.Zero(t, p.Int(`SELECT count(*) FROM event`))
	require.Equal(t, [3]int64{46, 0, 0}, counts(restore(t, p, "event", "--all")))
	require.Equal(t, before, dump(p, tables...))
}

func TestAKilledRestoreCarriesOnWithExactCounts(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, shopSQL, shopPolicy("archive", "", ", pace: {workers: 1}"))
	before := dump(p, "shop.orders", "shop.items")
	p.Run(0)
	gate := p.Gate("INSERT", "shop.items", "NEW.order_id = 1")
	first := p.Start(restoreArgs("orders", "--all")...)
	gate.Await()
	first.Kill()
	gate.Open()
	require.Positive(t, p.Int(`SELECT count(*) FROM shop.orders`))
	// Another queue knows nothing of the workflow, as if Temporal's state were lost too.
	p.Setenv("EBB_TASK_QUEUE", p.Queue+"-later")
	require.Equal(t, [3]int64{300, 0, 0}, counts(restore(t, p, "orders", "--all")))
	require.Equal(t, before, dump(p, "shop.orders", "shop.items"))
	require.EqualValues(t, 1, p.Int(`SELECT count(*) FROM ebb.hold`))
}

func TestRestoreNamesAPartitionKeyThatIsNotTheAge(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, `
		CREATE TABLE log (id serial PRIMARY KEY, at timestamptz) PARTITION BY RANGE (id);
		SELECT setval('log_id_seq', 11);
		CREATE TABLE log_a PARTITION OF log FOR VALUES FROM (0) TO (10);
		CREATE TABLE log_b PARTITION OF log FOR VALUES FROM (10) TO (20);
		INSERT INTO log VALUES (1, '2020-01-01'), (11, now())`, `
archive: {url: archive}
rules: [{name: log, table: log, age: at, keep: 1d, action: archive, partitions: drop}]`)
	p.Run(0)
	require.Contains(t, p.Ebb(1, restoreArgs("log", "--all")...).Stderr, `create partitions of public.log for the values of the column "id"`)
	p.Exec(`CREATE TABLE log_a PARTITION OF log FOR VALUES FROM (0) TO (10)`)
	restore(t, p, "log", "--all")
	require.Equal(t, []string{"1", "11"}, p.Sorted(`SELECT id::text FROM log`))
}
