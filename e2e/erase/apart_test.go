package erase_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

func TestARunTakesUpARequestBeforeItDeletesThePersonsParents(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, `
		CREATE TABLE orders (id int PRIMARY KEY, customer int, at timestamptz DEFAULT '2020-01-01Z');
		CREATE TABLE items (id int PRIMARY KEY, order_id int REFERENCES orders, at timestamptz DEFAULT '2020-01-01Z');
		INSERT INTO orders VALUES (1, 1), (2, 2);
		INSERT INTO items VALUES (1, 1), (2, 2)`, `
archive: {url: archive}
subjects: {customer: [{table: orders, by: customer, erase: delete, children: [{table: items}]}]}
rules:
  - {name: items, table: items, age: at, keep: 1d, action: archive}
  - {name: orders, table: orders, age: at, keep: 1d, action: delete, after: items}`)
	p.Setenv("EBB_KEY", key)
	require.Contains(t, p.Ebb(1, "check").Stdout, "archive the two as one unit")
	p.Ebb(0, "migrate")
	p.Exec("SELECT ebb.request_erasure('customer', '2', not_before => now() + interval '14 days')")
	p.Run(0)
	require.Zero(t, p.Int("SELECT count(*) FROM orders"))
	p.Exec("UPDATE ebb.request SET not_before = now()")
	p.Run(0)
	require.Contains(t, p.Ebb(0, "erasures", "review").Stdout, "public.orders id 2")
	p.Ebb(2, "erasures", "confirm", "customer", "2", "--row", "public.orders id 1")
	p.Ebb(0, "erasures", "confirm", "customer", "2")
	p.Run(0)
	require.Equal(t, []string{"1"}, archivetest.Rows(t, p.Path("archive"), "public.items", "id"))
}
