package archive_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	archivesearch "github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestAnArchivesLife(t *testing.T) {
	t.Parallel()
	t.Run("folder", func(t *testing.T) {
		t.Parallel()
		live(t, t.TempDir())
	})
	t.Run("s3", func(t *testing.T) {
		t.Parallel()
		url, _ := pgtest.S3(t)
		live(t, url)
	})
}

func live(t *testing.T, url string) {
	p := ebbtest.New(t, archivetest.ShopSQL, archivetest.ShopPolicy(url, "", shopSearch))
	p.Run(0)
	require.Zero(t, p.Int(`SELECT count(*) FROM shop.orders`))
	listing := ebbtest.Decode[archivesearch.Listing](t, p.Ebb(0, "archive", "list", "--json"))
	require.Greater(t, len(listing.Segments), 1)
	require.Equal(t, [2]int64{300, 900}, [2]int64{listing.Units, listing.Rows})

	found := search(t, p, "orders", "--match", "id=007")
	require.Equal(t, []string{`{"coupon":"C7"}`}, column(found, "details"))
	require.Len(t, found[0].Children["shop.items"], 2)
	require.Equal(t, []string{"250"}, column(search(t, p, "orders", "--match", "coupon=C250"), "id"))
	require.ElementsMatch(t, []string{"7", "17"}, column(search(t, p, "orders", "--match", "customer=7", "--from", "2020-01-08", "--to", "2020-01-28"), "id"))

	// The hold keeps what came back, and not its neighbour.
	restored := restore(t, p, "orders", "--match", "customer=7")
	require.Equal(t, [3]int64{30, 0, 0}, counts(restored))
	p.Exec(`INSERT INTO shop.orders (id, finished_at) OVERRIDING SYSTEM VALUE VALUES (301, '2020-01-08Z')`)
	require.EqualValues(t, 30, p.Run(0).Rules[0].Kept.Held)
	require.Equal(t, "30 60", p.Text(`SELECT count(DISTINCT id) || ' ' || count(line) FROM shop.orders LEFT JOIN shop.items ON order_id = id`))

	// Archived again, a unit has only its latest form, also for a search that only the old one matches.
	p.Exec(`UPDATE shop.orders SET customer_id = 99 WHERE id = 7; DELETE FROM shop.items WHERE order_id = 7 AND line = 2`)
	want := p.Dump("(SELECT * FROM shop.orders WHERE id = 7)", "(SELECT * FROM shop.items WHERE order_id = 7)")
	p.Ebb(0, "hold", "release", restored.Hold)
	p.Run(0)
	require.Zero(t, p.Int(`SELECT count(*) FROM shop.orders`)+p.Int(`SELECT count(*) FROM ebb.held_range`))
	require.Len(t, search(t, p, "orders", "--match", "customer=7"), 29)

	// The files alone are enough, also for a field that is new.
	p.Exec(`DROP SCHEMA ebb CASCADE`)
	require.Equal(t, []string{"99"}, column(search(t, p, "orders", "--match", "id=7"), "customer_id"))
	p.WritePolicy(archivetest.ShopPolicy(url, "", ", search: {tens: id / 10}"))
	require.Contains(t, p.Ebb(1, "archive", "search", "--rule", "orders", "--match", "tens=3").Stderr, "run ebb archive reindex")
	p.Ebb(0, "archive", "reindex")
	require.Len(t, search(t, p, "orders", "--match", "tens=3"), 10)
	require.Equal(t, [3]int64{301, 0, 0}, counts(restore(t, p, "orders", "--all")))
	require.Equal(t, want, p.Dump("(SELECT * FROM shop.orders WHERE id = 7)", "(SELECT * FROM shop.items WHERE order_id = 7)"))
	require.EqualValues(t, 599, p.Int(`SELECT count(*) FROM shop.items`))
	p.Ebb(0, "archive", "verify")

	// A user's hold on a child's table stops expiry. The restore's does not.
	p.WritePolicy(archivetest.ShopPolicy(url, ", keep: 1y, grace: 0", ""))
	p.Ebb(0, "hold", "add", "case", "--table", "shop.items", "--where", "line = 1 OR order_id IS NULL")
	require.Contains(t, strings.Join(p.Run(0).Notes, "\n"), "hold case keeps")
	require.GreaterOrEqual(t, len(search(t, p, "orders")), 300, "only order 301 has no item")
	p.Ebb(0, "hold", "release", "case")
	p.Run(0, "--as-of", "2021-06-01")
	left := ebbtest.Decode[archivesearch.Listing](t, p.Ebb(0, "archive", "list", "--json"))
	require.Less(t, left.Units, int64(300))
	require.Len(t, search(t, p, "orders", "--from", "2020-06-01"), 149, "a segment stays until its newest age has expired")
	p.Run(0)
	store, err := storage.Open(t.Context(), url)
	require.NoError(t, err)
	files, err := store.List(t.Context(), "")
	require.NoError(t, err)
	require.Regexp(t, `^_holds/\w+\.json _owner\.json$`, strings.Join(ebbtest.WithoutReceipts(files), " "), "only the record of the restore's hold is left")
	require.EqualValues(t, 301, p.Int(`SELECT count(*) FROM shop.orders`))
}

