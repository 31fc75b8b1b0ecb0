package campaign

import (
	"context"
	"time"
)

// While a gate is shut, the first of the workers' transactions to come to it waits there, and shows
// its row in pg_locks. Unlike ebbtest's, it can be shut again, and others pass meanwhile.
const gatesSQL = `
	CREATE TABLE trial.shut (tab text);
	CREATE FUNCTION trial.gate() RETURNS trigger LANGUAGE plpgsql AS $$
	BEGIN
		IF current_setting('application_name') LIKE 'worker%' AND EXISTS (SELECT FROM trial.shut WHERE tab = TG_TABLE_NAME) THEN
			IF pg_try_advisory_xact_lock(1, 1) THEN
				PERFORM pg_advisory_xact_lock(2, coalesce((to_jsonb(OLD)->>'id')::int, 0));
				WHILE EXISTS (SELECT FROM trial.shut WHERE tab = TG_TABLE_NAME) LOOP
					PERFORM pg_sleep(0.02);
				END LOOP;
			END IF;
		END IF;
		RETURN NULL;
	END $$;
	CREATE TRIGGER gate AFTER DELETE ON events FOR EACH ROW EXECUTE FUNCTION trial.gate();
	CREATE TRIGGER gate AFTER DELETE ON orders FOR EACH ROW EXECUTE FUNCTION trial.gate();
	CREATE TRIGGER gate AFTER UPDATE ON ebb.segment FOR EACH ROW WHEN (OLD.state = 'writing' AND NEW.state = 'written') EXECUTE FUNCTION trial.gate();

	-- A restore has to last for a fault to meet it.
	CREATE FUNCTION trial.dawdle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(0.1); RETURN NULL; END $$;
	CREATE TRIGGER dawdle AFTER INSERT ON invoices FOR EACH ROW WHEN (current_setting('application_name') LIKE 'worker%') EXECUTE FUNCTION trial.dawdle()`

// caught is a transaction that waits at a gate.
type caught struct {
	row    int64
	worker int
	xid    string
}

// catch shuts a table's gate, and waits for a transaction to come to it. The caller opens the gates.
func (tr *trial) catch(table string, patience time.Duration) (c caught, ok bool) {
	tr.Exec(`INSERT INTO trial.shut VALUES ($1)`, table)
	ok = within(patience, func() bool {
		return tr.Pool.QueryRow(context.Background(), `
			SELECT objid::bigint, right(application_name, 1)::int, backend_xid::text FROM pg_locks JOIN pg_stat_activity USING (pid)
			WHERE locktype = 'advisory' AND (classid, objsubid) = (2, 2) AND wait_event = 'PgSleep'`).Scan(&c.row, &c.worker, &c.xid) == nil
	})
	return c, ok
}

func (tr *trial) openGates() { tr.Exec(`DELETE FROM trial.shut`) }

// within polls, and reports whether the condition came true in time.
func within(patience time.Duration, condition func() bool) bool {
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// pause reports whether ctx outlasted it.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
