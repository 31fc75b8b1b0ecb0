//go:build tools

package console

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/internal/testkit/browsertest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

// visitor uses a console by the keyboard alone.
type visitor struct {
	*browsertest.Browser
	*served
}

func visit(t *testing.T, s *served) visitor {
	v := visitor{browsertest.Start(t), s}
	v.Open(s.URL)
	v.sees("sign-in", "Sign in to ebb")
	browsertest.Eval[bool](v.Browser, "document.querySelector('[autofocus]').focus(), true")
	v.Type(token)
	v.Loading(func() { v.Press("Enter") })
	return v
}

// sees checks the page as it is, in a wide and a narrow window. With EBB_SCREENSHOTS, it saves both in that folder.
func (v visitor) sees(name string, texts ...string) {
	v.t.Helper()
	for _, window := range []struct {
		width      int
		scheme     string
		background string
	}{{390, "dark", "rgb(12, 18, 25)"}, {1360, "light", "rgb(246, 248, 250)"}} {
		v.Resize(window.width, 1000)
		v.Emulate("screen", window.scheme)
		seen := browsertest.Eval[struct {
			Overflow, Foreign int
			Background        string
		}](v.Browser, `({
			overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
			foreign: document.querySelectorAll('img, body script').length,
			background: getComputedStyle(document.body).backgroundColor})`)
		if folder := os.Getenv("EBB_SCREENSHOTS"); folder != "" {
			v.Screenshot(filepath.Join(folder, v.t.Name(), name+"-"+window.scheme+".png"))
		}
		require.Zero(v.t, seen.Overflow, "%s is wider than %d pixels", name, window.width)
		require.Zero(v.t, seen.Foreign, "%s has taken a value for markup", name)
		require.Equal(v.t, window.background, seen.Background)
	}
	for _, text := range texts {
		require.Contains(v.t, v.Text(), text, name)
	}
	require.Empty(v.t, v.Faults)
	for _, address := range v.Requests {
		require.True(v.t, strings.HasPrefix(address, v.URL+"/") || strings.HasPrefix(address, "data:"), address) // the browser draws a date's icon from data:
		require.NotRegexp(v.t, `[=/]4242\b|`+token, address)
	}
}

// tour opens each of a database's pages in turn, and wants one text on each.
func (v visitor) tour(texts ...string) {
	v.t.Helper()
	for i, tab := range tabs {
		v.Follow(tab.name)
		v.sees(strings.ToLower(tab.name), texts[i])
	}
}

func (v visitor) count(selector string) int {
	return browsertest.Eval[int](v.Browser, fmt.Sprintf("document.querySelectorAll(%q).length", selector))
}

func TestInABrowserWithNothingYet(t *testing.T) {
	t.Parallel()
	v := visit(t, serve(t, nil, entry(t, "shop", pgtest.New(t).URL, newSite(t, shopSQL, shopPolicy).Path("ebb.yaml"))))
	v.sees("fleet", "Nothing is recorded yet", "ebb worker")
	v.Follow("shop")
	v.tour("No run has covered this rule yet", "No run yet", "No holds", "No erasures", "Nothing is recorded yet", "has used this policy yet", "has no ledger")
	v.Follow("Sign out")
	v.Open(v.URL)
	v.sees("signed-out", "Sign in to ebb")
}

