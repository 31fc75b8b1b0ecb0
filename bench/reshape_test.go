//go:build bench

package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

const longestWaitLimit = 250

// cost is what some work took while writers ran.
type cost struct {
	seconds, megabytes, longestWaitMillis float64
	// failures counts the writes that failed.
	failures int64
}

// underWriters measures work beside two writers, who each insert a row and update a recent one 100 times a second.
// Their own WAL counts toward the work's.
func underWriters(t *testing.T, p *ebbtest.Project, rows int, work func()) (c cost) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var group sync.WaitGroup
	var failures atomic.Int64
	waits := make([]float64, 2)
	for i := range waits {
		group.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
				began := time.Now()
				_, err := p.Pool.Exec(t.Context(), `WITH new AS (INSERT INTO events VALUES (nextval('ids'), gen_random_uuid(), 'INBOUND', now()))
					UPDATE events SET direction = 'OUTBOUND' WHERE id = $1`, rows-1-rand.IntN(rows/100))
				if err != nil {
					failures.Add(1)
				}
				waits[i] = max(waits[i], time.Since(began).Seconds()*1000)
			}
		})
	}
	const position = "SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint"
	start := p.Int(position)
	c.seconds = timed(work)
	c.megabytes = float64(p.Int(position)-start) / megabyte
	stop()
	group.Wait()
	c.longestWaitMillis, c.failures = slices.Max(waits), failures.Load()
	return c
}

func medianCost(costs []cost) (c cost) {
	var seconds, megabytes []float64
	for _, each := range costs {
		seconds, megabytes = append(seconds, each.seconds), append(megabytes, each.megabytes)
		c.longestWaitMillis = max(c.longestWaitMillis, each.longestWaitMillis)
		c.failures += each.failures
	}
	c.seconds, c.megabytes = median(seconds), median(megabytes)
	return c
}

func idsFrom(rows int) string { return fmt.Sprintf("CREATE SEQUENCE ids START %d;", rows) }

func partitionEvents(rows int) []string {
	return []string{"partition", "events", "--by", "id", "--every", fmt.Sprint(rows / 10), "--with-worker"}
}

// TestConversion needs the extension pg_partman. Its side follows its own guide for a live table: the old one
// becomes the default partition, from which the rows are then moved.
func TestConversion(t *testing.T) {
	rows := scaled(5_000_000)
	s := newSubject(t, narrow(rows, 0.97)+ageIndex+idsFrom(rows))
	var ebb, partman []cost
	for range trials {
		s.trial(t, "pg_partman", deletes, func(t *testing.T, p *ebbtest.Project) {
			p.Exec(fmt.Sprintf(`CREATE SCHEMA partman; CREATE EXTENSION pg_partman SCHEMA partman;
				ALTER TABLE events RENAME TO unpartitioned; CREATE TABLE events (LIKE unpartitioned INCLUDING ALL) PARTITION BY RANGE (id);
				SELECT partman.create_parent('public.events', 'id', 'native', '%d', p_start_partition := '%d');
				DROP TABLE events_default; ALTER TABLE unpartitioned RENAME TO events_default; ALTER TABLE events ATTACH PARTITION events_default DEFAULT`, rows/10, rows))
			partman = append(partman, underWriters(t, p, rows, func() {
				for moved := int64(1); moved > 0; {
					err := p.Pool.QueryRow(t.Context(), `SELECT partman.partition_data_id('public.events', p_analyze := false)`).Scan(&moved)
					if postgres.Code(err) != pgerrcode.DeadlockDetected {
						require.NoError(t, err)
					}
				}
			}))
			require.Zero(t, p.Int("SELECT count(*) FROM events_default"))
		})
		s.trial(t, "ebb", deletes, func(t *testing.T, p *ebbtest.Project) {
			ebb = append(ebb, underWriters(t, p, rows, func() { p.Ebb(0, partitionEvents(rows)...) }))
			require.GreaterOrEqual(t, p.Int("SELECT count(*) FROM events_first"), int64(rows))
		})
	}
	ours, theirs := medianCost(ebb), medianCost(partman)
	atMost(t, "conversion, time against pg_partman", ours.seconds/theirs.seconds, 0.2, fmt.Sprintf("%.2f s against %.2f s", ours.seconds, theirs.seconds))
	atMost(t, "conversion, WAL in percent", 100*ours.megabytes/theirs.megabytes, 2, fmt.Sprintf("%.1f MB against %.0f MB", ours.megabytes, theirs.megabytes))
	atMost(t, "conversion, longest wait in ms", ours.longestWaitMillis, longestWaitLimit, fmt.Sprintf("pg_partman: %.0f ms, and %d failed writes", theirs.longestWaitMillis, theirs.failures))
	require.Zero(t, ours.failures)
}

