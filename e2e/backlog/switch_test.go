package backlog

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/job"
)

const switches = "switch: {above: 60%}"

const scaffolding = `SELECT (SELECT count(*) FROM pg_class WHERE relname ~ '^ebb_switch') + (SELECT count(*) FROM pg_proc WHERE proname ~ '^ebb_switch')
	+ (SELECT count(*) FROM pg_trigger WHERE tgname ~ 'ebb_switch') + (SELECT count(*) FROM ebb.undo)`

func TestASwitchCarriesTheWholeDefinitionOver(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, "", `
rules:
  - {name: vip, table: '"Sh op"."Ev.ents"', where: tenant = 2, keep: forever}
  - name: events
    table: '"Sh op"."Ev.ents"'
    age: at
    keep: 30d
    action: delete
    unless: note = 'keep'
    switch: {above: 60%}
    children:
      - table: '"Sh op".parts'
        children: [{table: '"Sh op".bits', join: {part: id}}]
`)
	owner, _ := p.Role()
	reader, _ := p.Role()
	p.Exec(`
		CREATE SCHEMA "Sh op"; SET search_path = "Sh op";
		CREATE TABLE tenants (id int PRIMARY KEY); INSERT INTO tenants VALUES (1), (2);
		CREATE TABLE "Ev.ents" (
			id bigint GENERATED ALWAYS AS IDENTITY (START 5 INCREMENT 2 CACHE 1) CONSTRAINT "the key" PRIMARY KEY,
			dropped int, tenant int NOT NULL DEFAULT 1 REFERENCES tenants ON DELETE CASCADE DEFERRABLE, at timestamptz,
			note text COLLATE "C" CHECK (note <> 'bad'), found int, twice bigint GENERATED ALWAYS AS (id * 2) STORED, doc json,
			UNIQUE (tenant, id) INCLUDE (at) WITH (fillfactor = 70)
		) WITH (fillfactor = 80, autovacuum_enabled = false, toast.autovacuum_enabled = false);
		ALTER TABLE "Ev.ents" DROP dropped, ALTER note SET STATISTICS 500, ALTER note SET (n_distinct = 5), ALTER note SET STORAGE EXTERNAL,
			REPLICA IDENTITY USING INDEX "the key";
		INSERT INTO "Ev.ents" (tenant, at, note, doc)
			SELECT CASE WHEN n % 100 = 0 THEN 2 ELSE 1 END, CASE WHEN n % 101 = 0 THEN NULL WHEN n > 1900 THEN now() ELSE '2020-01-01Z' END,
				CASE WHEN n % 103 = 0 THEN 'keep' ELSE 'note' END, '{"a":  1}' FROM generate_series(1, 2000) n;
		ALTER TABLE "Ev.ents" ADD CONSTRAINT later CHECK (id < 0 OR note = 'new') NOT VALID;
		CREATE INDEX "by note" ON "Ev.ents" (lower(note) DESC) WHERE at IS NOT NULL;
		ALTER INDEX "by note" ALTER 1 SET STATISTICS 200;
		ALTER TABLE "Ev.ents" CLUSTER ON "the key";
		CREATE STATISTICS pair ON tenant, note FROM "Ev.ents";
		CREATE TABLE parts (id serial PRIMARY KEY, event bigint REFERENCES "Ev.ents");
		CREATE INDEX ON parts (event);
		INSERT INTO parts (event) SELECT id FROM "Ev.ents", generate_series(1, 2) UNION ALL SELECT NULL;
		CREATE TABLE bits (part int, n int, PRIMARY KEY (part, n));
		INSERT INTO bits SELECT id, 1 FROM parts UNION ALL SELECT -1, 1;
		COMMENT ON TABLE "Ev.ents" IS 'it''s'; COMMENT ON COLUMN "Ev.ents".note IS 'n'; COMMENT ON INDEX "by note" IS 'i';
		COMMENT ON CONSTRAINT "the key" ON "Ev.ents" IS 'k'; COMMENT ON CONSTRAINT parts_event_fkey ON parts IS 'f';
		ALTER TABLE "Ev.ents" OWNER TO ` + owner + `; GRANT USAGE ON SCHEMA "Sh op" TO ` + owner + `;
		GRANT SELECT ON "Ev.ents" TO ` + reader + ` WITH GRANT OPTION; GRANT UPDATE (note) ON "Ev.ents" TO PUBLIC;
		GRANT USAGE ON ALL SEQUENCES IN SCHEMA "Sh op" TO ` + reader + `;
		ALTER DEFAULT PRIVILEGES IN SCHEMA "Sh op" GRANT DELETE ON TABLES TO ` + reader + `;
		RESET search_path`)
	p.Ebb(0, "hold", "add", "case", "--table", `"Sh op".bits`, "--where", "part = 3")
	const survivors = `SELECT e.* FROM "Sh op"."Ev.ents" e WHERE tenant = 2 OR at IS NULL OR at > '2021-01-01Z' OR note = 'keep'
		OR id = (SELECT event FROM "Sh op".parts WHERE id = 3)`
	const keptParts = `SELECT * FROM "Sh op".parts WHERE event IS NULL OR event IN (SELECT id FROM (` + survivors + `) s)`
	want := [][]string{
		p.Sorted(`SELECT s::text FROM (` + survivors + `) s`), p.Sorted(`SELECT s::text FROM (` + keptParts + `) s`),
		p.Sorted(`SELECT b::text FROM "Sh op".bits b WHERE part = -1 OR part IN (SELECT id FROM (` + keptParts + `) s)`),
	}
	before, oid := p.SchemaDump(), p.Text(`SELECT '"Sh op".parts'::regclass::oid`)
	planned := p.Plan().Rules[0]
	require.True(t, planned.Switch.Chosen, planned.Switch.Why)
	require.Positive(t, planned.Switch.ExtraBytes)

	report := p.Run(0)
	require.Equal(t, "switch", report.Rules[0].Technique, notes(report))
	require.NotEqual(t, oid, p.Text(`SELECT '"Sh op".parts'::regclass::oid`))
	for slot, table := range []string{`"Ev.ents"`, "parts", "bits"} {
		require.Equal(t, want[slot], p.Sorted(`SELECT t::text FROM "Sh op".`+table+` t`), table)
		require.Equal(t, planned.Tables[slot].Due, report.Rules[0].Tables[slot].Deleted, table)
	}
	require.Equal(t, planned.Kept, report.Rules[0].Kept)
	require.Equal(t, before, p.SchemaDump())
	require.Zero(t, p.Int(scaffolding))
	require.EqualValues(t, 4005, p.Int(`INSERT INTO "Sh op"."Ev.ents" (note) VALUES ('new') RETURNING id`))
	require.EqualValues(t, 4002, p.Int(`INSERT INTO "Sh op".parts DEFAULT VALUES RETURNING id`))
}

