//go:build bench

package bench

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

const (
	consoleToken  = "a-token-for-the-benchmarks"
	consolePolicy = "archive: {url: archive}\nrules: [{name: orders, table: orders, age: at, keep: 30d, action: archive, search: {customer: customer}}]"
	consoleSQL    = `CREATE TABLE orders (id bigint PRIMARY KEY, customer bigint, note text, at timestamptz);
		INSERT INTO orders VALUES (0, 0, 'the first', '2020-01-01Z'), (-1, 0, 'a young one', now())`
)

type runningConsole struct {
	*ebbtest.Process
	t   *testing.T
	url string
}

func startConsole(t *testing.T, p *ebbtest.Project, args ...string) runningConsole {
	p.Setenv("EBB_CONSOLE_TOKEN", consoleToken)
	process := p.Start(append([]string{"console", "--listen", "127.0.0.1:0"}, args...)...)
	process.AwaitStderr("the console is up")
	return runningConsole{process, t, strings.TrimRight(process.Output().Stdout, "/\n")}
}

// get may be called from any goroutine.
func (c runningConsole) get(path string) (status int, body string) {
	request, _ := http.NewRequestWithContext(c.t.Context(), http.MethodGet, c.url+path, nil) // the address is well-formed
	request.Header.Set("Authorization", "Bearer "+consoleToken)
	response, err := http.DefaultClient.Do(request)
	if !assert.NoError(c.t, err) {
		return 0, ""
	}
	defer response.Body.Close()
	var text strings.Builder
	text.Grow(int(max(0, response.ContentLength)))
	_, err = io.Copy(&text, response.Body)
	assert.NoError(c.t, err)
	return response.StatusCode, text.String()
}

func (c runningConsole) page(path string) string {
	status, body := c.get(path)
	require.Equal(c.t, 200, status, body)
	return body
}

// stop returns the peak memory in megabytes.
func (c runningConsole) stop() float64 {
	c.Signal(os.Interrupt)
	c.Wait(0)
	return float64(c.PeakMemory()) / megabyte
}

func TestConsoleFleet(t *testing.T) {
	server := newServer(t)
	p := ebbtest.On(t, pgtest.On(t, server), consoleSQL, consolePolicy)
	p.Run(0)
	worker := p.Worker("--listen", "off")
	p.WaitFor("SELECT EXISTS (SELECT FROM ebb.observation)")
	worker.Signal(os.Interrupt)
	worker.Wait(0)
	databases := max(2, scaled(40))
	lines, watched := []string{"databases:"}, p.Copy(t, server)
	for n := range databases {
		db := watched
		if n > 0 {
			db = p.Copy(t, server)
		}
		p.Setenv(fmt.Sprint("URL_", n), db.URL)
		lines = append(lines, fmt.Sprintf("  db-%d: {policy: ebb.yaml, database_env: URL_%[1]d, task_queue: %s}", n, p.Queue))
	}
	require.NoError(t, os.WriteFile(p.Path("one.yaml"), []byte(strings.Join(lines[:2], "\n")), 0o600))
	require.NoError(t, os.WriteFile(p.Path("all.yaml"), []byte(strings.Join(lines, "\n")), 0o600))
	// A session's counts arrive when it ends.
	scans := func() int64 {
		watched.WaitFor("SELECT NOT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND application_name IN ('ebb', 'psql', 'pg_restore'))")
		time.Sleep(time.Second)
		return watched.Int("SELECT sum(seq_scan + idx_scan)::bigint FROM pg_stat_user_tables WHERE schemaname <> 'ebb'")
	}
	before := scans()

	one := startConsole(t, p, "--fleet", "one.yaml")
	firstOfOne := timed(func() { one.page("/") })
	all := startConsole(t, p, "--fleet", "all.yaml")
	firstOfAll := timed(func() { require.Equal(t, databases, strings.Count(all.page("/"), `"badge good">Keeping up`)) })
	// The views span several of the console's own readings, so their cost is in the mean.
	var ofOne, ofAll, views float64
	for end := time.Now().Add(time.Duration(scaled(25)) * time.Second); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		ofOne, ofAll, views = ofOne+timed(func() { one.page("/") }), ofAll+timed(func() { all.page("/") }), views+1
	}
	atMost(t, fmt.Sprintf("the fleet's page for %d databases, against one", databases), ofAll/ofOne, 3,
		fmt.Sprintf("%.2f ms and %.2f ms on average; just after the start, %.0f ms and %.0f ms", 1000*ofAll/views, 1000*ofOne/views, 1000*firstOfAll, 1000*firstOfOne))
	for _, path := range []string{"", "/rules/orders", "/runs", "/runs/1", "/holds", "/erasures", "/findings", "/schedule"} {
		all.page("/databases/db-0" + path)
		all.page("/api/databases/db-0" + path)
	}
	one.stop()
	atMost(t, "the console's memory with that fleet, in MB", all.stop(), 256, "peak")
	atMost(t, "scans of a user's table by all those views", float64(scans()-before), 0, "by PostgreSQL's statistics")
}

