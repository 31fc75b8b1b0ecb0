package campaign

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
)

// fault is one kind of mishap. It calls struck if it found something to strike.
type fault struct {
	name   string
	weight int
	strike func(tr *trial, random *rand.Rand, struck func())
}

var faults = []fault{
	{"worker killed", 3, killWorker},
	{"worker frozen", 1, freezeWorker},
	{"PostgreSQL crashed", 2, crashPostgres},
	{"Temporal restarted", 1, restartTemporal(false)},
	{"Temporal wiped", 1, restartTemporal(true)},
	{"connection cut before COMMIT", 4, cutAtCommit(false)},
	{"connection cut after COMMIT", 4, cutAtCommit(true)},
	{"storage failed", 1, failStorage},
	{"storage truncated a file", 1, truncateFile},
}

// deckOf has each fault whose name contains only, as often as its weight says.
func deckOf(only string) (deck []fault) {
	for _, f := range faults {
		if strings.Contains(f.name, only) {
			deck = append(deck, slices.Repeat([]fault{f}, f.weight)...)
		}
	}
	return deck
}

func killWorker(tr *trial, random *rand.Rand, struck func()) {
	victim := random.IntN(len(tr.workers))
	if table := []string{"", "events", "orders", "segment"}[random.IntN(4)]; table != "" {
		if c, ok := tr.catch(table, 2*time.Second); ok {
			victim = c.worker
		}
	}
	if w := tr.workers[victim]; w.Ended() {
		tr.violation("a worker ended by itself", []string{w.Output().Stderr})
	}
	tr.workers[victim].Kill()
	struck()
	tr.openGates()
	tr.startWorker(victim)
}

// freezeWorker stops the worker that is removing orders, in a batch or between two, and wakes it
// once the other is in the middle of the same work. It hears from Temporal only a little later.
func freezeWorker(tr *trial, random *rand.Rand, struck func()) {
	defer tr.openGates()
	c, ok := tr.catch("orders", 15*time.Second)
	if !ok {
		return
	}
	frozen := tr.workers[c.worker]
	if random.IntN(4) > 0 {
		tr.openGates()
		within(5*time.Second, func() bool {
			return tr.Int(`SELECT count(*) FROM pg_stat_activity WHERE backend_xid::text = $1`, c.xid) == 0
		})
	}
	frozen.Signal(syscall.SIGSTOP)
	tr.openGates()
	within(time.Second, func() bool {
		return tr.Int(`SELECT count(*) FROM pg_stat_activity WHERE backend_xid::text = $1 AND state = 'active'`, c.xid) == 0
	})
	if successor, ok := tr.catch("orders", 30*time.Second); ok && successor.worker != c.worker {
		struck()
	}
	frozen.temporal.stalled.Lock()
	defer frozen.temporal.stalled.Unlock()
	frozen.Signal(syscall.SIGCONT)
	time.Sleep(2 * time.Second) // how long the two overlap
}

func crashPostgres(tr *trial, random *rand.Rand, struck func()) {
	time.Sleep(time.Duration(random.IntN(500)) * time.Millisecond)
	tr.postgres.Crash()
	struck()
	require.NoError(tr.t, tr.postgres.Restart(tr.t.Context()))
	tr.Pool.Reset()
}

func restartTemporal(wipe bool) func(*trial, *rand.Rand, func()) {
	return func(tr *trial, _ *rand.Rand, struck func()) {
		require.NoError(tr.t, tr.temporal.Load().stop())
		struck()
		tr.startTemporal(wipe)
	}
}

// aims are words by which a cut knows its transaction. Some come only once in a run.
var aims = []string{"DELETE FROM", "DELETE FROM", "UPDATE ebb.segment", "INSERT INTO ebb.segment", "ebb.stretch", "ebb.rule_run",
	"ebb.run ", "ebb.undo", "ebb.held_range", "DROP TABLE", "RENAME TO", "CREATE TRIGGER"}

// cutAtCommit leaves a cut that finds no transaction at once in wait for a later one.
func cutAtCommit(after bool) func(*trial, *rand.Rand, func()) {
	return func(tr *trial, random *rand.Rand, struck func()) {
		var made atomic.Bool
		words := aims[random.IntN(len(aims))]
		tr.database.arm(words, cut{after: after, made: func() {
			tr.note("cut a transaction with " + words)
			struck()
			made.Store(true)
		}})
		within(time.Second, made.Load)
	}
}

// failStorage puts a file in the place of the folder through which all writes go.
func failStorage(tr *trial, _ *rand.Rand, struck func()) {
	parts := tr.Path("archive", "_parts")
	if !within(time.Second, func() bool { return os.Remove(parts) == nil && os.WriteFile(parts, nil, 0o600) == nil }) {
		return
	}
	tr.awaitFailedRule(struck)
	require.NoError(tr.t, os.Remove(parts))
}

// awaitFailedRule counts broken storage as a fault only if ebb ran into it.
func (tr *trial) awaitFailedRule(struck func()) {
	const failed = `SELECT count(*) FROM ebb.rule_run WHERE status = 'failed'`
	before := tr.Int(failed)
	if within(5*time.Second, func() bool { return tr.Int(failed) > before }) {
		struck()
	}
}

// truncateFile halves a file that ebb has just written. The gate makes sure that none of its rows has gone.
func truncateFile(tr *trial, random *rand.Rand, struck func()) {
	defer tr.openGates()
	c, ok := tr.catch("segment", 5*time.Second)
	if !ok {
		return
	}
	files := tr.Texts(`SELECT unnest(files) FROM ebb.segment WHERE state = 'writing' AND xmax::text = $1`, c.xid)
	if len(files) == 0 {
		return
	}
	path := tr.Path("archive", files[random.IntN(len(files))])
	if info, err := os.Stat(path); err == nil && os.Truncate(path, info.Size()/2) == nil {
		struck()
	}
}
