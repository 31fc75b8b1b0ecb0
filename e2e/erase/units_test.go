package erase_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/job"
)

func TestHoldThatIsPlacedWhileASegmentIsCopiedKeepsItsRows(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, `CREATE TABLE posts AS SELECT n AS id, 7 AS author, timestamptz '2020-01-01Z' AS at FROM generate_series(1, 2) n UNION ALL SELECT 3, 8, '2020-01-01Z'`, `
archive: {url: archive}
rules: [{name: posts, table: posts, age: at, keep: 1d, action: archive}]
subjects: {writer: [{table: posts, by: author, erase: delete}]}`)
	p.Setenv("EBB_KEY", key)
	p.Run(0)
	copying := p.Gate("INSERT", "ebb.segment", "true")
	erasing := p.Start("erase", "writer", "7", "--with-worker")
	copying.Await()
	p.Ebb(0, "hold", "add", "late", "--table", "posts", "--where", "id = 2")
	copying.Open()
	require.Contains(t, erasing.Wait(3).Stdout, "hold late keeps archived rows")
	require.Equal(t, []string{"2", "3"}, p.Archived("public.posts", "id"))
}

func TestDemoDefersUnderItsHoldAndThenFinishes(t *testing.T) {
	t.Parallel()
	reports := ebbtest.Decode[map[string]*job.ErasureReport](t, ebbtest.New(t, "", "").Ebb(0, "demo", "erase", "--json"))
	require.Contains(t, reports["under_hold"].Waits, "rows of public.orders refer to rows of public.customers and stay for now")
	orders := reports["after_release"].Table("public.orders")
	require.EqualValues(t, 40, orders.Live.Deleted+orders.Archived.Deleted)
}
