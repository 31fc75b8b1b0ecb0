package archived_test

import (
	"bytes"
	"context"
	"encoding/json"
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/archived"
	"github.com/ebb/ebb/internal/cli"
	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.MainWithExamples(m, true) }

const (
	ordersSQL = `
		CREATE TABLE orders (id int PRIMARY KEY, customer_id int, placed_at timestamptz);
		CREATE TABLE items (order_id int REFERENCES orders, product text);
		INSERT INTO orders VALUES (1, 42, '2020-03-01Z'), (2, 7, '2020-04-01Z'), (3, 42, '2020-05-01Z');
		INSERT INTO items VALUES (1, 'kettle'), (1, 'teapot'), (2, 'chair'), (3, 'lamp')`
	ordersPolicy = `
archive: {url: archive}
rules:
  - {name: orders, table: orders, age: placed_at, keep: 1y, action: archive, search: {customer: customer_id}, children: [{table: items}]}
subjects:
  customer: [{table: orders, by: customer_id, erase: delete, children: [{table: items}]}]`
)

// archiveSampleOrders fills the examples' database, and has ebb run archive it.
func archiveSampleOrders() (policyFile string, cleanUp func()) {
	check := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	dir, err := os.MkdirTemp("", "ebb-example")
	check(err)
	policyFile = filepath.Join(dir, "ebb.yaml")
	check(os.WriteFile(policyFile, []byte(ordersPolicy), 0o600))
	ctx := context.Background()
	db, err := pgx.Connect(ctx, os.Getenv("EBB_DATABASE_URL"))
	check(err)
	defer db.Close(ctx)
	_, err = db.Exec(ctx, ordersSQL)
	check(err)
	var output bytes.Buffer
	if cli.Main([]string{"run", "--with-worker", "--policy", policyFile}, nil, &output, os.Stderr) != 0 {
		log.Panic(output.String())
	}
	return policyFile, func() { check(os.RemoveAll(dir)) }
}

func TestASearchIsTheCommandsWithoutThoseWhoWaitToBeErased(t *testing.T) {
	s, ctx := archivetest.New(t, ordersSQL, ordersPolicy), t.Context()
	require.NoError(t, os.WriteFile(s.Path("ebb.yaml"), []byte(ordersPolicy), 0o600))
	s.Run()
	ebb := func(args ...string) string {
		var stdout, stderr bytes.Buffer
		require.Zero(t, cli.Main(append(args, "--database-url", s.URL, "--policy", s.Path("ebb.yaml")), nil, &stdout, &stderr), "%s", &stderr)
		return stdout.String()
	}
	open := func(url, key string) *archived.Archive {
		archive, err := archived.Open(ctx, archived.Options{DatabaseURL: url, PolicyFile: s.Path("ebb.yaml"), Key: key})
		require.NoError(t, err)
		t.Cleanup(archive.Close)
		return archive
	}
	all := archived.Query{Rule: "orders"}
	found, err := open(s.URL, "").Search(ctx, all)
	require.NoError(t, err)
	units, err := json.Marshal(found.Units)
	require.NoError(t, err)
	require.JSONEq(t, ebb("archive", "search", "--rule", "orders", "--json"), `{"units":`+string(units)+`}`)

	found, err = open(s.URL, "").Search(ctx, archived.Query{Rule: "orders", Offset: 1, Limit: 1})
	require.NoError(t, err)
	require.Equal(t, []int{3, 1}, []int{found.Total, len(found.Units)})
	id, _ := found.Units[0].Root().Get("id")
	require.Equal(t, "2", id)

	const key = "a key of thirty-two bytes or more"
	t.Setenv("EBB_KEY", key)
	ebb("erase", "customer", "42", "--not-before", "14d")
	found, err = open(s.URL, key).Search(ctx, all)
	require.NoError(t, err)
	require.Equal(t, []int{1, 1}, []int{found.Total, len(found.Units)})
	found, err = open(s.URL, "").Search(ctx, all)
	require.ErrorIs(t, err, archived.ErrWithheld, "the environment's key may be another database's")
	require.Empty(t, found.Units)

	_, err = archived.Open(ctx, archived.Options{PolicyFile: s.Path("ebb.yaml")})
	require.ErrorContains(t, err, "needs both")
}
