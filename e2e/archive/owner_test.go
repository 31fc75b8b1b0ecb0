package archive_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

const oneLane = ", pace: {workers: 1}"

// cloneOf copies a project's database, with its ledger.
func cloneOf(t *testing.T, p *ebbtest.Project, policy string) *ebbtest.Project {
	p.Pool.Reset()
	return ebbtest.On(t, pgtest.NewWith(t, "TEMPLATE "+p.Name), "", policy)
}

func TestACloneCannotHarmTheOriginalsArchive(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, archivetest.ShopSQL, archivetest.ShopPolicy("archive", "", oneLane))
	gate := p.Gate("DELETE", "shop.orders", "OLD.id = 50")
	run := p.StartRun()
	gate.Await()
	run.Kill()
	gate.Open()
	p.Exec(`UPDATE ebb.rule_run SET lease_until = now()`)
	files := p.ArchiveFiles()

	// The clone is level with the archive, runs first, and has a segment open in it.
	clone := cloneOf(t, p, archivetest.ShopPolicy(p.Path("archive"), ", keep: 90d, grace: 0", ""))
	require.Contains(t, clone.Run(1).Rules[0].Reason, "was copied")
	require.Contains(t, clone.Ebb(1, "archive", "reindex").Stderr, "was copied")
	require.Contains(t, clone.Ebb(1, "archive", "reindex", "--start-afresh").Stderr, "was copied")
	require.Contains(t, clone.Ebb(0, "hold", "add", "h", "--table", "shop.orders", "--where", "false").Stderr, "was copied")

	clone.WritePolicy(archivetest.ShopPolicy("archive", "", ""))
	require.Contains(t, clone.Run(1).Rules[0].Reason, "--start-afresh")
	clone.Ebb(0, "archive", "reindex", "--start-afresh")
	clone.Run(0)
	require.Zero(t, clone.Int(`SELECT count(*) FROM shop.orders`))
	require.Equal(t, files, p.ArchiveFiles())

	p.Run(0)
	require.Equal(t, p.Sorted(`SELECT generate_series(1, 300)::text`), p.Archived("shop.orders", "id"))
}

// standBy notes the rows of the ledger and the shop. The function that it returns loses every commit since.
func standBy(p *ebbtest.Project) (failOver func()) {
	const eachTable = `DO $$DECLARE t record; BEGIN
		SET LOCAL session_replication_role = replica;
		FOR t IN SELECT schemaname AS s, tablename AS n FROM pg_tables WHERE schemaname IN ('ebb', 'shop') LOOP EXECUTE format(`
	const end = `, t.s, t.n); END LOOP; END$$`
	p.Exec(`CREATE SCHEMA standby; ` + eachTable + `'CREATE TABLE standby.%2$I AS TABLE %1$I.%2$I'` + end)
	return func() {
		p.Exec(eachTable + `'DELETE FROM %1$I.%2$I; INSERT INTO %1$I.%2$I OVERRIDING SYSTEM VALUE TABLE standby.%2$I'` + end)
		p.Exec(`UPDATE ebb.rule_run SET lease_until = now()`)
	}
}

