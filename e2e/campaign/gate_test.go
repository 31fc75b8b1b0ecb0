package campaign

import (
	"context"
	"fmt"
	"time"
)

// Besides the gates at which rows of events and orders are removed, there are two for segments.
const (
	// readGate comes after a segment of orders has been read, and before it is stored.
	readGate = "read"
	// writtenGate comes after any segment has been stored, and before it is verified.
	writtenGate = "written"
)

// While a gate is shut, the first of the workers' transactions to come to it waits there, and shows
// its row in pg_locks. Unlike ebbtest's, it can be shut again, and others pass meanwhile.
var gatesSQL = `
	CREATE TABLE trial.shut (gate text);
	CREATE FUNCTION trial.gate() RETURNS trigger LANGUAGE plpgsql AS $$
	BEGIN
		IF current_setting('application_name') LIKE 'worker%' AND EXISTS (SELECT FROM trial.shut WHERE gate = TG_ARGV[0]) THEN
			IF pg_try_advisory_xact_lock(1, 1) THEN
				PERFORM pg_advisory_xact_lock(2, coalesce((to_jsonb(OLD)->>'id')::int, 0));
				WHILE EXISTS (SELECT FROM trial.shut WHERE gate = TG_ARGV[0]) LOOP
					PERFORM pg_sleep(0.02);
				END LOOP;
			END IF;
		END IF;
		RETURN NULL;
	END $$;
	CREATE TRIGGER gate_read AFTER INSERT ON ebb.segment FOR EACH ROW
		WHEN (NEW.rule = 'orders' AND NEW.lane >= 0) EXECUTE FUNCTION trial.gate('` + readGate + `');
	CREATE TRIGGER gate_written AFTER UPDATE ON ebb.segment FOR EACH ROW
		WHEN (OLD.state = 'writing' AND NEW.state = 'written' AND NEW.lane >= 0) EXECUTE FUNCTION trial.gate('` + writtenGate + `');

	-- A restore has to last for a fault to meet it.
	CREATE FUNCTION trial.dawdle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(0.1); RETURN NULL; END $$;
	CREATE TRIGGER dawdle AFTER INSERT ON invoices FOR EACH ROW WHEN (current_setting('application_name') LIKE 'worker%') EXECUTE FUNCTION trial.dawdle();
	` + gateOn("events") + gateOn("orders")

func gateOn(table string) string {
	return fmt.Sprintf(`CREATE TRIGGER gate AFTER DELETE ON %[1]s FOR EACH ROW EXECUTE FUNCTION trial.gate('%[1]s');`, table)
}

// caught is a transaction that waits at a gate.
type caught struct {
	row    int64
	worker int
	xid    string
}

// catch shuts a gate, and waits for a transaction to come to it. The caller opens the gates.
func (tr *trial) catch(gate string, patience time.Duration) (c caught, ok bool) {
	tr.Exec(`INSERT INTO trial.shut VALUES ($1)`, gate)
	ok = within(patience, func() bool {
		return tr.Pool.QueryRow(context.Background(), `
			SELECT objid::bigint, right(application_name, 1)::int, backend_xid::text FROM pg_locks JOIN pg_stat_activity USING (pid)
			WHERE locktype = 'advisory' AND (classid, objsubid) = (2, 2) AND wait_event = 'PgSleep'`).Scan(&c.row, &c.worker, &c.xid) == nil
	})
	return c, ok
}

// isOpen reports whether the transaction has yet to end.
func (tr *trial) isOpen(c caught) bool {
	return tr.Int(`SELECT count(*) FROM pg_stat_activity WHERE backend_xid::text = $1`, c.xid) > 0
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
