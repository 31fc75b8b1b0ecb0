package archive_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/format"
	archivesearch "github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestFaultyFilesAreRefusedByName(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, archivetest.ShopSQL, archivetest.ShopPolicy("archive", "", ", pace: {workers: 1}"))
	p.Run(0)
	first := func(pattern string) string {
		names, err := filepath.Glob(p.Path("archive", pattern))
		require.NoError(t, err)
		return strings.TrimPrefix(names[0], p.Path("archive")+"/")
	}
	items, manifest := first("shop.items/*/*"), first("_manifests/orders/*")
	replace := func(old, with string) func([]byte) []byte {
		return func(data []byte) []byte { return bytes.Replace(data, []byte(old), []byte(with), 1) }
	}
	for _, fault := range []struct {
		key, kind, says string
		spoil           func([]byte) []byte
	}{
		{items, format.FaultDamaged, "SHA-256", func(data []byte) []byte { data[40] ^= 1; return data }},
		{items, format.FaultMissing, "is missing", nil},
		{manifest, format.FaultMissing, "is missing", nil},
		{manifest, format.FaultNewer, "upgrade ebb", replace(`"format": 1`, `"format": 99`)},
		{manifest, format.FaultDamaged, "leaves the archive", replace(`"path": "`, `"path": "../archive/`)},
	} {
		name := p.Path("archive", fault.key)
		whole, err := os.ReadFile(name)
		require.NoError(t, err)
		require.NoError(t, os.Remove(name))
		if fault.spoil != nil {
			require.NoError(t, os.WriteFile(name, fault.spoil(bytes.Clone(whole)), 0o600))
		}
		faults := ebbtest.Decode[archivesearch.Audit](t, p.Ebb(1, "archive", "verify", "--json")).Faults
		require.Len(t, faults, 1)
		require.Equal(t, [2]string{fault.key, fault.kind}, [2]string{faults[0].Path, faults[0].Kind})
		refusal := p.Ebb(1, restoreArgs("orders", "--match", "id=1")...).Stderr
		require.Contains(t, refusal, fault.key)
		require.Contains(t, refusal, fault.says)
		require.Zero(t, p.Int(`SELECT count(*) FROM shop.orders`))
		require.Equal(t, []string{"300"}, column(search(t, p, "orders", "--match", "id=1", "--match", "id=300", "--skip-damaged"), "id"))
		require.NoError(t, os.WriteFile(name, whole, 0o600))
	}
	require.NoError(t, os.WriteFile(p.Path("archive", "shop.items", "copy.parquet"), nil, 0o600))
	require.Contains(t, p.Ebb(1, "archive", "verify").Stdout, "shop.items/copy.parquet belongs to no segment")
}

func TestAnUnsealedSegmentOffersOnlyWhatHasLeft(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]string{"unchanged": "SELECT", "changed": "UPDATE shop.orders SET note = 'new' WHERE id = 60"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := ebbtest.New(t, archivetest.ShopSQL, archivetest.ShopPolicy("archive", "", shopSearch+", pace: {workers: 1}"))
			gate := p.Gate("DELETE", "shop.orders", "OLD.id = 50")
			run := p.StartRun()
			gate.Await()
			run.Kill()
			gate.Open()
			p.Exec(change)
			gone := p.Texts(`SELECT generate_series(1, 300) EXCEPT SELECT id FROM shop.orders`)
			require.NotEmpty(t, gone)
			require.ElementsMatch(t, gone, column(search(t, p, "orders"), "id"))

			p.Exec(`DROP SCHEMA ebb CASCADE`)
			p.Ebb(0, "archive", "reindex")
			require.ElementsMatch(t, gone, column(search(t, p, "orders"), "id"))
			require.Equal(t, name == "unchanged", len(p.Archived("shop.orders", "id")) == len(gone), "only provable copies leave the files")
			p.Ebb(0, "archive", "verify")
		})
	}
}

func TestAnOwnerChangesOnlyOnPurpose(t *testing.T) {
	t.Parallel()
	shared := t.TempDir()
	owner, other := ebbtest.New(t, archivetest.ShopSQL, archivetest.ShopPolicy(shared, "", "")), ebbtest.New(t, archivetest.ShopSQL, archivetest.ShopPolicy("archive", "", ""))
	owner.Run(0, "--as-of", "2020-05-01")
	other.Run(0, "--as-of", "2020-04-15")
	archived := len(search(t, owner, "orders"))

	other.WritePolicy(archivetest.ShopPolicy(shared, ", keep: 90d, grace: 0", ""))
	require.Contains(t, other.Run(1).Rules[0].Reason, "--take-over")
	require.Contains(t, other.Ebb(1, "archive", "reindex").Stderr, "belongs to another")
	require.Len(t, search(t, other, "orders"), archived, "a stranger may read, and has expired nothing")

	other.Ebb(0, "archive", "reindex", "--take-over", "--start-afresh") // its own segments lie elsewhere
	require.Contains(t, owner.Run(1).Rules[0].Reason, "belongs to another")
	other.Run(0)
	other.Ebb(0, "archive", "expire", "--rule", "orders")
	require.Empty(t, search(t, other, "orders"))
}

func TestAFailingUploadIsRetriedAndDeletesNothing(t *testing.T) {
	t.Parallel()
	bucket, _ := pgtest.S3(t)
	parsed, err := url.Parse(bucket)
	require.NoError(t, err)
	server, err := url.Parse(parsed.Query().Get("endpoint"))
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(server)
	var mended atomic.Bool
	flaky := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut && strings.Contains(r.URL.Path, "shop.items") && !mended.Load() {
			http.Error(w, "away", http.StatusServiceUnavailable)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	defer flaky.Close()

	p := ebbtest.New(t, archivetest.ShopSQL, archivetest.ShopPolicy(strings.Replace(bucket, "s3://", "s3://no-", 1), "", ""))
	require.Contains(t, p.Run(1).Rules[0].Reason, "does not exist: create it")
	p.WritePolicy(archivetest.ShopPolicy("s3://"+parsed.Host+"/prefix", "", ""))
	p.Setenv("AWS_ENDPOINT_URL", flaky.URL)
	p.Setenv("AWS_MAX_ATTEMPTS", "1")
	run := p.StartRun()
	p.WaitFor(`SELECT count(*) > 2 FROM ebb.segment WHERE state = 'discarded'`)
	require.EqualValues(t, 600, p.Int(`SELECT count(*) FROM shop.items`))
	mended.Store(true)
	run.Wait(0)
	require.Zero(t, p.Int(`SELECT count(*) FROM shop.items`))
	require.EqualValues(t, 900, ebbtest.Decode[archivesearch.Audit](t, p.Ebb(0, "archive", "verify", "--json")).Rows)

	p.Setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
	require.Contains(t, p.Run(1).Rules[0].Reason, "is denied")
}
