//go:build tools

package operations_test

import (
	"encoding/json"
	"html"
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

// measurePage leaves what the browser has laid out in the page's title.
const measurePage = `<script>document.title = JSON.stringify({
	text: document.body.innerText,
	bars: [...document.querySelectorAll('svg.removed rect')].map(bar => bar.getBoundingClientRect().height),
	charts: [...document.querySelectorAll('svg.chart')].map(chart => chart.getBoundingClientRect().width),
	injected: document.querySelectorAll('img').length,
	overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
})</script>`

func TestTheReportInABrowser(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(400)+`
		UPDATE events SET at = NULL WHERE id = 0;
		ALTER TABLE events RENAME TO "<img src=x>"`, `
rules:
  - {name: events, table: '"<img src=x>"', age: at, keep: 30d, action: delete, unless: id between 1 and 100}`)
	require.Contains(t, p.Ebb(2, "report").Stderr, "--html FILE")
	p.Ebb(0, "report", "--html", "report.html") // before there is a ledger
	p.Run(0)
	p.Exec(`INSERT INTO "<img src=x>" SELECT n, '2020-01-01' FROM generate_series(1001, 1100) n`)
	p.Run(0)
	p.Ebb(0, "report", "--html", "report.html")
	page, err := os.ReadFile(p.Path("report.html"))
	require.NoError(t, err)
	require.NotRegexp(t, `https?:|<script|url\(|@import`, string(page), "the page must need nothing else")

	require.NoError(t, os.WriteFile(p.Path("measured.html"), append(page, measurePage...), 0o600))
	browser := exec.Command(tool(t, "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"),
		"--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
		"--user-data-dir="+t.TempDir(), "--window-size=1200,900", "--dump-dom", "file://"+p.Path("measured.html"))
	dom, err := browser.Output()
	require.NoError(t, err)
	var seen struct {
		Text               string
		Bars, Charts       []float64
		Injected, Overflow int
	}
	title := regexp.MustCompile(`<title>(.*?)</title>`).FindSubmatch(dom)
	require.NotNil(t, title, "%s", dom)
	require.NoError(t, json.Unmarshal([]byte(html.UnescapeString(string(title[1]))), &seen))
	require.Len(t, seen.Charts, 3)
	require.Greater(t, seen.Charts[2], 250.0)
	require.Len(t, seen.Bars, 2)
	require.InDelta(t, 3, seen.Bars[0]/seen.Bars[1], 0.05, "the runs removed 300 rows and 100")
	for _, text := range []string{`public."<img src=x>"`, "Run 2 kept 100 protected by unless", "Run 2 kept 1 with no age", "Keeping up"} {
		require.Contains(t, seen.Text, text)
	}
	require.Zero(t, seen.Injected)
	require.Zero(t, seen.Overflow)
}