func TestWhereASwitchIsUnsafeTheRuleSaysWhyAndUsesBatches(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events+`CREATE TABLE other (id int)`, "")
	whyNot := func(key string) string {
		p.WritePolicy(policy("delete", switches, key))
		choice := p.Plan().Rules[0].Switch
		require.False(t, choice.Chosen)
		return choice.Why
	}
	for _, test := range []struct{ do, undo, key, why string }{
		{`CREATE MATERIALIZED VIEW v AS SELECT id FROM events`, `DROP MATERIALIZED VIEW v`, "", "materialized view v"},
		{`CREATE TABLE r (id int REFERENCES events ON DELETE SET NULL)`, `DROP TABLE r`, "unlink: [r]", "must be unlinked"},
		{`CREATE PUBLICATION pub FOR ALL TABLES`, `DROP PUBLICATION pub`, "", "publication pub"},
		{`ALTER TABLE events ADD CONSTRAINT u UNIQUE (note) DEFERRABLE`, `ALTER TABLE events DROP CONSTRAINT u`, "", "deferrable key u"},
		{`CREATE FUNCTION f() RETURNS SETOF events LANGUAGE sql AS 'TABLE events'`, `DROP FUNCTION f`, "", "function f()"},
		{`ALTER TABLE events DROP CONSTRAINT events_pkey`, `ALTER TABLE events ADD PRIMARY KEY (id)`, "", "no primary key"},
		{`SELECT`, `SELECT`, "unless: id in (select id from other)", "subquery"},
		{`CREATE FUNCTION wanted(int) RETURNS bool LANGUAGE sql AS 'SELECT $1 IN (TABLE other)'`, `SELECT`, "unless: Wanted (id)", "calls wanted"},
		{`SELECT`, `SELECT`, "tombstone: {table: other, columns: {id: id}}", "tombstones"},
		{`SELECT`, `SELECT`, "where: id % 2 = 0", "under 60%"},
	} {
		p.Exec(test.do)
		require.Contains(t, whyNot(test.key), test.why)
		p.Exec(test.undo)
	}
	_, url := p.Role("GRANT ALL ON events TO %s", "GRANT CREATE ON DATABASE "+p.Name+" TO %s")
	p.Setenv("EBB_DATABASE_URL", url)
	require.Contains(t, whyNot(""), "does not own")
	require.Contains(t, notes(p.Run(0)), "used batches, not a switch: this role does not own public.events")
	require.EqualValues(t, 1000, p.Int(`SELECT count(*) FROM events`))
}