func TestALeanArchiveIsReadByPeopleAndByDuckDB(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, archivetest.ShopSQL, archivetest.ShopPolicy("archive", "", ""))
	before := p.Dump("shop.orders", "shop.items")
	p.Run(0)
	require.NoDirExists(t, p.Path("archive", "_search"))

	manual, err := os.ReadFile("../../docs/reference/format.md")
	require.NoError(t, err)
	query := regexp.MustCompile("(?s)```sql\n(.*?)```").FindSubmatch(manual)[1]
	rows := pgtest.DuckDB(t, strings.ReplaceAll(string(query), "'archive/", "'"+p.Path("archive")+"/"))
	require.Len(t, rows, 30)
	require.Equal(t, "7|2020-01-08 00:00:00+00|2", rows[0])

	require.Equal(t, `_unit,_table,_age,id,customer_id,finished_at,details,note,order_id,line,price
1,shop.orders,2020-01-08T00:00:00Z,7,7,2020-01-08 00:00:00+00,"{""coupon"": ""C7""}",'=7,,,
1,shop.items,2020-01-08T00:00:00Z,,,,,,7,1,-1.00
1,shop.items,2020-01-08T00:00:00Z,,,,,,7,2,-2.00
`, p.Ebb(0, "archive", "search", "--rule", "orders", "--match", "id=7", "--csv").Stdout)
	table := p.Ebb(0, "archive", "search", "--rule", "orders")
	require.Contains(t, table.Stdout, "shop.items")
	require.Contains(t, table.Stderr, "first 100 of 300 units")

	for want, args := range map[string][]string{
		`did you mean "orders"`:                {"archive", "search", "--rule", "order"},
		`no key column or search field "note"`: {"archive", "search", "--rule", "orders", "--match", "note=x"},
		"is not a valid bigint":                {"restore", "--rule", "orders", "--match", "id=1 OR true"},
		"either --all":                         {"restore", "--rule", "orders"},
		"is not beside the live tables":        {"restore", "--rule", "orders", "--all", "--into", "shop", "--dry-run"},
		`column "nope" does not exist`:         {"hold", "add", "h", "--table", "shop.orders", "--where", "nope"},
		"not one SQL expression":               {"hold", "add", "h", "--table", "shop.orders", "--where", "true) OR (true"},
		"has passed":                           {"hold", "add", "h", "--table", "shop.orders", "--where", "true", "--until", "2020-01-01"},
		`there is no hold "h"`:                 {"hold", "release", "h"},
	} {
		require.Contains(t, p.Ebb(2, args...).Stderr, want)
	}

	// The rule has left the policy, as a wrong one would.
	p.WritePolicy("archive: {url: archive}\nrules: [{name: never, table: shop.orders, keep: forever}]")
	require.Equal(t, [3]int64{300, 0, 0}, counts(restore(t, p, "orders", "--all", "--dry-run", "--into", "beside")))
	require.Equal(t, [3]int64{300, 0, 0}, counts(restore(t, p, "orders", "--all", "--dry-run")))
	require.Equal(t, "t", p.Text(`SELECT to_regnamespace('beside') IS NULL`))
	require.Empty(t, restore(t, p, "orders", "--all", "--into", "beside").Hold)
	require.Equal(t, before, p.Dump("beside.orders", "beside.items"))
	require.Zero(t, p.Int(`SELECT count(*) FROM shop.orders`))
}

// Files of this size are read in ranges, through their bloom filters.
func TestSearchReadsPartsOfLargeFiles(t *testing.T) {
	t.Parallel()
	url, _ := pgtest.S3(t)
	p := ebbtest.New(t, `
		CREATE TABLE tickets (id uuid PRIMARY KEY, at timestamptz, n int);
		INSERT INTO tickets SELECT md5(n::text)::uuid, timestamptz '2020-01-01Z' + n * interval '1s', n FROM generate_series(1, 20000) n`, `
archive: {url: '`+url+`'}
pace: {workers: 1}
rules: [{name: tickets, table: tickets, age: at, keep: 1d, action: archive, search: {code: "md5('c' || n)"}}]`)
	p.Run(0)
	require.Greater(t, ebbtest.Decode[archivesearch.Listing](t, p.Ebb(0, "archive", "list", "--json")).Segments[0].Bytes, int64(600<<10))
	require.Equal(t, []string{"19999"}, column(search(t, p, "tickets", "--match", "id="+p.Text(`SELECT md5('19999')`)), "n"))
	require.Equal(t, []string{"77"}, column(search(t, p, "tickets", "--match", "code="+p.Text(`SELECT md5('c77')`)), "n"))
	require.Empty(t, search(t, p, "tickets", "--match", "code=none"))
}