func TestInABrowserWith40DatabasesAndADeadOne(t *testing.T) {
	t.Parallel()
	sound, braked, old := newShop(t), newShop(t), newShop(t)
	braked.Exec("INSERT INTO visits SELECT generate_series(1, 20000); ANALYZE visits")
	braked.record()
	old.Exec("UPDATE ebb.observation SET at = at - interval '3 days'")
	entries := []string{old.entry("old"), braked.entry("braked"), entry(t, "dead", silentURL(t), sound.Path("ebb.yaml"))}
	for len(entries) < 40 {
		entries = append(entries, sound.entry(fmt.Sprint("shop-", len(entries))))
	}
	v := visit(t, serve(t, func(o *Options) { o.Fleet.Named("dead").Timeout = 100 * time.Millisecond }, entries...))
	v.sees("fleet", "37 of 40", "The database does not answer", "The brake holds rule visits", "The last recording is 3d 0h old")
	require.Equal(t, []string{"dead", "braked", "old", "shop-3"}, browsertest.Eval[[]string](v.Browser, "[...document.querySelectorAll('tbody th')].slice(0, 4).map(th => th.innerText)"))
	require.Equal(t, 40, v.count("tbody tr"))
	v.TabTo("Copy")
	v.TabTo("Copy")
	v.Press("Enter")
	v.Await("navigator.clipboard.readText().then(text => text.includes(' ebb approve visits --policy '))")

	v.Follow("dead")
	const silent = "answer came within"
	v.tour(silent, silent, silent, silent, silent, "cannot say whether this policy is in force", silent)
	require.NotContains(t, v.Text(), "hunter2")
}

func TestInABrowserWith1000Tenants(t *testing.T) {
	t.Parallel()
	s := newSite(t, `
		DO $$ BEGIN FOR n IN 1..2 LOOP EXECUTE format(
			'CREATE SCHEMA t_%1$s; CREATE TABLE t_%1$s.tickets (id int PRIMARY KEY, title text, at timestamptz); INSERT INTO t_%1$s.tickets VALUES (1, ''of tenant %1$s'', ''2020-01-01Z'')', n);
		END LOOP; END $$`, "archive: {url: archive}\nrules: [{name: tickets, schemas: t_*, table: tickets, age: at, keep: 30d, action: archive}]")
	s.Run()
	// The other tenants are copies of the first one's records, since running them would take a minute.
	now := s.record()
	for n := 3; n <= 1000; n++ {
		rule := now.Rules[0]
		rule.Rule, rule.Table = fmt.Sprint("tickets.t_", n), fmt.Sprint("t_", n, ".tickets")
		if rule.Behind = n%4 == 0; rule.Behind {
			rule.Cause, rule.Why, rule.Due, rule.OverdueSeconds = status.NeverRun, "it has never run", int64(n), 200_000
		}
		now.Rules = append(now.Rules, rule)
	}
	body, err := json.Marshal(now)
	require.NoError(t, err)
	s.Exec("UPDATE ebb.observation SET body = $1 WHERE kind = 'status'", string(body))
	s.Exec(`DO $$ BEGIN FOR n IN 3..1000 LOOP EXECUTE 'CREATE SCHEMA t_' || n; END LOOP; END $$;
		INSERT INTO ebb.rule_run SELECT copy.* FROM ebb.rule_run r, generate_series(3, 1000) n,
			jsonb_populate_record(r, jsonb_build_object('rule', 'tickets.t_' || n, 'tenant', 't_' || n, 'position', n)) copy WHERE r.tenant = 't_1'`)

	v := visit(t, serve(t, nil, s.entry("saas")))
	v.sees("fleet", "Rule tickets in 250 tenants is behind")
	require.Equal(t, 1, v.count(".concern"))
	v.Follow("saas")
	v.sees("overview", "1,000 tenants, 250 behind")
	v.Follow("All 1,000 tenants")
	v.Follow("Next")
	require.Equal(t, listed, v.count("tbody tr"))
	v.sees("tenants", "Previous")
	v.TabTo("Tenant")
	v.Type("T_1")
	v.Loading(func() { v.Press("Enter") })
	v.Follow("t_1")
	v.sees("tenant", "Rule tickets.t_1", "Keeping up")
	v.Follow("Run 1")
	v.sees("run", "1,000", "Next")
	v.Follow("Lookup")
	require.Equal(t, 1000, v.count("option"))
	v.TabTo("Tenant")
	v.Type("t_2")
	v.Loading(func() { v.Press("Enter") })
	v.TabTo("id")
	v.Type("1")
	v.Loading(func() { v.Press("Enter") })
	v.sees("lookup", "of tenant 2", "ebb restore --rule tickets.t_2 --match id=1")
	require.NotContains(t, v.Text(), "of tenant 1")
}

