package stores_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/stores/messages"
)

func TestSwitchingTheMessageTables(t *testing.T) {
	t.Parallel()
	s := newMessages(t, "archive: {url: ./archive}\nstores:\n  messages: {switch: {above: 50%}}\n")
	s.setClock(time.Now().Add(-40 * day))
	s.must(func(tx pgx.Tx) error {
		for n := range 300 {
			m := eo(fmt.Sprint("old ", n))
			_, err := messages.Accept(ctx, tx, m)
			require.NoError(t, err)
			require.NoError(t, messages.Complete(ctx, tx, messages.ByHand(m.ID)))
		}
		return nil
	})
	s.accept(eo("cancelled"))
	s.must(func(tx pgx.Tx) error { return messages.Cancel(ctx, tx, "cancelled", "") })
	s.accept(inOrder("q", "open"))
	s.setClock(time.Now())
	s.must(func(tx pgx.Tx) error { return messages.Audit(ctx, tx, "unknown", "a young orphan") })

	// The clock ticks on, so that a period which started ahead of the swap would show.
	s.Exec(`CREATE OR REPLACE FUNCTION ebb_messages.clock() RETURNS timestamptz LANGUAGE sql AS 'SELECT clock_timestamp()'`)
	run, live := s.StartRun(onlyRules("delete", "archive", "removals", "duplicates")...), []string{"open"}
	for !run.Ended() {
		s.complete(live[len(live)-1])
		live = append(live, fmt.Sprint("live ", len(live)))
		require.False(t, s.accept(inOrder("q", live[len(live)-1])).Duplicate)
		require.True(t, s.accept(eo("old 7")).Duplicate)
		s.Exec(`SELECT pg_sleep(0.05)`) // paces the traffic
	}
	for _, rule := range ebbtest.Decode[job.Report](t, run.Wait(0)).Rules {
		if slices.Contains([]string{"messages-delete", "messages-duplicates"}, rule.Rule) {
			require.Equal(t, "switch", rule.Technique, "%+v", rule)
		}
	}
	require.Equal(t, live, s.Texts(`SELECT id FROM ebb_messages.message JOIN ebb_messages.version ON message_key = key ORDER BY key`))
	require.Equal(t, []string{"cancelled"}, s.Archived("ebb_messages.message", "id"))
	require.EqualValues(t, 1, s.Int(`SELECT count(*) FROM ebb_messages.audit WHERE message_id = 'unknown'`))
	require.EqualValues(t, 300, s.Int(`
		SELECT count(*) FROM ebb_messages.removal JOIN ebb_messages.history USING (message_key)
		WHERE number = 0 AND message_id LIKE 'old %' AND removed_at >= (SELECT ended_at FROM ebb.rule_run WHERE rule = 'messages-delete')`))

	// The new tables stamp and guard as the old ones did.
	s.messages(0, "interface", "add", "plain", "--archive")
	s.accept(eo("after"))
	_, err := s.Pool.Exec(ctx, `UPDATE ebb_messages.message SET action = 'DEL' WHERE id = 'after'`)
	require.ErrorContains(t, err, "stamped ARCH cannot become DEL")
}
