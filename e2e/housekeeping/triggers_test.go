package housekeeping_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestStatementTriggersFireAsUnderAPlainDelete(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		s := newScene(t, action, `
			CREATE TABLE audited (id int, at timestamptz) PARTITION BY RANGE (at);
			CREATE TABLE audited_1 PARTITION OF audited FOR VALUES FROM ('2000-01-01Z') TO ('2001-01-01Z');
			CREATE TABLE guarded (id int, at timestamptz);
			CREATE TABLE guarded_1 () INHERITS (guarded);
			INSERT INTO audited SELECT n, '2000-06-01Z' FROM generate_series(1, 100) n;
			INSERT INTO guarded_1 TABLE audited;
			CREATE TABLE audit (id int);
			CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO audit SELECT id FROM gone; RETURN NULL; END $$;
			CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'append only'; END $$;
			CREATE TRIGGER note AFTER DELETE ON audited REFERENCING OLD TABLE AS gone EXECUTE FUNCTION note();
			CREATE TRIGGER refuse BEFORE DELETE ON audited_1 EXECUTE FUNCTION refuse();
			CREATE TRIGGER refuse BEFORE DELETE ON guarded EXECUTE FUNCTION refuse()`,
			rule("audited", "partitions: drop", smallBatches), rule("guarded"))
		require.Contains(t, ruleOf(t, s.run(1), "guarded").Reason, "refuse() line 1 at RAISE")
		s.requireUntouched("guarded")
		s.requireRemoved("audited", "true")
		requireSame(t, s.Texts("SELECT id FROM was.audited"), s.Texts("TABLE audit"), "the audit")
	})
}

func TestRowTriggersSeeWhatACascadeWouldShowThem(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		s := newScene(t, action, ordersSQL+`
			CREATE TABLE seen (items bigint);
			CREATE FUNCTION look() RETURNS trigger LANGUAGE plpgsql AS $$
				BEGIN INSERT INTO seen SELECT count(*) FROM items WHERE order_id = OLD.id; RETURN OLD; END $$;
			CREATE FUNCTION tally() RETURNS trigger LANGUAGE plpgsql AS $$
				BEGIN UPDATE orders SET note = 'thinned' WHERE id = OLD.order_id; RETURN OLD; END $$;
			CREATE TRIGGER look BEFORE DELETE ON orders FOR EACH ROW EXECUTE FUNCTION look();
			CREATE TRIGGER tally BEFORE DELETE ON items FOR EACH ROW EXECUTE FUNCTION tally()`, rule("orders", withItems))
		s.run(0)
		s.requireRemoved("orders", "id <= 200")
		s.requireRemoved("items", "order_id <= 200")
		require.Equal(t, int64(200), s.Int("SELECT count(*) FROM seen WHERE items = 2"))
	})
}

func TestParentsTriggerMayRemoveItsChildrenByHand(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		s := newScene(t, action, ordersSQL+`
			CREATE FUNCTION clear() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN DELETE FROM items WHERE order_id = OLD.id; RETURN OLD; END $$;
			CREATE TRIGGER clear BEFORE DELETE ON orders FOR EACH ROW EXECUTE FUNCTION clear()`, rule("orders", withItems))
		s.run(0)
		s.requireRemoved("orders", "id <= 200")
		s.requireRemoved("items", "order_id <= 200")
	})
}
