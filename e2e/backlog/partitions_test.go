package backlog

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

// With this moment the cutoff is 2024-03-16, half-way through the third partition.
const asOf = "--as-of=2024-04-15"

// months is pg_partman's layout, without its default partition.
const months = `
	CREATE TABLE events (id int NOT NULL, at timestamptz NOT NULL, done boolean NOT NULL DEFAULT true, PRIMARY KEY (id, at)) PARTITION BY RANGE (at);
	CREATE TABLE events_p20240101 PARTITION OF events FOR VALUES FROM ('2024-01-01Z') TO ('2024-02-01Z');
	CREATE TABLE events_p20240201 PARTITION OF events FOR VALUES FROM ('2024-02-01Z') TO ('2024-03-01Z');
	CREATE TABLE events_p20240301 PARTITION OF events FOR VALUES FROM ('2024-03-01Z') TO ('2024-04-01Z');
	CREATE TABLE events_p20240401 PARTITION OF events FOR VALUES FROM ('2024-04-01Z') TO ('2024-05-01Z');
	INSERT INTO events SELECT n, timestamptz '2024-01-01Z' + n * interval '2 hours' FROM generate_series(0, 1400) n;`

const withDefault = `CREATE TABLE events_default PARTITION OF events DEFAULT; INSERT INTO events VALUES (-1, '2020-01-01Z');`

const dueIDs = `SELECT id FROM events WHERE at < '2024-03-16Z'`

func partitions(p *ebbtest.Project) []string {
	return p.Sorted(`SELECT relname FROM pg_class c JOIN pg_inherits ON inhrelid = c.oid WHERE relkind IN ('r', 'p') AND NOT inhdetachpending`)
}

func requireGone(t *testing.T, p *ebbtest.Project, action string, due, others []string) {
	t.Helper()
	require.Equal(t, others, p.Sorted(`SELECT id FROM events`))
	require.Zero(t, p.Int(`SELECT count(*) FROM ebb.undo`))
	require.EqualValues(t, len(due), p.Int(`SELECT sum(deleted[1])::bigint FROM ebb.rule_run`))
	if action == "archive" {
		require.Equal(t, due, p.Archived("public.events", "id"))
		p.RequireTidyArchive()
	}
}

func split(p *ebbtest.Project, due string) (going, staying []string) {
	return p.Sorted(due), p.Sorted(`SELECT id FROM events EXCEPT ALL (` + due + `)`)
}

func TestWholePartitionsAreDroppedAndTheRestGoesInBatches(t *testing.T) {
	bothActions(t, func(t *testing.T, action string) {
		p := ebbtest.New(t, months+withDefault, policy(action, "partitions: drop", "pace: {batch_rows: 15}"))
		due, others := split(p, dueIDs)
		require.Contains(t, p.Plan(asOf).Rules[0].Technique, "drop")
		report := p.Run(0, asOf)
		require.Contains(t, notes(report), "dropped partition public.events_p20240101 with 372 rows")
		require.Contains(t, notes(report), "dropped partition public.events_p20240201 with 348 rows")
		require.Equal(t, []string{"events_default", "events_p20240301", "events_p20240401"}, partitions(p))
		require.Equal(t, "f", p.Text(`SELECT to_regclass('events_p20240101') IS NOT NULL`))
		requireGone(t, p, action, due, others)
	})
}

func TestOnlyTheCatalogsBoundCounts(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, `
		CREATE TABLE events (id int, at timestamptz, tenant int) PARTITION BY RANGE (at);
		CREATE TABLE events_2019 PARTITION OF events FOR VALUES FROM ('2024-01-01Z') TO ('2030-01-01Z');
		CREATE TABLE events_2099 PARTITION OF events FOR VALUES FROM (MINVALUE) TO ('2024-01-01Z') PARTITION BY LIST (tenant);
		CREATE TABLE events_2099_a PARTITION OF events_2099 FOR VALUES IN (1);
		CREATE TABLE events_2099_rest PARTITION OF events_2099 DEFAULT;
		INSERT INTO events VALUES (1, '2024-01-02Z', 1), (2, '2023-01-01Z', 1), (3, '2023-01-01Z', 2)`, policy("delete", "partitions: drop"))
	due, others := split(p, dueIDs)
	p.Run(0, asOf)
	require.Equal(t, []string{"events_2019"}, partitions(p), "all its rows were due, but its bound is still open")
	requireGone(t, p, "delete", due, others)
}

