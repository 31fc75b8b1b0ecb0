package backlog

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

// byID is a table as ebb partition leaves it, whose rows are all old.
const byID = `
	CREATE TABLE events (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, at timestamptz NOT NULL) PARTITION BY RANGE (id);
	CREATE TABLE events_first PARTITION OF events FOR VALUES FROM (MINVALUE) TO (100);
	CREATE TABLE events_p100 PARTITION OF events FOR VALUES FROM (100) TO (200);
	CREATE TABLE events_p200 PARTITION OF events FOR VALUES FROM (200) TO (300);
	CREATE TABLE events_open PARTITION OF events FOR VALUES FROM (300) TO (MAXVALUE);
	CREATE TABLE notes (event bigint REFERENCES events);
	INSERT INTO events (at) SELECT '2020-01-01Z' FROM generate_series(1, 250);
	INSERT INTO notes VALUES (7);`

func TestAConvertedTableIsThinnedDroppedAndExtended(t *testing.T) {
	bothActions(t, func(t *testing.T, action string) {
		p := ebbtest.New(t, byID, policy(action, "kept_by: notes", "brake: off", "partitions: {drop: true, every: 100, ahead: 1}"))
		const made = " partition public.events_p300 FOR VALUES FROM ('300') TO ('400')"
		require.Contains(t, p.Ebb(0, "plan").Stdout, "would make"+made)
		require.Equal(t, []string{"made" + made}, p.Run(0).Notes)
		require.Equal(t, []string{"7"}, p.Sorted(`SELECT id FROM events`))
		require.Contains(t, partitions(p), "events_first", "one of its rows is referred to")

		p.Exec(`DELETE FROM notes; INSERT INTO events (at) VALUES (now())`)
		require.Empty(t, p.Run(0).Notes)
		require.Equal(t, []string{"events_open", "events_p200", "events_p300"}, partitions(p))
		p.Exec(`INSERT INTO events (at) SELECT now() FROM generate_series(1, 500); INSERT INTO notes VALUES (700)`)
		require.Contains(t, p.Ebb(0, "status", "--check").Stdout, "rows pile up in public.events_open")
		p.Run(0)
		require.Zero(t, p.Int(`SELECT count(*) FROM events_open`))
		require.EqualValues(t, 501, p.Int(`SELECT count(*) FROM events`))
	})
}

func TestTenantsThatKeepRowsForeverGetPartitionsAndFailAlone(t *testing.T) {
	t.Parallel()
	const table = `CREATE SCHEMA shop_X; CREATE TABLE shop_X.t (at date) PARTITION BY RANGE (at);
		CREATE TABLE shop_X.t_last PARTITION OF shop_X.t FOR VALUES FROM (current_date - 30) TO (current_date + 1);`
	p := ebbtest.New(t, strings.ReplaceAll(table, "X", "a")+strings.ReplaceAll(table, "X", "c")+`CREATE SCHEMA shop_b; CREATE TABLE shop_b.t (at date)`,
		"rules: [{name: t, schemas: shop_*, table: t, keep: forever, partitions: {every: 1mo}}]")
	require.Contains(t, p.Ebb(1, "status", "--check").Stdout, "the partitions of shop_a.t run out at")
	require.Contains(t, p.Ebb(1, "check").Stdout, "cannot make partitions of shop_b.t: it is not partitioned")
	require.Contains(t, strings.Join(p.Run(3).Notes, "\n"), "partitions of shop_b.t cannot be made: it is not partitioned")
	p.Exec(`INSERT INTO shop_a.t VALUES (current_date + 60), ('2099-01-01'); INSERT INTO shop_c.t TABLE shop_a.t; DROP SCHEMA shop_b CASCADE`)
	require.EqualValues(t, 1, p.Int(`SELECT count(*) FROM shop_c.t_open`))
	p.Ebb(0, "status", "--check")
	require.Empty(t, p.Run(0).Notes)
}

func TestAnEmptiedPartitionIsShrunkBeforeItsDetachReadsIt(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, byID+`DELETE FROM notes; ALTER TABLE events ADD pad text;
		INSERT INTO events OVERRIDING SYSTEM VALUE SELECT -n, '2020-01-01Z', repeat('x', 1000) FROM generate_series(1, 2000) n;
		INSERT INTO events (at) VALUES (now())`, policy("delete", "partitions: drop"))
	reader := p.Begin()
	within(t, reader, `SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1`)
	require.Contains(t, notes(p.Run(0)), "events_first has expired, but stays: its rows are gone")
	require.NoError(t, reader.Rollback(t.Context()))
	// Transactions in the server's other databases can hold a vacuum back too.
	for range 20 {
		if strings.Contains(notes(p.Run(0)), "dropped partition public.events_first") {
			return
		}
	}
	t.Fatal("the partition was never dropped")
}

func TestARulesChildrenGetPartitionsAhead(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, byID+`DROP TABLE notes; CREATE TABLE parts (event bigint REFERENCES events) PARTITION BY RANGE (event); CREATE INDEX ON parts (event);
		CREATE TABLE parts_a PARTITION OF parts FOR VALUES FROM (200) TO (260); INSERT INTO parts VALUES (250)`,
		policy("delete", "brake: off", "children: [{table: parts}]", "partitions: {every: 100, ahead: 1}"))
	p.Exec(`UPDATE events SET at = now()`)
	p.Run(0)
	p.Exec(`INSERT INTO events (at) SELECT now() FROM generate_series(1, 500)`)
	require.Equal(t, "parts_p260 parts_open", p.Text(`WITH added AS (INSERT INTO parts VALUES (270), (700) RETURNING tableoid::regclass::text AS part) SELECT string_agg(part, ' ') FROM added`))
}
