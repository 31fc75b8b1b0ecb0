package housekeeping_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTablesAndPartitionsOfNoBlocksEnd(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		const partitions = ` (id int, at timestamptz) PARTITION BY RANGE (at);
			CREATE TABLE NAME_1 PARTITION OF NAME FOR VALUES FROM ('2001-01-01Z') TO ('2002-01-01Z');
			CREATE TABLE NAME_2 PARTITION OF NAME FOR VALUES FROM ('2002-01-01Z') TO ('2003-01-01Z');
			INSERT INTO NAME SELECT n, '2002-06-01Z' FROM generate_series(1, 20) n;`
		s := newScene(t, action, `
			CREATE TABLE empty (id int, at timestamptz);
			CREATE TABLE childless (id int, at timestamptz) PARTITION BY RANGE (at);`+
			strings.ReplaceAll("CREATE TABLE NAME"+partitions, "NAME", "swept")+
			strings.ReplaceAll("CREATE TABLE NAME"+partitions, "NAME", "dropped"),
			rule("empty"), rule("childless"), rule("swept"), rule("dropped", "partitions: drop"))
		s.requirePlanned()
		s.requireRemoved("swept", "true")
		s.requireRemoved("dropped", "true")
	})
}

func TestTableCutShortOfTheCursorEnds(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		s := newScene(t, action, eventsSQL, rule("events", smallBatches))
		s.migrate()
		// This is the state in which a retry finds a sweep after a VACUUM has given its last blocks back.
		s.Exec(`
			CREATE FUNCTION overshoot() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.cursor = 100 << 16; RETURN NEW; END $$;
			CREATE TRIGGER overshoot BEFORE INSERT ON ebb.stretch FOR EACH ROW EXECUTE FUNCTION overshoot()`)
		s.run(0)
		s.requireUntouched("events")
	})
}

func TestLaneThatMakesNoProgressFailsItsRule(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		s := newScene(t, action, `CREATE TABLE events (id int, at timestamptz); INSERT INTO events VALUES (1, aged(false))`, rule("events"))
		s.migrate()
		s.Exec(`
			CREATE FUNCTION forget() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;
			CREATE TRIGGER forget BEFORE UPDATE OF cursor ON ebb.stretch FOR EACH ROW EXECUTE FUNCTION forget()`)
		require.Contains(t, ruleOf(t, s.run(1), "events").Reason, "no cursor and no count moves")
		s.Exec("TRUNCATE events")
		require.Contains(t, ruleOf(t, s.run(1), "events").Reason, "no cursor and no count moves")
	})
}
