package operations_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops/growth"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

func TestPlanAndReportGiveTheBytes(t *testing.T) {
	t.Parallel()
	const others = `
  - {name: parts, table: parts, age: at, keep: 30d, action: delete, partitions: drop}
  - {name: queue, table: queue, age: at, keep: 30d, action: delete, switch: {above: 50%}}`
	search := map[string]string{"archive": ", search: {token: md5(id || note)}"}
	policy := func(keep, action string) string {
		return "archive: {url: ./archive}\nrules:\n  - {name: orders, table: orders, age: at, keep: " + keep + ", action: " + action + ", children: [{table: items}]" + search[action] + "}" + others
	}
	// The old orders are wider than the young, and a third of the table is empty space.
	p := ebbtest.New(t, `
		CREATE TABLE orders (id int PRIMARY KEY, at timestamptz, note text) WITH (autovacuum_enabled = off);
		CREATE TABLE items (id int PRIMARY KEY, order_id int REFERENCES orders, detail text) WITH (autovacuum_enabled = off);
		CREATE INDEX ON items (order_id);
		INSERT INTO orders SELECT n, now() - n % 3 * interval '40 days', repeat(md5(n::text), 2 + n % 3 * 4) FROM generate_series(1, 15000) n;
		DELETE FROM orders WHERE id % 3 = 2;
		INSERT INTO items SELECT id, id, md5(id || 'item') FROM orders;
		CREATE TABLE parts (id int, at timestamptz) PARTITION BY RANGE (at);
		CREATE TABLE parts_old PARTITION OF parts FOR VALUES FROM ('2020-01-01') TO ('2021-01-01') WITH (autovacuum_enabled = off);
		CREATE TABLE parts_new PARTITION OF parts FOR VALUES FROM ('2021-01-01') TO (MAXVALUE);
		INSERT INTO parts SELECT n, CASE n % 2 WHEN 0 THEN now() ELSE '2020-06-01' END FROM generate_series(1, 20000) n;
		CREATE TABLE queue (id int PRIMARY KEY, at timestamptz) WITH (autovacuum_enabled = off);
		INSERT INTO queue SELECT n, CASE n % 10 WHEN 0 THEN now() ELSE '2020-06-01' END FROM generate_series(1, 20000) n;
		CREATE TABLE due_orders (LIKE orders INCLUDING ALL); INSERT INTO due_orders SELECT * FROM orders WHERE id % 3 = 1;
		CREATE TABLE due_items (LIKE items INCLUDING ALL); INSERT INTO due_items SELECT * FROM items WHERE id % 3 = 1;
		ANALYZE`, policy("30d", "archive"))
	size := func(table string) int64 { return p.Int("SELECT pg_total_relation_size($1)", table) }
	due, partition, queue := size("due_orders")+size("due_items"), size("parts_old"), size("queue")

	plan := p.Plan()
	require.Contains(t, p.Ebb(0, "plan").Stdout, "would return to the disk; the archive would take about")
	longer := p.Plan(earlier(t, policy("1y", "archive"))).Against.Bytes
	deleting := p.Plan(earlier(t, policy("30d", "delete"))).Against.Bytes
	require.Contains(t, p.Ebb(0, "plan", earlier(t, policy("0s", "archive"))).Stdout, "less would go")
	report := p.Run(0)
	var files int64
	for _, name := range p.ArchiveFiles() {
		if info, err := os.Stat(p.Path("archive", name)); (filepath.Ext(name) == ".parquet" || filepath.Ext(name) == ".search") && assert.NoError(t, err) {
			files += info.Size()
		}
	}

	for what, pair := range map[string][2]int64{
		"planned to go": {due, plan.Rules[0].Bytes.Removed}, "reported gone": {due, report.Rules[0].Bytes.Removed},
		"planned archive": {files, plan.Rules[0].Bytes.Archive},
		"planned switch":  {queue - size("queue"), plan.Rules[2].Bytes.Freed},
		"newly due":       {due, longer.Removed}, "newly archived": {files, longer.Archive}, "archived in place of deleted": {files, deleting.Archive},
	} {
		t.Log(what, pair)
		assert.InEpsilon(t, pair[0], pair[1], 0.15, what)
	}
	require.Zero(t, deleting.Removed)
	require.Equal(t, files, report.Rules[0].Bytes.Archive)
	require.Zero(t, plan.Rules[0].Bytes.Freed+report.Rules[0].Bytes.Freed, "a DELETE gives the disk nothing back")
	require.Equal(t, partition, plan.Rules[1].Bytes.Freed)
	require.Equal(t, partition, report.Rules[1].Bytes.Freed)
	require.Equal(t, partition, plan.Rules[1].Bytes.Removed)
	require.Equal(t, partition, report.Rules[1].Bytes.Removed)
	require.Equal(t, queue-size("queue"), report.Rules[2].Bytes.Freed)
	require.Regexp(t, `parts: about \S+ kB went, and \S+ kB returned to the disk`, p.Ebb(0, "runs", "1").Stdout)
}

