//go:build bench

package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

// ticketsSQL makes rows whose key is an expression of n. Their references are scattered over all segments.
func ticketsSQL(keyType, key string, rows int) string {
	return ticketsOfSQL(keyType, key, "n % 100000", rows)
}

func ticketsOfSQL(keyType, key, customer string, rows int) string {
	return fmt.Sprintf(`
		CREATE TABLE tickets (id %s NOT NULL, closed_at timestamptz NOT NULL, customer_id int, details jsonb, body text);
		INSERT INTO tickets SELECT %s, timestamptz '2020-01-01Z' + n * interval '1s', %s,
			jsonb_build_object('reference', left(md5('r' || n), 16)), repeat(md5(n::text), 3) FROM generate_series(1, %d) n;
		ALTER TABLE tickets ADD PRIMARY KEY (id);
		CREATE INDEX ON tickets (closed_at)`, keyType, key, customer, rows)
}

const ticketsPolicy = `
archive: {url: archive}
rules:
  - {name: tickets, table: tickets, age: closed_at, keep: 1d, action: archive, search: {reference: "details->>'reference'"}}`

// TestSearch times the whole command. The key is random, so that no bounds can help.
func TestSearch(t *testing.T) {
	rows := scaled(10_000_000)
	p := newProject(t, ticketsSQL("uuid", "md5(n::text)::uuid", rows), ticketsPolicy)
	settle(p.DB)
	// A run of this size may outlast the time for which a test waits on one command.
	run := p.StartRun()
	for !run.Ended() {
		p.Exec("SELECT pg_sleep(0.2)")
	}
	run.Wait(0)
	for name, value := range map[string]string{"id": "md5('%d')", "reference": "left(md5('r%d'), 16)"} {
		var seconds []float64
		for i := range 5 {
			n := 1 + (rows-1)*i/4
			match := name + "=" + p.Text("SELECT "+fmt.Sprintf(value, n))
			var result ebbtest.Result
			seconds = append(seconds, timed(func() { result = p.Ebb(0, "archive", "search", "--json", "--rule", "tickets", "--match", match) }))
			units := ebbtest.Decode[struct {
				Units []struct{ Row map[string]json.RawMessage }
			}](t, result).Units
			require.Len(t, units, 1)
			require.Equal(t, fmt.Sprint(n%100000), string(units[0].Row["customer_id"]))
		}
		atMost(t, "seconds to find one unit by "+name, median(seconds), 1, fmt.Sprintf("%d rows, each search %.2f", rows, seconds))
	}
}

// TestRestore compares the whole command, with its hold, to COPY FROM of the same rows into the same empty table.
func TestRestore(t *testing.T) {
	for keyType, key := range map[string]string{"bigint": "n", "uuid": "md5(n::text)::uuid"} {
		t.Run(keyType, func(t *testing.T) {
			rows := scaled(2_000_000)
			p := newProject(t, ticketsSQL(keyType, key, rows), ticketsPolicy)
			const digest = `SELECT count(*) || ' ' || sum(hashtextextended(tickets::text, 0)) FROM tickets`
			before := p.Text(digest)
			conn, err := p.Pool.Acquire(t.Context())
			require.NoError(t, err)
			defer conn.Release()
			file, err := os.Create(p.Path("tickets.copy"))
			require.NoError(t, err)
			defer file.Close()
			_, err = conn.Conn().PgConn().CopyTo(t.Context(), file, "COPY tickets TO STDOUT")
			require.NoError(t, err)
			p.Run(0)

			p.Exec("TRUNCATE tickets")
			settle(p.DB)
			_, err = file.Seek(0, 0)
			require.NoError(t, err)
			copied := timed(func() { _, err = conn.Conn().PgConn().CopyFrom(t.Context(), file, "COPY tickets FROM STDIN") })
			require.NoError(t, err)

			p.Exec("TRUNCATE tickets")
			settle(p.DB)
			restored := timed(func() { p.Ebb(0, "restore", "--with-worker", "--rule", "tickets", "--all") })
			require.Equal(t, before, p.Text(digest))
			atLeast(t, "restore's speed against COPY FROM, "+keyType+" key", copied/restored, 0.5, fmt.Sprintf("%d rows, %.1f s against %.1f s", rows, restored, copied))
		})
	}
}
