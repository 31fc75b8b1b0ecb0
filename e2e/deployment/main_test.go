// Package deployment_test runs ebb where users put it: behind a pooler, under a publication, in a
// shell, and on what an earlier release has left.
package deployment_test

import (
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { ebbtest.Main(m) }

// shopSQL has 300 orders with two items each, and 300 events. The first 200 of each are old.
// An order has a column for each of the archive's encodings. The fixtures hold these very rows.
const shopSQL = `
	CREATE TABLE orders (id bigint PRIMARY KEY, at timestamptz, customer int, small smallint, paid boolean, weight real, score float8,
		total numeric(10,2), token uuid, scan bytea, day date, hour time, local timestamp, note text, details jsonb, tags text[]);
	CREATE INDEX ON orders (at);
	CREATE TABLE items (order_id bigint REFERENCES orders, line int, price numeric, PRIMARY KEY (order_id, line));
	CREATE TABLE events (id int PRIMARY KEY, at timestamptz);
	CREATE INDEX ON events (at);
	INSERT INTO events SELECT n, CASE WHEN n <= 200 THEN timestamptz '2020-01-01Z' ELSE '2999-01-01Z' END + n * interval '1 min'
		FROM generate_series(1, 300) n;
	INSERT INTO orders SELECT id, at, id % 10, -id, id % 2 = 0, id / 8.0, id / 3.0, id * 1.01, md5(id::text)::uuid, int4send(id),
		date '1969-12-01' + id, time '12:00:00.000001' + id * interval '1 s', timestamp '1969-12-31 23:00' + id * interval '1 min',
		CASE id % 3 WHEN 0 THEN NULL WHEN 1 THEN '' ELSE E'tab\t\\N é' END, jsonb_build_object('coupon', 'C' || id), ARRAY['a,b', NULL]
		FROM events ORDER BY id;
	UPDATE orders SET score = 'NaN', day = 'infinity', local = '-infinity' WHERE id = 2;
	INSERT INTO items SELECT id, line, line * 1.50 FROM orders, generate_series(1, 2) line ORDER BY 1, 2;`

const shopPolicy = `
archive: {url: archive}
pace: {batch_rows: 30, workers: 1}
rules:
  - {name: orders, table: orders, age: at, keep: 90d, action: archive, children: [{table: items}], search: {customer: customer}}
  - {name: events, table: events, age: at, keep: 90d, action: delete, maintain: [vacuum, reindex]}
`

// backlogSQL has a table to switch and one with a partition to drop, each with ten young rows.
const backlogSQL = `
	CREATE TABLE logs (id int PRIMARY KEY, at timestamptz);
	INSERT INTO logs SELECT n, CASE WHEN n > 10 THEN timestamptz '2020-01-01Z' ELSE '2999-01-01Z' END FROM generate_series(1, 2000) n;
	CREATE TABLE readings (id int, at timestamptz, PRIMARY KEY (id, at)) PARTITION BY RANGE (at);
	CREATE TABLE readings_old PARTITION OF readings FOR VALUES FROM ('2020-01-01Z') TO ('2021-01-01Z');
	CREATE TABLE readings_new PARTITION OF readings FOR VALUES FROM ('2021-01-01Z') TO (MAXVALUE);
	INSERT INTO readings SELECT * FROM logs WHERE id <= 100;
	ANALYZE;`

// backlogRules go on from shopPolicy.
const backlogRules = `  - {name: logs, table: logs, age: at, keep: 90d, action: delete, switch: {above: 60%}}
  - {name: readings, table: readings, age: at, keep: 90d, action: delete, partitions: drop}
`

const storesPolicy = `
stores:
  messages: {keep_async: 1d, keep_history: 30d}
  calls: {clients: {shop: {keep_responses: 2h, keep_ids: 1d}}}
  stage: {model: stage.yaml}
`

// addStores creates the tables of storesPolicy, and those of the staging example.
func addStores(t *testing.T, p *ebbtest.Project) {
	p.Exec(read(t, "../../examples/stage/schema.sql"))
	migrateStores(t, p)
}

func migrateStores(t *testing.T, p *ebbtest.Project) {
	require.NoError(t, os.WriteFile(p.Path("stage.yaml"), []byte(read(t, "../../examples/stage/stage.yaml")), 0o600))
	for _, store := range []string{"messages", "calls", "stage"} {
		p.Ebb(0, "migrate", "--store", store)
	}
}

// useStores gives the message store and a staging pool some work. It needs a worker.
func useStores(t *testing.T, p *ebbtest.Project) {
	p.StartWithInput(`{"id": "4711", "interface": "orders", "qos": "EO", "payload": "<order/>"}`, "messages", "send").Wait(0)
	p.Ebb(0, "messages", "complete", "4711")
	p.Ebb(0, "messages", "cancel", "--errors")
	p.StartWithInput(read(t, "../../examples/stage/idocs/1-materials.xml"), "stage", "load", "--pool", "main").Wait(0)
	p.Ebb(0, "stage", "compose", "--pool", "main")
	p.Ebb(0, "stage", "publish", "--pool", "main")
	require.Positive(t, p.Int("SELECT count(*) FROM product"))
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

// shopRows lists the rows of shopSQL's tables for which a condition on the order's or the event's id holds.
func shopRows(db *pgtest.DB, condition string) []string {
	return db.Texts(`SELECT line FROM (
		SELECT id, 'order ' || o::text AS line FROM orders o UNION ALL SELECT order_id, 'item ' || i::text FROM items i
		UNION ALL SELECT id, 'event ' || e::text FROM events e) rows WHERE ` + condition + ` ORDER BY line COLLATE "C"`)
}

// unportable matches comments, psql's commands, empty lines and a setting that PostgreSQL 14 lacks.
var unportable = regexp.MustCompile(`(?m)^(--.*|\\(un)?restrict .*|SET transaction_timeout.*|)\n`)

// dump returns a database as SQL that load can run.
func dump(t *testing.T, db *pgtest.DB, option string) string {
	out, err := exec.CommandContext(t.Context(), pgtest.Program(t, "pg_dump"), "--no-owner", "--no-privileges", "--no-publications", option, db.URL).Output()
	require.NoError(t, err)
	return unportable.ReplaceAllString(string(out), "")
}

// load runs a dump on a connection of its own, since a dump changes the session's settings.
func load(t *testing.T, db *pgtest.DB, sql string) {
	tx := db.Begin()
	_, err := tx.Exec(t.Context(), sql)
	require.NoError(t, err)
	require.NoError(t, tx.Commit(t.Context()))
}
