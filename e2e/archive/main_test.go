// Package archive_test gets rows back out of archives, as a user would.
package archive_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/job"
)

func TestMain(m *testing.M) { ebbtest.Main(m) }

// shopSQL has 300 orders, a day apart from 2020-01-02 on, for ten customers. Each has two items.
const shopSQL = `
	CREATE SCHEMA shop;
	CREATE TABLE shop.orders (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, customer_id int, finished_at timestamptz, details jsonb, note text);
	CREATE INDEX ON shop.orders (finished_at);
	CREATE TABLE shop.items (order_id bigint REFERENCES shop.orders, line int, price numeric(8,2), PRIMARY KEY (order_id, line));
	INSERT INTO shop.orders (customer_id, finished_at, details, note)
	SELECT n % 10, timestamptz '2020-01-01Z' + n * interval '24h', jsonb_build_object('coupon', 'C' || n), '=' || n FROM generate_series(1, 300) n;
	INSERT INTO shop.items SELECT id, line, -line FROM shop.orders, generate_series(1, 2) line;`

// shopPolicy makes several segments. Each argument is more keys, after a comma.
func shopPolicy(url, archiveKeys, ruleKeys string) string {
	return fmt.Sprintf(`
archive: {url: '%s'%s}
pace: {batch_rows: 30}
rules:
  - {name: orders, table: shop.orders, age: finished_at, keep: 90d, action: archive, children: [{table: shop.items}]%s}`, url, archiveKeys, ruleKeys)
}

const shopSearch = `, search: {customer: customer_id, coupon: "details->>'coupon'"}`

type unit struct {
	Row      map[string]json.RawMessage
	Children map[string][]map[string]json.RawMessage
}

func search(t *testing.T, p *ebbtest.Project, rule string, filters ...string) []unit {
	t.Helper()
	return ebbtest.Decode[struct{ Units []unit }](t, p.Ebb(0, append([]string{"archive", "search", "--json", "--rule", rule}, filters...)...)).Units
}

// column lists one column of the units' roots, as JSON.
func column(units []unit, name string) (values []string) {
	for _, u := range units {
		values = append(values, string(u.Row[name]))
	}
	return values
}

func restoreArgs(rule string, filters ...string) []string {
	return append([]string{"restore", "--json", "--with-worker", "--rule", rule}, filters...)
}

// restore requires a restore to complete, and to exit 0 only if it left nothing out.
func restore(t *testing.T, p *ebbtest.Project, rule string, filters ...string) ledger.RestoreOutcome {
	t.Helper()
	command := p.Start(restoreArgs(rule, filters...)...)
	status := command.Status()
	outcome := ebbtest.Decode[ledger.RestoreOutcome](t, command.Output())
	require.Equal(t, job.StatusCompleted, outcome.Status, command.Output().Stderr)
	require.Equal(t, min(1, int(outcome.Conflicts)+len(outcome.LeftOut)), status, command.Output().Stderr)
	return outcome
}

// counts are the restored, the present and the conflicting units.
func counts(o ledger.RestoreOutcome) [3]int64 { return [3]int64{o.Restored, o.Present, o.Conflicts} }

// dump lists the rows of some tables as text.
func dump(p *ebbtest.Project, tables ...string) (rows [][]string) {
	for _, table := range tables {
		rows = append(rows, p.Sorted("SELECT ebb_row::text FROM "+table+" AS ebb_row"))
	}
	return rows
}
