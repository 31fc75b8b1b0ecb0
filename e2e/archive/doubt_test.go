package archive_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func subjectOn(table string) string {
	return "\nsubjects: {owner: [{table: " + table + ", by: owner, erase: delete}]}"
}

func deleting(rule, table, keep string) string {
	return fmt.Sprintf("rules: [{name: %s, table: %s, age: at, keep: %s, action: delete}]", rule, table, keep)
}

func setKey(p *ebbtest.Project) string {
	key := strings.TrimSpace(p.Ebb(0, "key", "new").Stdout)
	p.Setenv("EBB_KEY", key)
	return key
}

func TestADatabaseAtANewAddressChangesNothingInTheArchive(t *testing.T) {
	t.Parallel()
	server, folder := pgtest.Server(t, nil), t.TempDir()
	policy := strings.Replace(archivetest.AgedPolicy(", keep: 50y, grace: 0", "orders"), "url: archive", "url: "+folder, 1) + subjectOn("orders")
	p := ebbtest.On(t, pgtest.On(t, server), archivetest.AgedSQL("orders"), policy)
	key := setKey(p)
	p.Run(0, "--as-of", "2020-01-13")

	// Another spelling of the same server is learnt, and serves after a restart.
	p.Setenv("EBB_DATABASE_URL", strings.Replace(p.URL, "127.0.0.1", "localhost", 1))
	p.Run(0, "--as-of", "2020-01-15")
	require.NoError(t, server.Restart(t.Context()))
	p.Pool.Reset()
	p.Run(0, "--as-of", "2020-01-17")

	standby, err := server.StartStandby(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, standby.Stop()) })
	db := p.At(standby)
	db.WaitFor(`SELECT pg_last_wal_replay_lsn() >= $1::text::pg_lsn`, p.Text(`SELECT pg_current_wal_flush_lsn()`))
	db.Exec(`SELECT pg_promote()`)
	clone := ebbtest.On(t, db, "", policy)
	clone.Setenv("EBB_KEY", key)

	archived := len(search(t, p, "orders"))
	require.Contains(t, clone.Ebb(2, "erase", "owner", "7", "--with-worker").Stderr, "may be a clone")
	require.Contains(t, clone.Ebb(1, "archive", "expire", "--rule", "orders", "--keep", "1d").Stderr, "may be a clone")
	require.Contains(t, clone.Run(1).Rules[0].Reason, "may be a clone")
	require.Len(t, search(t, clone, "orders"), archived)
	p.Run(0, "--as-of", "2020-01-17")

	clone.Ebb(0, "archive", "reindex", "--take-over")
	clone.Run(0)
	clone.Ebb(0, "erase", "owner", "7", "--with-worker")
	require.Len(t, search(t, clone, "orders"), 19)
	p.Run(1)
}

func TestACopiedLedgerThatCannotConfirmItsHoldsRemovesNothing(t *testing.T) {
	t.Parallel()
	folder := t.TempDir() + "/archive"
	policy := "archive: {url: " + folder + "}\n" + deleting("logs", "logs", "1d") + subjectOn("logs")
	p := ebbtest.New(t, archivetest.AgedSQL("logs"), policy)
	p.Run(0, "--as-of", "2019-01-01")
	restored, clone := cloneOf(t, p, policy), cloneOf(t, p, policy)
	p.Ebb(0, "hold", "add", "case", "--table", "logs", "--where", "owner = 7")
	require.NoError(t, os.Rename(folder, folder+".away"))

	setKey(restored)
	require.Contains(t, restored.Run(1).Rules[0].Reason, "may lack holds")
	require.Contains(t, restored.Ebb(2, "erase", "owner", "7", "--with-worker").Stderr, "is missing")
	require.EqualValues(t, 20, restored.Int(`SELECT count(*) FROM logs`))
	require.NoDirExists(t, folder)

	p.Run(0)
	require.Equal(t, []string{"7"}, p.Sorted(`SELECT id FROM logs`), "the original goes by its ledger")

	clone.Ebb(0, "archive", "reindex", "--start-afresh")
	clone.Run(0)
	require.Zero(t, clone.Int(`SELECT count(*) FROM logs`))

	require.NoError(t, os.RemoveAll(folder))
	require.NoError(t, os.Rename(folder+".away", folder))
	restored.Ebb(0, "archive", "reindex", "--take-over")
	restored.Run(0)
	require.Equal(t, []string{"7"}, restored.Sorted(`SELECT id FROM logs`))
}

