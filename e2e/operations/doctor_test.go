package operations_test

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/ops/doctor"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// diagnose returns the findings of each check, where 1,000 rows are a large table.
func diagnose(t *testing.T, p *ebbtest.Project, exit int, args ...string) map[string][]doctor.Finding {
	t.Helper()
	found := map[string][]doctor.Finding{}
	result := p.Ebb(exit, append([]string{"doctor", "--json", "--large", "1000"}, args...)...)
	for _, finding := range ebbtest.Decode[struct{ Findings []doctor.Finding }](t, result).Findings {
		require.NotEqual(t, "ebb doctor", finding.Subject, finding.Evidence)
		require.NotEmpty(t, finding.Evidence)
		found[finding.Check] = append(found[finding.Check], finding)
	}
	return found
}

func TestDoctorFindsEachIllAndItsRemediesCureThem(t *testing.T) {
	t.Parallel()
	const sick = `
archive: {url: taken/archive}
schedules: [{name: nightly, cron: "0 2 * * *", start: 2090-01-01}]
rules:
  - {name: seen, table: seen, age: at, keep: 1y, action: delete, branch: control}
  - name: orders
    table: orders
    age: at
    keep: 30d
    action: archive
    unless: exists (select from disputes d where d.order_id = orders.id)
    children: [{table: items}]
  - {name: disputes, table: disputes, keep: forever}
`
	p := ebbtest.New(t, `
		CREATE TABLE orders (id int PRIMARY KEY, at timestamptz);
		INSERT INTO orders SELECT n, now() - CASE WHEN n <= 20 THEN interval '40 days' ELSE '1 day' END FROM generate_series(1, 2000) n;
		CREATE TABLE items (order_id int REFERENCES orders);
		CREATE TABLE disputes AS SELECT -n AS order_id FROM generate_series(1, 5000) n;
		CREATE TABLE clicks AS SELECT n FROM generate_series(1, 2000) n;
		CREATE TABLE seen (id text PRIMARY KEY, at timestamptz);
		INSERT INTO seen SELECT md5(n::text), now() FROM generate_series(1, 5000) n;
		DELETE FROM seen WHERE id > '01';
		CREATE PUBLICATION feed FOR TABLE items;`, sick)
	p.Exec(`ANALYZE`)
	p.WaitFor(`SELECT pg_stat_get_tuples_inserted('clicks'::regclass) > 0 AND pg_stat_get_tuples_deleted('seen'::regclass) > 0`)
	p.Exec(`ANALYZE`)
	// PostgreSQL 14 publishes its counters up to half a second late.
	p.WaitFor(`SELECT pg_stat_get_live_tuples('seen'::regclass) = count(*) FROM seen`)
	require.NoError(t, os.WriteFile(p.Path("taken"), nil, 0o600))

	found := diagnose(t, p, 1)
	require.ElementsMatch(t, []string{"archive", "bloat", "control-period", "key-index", "no-rule", "obstacle", "schedule", "worker"}, slices.Collect(maps.Keys(found)))
	require.Contains(t, found["obstacle"][0].Evidence, "public.items publishes its deletes but has no replica identity")
	require.Equal(t, "public.clicks", found["no-rule"][0].Subject)
	require.Contains(t, found["control-period"][0].Evidence, "kept for 1y")
	require.Len(t, found["bloat"], 2)

	p.Exec(`ALTER TABLE items REPLICA IDENTITY FULL`)
	found = diagnose(t, p, 1)
	require.Contains(t, found["backlog"][0].Evidence, "20 units are due, the oldest for 10d")
	require.Contains(t, found["whole-scan"][0].Remedy, `CREATE INDEX CONCURRENTLY ON public.disputes (order_id);`)
	require.True(t, slices.ContainsFunc(found["bloat"], func(f doctor.Finding) bool { return f.Remedy == "ebb compact public.seen" }))
	for _, finding := range slices.Concat(found["bloat"], found["key-index"], found["age-index"], found["whole-scan"]) {
		if command, ok := strings.CutPrefix(finding.Remedy, "ebb "); ok {
			p.Setenv("EBB_TASK_QUEUE", p.Queue+"-compact") // doctor is still to find no worker
			p.Ebb(0, append(strings.Fields(command), "--with-worker")...)
			p.Setenv("EBB_TASK_QUEUE", p.Queue)
		} else {
			p.Exec(finding.Remedy)
		}
	}
	require.Equal(t, "public.orders", found["age-index"][0].Subject)
	require.NoError(t, os.Remove(p.Path("taken")))
	p.WritePolicy(strings.Replace(sick, "1y", "30d", 1) + "  - {name: clicks, table: clicks, keep: forever}")
	p.Worker("--listen", "off")
	p.Ebb(0, "schedule", "apply")
	p.Ebb(0, "run")
	require.Empty(t, diagnose(t, p, 0))

	p.Exec(`DROP INDEX disputes_order_id_idx; ALTER TABLE disputes ADD tenant int; UPDATE disputes SET tenant = order_id; CREATE INDEX by_tenant ON disputes (tenant, order_id)`)
	require.Contains(t, diagnose(t, p, 0)["whole-scan"][0].Summary, "reads all of index by_tenant")
}

