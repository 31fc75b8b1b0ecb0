package stage_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// batch is one request, as an endpoint sees it.
type batch struct {
	Items []struct {
		IdempotencyKey string `json:"idempotency_key"`
		Attributes     struct{ Material, Group string }
		Deleted        bool
	}
	header http.Header
	at     time.Time
}

func (b batch) materials() string {
	var all string
	for _, item := range b.Items {
		all += item.Attributes.Material
	}
	return all
}

type reply struct {
	status           int
	retryAfter, body string
	// The reply waits until the caller gives up, or until after is closed.
	hangs bool
	after chan struct{}
}

type endpoint struct {
	*httptest.Server
	mu      sync.Mutex
	batches []batch
}

func newEndpoint(t *testing.T, answer func(call int, b batch) reply) *endpoint {
	e := &endpoint{}
	e.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b := batch{header: r.Header, at: time.Now()}
		body, _ := io.ReadAll(r.Body)
		if err := json.Unmarshal(body, &b); err != nil {
			t.Error(err)
		}
		e.mu.Lock()
		e.batches = append(e.batches, b)
		said := answer(len(e.batches), b)
		e.mu.Unlock()
		if said.hangs || said.after != nil {
			select {
			case <-r.Context().Done():
			case <-said.after:
			}
		}
		w.Header().Set("Retry-After", said.retryAfter)
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(cmp.Or(said.status, http.StatusOK))
		fmt.Fprint(w, said.body)
	}))
	t.Cleanup(e.Close)
	return e
}

func (e *endpoint) calls() []batch {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.batches)
}

func (e *endpoint) materials() (all []string) {
	for _, b := range e.calls() {
		all = append(all, b.materials())
	}
	return all
}

func TestPublishToEndpoint(t *testing.T) {
	t.Parallel()
	const secret = "s3cret-token"
	shop := newEndpoint(t, func(call int, b batch) reply {
		switch call {
		case 1:
			return reply{status: http.StatusTooManyRequests, retryAfter: "2"}
		case 2:
			return reply{hangs: true}
		case 3:
			return reply{body: fmt.Sprintf(`{"failed": [{"idempotency_key": %q, "error": "no such group"}]}`, b.Items[1].IdempotencyKey)}
		case 4, 6:
			return reply{status: http.StatusUnprocessableEntity, body: "d is bad\x00\xff"}
		case 7:
			return reply{status: http.StatusUnauthorized, body: "unknown: " + b.header.Get("Authorization")}
		case 8:
			return reply{status: http.StatusFound}
		}
		return reply{body: "ok"}
	})
	p := newProject(t, "", keepAll, products+`
targets:
  shop: {url_env: SHOP_URL, headers_env: {Authorization: SHOP_AUTH}, batch_size: 2, timeout: 2s}
  unset: {url_env: NO_SUCH_VARIABLE}
pools: {p: {compose: on_load}}
`)
	p.Setenv("SHOP_URL", shop.URL+"/items?key="+secret)
	p.Setenv("SHOP_AUTH", "Bearer "+secret)
	worker := p.Worker()
	p.load("p", material("a", "1"), material("b", "1"), material("c", "1"), material("d", "1"), material("e", "1"))

	require.Equal(t, []string{"publish shop FAILURE 4/2", "publish unset FAILURE 0/0"}, p.act(1, "publish", "p"))
	require.Equal(t, []string{"publish shop FAILURE 0/0"}, p.act(1, "publish", "p", "--target", "shop"), "a redirect is no success")
	status := p.Ebb(0, "stage", "status").Stdout
	for _, text := range []string{
		"target shop: 1 unpublished, 2 published, 2 failed", `shop refused product ["b"]: no such group`, "HTTP 422 Unprocessable Entity: d is bad",
		"HTTP 401 Unauthorized: unknown: *** ***", "NO_SUCH_VARIABLE is unset",
	} {
		require.Contains(t, status, text)
	}
	require.Equal(t, []string{"publish shop SUCCESS 1/0"}, p.act(0, "publish", "p", "--target", "shop"))
	require.Equal(t, []string{"resend shop SUCCESS 2/0"}, p.act(0, "publish", "p", "--target", "shop", "--failed"))
	require.Zero(t, p.Int(`SELECT count(*) FROM ebb_stage.failure`))

	require.Equal(t, []string{"ab", "ab", "ab", "cd", "c", "d", "e", "e", "e", "bd"}, shop.materials())
	calls := shop.calls()
	require.Equal(t, "Bearer "+secret, calls[0].header.Get("Authorization"))
	require.GreaterOrEqual(t, calls[1].at.Sub(calls[0].at), 2*time.Second)
	require.Equal(t, calls[0].header.Get("Idempotency-Key"), calls[2].header.Get("Idempotency-Key"))
	require.NotEqual(t, calls[0].header.Get("Idempotency-Key"), calls[3].header.Get("Idempotency-Key"))
	require.Equal(t, calls[0].Items[1].IdempotencyKey, calls[9].Items[0].IdempotencyKey)

	shop.Close()
	p.write("stage.yaml", products+"targets: {shop: {url_env: SHOP_URL, attempts: 2}}\npools: {p: {compose: on_load}}")
	p.load("p", material("f", "1"))
	down := p.Ebb(1, "stage", "publish", "--pool", "p")
	require.Contains(t, down.Stdout, "(attempt 2 of 2)")
	require.NotContains(t, fmt.Sprint(status, down, worker.Output(), p.Texts(`SELECT a::text FROM ebb_stage.action a`)), secret)
}

