package plan

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/point"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

var update = flag.Bool("update", false, "write the golden files afresh")

// goldenSQL has tables that are large enough for the planner to prefer what it would in production.
const goldenSQL = `
	CREATE TABLE events (id int PRIMARY KEY, at timestamptz NOT NULL, ms bigint, day date, kind text, days int);
	CREATE INDEX ON events (at);
	CREATE TABLE gone (id int);
	CREATE TABLE orders (id int PRIMARY KEY, at timestamptz, disputed bool);
	CREATE INDEX ON orders (at);
	CREATE TABLE items (id int PRIMARY KEY, order_id int REFERENCES orders, at timestamptz, state text);
	CREATE INDEX ON items (order_id);
	CREATE TABLE refunds (order_id int REFERENCES orders);
	CREATE INDEX ON refunds (order_id);
	INSERT INTO events (id, at) SELECT n, timestamptz '2026-01-01Z' + n * interval '5 min' FROM generate_series(1, 20000) n;
	INSERT INTO orders SELECT id, at, false FROM events;
	INSERT INTO items SELECT id, id, at FROM events;
	INSERT INTO refunds SELECT id FROM events WHERE id % 2 = 0;
	ANALYZE`

const (
	eventsRule = "name: events, table: events, action: delete, "
	ordersRule = "{name: orders, table: orders, age: at, keep: 30d, action: delete, unless: disputed, children: [{table: items}]}"
)

func holdOn(table *catalog.Table, where string) []ledger.HoldCondition {
	return []ledger.HoldCondition{{Table: table.OID, Alias: table.Name, Where: where}}
}

func sliceOf(rule *Rule, technique Technique) Slice {
	slice := Slice{Leaf: rule.Table().Relation, Technique: technique, To: point.BlockStart(2)}
	if technique == Range {
		slice.From = point.Point(time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC).UnixMicro())
		slice.To = slice.From + point.Point(time.Hour.Microseconds())
	}
	return slice
}

func someRows(rule *Rule) []RowID {
	return []RowID{{rule.Table().OID, 1}, {rule.Table().OID, 2}}
}

func TestStatementsMatchTheirGoldenFiles(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(goldenSQL)
	last := func(rules string) *Rule {
		planned := build(t, db, " ["+rules+"]")
		return planned[len(planned)-1]
	}
	lone := func(keys string, technique Technique) Statement {
		rule := last("{" + eventsRule + keys + "}")
		return rule.Under(nil).Delete(rule.InSlice(sliceOf(rule, technique)), nil, ParentsFirst)
	}
	orders := last(ordersRule)
	held := orders.Under(holdOn(orders.Tables[1], "state = 'open'"))
	items := last(ordersRule + ", {name: items, table: items, age: at, keep: 1y, action: delete}")
	second := last("{name: first, table: events, where: kind = 'audit', keep: forever}, {" + eventsRule + "age: at, keep: 1d, where: id > 0}")
	digest := func(_ int, alias string) string { return "sha256(textsend(" + alias + "::text))" }

	for name, statement := range map[string]Statement{
		"range":           lone("age: at, keep: 1mo", Range),
		"sweep":           lone("age: at, keep: 1mo", Sweep),
		"number":          lone("age: ms, age_unit: ms, keep: 1d", Sweep),
		"date":            lone("age: day, time_zone: Asia/Tokyo, keep: 1d, unset_ages: expire", Sweep),
		"period_per_row":  lone(`age: at, keep: {sql: "days * interval '1 day'", min: 1d}`, Sweep),
		"tombstone":       lone("age: at, keep: 1d, tombstone: {table: gone, columns: {id: id}}", Sweep),
		"second_owner":    second.Under(nil).Find(second.Whole()),
		"lock_roots":      held.Lock(orders.InSlice(sliceOf(orders, Range))),
		"lock_children":   held.LockChildren(orders.Nodes[1], orders.AtRows(someRows(orders))),
		"unit":            held.Delete(orders.ToDelete(someRows(orders)), nil, ParentsFirst),
		"unit_with_proof": orders.Under(nil).Delete(orders.ToDelete(someRows(orders)), digest, ParentsFirst),
		"held_parent":     items.Under(holdOn(orders.Table(), "disputed")).Find(items.Whole()),
	} {
		file := filepath.Join("testdata", name+".sql")
		if *update {
			require.NoError(t, os.WriteFile(file, []byte(statement.SQL+"\n"), 0o600))
		}
		want, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.Equal(t, string(want), statement.SQL+"\n", "%s: if the change is meant, run go test -update", file)
		db.Exec("EXPLAIN "+statement.SQL, statement.Args...)
	}
}

// A batch must cost what its own rows cost, and never read a whole table.
func TestBatchesReadOnlyTheirOwnRows(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(goldenSQL)
	rules := build(t, db, " [{"+eventsRule+"age: at, keep: 1d}, "+ordersRule+"]")
	events, orders := rules[0].Under(nil), rules[1].Under(holdOn(rules[1].Tables[1], "state = 'open'"))
	for _, c := range []struct {
		statement Statement
		scans     []string
	}{
		{events.Delete(events.InSlice(sliceOf(events.Rule, Range)), nil, ParentsFirst), []string{"events_at_idx"}},
		{events.Delete(events.InSlice(sliceOf(events.Rule, Sweep)), nil, ParentsFirst), []string{"Tid Range Scan on events"}},
		{events.Router().walk(sliceOf(events.Rule, Range), 10), []string{"Scan using events_at_idx"}},
		{orders.Lock(orders.InSlice(sliceOf(orders.Rule, Sweep))), []string{"Tid Range Scan on orders", "items_order_id_idx", "refunds_order_id_idx"}},
		{orders.Delete(orders.ToDelete(someRows(orders.Rule)), nil, ParentsFirst), []string{"Tid Scan on orders", "items_order_id_idx"}},
	} {
		explained := strings.Join(db.Texts("EXPLAIN "+c.statement.SQL, c.statement.Args...), "\n")
		assert.NotContains(t, explained, "Seq Scan")
		for _, scan := range c.scans {
			assert.Contains(t, explained, scan)
		}
	}
}

// The planner finds a column's lowest value by walking its index, past every row that has been removed.
func TestPlanningABatchDoesNotWalkTheIndex(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(goldenSQL)
	events := build(t, db, " [{"+eventsRule+"age: at, keep: 1d}]")[0].Under(nil)
	events.Cutoff = time.Date(2026, 2, 1, 0, 0, 0, 0, time.UTC)
	statement := events.Delete(events.InSlice(sliceOf(events.Rule, Sweep)), nil, ParentsFirst)
	tx := db.Begin()
	scans := func() (n int64) {
		require.NoError(t, tx.QueryRow(t.Context(), "SELECT pg_stat_get_xact_numscans('events_at_idx'::regclass)").Scan(&n))
		return n
	}
	before := scans()
	_, err := tx.Exec(t.Context(), "EXPLAIN "+statement.SQL, statement.Args...)
	require.NoError(t, err)
	assert.Equal(t, before, scans())
}
