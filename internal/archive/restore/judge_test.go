package restore

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestAKeyThatWasWidenedOrUsedAgainHidesNoRow(t *testing.T) {
	t.Parallel()
	p := newSite(t, `
		CREATE TABLE widened (id int PRIMARY KEY, at timestamptz, tenant int DEFAULT 1);
		CREATE TABLE grown (id int PRIMARY KEY, at timestamptz);
		CREATE TABLE again (id int PRIMARY KEY, at timestamptz, note text);
		INSERT INTO widened SELECT n, '2020-06-01Z' FROM generate_series(1, 10) n;
		INSERT INTO grown SELECT id, at FROM widened;
		INSERT INTO again SELECT id, at, 'first' FROM widened`, archivetest.RulesFor("widened", "grown", "again"))
	p.Run()
	p.Exec(`
		ALTER TABLE widened DROP CONSTRAINT widened_pkey, ADD PRIMARY KEY (tenant, id);
		ALTER TABLE grown ADD tenant int DEFAULT 1, DROP CONSTRAINT grown_pkey, ADD PRIMARY KEY (tenant, id);
		INSERT INTO widened SELECT n, '2020-06-01Z', 2 FROM generate_series(1, 10) n;
		INSERT INTO grown SELECT id, at + interval '1h', tenant FROM widened;
		INSERT INTO again SELECT id, CASE id WHEN 1 THEN at ELSE '2021-06-01Z' END, 'second' FROM widened`)
	p.Run()
	require.Len(t, p.search(search.Query{Rule: "widened", Match: match("tenant", "1")}), 10)
	for _, table := range []string{"widened", "grown"} {
		p.restore(allOf(table))
		require.Equal(t, []string{"1 10", "2 10"}, p.Sorted(`SELECT tenant || ' ' || count(*) FROM `+table+` GROUP BY tenant`), table)
	}

	for range 2 {
		p.restore(Request{Query: search.Query{Rule: "again"}, Into: "beside"})
		require.EqualValues(t, 20, p.Int(`SELECT count(*) FROM beside.again`))
	}
	first := p.restore(Request{Query: search.Query{Rule: "again", To: moment(t, "2021-01-01")}})
	require.Equal(t, [3]int64{10, 0, 1}, unitCounts(first))
	require.Equal(t, []string{"first 9", "second 1"}, p.Sorted(`SELECT note || ' ' || count(*) FROM again GROUP BY note`))

	// A row that came back and left again is still one row, whatever its age has become.
	p.Exec(`UPDATE again SET at = '2022-01-01Z', note = 'edited' WHERE id = 2`)
	p.Release(first.Hold)
	p.Run()
	require.Equal(t, []string{"second", "edited"}, rootValues(p.search(search.Query{Rule: "again", Match: match("id", "2")}), "note"))
}

func TestKeysCompareByTheirCollation(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	if db.Int(`SELECT count(*) FROM pg_collation WHERE collprovider = 'i'`) == 0 {
		t.Skip("this server was built without ICU, so no collation of its ignores case")
	}
	p := siteOn(t, db, `
		CREATE COLLATION anycase (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
		CREATE TABLE t (code text COLLATE anycase PRIMARY KEY, at timestamptz);
		CREATE TABLE c (t text COLLATE anycase PRIMARY KEY REFERENCES t);
		INSERT INTO t VALUES ('aa', '2020-01-01Z'), ('bb', '2020-01-01Z');
		INSERT INTO c VALUES ('AA'), ('bb')`, archivetest.RulesFor("t, children: [{table: c}]"))
	p.Run()
	require.Equal(t, [3]int64{1, 0, 0}, unitCounts(p.restore(Request{Query: search.Query{Rule: "t", Match: match("code", "Aa")}})))
	require.Equal(t, [][]string{{"(aa)"}, {"(AA)"}}, p.Dump("(SELECT code FROM t)", "c"))
}

func TestADryRunAgreesWithARestoreThatLeavesUnitsOut(t *testing.T) {
	t.Parallel()
	p := newSite(t, archivetest.TenRows+`CREATE TABLE log (id int)`, archivetest.RulesFor("t"))
	p.Run()
	p.Exec(`INSERT INTO t (id, code) VALUES (11, 1)`)
	p.Run()
	p.Exec(`ALTER TABLE t ADD CHECK (id <> 2), ADD UNIQUE (code);
		CREATE FUNCTION log() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO log VALUES (NEW.id); IF NEW.id = 3 THEN NEW.code := 0; END IF; RETURN NEW; END';
		CREATE TRIGGER log BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION log()`)
	require.Equal(t, [3]int64{8, 0, 3}, unitCounts(p.dryRun(allOf("t"))))
	require.Zero(t, p.Int(`SELECT (SELECT count(*) FROM t) + (SELECT count(*) FROM log)`))
	require.Equal(t, [3]int64{8, 0, 3}, unitCounts(p.restore(allOf("t"))))
	require.EqualValues(t, 8, p.Int(`SELECT count(*) FROM t`))
}

