package campaign

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// Besides the gates at which rows of events and orders are removed, there are two for segments.
const (
	// readGate comes after a segment of orders has been read, and before it is stored.
	readGate = "read"
	// writtenGate comes after any segment has been stored, and before it is verified.
	writtenGate = "written"
)

var gateNames = []string{"events", "orders", readGate, writtenGate}

// While a gate is shut, the first of the workers' transactions to come to it waits there, and shows
// its row in pg_locks. Unlike ebbtest's, it can be shut again, and others pass meanwhile.
var gatesSQL = `
	CREATE TABLE trial.shut (gate text, number int);
	CREATE FUNCTION trial.gate() RETURNS trigger LANGUAGE plpgsql AS $$
	DECLARE
		shut int := (SELECT min(number) FROM trial.shut WHERE gate = TG_ARGV[0]);
	BEGIN
		IF shut IS NOT NULL AND current_setting('application_name') LIKE 'worker%' THEN
			IF pg_try_advisory_xact_lock(1, shut) THEN
				PERFORM pg_advisory_xact_lock(shut, coalesce((to_jsonb(OLD)->>'id')::int, 0));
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

// gate is one fault's use of a gate. If its number is 0, another fault has the gate, and this one catches nothing.
type gate struct {
	tr     *trial
	number int
	// open may be called more than once.
	open func()
}

// caught is a transaction that waits at a gate.
type caught struct {
	row    int64
	worker int
	xid    string
}

// shut shuts a gate, if there is one of this name. The caller opens it.
func (tr *trial) shut(name string) gate {
	i := slices.Index(gateNames, name)
	if i < 0 || !tr.gates[i].TryLock() {
		return gate{open: func() {}}
	}
	number := 2 + i
	tr.Exec(`INSERT INTO trial.shut VALUES ($1, $2)`, name, number)
	return gate{tr, number, sync.OnceFunc(func() {
		defer tr.gates[i].Unlock()
		tr.Exec(`DELETE FROM trial.shut WHERE gate = $1`, name)
	})}
}

// catch waits for a transaction to come to the gate.
func (g gate) catch(patience time.Duration) (c caught, ok bool) {
	read := func(row pgx.CollectableRow) (caught, error) { return c, row.Scan(&c.row, &c.worker, &c.xid) }
	ok = g.number != 0 && g.tr.await(patience, func() bool {
		return len(column(g.tr, `
			SELECT objid::bigint, right(application_name, 1)::int, backend_xid::text FROM pg_stat_activity JOIN pg_locks USING (pid)
			WHERE locktype = 'advisory' AND (classid::int, objsubid) = ($1, 2) AND wait_event = 'PgSleep' AND backend_xid IS NOT NULL`, read, []any{g.number})) > 0
	})
	return c, ok
}

// isOpen reports whether the transaction has yet to end.
func (tr *trial) isOpen(c caught) bool {
	return tr.exists(`pg_stat_activity WHERE backend_xid::text = $1`, c.xid)
}
