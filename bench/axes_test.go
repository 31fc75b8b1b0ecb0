//go:build bench

package bench

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/local"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// These benchmarks grow one thing other than rows, and compare two sizes.

func agedTable(name string, rows int) string {
	return fmt.Sprintf(`CREATE TABLE %s (id int PRIMARY KEY, customer int, at timestamptz);
		INSERT INTO %[1]s SELECT n, n %% 10, '2020-01-01Z' FROM generate_series(1, %d) n;`, name, rows)
}

func manyRules(count int, keys func(n int) string) string {
	policy := "rules:\n"
	for n := range count {
		policy += fmt.Sprintf("  - {name: r%d, age: at, keep: 30d, action: delete, %s}\n", n, keys(n))
	}
	return policy
}

// growth measures a small and a large size on one server, and judges their ratio.
func growth(t *testing.T, name string, small, large int, limit float64, measure func(size int) float64) {
	few, many := measure(small), measure(large)
	atMost(t, fmt.Sprintf("%s, %d against %d", name, large, small), many/few, limit, fmt.Sprintf("%.3g against %.3g", many, few))
}

// underHolds makes parents with a child each, of which some have a hold each. The condition gets the child's key.
func underHolds(t *testing.T, server *local.Postgres, rows, holds int, condition string) *ebbtest.Project {
	p := ebbtest.On(t, pgtest.On(t, server), agedTable("t", rows)+`
		CREATE TABLE c (t int PRIMARY KEY REFERENCES t); INSERT INTO c SELECT id FROM t; ANALYZE`,
		manyRules(1, func(int) string { return "table: t, children: [{table: c}]" }))
	p.Ebb(0, "hold", "add", "case", "--table", "c", "--where", fmt.Sprintf(condition, "1"))
	p.Exec(`INSERT INTO ebb.hold (name, relation, table_schema, table_name, condition, placed_by, meaning)
		SELECT name || n, relation, table_schema, table_name, format($2, 7 * n), placed_by, meaning FROM ebb.hold, generate_series(2, $1::int) n`, holds, condition)
	return p
}

func TestAxisHolds(t *testing.T) {
	server := newServer(t)
	growth(t, "seconds under holds on a child", 1, 300, 3, func(holds int) float64 {
		p := underHolds(t, server, 20_000, holds, "t = %s")
		seconds := timed(func() { p.Run(0) })
		require.EqualValues(t, holds, p.Int("SELECT count(*) FROM t"))
		return seconds
	})
}

// TestAxisThousandsOfHolds has holds that can be gathered into one list, and others that cannot.
func TestAxisThousandsOfHolds(t *testing.T) {
	server := pgtest.Server(t, map[string]string{"shared_preload_libraries": "pg_stat_statements", "pg_stat_statements.track_planning": "on"})
	for _, condition := range []string{"t = %s", "t + 0 = %s"} {
		growth(t, "the server's seconds under holds like "+fmt.Sprintf(condition, "7"), 500, 5000, 12, func(holds int) float64 {
			p := underHolds(t, server, 40_000, holds, condition)
			p.Exec("CREATE EXTENSION pg_stat_statements; SELECT pg_stat_statements_reset()")
			p.Run(0)
			milliseconds := p.Int("SELECT sum(total_plan_time + total_exec_time)::bigint FROM pg_stat_statements")
			require.EqualValues(t, holds, p.Int("SELECT count(*) FROM t"))
			return float64(milliseconds) / 1000
		})
	}
}

func TestAxisRulesOnOneTable(t *testing.T) {
	p := newProject(t, agedTable("t", 1000)+"ANALYZE", "")
	growth(t, "seconds to plan rules on one table", 50, 500, 15, func(rules int) float64 {
		p.WritePolicy(manyRules(rules, func(n int) string { return fmt.Sprint("table: t, where: customer = ", n) }))
		return timed(func() { require.Len(t, p.Plan().Rules, rules) })
	})
}

func TestAxisRulesInARun(t *testing.T) {
	server := newServer(t)
	growth(t, "ebb's processor seconds for each rule", 100, 1000, 1.3, func(rules int) float64 {
		p := ebbtest.On(t, pgtest.On(t, server), "", manyRules(rules, func(n int) string { return fmt.Sprint("table: t", n) }))
		var tables string
		for n := range rules {
			tables += agedTable(fmt.Sprint("t", n), 1)
		}
		p.Exec(tables)
		run := p.StartRun()
		run.Wait(0)
		require.Zero(t, p.Int(fmt.Sprint("SELECT count(*) FROM t", rules-1)))
		return run.ProcessorTime().Seconds() / float64(rules)
	})
}

// partitioned makes daily partitions with a row each, of which the first lie before 2024.
func partitioned(p *ebbtest.Project, partitions, due int) {
	p.Exec("CREATE TABLE t (id bigint, at timestamptz NOT NULL, PRIMARY KEY (id, at)) PARTITION BY RANGE (at); CREATE INDEX ON t (at)")
	for from := 0; from < partitions; from += 250 {
		p.Exec(fmt.Sprintf(`DO $$ DECLARE day timestamptz; BEGIN FOR n IN %d..%d LOOP
			day = timestamptz '2024-01-01Z' + (n - %d) * interval '24 h';
			EXECUTE format('CREATE TABLE p%%1$s PARTITION OF t FOR VALUES FROM (%%2$L) TO (%%3$L); INSERT INTO p%%1$s VALUES (1, %%2$L)', n, day, day + interval '24 h');
		END LOOP; END $$`, from, from+249, due))
	}
}

func TestAxisPartitions(t *testing.T) {
	// The lock table has room for max_locks_per_transaction times max_connections, so this is PostgreSQL's default.
	server := pgtest.Server(t, map[string]string{"max_connections": "100", "shared_preload_libraries": "pg_stat_statements"})
	var p *ebbtest.Project
	growth(t, "statements to drop 3 partitions", 500, 5000, 2, func(partitions int) float64 {
		p = ebbtest.On(t, pgtest.On(t, server), "CREATE EXTENSION pg_stat_statements", manyRules(1, func(int) string { return "table: t, partitions: drop" }))
		partitioned(p, partitions, 3)
		p.Ebb(0, "migrate")
		p.Exec("ANALYZE pg_class, pg_inherits, pg_index, pg_attribute; SELECT pg_stat_statements_reset()")
		p.Run(0, asOf)
		require.EqualValues(t, partitions-3, p.Int("SELECT count(*) FROM pg_inherits WHERE inhparent = 't'::regclass"))
		return float64(p.Int("SELECT sum(calls) FROM pg_stat_statements"))
	})

	// An age that is 20 years less makes all the other partitions due.
	p.WritePolicy("rules: [{name: all, table: t, age: {sql: at - interval '20 years'}, keep: 0, action: delete}]")
	var planned, removed int64
	planning := timed(func() { planned = p.Plan().Rules[0].Tables[0].Due })
	running := timed(func() { removed = p.Run(0).Rules[0].Tables[0].Deleted })
	require.Zero(t, p.Int("SELECT count(*) FROM p4999"))
	judge(t, planned == 4997 && removed == 4997, fmt.Sprintf("4,997 partitions, all due: planned in %.0f s, emptied in %.0f s", planning, running))
}
