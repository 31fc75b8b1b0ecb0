package upkeep

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestTheLongerOfTwoPeriodsApplies(t *testing.T) {
	ctx, db, first := t.Context(), pgtest.New(t), archivetest.Policy(t)
	db.Exec("CREATE TABLE orders (id bigint PRIMARY KEY, note text)")
	require.NoError(t, dbschema.Ledger.Migrate(ctx, db.Pool))
	m := archivetest.Write(t, first, 1, map[int64]string{1: ""})
	m.Keep = "2d"
	under := func(keep, rule string) *Keeper {
		p, err := policy.Parse("ebb.yaml", fmt.Appendf(nil, "archive: {url: %q, grace: 0, keep: %s}\nrules: [{age: at, keep: 1d, action: archive, %s}]", first.Archive.URL, keep, rule))
		require.NoError(t, err)
		keeper, err := NewKeeper(ctx, db.Pool, p)
		require.NoError(t, err)
		return keeper
	}
	const orders = "name: orders, table: orders"
	_, err := under("2d", orders).Reindex(ctx, false)
	require.NoError(t, err)

	for rule, want := range map[string]string{
		orders: "2d",
		"name: sales, table: orders, archive: {keep: 90y}": "90y",
		"name: other, table: other, archive: {keep: 90y}":  "2d",
	} {
		e := &expiring{Keeper: under("1d", rule), Terms: Terms{AsOf: time.Now()}}
		keep, err := e.longestPeriod(ctx, m, &policy.Period{Days: 1})
		require.NoError(t, err)
		require.Equal(t, want, keep.String(), rule)
	}

	expire := func(keep string, terms Terms) Expiry {
		terms.AsOf, terms.Rules = time.Now(), []string{"orders"}
		expiry, err := under(keep, orders).Expire(ctx, terms)
		require.NoError(t, err)
		return expiry
	}
	require.Zero(t, expire("100y", Terms{}).Segments)
	slip := expire("2d", Terms{})
	require.Zero(t, slip.Segments, "a period that was raised, and then lowered by a slip")
	require.Contains(t, slip.Notes()[0], "ebb archive expire --rule orders)")

	require.Zero(t, expire("90y", Terms{Keep: &policy.Period{Months: 90 * 12}, Confirm: true}).Segments)
	later, err := under("90y", orders).Expire(ctx, Terms{AsOf: m.Newest.AddDate(91, 0, 0), Rules: []string{"orders"}})
	require.NoError(t, err)
	require.Equal(t, 1, later.Segments, "the confirmed period")
}
