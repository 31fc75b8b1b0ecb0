package operations_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

const archivedEvents = "archive: {url: archive}\nrules: [{name: events, table: events, age: at, keep: 30d, action: archive}]"

// openConsole starts a command that prints a link, follows the link, and returns a way to get the console's pages.
func openConsole(t *testing.T, p *ebbtest.Project, args ...string) (*ebbtest.Process, func(path string) string) {
	console := p.Start(args...)
	console.AwaitStderr("the console is up")
	require.Eventually(t, func() bool { return strings.HasSuffix(console.Output().Stdout, "\n") }, time.Minute, 10*time.Millisecond)
	link, err := url.Parse(strings.TrimSpace(console.Output().Stdout))
	require.NoError(t, err)
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	get := func(path string) string {
		response, err := (&http.Client{Jar: jar}).Get("http://" + link.Host + path)
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.Equal(t, 200, response.StatusCode, "%s", body)
		return string(body)
	}
	get(link.RequestURI())
	return console, get
}

func TestAFleetsStatusAndReport(t *testing.T) {
	t.Parallel()
	sound, behind := ebbtest.New(t, events(100), archivedEvents), ebbtest.New(t, events(100), archivedEvents)
	sound.Run(0)
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, closed.Close())
	sound.Setenv("SOUND_URL", sound.URL)
	sound.Setenv("BEHIND_URL", behind.URL)
	sound.Setenv("DEAD_URL", "postgres://ebb:hunter2@"+closed.Addr().String()+"/dead")
	sound.Setenv("PGOPTIONS", "-c search_path=another_databases")
	one := fmt.Sprintf("databases:\n  sound: {policy: ebb.yaml, database_env: SOUND_URL, task_queue: %s}\n", sound.Queue)
	require.NoError(t, os.WriteFile(sound.Path("one.yaml"), []byte(one), 0o600))
	require.NoError(t, os.WriteFile(sound.Path("all.yaml"), fmt.Appendf([]byte(one),
		"  behind: {policy: %q, database_env: BEHIND_URL}\n  dead: {policy: ebb.yaml, database_env: DEAD_URL}", behind.Path("ebb.yaml")), 0o600))
	ebb := func(status int, line string) ebbtest.Result {
		return sound.Ebb(status, append(strings.Fields(line), "--timeout", "1m")...)
	}

	ebb(0, "status --fleet one.yaml --check")
	text := ebb(0, "status --fleet all.yaml").Stdout
	require.Regexp(t, `(?s)dead +│ unreachable.*behind +│ trouble +│ +1 of 1 │ +100 .*sound +│ ok.*check the server, and DEAD_URL.*"\$\{BEHIND_URL:\?\}" ebb run --policy `, text)
	require.NotContains(t, text, "hunter2")
	type listing struct {
		Databases []struct {
			Name, Health string
			History      []struct{ Outcomes []struct{ Rows int } }
		}
	}
	require.Equal(t, "trouble", ebbtest.Decode[listing](t, ebb(1, "status --fleet all.yaml --check --json")).Databases[1].Health)
	require.Equal(t, 100, ebbtest.Decode[listing](t, ebb(0, "report --fleet all.yaml --html fleet.html --json")).Databases[2].History[0].Outcomes[0].Rows)
	page, err := os.ReadFile(sound.Path("fleet.html"))
	require.NoError(t, err)
	require.Regexp(t, `(?s)<h1>Fleet.*id="dead".*does not answer.*id="behind".*never run.*id="sound".*1 run removed 100 rows`, string(page))
	require.Contains(t, ebb(2, "status --fleet one.yaml --policy ebb.yaml").Stderr, "is for one database")
	require.Contains(t, ebb(2, "status --fleet=").Stderr, "--fleet is empty")
}

func TestTheConsoleOfOneDatabaseFindsWhatTheCommandDoes(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(100), archivedEvents)
	p.Run(0)
	require.Contains(t, p.Ebb(2, "console", "--listen", ":0").Stderr, "needs TLS")
	console, get := openConsole(t, p, "console", "--listen", "127.0.0.1:0", "--timeout", "1m")
	require.Contains(t, get("/"), "1 run removed 100 rows")
	units := "/api/databases/" + p.Name + "/rules/events/units?match=id%3D42&match=id%3D43"
	search := []string{"archive", "search", "--rule", "events", "--match", "id=42", "--match", "id=43"}
	require.Equal(t, p.Ebb(0, append(search, "--json")...).Stdout, get(units))
	require.Equal(t, p.Ebb(0, append(search, "--csv")...).Stdout, get(units+"&format=csv"))
	console.Signal(os.Interrupt)
	require.Contains(t, console.Wait(0).Stderr, "rule=events fields=id values=2 by_age=false units=2")
}

func TestTheConsolesDemo(t *testing.T) {
	t.Parallel()
	console, get := openConsole(t, ebbtest.New(t, "", archivedEvents), "demo", "console")
	require.Regexp(t, `(?s)The brake holds rule audit-log.*Hold tax-audit is broken`, get("/"))
	require.Regexp(t, `(?s)Levels off at.*Grows by.*Level at`, get("/databases/shop"))
	require.Contains(t, get("/api/databases/shop/rules/orders/units?match=customer%3D42"), "Kettle")
	require.NotContains(t, get("/api/databases/shop/rules/orders/units?match=customer%3D13"), "customer_id")
	console.Signal(os.Interrupt)
	console.Wait(0)
}
