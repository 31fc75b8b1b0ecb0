package lookup_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/ops/lookup"
	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestALookupStartsAgainIfItsSegmentIsReplaced(t *testing.T) {
	s := archivetest.New(t, `
		CREATE TABLE orders (id int PRIMARY KEY, customer int, at timestamptz DEFAULT '2020-01-01Z');
		INSERT INTO orders VALUES (1, 7), (2, 13), (3, 42)`, `
archive: {url: archive}
rules: [{name: orders, table: orders, age: at, keep: 1d, action: archive}]
subjects: {customer: [{table: orders, by: customer, erase: delete}]}`)
	s.Run()
	t.Setenv(secret.Variable, secret.New())
	s.Exec("SELECT ebb.request_erasure('customer', '13', not_before => now() + interval '1 day')")
	ctx, intake := t.Context(), erase.Intake{Pool: s.Pool, Policy: s.Policy}
	require.NoError(t, intake.TakeUp(ctx))

	// The key is asked for between the search and the reading of the files.
	replace := sync.OnceFunc(func() {
		s.Exec("SELECT ebb.request_erasure('customer', '7')")
		require.NoError(t, intake.TakeUp(ctx))
		require.NoError(t, intake.Begin(ctx))
		token := s.Texts("SELECT token::text FROM ebb.erasure")[0]
		require.NoError(t, erase.Kind.Do(ctx, attempt.Job{Pool: s.Pool, Policy: s.Policy, Token: token}))
	})
	source := lookup.Source{Pool: s.Pool, Policy: s.Policy, Key: func() (secret.Key, error) {
		replace()
		return secret.FromEnv()
	}}
	answer, err := source.Find(ctx, lookup.Question{Query: search.Query{Rule: "orders"}})
	require.NoError(t, err)
	require.Len(t, answer.Units, 1)
	id, _ := answer.Units[0].Root.Get("id")
	require.Equal(t, "3", id)
}
