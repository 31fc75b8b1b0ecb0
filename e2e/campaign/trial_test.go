package campaign

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/local"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// stallLimit outlasts a heartbeat's timeout and a lease.
const stallLimit = 25 * time.Second

// trial is one seed's servers, workers and tables.
type trial struct {
	*ebbtest.Project
	t        *testing.T
	seed     uint64
	families []family

	postgres *local.Postgres
	// primary is its address.
	primary atomic.Pointer[string]
	// failovers is odd from a failover's start to the end of its take-over.
	failovers atomic.Int64
	pool      *pgxpool.Pool
	// application, while locked, holds up the trial's own statements.
	application sync.RWMutex
	temporal    atomic.Pointer[temporalServer]
	// cluster is nil unless it takes the place of the development server.
	cluster *cluster
	// database carries all of ebb's connections to PostgreSQL.
	database *proxy
	workers  []worker
	// subscriber is nil unless the seed asks for one.
	subscriber *subscriber

	archiveURL string
	storage    storage
	// bucket is nil where the archive is a folder.
	bucket *bucket
	// damaged has the names of the files that a fault has cut short or put there.
	damaged sync.Map

	// commands runs this build's commands, and earlier those of the released binary for as long as released is true.
	commands, earlier *ebbtest.Project
	released          atomic.Bool

	// striking ends when enough faults have struck.
	striking context.Context
	// batches counts the transactions that have come as far as the fence.
	batches atomic.Int64
	gates   [4]sync.Mutex
	// These belong to the lane that edits the policy. Of the rules in remembered, the brake has last seen an ordinary night.
	keepDays        int
	terms, conflict string
	remembered      []string
	// These belong to the lane that places holds.
	holds   int
	passing []passingHold
	// reshapes has the last command that compacted or converted each table.
	reshapes map[string][]string

	// met counts the faults by the commands that were at work.
	faults, groups, met, work ebbtest.Tally
	began                     time.Time
	mu                        sync.Mutex
	following                 map[*ebbtest.Process]string
	diary                     []string
}

type worker struct {
	*ebbtest.Process
	project  *ebbtest.Project
	temporal *proxy
}

func newTrial(t *testing.T, seed uint64) *trial {
	tr := &trial{t: t, seed: seed, families: familiesOf(seed), striking: t.Context(), keepDays: 30, terms: rightTerms,
		reshapes: map[string][]string{}, following: map[*ebbtest.Process]string{}, began: time.Now()}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("what happened:\n%s", strings.Join(tr.diary, "\n"))
		}
	})
	// An immediate stop leaves the kernel's cache alone, so no commit is lost although fsync is off.
	tr.postgres = pgtest.Server(t, map[string]string{"shared_buffers": "32MB", "random_page_cost": "1.1"})
	tr.Project = ebbtest.On(t, pgtest.On(t, tr.postgres), schemaOf(tr.families, seed), "")
	tr.archiveURL, tr.storage = "archive", folder{tr.Project}
	if seed%4 >= 2 {
		tr.archiveURL = tr.openBucket()
	}
	tr.Setenv(ebbtest.LockRetryLimit, "15s")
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
	tr.connect()
	tr.database = newProxy(t, func() string { return *tr.primary.Load() })
	proxied := "EBB_DATABASE_URL=" + strings.Replace(tr.URL, direct, tr.database.address, 1)
	temporal := func() string { return tr.temporal.Load().address }
	tr.Env = append(tr.Env, proxied, "TEMPORAL_ADDRESS="+newProxy(t, temporal).address)
	tr.commands, tr.earlier = tr.projectWith(), tr.projectWith()
	tr.earlier.Program = os.Getenv("EBB_CAMPAIGN_RELEASE")
	tr.released.Store(tr.earlier.Program != "")

	tr.subscriber = tr.newSubscriber()
	tr.writePolicy()
	tr.addBacklogs(tr.families, 0)
	tr.current().Ebb(0, "migrate")
	tr.Exec(gatesSQL + raiseSQL + "ANALYZE")
	if tr.subscriber != nil {
		tr.subscribe()
	}
	for _, table := range []string{"orders", "logins", "deployments"} {
		require.True(t, tr.holdDue(tr.familyOf(table), table, int(seed%30)), "no hold on %s", table)
	}
	tr.passing = nil
	for i := range tr.workers {
		link := newProxy(t, temporal)
		tr.workers[i] = worker{temporal: link, project: tr.projectWith(fmt.Sprintf("%s&application_name=worker%d", proxied, i), "TEMPORAL_ADDRESS="+link.address)}
		tr.workers[i].project.Program = tr.earlier.Program
		tr.startWorker(i)
	}
	return tr
}

func (tr *trial) setting() string {
	text := "a folder"
	if tr.bucket != nil {
		text = "S3"
	}
	if tr.subscriber != nil {
		text += ", beside a subscriber"
	}
	return text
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
		return tr.earlier
	}
	return tr.commands
}

func (tr *trial) startWorker(i int) {
	tr.workers[i].Process = tr.startUntil(tr.workers[i].project, "serving task queue", "worker")
}

// startUntil repeats a command until it gets as far as these words, since a fault may meet it as it starts.
func (tr *trial) startUntil(project *ebbtest.Project, words string, args ...string) (process *ebbtest.Process) {
	said := func() bool { return strings.Contains(process.Output().Stderr, words) }
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(300 * time.Millisecond) {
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
