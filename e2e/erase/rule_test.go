package erase_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/job"
)

const dormantSQL = `
	CREATE TABLE customers (id int PRIMARY KEY, name text, vip bool DEFAULT false, seen timestamptz);
	CREATE TABLE orders (id int PRIMARY KEY, customer int REFERENCES customers);
	INSERT INTO customers SELECT n, 'name', n = 2, CASE WHEN n < 6 THEN now() - interval '4 years' ELSE now() - interval '1 year' END FROM generate_series(1, %d) n;
	INSERT INTO orders SELECT id, id FROM customers`

func dormantPolicy(keep, entry string) string {
	return fmt.Sprintf(`
rules: [{name: dormant, table: customers, age: seen, keep: %s, unless: vip, action: erase, subject: customer}]
subjects: {customer: [{table: orders, by: customer, erase: delete}, {table: customers, by: id, erase: %s}]}`, keep, entry)
}

func newDormant(t *testing.T, customers int, entry string) *ebbtest.Project {
	t.Parallel()
	p := ebbtest.New(t, fmt.Sprintf(dormantSQL, customers), dormantPolicy("3y", entry))
	p.Setenv(secret.Variable, secret.New())
	return p
}

func TestARuleErasesThoseWhoAreStillDueWhenTheErasureBegins(t *testing.T) {
	p := newDormant(t, 6, "delete")
	p.Ebb(0, "hold", "add", "lawsuit", "--table", "customers", "--where", "id = 3")
	require.EqualValues(t, 3, p.Plan().Rules[0].Tables[0].Due)
	// Customer 4 comes back just after the rule has asked.
	p.Exec(`CREATE FUNCTION come_back() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN UPDATE public.customers SET seen = now() WHERE id = 4; RETURN NULL; END $$;
		CREATE TRIGGER come_back AFTER INSERT ON ebb.erasure FOR EACH ROW EXECUTE FUNCTION come_back()`)
	rule := p.Run(0).Rules[0]
	require.Equal(t, job.TableReport{Table: "public.customers", Requested: 3}, rule.Tables[0])
	require.Equal(t, job.Kept{Held: 1, Unless: 1}, rule.Kept)
	require.Equal(t, []string{"2", "3", "4", "6"}, p.Sorted("SELECT id::text FROM customers"))
	require.Equal(t, []string{"2", "3", "4", "6"}, p.Sorted("SELECT id::text FROM orders"))
	require.Contains(t, p.Ebb(0, "erasures", "--json").Stdout, "1 person was no longer due")
	p.Ebb(0, "status", "--check")
	require.Contains(t, p.Ebb(1, "undo", "1").Stdout, "cannot be undone")
}

func TestARuleAsksOnceForAPersonWhoseRowStays(t *testing.T) {
	p := newDormant(t, 6, `redact, set: {name: {sql: "'erased'"}}`)
	p.Exec("CREATE TABLE refunds (of int REFERENCES orders); INSERT INTO refunds VALUES (1)")
	p.Run(0)
	p.Run(0)
	require.Equal(t, []string{"1", "3", "4", "5"}, p.Sorted("SELECT id::text FROM customers WHERE name = 'erased'"))
	require.EqualValues(t, 1, p.Int("SELECT count(*) FROM ebb.erasure"))
}

func TestTheBrakeHoldsAnEraseRule(t *testing.T) {
	p := newDormant(t, 1500, "delete")
	p.Run(0)
	p.WritePolicy(dormantPolicy("3d", "delete"))
	require.Contains(t, p.Run(3).Rules[0].Reason, "keep went from 3y to 3d")
	require.EqualValues(t, 1496, p.Int("SELECT count(*) FROM orders"))
	p.Run(0, "--approve")
	require.Equal(t, []string{"2"}, p.Sorted("SELECT id::text FROM orders"))
}

func TestAnEraseRuleNeedsATableThatHasEachPersonOnce(t *testing.T) {
	p := newDormant(t, 6, "delete")
	p.WritePolicy(strings.Replace(dormantPolicy("3y", "delete"), "table: customers, age: seen, keep: 3y, unless: vip", "table: orders, keep: 0, where: id = 1", 1))
	require.Contains(t, p.Ebb(2, "run").Stderr, "a person may have several rows of public.orders")
}

func TestAnEraseRulesBareTableIsTheSubjects(t *testing.T) {
	p := newDormant(t, 6, "delete")
	policy := dormantPolicy("3y", "delete")
	p.WritePolicy(strings.Replace(policy, "table: customers, age", "table: public.customers, age", 1))
	require.Contains(t, p.Ebb(2, "run").Stderr, "write public.customers there too")
	p.WritePolicy(strings.Replace(policy, "table: customers, by", "table: public.customers, by", 1))
	p.Run(0)
	require.Equal(t, []string{"2", "6"}, p.Sorted("SELECT id::text FROM customers"))
}

func TestAnEraseRuleNeedsARedactionThatLeavesASign(t *testing.T) {
	p := newDormant(t, 6, "redact, set: {name: null}")
	require.Contains(t, p.Ebb(2, "run").Stderr, "would be taken for erased")
}

func TestAnEraseRuleTakesNobodyWhoSharesADueID(t *testing.T) {
	p := newDormant(t, 6, "delete")
	p.Exec(`CREATE TABLE users (email text UNIQUE, at timestamptz); INSERT INTO users VALUES ('Ann@x.test', '2001-01-01Z'), ('ann@x.test', now())`)
	p.WritePolicy(`
subjects: {user: [{table: users, by: {sql: lower(email)}, erase: delete}]}
rules: [{name: dormant, table: users, age: at, keep: 3y, action: erase, subject: user}]`)
	require.Contains(t, p.Run(1).Rules[0].Reason, "the same ID as one that is not due")
	require.EqualValues(t, 2, p.Int("SELECT count(*) FROM users"))
}
