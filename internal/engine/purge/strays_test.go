package purge

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// Orders 1 to 3 are due. Each test gives act a body.
func ordersWithTrigger(when, body string) string {
	return `
		CREATE TABLE orders (id int PRIMARY KEY, at timestamptz);
		CREATE TABLE items (id int PRIMARY KEY, order_id int REFERENCES orders ON DELETE CASCADE);
		CREATE TABLE notes (id int, at timestamptz);
		INSERT INTO orders SELECT n, CASE WHEN n <= 3 THEN timestamptz '2001-01-01Z' ELSE now() END FROM generate_series(1, 9) n;
		INSERT INTO items SELECT id, id FROM orders;
		INSERT INTO notes SELECT id, now() FROM orders;
		CREATE FUNCTION act() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ` + body + `; RETURN OLD; END $$;
		CREATE TRIGGER act ` + when + ` DELETE ON orders FOR EACH ROW WHEN (OLD.id <= 3) EXECUTE FUNCTION act()`
}

func TestRowsThatATriggerPullsIntoACascadeAreCounted(t *testing.T) {
	s := newSite(t, ordersWithTrigger("BEFORE", "UPDATE items SET order_id = OLD.id WHERE id = OLD.id + 3; DELETE FROM orders WHERE id = OLD.id + 6"))
	report, err := s.try("{" + oldRows + "table: orders, cascade: true}")
	require.NoError(t, err)
	require.Equal(t, []string{"4 5 6", ""}, []string{s.ids("orders"), s.ids("items")})
	require.Equal(t, []int64{6, 9}, []int64{report.Tables[0].Deleted, report.Tables[1].Deleted}, "rows went uncounted")
}

func TestATriggerRemovesNoRowWithoutACopyBesideARuleThatKeepsOne(t *testing.T) {
	s := newSite(t, ordersWithTrigger("AFTER", "DELETE FROM notes WHERE id = OLD.id"))
	const moves = "{name: orders, table: orders, age: at, keep: 30d, action: move, to: cold, cascade: true}"
	_, err := s.try(moves)
	require.Equal(t, "1 2 3 4 5 6 7 8 9", s.ids("notes"), "rows went with no copy")
	require.ErrorContains(t, err, "a trigger removed rows of public.notes")

	_, err = s.try(moves + ", {name: notes, table: notes, where: id > 5, age: at, keep: 1y, action: delete}")
	require.ErrorContains(t, err, "a trigger removed rows of public.notes")

	_, err = s.try(moves + ", {name: notes, table: notes, age: at, keep: 1y, action: delete}")
	require.NoError(t, err)
	require.Equal(t, []string{"1 2 3", "4 5 6 7 8 9"}, []string{s.ids("cold.orders"), s.ids("notes")})
}

func TestATriggerEmptiesNoTableBesideARuleThatKeepsCopies(t *testing.T) {
	const moves = "{name: orders, table: orders, age: at, keep: 30d, action: move, to: cold, cascade: true}"
	s := newSite(t, ordersWithTrigger("AFTER", "NULL"))
	try := func(body string) error {
		s.Exec("CREATE OR REPLACE FUNCTION act() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN " + body + "; RETURN OLD; END'")
		_, err := s.try(moves)
		require.Equal(t, "1 2 3 4 5 6 7 8 9", s.ids("notes"), "rows went with no copy")
		return err
	}
	require.ErrorContains(t, try("TRUNCATE notes"), "a trigger removed rows of public.notes")
	require.ErrorContains(t, try("DROP TABLE IF EXISTS notes"), "a trigger removed rows of public.notes")
	require.NoError(t, try("CREATE TEMP TABLE scratch (n int); TRUNCATE scratch; DROP TABLE scratch"))
}
