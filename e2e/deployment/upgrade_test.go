package deployment_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

var write = flag.String("write", "", "write the fixtures of this release, such as v0.1, afresh from this build")

const firstRelease = "testdata/v0.1"

// TestFixtures opens what each release has left in testdata.
func TestFixtures(t *testing.T) {
	t.Parallel()
	if *write != "" {
		require.Regexp(t, `^v[0-9][0-9.]*$`, *write)
		require.True(t, t.Run("write", func(t *testing.T) { writeFixtures(t, filepath.Join("testdata", *write)) }))
	}
	releases, _ := filepath.Glob("testdata/v*")
	require.NotEmpty(t, releases)
	for _, dir := range releases {
		parts := map[string]func(*testing.T, string){
			"archive restores": restoreArchive, "half-done run is finished": finishRun,
		}
		if dir != firstRelease { // it had no erasures or receipts, and e2e/stores opens its stores
			parts["holds, erasures and stores carry on"] = openLivedIn
		}
		if dir > "testdata/v0.2" {
			parts["a run is undone, and a request and the brake carry on"] = openSecondThoughts
		}
		for name, open := range parts {
			t.Run(filepath.Base(dir)+" "+name, func(t *testing.T) {
				t.Parallel()
				open(t, dir)
			})
		}
	}
}

func restoreArchive(t *testing.T, dir string) {
	p := ebbtest.New(t, shopSQL, shopPolicy)
	require.NoError(t, os.CopyFS(p.Path("archive"), os.DirFS(filepath.Join(dir, "archive"))))
	want := shopRows(p.DB, "true")
	p.Exec("DELETE FROM items WHERE order_id <= 200; DELETE FROM orders WHERE id <= 200")

	p.Ebb(0, "archive", "verify")
	found := ebbtest.Decode[struct {
		Units []struct {
			Row      struct{ ID int }
			Children map[string][]json.RawMessage
		}
	}](t, p.Ebb(0, "archive", "search", "--json", "--rule", "orders", "--match", "customer=3"))
	require.Len(t, found.Units, 20)
	for _, unit := range found.Units {
		require.Equal(t, 3, unit.Row.ID%10)
		require.Len(t, unit.Children["public.items"], 2)
	}
	p.Ebb(0, "restore", "--with-worker", "--rule", "orders", "--all")
	require.Equal(t, want, shopRows(p.DB, "true"))
}

// finishRun has none of the old run's workflows, so a new run takes over.
func finishRun(t *testing.T, dir string) {
	original := pgtest.New(t)
	original.Exec(shopSQL)
	p := loadFixture(t, filepath.Join(dir, "half-done"), shopPolicy)
	if dir == firstRelease {
		p.Exec("UPDATE ebb.segment SET tried = tried") // the release has worked in this database, so it is no mere copy
	} else {
		p.Ebb(0, "archive", "reindex", "--take-over") // the archive names the database that was dumped
	}

	p.Run(0)
	require.Equal(t, shopRows(original, "id > 200 OR id = 190 AND line !~ '^event'"), shopRows(p.DB, "true"))
	p.RequireTidyArchive()
	for table, c := range map[string]struct{ key, columns string }{"orders": {"id", "id, customer, token"}, "items": {"order_id", "order_id, line, price"}} {
		want := original.Texts(fmt.Sprintf("SELECT concat_ws('|', %s) FROM %s WHERE %s <= 200 AND %[3]s <> 190", c.columns, table, c.key))
		slices.Sort(want)
		require.Equal(t, want, p.Archived("public."+table, c.columns))
	}
	require.Equal(t, []string{"events 200 0", "orders 199 398"},
		p.Texts(`SELECT concat_ws(' ', rule, sum(deleted[1]), coalesce(sum(deleted[2]), 0)) FROM ebb.rule_run WHERE action <> 'reindex' GROUP BY rule ORDER BY rule`))
	require.Equal(t, []string{"unfinished", "completed"}, p.Texts("SELECT status FROM ebb.run WHERE kind = 'rules' ORDER BY id"))

	p.Ebb(0, "restore", "--with-worker", "--rule", "orders", "--all")
	require.Equal(t, shopRows(original, "id > 200 OR line !~ '^event'"), shopRows(p.DB, "true"))
}
