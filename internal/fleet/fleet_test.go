package fleet

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops/recorded"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func write(t *testing.T, path, text string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o750))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestPathsCountFromTheirOwnFileAndVariablesAreEachDatabasesOwn(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/etc/shards/ebb.yaml", "archive: {url: 'archives/${SHARD}'}\nrules: [{name: r, table: t, age: at, keep: 1d, action: archive}]")
	write(t, dir+"/etc/fleet.yaml", "\ufeffdatabases:\r\n"+
		"  a: {policy: shards/ebb.yaml, database_env: A_URL, env: {SHARD: a}}\r\n"+
		"  b: {policy: shards/ebb.yaml, database_env: B_URL}\r\n")
	t.Chdir(dir)
	t.Setenv("SHARD", "the shell's")
	t.Setenv("EBB_KEY", strings.Repeat("k", 32))
	fleet, err := Load("etc/fleet.yaml")
	require.NoError(t, err)
	t.Chdir("/")
	p, err := fleet[0].Policy()
	require.NoError(t, err)
	require.Equal(t, dir+"/etc/shards/archives/a", p.Archive.URL)
	_, err = fleet[1].Policy()
	require.ErrorContains(t, err, "set it in this database's env", "a database took the process's variable")
	_, err = fleet[0].Key()
	require.ErrorContains(t, err, "no key_env")
	_, err = fleet[0].Pool(t.Context())
	require.ErrorContains(t, err, "A_URL is not set")
}