func TestDoctorFindsWhatBlocksVacuum(t *testing.T) {
	t.Parallel()
	p := ebbtest.On(t, pgtest.On(t, pgtest.Server(t, nil)), events(0), eventsRule)
	p.Setenv("TEMPORAL_ADDRESS", "")
	p.Exec(`SELECT pg_create_logical_replication_slot('forgotten', 'pgoutput')`)
	_, err := p.Begin().Exec(t.Context(), `SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET application_name = 'report'; SELECT 1`)
	require.NoError(t, err)
	require.Empty(t, diagnose(t, p, 0)["old-snapshot"], "the snapshot is still young, and a logical slot keeps no table's rows")

	found := diagnose(t, p, 0, "--old-snapshot", "0")["old-snapshot"]
	require.Len(t, found, 1)
	require.Contains(t, found[0].Evidence, "application report, idle in transaction")
	for _, finding := range found {
		p.Exec(finding.Remedy)
	}
	require.Equal(t, "no findings\n", p.Ebb(0, "doctor", "--old-snapshot", "0").Stdout)
}

func TestDoctorFindsRemovalSlowerThanIntake(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(5000), slowly+eventsRule)
	for night := range 2 {
		p.Exec(`INSERT INTO events SELECT n + $1::int, '2020-01-01' FROM generate_series(10000, 12000) n`, 10000*night)
		due := p.Int(dueEvents)
		run := p.StartRun()
		p.WaitFor(`SELECT count(*) < $1 FROM events WHERE id > 0`, due)
		p.Exec(`UPDATE ebb.rule_run SET closes_at = now()`)
		run.Wait(3)
	}
	finding := diagnose(t, p, 1)["intake"][0]
	require.Contains(t, finding.Evidence, "about 2,001 units came due between runs 1 and 2")
	require.Contains(t, finding.Remedy, "rows_per_second from 20")
}

func TestThePrintedGrantsAreEnough(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, `
		CREATE SCHEMA shop;
		CREATE SCHEMA "Legal";
		CREATE TABLE shop.orders (id int PRIMARY KEY, at timestamptz) PARTITION BY HASH (id);
		CREATE TABLE shop.even PARTITION OF shop.orders FOR VALUES WITH (MODULUS 2, REMAINDER 0);
		CREATE TABLE shop.odd PARTITION OF shop.orders FOR VALUES WITH (MODULUS 2, REMAINDER 1);
		INSERT INTO shop.orders SELECT n, '2020-01-01' FROM generate_series(1, 10) n;
		CREATE TABLE shop.items (order_id int PRIMARY KEY REFERENCES shop.orders);
		INSERT INTO shop.items SELECT id FROM shop.orders;
		CREATE TABLE shop.claims (order_id int PRIMARY KEY REFERENCES shop.orders);
		INSERT INTO shop.claims VALUES (1);
		CREATE TABLE "Legal".cases (order_id int PRIMARY KEY);
		INSERT INTO "Legal".cases VALUES (2);
		CREATE TABLE shop.gone (id serial PRIMARY KEY, order_id int);
		CREATE TABLE shop.secrets (secret text);
		CREATE PUBLICATION everything FOR ALL TABLES;`+events(5), `
archive: {url: archive}`+eventsRule+`
  - name: orders
    table: shop.orders
    age: at
    keep: 30d
    action: archive
    unless: id in (select order_id from "Legal".cases)
    children: [{table: shop.items}]
    tombstone: {table: shop.gone, columns: {order_id: id}}
    pace: {max_replica_lag: 1h}
`)
	role, url := p.Role()
	byDBA := diagnose(t, p, 1, "--role", role)["grants"]
	p.Setenv("EBB_DATABASE_URL", url)
	grants := diagnose(t, p, 1)["grants"]
	require.Equal(t, byDBA, grants)
	require.Contains(t, grants[0].Remedy, "ebb migrate --print")
	require.NotContains(t, grants[0].Remedy, "secrets")
	p.Exec(p.Ebb(0, "migrate", "--print").Stdout)
	require.Contains(t, diagnose(t, p, 1)["grants"][0].Remedy, "ON ALL TABLES IN SCHEMA ebb")
	p.Exec(grants[0].Remedy)

	p.Worker("--listen", "off")
	p.Ebb(0, "run")
	require.Equal(t, []string{"1", "2"}, p.Texts(`SELECT id FROM shop.orders ORDER BY id`))
	require.EqualValues(t, 8, p.Int(`SELECT count(*) FROM shop.gone`))
	require.Zero(t, p.Int(dueEvents))
	require.Zero(t, p.Int(`SELECT count(*) FROM ebb.rule_run WHERE table_bytes IS NULL`))
	p.Ebb(0, "status", "--check")
	p.Ebb(0, "report", "--html", "report.html")
	require.Empty(t, diagnose(t, p, 0))
}

