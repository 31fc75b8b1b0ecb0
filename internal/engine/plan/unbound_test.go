package plan

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestBrokenRuleStopsOnlyThoseWhoseRowsItMightOwnOrProtect(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(`
		CREATE TABLE orders (id int PRIMARY KEY, at timestamptz, audited bool);
		CREATE TABLE items (order_id int REFERENCES orders, at timestamptz);
		CREATE TABLE events (id int, at timestamptz);
		CREATE TABLE logs (at timestamptz) PARTITION BY RANGE (at);
		CREATE TABLE logs_renamed PARTITION OF logs DEFAULT`)
	const others = `
  - {name: orders, table: orders, where: id > 0, age: at, keep: 1d, action: delete, children: [{table: items}]}
  - {name: items, table: items, where: order_id > 0, age: at, keep: 1d, action: delete}
  - {name: events, table: events, where: id > 0, age: at, keep: 1d, action: delete}
  - {name: logs, table: logs, age: at, keep: 1d, action: delete}`
	require.NoError(t, dbschema.Ledger.Migrate(t.Context(), db.Pool))
	db.Exec(`
		INSERT INTO ebb.run (job, workflow_id, execution, started_by, policy_hash, as_of) VALUES ('', '', '', '', '', now());
		INSERT INTO ebb.rule_run (run, rule, position, action, cutoff, fences, tables, deleted, pass)
			VALUES (1, 'events', 0, 'delete', now(), '{0}', '{public.old_events}', '{0}', 1)`)
	for broken, stopped := range map[string][]string{
		"table: events, where: kind = 1, keep: forever":                                                                      {"events"},
		"table: orders, where: audited, age: created, keep: 1d, action: delete":                                              {"orders"},
		"table: items, where: kind = 1, keep: forever":                                                                       {"orders", "items"},
		"table: items, where: kind = 1, age: at, keep: 1d, action: delete":                                                   {"items"},
		"table: dropped, age: created, keep: 1d, action: delete":                                                             nil,
		"table: old_orders, where: old_orders.audited, age: at, keep: 9y, action: delete":                                    {"orders"},
		"table: old_events, where: renamed, age: renamed, keep: 9y, action: delete":                                          {"events"},
		"table: unknown, where: renamed, keep: forever":                                                                      {"orders", "items", "events", "logs"},
		"table: orders, where: audited, age: at, keep: 1d, action: archive, children: [{table: lost, join: {order_id: id}}]": {"orders", "items"},
		"table: logs_1, age: at, keep: 9y, action: delete":                                                                   {"logs"},
		"table: orders, where: audited, age: at, keep: 1d, action: archive, children: [{table: old_items}]":                  {"orders", "items"},
	} {
		p, chosen := parse(t, "\n  - {name: broken, "+broken+"}"+others)
		planned, reasons, err := BuildEach(t.Context(), db.Pool, p, chosen, asOf)
		require.NoError(t, err, broken)
		assert.ElementsMatch(t, append(stopped, "broken"), slices.Collect(maps.Keys(reasons)), broken)
		assert.Len(t, planned, 4-len(stopped), broken)
		for _, name := range stopped {
			assert.ErrorContains(t, reasons[name], `rule "broken" might own or protect`)
		}
		_, err = Build(t.Context(), db.Pool, p, chosen, asOf)
		assert.Equal(t, reasons["broken"], err)
	}
}
