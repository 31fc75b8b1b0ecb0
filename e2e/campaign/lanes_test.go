package campaign

import (
	"context"
	"math/rand/v2"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
)

// fault is one kind of mishap. It calls struck if it found something to strike.
type fault struct {
	name, group string
	weight      int
	traits      trait
	strike      func(tr *trial, random *rand.Rand, struck func())
}

// The groups by which faults are tallied.
const (
	crashes    = "crashes"
	cuts       = "cut connections"
	statements = "failed statements and locks"
	stores     = "storage faults"
	changes    = "changes"
	slips      = "slips"
	interplay  = "interplay"
	steering   = "steering"
)

type trait int

const (
	// stalls marks a fault after which ebb may wait for a timeout.
	stalls trait = 1 << iota
	// costly marks one that ends a rule or a run, whose work then waits for the next.
	costly
	folderOnly
	bucketOnly
	// stopsSubscribers marks a fault that no subscriber would follow, with or without ebb.
	stopsSubscribers
)

// respite is the number of batches that must pass before a lane strikes again. Without it, the faults would keep a busy machine
// from all work, and meet nothing but its beginnings.
func (f fault) respite() int64 {
	switch {
	case f.traits&stalls != 0:
		return 100
	case f.traits&costly != 0:
		return 50
	}
	return 4
}

// lane is faults that strike one after another, since they would be in each other's way. The lanes run side by side.
type lane struct {
	// rest is the mean of the least time between two faults.
	rest   time.Duration
	faults []fault
}

var allLanes = []lane{
	{5 * time.Second, []fault{
		{"worker killed", crashes, 5, stalls, killWorker},
		{"worker stopped", crashes, 3, 0, stopWorker},
		{"worker frozen", crashes, 1, stalls, freezeWorker},
		{"PostgreSQL crashed", crashes, 4, stalls, crashPostgres},
		{"PostgreSQL failed over", crashes, 2, stalls | stopsSubscribers, failOver},
		{"Temporal restarted", crashes, 1, stalls, restartTemporal(false)},
		{"Temporal wiped", crashes, 1, stalls, restartTemporal(true)},
		{"clone ran", interplay, 1, 0, runClone},
	}},
	{1200 * time.Millisecond, []fault{
		{"connection cut before COMMIT", cuts, 5, 0, cutAtCommit(false)},
		{"connection cut after COMMIT", cuts, 5, 0, cutAtCommit(true)},
		{"statement cancelled", statements, 5, 0, cancelStatement},
		{"serialization failure raised", statements, 9, 0, raise("40001")},
		{"full disk raised", statements, 1, 0, raise("53100")},
	}},
	{1500 * time.Millisecond, []fault{
		{"table locked past lock_timeout", statements, 3, 0, lockTable},
		{"due rows locked", statements, 3, 0, lockRows},
		{"deadlock with a batch", statements, 3, 0, deadlock},
	}},
	{3500 * time.Millisecond, []fault{
		{"column added or dropped", changes, 8, 0, addOrDropColumn},
		{"index added or dropped", changes, 6, 0, addOrDropIndex},
		{"column renamed", changes, 1, costly | stopsSubscribers, renameColumn},
		{"table renamed", changes, 1, costly | stopsSubscribers, renameTable},
		{"table rewritten", changes, 6, 0, rewriteTable},
		{"table rebuilt", changes, 2, stopsSubscribers, rebuildTable},
		{"cascading key added", changes, 3, 0, addCascadingKey},
		{"trigger dropped moved rows", interplay, 1, costly, refuseMoves},
		{"trigger deleted protected rows", interplay, 1, costly, deleteByTrigger},
	}},
	{2 * time.Second, []fault{
		{"storage failed", stores, 1, costly | folderOnly, failFolder},
		{"storage denied access", stores, 1, costly | bucketOnly, refuseRequest(403, "AccessDenied")},
		{"storage was unavailable", stores, 5, bucketOnly, refuseRequest(503, "SlowDown")},
		{"storage answered late", stores, 3, bucketOnly, delayRequest},
		{"storage lost an answer", cuts, 2, bucketOnly, loseAnswer},
		{"storage truncated a file", stores, 1, costly, truncateFile},
		{"storage truncated an erasure's copy", stores, 1, costly | bucketOnly, truncateCopy},
	}},
	{3 * time.Second, []fault{
		{"hold placed on a batch's rows", interplay, 4, 0, holdRacing},
		{"hold placed ahead of a rule", interplay, 4, 0, holdAhead},
		{"erasure beside a run", interplay, 1, 0, eraseBesideRun},
		{"erasure overtook a segment", interplay, 1, 0, overtakeSegment},
	}},
	{5 * time.Second, []fault{
		{"command killed", crashes, 4, 0, killCommand},
		{"job paused", steering, 4, 0, pauseJob},
		{"job cancelled", steering, 1, costly, cancelJob},
	}},
	{5 * time.Second, []fault{
		{"period shortened", slips, 2, costly, shorterPeriod.braked},
		{"unless dropped", slips, 2, costly, droppedUnless.braked},
		{"ages backdated", slips, 5, 0, backdatedAges.braked},
		{"slip approved and undone", slips, 3, costly, approveAndUndo},
		{"conflicting policy", interplay, 2, costly, writeConflict},
		{"policy edited", changes, 1, costly, editPolicy},
	}},
}

