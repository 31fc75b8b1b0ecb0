package console

import (
	"encoding/csv"
	"html"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

const shopLookup = "/databases/shop/lookup"

// everyWay asks for both customers' orders as a page, as both downloads and through the API.
func (s *served) everyWay(status int) (bodies []string) {
	s.t.Helper()
	for _, format := range []string{"", "csv", "json"} {
		bodies = append(bodies,
			s.post(status, shopLookup, url.Values{"rule": {"orders"}, "from": {"2019-01-01"}, "format": {format}}),
			s.get(status, shopUnits+"?match=id=45&match=id=46&format="+format),
			s.post(status, shopUnits, url.Values{"match": {"id=45", "id=46"}, "format": {format}}))
	}
	return bodies
}

var ofCustomer4242 = regexp.MustCompile(`(note|product) (\d|[1-3]\d|4[0-5])\b`)

func TestNoWayShowsSomeoneWhoWaitsToBeErased(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	s, keyless := serve(t, nil, shop.entry("shop", withKey)), serve(t, nil, shop.entry("shop"))
	for _, body := range keyless.everyWay(200) {
		require.Regexp(t, ofCustomer4242, body)
	}
	shop.askToErase("4242")
	for _, body := range s.everyWay(200) {
		require.NotRegexp(t, ofCustomer4242, body, "a row that waits to be erased is shown")
		require.Contains(t, body, "product 46")
	}
	require.Equal(t, "0", s.send(shopUnits+"?match=customer=4242", nil).Header.Get("X-Total-Count"))
	for _, body := range keyless.everyWay(409) {
		require.Contains(t, body, "gives shop no key_env")
		require.NotContains(t, body, "product")
	}
	for _, page := range pagesOf("shop") {
		require.NotRegexp(t, `\b4242\b`, s.get(200, page))
	}
}

func TestADatabaseIsNeverReadWithAnothersArchiveOrAnOldPolicy(t *testing.T) {
	t.Parallel()
	shop, other, bare := newShop(t), newShop(t), pgtest.New(t)
	s := serve(t, nil, shop.entry("shop"), entry(t, "other", other.readerURL, shop.Path("ebb.yaml")), entry(t, "bare", bare.URL, shop.Path("ebb.yaml")))
	require.Contains(t, s.get(409, "/api/databases/other/rules/orders/units"), "belongs to another database")
	require.Contains(t, s.get(409, "/api/databases/bare/rules/orders/units"), "has no ledger")
	require.Contains(t, s.get(400, "/api/databases/shop/rules/visits/units"), "only to undo")
	s.get(400, "/api/databases/shop/rules/..%2Fvisits/units")
	require.Len(t, s.ids(shopUnits), 50)

	shop.WritePolicy(strings.Replace(shopPolicy, "90d", "91d", 1))
	_, err := ledger.New(shop.Pool).Apply(t.Context(), "ebb", shop.Policy, nil, "")
	require.NoError(t, err)
	require.Contains(t, s.get(409, shopUnits), "superseded")
	require.Contains(t, s.get(200, "/databases/shop/schedule"), "This policy is not in force")
}

func TestALookupPagesAndRefusesWhatItCannotRead(t *testing.T) {
	t.Parallel()
	s := serve(t, nil, newShop(t).entry("shop"))
	var paged []int
	for _, offset := range []string{"0", "20", "40", "60"} {
		paged = append(paged, s.ids(shopUnits+"?match=customer%3D4242&limit=20&offset="+offset)...)
	}
	require.Len(t, paged, 45)
	require.Equal(t, s.ids(shopUnits+"?match=customer%3D4242"), paged)
	require.Contains(t, s.post(200, shopLookup, url.Values{"field:note": {" note 3 "}}), "product 3<")
	require.Contains(t, s.post(400, shopLookup, url.Values{"field:customer": {" "}}), "Type a value")
	for query, why := range map[string]string{
		"customer=7": "unknown", "limit=1&limit=2": "twice", "match=7": "name=value", "match=custmer=7": "use one of", "match=id=x": "not a valid integer",
		"from=yesterday": "from cannot be read", "limit=-1": "whole number", "format=xml": "json or csv", "match=note=%00": "not text", "match=id=1;x": "percent-encode",
	} {
		require.Contains(t, s.get(400, shopUnits+"?"+query), why)
	}
	require.Equal(t, 415, s.send(shopUnits, url.Values{"match": {"id=1"}}, "Content-Type", "application/json").Status)
}

func TestEachLookupIsLoggedWithoutItsValues(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	s := serve(t, nil, shop.entry("shop"))
	s.get(200, shopUnits+"?match=note=note+46&match=id=46")
	s.post(200, shopLookup, url.Values{"field:note": {"secret"}})
	s.get(400, shopUnits+"?match=id=secret")
	s.get(400, shopUnits+"?match=secret=1")
	s.get(400, "/api/databases/shop/rules/secret/units")
	log := s.log.String()
	require.Contains(t, log, "msg=lookup database=shop rule=orders fields=id,note values=2 by_age=false units=1 status=200 client=127.0.0.1")
	require.Equal(t, 5, strings.Count(log, "msg=lookup"))
	require.NotRegexp(t, "secret|note 46|product", log)

	off := serve(t, func(o *Options) { o.NoLookups = true }, shop.entry("shop"))
	for _, body := range append(off.everyWay(403), off.get(403, shopLookup)) {
		require.Contains(t, body, "turned off")
	}
	require.NotContains(t, off.get(200, "/databases/shop"), "/lookup")
}

func TestADownloadsCellsStayText(t *testing.T) {
	t.Parallel()
	shop := newSite(t, shopSQL+`UPDATE orders SET note = (ARRAY['=1+1', '+1', '-1', '@A1', E'\t=1', E'\n=1', ' =1'])[id] WHERE id <= 7`, shopPolicy)
	shop.Run()
	r := serve(t, nil, shop.entry("shop")).send(shopLookup, url.Values{"field:customer": {"4242"}, "format": {"csv"}, "offset": {"20"}})
	require.NotContains(t, r.Header.Get("Content-Disposition"), "4242.")
	lines, err := csv.NewReader(strings.NewReader(r.Body)).ReadAll()
	require.NoError(t, err)
	require.Len(t, lines, 1+2*45, "a download has all units, whatever page is open")
	for _, line := range lines {
		for _, cell := range line {
			require.NotRegexp(t, `^\s*[=+@-]`, cell)
		}
	}
}

func TestTheCommandForAUnitWhoseKeyWasUsedAgainNamesItsAge(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	shop.Exec("INSERT INTO orders VALUES (1, 9, 'again', '2021-01-01Z')")
	shop.Run()
	page := html.UnescapeString(serve(t, nil, shop.entry("shop")).post(200, shopLookup, url.Values{"field:id": {"1"}}))
	require.Contains(t, page, "<b>ebb restore --rule orders --match id=1 --from 2020-01-01T00:00:00Z --to 2020-01-01T00:00:00.000001Z</b>")
}

func TestNoCommandPutsBackWhatThePageLeavesOut(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	s, period := serve(t, nil, shop.entry("shop", withKey)), url.Values{"from": {"2019-01-01"}}
	page := s.post(200, shopLookup, period)
	require.Contains(t, page, "ebb restore --rule orders --from")
	require.Contains(t, page, "needs a role that may write")
	shop.askToErase("4242")
	// The second lookup leaves nothing out, and must not differ by that.
	for _, form := range []url.Values{period, {"field:customer": {"7"}}} {
		page = s.post(200, shopLookup, form)
		require.Equal(t, 5, strings.Count(page, "ebb restore"), "only each unit that is shown has a command")
		require.Contains(t, page, "ebb restore --rule orders --match id=46")
	}
}
