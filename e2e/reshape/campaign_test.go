package reshape_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// step is a write to the ledger, in whose transaction a job can be killed.
type step struct {
	table, when string
}

// At the last step of each, the new table is in place.
var (
	switchSteps = []step{
		{"ebb.rule_run", `NEW.step = 'switch: copy'`}, {"ebb.rule_run", `NEW.step ~ 'copy of.*, [3-9].%'`},
		{"ebb.rule_run", `NEW.step = 'switch: compare'`}, {"ebb.rule_run", `NEW.step = 'switch: swap'`},
		{"ebb.rule_run", `NEW.step = 'switch: drop'`}, {"ebb.rule_run", `NEW.step = '' AND OLD.step = 'switch: drop'`},
	}
	partitionSteps = []step{
		{"ebb.rule_run", `NEW.step = 'partition: adding a check'`}, {"ebb.rule_run", `NEW.step = 'partition: validating the check'`},
		{"ebb.undo", `NEW.detail->>'Vouched' = 'true'`}, {"ebb.rule_run", `NEW.step = 'partition: swapping'`},
		{"ebb.reshape", `NEW.swapped`}, {"ebb.rule_run", `NEW.step = 'partition: validating the keys'`},
	}
)

type trial struct {
	*ebbtest.Project
	*shape
	t          *testing.T
	random     *rand.Rand
	subscriber *pgtest.DB
}

// TestReshapes compacts, switches and partitions a table, as a role that only owns it, under writers and a subscriber.
// Each job is cancelled at one step, and then killed at others. Seed 1 has every kind of dependent.
func TestReshapes(t *testing.T) {
	t.Parallel()
	first, last := ebbtest.Seeds(t, "EBB_RESHAPE_SEEDS")
	kills := ebbtest.Setting(t, "EBB_RESHAPE_KILLS", 1)
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			tr, url := newTrial(t, seed)
			writers := tr.connectWriters(url)
			partition := []string{"partition", tr.name, "--by", "id", "--every", "50", "--ahead", "1"}
			if tr.byTime {
				partition = []string{"partition", tr.name, "--by", "at", "--every", "1d", "--widen-key"}
			}
			for _, job := range []struct {
				args  []string
				steps []step
			}{{[]string{"compact", tr.name}, switchSteps}, {[]string{"run"}, switchSteps}, {partition, partitionSteps}} {
				args := append(job.args, "--with-worker")
				before, oid := tr.SchemaDump(), tr.Text(`SELECT $1::text::regclass::oid`, tr.name)
				writers.start()
				tr.killAt(args, job.steps[tr.random.IntN(len(job.steps)-1)])
				tr.Ebb(0, "cancel")
				require.Equal(t, before, tr.SchemaDump(), "after a cancel of %s", args)
				// The cancelled workflow would hold the next one up until its worker is missed.
				tr.Setenv("EBB_TASK_QUEUE", tr.Queue+args[0])
				for _, i := range slices.Sorted(slices.Values(tr.random.Perm(len(job.steps))[:min(kills, len(job.steps))])) {
					tr.killAt(args, job.steps[i])
				}
				said := tr.Ebb(0, args...)
				writers.stop()
				require.NotEqual(t, oid, tr.Text(`SELECT $1::text::regclass::oid`, tr.name), said)
				if args[0] == "run" {
					tr.expire()
				}
				if args[0] != "partition" {
					require.Equal(t, before, tr.SchemaDump(), "after %s", args)
				}
				tr.judge()
			}
			if !tr.byTime {
				require.Greater(t, tr.Int(`SELECT count(DISTINCT tableoid) FROM `+tr.name), int64(1), "the writers have left the first partition")
			}
		})
	}
}

