package console

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func serveUnopened(t *testing.T, change func(*Options)) *served {
	return serve(t, change, entry(t, "shop", "", "ebb.yaml"))
}

func TestEveryAddressNeedsTheToken(t *testing.T) {
	t.Parallel()
	s := serveUnopened(t, nil)
	paths := append(pagesOf("shop"), "/", "/nothing", "/assets/../api/databases", "/sign-in/../api/databases", "/sign-in?token="+token, "/?token="+token, "/api/openapi.json")
	for path := range loadOpenAPI(t).Paths.Map() {
		paths = append(paths, strings.NewReplacer("{database}", "shop", "{rule}", "orders", "{run}", "1").Replace(path))
	}
	for _, path := range paths {
		for _, given := range []string{"", "Bearer", "Bearer " + token + "x", "Basic " + token} {
			r := s.send(path, nil, "Authorization", given, "Cookie", "ebb="+token)
			require.Equal(t, 401, r.Status, "served without the token: %s", path)
			require.NotContains(t, strings.ReplaceAll(r.Body, path, ""), "shop")
		}
		r := s.send(path, nil)
		assert.Equal(t, "no-store", r.Header.Get("Cache-Control"), path)
		assert.Equal(t, "no-referrer", r.Header.Get("Referrer-Policy"), path)
		assert.Contains(t, r.Header.Get("Content-Security-Policy"), "default-src 'none'", path)
		assert.NotContains(t, r.Header.Get("Content-Security-Policy"), "unsafe", path)
	}
	require.NotContains(t, s.log.String(), token)
}

func TestASessionBeginsWithTheTokenAndEndsWithTheSignOut(t *testing.T) {
	t.Parallel()
	s := serveUnopened(t, func(o *Options) { o.Encrypted = true })
	signIn := func(token, next string, headers ...string) reply {
		return s.send("/sign-in", url.Values{"token": {token}, "next": {next}}, append(headers, "Authorization", "")...)
	}
	require.Equal(t, 401, signIn("wrong", "/").Status)
	require.Equal(t, 403, signIn(token, "/", "Sec-Fetch-Site", "cross-site").Status)
	for _, elsewhere := range []string{"//example.test", "/\\example.test", "https://example.test"} {
		require.Equal(t, "/", signIn(token, elsewhere).Header.Get("Location"))
	}
	r := signIn(token+"\n", "/databases/shop/runs")
	require.Equal(t, "/databases/shop/runs", r.Header.Get("Location"))
	cookie, err := http.ParseSetCookie(r.Header.Get("Set-Cookie"))
	require.NoError(t, err)
	require.True(t, cookie.HttpOnly && cookie.Secure && cookie.SameSite == http.SameSiteLaxMode)
	require.NotContains(t, cookie.Value, token)
	session := []string{"Authorization", "", "Cookie", cookie.Name + "=" + cookie.Value}
	require.Equal(t, 200, s.send("/api/databases", nil, session...).Status)
	require.Equal(t, 303, s.send("/sign-out", url.Values{}, session...).Status)
	require.Equal(t, 401, s.send("/api/databases", nil, session...).Status)

	first := s.sessions.begin()
	for range maxSessions {
		s.sessions.begin()
	}
	require.Len(t, s.sessions.ends, maxSessions)
	require.False(t, s.sessions.has(first))
}

func TestOnlyKnownHostsAreServed(t *testing.T) {
	t.Parallel()
	s := serveUnopened(t, func(o *Options) { o.Hosts = []string{"ebb.example.test"} })
	for host, status := range map[string]int{
		"localhost:1": 200, "[::1]:1": 200, "127.0.0.1": 200, "EBB.example.test.": 200, "other.example.test": 421, "localhost.example.test": 421, "127.0.0.1.example.test": 421,
	} {
		require.Equal(t, status, s.send("/api/databases", nil, "Host", host).Status, "the Host header %s", host)
	}
}

