package erase_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

const (
	oldKey, newKey = "the old key, of more than 32 bytes", "the new key, of more than 32 bytes"

	accountsSQL    = `CREATE TABLE accounts AS SELECT 'MARKER-' || n AS name FROM generate_series(1, 4) n; ALTER TABLE accounts ADD PRIMARY KEY (name)`
	accountsPolicy = "archive: {url: archive}\nsubjects: {user: [{table: accounts, by: name, erase: delete}]}\nrules: [{name: none, table: accounts, keep: forever}]"
)

func newAccounts(t *testing.T) *ebbtest.Project {
	t.Parallel()
	p := ebbtest.New(t, accountsSQL, accountsPolicy)
	p.Ebb(0, "migrate")
	return p
}

func TestAWorkerServesWhatTheApplicationAsksFor(t *testing.T) {
	p := newAccounts(t)
	p.Setenv("EBB_KEY", "")
	p.Exec("SELECT ebb.request_erasure('user', 'MARKER-1', 'T-1'), ebb.request_erasure('user', 'MARKER-9', 'T-9')")
	keyless := p.Worker()
	p.WaitFor("SELECT bool_and(state = 'blocked' AND detail LIKE 'EBB_KEY is not set%') FROM ebb.erasure_requests")
	require.Contains(t, p.Ebb(1, "status", "--check").Stdout, "2 requests to erase people cannot go on: EBB_KEY is not set")
	require.Contains(t, p.Ebb(0, "erasures").Stdout, "waits: EBB_KEY is not set")
	keyless.Kill()

	p.Setenv("EBB_KEY", oldKey)
	worker := p.Worker()
	p.WaitFor("SELECT bool_and(state = CASE reference WHEN 'T-9' THEN 'unmatched' ELSE 'completed' END) AND NOT EXISTS (SELECT FROM ebb.event) FROM ebb.erasure_requests")
	require.Equal(t, []string{"MARKER-2", "MARKER-3", "MARKER-4"}, p.Sorted("SELECT name FROM accounts"))
	found := p.Ebb(0, "erasures", "--find", "user", "MARKER-1").Stdout
	require.Regexp(t, `(?s)^erased at .*reference T-1\n  receipt _receipts/0000000001.json`, found)
	require.Contains(t, p.Ebb(0, "erasures", "--find", "user", "MARKER-2").Stdout, "no request")
	receipt, err := os.ReadFile(p.Path("archive", "_receipts", "0000000001.json"))
	require.NoError(t, err)
	require.Regexp(t, `"matched": 1,\s+"unmatched": 1`, string(receipt))

	require.Contains(t, p.Ebb(0, "erasures", "--find", "user", "MARKER-9").Stdout, "no row that had the ID")
	require.Contains(t, p.Ebb(2, "erase", "user", "MARKER-2", "--reference", "for marker-2").Stderr, "has an ID in it")
	p.Ebb(2, "erase", "user", "MARKER-2", "--not-before", "2020-01-01")
	p.Ebb(0, "erase", "user", "MARKER-2", "--not-before", "14d", "--reference", "T-2")
	require.NotContains(t, p.Ebb(0, "status", "--check").Stdout, "erase people")
	require.Contains(t, p.Ebb(0, "erasures", "cancel", "T-2").Stdout, "cancelled")
	require.Contains(t, p.Ebb(1, "erasures", "cancel", "T-1").Stderr, "has begun")
	require.EqualValues(t, 3, p.Int("SELECT count(*) FROM accounts"))

	require.Empty(t, markedFiles(t, p.Path("archive")))
	stored := p.Text("SELECT concat((SELECT json_agg(r) FROM ebb.request r), (SELECT json_agg(e) FROM ebb.erasure e))")
	require.False(t, hasMarker(fmt.Sprint(stored, found, keyless.Output(), worker.Output(), p.Histories())))
}

