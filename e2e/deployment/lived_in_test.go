package deployment_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// livedIn is the folder of a database and its archive that have seen a hold, an erasure, signed receipts and work in each store.
const livedIn = "lived-in"

func writeLivedIn(t *testing.T, dir string) {
	dir = filepath.Join(dir, livedIn)
	p := ebbtest.New(t, shopSQL, shopPolicy+storesPolicy+subjectsPolicy)
	p.Setenv(ebbtest.Caller, fixtureUser)
	p.Setenv("EBB_KEY", fixtureKey)
	addStores(t, p)
	p.Worker()
	p.Ebb(0, "hold", "add", "dispute", "--table", "orders", "--where", "id = 190")
	p.Ebb(0, "run", "--rule", "orders")
	p.Ebb(0, "erase", "order", "2")
	useStores(t, p)
	p.StartWithInput(`{"id": "waiting", "interface": "orders", "qos": "EO", "payload": "<order/>"}`, "messages", "send").Wait(0)
	copyArchive(t, p, dir)
	writeDump(t, p, dir)
}

func loadLivedIn(t *testing.T, dir string) *ebbtest.Project {
	p := loadFixture(t, filepath.Join(dir, livedIn), shopPolicy+storesPolicy+subjectsPolicy)
	require.NoError(t, os.WriteFile(p.Path("stage.yaml"), []byte(read(t, "../../examples/stage/stage.yaml")), 0o600))
	return p
}

func openLivedIn(t *testing.T, dir string) {
	original := pgtest.New(t)
	original.Exec(shopSQL)
	p := loadLivedIn(t, dir)
	p.Ebb(0, "receipts", "verify")
	p.Ebb(0, "migrate")
	require.Contains(t, p.Ebb(0, "erasures").Stdout, "order")

	// As in an older backup, the erased order is back and only the archive has the request. It is too young for its rule.
	p.Exec(`DELETE FROM ebb.erasure; INSERT INTO orders (id, at) VALUES (2, '2999-01-01Z')`)
	p.Ebb(0, "archive", "reindex", "--take-over")
	p.Worker()
	p.Ebb(0, "run", "--rule", "orders")
	// That release kept no marks by which to tell the person from a newcomer, so someone has to decide.
	require.Contains(t, p.Ebb(0, "erasures", "review").Stdout, "order")
	p.Ebb(0, "erase", "order", "2")
	require.Equal(t, []string{"190"}, p.Texts("SELECT id FROM orders WHERE id <= 200"), "only the held order stays")
	p.Ebb(0, "restore", "--rule", "orders", "--all")
	require.Equal(t, shopRows(original, "id <> 2 OR line ~ '^event'"), shopRows(p.DB, "true"))
	p.Ebb(0, "archive", "verify")
	p.Ebb(0, "receipts", "verify")

	claimed := p.Ebb(0, "messages", "claim", "--limit", "9", "--json").Stdout
	require.Contains(t, claimed, `"waiting"`)
	require.NotContains(t, claimed, `"4711"`)
	again := p.StartWithInput(read(t, "../../examples/stage/idocs/1-materials.xml"), "stage", "load", "--pool", "main").Wait(0)
	require.Contains(t, again.Stdout, "loaded 0 raw items")
	p.Ebb(0, "calls", "rotate")
}
