package erase

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

const ordersAndNotes = `
	CREATE TABLE orders (id int PRIMARY KEY, who int, note text, at timestamptz DEFAULT '2020-01-01Z');
	CREATE TABLE notes (of int PRIMARY KEY REFERENCES orders, body text);
	INSERT INTO orders SELECT n, n, 'note ' || n FROM generate_series(1, 3) n; INSERT INTO notes SELECT id, 'body ' || id FROM orders;`

const deleteOrders = "{table: orders, by: who, erase: delete, children: [{table: notes}]}"

func TestMovedRowsStayFindableUntilTheirChildrenAreListed(t *testing.T) {
	s := newSite(t, ordersAndNotes, old("orders", "move, to: cold, children: [{table: notes}]"), deleteOrders, "{table: cold.orders, by: who, erase: delete}")
	s.Run()
	require.Contains(t, s.gaps(), "cold.notes")
	s.waitsFor("cold.notes has children of the rows of cold.orders", "2")
	s.subject(deleteOrders, "{table: cold.orders, by: who, erase: delete, children: [{table: cold.notes, join: {of: id}}]}")
	require.Equal(t, "[]", s.gaps())
	require.Empty(t, s.carryOn())
	s.has("SELECT of FROM cold.notes", "1", "3")
}

func TestARulesChildrenWithNoKeyKeepTheirParent(t *testing.T) {
	s := newSite(t, ordersAndNotes+"ALTER TABLE notes DROP CONSTRAINT notes_of_fkey", old("orders", "delete, children: [{table: notes, join: {of: id}}]"), "{table: orders, by: who, erase: delete}")
	require.Contains(t, s.gaps(), "public.notes (of) refers to public.orders")
	s.waitsFor("rows of public.notes refer to rows of public.orders", "2")
	s.subject("{table: orders, by: who, erase: delete, children: [{table: notes, join: {of: id}}]}")
	require.Empty(t, s.carryOn())
	s.has("SELECT of FROM notes", "1", "3")
}

func TestTombstonesAndRestoredTablesAreWaitedForWhereTheyMayHaveThePerson(t *testing.T) {
	const orders = "{table: orders, by: who, erase: delete}"
	s := newSite(t, ordersAndNotes+"DROP TABLE notes; CREATE TABLE gone (who int); CREATE SCHEMA recovered; CREATE TABLE recovered.orders AS SELECT * FROM orders WHERE id = 1",
		old("orders", "delete, where: id = 3, tombstone: {table: gone, columns: {who: who}}"), orders)
	s.Run()
	s.Exec(`INSERT INTO ebb.restore (request, started_by, status) VALUES ('{"into": "recovered"}', 'a test', 'completed')`)
	s.waitsFor("public.gone has what rule orders keeps", "3")
	s.subject(orders, "{table: gone, by: who, erase: delete}")
	require.Empty(t, s.carryOn())
	s.has("TABLE gone")
	s.waitsFor("recovered.orders has rows of public.orders that a restore put there", "1")
	s.completes("2")
	s.subject(orders, "{table: gone, by: who, erase: delete}", "{table: recovered.orders, erase: retain, reason: a court has asked for it}")
	require.Empty(t, s.carryOn())
}

func TestWhatATriggerWritesDuringTheErasureIsAccountedFor(t *testing.T) {
	s := newSite(t, usersSQL+`CREATE TABLE trail (old jsonb);
		CREATE FUNCTION copy_old() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO trail VALUES (to_jsonb(old)); RETURN NULL; END $$;
		CREATE TRIGGER copy_old AFTER DELETE ON users FOR EACH ROW EXECUTE FUNCTION copy_old()`, "", deleteUser)
	require.Contains(t, s.gaps(), "public.trail may get rows from a trigger")
	s.waitsFor("public.trail got rows from a trigger", "1")
	s.subject(`{table: trail, by: {sql: "old->>'id'"}, erase: delete}`, deleteUser)
	require.Empty(t, s.carryOn())
	require.Equal(t, job.StatusCompleted, s.scene().erase("2").Status)
	s.has("TABLE trail")
}

