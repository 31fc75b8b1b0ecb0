package restore

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/testkit/archivetest"
)

func TestUndoTellsEqualRowsOfTwoRunsApart(t *testing.T) {
	for _, action := range []string{"archive", "move, to: cold"} {
		t.Run(action, func(t *testing.T) {
			t.Parallel()
			const insert = `INSERT INTO t SELECT '2020-01-01Z' FROM generate_series(1, $1::int)`
			p := newSite(t, `CREATE TABLE t (at timestamptz)`, strings.Replace(archivetest.RulesFor("t"), "action: archive", "action: "+action, 1))
			p.Exec(insert, 2)
			first := p.Run()
			p.Exec(insert, 3)
			second := p.Run()
			for _, step := range [][2]int64{{second, 3}, {first, 5}, {second, 5}} {
				p.undo(allBack, step[0], Request{})
				require.Equal(t, step[1], p.Int(`SELECT count(*) FROM t`))
			}
		})
	}
}

func TestUndoTakesARunsRulesInReverse(t *testing.T) {
	t.Parallel()
	p := newSite(t, archivetest.TenRows+`CREATE SCHEMA cold; CREATE TABLE cold.t (LIKE t INCLUDING ALL);
		CREATE TABLE part (id int PRIMARY KEY REFERENCES t, at timestamptz); INSERT INTO part SELECT id, at FROM t`, `
archive: {url: archive}
rules:
  - {name: part, table: part, age: at, keep: 1d, action: delete, undo: 1d}
  - {name: t, table: t, age: at, keep: 1d, action: move, to: cold, after: part}
  - {name: cold, table: cold.t, where: id > 5, age: at, keep: 1d, action: archive, after: t}`)
	before := p.Dump("t", "part", "cold.t")
	run := p.Run()
	for range 2 {
		p.undo(allBack, run, Request{})
		require.Equal(t, before, p.Dump("t", "part", "cold.t"))
	}
}

func TestUndoOfATemplateThatDropsPartitions(t *testing.T) {
	t.Parallel()
	p := newSite(t, `CREATE SCHEMA tenant_a; SET LOCAL search_path = tenant_a;
		CREATE TABLE t (id int, at timestamptz) PARTITION BY RANGE (at);
		CREATE TABLE t_2020 PARTITION OF t FOR VALUES FROM ('2020-01-01Z') TO ('2021-01-01Z');
		INSERT INTO t SELECT n, '2020-06-01Z' FROM generate_series(1, 100) n`,
		"archive: {url: archive}\nrules: [{name: t, schemas: tenant_*, table: t, age: at, keep: 1d, action: delete, undo: 1d, partitions: drop}]")
	before, run := p.Dump("tenant_a.t"), p.Run()
	p.undo(allBack, run, allOf("t"))
	require.Equal(t, before, p.Dump("tenant_a.t"))
}