// lanes keeps the faults that suit the trial, and whose names match only.
func (tr *trial) lanes(only *regexp.Regexp) (lanes []lane) {
	unsuited := bucketOnly
	if tr.bucket != nil {
		unsuited = folderOnly
	}
	if tr.subscriber != nil {
		unsuited |= stopsSubscribers
	}
	for _, l := range allLanes {
		l.faults = slices.DeleteFunc(slices.Clone(l.faults), func(f fault) bool { return f.traits&unsuited != 0 || !only.MatchString(f.name) })
		if len(l.faults) > 0 {
			lanes = append(lanes, l)
		}
	}
	return lanes
}

// shuffled deals a deck. The first has each kind once, so that a short trial meets the rare ones too. Later ones go by weight.
func (l lane) shuffled(random *rand.Rand, first bool) (deck []fault) {
	for _, f := range l.faults {
		if first {
			f.weight = 1
		}
		deck = append(deck, slices.Repeat([]fault{f}, f.weight)...)
	}
	random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	return deck
}

// suffer keeps the jobs and the writers going until so many faults have struck, or the trial has failed.
func (tr *trial) suffer(lanes []lane, faults int) {
	working, stopWork := context.WithCancel(tr.t.Context())
	var work, striking sync.WaitGroup
	defer work.Wait()
	defer stopWork()
	defer tr.database.disarm()
	var enough context.CancelFunc
	tr.striking, enough = context.WithCancel(working)
	tr.startWork(working, &work)
	tr.awaitRemoval(stallLimit)

	for number, l := range lanes {
		striking.Go(func() { tr.strike(l, uint64(number)) })
	}
	for count, since := 0, time.Now(); count < faults && !tr.t.Failed(); time.Sleep(2 * pollEvery) {
		tr.batches.Store(tr.Int(`SELECT last_value FROM trial.turns`))
		if now := tr.faults.Total(); now > count {
			count, since = now, time.Now()
		}
		assert.Less(tr.t, time.Since(since), 3*time.Minute, "the faults find nothing to strike")
	}
	enough()
	striking.Wait()
}

func (tr *trial) strike(l lane, number uint64) {
	dealer := rand.New(rand.NewPCG(tr.seed, 100+number))
	var deck []fault
	for n := 0; tr.striking.Err() == nil; n++ {
		if len(deck) == 0 {
			deck = l.shuffled(dealer, n == 0)
		}
		// Each fault has dice of its own, so that timing does not change which faults follow.
		f, random, hit := deck[0], rand.New(rand.NewPCG(dealer.Uint64(), 0)), new(atomic.Bool)
		deck = deck[1:]
		if f.traits&stalls != 0 && !tr.awaitRemoval(stallLimit) {
			continue
		}
		f.strike(tr, random, func() {
			hit.Store(true)
			tr.count(f.name, f.group)
		})
		if !hit.Load() {
			pause(tr.striking, 2*pollEvery)
			continue
		}
		next := tr.batches.Load() + f.respite()
		pause(tr.striking, time.Duration((0.5+random.Float64())*float64(l.rest)))
		tr.await(time.Minute, func() bool { return tr.batches.Load() >= next })
	}
}

func (tr *trial) count(name, group string) {
	tr.note("struck: " + name)
	tr.faults.Add(name, 1)
	tr.groups.Add(group, 1)
	for _, job := range tr.jobsAtWork() {
		tr.met.Add(job, 1)
	}
}

// await is within for a fault that waits for its chance, and gives up once enough others have struck.
func (tr *trial) await(patience time.Duration, condition func() bool) (met bool) {
	within(patience, func() bool {
		met = condition()
		return met || tr.striking.Err() != nil
	})
	return met
}

// awaitRemoval reports whether ebb is at work, and spares faults the time in which it is not.
func (tr *trial) awaitRemoval(patience time.Duration) bool {
	before := tr.Int(removedSQL)
	return tr.await(patience, func() bool { return tr.Int(removedSQL) != before })
}

const removedSQL = `SELECT coalesce(sum(deleted[1]), 0)::bigint FROM ebb.rule_run`

const pollEvery = 80 * time.Millisecond

// within polls, and reports whether the condition came true in time.
func within(patience time.Duration, condition func() bool) bool {
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(pollEvery) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// pause reports whether ctx outlasted it.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

func pick[Value any](random *rand.Rand, values ...Value) Value {
	return values[random.IntN(len(values))]
}