func TestMistakesInTheFileAreNamedAndNoSecretIsRepeated(t *testing.T) {
	t.Parallel()
	for text, why := range map[string]string{
		"rules: []":                                                                        "this is a policy",
		"temporal_ui: http://127.0.0.1:1":                                                  "has no databases",
		"databases: {}":                                                                    "databases is empty",
		"databases: {a/b: {}}":                                                             "cannot name a database",
		"databases: {a: {policy: p}}":                                                      "has no database_env",
		"databases: {a: {database_env: A}}":                                                "has no policy",
		"databases: {a: {polcy: p}}":                                                       `did you mean "policy"`,
		"databases: {a: {policy: ~/p}}":                                                    "does not expand",
		"databases: {a: {database_env: $A}}":                                               "with no $",
		"databases: {a: {env: {EBB_KEY: hunter2}}}":                                        "cannot be set for one database",
		"databases: {a: {env: {AWS_PROFILE: a}}}":                                          "cannot be set for one database",
		"databases: {a: {database_env: 'postgres://u:hunter2@h/d'}}":                       "name of an environment variable",
		"databases: {a: {key_env: hunter2" + strings.Repeat("ab", 20) + "}}":               "name of an environment variable",
		"databases: {a: {temporal_ui: 'javascript:alert(1)'}}":                             "not the address",
		"databases: {a: {policy: p, database_env: A}, b: {policy: q, database_env: A}}":    "same database_env and task_queue as a",
		"databases:\n  a: {policy: p, database_env: A}\n  a: {policy: q, database_env: B}": "twice",
	} {
		_, err := Load(write(t, filepath.Join(t.TempDir(), "fleet.yaml"), text))
		require.ErrorContains(t, err, why, text)
		require.Regexp(t, `fleet.yaml:\d: `, err.Error())
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func FuzzFleet(f *testing.F) {
	f.Add("temporal_ui: https://t.example.com\ndatabases:\n  a: {policy: a/ebb.yaml, database_env: A, task_queue: q, key_env: K, env: {SHARD: 07}}\n  b: {policy: b, database_env: B}")
	f.Fuzz(func(t *testing.T, text string) {
		fleet, err := parse("fleet.yaml", []byte(text))
		if err != nil {
			require.IsType(t, &policy.Error{}, policy.InFile("fleet.yaml", err))
			return
		}
		require.NotEmpty(t, fleet)
		for _, db := range fleet {
			require.Equal(t, db.Name, url.PathEscape(db.Name))
			require.True(t, filepath.IsAbs(db.PolicyFile))
			require.Regexp(t, `^\w+$`, db.urlVariable)
		}
	})
}

func TestACommandReachesTheShellUnchanged(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/ebb", []byte("#!/bin/sh\nprintf '%s\\0' \"$EBB_DATABASE_URL\" \"$SHARD\" \"$@\""), 0o700))
	db := &Database{PolicyFile: "/a b/ebb.yaml", TaskQueue: "q", urlVariable: "SHOP_URL", variables: map[string]string{"SHARD": "~ $x"}}
	run := func(c Command, url string) ([]string, error) {
		shell := exec.Command("bash", "-c", c.String())
		shell.Dir, shell.Env = dir, []string{"PATH=" + dir, "SHOP_URL=" + url, "EBB_DATABASE_URL=another"}
		out, err := shell.Output()
		return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"), err
	}
	words := []string{"id=42", "", "it's", "$(echo x)`echo y`", "a b;c", "*", "~", "{a,b}", "#", "=x", `\`, "!!", "line\r\nbreak'\\1", "\x1b[2J", "\xff", "é\u202e"}
	command := db.Command(words...)
	require.NotContains(t, command.String(), "\n")
	seen, err := run(command, "postgres://u:p w@h/d")
	require.NoError(t, err)
	require.Equal(t, append(append([]string{"postgres://u:p w@h/d", "~ $x"}, words...), "--policy", "/a b/ebb.yaml", "--task-queue", "q"), seen)
	_, err = run(command, "")
	require.Error(t, err, "with no URL, ebb would take another database")
	seen, _ = run(db.commandOn("-odd", "approve"), "u")
	require.Equal(t, []string{"--policy", "/a b/ebb.yaml", "--task-queue", "q", "approve", "--", "-odd"}, seen[2:])
}

const eventsPolicy = "rules: [{name: events, table: events, age: at, keep: 30d, action: delete}]"

func databaseAt(t *testing.T, url, policyFile string) *Database {
	db := &Database{Name: "db", PolicyFile: policyFile, TaskQueue: "ebb", Timeout: time.Minute, urlVariable: "URL_" + rand.Text()}
	require.NoError(t, os.Setenv(db.urlVariable, url))
	t.Cleanup(Fleet{db}.Close)
	return db
}

// recordedSite has been run, and a worker has recorded that it keeps up.
func recordedSite(t *testing.T) (*archivetest.Site, *Database) {
	s := archivetest.New(t, "CREATE TABLE events AS SELECT 1 AS id, timestamptz '2020-01-01Z' AS at", eventsPolicy)
	db := databaseAt(t, s.URL, write(t, s.Path("ebb.yaml"), eventsPolicy))
	s.Run()
	book := ledger.New(s.Pool)
	require.NoError(t, book.Use(t.Context(), "ebb", s.Policy))
	require.NoError(t, recorded.SaveStatus(t.Context(), book, status.Question{Policy: s.Policy}, *db.Read(t.Context(), Count(nil)).Status))
	return s, db
}

func headline(r Reading) string {
	if len(r.Concerns) == 0 {
		return string(r.Health)
	}
	return fmt.Sprintf("%s: %s: %s", r.Health, r.Concerns[0].Title, r.Concerns[0].Command.Words)
}

func TestWhatHappensAfterARecordingIsNotHiddenByIt(t *testing.T) {
	t.Parallel()
	s, db := recordedSite(t)
	const request = "INSERT INTO ebb.request (subject, requested_by, problem, requested_at, marked_at, not_before) VALUES ('person', 'app', "
	const laterRun = "INSERT INTO ebb.run (id, job, workflow_id, execution, started_by, policy_hash, as_of, started_at, status, ended_at) OVERRIDING SYSTEM VALUE " +
		"VALUES (2, 'Housekeeping', '', '2', 'cron', '', now(), now() - interval '1 hour', "
	for sql, wanted := range map[string]string{
		"": "ok",
		"UPDATE ebb.observation SET at = now() - interval '31 min'":                  "unknown: the last recording is 31min",
		"UPDATE ebb.observation SET task_queue = 'other'":                            "unknown: nothing is recorded yet: ebb worker",
		laterRun + "'failed', now())":                                                "trouble: run 2 failed: ebb runs 2",
		laterRun + "'unfinished', now())":                                            "unknown: run 2 ended unfinished after the last recording",
		laterRun + "'running', NULL)":                                                "trouble: run 2 has stalled",
		request + "'no key', now(), NULL, NULL)":                                     "trouble: 1 request to erase cannot go on: ebb erasures",
		request + "'', now() - interval '1 hour', NULL, NULL)":                       "trouble: 1 request to erase waits for a worker",
		request + "'', now() - interval '22 days', now(), NULL)":                     "trouble: an erasure is overdue",
		request + "'', now() - interval '22 days', now(), now() + interval '1 day')": "ok",
	} {
		s.Exec("DELETE FROM ebb.request; DELETE FROM ebb.run WHERE id > 1; UPDATE ebb.observation SET at = now() - interval '1 min', task_queue = 'ebb';" + sql)
		require.Regexp(t, "^"+wanted, headline(db.Read(t.Context(), nil)), sql)
	}
	s.Exec("DELETE FROM ebb.request; DELETE FROM ebb.run WHERE id > 1; UPDATE ebb.observation SET at = now(), task_queue = 'ebb'")
	write(t, db.PolicyFile, strings.Replace(eventsPolicy, "30d", "31d", 1))
	require.Regexp(t, "^unknown: the figures are of another policy", headline(db.Read(t.Context(), nil)))
	write(t, db.PolicyFile, "rules: [")
	require.Regexp(t, "^trouble: the policy cannot be read", headline(db.Read(t.Context(), nil)))
}

func TestACountSeesThePresentAndASlowOneFallsBackOnTheRecording(t *testing.T) {
	t.Parallel()
	s, db := recordedSite(t)
	s.Hold("case", "events", "id = 7")
	s.Exec("ALTER TABLE events RENAME id TO number")
	require.Equal(t, "trouble: hold case is broken: ebb hold list", headline(db.Read(t.Context(), Count(nil))))

	reading := db.Read(t.Context(), nil)
	db.Timeout = time.Millisecond
	reading.count(t.Context(), func(context.Context, *pgxpool.Pool, *Database, *policy.Policy) (status.Status, error) {
		<-t.Context().Done()
		return status.Status{}, nil
	})
	require.True(t, reading.Measured.Recorded)
	reading.Measured.Stale = true
	reading.findConcerns(nil)
	require.Equal(t, Unknown, reading.Health)
	require.Contains(t, reading.Concerns[0].Detail, "give a longer --timeout")
}

func TestDatabasesThatHangAreALineEachAndHoldUpNoOther(t *testing.T) {
	t.Parallel()
	_, sound := recordedSite(t)
	locked, waiting := recordedSite(t)
	_, err := locked.Begin().Exec(t.Context(), "LOCK ebb.observation")
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	silent := databaseAt(t, "postgres://ebb:hunter2@"+listener.Addr().String()+"/db?connect_timeout=3600", sound.PolicyFile)
	waiting.Timeout, silent.Timeout = 200*time.Millisecond, 200*time.Millisecond
	readings := Fleet{sound, waiting, silent}.Read(t.Context(), Count(nil))
	require.Equal(t, []Health{Down, Down, Sound}, []Health{readings[0].Health, readings[1].Health, readings[2].Health})
	require.NotContains(t, fmt.Sprint(readings[1].Concerns), "hunter2")
}

func TestADatabaseThatLostItsConnectionsIsReadAgain(t *testing.T) {
	t.Parallel()
	s, db := recordedSite(t)
	s.Exec("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'ebb' AND pid <> pg_backend_pid()")
	require.Equal(t, "ok", headline(db.Read(t.Context(), nil)))
}

func TestPartitionsThatRunOutNeedAPerson(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	db.Exec(`CREATE TABLE events (at timestamptz) PARTITION BY RANGE (at);
		CREATE TABLE events_1 PARTITION OF events FOR VALUES FROM (current_date - 2) TO (current_date - 1);
		CREATE TABLE events_2 PARTITION OF events FOR VALUES FROM (current_date - 1) TO (current_date)`)
	reading := databaseAt(t, db.URL, write(t, t.TempDir()+"/ebb.yaml", eventsPolicy)).Read(t.Context(), Count(nil))
	require.Equal(t, "trouble: partitions run out in 1 table: ebb doctor", headline(reading))
	require.Len(t, reading.Concerns, 1)
}
