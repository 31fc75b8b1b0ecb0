package stores_test

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/starter"
)

const firstStoresPolicy = "archive: {url: archive}\nstores: {messages: {}, stage: {model: v0.1/stage.yaml}}"

// storesOfTheFirstRelease opens a dump of what v0.1 stored, with that release's model and IDocs.
func storesOfTheFirstRelease(t *testing.T) *store {
	s := &store{Project: ebbtest.New(t, "", firstStoresPolicy), t: t}
	require.NoError(t, os.CopyFS(s.Path("v0.1"), os.DirFS("testdata/v0.1")))
	psql(t, s.DB, "testdata/v0.1/database.sql")
	return s
}

// currentStores names the stores that are at this build's version.
func (s *store) currentStores() (names []string) {
	for _, set := range dbschema.Stores() {
		if set.RequireCurrent(s.t.Context(), s.Pool) == nil {
			names = append(names, set.Name())
		}
	}
	return names
}

func TestWhateverWritesFirstUpgradesAStore(t *testing.T) {
	t.Parallel()
	both := []string{"messages", "stage"}
	for name, c := range map[string]struct {
		write func(*store)
		want  []string
	}{
		"run":     {func(s *store) { s.Run(0) }, both},
		"worker":  {func(s *store) { s.Worker() }, both},
		"migrate": {func(s *store) { s.Ebb(0, "migrate") }, both},
		"DBA":     {func(s *store) { s.Exec(s.Ebb(0, "migrate", "--print").Stdout) }, both},
		"load":    {func(s *store) { s.Ebb(0, "stage", "load", "--no-wait", "--pool", "main", "v0.1/1.xml") }, []string{"stage"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := storesOfTheFirstRelease(t)
			c.write(s)
			require.Equal(t, c.want, s.currentStores())
		})
	}
}

func TestAWorkersRunUpgradesAStoreThatThePolicyHasGained(t *testing.T) {
	t.Parallel()
	s := storesOfTheFirstRelease(t)
	s.WritePolicy("stores: {stage: {model: v0.1/stage.yaml}}")
	s.Worker()
	require.Equal(t, []string{"stage"}, s.currentStores())

	s.WritePolicy(firstStoresPolicy)
	run, err := starter.New(pgtest.TemporalClient(t, ""), s.Queue).Start(t.Context(), job.Housekeeping, job.Request{})
	require.NoError(t, err)
	report, err := run.Wait(t.Context())
	require.NoError(t, err)
	require.Equal(t, job.StatusCompleted, report.Status)
	require.Equal(t, []string{"messages", "stage"}, s.currentStores())
}

func TestARoleThatMayNotUpgradeAStoreIsToldWhoMust(t *testing.T) {
	t.Parallel()
	s := storesOfTheFirstRelease(t)
	require.NoError(t, dbschema.Ledger.Migrate(t.Context(), s.Pool))
	_, url := s.Role(`GRANT USAGE ON SCHEMA ebb, ebb_messages, ebb_stage TO %s`, `GRANT ALL ON ALL TABLES IN SCHEMA ebb, ebb_messages, ebb_stage, public TO %s`)
	const remedy = "ebb migrate --store messages --print"
	require.Contains(t, s.Ebb(1, "run", "--with-worker", "--database-url", url).Stderr, remedy)
	require.Contains(t, s.Ebb(1, "doctor", "--database-url", url).Stdout, remedy)
	require.Empty(t, s.currentStores())

	s.Exec(s.Ebb(0, "migrate", "--print", "--database-url", url).Stdout)
	s.Run(0, "--database-url", url)
}

func TestStoresOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	s := storesOfTheFirstRelease(t)
	require.Contains(t, s.messages(2, "status").Stderr, "run ebb migrate --store messages")
	s.messages(0, "interface", "add", "another")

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