func TestRestoreCopesWithChangedColumnsAndReportsConflicts(t *testing.T) {
	t.Parallel()
	p := newSite(t, archivetest.ShopSQL+`
		CREATE TABLE shop.customers (id int PRIMARY KEY);
		INSERT INTO shop.customers SELECT generate_series(0, 9);
		ALTER TABLE shop.orders ADD FOREIGN KEY (customer_id) REFERENCES shop.customers, ADD UNIQUE (note),
			ADD twice bigint GENERATED ALWAYS AS (2 * id) STORED`, archivetest.ShopPolicy("archive", "", ""))
	p.Run()
	p.Exec(`
		ALTER TABLE shop.orders DROP details, ADD aisle text NOT NULL, ALTER customer_id TYPE bigint;
		ALTER TABLE shop.items ADD CONSTRAINT not_three CHECK (order_id <> 3 OR line = 1);
		DELETE FROM shop.customers WHERE id = 9;
		INSERT INTO shop.orders (id, note, aisle) OVERRIDING SYSTEM VALUE VALUES (1, 'live', 'x'), (1000, '=2', 'x')`)
	require.Contains(t, p.failure(allOf("orders")), "give it a default")
	p.Exec(`ALTER TABLE shop.orders ALTER aisle SET DEFAULT 'back'`)

	require.Equal(t, [3]int64{267, 0, 33}, unitCounts(p.dryRun(allOf("orders"))))
	outcome := p.restore(allOf("orders"))
	require.Equal(t, [3]int64{267, 0, 33}, unitCounts(outcome))
	reasons := reasonsOf(outcome)
	for unit, want := range map[string]string{"id=1": "a live row has its key", "id=2": "orders_note_key", "id=3": "not_three", "id=19": "shop.customers lacks"} {
		require.Contains(t, reasons[unit], want)
	}
	require.Contains(t, outcome.Notes[0], `no column "details"`)
	require.Equal(t, []string{"1 live x 0", "4 =4 back 2"},
		p.Texts(`SELECT concat_ws(' ', id, note, aisle, (SELECT count(*) FROM shop.items WHERE order_id = id)) FROM shop.orders WHERE id < 5 ORDER BY id`))
	require.Equal(t, "267 534", p.Text(`SELECT count(DISTINCT id) || ' ' || count(*) FROM shop.orders JOIN shop.items ON order_id = id WHERE twice = 2 * id`))

	after := p.Dump("shop.orders", "shop.items")
	again := p.restore(allOf("orders"))
	require.Equal(t, [3]int64{0, 267, 33}, unitCounts(again))
	require.Empty(t, again.Hold)
	require.Equal(t, after, p.Dump("shop.orders", "shop.items"))
}