// writeSegments adds segments like the archive's one, with the orders from 1 on. Each customer has ten, which lie far apart.
func writeSegments(t *testing.T, folder string, segments, unitsEach int) {
	ctx := t.Context()
	store, err := storage.Open(ctx, folder)
	require.NoError(t, err)
	keys, err := store.List(ctx, format.ManifestsFolder)
	require.NoError(t, err)
	first, err := format.ReadManifest(ctx, store, keys[0])
	require.NoError(t, err)
	wire := func(n int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }
	for n := range segments {
		m := *first
		m.Segment, m.Tables, m.Search = fmt.Sprint(first.Segment, "-", n), slices.Clone(first.Tables), new(*first.Search)
		at := first.Oldest.AddDate(0, 0, n+1)
		m.Oldest, m.Newest, m.ReadAt = at, at, first.ReadAt.Add(time.Duration(n+1)*time.Microsecond)
		table := &m.Tables[0]
		rows, err := format.NewFileWriter(table.Columns, table.Key)
		require.NoError(t, err)
		fields, err := format.NewSearchWriter(m.Search)
		require.NoError(t, err)
		age := wire(at.Sub(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)).Microseconds())
		for row := 0; row < unitsEach && err == nil; row++ {
			id := int64(n*unitsEach + row + 1)
			customer := id % int64(segments*unitsEach/10)
			if err = rows.AddWire([][]byte{wire(id), wire(customer), fmt.Append(nil, "a note on order ", id), age}); err == nil {
				err = fields.Add(row, parquet.Int64Value(at.UnixMicro()), [][]byte{strconv.AppendInt(nil, customer, 10)})
			}
		}
		require.NoError(t, err)
		table.File, err = rows.Finish(format.DataKey(*table, at, m.Segment))
		require.NoError(t, err)
		table.Bounds = rows.KeyBounds()
		m.Search.File, err = fields.File.Finish(format.SearchKey(m.Rule, m.Segment))
		require.NoError(t, err)
		require.NoError(t, errors.Join(store.Put(ctx, table.Path, rows.Spool), store.Put(ctx, m.Search.Path, fields.File.Spool),
			format.PutManifest(ctx, store, &m), rows.Spool.Close(), fields.File.Spool.Close()))
	}
}

func TestConsoleLookup(t *testing.T) {
	const segments = 100
	unitsEach := max(100, scaled(100_000))
	p := newProject(t, consoleSQL, consolePolicy+"\nsubjects: {customer: [{table: orders, by: customer, erase: delete}]}")
	p.Setenv("EBB_KEY", strings.Repeat("k", 32))
	p.Run(0)
	writeSegments(t, p.Path("archive"), segments, unitsEach)
	p.Ebb(0, "archive", "reindex")
	console, units := startConsole(t, p), "/api/databases/"+p.Name+"/rules/orders/units"
	compare := func(name, match string, found int, limit float64) {
		var lookups, searches []float64
		for range 7 {
			var answer, printed string
			lookups = append(lookups, timed(func() { answer = console.page(units + "?match=" + match) }))
			searches = append(searches, timed(func() { printed = p.Ebb(0, "archive", "search", "--rule", "orders", "--match", match, "--json").Stdout }))
			require.Equal(t, printed, answer)
			require.Equal(t, found, strings.Count(answer, `"segment"`))
		}
		atMost(t, fmt.Sprintf("a lookup %s among %d units, against archive search", name, segments*unitsEach), median(lookups)/median(searches), limit,
			fmt.Sprintf("%.0f ms and %.0f ms", 1000*median(lookups), 1000*median(searches)))
	}
	compare("by key", "id=4242", 1, 1.2)
	compare("by a search field", "customer=42", 10, 1.2)
	p.Ebb(0, "erase", "customer", "43", "--not-before", "14d")
	// The command does none of this work. The person has a row in each of the segments that match.
	compare("by a search field while someone waits to be erased", "customer=42", 10, 2)

	// These are the largest answers that it gives, and the smallest that it refuses.
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			for _, query := range []string{"", "?from=2020-01-02&to=2020-01-03", "?from=2020-01-02&to=2020-01-03&limit=90000", "?from=2020-01-02&to=2020-01-03&limit=90000&format=csv"} {
				status, _ := console.get(units + query)
				assert.Contains(t, []int{200, 422, 429}, status)
			}
		})
	}
	clients.Wait()
	atMost(t, "the console's memory under the largest lookups, in MB", console.stop(), 256, "peak")
}