func TestAChangeOfTheKeySurvivesAKillAtEachStep(t *testing.T) {
	p := newAccounts(t)
	p.Setenv("EBB_KEY", oldKey)
	oldPublic := strings.TrimSpace(p.Ebb(0, "key", "public").Stdout)
	p.Ebb(0, "erase", "user", "MARKER-1", "--reference", "T-1", "--with-worker")
	p.Ebb(0, "erase", "user", "MARKER-2", "--reference", "T-2", "--not-before", "14d")
	oldPrint := p.Text("SELECT key FROM ebb.erasure")
	underOldKey := func() map[string][]byte {
		files := map[string][]byte{}
		erasures, _ := filepath.Glob(p.Path("archive", "_erasures", "*.json"))
		requests, _ := filepath.Glob(p.Path("archive", "_erasures", "*", "*.json"))
		for _, name := range append(erasures, requests...) {
			data, err := os.ReadFile(name)
			require.NoError(t, err)
			if strings.Contains(string(data), oldPrint) {
				files[name] = data
			}
		}
		return files
	}
	before := underOldKey()
	require.Len(t, before, 3)
	p.Exec("CREATE TABLE backup AS TABLE ebb.erasure")

	require.Contains(t, p.Ebb(2, "key", "rotate").Stderr, "EBB_NEW_KEY is not set")
	require.NotContains(t, p.Ebb(2, "key", "rotate", newKey).Stderr, newKey)
	p.Setenv("EBB_NEW_KEY", newKey)
	p.Setenv("EBB_KEY", "a third key, of more than 32 bytes")
	require.Contains(t, p.Ebb(2, "key", "rotate").Stderr, "recorded under "+oldPrint)
	p.Setenv("EBB_KEY", oldKey)
	for _, step := range [][3]string{
		{"UPDATE", "ebb.erasure", "true"},
		{"UPDATE", "ebb.request", "true"},
		{"INSERT", "ebb.key_change", "true"},
		{"UPDATE", "ebb.ledger", "true"},
		{"INSERT", "ebb.event", "true"},
		{"UPDATE", "ebb.chain", "NEW.next_receipt IS NOT NULL"},
		{"DELETE", "ebb.event", "true"},
		{"UPDATE", "ebb.key_change", "NEW.finished"},
	} {
		gate := p.Gate(step[0], step[1], step[2])
		rotating := p.Start("key", "rotate")
		gate.Await()
		rotating.Kill()
		gate.Open()
	}
	require.Contains(t, p.Ebb(1, "status", "--check").Stdout, "run ebb key rotate again")
	// A kill between two files leaves some under each key.
	for name, data := range before {
		require.NoError(t, os.WriteFile(name, data, 0o600))
		break
	}
	p.Ebb(0, "key", "rotate")
	require.Empty(t, underOldKey())
	require.Equal(t, 1, strings.Count(p.Ebb(0, "receipts", "list").Stdout, "replaced by"))
	require.Contains(t, p.Ebb(2, "erase", "user", "MARKER-3").Stderr, "ebb key rotate has replaced that key")
	require.Contains(t, p.Ebb(0, "hold", "add", "h", "--table", "accounts", "--where", "false", "--reason", "r").Stderr, "has replaced that key")

	// The ledger's rows come back from before the change.
	p.Exec("DELETE FROM ebb.key_change; UPDATE ebb.erasure e SET (key, ids, parent_keys, notes) = (SELECT key, ids, parent_keys, notes FROM backup)")
	p.Setenv("EBB_KEY", newKey)
	require.Contains(t, p.Ebb(2, "erase", "user", "MARKER-3").Stderr, "run ebb key rotate again with both keys")
	p.Setenv("EBB_KEY", oldKey)
	p.Ebb(0, "key", "rotate")

	p.Setenv("EBB_KEY", newKey)
	p.Exec("UPDATE ebb.request SET not_before = now()")
	p.Run(0)
	require.Equal(t, []string{"MARKER-3", "MARKER-4"}, p.Sorted("SELECT name FROM accounts"))
	require.Contains(t, p.Ebb(0, "erasures", "--find", "user", "MARKER-1").Stdout, "reference T-1")
	p.Ebb(0, "status", "--check")
	p.Ebb(0, "archive", "verify")
	p.Ebb(0, "receipts", "verify")
	p.Setenv("EBB_KEY", "")
	p.Ebb(0, "receipts", "verify", "--public-key", oldPublic)
}