func TestAPartitionWithARowThatStaysIsNotDropped(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ sql, key, stays string }{
		"unfinished": {sql: `UPDATE events SET done = false WHERE id = 7`, key: "where: done", stays: "7"},
		"held":       {stays: "7"},
		"referenced": {sql: `CREATE TABLE notes (id int, at timestamptz, FOREIGN KEY (id, at) REFERENCES events ON DELETE CASCADE);
			INSERT INTO notes SELECT id, at FROM events WHERE id = 7`, stays: "7"},
		"its own foreign key": {sql: `CREATE TABLE notes (id int, at timestamptz, FOREIGN KEY (id, at) REFERENCES events_p20240101)`, stays: "-5"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := ebbtest.New(t, months+test.sql, policy("delete", "partitions: drop", test.key))
			if name == "held" {
				p.Ebb(0, "hold", "add", "case", "--table", "events_p20240101", "--where", "id = 7")
			}
			const keys = `SELECT count(*) FROM pg_constraint WHERE conrelid = to_regclass('notes') AND conparentid = 0`
			before := p.Int(keys)
			due, others := split(p, dueIDs+" AND id <> "+test.stays)
			p.Run(0, asOf)
			require.Equal(t, []string{"events_p20240101", "events_p20240301", "events_p20240401"}, partitions(p))
			require.Equal(t, before, p.Int(keys))
			requireGone(t, p, "delete", due, others)
		})
	}
}

// A detach waits for the writer, so its change lands between the first check and the drop's own.
func TestAPartitionThatChangesDuringItsDetachIsAttachedAgain(t *testing.T) {
	bothActions(t, func(t *testing.T, action string) {
		p := ebbtest.New(t, months+`ALTER TABLE events ADD COLUMN note text`, policy(action, "partitions: drop", "where: done"))
		writer := p.Begin()
		within(t, writer, `UPDATE events SET done = false WHERE id = 7`)
		run := p.StartRun(asOf)
		p.WaitFor(`SELECT EXISTS (SELECT FROM pg_inherits WHERE inhdetachpending)`)
		require.NoError(t, writer.Commit(t.Context()))
		run.Wait(0)
		require.Equal(t, []string{"7"}, p.Texts(`SELECT id FROM events WHERE at < '2024-03-16Z'`))
		require.Equal(t, []string{"events_p20240101", "events_p20240301", "events_p20240401"}, partitions(p))
		require.Zero(t, p.Int(`SELECT count(*) FROM pg_constraint WHERE contype = 'c' AND conrelid = 'events_p20240101'::regclass`))
		if action == "archive" {
			require.Len(t, p.Archived("public.events", "id"), 899)
			p.RequireTidyArchive()
		}
	})
}

func TestADropNeedsEachRowProved(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, months+`ALTER TABLE events ADD COLUMN note text`, policy("archive", "partitions: drop"))
	due, others := split(p, dueIDs)
	writer := p.Begin()
	within(t, writer, `UPDATE events SET note = 'late' WHERE id = 7`)
	run := p.StartRun(asOf)
	p.WaitFor(`SELECT EXISTS (SELECT FROM pg_inherits WHERE inhdetachpending)`)
	require.NoError(t, writer.Commit(t.Context()))
	require.Contains(t, run.Wait(0).Stdout, "changed after they were archived")
	require.Contains(t, p.Archived("public.events", "id, note"), "7|late")
	requireGone(t, p, "archive", due, others)
}

func TestALongReaderHoldsUpTheDropButNoWriter(t *testing.T) {
	t.Parallel()
	for name, more := range map[string]string{"concurrent": "", "with a default": withDefault} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := ebbtest.New(t, months+more, policy("delete", "partitions: drop"))
			due, others := split(p, dueIDs)
			reader := p.Begin()
			within(t, reader, `SELECT count(*) FROM events`)
			run := p.StartRun(asOf)
			p.WaitFor(`SELECT EXISTS (SELECT FROM pg_locks l JOIN pg_stat_activity a USING (pid) WHERE NOT granted AND datname = current_database())`)
			// Queued behind an unbounded wait, these would never get through while the reader stays.
			for range 20 {
				p.Exec(`SET lock_timeout = '2s'; UPDATE events SET done = true WHERE id = 1400 AND at > '2024-04-01Z'`)
			}
			run.Kill()
			// The server finishes the statement of a client that has died, so it is cut off by hand.
			p.Exec(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'ebb'`)
			p.WaitFor(`SELECT count(*) = 0 FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'ebb'`)
			require.NoError(t, reader.Rollback(t.Context()))
			p.Run(0, asOf)
			require.NotContains(t, partitions(p), "events_p20240101")
			require.Equal(t, "f", p.Text(`SELECT to_regclass('events_p20240101') IS NOT NULL`))
			requireGone(t, p, "delete", due, others)
		})
	}
}

// Once its partition is detached, this hold's subquery no longer finds the row that it looks for.
func TestAHoldPlacedDuringTheDetachKeepsItsRows(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, months, policy("delete", "partitions: drop"))
	reader := p.Begin()
	within(t, reader, `SELECT count(*) FROM events`)
	run := p.StartRun(asOf)
	p.WaitFor(`SELECT EXISTS (SELECT FROM pg_inherits WHERE inhdetachpending)`)
	p.Ebb(0, "hold", "add", "case", "--table", "events", "--where", "id IN (SELECT id FROM events WHERE id = 7)")
	require.NoError(t, reader.Rollback(t.Context()))
	run.Wait(0)
	require.Equal(t, []string{"7"}, p.Texts(dueIDs))
}
