package purge

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/job"
)

const (
	shop = `
		CREATE TABLE orders (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, at timestamptz, net numeric, gross numeric GENERATED ALWAYS AS (2 * net) STORED);
		CREATE TABLE items (id int PRIMARY KEY, order_id int REFERENCES orders);
		INSERT INTO orders (at, net) SELECT CASE WHEN n < 300 THEN '2001-01-01Z' ELSE now() END, n FROM generate_series(1, 300) n;
		INSERT INTO items SELECT id, id FROM orders;
		CREATE TABLE before AS TABLE orders;`
	moveOrders = "{name: a, table: orders, age: at, keep: 1d, action: move, to: cold, children: [{table: items}]}"
)

func TestAMovedUnitIsInOneOfTheTwoSchemas(t *testing.T) {
	s := newSite(t, shop)
	s.hold("items", "id = 5")
	assert.EqualValues(t, 298, s.run(moveOrders).Tables[1].Moved)
	assert.Equal(t, []string{"5 300", "5 300"}, []string{s.ids("orders"), s.ids("items")})
	assert.Equal(t, s.Texts(`SELECT b::text FROM before b ORDER BY 1`), s.Texts(`SELECT o::text FROM (TABLE orders UNION ALL TABLE cold.orders) o ORDER BY 1`))
	assert.EqualValues(t, 298, s.Int(`SELECT count(*) FROM cold.items`))

	s.Exec(`ALTER TABLE orders ADD note text`)
	_, err := s.try(moveOrders)
	require.ErrorContains(t, err, `ALTER TABLE cold.orders ADD "note" text`)
}

func TestAUnitThatCannotBeWrittenStays(t *testing.T) {
	s := newSite(t, shop+`
		CREATE SCHEMA cold;
		CREATE TABLE cold.items (id int PRIMARY KEY CHECK (id NOT IN (100, 101)), order_id int);
		INSERT INTO cold.items VALUES (7, -1)`)
	report, err := s.try(moveOrders)
	require.NoError(t, err)
	assert.Equal(t, job.StatusUnfinished, report.Status)
	assert.Equal(t, job.Kept{Rejected: 3}, report.Kept)
	assert.Equal(t, []string{"7 100 101 300", "7 100 101 300"}, []string{s.ids("orders"), s.ids("items")})
	assert.EqualValues(t, 296, s.Int(`SELECT count(*) FROM cold.orders JOIN cold.items ON order_id = orders.id`))
	assert.Contains(t, report.Notes[0], "items_id_check")
}

func TestATargetThatSwallowsRowsFailsTheRule(t *testing.T) {
	s := newSite(t, shop+`
		CREATE SCHEMA cold;
		CREATE TABLE cold.items (LIKE items);
		CREATE FUNCTION swallow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
		CREATE TRIGGER swallow BEFORE INSERT ON cold.items FOR EACH ROW EXECUTE FUNCTION swallow()`)
	_, err := s.try(moveOrders)
	require.ErrorContains(t, err, "cold.items took 0")
	assert.EqualValues(t, 300, s.Int(`SELECT count(*) FROM items`))
}

func TestLoggedRowsDoNotMoveToAnUnloggedTable(t *testing.T) {
	s := newSite(t, shop+`
		CREATE SCHEMA cold;
		CREATE TABLE cold.items (LIKE items) PARTITION BY RANGE (id);
		CREATE UNLOGGED TABLE cold.rest PARTITION OF cold.items DEFAULT`)
	_, err := s.try(moveOrders)
	require.ErrorContains(t, err, "ALTER TABLE cold.rest SET LOGGED")
	assert.EqualValues(t, 300, s.Int(`SELECT count(*) FROM items`))

	s.Exec(`ALTER TABLE items SET UNLOGGED`)
	s.run(moveOrders)
	assert.EqualValues(t, 299, s.Int(`SELECT count(*) FROM cold.items`))
}

func TestADeleteRuleLeavesTheChildrenOfAMoveRule(t *testing.T) {
	s := newSite(t, shop)
	s.run("{name: b, table: items, keep: 0, where: 'true', action: delete}, " + moveOrders)
	assert.EqualValues(t, 300, s.Int(`SELECT count(*) FROM items`))
}

const (
	logins = `
		CREATE TABLE people (id int PRIMARY KEY);
		CREATE TABLE logins (id int PRIMARY KEY, at timestamptz, ip inet, agent varchar(40), email text UNIQUE, name text NOT NULL DEFAULT 'n',
			extra json, person int REFERENCES people, vip bool DEFAULT false, CONSTRAINT known CHECK (id <> 250 OR extra IS NOT NULL));
		CREATE TABLE notes (login int REFERENCES logins);`
	someLogins = `
		INSERT INTO logins (id, at, ip, agent, email, extra)
		SELECT n, CASE WHEN n < 300 THEN '2001-01-01Z' ELSE now() END, '10.1.2.3', 'curl', n || '@example.com', '{}' FROM generate_series(1, 300) n;
		INSERT INTO notes SELECT id FROM logins;`
	redactLogins = "{name: a, table: logins, age: at, keep: 1d, action: redact, "
)

