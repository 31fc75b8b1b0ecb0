// Package erase_test erases people as a user would, and then looks for them with none of ebb's code.
package erase_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/job"
)

func TestMain(m *testing.M) { ebbtest.Main(m) }

// marker is in the ID of the person to erase, and in each value that must go with them.
const marker = "MARKER"

// person would do harm as SQL, as JSON or as an array.
const person = marker + `'); --"\,{é}`

const key = "0123456789abcdef0123456789abcdef"

// shopSQL has six customers. Of the 60 rows of each table, the first 40 are old. Notes have no foreign key, and are old
// by their own age: some are archived while their order is live, and some the other way round.
const shopSQL = `
	CREATE TABLE customers (id text PRIMARY KEY, n int);
	CREATE TABLE orders (id int PRIMARY KEY, customer_id text REFERENCES customers, at timestamptz);
	CREATE TABLE items (order_id int REFERENCES orders, line int, gift_for text, scan oid, PRIMARY KEY (order_id, line));
	CREATE TABLE notes (order_id int, body text, at timestamptz);
	CREATE TABLE invoices (id int PRIMARY KEY, customer_id text, name text, loud text GENERATED ALWAYS AS (upper(name)) STORED, total numeric(8, 2), at timestamptz);
	CREATE TABLE events (payload jsonb, at timestamptz);
	CREATE TABLE threads (id int PRIMARY KEY, at timestamptz);
	CREATE TABLE comments (thread_id int REFERENCES threads, author text);
	CREATE TABLE journal (account text, at timestamptz);
	INSERT INTO customers SELECT CASE n WHEN 0 THEN $p$` + person + `$p$ ELSE 'c' || n END, n FROM generate_series(0, 5) n;
	CREATE TEMP TABLE seed AS SELECT i, id AS who, CASE WHEN i <= 40 THEN timestamptz '2020-01-01Z' ELSE '2999-01-01Z' END + i * interval '1h' AS at
		FROM generate_series(1, 60) i JOIN customers ON n = i % 6 ORDER BY i;
	INSERT INTO orders SELECT * FROM seed;
	INSERT INTO items SELECT i, line, who, CASE WHEN line = 1 THEN lo_from_bytea(0, convert_to(who, 'UTF8')) END FROM seed, generate_series(1, 2) line;
	CREATE FUNCTION unlink_scan() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM lo_unlink(OLD.scan); RETURN NULL; END';
	CREATE CONSTRAINT TRIGGER unlink_scan AFTER DELETE ON items INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION unlink_scan();
	INSERT INTO notes SELECT i, who, CASE WHEN i % 12 = 0 THEN timestamptz '2020-01-01Z' ELSE '2999-01-01Z' END FROM seed;
	INSERT INTO invoices (id, customer_id, name, total, at) SELECT i, who, 'Mx ' || who, i, at FROM seed;
	INSERT INTO events SELECT jsonb_build_object('customer', who), at FROM seed;
	INSERT INTO threads SELECT i, at FROM seed;
	INSERT INTO comments SELECT i, who FROM seed UNION ALL SELECT i, 'c1' FROM seed;
	INSERT INTO journal SELECT lower(who), at FROM seed`

var archiveRules = []string{"orders", "notes", "invoices", "events", "threads", "journal"}

func shopPolicy(url string) string {
	return fmt.Sprintf(`
archive: {url: '%s'}
pace: {workers: 1}
rules:
  - {name: orders, table: orders, age: at, keep: 1d, action: archive, children: [{table: items}], search: {customer: customer_id}, pace: {batch_rows: 6}}
  - {name: notes, table: notes, age: at, keep: 1d, action: archive}
  - {name: invoices, table: invoices, age: at, keep: 1d, action: archive, search: {name: lower(name) || name, total: total}}
  - {name: events, table: events, age: at, keep: 1d, action: archive}
  - {name: threads, table: threads, age: at, keep: 1d, action: archive, children: [{table: comments}]}
  - {name: journal, table: journal, age: at, keep: 1d, action: archive}
subjects:
  customer:
    - {table: customers, by: id, erase: delete}
    - {table: orders, by: customer_id, erase: delete, children: [{table: items}, {table: notes, join: {order_id: id}}]}
    - {table: invoices, by: customer_id, erase: redact, set: {customer_id: null, name: {sql: "'removed'"}}}
    - {table: events, by: {sql: "payload->>'customer'"}, erase: delete}
    - {table: comments, by: author, erase: delete}
    - {table: journal, by: {sql: "replace(account, 'marker', upper('marker'))"}, erase: retain, reason: tax law}`, url)
}

