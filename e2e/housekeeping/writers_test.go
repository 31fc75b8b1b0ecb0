package housekeeping_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/jackc/pgerrcode"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/ebb/ebb/internal/postgres"
)

// writes are the application's transactions on one order. None deletes, and each holds its locks
// for a moment. The last takes them in the opposite order to a batch.
var writes = []string{
	"UPDATE orders SET at = now() WHERE id = %d",
	"UPDATE orders SET note = note || '+' WHERE id = %d",
	"UPDATE items SET note = note || '+' WHERE order_id = %d",
	"INSERT INTO items VALUES (nextval('ids'), %d, 'late')",
	"INSERT INTO notes VALUES (%d, NULL)",
	"INSERT INTO notes VALUES (NULL, 2 * %d)",
	"UPDATE items SET note = note || '+' WHERE order_id = %d; SELECT pg_sleep(0.05); UPDATE orders SET note = note || '+' WHERE id = %[1]d",
}

func TestApplicationKeepsWritingThroughARun(t *testing.T) {
	forBothActions(t, func(t *testing.T, action string) {
		s := newScene(t, action, ordersSQL+`
			CREATE SEQUENCE ids START 1000;
			CREATE TABLE notes (order_id int REFERENCES orders ON DELETE CASCADE, item_id int REFERENCES items ON DELETE CASCADE);
			CREATE TABLE gone (name text, was jsonb);
			CREATE FUNCTION witness() RETURNS trigger LANGUAGE plpgsql AS $$
			BEGIN INSERT INTO gone VALUES (TG_TABLE_NAME, to_jsonb(OLD)); PERFORM pg_sleep(0.002); RETURN NULL; END $$;
			CREATE TRIGGER witness AFTER DELETE ON orders FOR EACH ROW EXECUTE FUNCTION witness();
			CREATE TRIGGER witness AFTER DELETE ON items FOR EACH ROW EXECUTE FUNCTION witness();
			CREATE TRIGGER witness AFTER DELETE ON notes FOR EACH ROW EXECUTE FUNCTION witness()`,
			rule("orders", withItems, "pace: {workers: 2, batch_rows: 30}"))
		gate := s.gateBeforeBatches()
		run := s.StartRun()
		gate.Await()
		var writers errgroup.Group
		const count = 4
		for writer := range count {
			random := rand.New(rand.NewPCG(1, uint64(writer)))
			writers.Go(func() error {
				for range 40 {
					// Each writer has orders of its own, so any deadlock is with a batch.
					sql := fmt.Sprintf(writes[random.IntN(len(writes))], 1+writer+count*random.IntN(200/count))
					_, err := s.Pool.Exec(t.Context(), sql+"; SELECT pg_sleep(0.02)")
					if err != nil && postgres.Code(err) != pgerrcode.ForeignKeyViolation {
						return fmt.Errorf("%s: %w", sql, err)
					}
				}
				return nil
			})
		}
		gate.Open()
		require.NoError(t, writers.Wait())
		require.Contains(t, []int{0, 3}, run.Status())
		first, second := s.finish(run, run.Status()).Rules[0], s.run(0).Rules[0]

		require.Empty(t, s.Texts(`SELECT gone FROM gone WHERE name = 'notes' OR (was->>'at')::timestamptz > now() - interval '30 days'`))
		require.Empty(t, s.Texts(`
			SELECT id FROM orders WHERE at < now() - interval '30 days'
				AND id NOT IN (SELECT coalesce(order_id, item_id / 2) FROM notes)`), "due orders are left")
		for slot, table := range []string{"orders", "items"} {
			gone := s.Texts("SELECT (was->>'id') || (was->>'note') FROM gone WHERE name = $1", table)
			require.Equal(t, int64(len(gone)), first.Tables[slot].Deleted+second.Tables[slot].Deleted)
			if action == archives {
				requireSame(t, gone, s.Archived("public."+table, "id || note"), "the archive of "+table)
			}
		}
		s.RequireTidyArchive()
	})
}
