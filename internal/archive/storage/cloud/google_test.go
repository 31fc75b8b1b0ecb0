package cloud

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fsouza/fake-gcs-server/fakestorage"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/testkit/storagetest"
)

const azureAccount, azureKey = "ebbtest", "bm90IGEgc2VjcmV0"

// TestMain keeps the developer's own credentials, and every lookup of others, out of the tests.
func TestMain(m *testing.M) {
	var lookups atomic.Int32
	metadata := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		lookups.Add(1)
		w.WriteHeader(http.StatusNotFound)
	}))
	for name, value := range map[string]string{
		"GCE_METADATA_HOST": metadata.Listener.Addr().String(), "GOOGLE_APPLICATION_CREDENTIALS": os.DevNull, "STORAGE_EMULATOR_HOST": "",
		"AZURE_STORAGE_ACCOUNT": azureAccount, "AZURE_STORAGE_KEY": azureKey, "AZURE_STORAGE_SAS_TOKEN": "",
	} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
	metadata.Close()
	if lookups.Load() > 0 {
		panic("a client asked for the machine's credentials")
	}
}

// serve returns the address of a loopback server.
func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func open(t *testing.T, url string) storage.Store {
	store, err := storage.Open(t.Context(), url)
	require.NoError(t, err)
	return store
}

func fakeGoogle(t *testing.T, versioned bool) (*fakestorage.Server, string) {
	server, err := fakestorage.NewServerWithOptions(fakestorage.Options{Scheme: "http", Host: "127.0.0.1"})
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	server.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: "bucket", VersioningEnabled: versioned})
	return server, "gs://bucket/prefix?endpoint=" + server.URL()
}

func TestGoogleConforms(t *testing.T) {
	t.Parallel()
	_, url := fakeGoogle(t, false)
	storagetest.Conform(t, url)
	storagetest.RequireMissingBucket(t, strings.Replace(url, "gs://", "gs://missing-", 1))
}

func TestGoogleRemovesEveryVersion(t *testing.T) {
	t.Parallel()
	server, url := fakeGoogle(t, true)
	store := open(t, url)
	for _, key := range []string{"key", "key", "key2"} {
		require.NoError(t, store.Put(t.Context(), key, strings.NewReader(key)))
	}
	require.NoError(t, store.Remove(t.Context(), "key"))
	left, err := server.ListObjectsWithOptionsPaginated("bucket", fakestorage.ListOptions{Versions: true})
	require.NoError(t, err)
	require.Len(t, left.Objects, 1)
	require.Equal(t, "prefix/key2", left.Objects[0].Name)
}

func TestGoogleGetsTheKMSKeyAndNamesALock(t *testing.T) {
	t.Parallel()
	store := open(t, "gs://bucket?kmskeyid=projects/p/cryptoKeys/k&endpoint="+serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		switch r.Method {
		case http.MethodPost:
			assert.Equal(t, "projects/p/cryptoKeys/k", r.URL.Query().Get("kmsKeyName"))
			fmt.Fprint(w, `{"crc32c": "AAAAAA=="}`)
		case http.MethodGet:
			fmt.Fprint(w, `{"items": [{"name": "kept", "generation": "7", "retentionExpirationTime": "2999-01-01T00:00:00Z"},
				{"name": "free", "generation": "8"}]}`)
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	require.NoError(t, store.Put(t.Context(), "kept", strings.NewReader("")))
	err := store.Remove(t.Context(), "kept")
	require.ErrorIs(t, err, storage.ErrStillThere)
	require.ErrorContains(t, err, "locked until 2999-01-01")
	require.ErrorContains(t, store.Remove(t.Context(), "free"), "is denied")
}

func TestGoogleGetsOneWriteASecondToAName(t *testing.T) {
	t.Parallel()
	_, url := fakeGoogle(t, false)
	store, began := open(t, url), time.Now()
	for range 2 {
		require.NoError(t, store.Put(t.Context(), "key", strings.NewReader("data")))
	}
	require.Greater(t, time.Since(began), time.Second)
}

func TestGoogleTellsOfSoftDelete(t *testing.T) {
	t.Parallel()
	for answer, want := range map[string]string{
		`{"softDeletePolicy": {"retentionDurationSeconds": "2592000"}}`: "for 30 days",
		`{"softDeletePolicy": {"retentionDurationSeconds": "0"}}`:       "^$",
		"": "for 7 days, unless",
	} {
		store := open(t, "gs://bucket?endpoint="+serve(t, func(w http.ResponseWriter, _ *http.Request) {
			if answer == "" {
				w.WriteHeader(http.StatusForbidden)
			}
			fmt.Fprint(w, answer)
		}))
		require.Regexp(t, want, storage.SoftDelete(t.Context(), store))
	}
}
