package operations_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/survey"
	"github.com/ebb/ebb/internal/ops/dryrun"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

// shop has an order for each of the last 100 days, of which every other is done. Each has two items, and one a refund.
const shop = `
	CREATE TABLE orders (id int PRIMARY KEY, at timestamptz, done bool);
	CREATE TABLE "it|ems" (order_id int REFERENCES orders);
	CREATE TABLE refunds (paid_for int REFERENCES orders, at timestamptz);
	INSERT INTO orders SELECT n, now() - n * interval '24 hours' + '12 hours', n % 2 = 0 FROM generate_series(1, 100) n;
	INSERT INTO "it|ems" SELECT id FROM orders, generate_series(1, 2);
	INSERT INTO refunds VALUES (100, '2020-01-01')`

func shopPolicy(archive, rule string) string {
	return "archive: {url: ./archive" + archive + "}\nrules:\n  - {name: orders, table: orders, age: at, children: [{table: '\"it|ems\"'}], " + rule + "}\n"
}

// earlier puts a policy into another folder than the project's, and returns the flag that names it.
func earlier(t *testing.T, policy string) string {
	file := t.TempDir() + "/old.yaml"
	require.NoError(t, os.WriteFile(file, []byte(policy), 0o600))
	return "--against=" + file
}

func TestPlanShowsAReviewerWhatAChangeDoes(t *testing.T) {
	t.Parallel()
	const items = `public."it|ems"`
	p := ebbtest.New(t, shop, shopPolicy("", "keep: 60d, where: done, action: archive"))

	// As many rows are spared as become due, so the totals would show nothing.
	swapped := earlier(t, shopPolicy("", "keep: 62d, where: not done, action: archive"))
	require.Equal(t, []survey.Shift{
		{Table: "public.orders", Before: "archive", After: "keep", Rows: 19}, {Table: "public.orders", Before: "keep", After: "archive", Rows: 19},
		{Table: items, Before: "archive", After: "keep", Rows: 38}, {Table: items, Before: "keep", After: "archive", Rows: 38},
	}, p.Plan(swapped).Against.Rows)
	require.Contains(t, p.Plan(earlier(t, shopPolicy("", "keep: 80d, action: delete"))).Against.Rows,
		survey.Shift{Table: "public.orders", Before: "delete", After: "archive", Rows: 9})
	require.Equal(t, []survey.Shift{
		{Table: "public.orders", Before: "keep", After: "archive", Rows: 19}, {Table: items, Before: "keep", After: "archive", Rows: 38},
	}, p.Plan(earlier(t, "")).Against.Rows)
	renamed := p.Plan(earlier(t, "rules: [{name: old, table: purchases, age: at, keep: 1d, action: delete}]")).Against
	require.Contains(t, renamed.Notes[0], "old does not fit")
	require.Contains(t, p.Ebb(0, "plan", "--against", "ebb.yaml").Stdout, "makes no row or segment due")
	require.Contains(t, p.Ebb(2, "plan", "--against", "ebb.yaml", "--rule", "orders").Stderr, "leave out --rule")
	require.Contains(t, p.Ebb(2, "plan", earlier(t, "rules: 7")).Stderr, "/old.yaml:1: ")

	text := p.Ebb(0, "plan").Stdout
	require.True(t, strings.HasPrefix(text, "┌"), text)
	require.Contains(t, text, "public.refunds, which needs 1 of the old rows through paid_for")
	require.NotContains(t, text, "DELETE")
	require.Contains(t, p.Ebb(0, "plan", "--sql").Stdout, "DELETE")
	require.Contains(t, p.Ebb(0, "plan", "--markdown", swapped).Stdout, `| newly due | public."it\|ems" | 38 | keep | archive |`)

	later := "--as-of=" + time.Now().Add(20*24*time.Hour).Format(time.RFC3339)
	require.EqualValues(t, 29, p.Plan(later).Rules[0].Tables[0].Due)
	require.Contains(t, p.StartRun(later).Wait(2).Stderr, "lies in the future")
	require.EqualValues(t, 100, p.Int(`SELECT count(*) FROM orders`))

	p.Run(0)
	forever, brief := shopPolicy("", "keep: 60d, where: done, action: archive"), shopPolicy(", keep: 61d, grace: 0", "keep: 60d, where: done, action: archive")
	require.Equal(t, []dryrun.SegmentShift{{Rule: "orders", Segments: -1, Rows: -57}}, p.Plan(earlier(t, brief)).Against.Segments)
	p.WritePolicy(brief)
	require.Regexp(t, `newly due +│ segments of orders: 1 +│ +57 `, p.Ebb(0, "plan", earlier(t, forever)).Stdout)
}

func TestAReadOnlyRoleGetsAPlanOrTheGrantsForOne(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, shop, shopPolicy("", "keep: 60d, where: id > 0, action: delete, after: [refunds]")+
		"  - {name: refunds, table: refunds, age: at, keep: 1d, action: delete}")
	p.Ebb(0, "migrate")
	_, url := p.Role()
	p.Setenv("EBB_DATABASE_URL", url)
	refused := p.Start("plan")
	require.NotZero(t, refused.Status())
	grants := regexp.MustCompile(`GRANT .*;`).FindAllString(refused.Output().Stderr, -1)
	require.NotEmpty(t, grants, refused.Output())
	require.NotRegexp(t, "UPDATE|DELETE|INSERT", strings.Join(grants, ""))
	p.Exec(strings.Join(grants, ""))

	require.EqualValues(t, 40, p.Plan().Rules[1].Tables[0].Due, "the refund goes first, and frees its order")
	require.NotContains(t, p.Ebb(0, "plan", "--markdown").Stdout, "would fail")
	p.Ebb(1, "check")
}

func TestCheckAndPlanFollowCascadesRedactionsAndTenants(t *testing.T) {
	t.Parallel()
	policy := func(keep, set string) string {
		return `rules:
  - {name: orders, table: orders, age: at, keep: ` + keep + `, action: delete, cascade: true, unlink: [notes]}
  - {name: names, table: orders, age: at, keep: 1d, action: redact, set: {` + set + `: null}}
  - {name: notes, table: notes, keep: forever, schemas: tenant_*}
  - {name: logs, table: logs, age: at, keep: ` + keep + `, action: delete, schemas: tenant_*}
  - {name: public-notes, table: public.notes, keep: forever}`
	}
	p := ebbtest.New(t, `
		CREATE TABLE orders (id int PRIMARY KEY, at timestamptz, name text, phone text);
		CREATE TABLE items (order_id int REFERENCES orders ON DELETE CASCADE);
		CREATE TABLE notes (order_id int REFERENCES orders ON DELETE SET NULL);
		INSERT INTO orders VALUES (1, now() - interval '50 days', 'a', '1'), (2, now() - interval '5 days', 'b', '2');
		INSERT INTO items VALUES (1), (1), (2);
		CREATE SCHEMA tenant_a; CREATE TABLE tenant_a.notes (); CREATE TABLE tenant_a.logs AS SELECT at FROM orders`, policy("30d", "name"))
	p.Ebb(0, "check", "--complete")
	require.ElementsMatch(t, []survey.Shift{
		{Table: "public.orders", Before: "redact phone", After: "delete", Rows: 1}, {Table: "public.orders", Before: "redact phone", After: "redact name", Rows: 1},
		{Table: "public.items", Before: "keep", After: "delete", Rows: 2}, {Table: "tenant_a.logs", Before: "keep", After: "delete", Rows: 1},
	}, p.Plan(earlier(t, policy("60d", "phone"))).Against.Rows)
}
