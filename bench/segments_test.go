//go:build bench

package bench

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// countedS3 is the URL of a fresh bucket behind a proxy that counts its requests.
func countedS3(t *testing.T, requests *atomic.Int64) (string, []string) {
	bucket, env := pgtest.S3(t)
	parsed, err := url.Parse(bucket)
	require.NoError(t, err)
	server, err := url.Parse(parsed.Query().Get("endpoint"))
	require.NoError(t, err)
	forward := httputil.NewSingleHostReverseProxy(server)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	return strings.Replace(bucket, server.String(), proxy.URL, 1), env
}

// copyBack gives the archive's one segment a copy on each of the days before it.
func copyBack(t *testing.T, bucket string, days int) {
	store, err := storage.Open(t.Context(), bucket)
	require.NoError(t, err)
	keys, err := store.List(t.Context(), format.ManifestsFolder)
	require.NoError(t, err)
	first, err := format.ReadManifest(t.Context(), store, keys[0])
	require.NoError(t, err)
	data, err := storage.FetchAll(t.Context(), store, first.Tables[0].Path)
	require.NoError(t, err)
	for day := 1; day <= days; day++ {
		m := *first
		m.Segment, m.Tables = fmt.Sprint(first.Segment, "-", day), slices.Clone(first.Tables)
		m.Oldest, m.Newest, m.ReadAt = m.Oldest.AddDate(0, 0, -day), m.Newest.AddDate(0, 0, -day), m.ReadAt.AddDate(0, 0, -day)
		m.Tables[0].Path = strings.Replace(m.Tables[0].Path, first.Segment, m.Segment, 1)
		require.NoError(t, store.Put(t.Context(), m.Tables[0].Path, bytes.NewReader(data)))
		require.NoError(t, format.PutManifest(t.Context(), store, &m))
	}
}

func TestAxisSegments(t *testing.T) {
	server := newServer(t)
	growth(t, "S3 requests to search one day among segments", 300, 3000, 2, func(segments int) float64 {
		var requests atomic.Int64
		bucket, env := countedS3(t, &requests)
		p := ebbtest.On(t, pgtest.On(t, server), agedTable("t", 10),
			fmt.Sprintf("archive: {url: %q}\nrules: [{name: r, table: t, age: at, keep: 1d, action: archive}]", bucket))
		p.Env = append(p.Env, env...)
		p.Run(0)
		copyBack(t, bucket, segments-1)
		p.Ebb(0, "archive", "reindex")
		requests.Store(0)
		found := p.Ebb(0, "archive", "search", "--rule", "r", "--match", "id=7", "--from", "2020-01-01", "--to", "2020-01-02")
		require.Contains(t, found.Stdout, "2020-01-01")
		return float64(requests.Load())
	})
}
