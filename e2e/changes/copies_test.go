package changes

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

const (
	clonesRefused = "clones refused"
	takeOvers     = "failovers that needed a take-over"
	takeOverFlag  = "--take-over"
)

// clone restores a dump elsewhere, and runs it first, on the original's archive and with a period that most of it has passed.
func (tr *trial) clone() {
	before := tr.archiveSums()
	if len(tr.archived) == 0 {
		return // an archive without an owner is anyone's
	}
	db := pgtest.On(tr.t, tr.server)
	if tr.chance(50) {
		db = pgtest.New(tr.t)
	}
	tr.log("--- a clone runs first")
	dump, err := exec.CommandContext(tr.t.Context(), pgtest.Program(tr.t, "pg_dump"), tr.URL).Output()
	require.NoError(tr.t, err)
	load := exec.CommandContext(tr.t.Context(), pgtest.Program(tr.t, "psql"), "-Xq1", "-vON_ERROR_STOP=1", "-f-", db.URL)
	load.Stdin = bytes.NewReader(dump)
	said, err := load.CombinedOutput()
	require.NoError(tr.t, err, "%s", said)

	tr.pace = "{}"
	tr.writePolicy()
	short := fmt.Sprintf("url: %q, keep: 250d, grace: 0", tr.Path("archive"))
	run := ebbtest.On(tr.t, db, "", strings.Replace(tr.policy, "url: ./archive", short, 1)).StartRun("--keep-going")
	tr.log("the clone exits %d: %+v", run.Status(), run.Output())

	c, after := complaints{}, tr.archiveSums()
	if !maps.Equal(before, after) {
		c.add("a clone changed the original's archive", "%d files before, %d after", len(before), len(after))
	}
	left := tr.presentIn(db)
	for r, v := range tr.verdicts() {
		if v.archived && r.parent == nil && !left[r.id] {
			c.add("a clone removed rows that it could not archive", "%s", r)
		}
	}
	if asksForTakeOver(run) {
		tr.seen.Add(clonesRefused, 1)
	} else if slices.ContainsFunc(tr.running(), func(r *rule) bool { return r.archives }) {
		c.add("a clone was not told that the archive is another's", "%+v", run.Output())
	}
	tr.complain(c)
}

func asksForTakeOver(run *ebbtest.Process) bool {
	return run.Status() != 0 && strings.Contains(run.Output().Stdout+run.Output().Stderr, takeOverFlag)
}

func (tr *trial) archiveSums() map[string][sha256.Size]byte {
	sums := map[string][sha256.Size]byte{}
	for _, name := range tr.ArchiveFiles() {
		data, err := os.ReadFile(tr.Path("archive", name))
		require.NoError(tr.t, err)
		sums[name] = sha256.Sum256(data)
	}
	return sums
}

// failOver is a night that the primary finishes and its standby does not: the standby stops
// following before the run or in the middle of it, and then takes the primary's place.
func (tr *trial) failOver() *night {
	standby, err := tr.server.StartStandby(tr.t.Context())
	require.NoError(tr.t, err)
	tr.t.Cleanup(func() { require.NoError(tr.t, standby.Stop()) })
	survivor := tr.At(standby)
	n := &night{before: tr.verdicts(), causes: map[*rule][]string{}}

	midRun, due := tr.chance(65), tr.dueForArchive(n)
	if midRun {
		tr.pace = "{workers: 1, batch_rows: 25, rows_per_second: 200}"
	} else {
		survivor.Exec("SELECT pg_promote()")
	}
	tr.writePolicy()
	lost := tr.StartRun("--keep-going")
	if midRun {
		await(func() bool {
			left := tr.present()
			return lost.Ended() || slices.ContainsFunc(due, func(r *row) bool { return !left[r.id] })
		})
		survivor.Exec("SELECT pg_promote()")
	}
	tr.log("--- the standby falls behind (in mid-run: %t), and the primary's run exits %d", midRun, lost.Status())
	require.Zero(tr.t, lost.Status(), "%+v", lost.Output())
	tr.Pool.Reset()
	require.NoError(tr.t, tr.server.Stop())
	tr.server, tr.DB, tr.pace = standby, survivor, "{}"
	tr.Setenv("EBB_DATABASE_URL", survivor.URL)
	tr.writePolicy()

	run := tr.StartRun("--keep-going")
	if asksForTakeOver(run) {
		tr.seen.Add(takeOvers, 1)
		tr.command("archive", "reindex", takeOverFlag)
		// Rows that came back and now stay must leave the files.
		n.atChange, n.secretsAtChange, tr.midRun = tr.present(), tr.secrets(), true
		if len(due) > 0 {
			tr.addHold(pick(tr, due...).table)
		}
		tr.midRun = false
		run = tr.StartRun("--keep-going")
	}
	n.after, n.exit = tr.verdicts(), run.Status()
	n.report, n.atEnd = ebbtest.Decode[job.Report](tr.t, run.Output()), tr.present()
	tr.logReport(n)
	return n
}

func (tr *trial) dueForArchive(n *night) []*row {
	return slices.DeleteFunc(slices.Clone(tr.rows), func(r *row) bool { return !n.before[r].archived || r.parent != nil })
}
