package archive_test

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// releasedArchive is a project with a copy of the first release's archive: 200 orders and their items, in two segments.
func releasedArchive(t *testing.T) *ebbtest.Project {
	t.Helper()
	p := ebbtest.New(t, `CREATE TABLE orders (id bigint PRIMARY KEY, at timestamptz, customer int)`,
		"archive: {url: archive}\nrules: [{name: never, table: orders, keep: forever}]")
	require.NoError(t, os.CopyFS(p.Path("archive"), os.DirFS("../deployment/testdata/v0.1/archive")))
	return p
}

// viewed runs a query on the views that ebb prints.
func viewed(t *testing.T, p *ebbtest.Project, query string) []string {
	t.Helper()
	return pgtest.DuckDB(t, p.Ebb(0, "archive", "sql").Stdout+query)
}

func misleadingFiles(t *testing.T, p *ebbtest.Project) (count int) {
	t.Helper()
	store, manifests := archivetest.Manifests(t, p.Path("archive"))
	for _, m := range manifests {
		for _, table := range m.Tables {
			misleads, err := format.Misleads(t.Context(), store, table)
			require.NoError(t, err)
			if misleads {
				count++
			}
		}
	}
	return count
}

func TestRewriteBringsAReleasedArchiveUpToDate(t *testing.T) {
	t.Parallel()
	p := releasedArchive(t)
	rewrite := func(flags ...string) archive.Rewritten {
		return ebbtest.Decode[archive.Rewritten](t, p.Ebb(0, append([]string{"archive", "rewrite", "--json"}, flags...)...))
	}
	const everything = `SELECT * FROM public.orders JOIN public.items ON order_id = id ORDER BY id, line`
	want, files := viewed(t, p, everything), p.ArchiveFiles()
	require.Len(t, want, 400)
	require.Equal(t, 4, misleadingFiles(t, p))

	require.Contains(t, p.Ebb(1, "archive", "rewrite").Stderr, "reindex --take-over")
	p.Ebb(0, "archive", "reindex", "--take-over")
	require.Equal(t, archive.Rewritten{Segments: 2, Rows: 600}, rewrite("--dry-run"))
	require.Equal(t, files, p.ArchiveFiles())

	p.Exec(`INSERT INTO ebb.restore (request, started_by) VALUES ('{}', 'someone')`)
	require.Contains(t, p.Ebb(1, "archive", "rewrite").Stderr, "a restore is under way")
	require.Equal(t, files, p.ArchiveFiles())
	p.Exec(`DELETE FROM ebb.restore`)

	// It is killed with a whole copy beside its original, and then with an original that is swapped out.
	for _, when := range []string{"NEW.state = 'sealed'", "NEW.cleared_at IS NOT NULL AND NEW.lane = 0"} {
		gate := p.Gate("UPDATE", "ebb.segment", when)
		process := p.Start("archive", "rewrite")
		gate.Await()
		process.Kill()
		gate.Open()
		require.Equal(t, want, viewed(t, p, everything))
	}
	require.Equal(t, archive.Rewritten{Segments: 1, Rows: 294, Current: 1}, rewrite())
	require.Equal(t, archive.Rewritten{Current: 2}, rewrite())
	require.Zero(t, misleadingFiles(t, p))
	require.Len(t, p.ArchiveFiles(), len(files))
	require.Equal(t, want, viewed(t, p, everything))
	require.Len(t, search(t, p, "orders", "--match", "customer=7"), 20)
	p.Ebb(0, "archive", "verify")
}

// changingShop archives orders whose columns change, and one of them twice. The folder's name is a pattern.
func changingShop(t *testing.T) *ebbtest.Project {
	t.Helper()
	p := ebbtest.New(t, archivetest.ShopSQL, archivetest.ShopPolicy("it''s [a]=*", "", ""))
	p.Run(0)
	hold := restore(t, p, "orders", "--match", "id=7").Hold
	p.Exec(`ALTER TABLE shop.orders ADD token uuid DEFAULT md5('7')::uuid, ADD hour time DEFAULT '23:59:01.000250';
		UPDATE shop.orders SET note = 'again';
		DELETE FROM shop.items WHERE line = 2;
		UPDATE shop.items SET price = 'NaN'`)
	p.Ebb(0, "hold", "release", hold)
	p.Run(0)
	return p
}

const (
	shopTotals = `SELECT count(DISTINCT id), count(*), count(token) FROM shop.orders JOIN shop.items ON order_id = id`
	shopSeven  = `SELECT note, token, hour, price FROM shop.orders JOIN shop.items ON order_id = id WHERE id = 7`
	// wantSeven is the order's later form.
	wantSeven = "again|8f14e45f-ceea-167a-5a36-dedd4bea2543|23:59:01.00025|NaN"
)

func TestViewsHaveEachUnitOnceInItsLatestForm(t *testing.T) {
	t.Parallel()
	require.Equal(t, []string{"300|599|1", wantSeven}, viewed(t, changingShop(t), shopTotals+";"+shopSeven))
}

func TestARewriteIsPausedResumedAndCancelledAndKeepsThePace(t *testing.T) {
	t.Parallel()
	p := releasedArchive(t)
	p.Ebb(0, "archive", "reindex", "--take-over")
	// The first segment's rows use up minutes of this pace.
	p.WritePolicy("pace: {rows_per_second: 1}\narchive: {url: archive}\nrules: [{name: never, table: orders, keep: forever}]")
	rewriting := p.Start("archive", "rewrite")
	p.WaitFor(`SELECT count(*) > 0 FROM ebb.rule_run WHERE action = 'rewrite' AND paced_until > now()`)
	require.Regexp(t, `Rewrite .* paused`, p.Ebb(0, "pause").Stdout+p.Ebb(0, "runs").Stdout)
	p.Ebb(0, "resume")
	p.Ebb(0, "cancel")
	require.Contains(t, rewriting.Wait(3).Stdout, "segments rewritten: 1")
	require.Equal(t, 2, misleadingFiles(t, p))
	require.Equal(t, []string{"reindex completed", "rewrite cancelled"}, p.Texts(`SELECT kind || ' ' || status FROM ebb.run ORDER BY id`))
}

func TestAReindexIsCancelledAndCarriesOn(t *testing.T) {
	t.Parallel()
	p := releasedArchive(t)
	p.Ebb(0, "migrate")
	gate := p.Gate("UPDATE", "ebb.ledger", "true")
	reindexing := p.Start("archive", "reindex", "--take-over")
	gate.Await()
	p.Exec(`UPDATE ebb.rule_run SET paused = true`)
	gate.Open()
	time.Sleep(time.Second)
	require.Regexp(t, `Reindex .* paused`, p.Ebb(0, "runs").Stdout)
	p.Ebb(0, "cancel")
	require.Contains(t, reindexing.Wait(3).Stdout, "the same command carries on")
	require.Zero(t, p.Int(`SELECT count(*) FROM ebb.segment`))
	p.Ebb(0, "archive", "reindex", "--take-over")
	require.EqualValues(t, 2, p.Int(`SELECT count(*) FROM ebb.segment`))
}
