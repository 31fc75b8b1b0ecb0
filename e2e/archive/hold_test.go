package archive_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

func TestAHoldStopsARunUnderWay(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, archivetest.ShopSQL, archivetest.ShopPolicy("archive", "", shopSearch+", pace: {workers: 1}"))
	gate := p.Gate("DELETE", "shop.orders", "OLD.id = 1")
	run := p.StartRun()
	gate.Await()
	add := p.Start("hold", "add", "case", "--table", "shop.items", "--where", "order_id IN (50, 290) AND line = 2", "--reason", "dispute")
	p.WaitFor(`SELECT count(*) > 0 FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ExclusiveLock' AND NOT granted
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`)
	require.False(t, add.Ended(), "a batch that has not read the hold is still open")
	gate.Open()
	add.Wait(0)
	run.Wait(0)
	require.Equal(t, []string{"290", "290", "50", "50"}, p.Sorted(`SELECT order_id FROM shop.items`))

	// Order 50 was in a segment already. Its copy has gone, and the search data still fits the rest.
	require.Empty(t, search(t, p, "orders", "--match", "coupon=C50"))
	require.Equal(t, []string{"51"}, column(search(t, p, "orders", "--match", "coupon=C51"), "id"))
	p.Ebb(0, "archive", "verify")

	require.Contains(t, p.Ebb(2, "hold", "add", "case", "--table", "shop.orders", "--where", "true").Stderr, "another hold is named")
	p.Ebb(0, "hold", "release", "case")
	holds := ebbtest.Decode[struct{ Holds []ledger.Hold }](t, p.Ebb(0, "hold", "list", "--all", "--json")).Holds
	require.Len(t, holds, 1)
	require.Equal(t, []string{"dispute", ledger.HoldReleased}, []string{holds[0].Reason, holds[0].State})
	require.NotEmpty(t, holds[0].PlacedBy)
	require.Equal(t, holds[0].PlacedBy, holds[0].ReleasedBy)
	require.True(t, holds[0].ReleasedAt.After(holds[0].PlacedAt))
}

func TestExpiryNeverUncoversAStaleForm(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, archivetest.ShopSQL, archivetest.ShopPolicy("archive", ", keep: 1y", ""))
	p.Run(0)
	hold := restore(t, p, "orders", "--match", "id=1").Hold
	p.Exec(`UPDATE shop.orders SET note = 'later'`)
	p.Ebb(0, "hold", "release", hold)
	// The order's new segment is past archive.keep at once, and its first one is not.
	p.WritePolicy(archivetest.ShopPolicy("archive", ", keep: 1y, grace: 0", ""))
	require.Contains(t, p.Run(0, "--as-of", "2021-01-03").Notes[0], "earlier form")
	require.Equal(t, []string{`"later"`}, column(search(t, p, "orders", "--match", "id=1"), "note"))
}

func TestAHoldThatOnlyTheArchiveHasStopsEveryRule(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, archivetest.ShopSQL+`; CREATE TABLE logins (id int, at timestamptz, ip text)`, `
archive: {url: archive}
rules:
  - {name: orders, table: shop.orders, age: finished_at, keep: 90d, action: archive, children: [{table: shop.items}]}
  - {name: ips, table: logins, age: at, keep: 30d, action: redact, set: {ip: null}}
  - {name: logins, table: logins, age: at, keep: 90d, action: delete}`)
	p.Run(0)
	p.Ebb(0, "hold", "add", "case", "--table", "logins", "--where", "id = 1")
	restore(t, p, "orders", "--match", "id=7")
	p.Exec(`INSERT INTO logins VALUES (1, '2020-01-01Z', 'a'), (2, '2020-01-01Z', 'b'); DROP SCHEMA ebb CASCADE`)
	require.Regexp(t, "case .* only in the archive", p.Ebb(0, "hold", "list").Stdout)

	report := p.Run(1)
	require.Equal(t, []string{"1a", "2b"}, p.Sorted(`SELECT id || ip FROM logins`))
	require.Contains(t, report.Rules[2].Reason, `records hold "`)
	p.Run(1, "--rule", "logins")
	require.Equal(t, []string{"1a", "2b"}, p.Sorted(`SELECT id || ip FROM logins`))

	p.Ebb(0, "archive", "reindex")
	p.Run(0)
	require.Equal(t, []string{"1a"}, p.Sorted(`SELECT id || ip FROM logins`))
	require.Equal(t, []string{"7"}, p.Sorted(`SELECT id FROM shop.orders`), "a restored row went again")

	p.Ebb(0, "hold", "add", "restored", "--table", "shop.orders", "--where", "id = 7")
	p.Ebb(0, "hold", "release", "restore-1")
	p.Exec(`INSERT INTO shop.orders (id, finished_at) OVERRIDING SYSTEM VALUE VALUES (301, '2020-01-08Z')`)
	p.Run(0)
	require.Equal(t, []string{"7"}, p.Sorted(`SELECT id FROM shop.orders`))
	require.NotContains(t, p.Ebb(0, "hold", "list").Stdout, "only in the archive")
}