func newShop(t *testing.T, url string) *ebbtest.Project {
	p := ebbtest.New(t, shopSQL, shopPolicy(url))
	p.Setenv("EBB_KEY", key)
	return p
}

// everyoneElse is what each table should hold once the person is erased, and all that is archived is back.
var everyoneElse = map[string]string{
	"customers": "TABLE customers EXCEPT SELECT * FROM customers WHERE n = 0",
	"orders":    "SELECT * FROM orders WHERE id % 6 > 0",
	"items":     "SELECT order_id, line, gift_for, lo_get(scan) FROM items WHERE order_id % 6 > 0",
	"notes":     "SELECT * FROM notes WHERE order_id % 6 > 0",
	"invoices":  "SELECT * FROM invoices WHERE id % 6 > 0 UNION ALL SELECT id, NULL, 'removed', 'REMOVED', total, at FROM invoices WHERE id % 6 = 0",
	"events":    "SELECT * FROM events WHERE payload->>'customer' LIKE 'c_'",
	"threads":   "TABLE threads",
	"comments":  "SELECT * FROM comments WHERE author LIKE 'c_'",
	"journal":   "TABLE journal",
}

func rowsOf(p *ebbtest.Project, query string) []string {
	return p.Sorted("SELECT found::text FROM (" + query + ") AS found")
}

// expectErased reads from an untouched shop what it should come to.
func expectErased(p *ebbtest.Project) map[string][]string {
	want := map[string][]string{}
	for table, query := range everyoneElse {
		want[table] = rowsOf(p, query)
	}
	return want
}

func requireRestoresTo(t *testing.T, p *ebbtest.Project, want map[string][]string) {
	t.Helper()
	p.Ebb(0, "archive", "verify")
	for _, rule := range archiveRules {
		p.Ebb(0, "restore", "--with-worker", "--rule", rule, "--all")
	}
	for table, rows := range want {
		query := "TABLE " + table
		if table == "items" {
			query = "SELECT order_id, line, gift_for, lo_get(scan) FROM items"
		}
		require.Equal(t, rows, rowsOf(p, query), table)
	}
}

func eraseArgs(more ...string) []string {
	return append([]string{"erase", "customer", person, "--with-worker", "--json"}, more...)
}

func erase(t *testing.T, p *ebbtest.Project, status int, more ...string) job.ErasureReport {
	t.Helper()
	return ebbtest.Decode[job.ErasureReport](t, p.Ebb(status, eraseArgs(more...)...))
}

func erasures(t *testing.T, p *ebbtest.Project) []job.ErasureReport {
	t.Helper()
	return ebbtest.Decode[struct{ Erasures []job.ErasureReport }](t, p.Ebb(0, "erasures", "--json")).Erasures
}

// wholeErasure is the report's tables where nothing was deferred, and the rules have run before.
var wholeErasure = []job.ErasedTable{
	{Table: "public.customers", Live: job.ErasedRows{Deleted: 1}},
	{Table: "public.orders", Live: job.ErasedRows{Deleted: 4}, Archived: job.ErasedRows{Deleted: 6}},
	{Table: "public.items", Live: job.ErasedRows{Deleted: 8}, Archived: job.ErasedRows{Deleted: 12}},
	{Table: "public.notes", Live: job.ErasedRows{Deleted: 5}, Archived: job.ErasedRows{Deleted: 5}},
	{Table: "public.invoices", Live: job.ErasedRows{Redacted: 4}, Archived: job.ErasedRows{Redacted: 6}},
	{Table: "public.events", Live: job.ErasedRows{Deleted: 4}, Archived: job.ErasedRows{Deleted: 6}},
	{Table: "public.comments", Live: job.ErasedRows{Deleted: 4}, Archived: job.ErasedRows{Deleted: 6}},
	{Table: "public.journal", Live: job.ErasedRows{Retained: 4}, Archived: job.ErasedRows{Retained: 6}, Reason: "tax law"},
}