func TestAMaterializedViewIsWaitedForUntilItIsRefreshed(t *testing.T) {
	s := newSite(t, usersSQL+`CREATE VIEW names AS SELECT name FROM users; CREATE MATERIALIZED VIEW directory AS TABLE names;
		CREATE MATERIALIZED VIEW daily AS SELECT at, count(*) FROM users GROUP BY 1`, "", deleteUser)
	require.NotContains(t, s.gaps(), "daily")
	s.waitsFor("public.directory is a materialized view of public.users", "2")
	require.Contains(t, s.carryOn(), "REFRESH MATERIALIZED VIEW public.directory")
	s.Exec("REFRESH MATERIALIZED VIEW directory")
	require.Empty(t, s.carryOn())
}

func TestLargeObjectsGoUnlessAnotherRowNamesThem(t *testing.T) {
	s := newSite(t, `CREATE TABLE scans (who int, scan oid, at timestamptz DEFAULT now());
		SELECT lo_from_bytea(n::oid, 'passport') FROM generate_series(90001, 90004) n;
		INSERT INTO scans VALUES (1, 90001), (1, 90002), (2, 90002), (2, 90004); INSERT INTO scans VALUES (1, 90003, '2020-01-01Z')`, old("scans", "archive"), "{table: scans, by: who, erase: delete}")
	s.Run()
	s.completes("1")
	s.has("SELECT oid FROM pg_largeobject_metadata", "90002", "90004")
}

func TestAnotherPolicysArchiveIsWaitedFor(t *testing.T) {
	s := newSite(t, ordersAndNotes, old("orders", "archive, children: [{table: notes}]"), deleteOrders)
	s.Run()
	elsewhere := "archive: {url: other}\nsubjects: {person: [" + deleteOrders + "]}"
	s.WritePolicy(elsewhere)
	s.waitsFor("which this policy does not name", "2")
	s.subject(deleteOrders)
	require.Empty(t, s.carryOn())
	require.Equal(t, []string{"1", "3"}, s.Archived("public.notes", "of"))
}

func TestSearchFieldsLoseWhatTheyWereMadeOf(t *testing.T) {
	s := newSite(t, ordersAndNotes, old("orders", `archive, children: [{table: notes}], search: {said: "(select body from notes where of = orders.id)", own: note}`),
		"{table: notes, by: of, erase: delete}")
	s.Run()
	s.completes("2")
	require.Equal(t, []string{"body 1|note 1", "-|note 2", "body 3|note 3"},
		pgtest.DuckDB(t, fmt.Sprintf("SELECT coalesce(said, '-'), own FROM read_parquet('%s/**/*.search') ORDER BY own", s.Policy.Archive.URL)))
}

func TestDroppedAndDerivedColumnsInTheArchive(t *testing.T) {
	s := newSite(t, usersSQL+`ALTER TABLE users ADD phone text DEFAULT '555', ADD plan text DEFAULT 'gold', ADD folded text, ADD code text;
		CREATE FUNCTION fold() RETURNS trigger LANGUAGE plpgsql AS $$ DECLARE plain text; BEGIN
			plain := lower(new.email); new.folded = plain; IF new.code IS NULL THEN new.code := 'c' || new.id; END IF; RETURN new; END $$;
		CREATE TRIGGER fold BEFORE UPDATE ON users FOR EACH ROW EXECUTE FUNCTION fold(); UPDATE users SET id = id`, old("users", "archive"), scrubUser+"}")
	s.Run()
	s.Exec("ALTER TABLE users DROP phone, DROP plan")
	s.waitsFor(`have the column "phone", which the table has lost`, "2")
	s.subject(scrubUser + ", dropped_columns: {phone: erase, plan: keep}}")
	require.Empty(t, s.carryOn())
	require.Equal(t, []string{"1|555|gold|a@x.test|c1", "2|-|gold|-|c2", "3|555|gold|c@x.test|c3"}, s.Archived("public.users", "id, coalesce(phone, '-'), plan, coalesce(folded, '-'), code"))
}