func TestTheForecastComesTrueOverSimulatedNights(t *testing.T) {
	t.Parallel()
	const nights = 23
	start := time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -nights-1)
	p := ebbtest.New(t, fmt.Sprintf(`
		CREATE TABLE orders (id serial PRIMARY KEY, at timestamptz, note text) WITH (autovacuum_enabled = off);
		CREATE TABLE items (order_id int REFERENCES orders, detail text) WITH (autovacuum_enabled = off);
		CREATE INDEX ON orders (at); CREATE INDEX ON items (order_id);
		CREATE TABLE clicks (LIKE orders INCLUDING ALL) WITH (autovacuum_enabled = off);
		CREATE TABLE audit (LIKE orders INCLUDING ALL) WITH (autovacuum_enabled = off);
		CREATE TABLE metrics (at timestamptz, note text) PARTITION BY RANGE (at);
		DO $$ BEGIN FOR n IN 0..%d LOOP
			EXECUTE format('CREATE TABLE metrics_%%s PARTITION OF metrics FOR VALUES FROM (%%L) TO (%%L)', n, timestamptz '%s' + n * interval '24h', timestamptz '%[2]s' + (n + 1) * interval '24h');
		END LOOP; END $$`, nights, start.Format(time.RFC3339)), `
rules:
  - {name: orders, table: orders, age: at, keep: 14d, action: delete, children: [{table: items}]}
  - {name: clicks, table: clicks, age: at, keep: 14d, action: delete, maintain: vacuum}
  - {name: metrics, table: metrics, age: at, keep: 14d, action: delete, partitions: drop}
  - {name: audit, table: audit, age: at, keep: 2d, action: delete, where: id % 10 = 0}`)
	tables := []string{"orders", "items", "clicks", "metrics", "audit"}
	forecasts := func() map[string]growth.Forecast {
		all := map[string]growth.Forecast{}
		for _, rule := range ebbtest.Decode[status.Status](t, p.Ebb(0, "status", "--json")).Rules {
			for _, f := range rule.Forecasts {
				all[f.Table[len("public."):]] = f
			}
		}
		return all
	}
	sizes, vacuumed := map[string][]int64{}, map[string]int64{}
	var early map[string]growth.Forecast
	for night := range nights {
		// A connection reports its statistics at the latest when it ends.
		application, err := pgx.Connect(t.Context(), p.URL)
		require.NoError(t, err)
		_, err = application.Exec(t.Context(), `
			WITH day AS (SELECT $1::timestamptz + n * interval '1 min' AS at, repeat(md5(n::text), 6) AS note FROM generate_series(1, $2::int) n),
			o AS (INSERT INTO orders (at, note) SELECT * FROM day RETURNING id, note), i AS (INSERT INTO items SELECT o.* FROM o, generate_series(1, 2)),
			c AS (INSERT INTO clicks (at, note) SELECT * FROM day), m AS (INSERT INTO metrics SELECT * FROM day)
			INSERT INTO audit (at, note) SELECT * FROM day`, start.AddDate(0, 0, night), []int{900, 1000, 1100, 1000, 900, 500, 400}[night%7])
		require.NoError(t, errors.Join(err, application.Close(t.Context())))
		for _, table := range tables {
			sizes[table] = append(sizes[table], p.Int("SELECT "+ledger.SizeSQL("ARRAY[$1::text]"), table))
		}
		if night > 0 {
			p.Exec(`UPDATE ebb.sample SET at = at - interval '24h'`)
		}
		for _, rule := range p.Run(0, "--as-of", start.AddDate(0, 0, night+1).Format(time.RFC3339)).Rules {
			for _, table := range rule.Tables {
				vacuumed[table.Table] += table.Deleted
				// Autovacuum would not get a turn in nights as short as these, so this is its default threshold.
				if rule.Rule != "metrics" && vacuumed[table.Table] > 50+p.Int("SELECT count(*) FROM "+table.Table)/5 {
					p.Exec("VACUUM " + table.Table)
					vacuumed[table.Table] = 0
				}
			}
		}
		switch night {
		case 3:
			require.Contains(t, p.Ebb(0, "status").Stdout, "too little history to tell: 3 of 7 days")
		case growth.MinDays:
			early = forecasts()
			require.Regexp(t, `public.orders +│ +\S+ MB │ levels off at about \S+ MB around 2`, p.Ebb(0, "status").Stdout)
		}
	}

	late := forecasts()
	for _, table := range tables[:4] {
		level := slices.Max(sizes[table])
		reached := 1 + slices.IndexFunc(sizes[table], func(size int64) bool { return float64(size) >= 0.95*float64(level) })
		foretold := 1 + growth.MinDays + time.Until(early[table].LevelAt).Hours()/24
		t.Logf("%s: %d bytes after %.1f nights foretold, %d after %d came; at the end %+v", table, early[table].LevelBytes, foretold, level, reached, late[table])
		assert.Equal(t, growth.Levelling, early[table].Trend, table)
		assert.InEpsilon(t, level, early[table].LevelBytes, 0.15, table)
		assert.InEpsilon(t, reached, foretold, 0.15, table)
		assert.Contains(t, []growth.Trend{growth.Level, growth.Levelling}, late[table].Trend, table)
		assert.InEpsilon(t, level, late[table].LevelBytes, 0.15, table)
	}
	grown := (sizes["audit"][growth.MinDays+2*7] - sizes["audit"][growth.MinDays]) / (2 * 7)
	t.Logf("audit: %d bytes a day foretold, %d came", early["audit"].BytesPerDay, grown)
	require.Equal(t, growth.Growing, early["audit"].Trend)
	require.Equal(t, growth.Growing, late["audit"].Trend)
	require.InEpsilon(t, grown, early["audit"].BytesPerDay, 0.15)
}
