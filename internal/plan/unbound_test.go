package plan

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/pgtest"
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
	for broken, stopped := range map[string][]string{
		"table: events, where: kind = 1, keep: forever":                                                     {"events"},
		"table: orders, where: audited, age: created, keep: 1d, action: delete":                             {"orders"},
		"table: items, where: kind = 1, keep: forever":                                                      {"orders", "items"},
		"table: items, where: kind = 1, age: at, keep: 1d, action: delete":                                  {"items"},
		"table: dropped, age: created, keep: 1d, action: delete":                                            nil,
		"table: old_orders, where: old_orders.audited, keep: forever":                                       {"orders"},
		"table: logs_1, age: at, keep: 9y, action: delete":                                                  {"logs"},
		"table: orders, where: audited, age: at, keep: 1d, action: archive, children: [{table: old_items}]": {"orders", "items"},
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
