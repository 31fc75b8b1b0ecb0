package campaign

import (
	"math/rand/v2"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
)

func killWorker(tr *trial, random *rand.Rand, struck func()) {
	victim := random.IntN(len(tr.workers))
	g := tr.shut(pick(random, "", "events", "orders", writtenGate))
	if c, ok := g.catch(2 * time.Second); ok {
		victim = c.worker
	}
	tr.checkAlive(tr.workers[victim])
	tr.workers[victim].Kill()
	struck()
	g.open()
	tr.startWorker(victim)
}

// stopWorker is a deployment in mid-run.
func stopWorker(tr *trial, random *rand.Rand, struck func()) {
	g := tr.shut(pick(random, "events", "orders"))
	defer g.open()
	c, ok := g.catch(6 * time.Second)
	if !ok {
		return
	}
	w := tr.workers[c.worker]
	w.Signal(syscall.SIGTERM)
	struck()
	g.open()
	if w.Status() != 0 {
		tr.violation("a worker did not stop cleanly", []string{w.Output().Stderr})
	}
	tr.startWorker(c.worker)
}

func (tr *trial) checkAlive(w worker) {
	if w.Ended() {
		tr.violation("a worker ended by itself", []string{w.Output().Stderr})
	}
}

// freezeWorker stops the worker that is removing orders, in a batch or between two, and wakes it
// once the other is in the middle of the same work. It hears from Temporal only a little later.
func freezeWorker(tr *trial, random *rand.Rand, struck func()) {
	first := tr.shut("orders")
	c, ok := first.catch(15 * time.Second)
	if !ok {
		first.open()
		return
	}
	frozen := tr.workers[c.worker]
	if random.IntN(4) > 0 {
		first.open()
		within(5*time.Second, func() bool { return !tr.isOpen(c) })
	}
	frozen.Signal(syscall.SIGSTOP)
	first.open()
	within(time.Second, func() bool {
		return !tr.exists(`pg_stat_activity WHERE backend_xid::text = $1 AND state = 'active'`, c.xid)
	})
	second := tr.shut("orders")
	defer second.open()
	if successor, ok := second.catch(30 * time.Second); ok && successor.worker != c.worker {
		struck()
	}
	frozen.temporal.stalled.Lock()
	defer frozen.temporal.stalled.Unlock()
	frozen.Signal(syscall.SIGCONT)
	time.Sleep(2 * time.Second) // how long the two overlap
}

func crashPostgres(tr *trial, random *rand.Rand, struck func()) {
	time.Sleep(time.Duration(random.IntN(500)) * time.Millisecond)
	// Otherwise the trial would not know whether its own migration has committed.
	tr.application.Lock()
	defer tr.application.Unlock()
	tr.postgres.Crash()
	struck()
	require.NoError(tr.t, tr.postgres.Restart(tr.t.Context()))
	tr.pool.Reset()
}

func restartTemporal(wipe bool) func(*trial, *rand.Rand, func()) {
	return func(tr *trial, _ *rand.Rand, struck func()) {
		require.NoError(tr.t, tr.temporal.Load().stop())
		struck()
		tr.startTemporal(wipe)
	}
}
