package console

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/tenant"
	"github.com/ebb/ebb/internal/fleet"
	"github.com/ebb/ebb/internal/ops/doctor"
	"github.com/ebb/ebb/internal/ops/planning"
	"github.com/ebb/ebb/internal/ops/recorded"
	"github.com/ebb/ebb/internal/ops/schedule"
	"github.com/ebb/ebb/internal/ops/status"
	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) {
	_ = os.Setenv(secret.Variable, secret.New()) // the workers' key, which a fleet must not take for a database's
	pgtest.Main(m)
}

const (
	token = "a-token-for-the-tests"
	// Customer 4242 has the orders 1 to 45, and customer 7 the five others.
	shopSQL = `
		CREATE TABLE orders (id int PRIMARY KEY, customer_id int, note text, at timestamptz DEFAULT '2020-01-01Z');
		CREATE TABLE items (order_id int REFERENCES orders, product text);
		CREATE TABLE visits (id int PRIMARY KEY, region text, at timestamptz DEFAULT '2020-01-01Z');
		INSERT INTO orders SELECT n, CASE WHEN n <= 45 THEN 4242 ELSE 7 END, 'note ' || n FROM generate_series(1, 50) n;
		INSERT INTO items SELECT id, 'product ' || id FROM orders;
		INSERT INTO visits SELECT generate_series(1, 10);`
	shopPolicy = `
archive: {url: archive, keep: 10y}
rules:
  - {name: orders, table: orders, age: at, keep: 90d, action: archive, search: {customer: customer_id, note: note}, children: [{table: items}], reason: Tax law}
  - {name: visits, table: visits, age: at, keep: 1mo, action: delete, undo: 7d}
subjects:
  customer: [{table: orders, by: customer_id, erase: delete, children: [{table: items}]}]`
	shopUnits = "/api/databases/shop/rules/orders/units"
)

// site is a database whose console has a role that may only read.
type site struct {
	*archivetest.Site
	readerURL string
}

func newSite(t *testing.T, sql, policy string) *site {
	s := &site{Site: archivetest.New(t, sql, policy)}
	s.write(policy)
	_, s.readerURL = s.Role("GRANT pg_read_all_data TO %s", "ALTER ROLE %s SET default_transaction_read_only = on")
	return s
}

// newShop has been run and recorded.
func newShop(t *testing.T) *site {
	s := newSite(t, shopSQL, shopPolicy)
	s.Run()
	s.record()
	return s
}

func (s *site) write(policy string) {
	s.WritePolicy(policy)
	require.NoError(s.T, os.WriteFile(s.Path("ebb.yaml"), []byte(policy), 0o600))
}

// record does what a worker does every few minutes.
func (s *site) record() status.Status {
	ctx, pool := s.T.Context(), s.Connect()
	book := ledger.New(pool)
	require.NoError(s.T, book.Use(ctx, "ebb", s.Policy))
	p, err := tenant.Expand(ctx, pool, s.Policy)
	require.NoError(s.T, err)
	planned, err := planning.Plan(ctx, pool, p, planning.Request{KeepGoing: true})
	require.NoError(s.T, err)
	q := status.QuestionOf(planned, "ebb")
	now, err := status.Read(ctx, pool, q)
	require.NoError(s.T, err)
	require.NoError(s.T, recorded.SaveStatus(ctx, book, q, now))
	findings, err := doctor.Examine(ctx, &doctor.Exam{Pool: pool, Policy: p, Cluster: schedule.Cluster{Served: true}, LargeRows: doctor.LargeRows, OldSnapshot: time.Hour})
	require.NoError(s.T, err)
	require.NoError(s.T, recorded.SaveFindings(ctx, book, "ebb", findings))
	return now
}

// askToErase leaves an encrypted request that waits.
func (s *site) askToErase(id string) {
	s.Exec("SELECT ebb.request_erasure('customer', $1, reference => 'T-1', not_before => now() + interval '14 days')", id)
	require.NoError(s.T, erase.Intake{Pool: s.Pool, Policy: s.Policy}.TakeUp(s.T.Context()))
}

// entry is the site's line in a fleet's file.
func (s *site) entry(name string, more ...string) string {
	return entry(s.T, name, s.readerURL, s.Path("ebb.yaml"), more...)
}

func entry(t *testing.T, name, databaseURL, policyFile string, more ...string) string {
	variable := "URL_" + rand.Text()
	require.NoError(t, os.Setenv(variable, databaseURL))
	return fmt.Sprintf("  %s: {%s}\n", name, strings.Join(append(more, "database_env: "+variable, fmt.Sprintf("policy: %q", policyFile)), ", "))
}

const withKey = "key_env: EBB_KEY"

// silentURL leads to a port that accepts connections, and says nothing.
func silentURL(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return "postgres://ebb:hunter2@" + listener.Addr().String() + "/silent"
}

type served struct {
	*Server
	t   *testing.T
	URL string
	log lockedBuffer
}

type lockedBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(data)
}

func (b *lockedBuffer) String() string {
	b.Lock()
	defer b.Unlock()
	return b.text.String()
}

// serve starts a console on some entries. Change may be nil.
func serve(t *testing.T, change func(*Options), entries ...string) *served {
	file := filepath.Join(t.TempDir(), "fleet.yaml")
	require.NoError(t, os.WriteFile(file, []byte("temporal_ui: http://127.0.0.1:1/ui\ndatabases:\n"+strings.Join(entries, "")), 0o600))
	databases, err := fleet.Load(file)
	require.NoError(t, err)
	t.Cleanup(databases.Close)
	for _, db := range databases {
		db.Timeout = time.Minute // the machine may be busy
	}
	s := &served{t: t}
	options := Options{Fleet: databases, Access: Access{Token: token}, Limits: DefaultLimits, Log: slog.New(slog.NewTextHandler(&s.log, nil))}
	if change != nil {
		change(&options)
	}
	s.Server = New(options)
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

type reply struct {
	Status int
	Header http.Header
	Body   string
}

// send has the token, unless a header replaces it. Headers come in pairs. With a form it posts.
func (s *served) send(path string, form url.Values, headers ...string) reply {
	s.t.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(form.Encode()))
	require.NoError(s.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			request.Host = headers[i+1]
		}
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return reply{response.StatusCode, response.Header, string(body)}
}

func (s *served) get(status int, path string) string {
	s.t.Helper()
	r := s.send(path, nil)
	require.Equal(s.t, status, r.Status, "%s: %s", path, r.Body)
	return r.Body
}

func (s *served) post(status int, path string, form url.Values) string {
	s.t.Helper()
	r := s.send(path, form)
	require.Equal(s.t, status, r.Status, "%s: %s", path, r.Body)
	return r.Body
}

// ids lists the units that the API finds.
func (s *served) ids(path string) (ids []int) {
	s.t.Helper()
	var answer struct {
		Units []struct{ Row struct{ ID int } }
	}
	require.NoError(s.t, json.Unmarshal([]byte(s.get(200, path)), &answer))
	for _, unit := range answer.Units {
		ids = append(ids, unit.Row.ID)
	}
	return ids
}

// pagesOf lists each of a database's pages.
func pagesOf(name string) (paths []string) {
	for _, tab := range tabs {
		paths = append(paths, "/databases/"+name+tab.path)
	}
	return paths
}
