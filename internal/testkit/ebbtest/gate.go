package ebbtest

import (
	"fmt"
)

// Gate stops a transaction at a chosen write, so that a test can act at exactly that point.
type Gate struct {
	p    *Project
	name string
}

// Gate makes a transaction wait after it has written a row of the table, until the gate opens or
// the statement times out. The event is as in CREATE TRIGGER, and when may use OLD and NEW.
// The ledger's tables exist after ebb migrate.
func (p *Project) Gate(event, table, when string) *Gate {
	p.t.Helper()
	p.gates++
	g := &Gate{p: p, name: fmt.Sprintf("gate_%d", p.gates)}
	// A sequence shows to other sessions at once, and waiting on one trips no lock timeout.
	p.Exec(fmt.Sprintf(`
		CREATE SCHEMA %[1]s;
		CREATE SEQUENCE %[1]s.reached;
		CREATE SEQUENCE %[1]s.opened;
		CREATE FUNCTION %[1]s.wait() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
		BEGIN
			PERFORM nextval('%[1]s.reached');
			WHILE NOT (SELECT is_called FROM %[1]s.opened) LOOP
				PERFORM pg_sleep(0.01);
			END LOOP;
			RETURN NULL;
		END $$;
		CREATE TRIGGER %[1]s AFTER %[2]s ON %[3]s FOR EACH ROW WHEN (%[4]s) EXECUTE FUNCTION %[1]s.wait()`, g.name, event, table, when))
	return g
}

// Await returns once a transaction has reached the gate.
func (g *Gate) Await() {
	g.p.t.Helper()
	g.p.WaitFor(fmt.Sprintf("SELECT is_called FROM %s.reached", g.name))
}

// Open lets every transaction through from now on.
func (g *Gate) Open() {
	g.p.t.Helper()
	g.p.Exec(fmt.Sprintf("SELECT nextval('%s.opened')", g.name))
}

// Reached reports whether a transaction has come to the gate.
func (g *Gate) Reached() bool {
	g.p.t.Helper()
	return g.p.Text(fmt.Sprintf("SELECT is_called FROM %s.reached", g.name)) == "t"
}
