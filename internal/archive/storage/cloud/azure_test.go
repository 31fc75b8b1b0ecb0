package cloud

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/storage"
)

func refuse(w http.ResponseWriter, code string) {
	w.Header().Set("x-ms-error-code", code)
	w.WriteHeader(http.StatusConflict)
}

func TestAzureGetsTheScopeAndNamesAColdBlob(t *testing.T) {
	t.Parallel()
	store := open(t, "azblob://bucket?encryption_scope=ours&endpoint="+serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			refuse(w, "BlobArchived")
			return
		}
		assert.Equal(t, "ours", r.Header.Get("x-ms-encryption-scope"))
		w.WriteHeader(http.StatusCreated)
	}))
	require.NoError(t, store.Put(t.Context(), "old", strings.NewReader("data")))
	_, err := store.Fetch(t.Context(), "old")
	require.ErrorIs(t, err, storage.ErrCold)
}

// Azurite keeps no versions, so a stand-in lists them.
func TestAzureRemovesEveryVersionOrNamesTheLock(t *testing.T) {
	t.Parallel()
	var removed atomic.Bool
	store := open(t, "azblob://bucket?endpoint="+serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch version := r.URL.Query().Get("versionid"); {
		case r.Method == http.MethodGet:
			fmt.Fprint(w, `<EnumerationResults><Blobs><Blob><Name>key</Name><VersionId>locked</VersionId></Blob>
				<Blob><Name>key</Name><VersionId>free</VersionId></Blob>
				<Blob><Name>key2</Name><VersionId>other</VersionId></Blob></Blobs></EnumerationResults>`)
		case r.Method == http.MethodHead:
			w.Header().Set("x-ms-immutability-policy-until-date", "Tue, 01 Jan 2999 00:00:00 GMT")
		case version == "locked":
			refuse(w, "BlobImmutableDueToPolicy")
		default:
			assert.NotEqual(t, "other", version)
			removed.Store(version == "free")
			w.WriteHeader(http.StatusAccepted)
		}
	}))
	err := store.Remove(t.Context(), "key")
	require.ErrorIs(t, err, storage.ErrStillThere)
	require.ErrorContains(t, err, "locked until 2999-01-01")
	require.True(t, removed.Load())
}

func TestAConnectionStringCannotRedirectTheArchive(t *testing.T) {
	endpoint := serve(t, http.NotFound)
	t.Setenv("AZURE_STORAGE_KEY", "")
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", "AccountName=other;AccountKey="+azureKey+";BlobEndpoint="+endpoint+"/other")
	_, err := storage.Open(t.Context(), "azblob://bucket?endpoint="+endpoint+"/ours")
	require.ErrorContains(t, err, "leads to another account")
	open(t, "azblob://bucket?endpoint="+endpoint+"/other")
}

func TestAzureListsNoFolderAsAFile(t *testing.T) {
	t.Parallel()
	store := open(t, "azblob://bucket?endpoint="+serve(t, func(w http.ResponseWriter, r *http.Request) {
		const empty = `<Properties><Last-Modified>Tue, 01 Jan 2002 00:00:00 GMT</Last-Modified><Content-Length>0</Content-Length></Properties>`
		var metadata string
		if r.URL.Query().Get("include") == "metadata" {
			metadata = `<Metadata><hdi_isfolder>true</hdi_isfolder></Metadata>`
		}
		fmt.Fprintf(w, `<EnumerationResults><Blobs><Blob><Name>a</Name>%[1]s%[2]s</Blob><Blob><Name>a/cut-off</Name>%[1]s</Blob></Blobs></EnumerationResults>`, empty, metadata)
	}))
	keys, err := store.List(t.Context(), "")
	require.NoError(t, err)
	require.Equal(t, []string{"a/cut-off"}, keys)
}