// newTrial has a server of its own, since a new slot waits for every open transaction of its server.
func newTrial(t *testing.T, seed int) (tr *trial, ownerURL string) {
	server := pgtest.Server(t, map[string]string{"wal_retrieve_retry_interval": "20ms"})
	db := pgtest.On(t, server)
	tr = &trial{t: t, random: rand.New(rand.NewPCG(uint64(seed), 29)), subscriber: pgtest.On(t, server)}
	reader, _ := db.Role()
	_, ownerURL = db.Role("GRANT CREATE ON DATABASE "+db.Name+" TO %s", "GRANT CREATE ON SCHEMA public TO %s")
	tr.shape = newShape(tr.random, seed == 1, reader, db.Int(`SELECT current_setting('server_version_num')::int`))
	t.Logf("%s by time %t, with %q", tr.name, tr.byTime, tr.features)
	owner, err := pgx.Connect(t.Context(), ownerURL)
	require.NoError(t, err)
	defer func() { _ = owner.Close(t.Context()) }()
	_, err = owner.Exec(t.Context(), strings.Join(tr.sql, ";\n"))
	require.NoError(t, err)
	tr.Project = ebbtest.On(t, db, "", fmt.Sprintf(`
pace: {batch_rows: 200}
rules: [{name: items, table: %s, age: at, keep: 30d, action: delete, switch: {above: 2%%, published: allow}}]`, postgres.Literal(tr.name)))
	tr.Setenv("EBB_DATABASE_URL", ownerURL)
	tr.Ebb(0, "migrate")

	tr.subscriber.Exec(`CREATE TABLE marker (id int PRIMARY KEY);
		CREATE TABLE ` + tr.name + ` (id bigint PRIMARY KEY, at timestamptz, n int, kind varchar(9), owner int, stamps int)`)
	// Within one server, CREATE SUBSCRIPTION would wait for itself if it made the slot.
	db.Exec(`SELECT pg_create_logical_replication_slot('feed', 'pgoutput')`)
	tr.subscriber.Exec(`CREATE SUBSCRIPTION feed CONNECTION ` + postgres.Literal(db.URL) + ` PUBLICATION feed WITH (create_slot = false)`)
	tr.subscriber.WaitFor(`SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel`)
	return tr, ownerURL
}

func (tr *trial) killAt(args []string, at step) {
	tr.t.Logf("kill %s where %s", args[0], at.when)
	gate := tr.Gate("UPDATE", at.table, at.when)
	process := tr.Start(args...)
	for ; !gate.Reached(); time.Sleep(10 * time.Millisecond) {
		if process.Ended() {
			require.FailNow(tr.t, "the job ended before its kill", "%v", process.Output())
		}
	}
	process.Kill()
	gate.Open()
}

// expire takes out of the shadow, and out of the subscriber, what the rule should have removed.
func (tr *trial) expire() {
	tr.Run(0) // for the rows that were busy
	expired := `at < now() - interval '30 days'`
	if tr.referred {
		expired += ` AND id NOT IN (SELECT item FROM notes)`
	}
	gone := tr.Texts(`DELETE FROM shadow WHERE ` + expired + ` RETURNING id`)
	require.Greater(tr.t, len(gone), oldRows/10)
	tr.awaitSubscriber()
	tr.subscriber.Exec(`DELETE FROM `+tr.name+` WHERE id <= $1 AND id <> ALL($2::text[]::bigint[])`, oldRows, tr.Texts(`SELECT id FROM shadow`))
}

func (tr *trial) awaitSubscriber() {
	tr.subscriber.WaitFor(`SELECT true FROM marker WHERE id = $1`, tr.Int(`INSERT INTO marker DEFAULT VALUES RETURNING id`))
}

func (tr *trial) judge() {
	const rows = `SELECT concat_ws(' ', id, extract(epoch FROM at), n) FROM `
	require.Equal(tr.t, tr.Sorted(rows+"shadow"), tr.Sorted(rows+tr.name))
	published := "shadow"
	if tr.filtered {
		published += " WHERE id % 5 <> 0"
	}
	tr.awaitSubscriber()
	require.Equal(tr.t, tr.Sorted(rows+published), tr.subscriber.Sorted(rows+tr.name), "on the subscriber")
	for _, check := range tr.checks {
		require.Equal(tr.t, "t", tr.Text(check), check)
	}
	for _, statement := range tr.refused {
		_, err := tr.Pool.Exec(tr.t.Context(), statement)
		require.Regexp(tr.t, `^(23|44)`, postgres.Code(err), statement)
	}
	require.Zero(tr.t, tr.Int(scaffolding))
}
