package stage_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/stores/stage/queue"
	"github.com/ebb/ebb/stores/stage"
)

// endpoint makes the site's target an endpoint that takes some of the types a and b.
func (s *site) endpoint(types string, answer func([]queue.Item) string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var batch struct{ Items []queue.Item }
		if err := json.NewDecoder(r.Body).Decode(&batch); err != nil {
			s.t.Error(err)
		}
		fmt.Fprint(w, answer(batch.Items))
	}))
	s.t.Cleanup(server.Close)
	file := filepath.Join(s.dir, "stage.yaml")
	err := os.WriteFile(file, fmt.Appendf(nil, `
types:
  - {segment: E1(T=a), canonical: a, key: [id], attributes: {id: ID}}
  - {segment: E1(T=b), canonical: b, key: [id], attributes: {id: ID}}
targets: {db: {url: '%s', types: [%s], batch_size: 1}}
pools: {p: {compose: on_load, publish: on_compose}}`, server.URL, types), 0o600)
	require.NoError(s.t, err)
	s.pool, err = stage.Open(file, "p")
	require.NoError(s.t, err)
}

func TestATargetGetsTheEarlierItemsOfATypeThatItGains(t *testing.T) {
	s := newSite(t, "text", prices)
	sent := make(chan string, 100)
	note := func(items []queue.Item) string {
		sent <- items[0].Type + string(items[0].Key)
		return ""
	}
	gets := func(want ...string) {
		t.Helper()
		s.publishes()
		var got []string
		for len(sent) > 0 {
			got = append(got, <-sent)
		}
		require.Equal(t, want, got)
	}
	s.endpoint("a", note)
	s.load(document("1", "T=a ID=1", "T=a ID=2", "T=b ID=1", "T=b ID=2"))
	gets(`a["1"]`, `a["2"]`)
	s.endpoint("b", note)
	s.load(document("2", "T=a ID=3", "T=b ID=3"))
	gets(`b["1"]`, `b["2"]`, `b["3"]`)

	s.endpoint("a, b", note)
	model, _, err := queue.ReadPool(filepath.Join(s.dir, "ebb.yaml"), "p")
	require.NoError(t, err)
	status, err := queue.ReadStatus(t.Context(), s.Pool, model, "p", 0)
	require.NoError(t, err)
	require.Equal(t, []queue.TargetStatus{{Target: "db", Unpublished: 1, Published: 5, Failures: []queue.FailedItem{}}}, status.Targets)
	_, err = queue.Lane{Pool: "p", Target: "db"}.Add(t.Context(), s.Pool, queue.Publish, queue.ByHand)
	require.NoError(t, err)
	gets(`a["3"]`)
}

func TestARefusalMayHaveAByteOrderMark(t *testing.T) {
	s := newSite(t, "text", prices)
	s.endpoint("a", func(items []queue.Item) string {
		return fmt.Sprintf("\uFEFF"+`{"failed": [{"idempotency_key": %q, "error": "no"}]}`, items[0].IdempotencyKey)
	})
	s.load(document("1", "T=a ID=1"))
	s.publishes()
	require.Equal(t, []string{"no"}, s.Texts(`SELECT error FROM ebb_stage.failure`))
}