func TestAFailoverThatLosesCommitsLeavesOneCopyForEachRemoval(t *testing.T) {
	t.Parallel()
	survive := func(t *testing.T, p *ebbtest.Project) {
		require.Contains(t, p.Run(1).Rules[0].Reason, "failover")
		p.Ebb(0, "archive", "reindex", "--take-over")
		require.Equal(t, p.Sorted(`SELECT n::text FROM generate_series(1, 300) n WHERE n NOT IN (SELECT id FROM shop.orders)`), p.Archived("shop.orders", "id"))
		p.Run(0)
		require.Equal(t, p.Sorted(`SELECT generate_series(1, 300)::text`), p.Archived("shop.orders", "id"))
		p.RequireTidyArchive()
	}
	t.Run("a segment's replacement", func(t *testing.T) {
		t.Parallel()
		p := ebbtest.New(t, archivetest.ShopSQL, archivetest.ShopPolicy("archive", "", oneLane))
		gate := p.Gate("DELETE", "shop.orders", "OLD.id = 35")
		run := p.StartRun()
		gate.Await()
		p.Exec(`UPDATE shop.orders SET note = 'new' WHERE id = 100`)
		failOver := standBy(p)
		gate.Open()
		run.Wait(0)
		require.Positive(t, p.Int(`SELECT count(*) FROM ebb.segment WHERE state = 'discarded'`), "no segment was replaced")
		failOver()
		survive(t, p)
		require.Len(t, p.Archived("shop.items", "line"), 600)
	})
	t.Run("a child that only the archive has", func(t *testing.T) {
		t.Parallel()
		p := ebbtest.New(t, archivetest.ShopSQL, archivetest.ShopPolicy("archive", "", oneLane))
		p.Run(0, "--as-of", "2020-06-01")
		failOver := standBy(p)
		p.Run(0)
		failOver()
		p.Exec(`DELETE FROM shop.items WHERE order_id = 300; ALTER TABLE shop.orders RENAME TO away`)
		require.Contains(t, p.Ebb(0, "archive", "reindex", "--take-over").Stdout, "keeps its copies of units that are live")
		p.Exec(`ALTER TABLE shop.away RENAME TO orders`)
		p.Run(0)
		require.Equal(t, p.Sorted(`SELECT generate_series(1, 300)::text UNION ALL SELECT '300'`), p.Archived("shop.orders", "id"), "only the unit that differs is there twice")
		require.Len(t, p.Archived("shop.items", "line"), 600)
		p.RequireTidyArchive()
		require.Contains(t, p.Ebb(0, "archive", "search", "--rule", "orders", "--match", "id=300").Stderr, "with other children")
	})
	t.Run("a whole run, a hold and no key", func(t *testing.T) {
		t.Parallel()
		p := ebbtest.New(t, archivetest.ShopSQL+`; DROP TABLE shop.items; ALTER TABLE shop.orders DROP CONSTRAINT orders_pkey`,
			"archive: {url: archive}\nrules: [{name: orders, table: shop.orders, age: finished_at, keep: 90d, action: archive}]")
		p.Run(0, "--as-of", "2020-06-01")
		failOver := standBy(p)
		p.Run(0)
		p.Ebb(0, "hold", "add", "case", "--table", "shop.orders", "--where", "id = 1")
		failOver()
		survive(t, p)
		require.Equal(t, []string{"case"}, p.Texts(`SELECT name FROM ebb.hold WHERE released_at IS NULL`))
	})
}

func TestAMissingArchiveIsNeverBegunAnew(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, archivetest.ShopSQL, archivetest.ShopPolicy("archive", "", ""))
	p.Run(0, "--as-of", "2020-06-01")
	left := p.Int(`SELECT count(*) FROM shop.orders`)
	require.NoError(t, os.Rename(p.Path("archive"), p.Path("volume")))

	for _, url := range []string{"archive", "release-2/archive"} {
		p.WritePolicy(archivetest.ShopPolicy(url, "", ""))
		require.Contains(t, p.Run(1).Rules[0].Reason, "is missing")
		for _, args := range [][]string{{"archive", "verify"}, {"archive", "search", "--rule", "orders"}, restoreArgs("orders", "--all"), {"archive", "reindex"}, {"doctor"}} {
			said := p.Ebb(1, args...)
			require.Contains(t, said.Stdout+said.Stderr, "--start-afresh", args)
		}
		require.NoDirExists(t, p.Path(url))
	}
	require.Contains(t, p.Ebb(0, "hold", "add", "case", "--table", "shop.orders", "--where", "id = 1").Stderr, "is missing")
	require.Equal(t, left, p.Int(`SELECT count(*) FROM shop.orders`))

	p.WritePolicy(archivetest.ShopPolicy("archive", "", ""))
	p.Ebb(0, "archive", "reindex", "--start-afresh")
	p.Run(0)
	require.Len(t, p.Archived("shop.orders", "id"), int(left))

	// An archive that has its marker and lacks only some segments is refused too.
	require.NoError(t, os.RemoveAll(p.Path("archive", "_manifests")))
	require.Contains(t, p.Run(1).Rules[0].Reason, "is missing")
}