func TestTheConsoleOpensNoFurtherThanItIsTold(t *testing.T) {
	t.Parallel()
	named := []string{"ebb.example.test"}
	for _, c := range []struct {
		Exposure
		refusal, link string
	}{
		{Exposure{Listen: "9470"}, "", "http://127.0.0.1:9470/sign-in?token="},
		{Exposure{Listen: "[::1]:9470", Token: token + "\r\n"}, "", "http://[::1]:9470/"},
		{Exposure{Listen: ":9470", Hosts: named, BehindTLSProxy: true, Token: token}, "", "https://ebb.example.test/"},
		{Exposure{Listen: ":9470"}, "needs TLS", ""},
		{Exposure{Listen: "0.0.0.0:9470", Hosts: named}, "needs TLS", ""},
		{Exposure{Listen: "192.0.2.1:9470"}, "needs TLS", ""},
		{Exposure{Listen: "9470", Hosts: named}, "needs TLS", ""},
		{Exposure{Listen: ":9470", BehindTLSProxy: true}, "give --host", ""},
		{Exposure{Listen: "9470", Hosts: []string{"https://ebb.example.test"}}, "no scheme", ""},
		{Exposure{Listen: "9470", Hosts: []string{"*"}}, "no *", ""},
		{Exposure{Listen: "9470", Token: "short"}, "16 or more", ""},
		{Exposure{Listen: "9470", CertFile: "cert.pem"}, "give both", ""},
		{Exposure{Listen: "9470", CertFile: "none.pem", KeyFile: "none.key"}, "matching pair", ""},
		{Exposure{Listen: "127.0.0.1"}, "HOST:PORT", ""},
	} {
		opening, err := c.Check()
		if c.refusal != "" {
			require.ErrorContains(t, err, c.refusal, "%+v", c.Exposure)
			continue
		}
		require.NoError(t, err)
		if c.Token == "" {
			c.link += opening.Token
		}
		require.Equal(t, c.link, opening.Link(opening.Address))
	}
}

func TestTheConsoleServesTLS(t *testing.T) {
	t.Parallel()
	issuer := httptest.NewTLSServer(nil)
	defer issuer.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	certificate := issuer.TLS.Certificates[0]
	s := serveUnopened(t, nil)
	go func() { assert.NoError(t, s.Serve(t.Context(), listener, &certificate)) }()
	response, err := issuer.Client().Get("https://" + listener.Addr().String() + "/api/databases")
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, 401, response.StatusCode)
}

func TestRequestsAreBoundedInSizeNumberAndTime(t *testing.T) {
	t.Parallel()
	shop := newShop(t)
	limited := func(change func(*Limits)) *served {
		return serve(t, func(o *Options) { o.Limits.Wait = time.Millisecond; change(&o.Limits) }, shop.entry("shop"))
	}
	s := limited(func(l *Limits) { l.Search.Matches, l.Search.Bytes, l.Values = 45, 2000, 2 })
	long := strings.Repeat("x", 20_000)
	require.Contains(t, s.get(414, shopUnits+"?match=note="+long), "16.0 kB")
	require.Contains(t, s.post(413, shopUnits, url.Values{"match": {"note=" + long}}), "16.0 kB")
	require.Contains(t, s.get(422, shopUnits+"?match=id=1&match=id=2&match=id=3"), "may have 2 values")
	require.Contains(t, s.get(422, shopUnits+"?limit=1"), "more than 45 units match")
	require.Contains(t, s.get(422, shopUnits+"?match=customer=4242"), "ask for fewer")
	require.Len(t, s.ids(shopUnits+"?match=customer=4242&limit=5"), 5)

	for _, busy := range []turns{s.lookups, s.requests} {
		for len(busy) < cap(busy) {
			busy <- struct{}{}
		}
		require.Contains(t, s.get(429, shopUnits+"?match=id=1"), "is busy")
		for len(busy) > 0 {
			busy.release()
		}
	}
	s = limited(func(l *Limits) { l.LookupsPerMinute = 1 })
	s.get(200, shopUnits)
	require.Equal(t, "1", s.send(shopUnits, nil).Header.Get("Retry-After"))

	s = limited(func(l *Limits) { l.Time = 300 * time.Millisecond })
	_, err := shop.Begin().Exec(t.Context(), "LOCK ebb.segment")
	require.NoError(t, err)
	require.Contains(t, s.get(504, shopUnits), "may take 300ms")
}
