package console

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops/doctor"
	"github.com/ebb/ebb/internal/ops/growth"
	"github.com/ebb/ebb/internal/ops/recorded"
)

func TestNoPageReadsAUsersTable(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	shop.Hold("case", "visits", "region = 'EU'")
	shop.askToErase("7")
	_, ledgerOnly := shop.Role("GRANT USAGE ON SCHEMA ebb TO %s", "GRANT SELECT ON ALL TABLES IN SCHEMA ebb TO %s")
	_, err := shop.Begin().Exec(t.Context(), "LOCK orders, items, visits")
	require.NoError(t, err)
	s := serve(t, nil, entry(t, "shop", ledgerOnly, shop.Path("ebb.yaml")))
	for _, path := range append(pagesOf("shop"), "/", "/databases/shop/rules/orders", "/databases/shop/runs/1") {
		require.NotContains(t, s.get(200, path), `badge bad`, path)
	}
}

func TestAnOldRecordingIsNeverGreen(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	paths := []string{"/", "/databases/shop", "/databases/shop/rules/orders"}
	s := serve(t, nil, shop.entry("shop"))
	for _, path := range paths {
		require.Contains(t, s.get(200, path), `"badge good">Keeping up`)
	}
	require.NoError(t, recorded.SaveFindings(t.Context(), ledger.New(shop.Pool), "ebb", doctor.Report{}))
	require.Contains(t, s.get(200, "/databases/shop/findings"), "No findings")

	shop.Exec("UPDATE ebb.observation SET at = at - interval '3 days'")
	asleep := *s.watch.latest.Load()
	asleep.ReadAt = asleep.ReadAt.Add(-time.Minute)
	s.watch.latest.Store(&asleep)
	for _, path := range paths {
		page := s.get(200, path)
		require.NotContains(t, page, `"badge good">Keeping up`, "an old recording is green")
		require.Contains(t, page, "recorded 3 days ago")
	}
	require.NotContains(t, s.get(200, "/databases/shop/findings"), "No findings")
}

func TestTheScheduleSaysWhatThePolicyDoes(t *testing.T) {
	t.Parallel()
	shop := newSite(t, shopSQL, shopPolicy)
	hash := shop.Policy.Hash
	shop.write(strings.Replace(shopPolicy, "Tax law", "Another law", 1))
	require.Equal(t, hash, shop.Policy.Hash, "a reason stops no run")
	shop.write(`
archive: {url: archive, keep: 10y}
rules:
  - {name: a, table: orders, keep: forever, where: customer_id = 1}
  - {name: b, table: orders, age: at, keep: 18mo, action: archive, archive: {keep: forever}, omit: note, reason: Tax law}
  - {name: c, table: visits, age: at, keep: 36h, action: redact, set: {region: null}}
  - {name: d, table: visits, age: at, keep: 2w, action: delete, undo: 1d, keep_last: {rows: 3}}
  - {name: e, table: events, age: at, keep: 1y, action: archive}`)
	var lines []string
	for _, rule := range shop.Policy.Rules {
		line := scheduleLineOf(shop.Policy, &rule)
		lines = append(lines, strings.Join(append([]string{line.Period, line.Action, line.Archive, line.Reason}, line.Exceptions...), "|"))
	}
	require.Equal(t, []string{
		"forever|keep|none|", "18 months|archive|forever, without note|Tax law", "36 hours|redact region|none|",
		"14 days|delete|a copy for 1 day after the removal||each group keeps its newest 3 rows", "1 year|archive|until 10 years old|",
	}, lines)
	require.Contains(t, serve(t, nil, shop.entry("shop")).get(200, "/databases/shop/schedule"), "has used this policy yet")
}

func TestTheForecastIsDrawnToScale(t *testing.T) {
	t.Parallel()
	start := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	sample := func(days int, bytes int64) ledger.Sample {
		return ledger.Sample{At: start.AddDate(0, 0, days), Tables: []ledger.TableSample{{Bytes: bytes}}}
	}
	samples := []ledger.Sample{sample(0, 0), sample(8, 100)}
	size := chartsOf(samples, growth.Forecast{Trend: growth.Levelling, LevelBytes: 200, LevelAt: start.AddDate(0, 0, 14)}, nil)[0]
	require.Equal(t, "50,136 202,73", size.Line)
	require.Equal(t, "202,73 316,10 354,10", size.Forecast)
	require.Empty(t, chartsOf(samples, growth.Forecast{Trend: growth.Unknown}, nil)[0].Forecast)
}

func TestTheManualsGrantsAreEnoughForALookup(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	role, url := shop.Role("GRANT USAGE ON SCHEMA ebb TO %s", "GRANT SELECT ON ALL TABLES IN SCHEMA ebb TO %s")
	s := serve(t, nil, entry(t, "shop", url, shop.Path("ebb.yaml"), withKey))
	require.Len(t, s.ids(shopUnits+"?match=customer=7"), 5)
	shop.askToErase("7")
	shop.Exec("GRANT SELECT ON orders, items TO " + role)
	require.Len(t, s.ids(shopUnits), 45)
}
