package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// asOf is the moment of each test's plan.
var asOf = time.Date(2026, 3, 31, 12, 0, 0, 0, time.UTC)

func parse(t *testing.T, rules string) (*policy.Policy, []*policy.Rule) {
	t.Helper()
	p, err := policy.Parse("ebb.yaml", []byte("archive: {url: /archive}\nrules:"+rules))
	require.NoError(t, err)
	chosen, err := p.Select(nil)
	require.NoError(t, err)
	return p, chosen
}

func build(t *testing.T, db *pgtest.DB, rules string) []*Rule {
	t.Helper()
	p, chosen := parse(t, rules)
	planned, err := Build(t.Context(), db.Pool, p, chosen, asOf)
	require.NoError(t, err)
	return planned
}
