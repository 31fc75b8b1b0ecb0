package restore

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/testkit/archivetest"
)

// restoreBeside lets something happen while a restore has inserted rows and not yet committed.
func (s site) restoreBeside(table string, meanwhile func()) error {
	s.Exec(`CREATE OR REPLACE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0 AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END';
		CREATE OR REPLACE TRIGGER gate AFTER INSERT ON ` + table + ` EXECUTE FUNCTION gate()`)
	ctx := s.T.Context()
	gate, err := s.Connect().Begin(ctx)
	require.NoError(s.T, err)
	_, err = gate.Exec(ctx, `SELECT pg_advisory_xact_lock(1)`)
	require.NoError(s.T, err)
	ended := make(chan error, 1)
	go func() {
		_, err := s.try(allOf(table))
		ended <- err
	}()
	s.WaitFor(`SELECT true FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'`)
	meanwhile()
	require.NoError(s.T, gate.Rollback(ctx))
	return <-ended
}

func TestOnlyARestoreOfASubjectsTableStartsOverForAnErasure(t *testing.T) {
	t.Parallel()
	p := newSite(t, archivetest.AgedSQL("mails", "logs"), archivetest.RulesFor("mails", "logs")+"subjects: {person: [{table: mails, by: owner, erase: delete}]}")
	p.Run()
	ctx, book := t.Context(), ledger.New(p.Pool)
	const token = "00000000-0000-0000-0000-000000000001"
	erasureUnder := func(rules *policy.Policy) func() {
		return func() {
			require.NoError(t, book.ErasureBook.AdoptErasure(ctx, ledger.ErasureRecord{Token: token, Subject: "person", People: 1, IDs: []byte{0}}))
			require.NoError(t, attempt.Job{Kind: ledger.ErasureKind, Pool: p.Pool, Policy: rules}.Do(ctx, func(ctx context.Context, at *attempt.Attempt) error {
				_, err := book.ErasureBook.EnterErasure(ctx, token, at.Lane)
				return err
			}))
			p.Exec(`DELETE FROM ebb.erasure`)
		}
	}
	require.ErrorIs(t, p.restoreBeside("mails", erasureUnder(p.Policy)), ledger.ErrFenced, "a restore went past an erasure")
	require.ErrorIs(t, p.restoreBeside("logs", erasureUnder(&policy.Policy{Hash: "another"})), ledger.ErrFenced, "a restore went past another policy's erasure")
	require.Zero(t, p.Int(`SELECT count(*) FROM (TABLE mails UNION ALL TABLE logs) AS back`))
	require.NoError(t, p.restoreBeside("logs", erasureUnder(p.Policy)))
	require.EqualValues(t, 20, p.Int(`SELECT count(*) FROM logs`))
}

// openErasure records a request to erase a person, and does none of its work.
func (s site) openErasure(id string) {
	s.T.Helper()
	request, err := erase.Prepare(s.T.Context(), s.Pool, s.Policy, "person", []string{id})
	require.NoError(s.T, err)
	_, _, err = request.Record(s.T.Context(), ledger.New(s.Pool), "a test")
	require.NoError(s.T, err)
}

func TestChildrenStayOutWhoseParentsAnErasureHasYetToReach(t *testing.T) {
	t.Setenv("EBB_KEY", "0123456789abcdef0123456789abcdef")
	p := newSite(t, `CREATE TABLE orders (id int PRIMARY KEY, who int); INSERT INTO orders VALUES (11, 1), (12, 2);
		CREATE TABLE files (of int, at timestamptz DEFAULT '2020-01-01Z'); INSERT INTO files VALUES (11), (12)`, `
archive: {url: archive}
rules: [{name: files, table: files, age: at, keep: 1d, action: archive}]
subjects: {person: [{table: orders, by: who, erase: delete, children: [{table: files, join: {of: id}}]}]}`)
	p.Run()
	p.openErasure("1")
	outcome := p.restore(allOf("files"))
	require.Equal(t, []string{"12"}, p.Texts("SELECT of::text FROM files"), "the person's child came back")
	require.Len(t, outcome.LeftOut, 1)
}

func TestRowsStayOutThatWaitForAReview(t *testing.T) {
	t.Setenv("EBB_KEY", "0123456789abcdef0123456789abcdef")
	p := newSite(t, `CREATE TABLE orders (id int PRIMARY KEY, who int, at timestamptz DEFAULT '2020-01-01Z'); INSERT INTO orders VALUES (11, 1), (12, 2)`, `
archive: {url: archive}
rules: [{name: orders, table: orders, age: at, keep: 1d, action: archive}]
subjects: {person: [{table: orders, by: who, erase: delete}]}`)
	p.openErasure("1")
	p.Run()
	require.NoError(t, ledger.New(p.Pool).ErasureBook.LapseOpenErasures(t.Context()))
	outcome := p.restore(allOf("orders"))
	require.Equal(t, []string{"12"}, p.Texts("SELECT id::text FROM orders"), "a row came back that may be the person's")
	require.Len(t, outcome.LeftOut, 1)
}

func TestARestoreSaysThatItWaitsForAnothersBatch(t *testing.T) {
	t.Parallel()
	p := newSite(t, archivetest.AgedSQL("logs"), archivetest.RulesFor("logs"))
	p.Run()
	ctx, batch := t.Context(), p.Begin()
	_, err := ledger.LockHolds(ctx, batch)
	require.NoError(t, err)
	ended := make(chan error, 1)
	go func() {
		_, err := p.try(allOf("logs"))
		ended <- err
	}()
	p.WaitFor(`SELECT true FROM ebb.rule_run WHERE waiting <> '' AND action = 'restore'`)
	reason, err := ledger.New(p.Pool).WaitReason(ctx, p.Text("SELECT token::text FROM ebb.restore"))
	require.NoError(t, err)
	require.Contains(t, reason, "a batch of another job")
	require.NoError(t, batch.Rollback(ctx))
	require.NoError(t, <-ended)
}
