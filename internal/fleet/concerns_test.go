package fleet

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops/doctor"
	"github.com/ebb/ebb/internal/ops/recorded"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/internal/testkit/archivetest"
)

func TestAWatcherNeedsNoRightToWriteAndSeesTheBrakeUntilItIsAnswered(t *testing.T) {
	t.Parallel()
	s, _ := recordedSite(t)
	_, url := s.Role("GRANT pg_read_all_data TO %s")
	db := databaseAt(t, url, s.Path("ebb.yaml"))
	require.Equal(t, "ok", headline(db.Read(t.Context(), Count(nil))))

	s.Exec("INSERT INTO events SELECT n, '2020-01-01Z' FROM generate_series(1, 200000) n; ANALYZE events")
	reading := db.Read(t.Context(), Count(nil))
	require.Equal(t, "trouble: the brake holds rule events: ebb approve events", headline(reading))

	require.NoError(t, recorded.SaveStatus(t.Context(), ledger.New(s.Pool), status.Question{Policy: s.Policy}, *reading.Status))
	s.Policy = reading.Policy
	s.Approve("events", 300000)
	require.Equal(t, "trouble: rule events is behind: ebb run", headline(db.Read(t.Context(), nil)))
	s.Exec("TRUNCATE events")
	s.Run()
	require.Equal(t, "ok", headline(db.Read(t.Context(), nil)))
}

func TestWhatNobodyHasCheckedIsNotOK(t *testing.T) {
	t.Parallel()
	s, db := recordedSite(t)
	book := ledger.New(s.Pool)
	slow := db.Read(t.Context(), nil)
	slow.uncounted = errSlowCount
	slow.findConcerns(nil)
	require.Regexp(t, "^unknown: the figures are only the last recording's", headline(slow))

	s.Hold("case", "events", "id = 7")
	require.Equal(t, "unknown: 1 hold has not been checked: ebb hold list", headline(db.Read(t.Context(), nil)))
	require.Equal(t, "ok", headline(db.Read(t.Context(), Count(nil))))
	finding := doctor.Finding{Check: "schedule", Severity: doctor.Advice, Subject: "schedule nightly", Summary: "it starts no runs"}
	require.NoError(t, recorded.SaveFindings(t.Context(), book, "ebb", doctor.Report{Findings: []doctor.Finding{finding}}))
	require.Equal(t, "ok", headline(db.Read(t.Context(), nil)))
	finding.Severity = doctor.Problem
	require.NoError(t, recorded.SaveFindings(t.Context(), book, "ebb", doctor.Report{Findings: []doctor.Finding{finding}}))
	require.Equal(t, "trouble: schedule nightly: it starts no runs: ebb doctor", headline(db.Read(t.Context(), nil)))

	s.Exec("UPDATE ebb.run SET task_queue = 'ebb'")
	db.TaskQueue = "misspelt"
	require.Regexp(t, `^unknown: no run is of the task queue "misspelt"`, headline(db.Read(t.Context(), Count(nil))))
}

func TestAnotherDatabasesArchiveIsTrouble(t *testing.T) {
	t.Parallel()
	const table, text = "CREATE TABLE events AS SELECT 1 AS id, timestamptz '2020-01-01Z' AS at",
		"archive: {url: archive}\nrules: [{name: events, table: events, age: at, keep: 30d, action: archive}]"
	own, other := archivetest.New(t, table, text), archivetest.New(t, table, text)
	own.Run()
	other.Run()
	file := write(t, own.Path("ebb.yaml"), text)
	require.Equal(t, "ok", headline(databaseAt(t, own.URL, file).Read(t.Context(), Count(new(time.Hour)))))
	reading := databaseAt(t, other.URL, file).Read(t.Context(), Count(nil))
	require.Equal(t, "trouble: rule events cannot run: ebb doctor", headline(reading))
	require.Contains(t, reading.Concerns[0].Detail, "belongs to another database")
	require.True(t, reading.Status.Behind)
}
