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

// trial is one seed's servers, workers and tables.
type trial struct {
	*ebbtest.Project
	t        *testing.T
	seed     uint64
	random   *rand.Rand
	families []family

	postgres *local.Postgres
	temporal atomic.Pointer[temporalServer]
	// cluster is nil unless it takes the place of the development server.
	cluster *cluster
	// database carries all of ebb's connections to PostgreSQL.
	database *proxy
	workers  []worker

	faults, work tally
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
	tr := &trial{t: t, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), families: familiesOf(seed), began: time.Now()}
	// An immediate stop leaves the kernel's cache alone, so no commit is lost although fsync is off.
	tr.postgres = pgtest.Server(t, map[string]string{"shared_buffers": "16MB"})
	tr.Project = ebbtest.On(t, pgtest.On(t, tr.postgres), schemaOf(tr.families, seed), policyOf(tr.families))
	tr.Exec(backlogOf(tr.families, 0))
	tr.Ebb(0, "migrate")
	tr.Exec(gatesSQL)
	tr.workers = make([]worker, 2)
	if programs := os.Getenv("EBB_CAMPAIGN_CLUSTER"); programs != "" {
		tr.cluster, tr.workers = tr.newCluster(programs), make([]worker, 3)
		tr.Setenv("TEMPORAL_NAMESPACE", clusterNamespace)
	}
	tr.startTemporal(true)
	t.Cleanup(func() {
		require.NoError(t, tr.temporal.Load().stop())
		if t.Failed() {
			t.Logf("what happened:\n%s", strings.Join(tr.diary, "\n"))
		}
	})

	proxied, err := url.Parse(tr.URL)
	require.NoError(t, err)
	direct := proxied.Host
	tr.database = newProxy(t, func() string { return direct })
	proxied.Host = tr.database.address
	temporal := func() string { return tr.temporal.Load().address }
	tr.Setenv("EBB_DATABASE_URL", proxied.String())
	tr.Setenv("TEMPORAL_ADDRESS", newProxy(t, temporal).address)
	for i := range tr.workers {
		project, link := *tr.Project, newProxy(t, temporal)
		project.Env = slices.Clone(project.Env)
		project.Setenv("EBB_DATABASE_URL", fmt.Sprintf("%s&application_name=worker%d", proxied, i))
		project.Setenv("TEMPORAL_ADDRESS", link.address)
		tr.workers[i] = worker{project: &project, temporal: link}
		tr.startWorker(i)
	}
	return tr
}

// startWorker tries again as a supervisor would, since a cut may meet a worker as it starts.
func (tr *trial) startWorker(i int) {
	w := &tr.workers[i]
	for range 5 {
		w.Process = w.project.Start("worker")
		within(time.Minute, func() bool { return w.Ended() || strings.Contains(w.Output().Stderr, "serving task queue") })
		if !w.Ended() {
			return
		}
	}
	require.FailNow(tr.t, "the worker does not start", w.Output().Stderr)
}

func (tr *trial) note(text string) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.diary = append(tr.diary, fmt.Sprintf("%6.1fs %s", time.Since(tr.began).Seconds(), text))
}

// suffer keeps the jobs and the writers going until so many faults have struck.
func (tr *trial) suffer(deck []fault, faults int) {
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
				_, _ = tr.Pool.Exec(context.Background(), backlogOf(tr.families, round))
			}
		}
	})
	background.Go(func() {
		for pause(ctx, 6*time.Second) {
			tr.command(ctx, restoreAll)
		}
	})

	deck = slices.Clone(deck)
	for n := 0; tr.faults.total() < faults; n++ {
		require.Less(tr.t, n, 5*faults+10, "too few faults find anything to strike")
		if n%len(deck) == 0 {
			tr.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		if n%4 == 0 {
			tr.placeHold(n)
		}
		tr.awaitRemoval()
		f := deck[n%len(deck)]
		tr.note("next: " + f.name)
		// Each fault has dice of its own, so that timing does not change which faults follow.
		f.strike(tr, rand.New(rand.NewPCG(tr.seed, uint64(100+n))), func() {
			tr.note("struck: " + f.name)
			tr.faults.add(f.name, 1)
		})
	}
}

// awaitRemoval spares faults the time in which nothing works anyway.
func (tr *trial) awaitRemoval() {
	const removed = `SELECT coalesce(sum(deleted[1]), 0)::bigint FROM ebb.rule_run`
	before := tr.Int(removed)
	within(25*time.Second, func() bool { return tr.Int(removed) != before })
}

// command follows a job until it or ctx ends. It reports whether this command started the job and
// saw it complete, and whether it saw a report at all.
func (tr *trial) command(ctx context.Context, args []string) (completed, reported bool) {
	process := tr.Start(args...)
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

// placeHold holds a row that a batch is removing at that moment, if it can catch one, and a few
// rows of any table. Whatever is there once ebb hold add has returned must stay.
func (tr *trial) placeHold(n int) {
	gated := []string{"events", "orders"}[tr.random.IntN(2)]
	other := []string{"items", "readings", "jobs", "steps"}[tr.random.IntN(4)]
	offset := tr.random.IntN(30)
	if c, ok := tr.catch(gated, 3*time.Second); ok {
		tr.hold(fmt.Sprint("racing-", n), gated, c.row)
	}
	tr.openGates()
	row := tr.Int(fmt.Sprintf(`SELECT coalesce((SELECT id FROM %s WHERE id > 1000 ORDER BY id OFFSET %d LIMIT 1), 0)`, other, offset))
	tr.hold(fmt.Sprint("plain-", n), other, row)
}

func (tr *trial) hold(name, table string, row int64) {
	where := fmt.Sprintf("id BETWEEN %d AND %d", row, row+2)
	add := tr.Start("hold", "add", name, "--table", table, "--where", where)
	within(time.Minute, func() bool {
		return add.Ended() || tr.Int(`SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ExclusiveLock' AND NOT granted`) > 0
	})
	if !add.Ended() {
		tr.openGates()
	}
	if add.Status() == 0 {
		tr.Exec(fmt.Sprintf(`INSERT INTO trial.held SELECT id FROM %s WHERE %s`, table, where))
		tr.note("held " + table + " " + where)
		tr.work.add("holds", 1)
	}
}
