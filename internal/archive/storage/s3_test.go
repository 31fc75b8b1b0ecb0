package storage

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestASilentS3ServerTimesOutAsUnavailable(t *testing.T) {
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_PROFILE": "", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer silent.Close()
	store, err := Open(t.Context(), "s3://bucket/prefix?endpoint="+silent.URL)
	require.NoError(t, err)
	store.(*bucket).timeout = 20 * time.Millisecond

	require.ErrorIs(t, store.Put(t.Context(), "key", strings.NewReader("data")), ErrUnavailable)
	require.ErrorIs(t, store.Remove(t.Context(), "key"), ErrUnavailable)
	_, err = store.Fetch(t.Context(), "key")
	require.ErrorIs(t, err, ErrUnavailable)
	_, err = store.List(t.Context(), "")
	require.ErrorIs(t, err, ErrUnavailable)
}

func TestAFailedRequestDoesNotRepeatItsSignature(t *testing.T) {
	t.Parallel()
	b := &bucket{service: s3Bucket{}, timeout: time.Minute}
	err := b.request(t.Context(), "key", 0, func(context.Context) error {
		return &url.Error{Op: "Get", URL: "http://127.0.0.1/key?sig=hunter2", Err: io.ErrUnexpectedEOF}
	})
	require.ErrorIs(t, err, ErrUnavailable)
	require.NotContains(t, err.Error(), "hunter2")
}
