package housekeeping_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/job"
)

// pausingSQL has a function for a rule's unless that protects nothing. It holds a batch in
// mid-statement, after its snapshot and before row 1: once in the first statement that judges
// the row, and once in the DELETE.
const pausingSQL = `
	CREATE SEQUENCE paused; CREATE SEQUENCE resumed;
	CREATE FUNCTION pausing(id int) RETURNS boolean LANGUAGE plpgsql AS $$
	DECLARE pause int := CASE WHEN current_query() ~ 'DELETE FROM' AND pg_sequence_last_value('paused') > 0 THEN 2 ELSE 1 END;
	BEGIN
		IF id = 1 AND NOT current_setting('transaction_read_only')::boolean THEN
			PERFORM setval('paused', greatest(pause, pg_sequence_last_value('paused')));
			WHILE coalesce(pg_sequence_last_value('resumed'), 0) < pause LOOP PERFORM pg_sleep(0.01); END LOOP;
		END IF;
		RETURN false;
	END $$;`

const pausing = "unless: pausing(id)"

// awaitPause returns at the pause, or at the end of a run that never came to it.
func (s *scene) awaitPause(run *ebbtest.Process, number int) {
	await(s.t, "the batch to pause", func() bool {
		return run.Ended() || s.Int("SELECT coalesce(pg_sequence_last_value('paused'), 0)") >= int64(number)
	})
}

func (s *scene) resumeUpTo(number int) { s.Exec(fmt.Sprintf("SELECT setval('resumed', %d)", number)) }

func TestRowMadeYoungDuringTheDeleteSurvives(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		for table, sql := range map[string]string{"events": eventsSQL, "orders": ordersSQL} {
			t.Run(table, func(t *testing.T) {
				t.Parallel()
				keys := []string{pausing}
				if table == "orders" {
					keys = append(keys, withItems)
				}
				s := newScene(t, action, sql+pausingSQL, rule(table, keys...))
				tx := s.Begin()
				_, err := tx.Exec(t.Context(), fmt.Sprintf("UPDATE %s SET at = now() WHERE id = 150; UPDATE was.%[1]s SET at = now() WHERE id = 150", table))
				require.NoError(t, err)
				run := s.StartRun()
				s.awaitPause(run, 1)
				require.NoError(t, tx.Commit(t.Context()))
				s.resumeUpTo(2)

				require.Zero(t, s.finish(run, 0).Rules[0].Kept)
				s.requireRemoved(table, "id <= 200 AND id <> 150")
				if table == "orders" {
					s.requireRemoved("items", "order_id <= 200 AND order_id <> 150")
				}
			})
		}
	})
}

func TestReferenceThatArrivesInMidBatchIsNeverCascaded(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		s := newScene(t, action, ordersSQL+pausingSQL+`
			CREATE TABLE notes (id int, order_id int REFERENCES orders ON DELETE CASCADE, item_id int REFERENCES items ON DELETE CASCADE)`,
			rule("orders", withItems, pausing))
		run := s.StartRun()
		s.awaitPause(run, 1)
		s.change("INSERT INTO notes VALUES (1, 150, NULL), (2, NULL, 301)")
		s.resumeUpTo(1)

		// The DELETE cannot see these, so either the batch keeps them out or it does not have their orders.
		s.awaitPause(run, 2)
		require.Equal(t, int64(2), s.Int("SELECT count(*) FROM notes"))
		for _, values := range []string{"(3, 160, NULL)", "(4, NULL, 321)"} {
			_, err := s.Pool.Exec(t.Context(), "SET LOCAL lock_timeout = 50; INSERT INTO notes VALUES "+values+"; INSERT INTO was.notes VALUES "+values)
			require.True(t, err == nil || postgres.IsLockTimeout(err), "%v", err)
		}
		s.resumeUpTo(2)

		report := s.finish(run, 0)
		const noted = "(SELECT coalesce(order_id, (item_id + 1) / 2) FROM was.notes)"
		s.requireUntouched("notes")
		s.requireRemoved("orders", "id <= 200 AND id NOT IN "+noted)
		s.requireRemoved("items", "order_id <= 200 AND order_id NOT IN "+noted)
		require.Equal(t, job.Kept{Referenced: s.Int("SELECT count(*) FROM notes")}, report.Rules[0].Kept)
	})
}

func TestBusyRowsAreSkippedAndGoInTheNextRun(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		s := newScene(t, action, eventsSQL+ordersSQL, rule("events", "branch: control", "action: delete"), rule("orders", withItems))
		tx := s.Begin()
		_, err := tx.Exec(t.Context(), `
			SELECT FROM events WHERE id = 7 FOR UPDATE; SELECT FROM orders WHERE id = 7 FOR KEY SHARE; SELECT FROM items WHERE id = 17 FOR UPDATE`)
		require.NoError(t, err)

		report := s.run(3)
		require.Equal(t, job.StatusUnfinished, report.Status)
		require.Equal(t, job.Kept{Busy: 1}, ruleOf(t, report, "events").Kept)
		require.Equal(t, job.Kept{Busy: 2}, ruleOf(t, report, "orders").Kept)
		s.requireSplit("events", "id <= 200 AND id <> 7", "false")
		s.requireRemoved("orders", "id <= 200 AND id NOT IN (7, 9)")
		s.requireRemoved("items", "order_id <= 200 AND order_id NOT IN (7, 9)")

		require.NoError(t, tx.Commit(t.Context()))
		s.run(0)
		s.requireSplit("events", "id <= 200", "false")
		s.requireRemoved("orders", "id <= 200")
		s.requireRemoved("items", "order_id <= 200")
	})
}

