package campaign

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// runClone restores a dump into another database, and runs an archive rule there on the original's archive.
func runClone(tr *trial, _ *rand.Rand, struck func()) {
	if tr.Int(`SELECT count(*) FROM ebb.segment WHERE state = 'sealed'`) == 0 {
		return // an archive without an owner is anyone's
	}
	dump, err := exec.CommandContext(tr.t.Context(), pgtest.Program(tr.t, "pg_dump"), "--exclude-table-data=trial.*", tr.postgres.URL(tr.Name)).Output()
	if err != nil {
		return // ebb dropped a table under the dump
	}
	db := pgtest.On(tr.t, tr.postgres)
	defer tr.Exec("DROP DATABASE " + db.Name + " WITH (FORCE)")
	load := exec.CommandContext(tr.t.Context(), pgtest.Program(tr.t, "psql"), "-Xq", "-f-", db.URL)
	load.Stdin = bytes.NewReader(dump)
	said, err := load.CombinedOutput()
	require.NoError(tr.t, err, "%s", said)
	// This saves waiting for the copied leases to run out.
	if _, err := db.Pool.Exec(tr.t.Context(), `UPDATE ebb.rule_run SET lease_until = now(), paused = false WHERE status = 'running';
		INSERT INTO orders (id, made) VALUES (0, '2019-01-01Z')`); err != nil {
		return // the table had another name just then
	}

	clone := tr.projectWith("EBB_DATABASE_URL="+db.URL, "EBB_TASK_QUEUE="+db.Name)
	before := db.Int(`SELECT count(*) FROM orders`)
	run := clone.Start("run", "--with-worker", "--rule", "orders")
	status, output := run.Status(), fmt.Sprint(run.Output())
	if db.Int(`SELECT count(*) FROM orders`) != before || status == 0 {
		tr.violation("a clone was not refused", []string{output})
	} else if strings.Contains(output, "--take-over") { // another fault may have stopped it first
		struck()
	}
}

// failOver promotes a standby in mid-run, and takes the archive over while the writers and the other faults go on.
func failOver(tr *trial, random *rand.Rand, struck func()) {
	tr.failovers.Add(1)
	defer tr.failovers.Add(1)
	tr.promote(time.Duration(random.IntN(4)) * 400 * time.Millisecond)
	struck()
	read := tr.Text(`SELECT least(now() - interval '20 seconds', min(read_at)) FROM ebb.segment WHERE state = 'writing'`)
	defer tr.noteDoubtful(read)

	var last outcome
	if !within(3*time.Minute, func() bool {
		last = tr.command(tr.t.Context(), "archive", "reindex", "--take-over", "--json")
		var report struct{ Faults []fileFault }
		if last.status == 0 || json.Unmarshal([]byte(last.Stdout), &report) != nil {
			return last.status == 0
		}
		// A take-over that ends is right to report a file which the campaign has halved, and no run has read back yet.
		return len(report.Faults) > 0 && !slices.ContainsFunc(report.Faults, func(fault fileFault) bool {
			_, damaged := tr.damaged.Load(fault.Path)
			return !damaged
		})
	}) || !within(time.Minute, tr.removeStrays) {
		tr.violation("the take-over does not complete", []string{fmt.Sprint(last)})
	}
}

// noteDoubtful records the units that may differ from a copy which the old primary made. Nothing can tell whether
// that copy is older than the live unit, or all that is left of a lost commit, so a take-over must keep it.
func (tr *trial) noteDoubtful(read string) {
	tr.Exec(`INSERT INTO trial.doubtful
		SELECT unit FROM trial.changes WHERE at > $1::text::timestamptz AND unit IS NOT NULL UNION
		SELECT coalesce(parent, id) FROM trial.record WHERE tab IN (SELECT tab FROM trial.changes WHERE at > $1::text::timestamptz AND unit IS NULL)`, read)
}

// promote lets the primary commit for a while what the standby never gets.
// The application waits meanwhile, so the record loses nothing that the archive may have.
func (tr *trial) promote(lag time.Duration) {
	standby, err := tr.postgres.StartStandby(tr.t.Context())
	require.NoError(tr.t, err)
	tr.t.Cleanup(func() { require.NoError(tr.t, standby.Stop()) })
	primary, survivor := tr.At(tr.postgres), tr.At(standby)

	tr.application.Lock()
	defer tr.application.Unlock()
	survivor.WaitFor(`SELECT pg_last_wal_replay_lsn() >= $1::text::pg_lsn`, primary.Text(`SELECT pg_current_wal_flush_lsn()`))
	survivor.Exec(`SELECT pg_promote()`)
	time.Sleep(lag)
	require.NoError(tr.t, tr.postgres.Stop())
	tr.postgres = standby
	tr.primary.Store(new(hostOf(tr.t, survivor.URL)))
	tr.pool.Reset()
}

// removeStrays does what ebb archive verify asks for, with the data files of uploads whose record was lost.
func (tr *trial) removeStrays() bool {
	faults, ok := tr.faultsInFiles(tr.t.Context())
	for _, fault := range faults {
		if fault.Kind == "stray" && tr.storage.remove(fault.Path) == nil {
			tr.note("removed the stray " + fault.Path)
			tr.work.Add("remedy: a stray removed after a failover", 1)
		}
	}
	return ok
}

// failedOverSince reports whether what a command did or saw may have been among lost commits.
func (tr *trial) failedOverSince(failovers int64) bool {
	return failovers%2 == 1 || tr.failovers.Load() != failovers
}

func (tr *trial) awaitTakeOver() (failovers int64) {
	for failovers = tr.failovers.Load(); failovers%2 == 1; failovers = tr.failovers.Load() {
		time.Sleep(pollEvery)
	}
	return failovers
}
