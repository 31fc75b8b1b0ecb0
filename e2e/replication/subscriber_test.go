//go:build tools

package replication_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

func TestNoTableIsMadeUntilTheSubscriberHasIt(t *testing.T) {
	t.Parallel()
	p := publisher(t, rules+moveRule)
	p.subscribe("any")
	const made = `SELECT nspname FROM pg_namespace WHERE nspname ~ '^ebb|cold|back'`

	for _, args := range [][]string{{"run", "--with-worker"}, {"worker"}, {"migrate", "--print"}, {"hold", "add", "h", "--table", "orders", "--where", "id = 1"}} {
		said := p.Ebb(1, args...)
		require.Contains(t, said.Stdout+said.Stderr, "ebb migrate --subscribers-ready", args)
	}
	require.Contains(t, p.Ebb(1, "doctor").Stdout, "would stop a subscriber")
	require.Empty(t, p.Texts(made))
	p.migrate()
	for _, store := range []string{"messages", "calls", "stage"} {
		p.migrate("--store", store)
	}

	p.Worker()
	p.Ebb(1, "run")
	require.NotContains(t, p.Texts(made), "cold")
	forMove := p.statementsIn(p.Ebb(1, "check"))
	p.subscriber.Exec(forMove)
	p.Exec(forMove)
	p.refresh()
	p.Run(0)
	require.Equal(t, []int64{10, 40, 10, 10, 40}, p.counts("orders", "logins WHERE email IS NULL", "readings", "tickets", "cold.tickets"))
	require.Empty(t, p.Text(`SELECT to_regclass('readings_old')`))

	beside := []string{"restore", "--rule", "orders", "--all", "--into", "back"}
	forRestore := p.statementsIn(p.Ebb(1, beside...))
	require.NotContains(t, p.Texts(made), "back")
	p.subscriber.Exec(forRestore)
	p.Exec(forRestore)
	p.refresh()
	p.Ebb(0, beside...)
	p.Exec(`CREATE TABLE readings_old PARTITION OF readings FOR VALUES FROM ('2020-01-01Z') TO ('2021-01-01Z')`)
	p.refresh()
	p.Ebb(0, "restore", "--rule", "readings", "--all")
	require.Equal(t, []int64{40, 50}, p.counts("back.orders", "readings"))

	// The ledger's records of a table reach the subscriber with that table's name.
	p.Exec(`ALTER PUBLICATION everything SET (publish_via_partition_root)`)
	p.Ebb(0, "hold", "add", "h", "--table", "tickets", "--where", "id = 50")
	p.Ebb(0, "partition", "tickets", "--by", "id", "--every", "100")
	require.Equal(t, []int64{1, 1}, p.counts("ebb.hold WHERE relation = 'tickets'::regclass", "ebb.move WHERE source = 'tickets'::regclass"))
}

func TestOnlyAPublicationThatWouldCarryATableToASlotStopsEbb(t *testing.T) {
	t.Parallel()
	p := publisher(t, rules+moveRule)
	p.Exec(`CREATE SCHEMA cold; CREATE PUBLICATION some_tables FOR TABLE orders; CREATE PUBLICATION cold FOR TABLES IN SCHEMA cold`)
	p.Ebb(0, "check")
	p.Exec(`SELECT pg_create_logical_replication_slot('connector', 'pgoutput')`)
	p.Ebb(0, "migrate")
	said := p.Ebb(1, "check")
	require.Contains(t, said.Stdout+said.Stderr, "publication cold would carry the new tables of schema cold to slot connector")

	p.Exec(`DROP SCHEMA ebb CASCADE; CREATE PUBLICATION everything FOR ALL TABLES`)
	p.WritePolicy("replication: {new_tables: allow}" + rules + moveRule)
	p.Run(0, "--with-worker")
	require.EqualValues(t, 40, p.Int(`SELECT count(*) FROM cold.tickets`))
	doctor := p.Start("doctor")
	doctor.Status()
	require.NotContains(t, doctor.Output().Stdout, "pg_drop_replication_slot")
}

