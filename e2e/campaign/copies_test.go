package campaign

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path"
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
	dump, err := exec.CommandContext(tr.t.Context(), pgtest.Program(tr.t, "pg_dump"), "--exclude-table-data=trial.record", tr.URL).Output()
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
	db.Exec(`UPDATE ebb.rule_run SET lease_until = now() WHERE status = 'running';
		INSERT INTO orders (made) VALUES ('2019-01-01Z')`)

	clone := tr.projectWith("EBB_DATABASE_URL="+db.URL, "EBB_TASK_QUEUE="+db.Name)
	before := db.Int(`SELECT count(*) FROM orders`)
	run := clone.Start("run", "--with-worker", "--rule", "orders")
	status, output := run.Status(), fmt.Sprint(run.Output())
	struck()
	if db.Int(`SELECT count(*) FROM orders`) != before || status == 0 || !strings.Contains(output, "--take-over") {
		tr.violation("a clone was not refused", []string{output})
	}
}

// failOver promotes a standby in mid-run. Most times the primary first commits removals that the standby never gets.
// The application waits meanwhile, so the record loses nothing that the archive may have.
func failOver(tr *trial, random *rand.Rand, struck func()) {
	standby, err := tr.postgres.StartStandby(tr.t.Context())
	require.NoError(tr.t, err)
	tr.t.Cleanup(func() { require.NoError(tr.t, standby.Stop()) })
	survivor := tr.At(standby)

	tr.application.Lock()
	defer tr.application.Unlock()
	paused := time.Now()
	survivor.WaitFor(`SELECT pg_last_wal_replay_lsn() >= $1::text::pg_lsn`, tr.Text(`SELECT pg_current_wal_flush_lsn()`))
	survivor.Exec(`SELECT pg_promote()`)
	for range random.IntN(4) {
		tr.awaitRemoval(2 * time.Second)
	}
	tr.Pool.Reset()
	require.NoError(tr.t, tr.postgres.Stop())
	tr.postgres, tr.DB = standby, survivor
	tr.primary.Store(new(hostOf(tr.t, survivor.URL)))
	struck()

	tr.removeOutdated(paused)
	if !within(time.Minute, func() bool {
		// A take-over that ends is right to report a file which the campaign has halved, and no run has read back yet.
		unproved := tr.Int(`SELECT count(*) FROM ebb.segment WHERE state = 'written' AND files && $1::text[]`, tr.halved) > 0
		completed, reported := tr.command(tr.t.Context(), []string{"archive", "reindex", "--take-over"})
		return completed || reported && unproved
	}) {
		tr.violation("the take-over does not complete", nil)
	}
	tr.removeStrays()
}

// removeOutdated removes the manifests that the standby knows nothing of, and whose units the application may have
// changed since they were read. None of their rows has left the standby, but a take-over could not prove that and would keep them.
func (tr *trial) removeOutdated(paused time.Time) {
	known := tr.Texts(`SELECT files[1] FROM ebb.segment WHERE state <> 'writing'`)
	for _, file := range tr.storage.list() {
		if !strings.HasPrefix(file, "_manifests/") || slices.Contains(known, file) {
			continue
		}
		var manifest struct {
			Sealed bool
			ReadAt time.Time `json:"read_at"`
		}
		data, err := tr.storage.read(file)
		if err == nil && json.Unmarshal(data, &manifest) == nil && !manifest.Sealed && manifest.ReadAt.Before(paused) && tr.storage.remove(file) == nil {
			tr.note("removed the outdated " + file)
			tr.work.Add("outdated segments removed after a failover", 1)
		}
	}
}

// removeStrays removes the data files of uploads whose record was lost. The design lists them among its limits.
func (tr *trial) removeStrays() {
	files := tr.storage.list()
	recorded := tr.Texts(`SELECT unnest(files) FROM ebb.segment`)
	for _, file := range files {
		segment, isData := strings.CutSuffix(path.Base(file), ".parquet")
		described := func(name string) bool { return path.Base(name) == segment+".json" }
		if isData && !slices.Contains(recorded, file) && !slices.ContainsFunc(files, described) && tr.storage.remove(file) == nil {
			tr.note("removed the stray " + file)
			tr.work.Add("strays removed after a failover", 1)
		}
	}
}