// midSwitch starts a switch, and holds it after its copy with an old snapshot, which the second result closes.
func midSwitch(t *testing.T, p *ebbtest.Project) (*ebbtest.Process, func()) {
	reader := p.Begin()
	within(t, reader, `SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1`)
	run := p.StartRun()
	awaitWaiting(p, "which has an older snapshot")
	return run, func() { require.NoError(t, reader.Rollback(t.Context())) }
}

// beforeSwap is midSwitch for the last step: a reader's lock holds up the swap itself.
func beforeSwap(t *testing.T, p *ebbtest.Project) (*ebbtest.Process, func()) {
	reader := p.Begin()
	within(t, reader, `LOCK events IN ACCESS SHARE MODE`)
	run := p.StartRun()
	awaitWaiting(p, "a moment in which the tables are free")
	return run, func() { require.NoError(t, reader.Rollback(t.Context())) }
}

func TestWhatHappensInMidSwitchIsHonoured(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		sql, note string
		rows      int64
	}{
		"a revived row":    {`UPDATE events SET at = now() WHERE id = 7`, "", 1001},
		"a deleted row":    {`DELETE FROM events WHERE id IN (7, 9999)`, "", 999},
		"a touched row":    {`UPDATE events SET note = 'still due' WHERE id = 7`, "", 1000},
		"a new column":     {`ALTER TABLE events ADD extra int; INSERT INTO events VALUES (0, now(), '', 5)`, "definition changed", 1001},
		"a dropped column": {`ALTER TABLE events DROP note; INSERT INTO events VALUES (0, now())`, "gave up the switch", 1001},
		"a truncation":     {`TRUNCATE events`, "gave up the switch", 0},
		"a bypassed mirror": {`ALTER TABLE events DISABLE TRIGGER USER; UPDATE events SET at = now() WHERE id = 7;
			ALTER TABLE events ENABLE TRIGGER USER`, "definition changed", 1001},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := ebbtest.New(t, events, policy("delete", switches))
			run, release := midSwitch(t, p)
			p.Exec(test.sql)
			rows, due := p.Sorted(`SELECT e::text FROM events e WHERE at > now() - interval '30 days'`), p.Int(`SELECT count(*) FROM events`)-test.rows
			release()
			report := ebbtest.Decode[job.Report](t, run.Wait(0))
			require.Contains(t, notes(report), test.note)
			require.Equal(t, test.note == "", report.Rules[0].Technique == "switch", notes(report))
			require.Len(t, rows, int(test.rows))
			require.Equal(t, rows, p.Sorted(`SELECT e::text FROM events e`))
			require.Equal(t, due, report.Rules[0].Tables[0].Deleted)
			require.Zero(t, p.Int(scaffolding))
		})
	}
}

func TestAHoldPlacedJustBeforeTheSwapIsHonoured(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events, policy("delete", switches))
	run, release := beforeSwap(t, p)
	p.Ebb(0, "hold", "add", "case", "--table", "events", "--where", "id <= 10")
	release()
	report := ebbtest.Decode[job.Report](t, run.Wait(0)).Rules[0]
	require.Equal(t, "switch", report.Technique)
	require.Equal(t, job.Kept{Held: 10}, report.Kept)
	require.EqualValues(t, 8990, report.Tables[0].Deleted)
	require.EqualValues(t, 1010, p.Int(`SELECT count(*) FROM events`))
}

func TestALongReaderHoldsUpTheSwapButNoWriter(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events, policy("delete", switches))
	run, release := beforeSwap(t, p)
	for id := range 3 {
		p.WaitFor(`SELECT EXISTS (SELECT FROM pg_locks WHERE relation = 'events'::regclass AND mode = 'AccessExclusiveLock' AND NOT granted)`)
		// Queued behind an unbounded wait, this would never get through while the reader stays.
		p.Exec(fmt.Sprintf(`SET LOCAL lock_timeout = '2s'; INSERT INTO events VALUES (%d, now())`, -id))
	}
	release()
	require.Equal(t, "switch", ebbtest.Decode[job.Report](t, run.Wait(0)).Rules[0].Technique)
	require.EqualValues(t, 1003, p.Int(`SELECT count(*) FROM events`))
}

func TestACancelledSwitchLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events, policy("delete", switches))
	before := p.SchemaDump()
	run, _ := midSwitch(t, p)
	run.Signal(os.Interrupt)
	run.Wait(3)
	require.EqualValues(t, 10000, p.Int(`SELECT count(*) FROM events`))
	require.Zero(t, p.Int(scaffolding))
	require.Equal(t, before, p.SchemaDump())
}

func TestTurningTheSwitchOffUndoesOneUnderWay(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events, policy("delete", switches))
	oid := p.Text(`SELECT 'events'::regclass::oid`)
	run, release := midSwitch(t, p)
	run.Kill()
	release()
	p.WritePolicy(policy("delete"))
	p.Setenv("EBB_TASK_QUEUE", p.Queue+"-afresh") // as if Temporal's state were lost
	p.Run(0)
	require.Equal(t, oid, p.Text(`SELECT 'events'::regclass::oid`))
	require.EqualValues(t, 1000, p.Int(`SELECT count(*) FROM events`))
	require.Zero(t, p.Int(scaffolding))
}

func TestASwitchResumesAfterAKillAtEachStep(t *testing.T) {
	ebbtest.Long(t)
	t.Parallel()
	for step, when := range map[string]string{
		"prepare": `NEW.step = 'switch: copy'`, "copy": `NEW.step ~ 'copy of.*, [3-9].%'`, "wait": `NEW.step = 'switch: compare'`,
		"compare": `NEW.step = 'switch: swap'`, "swap": `NEW.step = 'switch: drop'`, "drop": `NEW.step = '' AND OLD.step <> ''`,
	} {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			p := ebbtest.New(t, events, policy("delete", switches, "pace: {batch_rows: 200}"))
			p.Ebb(0, "migrate")
			gate := p.Gate("UPDATE", "ebb.rule_run", when)
			run := p.StartRun()
			gate.Await()
			run.Kill()
			gate.Open()
			report := p.Run(0)
			require.Equal(t, "switch", report.Rules[0].Technique, notes(report))
			require.EqualValues(t, 9000, report.Rules[0].Tables[0].Deleted)
			require.Equal(t, "9001 1000", p.Text(`SELECT min(id) || ' ' || count(*) FROM events`))
			require.Zero(t, p.Int(scaffolding))
		})
	}
}

// Between the comparison and the swap, only the mirror itself can notice that it went wrong.
func TestAStatementThatChangesARowTwiceEndsTheSwitch(t *testing.T) {
	t.Parallel()
	for name, first := range map[string]string{"update": `UPDATE events SET note = 'first' WHERE id = 9999`, "insert": `INSERT INTO events VALUES (0, now())`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := ebbtest.New(t, events+`CREATE FUNCTION finish(n int) RETURNS void LANGUAGE plpgsql AS $$
				BEGIN UPDATE events SET note = 'second' WHERE id = n AND n > 0; DELETE FROM events WHERE id = n AND n = 0; END $$`, policy("delete", switches))
			run, release := beforeSwap(t, p)
			p.Exec(`WITH changed AS (` + first + ` RETURNING id) SELECT finish(id) FROM changed`)
			rows := p.Sorted(`SELECT e::text FROM events e WHERE at > now() - interval '30 days'`)
			release()
			output := run.Wait(0)
			require.Equal(t, rows, p.Sorted(`SELECT e::text FROM events e`))
			require.Contains(t, output.Stdout, "changed a row twice")
		})
	}
}

func TestAnOldOrphanDoesNotStopTheRuleAfterTheSwap(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events+`
		CREATE TABLE kinds (id int PRIMARY KEY); ALTER TABLE events ADD kind int REFERENCES kinds;
		SET LOCAL session_replication_role = replica; UPDATE events SET kind = 1 WHERE id = 9999`, policy("delete", switches))
	require.Contains(t, notes(p.Run(0)), "stays NOT VALID")
	require.EqualValues(t, 1000, p.Int(`SELECT count(*) FROM events`))
	require.Zero(t, p.Int(scaffolding))
}