func TestASubscriberThatLeavesOutTheOriginKeepsItsHistoryButNoErasedData(t *testing.T) {
	t.Parallel()
	const policy = "replication: {origin: ebb}" + rules + moveRule
	p := publisher(t, policy)
	const cold = `CREATE SCHEMA cold; CREATE TABLE cold.tickets (id int PRIMARY KEY, at timestamptz, email text)`
	p.Exec(cold)
	p.subscriber.Exec(cold)
	p.subscribe("none")
	p.migrate()
	said := p.Ebb(1, "check")
	require.Contains(t, said.Stdout+said.Stderr, "pg_replication_origin_create('ebb')")
	p.Exec(`SELECT pg_replication_origin_create('ebb')`)

	p.Worker()
	p.Run(0)
	require.EqualValues(t, 10, p.Int(`SELECT count(*) FROM orders`))
	require.Equal(t, []int64{50, 40, 50, 50, 0}, p.counts("orders", "logins WHERE email IS NULL", "readings", "tickets", "cold.tickets"))

	require.Contains(t, p.Ebb(0, "erase", "buyer", "45").Stdout, "erase the person there too")
	require.Equal(t, []int64{49, 0}, p.counts("orders", "orders WHERE id = 45"))

	// The rows come back as they went, whatever the policy has come to say.
	p.WritePolicy(rules + moveRule)
	p.Ebb(0, "restore", "--rule", "orders", "--all")
	p.Ebb(0, "undo", "1", "--rule", "tickets")
	require.Equal(t, []string{"49", "50"}, p.Texts(`SELECT count(*) FROM orders UNION ALL SELECT count(*) FROM tickets`))
	require.Equal(t, []int64{49, 50}, p.counts("orders", "tickets"))
}

func TestRowsThatWentBeforeTheOriginComeBackToTheSubscriber(t *testing.T) {
	t.Parallel()
	p := publisher(t, rules)
	p.subscribe("none")
	p.migrate()
	p.Run(0, "--rule", "orders") // with no other worker, so that the plan from the run's start is used
	p.Exec(`SELECT pg_replication_origin_create('ebb'); UPDATE orders SET at = '2020-01-01Z' WHERE id = 50`)
	p.WritePolicy("replication: {origin: ebb}" + rules)
	p.Run(0, "--rule", "orders")
	require.Equal(t, []int64{10}, p.counts("orders"))
	p.Ebb(0, "restore", "--rule", "orders", "--all", "--with-worker")
	require.Equal(t, []int64{50}, p.counts("orders"))
}

func TestARestoreWaitsForAWordWhereASubscriberKeptADroppedPartition(t *testing.T) {
	t.Parallel()
	const allow = "replication: {new_tables: allow}"
	p := publisher(t, rules)
	p.subscribe("any")
	p.migrate()
	p.Worker()
	p.WritePolicy(allow + rules)
	p.Run(0, "--rule", "readings")
	require.Equal(t, []int64{50}, p.counts("readings"))
	p.Exec(`CREATE TABLE readings_old PARTITION OF readings FOR VALUES FROM ('2020-01-01Z') TO ('2021-01-01Z')`)
	p.WritePolicy(rules)
	said := p.Ebb(1, "restore", "--rule", "readings", "--all")
	require.Contains(t, said.Stdout+said.Stderr, "empty those on each subscriber")
	p.subscriber.Exec(`TRUNCATE readings_old`)
	p.WritePolicy(allow + rules)
	p.Ebb(0, "restore", "--rule", "readings", "--all")
	require.Equal(t, []int64{50}, p.counts("readings"))
}

func TestAnOriginRulesOutARedactionThatWouldMissTheHistory(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, tablesSQL+`CREATE SCHEMA cold; CREATE TABLE cold.tickets (LIKE tickets); SELECT pg_replication_origin_create('unused')`,
		"replication: {origin: unused}"+rules+moveRule+"  - {name: scrub, table: cold.tickets, age: at, keep: 1y, action: redact, set: {email: null}}\n")
	require.Contains(t, p.Ebb(1, "check").Stdout, "keeps moved rows where they were")
}