func TestFailedItemsGoUnderANewKey(t *testing.T) {
	t.Parallel()
	shop := newEndpoint(t, func(int, batch) reply { return reply{status: http.StatusUnprocessableEntity} })
	p := newProject(t, "", keepAll, products+"targets: {shop: {url: '"+shop.URL+"'}}\npools: {p: {compose: on_load}}")
	p.Worker()
	p.load("p", material("a", "1"))
	p.act(1, "publish", "p")
	p.act(1, "publish", "p", "--failed")
	p.act(1, "publish", "p", "--failed")
	keys := map[string]bool{}
	for _, b := range shop.calls() {
		keys[b.header.Get("Idempotency-Key")] = true
	}
	require.Len(t, keys, 3)
}

func TestPublishToTable(t *testing.T) {
	t.Parallel()
	p := newProject(t, "", keepAll, products+"targets: {db: {table: product, database_env: WAREHOUSE}}\npools: {p: {compose: on_load}}")
	warehouse := pgtest.New(t)
	p.Setenv("WAREHOUSE", warehouse.URL)
	p.Worker()
	p.load("p", material("a", "1"), material("b", "bad"), material("c", "bad"), material("d", "1"), material("newer", "1"))
	require.Contains(t, p.Ebb(1, "stage", "publish", "--pool", "p").Stdout, "a unique index on (material)")

	warehouse.Exec(productTable + `INSERT INTO product VALUES ('newer', 'stays', 1000), ('d', 'from before', NULL)`)
	result := p.Ebb(1, "stage", "publish", "--pool", "p")
	require.Contains(t, result.Stdout, "COMPLETE_WITH_ERRORS")
	require.Contains(t, result.Stdout, `db refused product ["b"]`)
	require.Equal(t, []string{"a=1", "d=1", "newer=stays"}, warehouse.Texts(productRows))

	// A failed version that has been superseded is not sent again, and neither is one never sent.
	warehouse.Exec(`ALTER TABLE product DROP CONSTRAINT known_group`)
	p.load("p", material("c", "2"))
	p.load("p", material("c", "333"))
	require.Equal(t, []string{"resend db SUCCESS 1/0"}, p.act(0, "publish", "p", "--failed"))
	require.Equal(t, []string{"publish db SUCCESS 1/0"}, p.act(0, "publish", "p"))
	require.Equal(t, []string{"a=1", "b=bad", "c=333", "d=1", "newer=stays"}, warehouse.Texts(productRows))
	require.Zero(t, p.Int(`SELECT count(*) FROM ebb_stage.failure`))
}
