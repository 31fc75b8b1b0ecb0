package stores_test

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

// TestStoresOfTheFirstRelease opens a dump of what v0.1 stored, with that release's model and IDocs.
func TestStoresOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	s := &store{Project: ebbtest.New(t, "", "stores: {messages: {}, stage: {model: v0.1/stage.yaml}}"), t: t}
	require.NoError(t, os.CopyFS(s.Path("v0.1"), os.DirFS("testdata/v0.1")))
	psql(t, s.DB, "testdata/v0.1/database.sql")
	require.Contains(t, s.messages(2, "status").Stderr, "run ebb migrate --store messages")
	s.Ebb(0, "migrate", "--store", "messages")
	s.Ebb(0, "migrate", "--store", "stage")

	// Among them is one with a number for an attribute, and one with an empty ID. An error is not retried.
	delivered := map[string]map[string]string{}
	for range 2 {
		for _, d := range s.claimSome(9, time.Minute) {
			delivered[d.ID] = d.Attributes
			s.completeLease(d.Lease)
		}
	}
	require.Equal(t, map[string]map[string]string{"first": nil, "second": nil, "number": {"n": "7"}, "": nil}, delivered)
	require.Equal(t, []string{"first delivered", "second delivered", "failed error", "number delivered", " delivered"}, s.states())
	require.True(t, s.accept(eo("first")).Duplicate)
	require.Contains(t, s.messages(0, "interface", "list").Stdout, "ARCH")

	// The first file is known and published, and the second is loaded but not composed.
	s.Worker()
	require.Contains(t, s.Ebb(0, "stage", "load", "--pool", "main", "v0.1/1.xml").Stdout, "loaded 0 raw items")
	s.Ebb(0, "stage", "compose", "--pool", "main")
	s.Ebb(0, "stage", "publish", "--pool", "main")
	require.Equal(t, []string{"(a,2,1.5,3)", "(b,1,,2)"}, s.Sorted(`SELECT product::text FROM product`))
}