func TestThePrintedGrantsAreEnoughToErase(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, `
		CREATE TABLE customers (id int PRIMARY KEY);
		CREATE TABLE cards (customer_id int PRIMARY KEY REFERENCES customers);
		CREATE TABLE invoices (id int PRIMARY KEY, customer_id int, name text);
		CREATE TABLE journal (customer_id int);
		INSERT INTO customers VALUES (1), (2);
		INSERT INTO cards SELECT id FROM customers;
		INSERT INTO invoices SELECT id, id, 'Ann' FROM customers;
		INSERT INTO journal SELECT id FROM customers;`+events(5), eventsRule+`
subjects:
  customer:
    - {table: invoices, by: customer_id, erase: redact, set: {name: null}}
    - {table: journal, by: customer_id, erase: retain, reason: tax law}
    - {table: customers, by: id, erase: delete, children: [{table: cards}]}
`)
	role, url := p.Role()
	p.Ebb(0, "migrate")
	grants := diagnose(t, p, 1, "--role", role)["grants"][0].Remedy
	require.Contains(t, grants, "GRANT SELECT ON public.journal")
	require.Contains(t, grants, "GRANT UPDATE (name) ON public.invoices")
	p.Exec(grants)

	p.Setenv("EBB_DATABASE_URL", url)
	p.Setenv("EBB_KEY", strings.TrimSpace(p.Ebb(0, "key", "new").Stdout))
	p.Worker("--listen", "off")
	p.Ebb(0, "erase", "customer", "1")
	require.Equal(t, []string{"2"}, p.Texts(`SELECT id FROM customers`))
	require.Equal(t, []string{"2"}, p.Texts(`SELECT id FROM invoices WHERE name IS NOT NULL`))
}

func TestThePrintedGrantsAreEnoughToDropSwitchAndRotate(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, `
		CREATE SCHEMA app;
		CREATE TABLE app.kinds (id int PRIMARY KEY);
		CREATE TABLE app.jobs (id serial PRIMARY KEY, kind int REFERENCES app.kinds, at timestamptz);
		INSERT INTO app.jobs (at) SELECT CASE WHEN n > 10 THEN '2020-01-01' ELSE now() END FROM generate_series(1, 900) n;
		CREATE TABLE app.logs (at timestamptz NOT NULL) PARTITION BY RANGE (at);
		CREATE TABLE app.logs_2020 PARTITION OF app.logs FOR VALUES FROM ('2020-01-01') TO ('2021-01-01');
		INSERT INTO app.logs VALUES ('2020-06-01');
		ANALYZE`, `
stores:
  calls: {clients: {shop: {keep_responses: 1h, keep_ids: 1d}}}
rules:
  - {name: jobs, table: app.jobs, age: at, keep: 30d, action: delete, switch: {above: 50%}}
  - {name: logs, table: app.logs, age: at, keep: 30d, action: delete, partitions: drop, maintain: vacuum}`)
	p.Role(`GRANT USAGE ON SCHEMA app TO %s`, `ALTER TABLE app.logs OWNER TO %s`, `ALTER TABLE app.logs_2020 OWNER TO %s`)
	p.Ebb(0, "migrate")
	p.Ebb(0, "migrate", "--store", "calls")
	_, url := p.Role()
	p.Setenv("EBB_DATABASE_URL", url)
	p.Exec(diagnose(t, p, 1)["grants"][0].Remedy)
	before := p.Text(`SELECT 'app.jobs'::regclass::oid`)

	result := p.Run(0)
	require.EqualValues(t, 10, p.Int(`SELECT count(*) FROM app.jobs`))
	require.NotEqual(t, before, p.Text(`SELECT 'app.jobs'::regclass::oid`), "no switch: %+v", result)
	require.Empty(t, p.Text(`SELECT to_regclass('app.logs_2020')`), "no drop: %+v", result)
	p.Ebb(0, "calls", "rotate", "--with-worker")
	found := diagnose(t, p, 1)
	require.ElementsMatch(t, []string{"schedule"}, slices.DeleteFunc(slices.Collect(maps.Keys(found)), func(check string) bool { return check == "worker" }), "%+v", found)
}
