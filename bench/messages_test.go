//go:build bench

package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/stores/messages"
)

// deliveredSQL adds the rows that messages have once they are accepted, claimed and completed two days ago.
const deliveredSQL = `
INSERT INTO ebb_messages.message (accepted_at, changed_at, final_at, qos, state, adapter, attempt, steps, sync, id, interface)
SELECT at, at, at, 'EO', 'delivered', 'none', 1, 2, false, md5(n::text), 'orders'
FROM generate_series(1, %d) n, LATERAL (SELECT now() - interval '2 days' + n * interval '10 ms') AS t (at);
INSERT INTO ebb_messages.version SELECT key, accepted_at, 0, 'accept', convert_to(repeat(id, 16), 'UTF8') FROM ebb_messages.message;
INSERT INTO ebb_messages.audit (message_key, written_at, message_id, entry) SELECT key, final_at, id, 'complete' FROM ebb_messages.message;
INSERT INTO ebb_messages.history
SELECT key, accepted_at, final_at, n, qos, ('{waiting,delivering,delivered}'::ebb_messages.state[])[n + 1], ('{accept,claim,complete}'::text[])[n + 1], id, interface
FROM ebb_messages.message, generate_series(0, 2) n ORDER BY key, n;
INSERT INTO ebb_messages.log (logged_at, took, message_id, interface, step, detail) SELECT final_at, '0', id, interface, 'complete', '' FROM ebb_messages.message;
INSERT INTO ebb_messages.dup_check SELECT accepted_at, false, id FROM ebb_messages.message`

// newBacklog makes a store with this many due messages of 512 bytes, and a worker.
func newBacklog(t *testing.T, due int) *ebbtest.Project {
	p := newProject(t, "", "archive: {url: ./archive}\nstores: {messages: {}}")
	p.Ebb(0, "migrate", "--store", "messages")
	p.Exec(fmt.Sprintf(deliveredSQL, due))
	settle(p.DB)
	p.Worker()
	return p
}

// intake accepts one message with a random ID in each transaction until done, and returns how many it stored in a second.
func intake(t *testing.T, p *ebbtest.Project, connections int, done func(accepted int64) bool) float64 {
	group, ctx := errgroup.WithContext(context.Background())
	payload := []byte(strings.Repeat("x", 512))
	var accepted atomic.Int64
	seconds := timed(func() {
		for range connections {
			group.Go(func() (err error) {
				for ; err == nil && !done(accepted.Load()); accepted.Add(1) {
					err = pgx.BeginFunc(ctx, p.Pool, func(tx pgx.Tx) error {
						_, err := messages.Accept(ctx, tx, messages.Message{ID: rand.Text(), Interface: "orders", QoS: messages.EO, Payload: payload})
						return err
					})
				}
				return err
			})
		}
		require.NoError(t, group.Wait())
	})
	require.Equal(t, accepted.Load(), p.Int(`SELECT count(*) FROM ebb_messages.message WHERE final_at IS NULL`))
	return float64(accepted.Load()) / seconds
}

const finalMessages = `SELECT count(*) FROM ebb_messages.message WHERE final_at IS NOT NULL`

func TestMessageIntakeBesideHousekeeping(t *testing.T) {
	const connections = 8
	due := scaled(1_000_000)
	p := newBacklog(t, due)
	run := p.Start("run")
	rate := intake(t, p, connections, func(int64) bool { return run.Ended() })
	run.Wait(0)
	require.Zero(t, p.Int(finalMessages))
	atLeast(t, "messages accepted in a second beside housekeeping", rate, 2000,
		fmt.Sprintf("%d connections, one message in each transaction, while a run removed %d", connections, due))
}

func TestMessageHousekeepingOutrunsIntake(t *testing.T) {
	due := scaled(1_000_000)
	p := newBacklog(t, due)
	added := intake(t, p, 1, func(accepted int64) bool { return accepted >= int64(scaled(20_000)) })
	seconds := timed(func() { p.Ebb(0, "run") })
	require.Zero(t, p.Int(finalMessages))
	removed := float64(due) / seconds

	// Weeks later the same messages' other rows are due. A store in its steady state pays for both in each run.
	p.Exec(`UPDATE ebb_messages.removal SET removed_at = removed_at - interval '31 days';
		UPDATE ebb_messages.log SET logged_at = logged_at - interval '31 days';
		UPDATE ebb_messages.dup_check SET seen_at = seen_at - interval '31 days' WHERE seen_at < now() - interval '1 day'`)
	settle(p.DB)
	later := timed(func() { p.Ebb(0, "run") })
	require.Zero(t, p.Int(`SELECT count(*) FROM ebb_messages.history WHERE step = 'complete'`))
	atLeast(t, "housekeeping against single-message intake", removed/added, 10,
		fmt.Sprintf("%.0f removed and %.0f accepted on one connection in a second; %.0f removed counting their history, log and duplicate checks",
			removed, added, float64(due)/(seconds+later)))
}