// TestCompact needs pg_repack, the extension and the program.
func TestCompact(t *testing.T) {
	rows := scaled(5_000_000)
	s := newSubject(t, narrow(rows, 0.97)+ageIndex+idsFrom(rows)+"DELETE FROM events WHERE id % 10 <> 0")
	var costs [2][]cost
	side := func(i int, name string, work func(*testing.T, *ebbtest.Project)) {
		s.trial(t, name, deletes, func(t *testing.T, p *ebbtest.Project) {
			const bytes = "SELECT pg_total_relation_size('events')"
			p.Exec("CREATE EXTENSION pg_repack")
			before := p.Int(bytes)
			costs[i] = append(costs[i], underWriters(t, p, rows, func() { work(t, p) }))
			require.Less(t, p.Int(bytes), before/5)
			require.Equal(t, p.Int("SELECT last_value FROM ids")-int64(rows)+1+int64(rows/10), p.Int("SELECT count(*) FROM events"))
		})
	}
	for range trials {
		side(0, "pg_repack", func(t *testing.T, p *ebbtest.Project) {
			at := p.Pool.Config().ConnConfig
			repack := exec.Command(filepath.Join(filepath.Dir(pgtest.Program(t, "pg_dump")), "pg_repack"), "--table=events", "--host="+at.Host, fmt.Sprint("--port=", at.Port), "--username="+at.User, "--dbname="+at.Database)
			repack.Env = []string{"PGPASSWORD=" + at.Password}
			out, err := repack.CombinedOutput()
			require.NoError(t, err, string(out))
		})
		side(1, "ebb", func(_ *testing.T, p *ebbtest.Project) { p.Ebb(0, "compact", "events", "--with-worker") })
	}
	theirs, ours := medianCost(costs[0]), medianCost(costs[1])
	atMost(t, "compact, time against pg_repack", ours.seconds/theirs.seconds, 1.5, fmt.Sprintf("%.2f s against %.2f s", ours.seconds, theirs.seconds))
	atMost(t, "compact, longest wait in ms", ours.longestWaitMillis, longestWaitLimit, fmt.Sprintf("pg_repack: %.0f ms", theirs.longestWaitMillis))
	require.Zero(t, ours.failures)
}

// TestANightOnAConvertedTable converts the table when it has a tenth of its rows. The night comes once that tenth has expired.
func TestANightOnAConvertedTable(t *testing.T) {
	rows := scaled(5_000_000)
	s := newSubject(t, narrow(rows, 0.1)+ageIndex+idsFrom(rows)+fmt.Sprintf(`
		CREATE TABLE later AS SELECT * FROM events WHERE id >= %d; DELETE FROM events WHERE id >= %[1]d; CLUSTER events USING events_pkey`, rows/10))
	var costs [2]cost
	for i, key := range []string{"", fmt.Sprintf("    partitions: {drop: true, every: %d}\n", rows/10)} {
		s.trial(t, []string{"batches", "partitions"}[i], deletes+key, func(t *testing.T, p *ebbtest.Project) {
			if key != "" {
				p.Ebb(0, append(partitionEvents(rows), "--ahead", "10")...)
			}
			p.Exec("INSERT INTO events TABLE later; DROP TABLE later; ALTER TABLE events ALTER id SET DEFAULT nextval('ids')")
			settle(p.DB)
			costs[i] = underWriters(t, p, rows, func() { p.Run(0, asOf) })
			require.EqualValues(t, rows/10, p.Int("SELECT min(id) FROM events"))
		})
	}
	atMost(t, "a night, WAL in percent of batches'", 100*costs[1].megabytes/costs[0].megabytes, 10, fmt.Sprintf("%.1f MB against %.0f MB", costs[1].megabytes, costs[0].megabytes))
	atMost(t, "a night, longest wait in ms", costs[1].longestWaitMillis, longestWaitLimit, fmt.Sprintf("in batches: %.0f ms", costs[0].longestWaitMillis))
	require.Zero(t, costs[1].failures)
}

func TestWritersWaitLittleForASwitch(t *testing.T) {
	rows := scaled(5_000_000)
	s := newSubject(t, narrow(rows, 0.97)+ageIndex+idsFrom(rows)+"CREATE VIEW inbound AS SELECT * FROM events WHERE direction = 'INBOUND'")
	s.trial(t, "switch", deletes+"    switch: {above: 60%}\n", func(t *testing.T, p *ebbtest.Project) {
		c := underWriters(t, p, rows, func() { require.Equal(t, "switch", p.Run(0, asOf).Rules[0].Technique) })
		atMost(t, "switch, longest wait in ms", c.longestWaitMillis, longestWaitLimit, "with a view")
		require.Zero(t, c.failures)
	})
}