func TestRestorePutsTangledUnitsBack(t *testing.T) {
	t.Parallel()
	p := newSite(t, `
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
	before := p.Dump(tables...)
	p.Approve("post", 3)
	p.Approve("cart", 4)
	p.Run()
	require.Equal(t, make([][]string, 5), p.Dump(tables...))

	require.ElementsMatch(t, []string{"1", "3", "4"}, rootValues(p.search(search.Query{Rule: "post"}), "id"), "a young child is no unit")
	carts := p.search(search.Query{Rule: "cart", From: moment(t, "1970-01-01T00:50:00Z"), To: moment(t, "1970-01-01T00:50:01Z")})
	require.Equal(t, []string{"3"}, rootValues(carts, "last_line"))
	require.Len(t, carts[0].Children, 1, "two paths reach one row")
	require.Len(t, p.search(search.Query{Rule: "event", From: moment(t, "2020-02-04T23:30:00Z"), To: moment(t, "2020-02-05")}), 1)

	require.Equal(t, [3]int64{0, 0, 1}, unitCounts(p.dryRun(Request{Query: search.Query{Rule: "chain", Match: match("id", "45")}})))
	require.Equal(t, [3]int64{0, 0, 1}, unitCounts(p.restore(Request{Query: search.Query{Rule: "chain", Match: match("id", "45")}})))
	require.Equal(t, [3]int64{2, 0, 0}, unitCounts(p.restore(Request{Query: search.Query{Rule: "cart", Match: match("id", p.Text(`SELECT upper(md5('2'))`))}})), "they share a line")
	p.Exec(`DROP TABLE event_b`)
	require.Contains(t, p.dryRunFailure(Request{Query: search.Query{Rule: "event", From: moment(t, "2020-02-01")}}), "create partitions for the ages from 2020-")
	require.Contains(t, p.failure(Request{Query: search.Query{Rule: "event", From: moment(t, "2020-02-01")}}), "create partitions for the ages from 2020-")
	p.Exec(`CREATE TABLE event_b PARTITION OF event DEFAULT`)
	for _, rule := range []string{"chain", "post", "cart"} {
		require.Zero(t, p.dryRun(allOf(rule)).Conflicts, rule)
		require.Zero(t, p.restore(allOf(rule)).Conflicts, rule)
	}
	events := p.restore(allOf("event"))
	require.Equal(t, before, p.Dump(tables...))

	// Equal rows without a key: neither a second restore nor a second removal makes more of them.
	require.Equal(t, [3]int64{0, 46, 0}, unitCounts(p.restore(allOf("event"))))
	p.Release(events.Hold)
	p.Run()
	require.Zero(t, p.Int(`SELECT count(*) FROM event`))
	require.Equal(t, [3]int64{46, 0, 0}, unitCounts(p.restore(allOf("event"))))
	require.Equal(t, before, p.Dump(tables...))
}

func TestRestoreNamesAPartitionKeyThatIsNotTheAge(t *testing.T) {
	t.Parallel()
	p := newSite(t, `
		CREATE TABLE log (id serial PRIMARY KEY, at timestamptz) PARTITION BY RANGE (id);
		SELECT setval('log_id_seq', 11);
		CREATE TABLE log_a PARTITION OF log FOR VALUES FROM (0) TO (10);
		CREATE TABLE log_b PARTITION OF log FOR VALUES FROM (10) TO (20);
		INSERT INTO log VALUES (1, '2020-01-01'), (11, now())`, `
archive: {url: archive}
rules: [{name: log, table: log, age: at, keep: 1d, action: archive, partitions: drop}]`)
	p.Run()
	p.WritePolicy("archive: {url: archive}\nrules: [{name: log, table: log, age: at, keep: 1d, action: archive}]")
	require.Contains(t, p.failure(allOf("log")), `create partitions of public.log for the values of the column "id"`)
	p.Exec(`CREATE TABLE log_a PARTITION OF log FOR VALUES FROM (0) TO (10)`)
	p.restore(allOf("log"))
	require.Equal(t, []string{"1", "11"}, p.Sorted(`SELECT id::text FROM log`))
}

func TestUnitsOfCascadesAndPolymorphicChildrenComeBackOneByOne(t *testing.T) {
	t.Parallel()
	p := newSite(t, `
		CREATE TABLE posts (id bigint PRIMARY KEY, n int, previous bigint REFERENCES posts ON DELETE SET NULL);
		CREATE TABLE comments (id bigint PRIMARY KEY, post bigint REFERENCES posts ON DELETE CASCADE);
		CREATE TABLE likes (comment bigint REFERENCES comments ON DELETE CASCADE);
		CREATE TABLE files (name text PRIMARY KEY, owner_type text, owner_id bigint);
		INSERT INTO posts SELECT n::bigint << 52, n FROM generate_series(1, 2) n;
		INSERT INTO posts SELECT n::bigint << 52, n, nullif(n - 1, 2)::bigint << 52 FROM generate_series(3, 90) n;
		INSERT INTO comments VALUES (1::bigint << 52, 2::bigint << 52), (2::bigint << 52, 1::bigint << 52);
		INSERT INTO likes SELECT id FROM comments;
		INSERT INTO files SELECT kind || n, kind, n::bigint << 52 FROM generate_series(1, 2) n, unnest('{Post,Comment,User}'::text[]) kind;
		CREATE TABLE orphans AS SELECT 1 AS id`, `
archive: {url: archive}
pace: {batch_rows: 30}
rules:
  - name: posts
    table: posts
    age: id
    age_unit: snowflake
    age_epoch: 2015-01-01
    keep: 1d
    action: archive
    cascade: true
    unlink: posts
    children:
      - {table: files, join: {owner_id: id}, where: owner_type = 'Post'}
      - {table: comments, children: [{table: files, join: {owner_id: id}, where: owner_type = 'Comment'}]}
  - {name: orphans, table: orphans, keep: 0, where: id = 1, action: archive}
`)
	p.Approve("posts", 90)
	p.Run()
	require.Zero(t, p.Int(`SELECT (SELECT count(*) FROM posts) + (SELECT count(*) FROM orphans)`))
	require.Equal(t, []string{"User1", "User2"}, p.Sorted(`SELECT name FROM files`))
	p.RequireTidyArchive()

	p.Exec(`ALTER TABLE files RENAME owner_type TO kind`)
	p.WritePolicy("archive: {url: archive}\nrules: [{name: orphans, table: orphans, keep: 0, where: id = 1, action: archive}]")
	p.restore(Request{Query: search.Query{Rule: "posts", Match: match("id", "4503599627370496")}})
	require.Equal(t, []string{"Comment2", "Post1", "User1", "User2"}, p.Sorted(`SELECT name FROM files`))
	require.EqualValues(t, 1, p.Int(`SELECT count(*) FROM likes`))

	p.restore(allOf("posts"))
	p.restore(allOf("orphans"))
	require.Equal(t, "90 6 1", p.Text(`SELECT concat_ws(' ', count(*), (SELECT count(*) FROM files), (SELECT count(*) FROM orphans)) FROM posts`))
}
