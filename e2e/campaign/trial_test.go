package campaign

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/local"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

var (
	runAll     = []string{"run"}
	restoreAll = []string{"restore", "--rule", "invoices", "--all"}
)

// stallLimit outlasts a heartbeat's timeout and a lease.
const stallLimit = 25 * time.Second

// trial is one seed's servers, workers and tables.
type trial struct {
	*ebbtest.Project
	t        *testing.T
	seed     uint64
	random   *rand.Rand
	families []family
	keepDays int
	holds    int

	postgres *local.Postgres
	// primary is its address.
	primary  atomic.Pointer[string]
	temporal atomic.Pointer[temporalServer]
	// cluster is nil unless it takes the place of the development server.
	cluster *cluster
	// database carries all of ebb's connections to PostgreSQL.
	database *proxy
	workers  []worker

	archiveURL string
	storage    storage
	// bucket is nil where the archive is a folder.
	bucket *bucket

	// subscriber is nil unless EBB_CAMPAIGN_SUBSCRIBER asks for one.
	subscriber *subscriber

	// commands runs this build's commands, and release those of the released binary for as long as released is true.
	commands, release *ebbtest.Project
	released          atomic.Bool
	// application, while locked, holds up the writers and the backlogs.
	application sync.RWMutex

	faults, work ebbtest.Tally
	halved       []string
	began        time.Time
	mu           sync.Mutex
	diary        []string
}

type worker struct {
	*ebbtest.Process
	project  *ebbtest.Project
	temporal *proxy
}

func newTrial(t *testing.T, seed uint64) *trial {
	tr := &trial{t: t, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), families: familiesOf(seed), keepDays: 30, began: time.Now()}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("what happened:\n%s", strings.Join(tr.diary, "\n"))
		}
	})
	// An immediate stop leaves the kernel's cache alone, so no commit is lost although fsync is off.
	tr.postgres = pgtest.Server(t, map[string]string{"shared_buffers": "16MB"})
	tr.Project = ebbtest.On(t, pgtest.On(t, tr.postgres), schemaOf(tr.families, seed), "")
	tr.archiveURL, tr.storage = "archive", folder{tr.Project}
	if seed%4 >= 2 {
		tr.archiveURL = tr.openBucket()
	}
	tr.Setenv("EBB_KEY", strings.TrimSpace(tr.Ebb(0, "key", "new").Stdout))

	tr.workers = make([]worker, 2)
	if programs := os.Getenv("EBB_CAMPAIGN_CLUSTER"); programs != "" {
		tr.cluster, tr.workers = tr.newCluster(programs), make([]worker, 3)
		tr.Setenv("TEMPORAL_NAMESPACE", clusterNamespace)
	}
	tr.startTemporal(true)
	t.Cleanup(func() { require.NoError(t, tr.temporal.Load().stop()) })

	direct := hostOf(t, tr.URL)
	tr.primary.Store(&direct)
	tr.database = newProxy(t, func() string { return *tr.primary.Load() })
	proxied := "EBB_DATABASE_URL=" + strings.Replace(tr.URL, direct, tr.database.address, 1)
	temporal := func() string { return tr.temporal.Load().address }
	tr.Env = append(tr.Env, proxied, "TEMPORAL_ADDRESS="+newProxy(t, temporal).address)
	tr.commands, tr.release = tr.projectWith(), tr.projectWith()
	tr.release.Program = os.Getenv("EBB_CAMPAIGN_RELEASE")
	tr.released.Store(tr.release.Program != "")

	tr.subscriber = tr.newSubscriber()
	tr.writePolicy()
	tr.addBacklogs(0)
	tr.current().Ebb(0, "migrate")
	tr.Exec(gatesSQL)
	if tr.subscriber != nil {
		tr.subscribe()
	}
	for _, table := range []string{"orders", "logins", "deployments"} {
		tr.holdDue(table)
	}
	for i := range tr.workers {
		link := newProxy(t, temporal)
		tr.workers[i] = worker{temporal: link, project: tr.projectWith(fmt.Sprintf("%s&application_name=worker%d", proxied, i), "TEMPORAL_ADDRESS="+link.address)}
		tr.workers[i].project.Program = tr.release.Program
		tr.startWorker(i)
	}
	return tr
}

func hostOf(t *testing.T, address string) string {
	parsed, err := url.Parse(address)
	require.NoError(t, err)
	return parsed.Host
}

// projectWith runs commands with more variables.
func (tr *trial) projectWith(env ...string) *ebbtest.Project {
	project := *tr.Project
	project.Env = slices.Concat(project.Env, env)
	return &project
}

// current runs the commands of the binary that the workers have.
func (tr *trial) current() *ebbtest.Project {
	if tr.released.Load() {
		return tr.release
	}
	return tr.commands
}

func (tr *trial) startWorker(i int) {
	tr.workers[i].Process = tr.startUntil(tr.workers[i].project, "serving task queue", "worker")
}