func TestAHoldIsBrokenWhenItsRuleTurnsToAnotherTable(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ rule, migration string }{
		"the old table is renamed": {"logs", "ALTER TABLE logs RENAME TO former"},
		"the rule is renamed too":  {"events", "SELECT"},
		"the hold knows no rule":   {"logs", "UPDATE ebb.hold SET meaning = meaning - 'rules'"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := ebbtest.New(t, archivetest.AgedSQL("logs"), deleting("logs", "logs", "50y"))
			setKey(p)
			p.Run(0)
			p.Ebb(0, "hold", "add", "case", "--table", "logs", "--where", "owner = 7")
			p.Exec(`CREATE TABLE events (LIKE logs INCLUDING ALL); INSERT INTO events TABLE logs; ` + c.migration)
			p.WritePolicy(deleting(c.rule, "events", "1d") + subjectOn("events"))

			require.NotZero(t, p.Start("erase", "owner", "7", "--with-worker").Status())
			require.NotZero(t, p.StartRun().Status())
			require.EqualValues(t, 20, p.Int(`SELECT count(*) FROM events`))
			require.Contains(t, p.Start("hold", "list", "--json").Wait(0).Stdout, "has turned to public.events")

			p.Ebb(0, "hold", "add", "mended", "--table", "events", "--where", "owner = 7")
			p.Ebb(0, "hold", "release", "case")
			p.Run(0)
			require.Equal(t, []string{"7"}, p.Sorted(`SELECT id FROM events`))
		})
	}
	t.Run("the rule turns back", func(t *testing.T) {
		t.Parallel()
		p := ebbtest.New(t, archivetest.AgedSQL("logs", "events"), deleting("logs", "logs", "1d"))
		p.Ebb(0, "hold", "add", "case", "--table", "logs", "--where", "owner = 7")
		p.WritePolicy(deleting("logs", "events", "1d"))
		require.NotZero(t, p.StartRun().Status())
		p.WritePolicy(strings.TrimSuffix(deleting("logs", "logs", "1d"), "]") + ", {name: more, table: events, age: at, keep: 1d, action: delete}]")
		p.Run(0)
		require.Equal(t, []string{"7"}, p.Sorted(`SELECT id FROM logs UNION ALL SELECT id FROM events`))
	})
}

func TestVerifyFindsReceiptsThatWereRolledBackOrAreAnothers(t *testing.T) {
	t.Parallel()
	policy := "archive: {url: archive}\n" + deleting("logs", "logs", "1d")
	p, other := ebbtest.New(t, archivetest.AgedSQL("logs"), policy), ebbtest.New(t, archivetest.AgedSQL("logs"), policy)
	receipts := p.Path("archive", "_receipts")
	p.Run(0)
	require.NoError(t, os.CopyFS(p.Path("older"), os.DirFS(receipts)))
	p.Run(0)
	require.NoError(t, os.CopyFS(p.Path("copy"), os.DirFS(p.Path("archive"))))
	other.Run(0)
	other.Run(0)
	p.Ebb(0, "receipts", "verify", "--archive", "copy")
	p.Ebb(1, "receipts", "verify", "--archive", other.Path("archive"))

	for from, want := range map[string]string{p.Path("older"): "rolled back", other.Path("archive", "_receipts"): "were replaced"} {
		require.NoError(t, os.RemoveAll(receipts))
		require.NoError(t, os.CopyFS(receipts, os.DirFS(from)))
		require.Contains(t, p.Ebb(1, "receipts", "verify").Stdout, want)
		require.Contains(t, p.Ebb(1, "archive", "verify").Stdout, want)
		p.Ebb(0, "receipts", "verify", "--no-database")
	}
}