func TestInABrowserWithMarkupInNamesAndRows(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror=alert(1)>`
	named := strings.NewReplacer("TABLE visits", `TABLE "`+markup+`"`, "INTO visits", `INTO "`+markup+`"`, "table: visits", `table: '"`+markup+`"'`,
		"Tax law", "'"+markup+"'", "product text", `"`+markup+`" text`)
	s := newSite(t, named.Replace(shopSQL)+`
		UPDATE orders SET note = CASE id WHEN 1 THEN '"></bdi><script>alert(1)</script>' WHEN 2 THEN repeat('long ', 500) END`, named.Replace(shopPolicy))
	s.Run()
	s.Hold(markup, `"`+markup+`"`, "region = '"+markup+"'")
	s.Exec(`ALTER TABLE "` + markup + `" RENAME region TO market; SELECT ebb.request_erasure('customer', '7', reference => '` + markup + `')`)
	s.record()
	book := ledger.New(s.Pool)
	run, err := book.Begin(t.Context(), ledger.Run{Job: job.Housekeeping, WorkflowID: markup, Execution: "1", StartedBy: markup, AsOf: time.Now()}, s.Policy,
		[]ledger.Entry{{Rule: "orders", Action: "archive", Cutoff: time.Now(), Lanes: 1, Tables: []string{markup}}})
	require.NoError(t, err)
	s.Exec("UPDATE ebb.rule_run SET status = 'running', lease_until = now() + interval '1 hour', expected = 100, deleted = '{25}' WHERE run = $1", run.ID)

	v := visit(t, serve(t, nil, s.entry("shop")))
	v.sees("fleet", "Hold "+markup+" is broken")
	v.Follow("shop")
	v.sees("progress", "25 rows, 25%")
	s.Exec("UPDATE ebb.rule_run SET deleted = '{60}' WHERE run = $1", run.ID)
	v.Await("document.querySelector('progress').value == 60")
	v.Follow("visits")
	v.sees("rule", markup)
	v.Follow("Runs")
	v.Follow("Run 2")
	v.sees("run", markup)
	require.Equal(t, "http://127.0.0.1:1/ui/namespaces/default/workflows/%3Cimg%20src=x%20onerror=alert%281%29%3E/1/history",
		browsertest.Eval[string](v.Browser, "document.querySelector('a.out').href"))
	v.tour(markup, markup, markup, markup, markup, markup, "Look up")

	v.TabTo("customer")
	v.Type("4242")
	v.Loading(func() { v.Press("Enter") })
	v.sees("records", "1–20 of 45 units", `"></bdi><script>alert(1)</script>`, markup, "a download has the rest", "NULL")
	v.Follow("Next")
	v.Follow("Next")
	v.sees("last-records", "41–45 of 45 units")
	v.TabTo("Download JSON")
	v.Press("Enter")
	require.Eventually(t, func() bool {
		saved, _ := filepath.Glob(filepath.Join(v.Downloads, "archived-*.json"))
		return len(saved) == 1
	}, time.Minute, 50*time.Millisecond)
	v.TabTo("note")
	v.Type(`"><img src=x>`)
	v.Loading(func() { v.Press("Enter") })
	v.sees("no-records", "No archived unit matches")

	v.Follow("Schedule")
	v.Emulate("print", "dark")
	v.Resize(720, 1000)
	require.NotContains(t, v.Text(), "Sign out")
	require.Equal(t, "rgb(17, 29, 41)", browsertest.Eval[string](v.Browser, "getComputedStyle(document.body).color"), "paper is light")
	require.Zero(t, browsertest.Eval[int](v.Browser, "document.documentElement.scrollWidth - document.documentElement.clientWidth"))
	v.Emulate("screen", "light")

	v.Follow("Overview")
	v.sessions.mu.Lock()
	clear(v.sessions.ends)
	v.sessions.mu.Unlock()
	browsertest.Eval[bool](v.Browser, "refresh().then(() => true)")
	v.sees("lost", "out of date")
}