func TestAnEndedHoldForgetsWhomItNamed(t *testing.T) {
	s := newSite(t, usersSQL, "", "{table: users, by: email, erase: delete}")
	s.Hold("one", "users", "email = 'b@x.test'")
	s.Hold("other", "users", "email = 'bob@x.test'")
	s.Release("one")
	s.Release("other")
	s.completes("b@x.test")
	s.has("SELECT name, condition FROM ebb.hold", "one|false", "other|email = 'bob@x.test'")
	require.Zero(t, s.Int("SELECT count(*) FROM ebb.event WHERE detail::text LIKE '%@x.test%'"))
}

func TestWhatTheOriginalComputesFromARedactedColumnGoesFromItsCopyToo(t *testing.T) {
	entry := func(table string) string { return "{table: " + table + ", by: who, erase: redact, set: {note: null}" }
	s := newSite(t, `CREATE TABLE bills (who int, note text, loud text GENERATED ALWAYS AS (upper(note)) STORED); INSERT INTO bills VALUES (1, 'ann'), (2, 'bob');
		CREATE SCHEMA recovered; CREATE TABLE recovered.bills AS TABLE bills; CREATE SCHEMA unrelated; CREATE TABLE unrelated.bills AS TABLE bills`,
		"", entry("bills")+", omit: [note]}", entry("recovered.bills")+"}", entry("unrelated.bills")+"}")
	s.Exec(`INSERT INTO ebb.restore (request, started_by, status) VALUES ('{"into": "recovered"}', 'a test', 'completed')`)
	s.exports("1", `public.bills {"who":1}`, `recovered.bills {"who":1}`, `unrelated.bills {"who":1}`)
	s.completes("1")
	s.has("TABLE recovered.bills", "1||", "2|bob|BOB")
	s.has("TABLE unrelated.bills", "1||ANN", "2|bob|BOB")
}

func TestATenantsRequestLeavesTheCopiesOfOtherTenants(t *testing.T) {
	var sql string
	entries := []string{"{table: o, schemas: t_*, by: who, erase: delete}"}
	for _, tenant := range []string{"t_a", "t_b", "t_c"} {
		sql += fmt.Sprintf("CREATE SCHEMA %s; CREATE TABLE %[1]s.o AS SELECT 1 AS who, timestamptz '2020-01-01Z' AS at;", tenant)
		entries = append(entries, "{table: old_"+tenant+".o, by: who, erase: delete}")
	}
	s := newSite(t, sql+"CREATE SCHEMA old_t_a; CREATE SCHEMA old_t_b; CREATE SCHEMA old_t_c;"+strings.ReplaceAll(
		"CREATE TABLE old_t_a.o @; CREATE TABLE old_t_b.o @; CREATE TABLE old_t_c.o @", "@", "(LIKE t_a.o)"),
		"{name: o, table: o, schemas: t_*, age: at, keep: 1d, action: move, to: old_*}", entries...)
	s.Run()
	s.Exec("DROP SCHEMA t_c CASCADE; SELECT ebb.request_erasure('person.t_a', '1')")
	require.Empty(t, s.serve())
	require.Equal(t, "0 1 1", s.Text("SELECT concat_ws(' ', (SELECT count(*) FROM old_t_a.o), (SELECT count(*) FROM old_t_b.o), (SELECT count(*) FROM old_t_c.o))"),
		"another tenant's rows are gone")

	s.Exec(`COMMENT ON TABLE old_t_b.o IS 'ebb copies rows here from "t_a"."o"'; SELECT ebb.request_erasure('person.t_a', '1', 'mixed')`)
	s.serve()
	require.Contains(t, s.Text("SELECT detail FROM ebb.erasure_requests WHERE reference = 'mixed'"), "old_t_b.o has rows of the tenants t_a, t_b")
	s.has("SELECT who FROM old_t_b.o", "1")

	s.Exec("CREATE SCHEMA t_c; CREATE TABLE t_c.o (LIKE t_a.o); SELECT ebb.request_erasure('person.t_c', '1', 'remade')")
	s.serve()
	require.EqualValues(t, 1, s.Int("SELECT count(*) FROM old_t_c.o"), "an earlier tenant's rows are gone")
	require.Contains(t, s.Text("SELECT detail FROM ebb.erasure_requests WHERE reference = 'remade'"), "old_t_c.o has rows of the tenants an earlier t_c, t_c")
}