func TestUnitThatChangesAfterItWasWrittenIsArchivedAnew(t *testing.T) {
	t.Parallel()
	s := newScene(t, archives, ordersSQL, rule("orders", withItems))
	gate := s.gateBeforeBatches()
	run := s.StartRun()
	gate.Await()
	s.change(`
		UPDATE orders SET note = 'changed' WHERE id = 1;
		UPDATE items SET note = 'changed' WHERE id = 3;
		INSERT INTO items VALUES (601, 3, 'late');
		DELETE FROM items WHERE id = 7;
		UPDATE orders SET at = now() WHERE id = 5;
		UPDATE items SET order_id = 300 WHERE id = 11;
		DELETE FROM items WHERE order_id = 7; DELETE FROM orders WHERE id = 7;
		INSERT INTO orders VALUES (0, aged(true), 'backdated')`)
	gate.Open()

	require.Zero(t, s.finish(run, 0).Rules[0].Kept)
	s.requireRemoved("orders", "id <= 200 AND id <> 5")
	s.requireRemoved("items", "order_id <= 200 AND order_id <> 5")
	requireSame(t, s.Texts("SELECT id || note FROM was.orders WHERE id <= 200 AND id <> 5"), s.Archived("public.orders", "id || note"), "orders")
	requireSame(t, s.Texts("SELECT id || note FROM was.items WHERE order_id <= 200 AND order_id <> 5"), s.Archived("public.items", "id || note"), "items")
}

func TestRowThatTakesAnArchivedRowsPlaceIsNotRemovedUnproved(t *testing.T) {
	t.Parallel()
	s := newScene(t, archives, eventsSQL, rule("events"))
	gate := s.gateBeforeBatches()
	run := s.StartRun()
	gate.Await()
	s.change("TRUNCATE events; INSERT INTO events SELECT 1000 + n, aged(n <= 100), 'other' FROM generate_series(1, 300) n")
	gate.Open()

	s.finish(run, 0)
	s.requireRemoved("events", "id <= 1100")
}

func TestForeignKeyAddedInMidRunIsRespected(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		s := newScene(t, action, eventsSQL+`CREATE TABLE notes AS SELECT 1 AS id, 150 AS event_id`, rule("events"))
		gate := s.gateBeforeBatches()
		run := s.StartRun()
		gate.Await()
		s.Exec("ALTER TABLE notes ADD FOREIGN KEY (event_id) REFERENCES events ON DELETE CASCADE")
		gate.Open()

		report := s.finish(run, 0)
		s.requireUntouched("notes")
		s.requireRemoved("events", "id <= 200 AND id <> 150")
		require.Equal(t, job.Kept{Referenced: 1}, report.Rules[0].Kept)
	})
}

func TestReferringTableRotatedInMidRunIsRespected(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		s := newScene(t, action, eventsSQL+`CREATE TABLE notes (id int, event_id int REFERENCES events ON DELETE CASCADE)`, rule("events"))
		gate := s.gateBeforeBatches()
		run := s.StartRun()
		gate.Await()
		s.change("INSERT INTO notes VALUES (1, 150); ALTER TABLE notes RENAME TO old_notes; CREATE TABLE notes (LIKE old_notes)")
		gate.Open()

		s.finish(run, 0)
		s.requireUntouched("old_notes")
		s.requireRemoved("events", "id <= 200 AND id <> 150")
	})
}

func TestColumnAddedInMidRunReachesTheArchive(t *testing.T) {
	t.Parallel()
	s := newScene(t, archives, ordersSQL, rule("orders", withItems))
	gate := s.gateBeforeBatches()
	run := s.StartRun()
	gate.Await()
	s.change("ALTER TABLE items ADD colour text DEFAULT 'green'")
	gate.Open()

	s.finish(run, 0)
	s.requireRemoved("items", "order_id <= 200")
	require.Equal(t, []string{"400"}, s.Archived("public.items", "count(*) FILTER (colour = 'green')"))
}

func TestTableRewrittenInMidSweepLeavesNoDueRow(t *testing.T) {
	t.Parallel()
	s := newScene(t, deletes, eventsSQL, rule("events", smallBatches))
	gate := s.gateAtRow("events", 100)
	run := s.StartRun()
	gate.Await()
	rewritten := make(chan error, 1)
	go func() {
		_, err := s.Pool.Exec(t.Context(), "CLUSTER events USING events_pkey")
		rewritten <- err
	}()
	s.WaitFor(`SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND query ^@ 'CLUSTER'`)
	gate.Open()
	require.NoError(t, <-rewritten)

	s.finish(run, 0)
	s.requireRemoved("events", "id <= 200")
}

func TestPolicyCorrectedInMidRunStopsTheRun(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		s := newScene(t, action, eventsSQL, rule("events", smallBatches))
		gate := s.gateAtRow("events", 40)
		run := s.StartRun()
		gate.Await()
		s.setRules(rule("events", smallBatches, "where: id <= 100"))
		gate.Open()

		report := s.finish(run, 3)
		require.Contains(t, report.Rules[0].Reason, "the policy has changed")
		s.run(0)
		s.requireRemoved("events", "id <= 100")
	})
}
