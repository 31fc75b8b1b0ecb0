package campaign

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
)

// fault is one kind of mishap. It calls struck if it found something to strike.
type fault struct {
	name   string
	weight int
	traits trait
	strike func(tr *trial, random *rand.Rand, struck func())
}

type trait int

const (
	// stalls marks a fault after which ebb may wait for a timeout. It costs ten times as much as another.
	stalls trait = 1 << iota
	folderOnly
	bucketOnly
	// stopsSubscribers marks a fault that no subscriber would follow, with or without ebb.
	stopsSubscribers
)

var faults = []fault{
	{"worker killed", 4, stalls, killWorker},
	{"worker frozen", 1, stalls, freezeWorker},
	{"PostgreSQL crashed", 3, stalls, crashPostgres},
	{"PostgreSQL failed over", 1, stalls | stopsSubscribers, failOver},
	{"Temporal restarted", 1, stalls, restartTemporal(false)},
	{"Temporal wiped", 1, stalls, restartTemporal(true)},
	{"connection cut before COMMIT", 70, 0, cutAtCommit(false)},
	{"connection cut after COMMIT", 70, 0, cutAtCommit(true)},
	{"storage failed", 2, folderOnly, failFolder},
	{"storage denied access", 2, bucketOnly, denyAccess},
	{"storage lost an answer", 12, bucketOnly, loseAnswer},
	{"storage truncated a file", 2, 0, truncateFile},
	{"storage truncated an erasure's copy", 1, bucketOnly, truncateCopy},
	{"erasure beside a run", 3, 0, eraseBesideRun},
	{"erasure overtook a segment", 1, 0, overtakeSegment},
	{"clone ran", 1, 0, runClone},
	{"column added or dropped", 24, stopsSubscribers, addOrDropColumn},
	{"column renamed", 2, stopsSubscribers, renameColumn},
	{"table renamed", 2, stopsSubscribers, renameTable},
	{"table rewritten", 16, 0, rewriteTable},
	{"table rebuilt", 6, stopsSubscribers, rebuildTable},
	{"target refused moved rows", 2, 0, refuseMoves},
	{"policy edited", 2, 0, editPolicy},
}

// kinds lists the faults that suit the trial's storage, and whose names match only.
func (tr *trial) kinds(only *regexp.Regexp) (kinds []fault) {
	unsuited := bucketOnly
	if tr.bucket != nil {
		unsuited = folderOnly
	}
	if tr.subscriber != nil {
		unsuited |= stopsSubscribers
	}
	for _, f := range faults {
		if f.traits&unsuited == 0 && only.MatchString(f.name) {
			kinds = append(kinds, f)
		}
	}
	return kinds
}

// shuffled deals a deck. The first has each kind once, so that a short trial meets the rare ones too. Later ones go by weight.
func (tr *trial) shuffled(kinds []fault, first bool) (deck []fault) {
	for _, f := range kinds {
		if first {
			f.weight = 1
		}
		deck = append(deck, slices.Repeat([]fault{f}, f.weight)...)
	}
	tr.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	return deck
}

func killWorker(tr *trial, random *rand.Rand, struck func()) {
	victim := random.IntN(len(tr.workers))
	if gate := []string{"", "events", "orders", writtenGate}[random.IntN(4)]; gate != "" {
		if c, ok := tr.catch(gate, 2*time.Second); ok {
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
		within(5*time.Second, func() bool { return !tr.isOpen(c) })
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

// aims are words by which a cut knows its transaction. Each has a BEGIN, and some of the others come only once in a run.
var aims = []string{"BEGIN", "BEGIN", "DELETE FROM", "DELETE FROM", "DELETE FROM", "UPDATE ebb.segment", "INSERT INTO ebb.segment", "ebb.stretch",
	"ebb.rule_run", "ebb.run ", "ebb.undo", "ebb.held_range", "DROP TABLE", "RENAME TO", "CREATE TRIGGER",
	"ebb_moved", "redacted", "ebb.erasure", "ebb.event", "ebb.chain"}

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
		within(300*time.Millisecond, made.Load)
	}
}