// startUntil repeats a command until it gets as far as these words, since a cut may meet it as it starts.
func (tr *trial) startUntil(project *ebbtest.Project, words string, args ...string) (process *ebbtest.Process) {
	said := func() bool { return strings.Contains(process.Output().Stderr, words) }
	for range 10 {
		process = project.Start(args...)
		within(time.Minute, func() bool { return process.Ended() || said() })
		if said() {
			return process
		}
		process.Kill()
	}
	require.FailNow(tr.t, "ebb "+args[0]+" does not start", process.Output().Stderr)
	return nil
}

func (tr *trial) note(text string) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.diary = append(tr.diary, fmt.Sprintf("%6.1fs %s", time.Since(tr.began).Seconds(), text))
}

// suffer keeps the jobs and the writers going until so many faults have struck.
func (tr *trial) suffer(kinds []fault, faults int) {
	ctx, stop := context.WithCancel(tr.t.Context())
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	defer tr.database.disarm()
	for i, isolation := range []string{"READ COMMITTED", "REPEATABLE READ"} {
		background.Go(func() { tr.keepWriting(ctx, rand.New(rand.NewPCG(tr.seed, uint64(1+i))), isolation) })
	}
	background.Go(func() {
		for round := 1; pause(ctx, 300*time.Millisecond); round++ {
			// While a fault fails one rule the others finish, and would have nothing to do in the next run.
			if _, worked := tr.command(ctx, runAll); worked && ctx.Err() == nil {
				tr.addBacklogs(round)
			}
		}
	})
	background.Go(func() {
		for pause(ctx, 6*time.Second) {
			tr.command(ctx, restoreAll)
		}
	})

	if tr.released.Load() {
		tr.upgrade()
	}
	tr.awaitRemoval(stallLimit)
	var deck []fault
	for n := 0; tr.faults.Total() < faults; n++ {
		require.Less(tr.t, n, 5*faults+20, "too few faults find anything to strike")
		if len(deck) == 0 {
			deck = tr.shuffled(kinds, n == 0)
		}
		tr.holdNowAndThen(n)
		f := deck[0]
		deck = deck[1:]
		if f.traits&stalls != 0 && !tr.awaitRemoval(stallLimit) {
			continue
		}
		tr.note("next: " + f.name)
		// Each fault has dice of its own, so that timing does not change which faults follow.
		f.strike(tr, rand.New(rand.NewPCG(tr.seed, uint64(100+n))), func() {
			tr.note("struck: " + f.name)
			tr.faults.Add(f.name, 1)
		})
		if f.traits&stalls != 0 {
			tr.awaitRemoval(stallLimit)
		} else {
			tr.awaitWork()
		}
	}
}

// awaitWork spares faults the time between two runs.
func (tr *trial) awaitWork() {
	within(stallLimit, func() bool { return tr.Int(`SELECT count(*) FROM ebb.rule_run WHERE status = 'running'`) > 0 })
}

// awaitRemoval reports whether ebb is at work, and spares faults the time in which it is not.
func (tr *trial) awaitRemoval(patience time.Duration) bool {
	const removed = `SELECT coalesce(sum(deleted[1]), 0)::bigint FROM ebb.rule_run`
	before := tr.Int(removed)
	return within(patience, func() bool { return tr.Int(removed) != before })
}

// command follows a job until it or ctx ends. It reports whether this command started the job and
// saw it complete, and whether it saw a report at all.
func (tr *trial) command(ctx context.Context, args []string) (completed, reported bool) {
	process := tr.current().Start(args...)
	for !process.Ended() && pause(ctx, 100*time.Millisecond) {
	}
	process.Kill()
	status, output := process.Status(), process.Output()
	said := ""
	for line := range strings.Lines(output.Stdout + output.Stderr) {
		if strings.HasPrefix(line, "ebb:") || strings.Contains(line, "panic") {
			said += " " + strings.TrimSpace(line)
		}
	}
	tr.note(fmt.Sprintf("ebb %s: exit %d%s", args[0], status, said))
	if strings.Contains(output.Stdout, "make the same change to the partition") {
		tr.alignDetached()
	}
	return status == 0 && !strings.Contains(output.Stderr, "joined"), output.Stdout != ""
}

// recover repeats the jobs with no more faults, until each has completed from start to end.
func (tr *trial) recover() {
	tr.note("the faults have stopped")
	ctx, cancel := context.WithTimeout(tr.t.Context(), 4*time.Minute)
	defer cancel()
	for _, args := range [][]string{runAll, restoreAll} {
		completed := false
		for try := 0; try < 5 && !completed && ctx.Err() == nil; try++ {
			completed, _ = tr.command(ctx, args)
		}
		if !completed {
			tr.violation("ebb "+args[0]+" does not complete", tr.Texts(`
				SELECT concat_ws(' ', run, rule, status, reason, step, waiting) FROM ebb.rule_run WHERE status <> 'completed' ORDER BY run DESC`))
		}
	}
	for _, w := range tr.workers {
		if w.Ended() {
			tr.violation("a worker ended by itself", []string{w.Output().Stderr})
		}
	}
}
