package deployment_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// secondThoughts is the folder of a database and its archive with a run that can be undone, a request that waits, and the brake's memory.
const secondThoughts = "second-thoughts"

const secondThoughtsPolicy = `
archive: {url: archive}
rules:
  - {name: orders, table: orders, age: at, keep: 90d, action: move, to: cold, children: [{table: items}]}
  - {name: events, table: events, age: at, keep: 90d, action: delete, undo: 100y}
subjects:
  order:
    - {table: orders, by: id, erase: delete, children: [{table: items}]}
    - {table: cold.orders, by: id, erase: delete, children: [{table: cold.items, join: {order_id: id}}]}
`

func writeSecondThoughts(t *testing.T, dir string) {
	dir = filepath.Join(dir, secondThoughts)
	p := ebbtest.New(t, shopSQL+`CREATE SCHEMA cold; CREATE TABLE cold.orders (LIKE orders, PRIMARY KEY (id)); CREATE TABLE cold.items (LIKE items INCLUDING INDEXES)`, secondThoughtsPolicy)
	p.Setenv(ebbtest.Caller, fixtureUser)
	p.Setenv("EBB_KEY", fixtureKey)
	p.Worker()
	p.Ebb(0, "run")
	p.Ebb(0, "erase", "order", "250", "--not-before", "2999-01-01", "--reference", "T-1")
	// The moves must be recent by any clock that reads the dump.
	p.Exec(`UPDATE ebb.moved SET at = '2999-01-01Z'`)
	copyArchive(t, p, dir)
	writeDump(t, p, dir)
}

func openSecondThoughts(t *testing.T, dir string) {
	original := pgtest.New(t)
	original.Exec(shopSQL)
	p := loadFixture(t, filepath.Join(dir, secondThoughts), secondThoughtsPolicy)
	p.Ebb(0, "archive", "reindex", "--take-over")
	p.Worker()
	require.Contains(t, p.Ebb(0, "erasures").Stdout, "T-1")
	p.Ebb(0, "undo", "1")
	require.Equal(t, shopRows(original, "true"), shopRows(p.DB, "true"))

	p.Exec(`UPDATE ebb.request SET not_before = now(); INSERT INTO events SELECT n, '2020-01-01Z' FROM generate_series(1001, 3000) n`)
	require.Contains(t, p.Ebb(3, "run").Stdout, "brake")
	require.EqualValues(t, 2300, p.Int("SELECT count(*) FROM events"))
	p.WaitFor("SELECT NOT EXISTS (SELECT FROM orders WHERE id = 250)")
}
