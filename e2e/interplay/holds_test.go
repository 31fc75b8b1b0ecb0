package interplay

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAHoldKeepsTheRowsThatItReads(t *testing.T) {
	for where, left := range map[string]int{
		"customer IN (SELECT customer FROM disputes WHERE id = 7)":     1,
		"EXISTS (SELECT FROM seventh s WHERE s.customer = t.customer)": 1,
		"is_disputed(customer)": 100,
		"### customer":          100,
		"(SELECT any_disputed(customer) FROM (SELECT t.customer) AS one)": 100,
	} {
		t.Run(where, func(t *testing.T) {
			s := newSite(t, aged("t")+aged("disputes")+`CREATE VIEW seventh AS SELECT * FROM disputes WHERE id = 7;
				CREATE FUNCTION is_disputed(int) RETURNS bool LANGUAGE plpgsql AS $$ BEGIN RETURN $1 IN (SELECT customer FROM seventh); END $$;
				CREATE OPERATOR ### (FUNCTION = is_disputed, RIGHTARG = int);
				CREATE FUNCTION step(bool, int) RETURNS bool LANGUAGE sql RETURN $1 IS TRUE OR is_disputed($2);
				CREATE AGGREGATE any_disputed(int) (SFUNC = step, STYPE = bool)`,
				rule("disputes", "archive"), rule("t", "delete", "after: disputes"))
			require.Contains(t, s.hold("t", where).Stderr, `of public.disputes, so rule "disputes"`)
			require.Equal(t, int64(left), ruleOf(t, s.Run(0), "disputes").Kept.Held)
			require.Equal(t, []int{10, 10, left}, []int{s.count("t"), s.count("t WHERE customer = 7"), s.count("disputes")})

			s.Ebb(0, "hold", "release", "case")
			s.Run(0)
			require.Zero(t, s.count("t")+s.count("disputes"))
		})
	}
}

func TestAHoldThatBuildsItsSQLKeepsEveryTable(t *testing.T) {
	s := newSite(t, aged("t")+aged("disputes")+`CREATE TABLE lists AS SELECT text 'disputes' AS name;
		CREATE FUNCTION is_listed(int, OUT listed bool) LANGUAGE plpgsql AS $$
			BEGIN EXECUTE format('SELECT EXISTS (SELECT FROM %I WHERE id = 7 AND customer = $1)', (TABLE lists)) INTO listed USING $1; END $$`,
		rule("disputes", "delete"), rule("t", "delete", "after: disputes"))
	require.Contains(t, s.hold("t", "is_listed(customer)").Stderr, "calls is_listed, whose text does not show")
	require.EqualValues(t, 100, ruleOf(t, s.Run(0), "disputes").Kept.Held)
	require.Equal(t, 10, s.count("t WHERE is_listed(customer)"))
}

func TestNoWriteShrinksAHoldThatLooksForAbsentRows(t *testing.T) {
	for name, c := range map[string]struct{ rule, where string }{
		"a redaction": {rule("o", "redact", "set: {customer: null}"), "NOT EXISTS (SELECT FROM o WHERE o.id = t.id AND o.customer IS NULL)"},
		"an unlink":   {rule("p", "delete", "unlink: o"), "NOT EXISTS (SELECT FROM o WHERE o.id = t.id AND o.p IS NULL)"},
		"a tombstone": {rule("o", "delete", "tombstone: {table: gone, columns: {id: id}}"), "id NOT IN (SELECT id FROM gone)"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, aged("t")+aged("o")+aged("p")+"ALTER TABLE o ADD p int REFERENCES p ON DELETE SET NULL; UPDATE o SET p = id; CREATE TABLE gone (id int)", c.rule)
			s.hold("t", c.where)
			s.Run(0)
			require.Equal(t, 100, s.count("t WHERE "+c.where))
		})
	}
}

func TestAnErasureLeavesWhatAHoldReadsAndErasesOthers(t *testing.T) {
	s := newSite(t, aged("orders")+"CREATE TABLE customers AS SELECT n AS id, 'c' || n AS email FROM generate_series(0, 9) n", rule("orders", "delete"))
	s.Setenv("EBB_KEY", strings.TrimSpace(s.Ebb(0, "key", "new").Stdout))
	s.WritePolicy(policyOf(rule("orders", "delete")) +
		"subjects: {person: [{table: orders, by: customer, erase: delete}, {table: customers, by: id, erase: redact, set: {email: null}}]}")
	s.hold("orders", "customer IN (SELECT id FROM customers WHERE email = 'c7')")

	s.Ebb(0, "erase", "person", "3", "--with-worker")
	require.Contains(t, s.Ebb(3, "erase", "person", "7", "--with-worker").Stdout, "hold case keeps rows of public.customers")
	require.Equal(t, []int{0, 10}, []int{s.count("orders WHERE customer = 3"), s.count("orders WHERE customer = 7")})
	require.Equal(t, []string{"3"}, s.Texts("SELECT id FROM customers WHERE email IS NULL"))
}

func TestAHoldCoversTheRowsThatWereMoved(t *testing.T) {
	const cold = "{name: cold, table: cold.t, age: at, keep: 30d, action: move, to: colder, children: [{table: cold.parts, join: {t: id}}]}"
	moving := rule("t", "move", "to: cold", withParts)
	s := newSite(t, aged("t")+secretsSQL, moving)
	s.Run(0)
	s.WritePolicy(policyOf(cold))
	s.Run(0)
	s.Exec("ALTER TABLE colder.t RENAME TO was_t")
	s.hold("t", "customer = 7")

	// The rules that moved them have gone, and the table has another name.
	s.WritePolicy(policyOf("{name: end, table: colder.was_t, age: at, keep: 30d, action: delete}"))
	s.Run(0)
	require.Equal(t, []int{10, 10}, []int{s.count("colder.was_t"), s.count("colder.was_t WHERE customer = 7")})

	s.Exec("DROP TABLE t CASCADE")
	require.Contains(t, s.Ebb(0, "hold", "list").Stdout, "cannot be found")
}

func TestAMovedRowThatIsHeldKeepsItsChildren(t *testing.T) {
	moving := rule("t", "move", "to: cold", withParts)
	s := newSite(t, aged("t")+secretsSQL, moving)
	s.Run(0)
	s.hold("t", "customer = 7")
	s.WritePolicy(policyOf(moving, rule("cold.parts", "delete")))
	s.Run(0)
	require.Equal(t, []int{10, 10}, []int{s.count("cold.parts"), s.count("cold.parts WHERE t % 10 = 7")})
}

func TestAHoldThatCannotSeeMovedRowsKeepsAllThatMovedWithThem(t *testing.T) {
	const move = "children: [{table: posts, join: {topic: id}}]"
	s := newSite(t, aged("topics")+"CREATE TABLE posts AS SELECT id AS topic FROM topics", rule("topics", "move", "to: cold", move))
	s.Run(0)
	s.WritePolicy(policyOf(rule("cold.topics", "delete", "children: [{table: cold.posts, join: {topic: id}}]")))
	s.hold("posts", "topic IN (SELECT id FROM topics WHERE customer = 7)")
	require.Contains(t, strings.Join(s.Run(0).Rules[0].Notes, ""), "but not the rows that were moved from there")
	require.Equal(t, 100, s.count("cold.posts"))
}
