//go:build bench

package bench

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// TestCascade has 1.6 million rows: each event has three parts, and each part four notes.
func TestCascade(t *testing.T) {
	s := newSubject(t, narrow(scaled(100_000), 0.9)+ageIndex+`
		CREATE TABLE parts AS SELECT 3 * id + n AS id, id AS event, md5(id::text) AS body FROM events, generate_series(0, 2) n ORDER BY 1;
		CREATE TABLE notes AS SELECT 4 * id + n AS id, id AS part, event, body FROM parts, generate_series(0, 3) n ORDER BY 1;
		ALTER TABLE parts ADD PRIMARY KEY (id), ADD FOREIGN KEY (event) REFERENCES events ON DELETE CASCADE;
		ALTER TABLE notes ADD PRIMARY KEY (id), ADD FOREIGN KEY (part) REFERENCES parts ON DELETE CASCADE;
		CREATE INDEX ON parts (event);
		CREATE INDEX ON notes (part)`)
	cascades := deletes + "    cascade: true\n"
	s.race(t, contest{name: "three tables, against one cascading DELETE", policy: cascades, baseline: oneDelete}, 1.2)

	s.template.Exec("ALTER TABLE notes ADD FOREIGN KEY (event) REFERENCES events ON DELETE CASCADE; CREATE INDEX ON notes (event)")
	settle(s.template)
	s.race(t, contest{name: "three tables and a second key, against one cascading DELETE", policy: cascades, baseline: oneDelete}, 1.5)
}

// serverMemory returns the most megabytes that one of the database's server processes has to itself during some work. It needs Linux.
func serverMemory(t *testing.T, db *pgtest.DB, work func()) (peak float64) {
	done := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		for {
			rows, _ := db.Pool.Query(t.Context(), "SELECT pid FROM pg_stat_activity WHERE datname = current_database()")
			pids, _ := pgx.CollectRows(rows, pgx.RowTo[int])
			for _, pid := range pids {
				status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // the process may have ended
				_, rest, _ := strings.Cut(string(status), "RssAnon:")
				var kilobytes float64
				_, _ = fmt.Sscan(rest, &kilobytes)
				peak = max(peak, kilobytes/1024)
			}
			select {
			case <-done:
				return
			case <-time.After(5 * time.Millisecond):
			}
		}
	})
	func() {
		defer watching.Wait()
		defer close(done)
		work()
	}()
	require.NotZero(t, peak, "no server process could be seen")
	return peak
}

func TestAxisPaths(t *testing.T) {
	const tables, subject = 12, "archive: {url: archive}\nsubjects: {person: [{table: t0, by: id, erase: delete, cascade: true}]}\n"
	server := newServer(t)
	measure := func(name, action string, work func(*ebbtest.Project)) {
		p := ebbtest.On(t, pgtest.On(t, server), pgtest.DenseSQL(tables)+"CREATE SCHEMA cold; ANALYZE",
			subject+"rules: [{name: all, table: t0, age: at, keep: 1d, cascade: true, action: "+action+"}]")
		p.Ebb(0, "hold", "add", "case", "--table", fmt.Sprint("t", tables-1), "--where", "id = 3")
		atMost(t, name+", the server's peak MB", serverMemory(t, p.DB, func() { work(p) }), 100, "12 tables, each with a key to all above it, under a hold")
	}
	measure("plan", "delete", func(p *ebbtest.Project) { require.EqualValues(t, 2, p.Plan().Rules[0].Tables[tables-1].Due) })
	for _, action := range []string{"delete", "archive", "move, to: cold"} {
		measure(action, action, func(p *ebbtest.Project) {
			p.Run(0)
			require.EqualValues(t, 1, p.Int("SELECT count(*) FROM t0"))
		})
	}
	measure("erase", "delete", func(p *ebbtest.Project) {
		p.Setenv(secret.Variable, secret.New())
		p.Ebb(0, "erase", "person", "1", "--with-worker")
		require.EqualValues(t, 2, p.Int("SELECT count(*) FROM t0"))
	})
}