func TestALiveRootIsPresentOnlyWithAllItsChildren(t *testing.T) {
	for name, change := range map[string]string{"children with a key": "", "children with no key": `; ALTER TABLE shop.items DROP CONSTRAINT items_pkey`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newSite(t, archivetest.ShopSQL+change+`; CREATE TABLE kept AS TABLE shop.orders; CREATE TABLE kept_items AS TABLE shop.items`, shopWith("archive"))
			run := p.Run()
			// Order 1 is back with no item, 2 with one, 3 with a changed one, and 4 with both and a new one.
			p.Exec(`INSERT INTO shop.orders OVERRIDING SYSTEM VALUE SELECT * FROM kept WHERE id <= 4;
				INSERT INTO shop.items SELECT * FROM kept_items WHERE order_id IN (3, 4) OR (order_id, line) = (2, 1);
				UPDATE shop.items SET price = 9 WHERE (order_id, line) = (3, 1);
				INSERT INTO shop.items VALUES (4, 3, 0)`)
			const theirs = "(SELECT * FROM shop.items WHERE order_id <= 4)"
			before := p.Dump(theirs)

			outcome := p.undo(notAllBack, run, Request{}).Rules[0].RestoreOutcome
			require.Equal(t, [3]int64{296, 1, 3}, unitCounts(outcome))
			for _, unit := range []string{"id=1", "id=2", "id=3"} {
				require.Contains(t, reasonsOf(outcome)[unit], "rows of shop.items are missing or have other values")
			}
			require.Equal(t, [3]int64{0, 297, 3}, unitCounts(p.restore(allOf("orders"))))
			require.Equal(t, [3]int64{0, 298, 2}, unitCounts(p.restore(Request{Query: search.Query{Rule: "orders"}, AcceptChanges: true})))
			require.Equal(t, before, p.Dump(theirs))

			p.Exec(`DELETE FROM shop.items WHERE order_id < 4; DELETE FROM shop.orders WHERE id < 4`)
			p.undo(allBack, run, Request{})
			require.Equal(t, p.Dump("kept_items"), p.Dump("(SELECT * FROM shop.items WHERE line < 3)"))
		})
	}
}

// partitioned makes a table with six partitions, one for each year from 2011 on.
func partitioned(table string) string {
	sql := fmt.Sprintf(`CREATE TABLE %s (id int, at timestamptz, PRIMARY KEY (id, at)) PARTITION BY RANGE (at);`, table)
	for year := 2011; year <= 2016; year++ {
		sql += yearOf(table, year)
	}
	return sql
}

func yearOf(table string, year int) string {
	return fmt.Sprintf(`CREATE TABLE %s_%d PARTITION OF %[1]s FOR VALUES FROM ('%[2]d-01-01Z') TO ('%d-01-01Z');`, table, year, year+1)
}

const sixYears = `INSERT INTO t SELECT n, make_timestamptz(year, 6, 1, 0, 0, 0) FROM generate_series(1, 20) n, generate_series(2011, 2016) year;`

func TestAMissingPartitionKeepsOutOnlyItsOwnSegments(t *testing.T) {
	t.Parallel()
	p := newSite(t, partitioned("t")+sixYears, archivetest.RulesFor("t, partitions: drop, pace: {workers: 4}"))
	before, run := p.Dump("t"), p.Run()
	p.WritePolicy(archivetest.RulesFor("t, pace: {workers: 4}")) // so that ebb makes none
	p.Exec(yearOf("t", 2011) + yearOf("t", 2012) + yearOf("t", 2014) + yearOf("t", 2016))
	rule := p.undo(notAllBack, run, Request{}).Rules[0]
	require.Contains(t, rule.Reason, "create partitions for the ages from 2015-")
	require.Contains(t, rule.Reason, "1 more segment lacks a partition")
	require.Equal(t, [2]int64{80, 80}, [2]int64{rule.Restored, p.Int(`SELECT count(*) FROM t`)})

	p.Exec(yearOf("t", 2013) + yearOf("t", 2015))
	p.undo(allBack, run, Request{})
	require.Equal(t, before, p.Dump("t"))
}

func TestADryRunMovesBackOnlyWhatTheArchiveWouldReturn(t *testing.T) {
	t.Parallel()
	p := newSite(t, `CREATE TABLE t (id int, at timestamptz, PRIMARY KEY (id, at)); CREATE SCHEMA cold;`+partitioned("cold.t")+sixYears, `
archive: {url: archive}
rules:
  - {name: t, table: t, age: at, keep: 1d, action: move, to: cold}
  - {name: cold, table: cold.t, age: at, keep: 1d, action: archive, partitions: drop, after: t}`)
	run := p.Run()
	p.WritePolicy(strings.Replace(p.Policy.Text, "partitions: drop, ", "", 1))
	p.Exec(yearOf("cold.t", 2016))
	require.EqualValues(t, 20, p.undo(notAllBack, run, Request{}).Rules[1].Restored)
}