func TestARedactionKeepsTheRowsAndWritesThemOnce(t *testing.T) {
	s := newSite(t, logins+someLogins)
	s.hold("logins", "id = 1")
	rules := redactLogins + `where: id <> 2, unless: id = 3, set: {ip: null, agent: {sql: "'removed'"}, extra: {sql: "'[]'"}}},
		{name: all, table: logins, keep: forever}`
	report := s.run(rules)
	assert.Equal(t, job.TableReport{Table: "public.logins", Redacted: 296}, report.Tables[0])
	assert.Equal(t, job.Kept{Held: 1, Unless: 1}, report.Kept)
	assert.Equal(t, "1 2 3 300", s.ids("logins WHERE ip IS NOT NULL AND agent = 'curl'"))
	assert.EqualValues(t, 296, s.Int(`SELECT count(*) FROM logins WHERE ip IS NULL AND agent = 'removed' AND extra::text = '[]'`))

	const versions = `SELECT string_agg(xmin::text, ' ' ORDER BY id) FROM logins`
	before := s.Text(versions)
	s.run(rules)
	assert.Equal(t, before, s.Text(versions))

	for range 2 {
		s.run(redactLogins + `set: {email: {sql: md5(email)}}, done: "email !~ '@'"}`)
		assert.Equal(t, "1 300", s.ids("logins WHERE email <> md5(id || '@example.com')"))
	}
}

func TestRedactionsThatCannotWorkAreRefusedOnAnEmptyTable(t *testing.T) {
	s := newSite(t, logins)
	for set, want := range map[string]string{
		`{email: {sql: md5(email)}}}`:        "done: SQL",
		`{email: {sql: gen_random_uuid()}}}`: "done: SQL",
		`{at: {sql: now()}}}`:                "reads the clock",
		`{name: null}}`:                      "NOT NULL",
		`{email: {sql: "'removed'"}}}`:       "unique index logins_email_key",
		`{agent: {sql: "repeat('x', 41)"}}}`: "character varying(40)",
		`{person: {sql: "0"}}}`:              "foreign key logins_person_fkey",
		`{ip: {sql: "'nowhere'"}}}`:          "invalid input",
		`{vip: null}}, {name: vips, table: logins, where: vip, keep: forever}, {name: rest, table: logins, age: at, keep: 1y, action: delete}`: "changes column vip of public.logins, by which rule \"vips\" on line 3 protects rows",
	} {
		_, _, err := s.plan(redactLogins + "set: " + set)
		require.ErrorContains(t, err, want, set)
	}
	for _, set := range []string{`{email: {sql: "id || '@gone.example'"}}}`, `{ip: {sql: "network(set_masklen(ip, 24))"}}}`, `{name: {sql: "left(name, 1)"}}}`} {
		_, _, err := s.plan(redactLogins + "set: " + set)
		require.NoError(t, err, set)
	}
}

func TestRedactionsThatSomeRowsRefuseChangeNone(t *testing.T) {
	s := newSite(t, logins+someLogins+`CREATE TABLE before AS TABLE logins`)
	for set, want := range map[string]string{
		`{extra: null}}`:                       "constraint known",
		`{email: {sql: "left(email, 1)"}}}`:    "unique index",
		`{ip: {sql: "ip + 1"}}}`:               "done: SQL",
		`{name: {sql: md5(name)}}, done: vip}`: "correct done",
	} {
		assert.Contains(t, s.preview(redactLogins + "set: " + set).Obstacles[0], want)
		_, err := s.try(redactLogins + "set: " + set)
		require.ErrorContains(t, err, want, set)
	}
	assert.Equal(t, s.Texts(`SELECT b::text FROM before b ORDER BY 1`), s.Texts(`SELECT l::text FROM logins l ORDER BY 1`))
}

func TestATriggerThatThwartsARedactionFailsTheRule(t *testing.T) {
	for _, result := range []string{"NULL", "OLD"} {
		t.Run(result, func(t *testing.T) {
			s := newSite(t, logins+someLogins+`
				CREATE FUNCTION freeze_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN `+result+`; END';
				CREATE TRIGGER frozen BEFORE UPDATE ON logins FOR EACH ROW EXECUTE FUNCTION freeze_row()`)
			_, err := s.try(redactLogins + "set: {ip: null}}")
			require.ErrorContains(t, err, "(frozen)")
		})
	}
}

func TestAPartitionKeyIsNotRedacted(t *testing.T) {
	s := newSite(t, `
		CREATE TABLE logins (at timestamptz, country text) PARTITION BY LIST (lower(country));
		CREATE TABLE others PARTITION OF logins DEFAULT`)
	_, _, err := s.plan(redactLogins + "set: {country: null}}")
	require.ErrorContains(t, err, "which partition")
}
