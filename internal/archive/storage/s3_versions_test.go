package storage

import (
	"bytes"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestS3RemovesEveryVersionOrNamesTheLock(t *testing.T) {
	if testing.Short() {
		t.Skip("starts an S3 server")
	}
	t.Parallel()
	ctx := t.Context()
	url, _ := pgtest.S3(t)
	store, err := Open(ctx, strings.Replace(url, "s3://", "s3://locked-", 1))
	require.NoError(t, err)
	service := store.(*bucket).service.(s3Bucket)
	client, name := service.client, &service.Bucket
	_, err = client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: name, ObjectLockEnabledForBucket: aws.Bool(true)})
	require.NoError(t, err)
	for _, key := range []string{"free", "free", "free too", "kept", "kept", "held"} {
		require.NoError(t, store.Put(ctx, key, strings.NewReader(key)))
	}
	until := time.Now().Add(time.Hour).UTC().Truncate(time.Second)
	_, err = client.PutObjectRetention(ctx, &s3.PutObjectRetentionInput{Bucket: name, Key: aws.String("prefix/kept"),
		Retention: &types.ObjectLockRetention{Mode: types.ObjectLockRetentionModeGovernance, RetainUntilDate: &until}})
	require.NoError(t, err)
	hold := func(status types.ObjectLockLegalHoldStatus, version *string) {
		_, err := client.PutObjectLegalHold(ctx, &s3.PutObjectLegalHoldInput{Bucket: name, Key: aws.String("prefix/held"),
			VersionId: version, LegalHold: &types.ObjectLockLegalHold{Status: status}})
		require.NoError(t, err)
	}
	held, _, err := service.versions(ctx, "prefix/held")
	require.NoError(t, err)
	hold(types.ObjectLockLegalHoldStatusOn, &held[0])

	for range 2 {
		require.NoError(t, store.Remove(ctx, "free"))
		for key, cause := range map[string]string{"kept": "locked until " + until.Format(time.RFC3339), "held": UnderHold} {
			err = store.Remove(ctx, key)
			require.ErrorIs(t, err, ErrStillThere)
			require.ErrorContains(t, err, cause)
		}
	}
	keys, err := store.List(ctx, "")
	require.NoError(t, err)
	require.Equal(t, []string{"free too"}, keys, "what a lock keeps is hidden")

	hold(types.ObjectLockLegalHoldStatusOff, &held[0])
	require.NoError(t, store.Remove(ctx, "held"))
	all, err := client.ListObjectVersions(ctx, &s3.ListObjectVersionsInput{Bucket: name})
	require.NoError(t, err)
	var left []string
	for _, version := range all.Versions {
		left = append(left, *version.Key)
	}
	require.ElementsMatch(t, []string{"prefix/free too", "prefix/kept"}, left)
	require.Len(t, all.DeleteMarkers, 1)
}

// standIn opens a store whose requests the handler answers.
func standIn(t *testing.T, options string, handler http.HandlerFunc) Store {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	store, err := Open(t.Context(), "s3://bucket/prefix?endpoint="+server.URL+options)
	require.NoError(t, err)
	return store
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
}

func TestS3UploadsCarryTheKMSKeyAndAChecksum(t *testing.T) {
	t.Parallel()
	var encrypted, parts atomic.Int32
	store := standIn(t, "&kmskeyid=alias/ebb", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Header.Get("x-amz-server-side-encryption") == "aws:kms" && r.Header.Get("x-amz-server-side-encryption-aws-kms-key-id") == "alias/ebb" {
			encrypted.Add(1)
		}
		if r.Method == http.MethodPost {
			fmt.Fprint(w, "<Result><UploadId>1</UploadId></Result>")
			return
		}
		if r.URL.Query().Has("partNumber") {
			parts.Add(1)
		}
		sum := md5.Sum(body)
		assert.Equal(t, base64.StdEncoding.EncodeToString(sum[:]), r.Header.Get("Content-MD5"), "Object Lock needs it")
	})
	for _, size := range []int{0, 10, 20 << 20} {
		require.NoError(t, store.Put(t.Context(), "key", bytes.NewReader(make([]byte, size))))
	}
	require.EqualValues(t, 3, encrypted.Load())
	require.Greater(t, parts.Load(), int32(1))
}

func TestAColdS3ObjectIsNamed(t *testing.T) {
	t.Parallel()
	store := standIn(t, "", func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodHead {
			w.Header().Set("Content-Length", "10")
			return
		}
		refuse(w, http.StatusForbidden, "InvalidObjectState")
	})
	_, err := store.Fetch(t.Context(), "a/old")
	require.ErrorIs(t, err, ErrCold)
	require.ErrorContains(t, err, `"a/old"`)
	file, _, err := store.Open(t.Context(), "a/old")
	require.NoError(t, err)
	_, err = file.ReadAt(make([]byte, 4), 0)
	require.ErrorIs(t, err, ErrCold)
}

func TestOnlyAVersionedBucketNeedsTheRightToListVersions(t *testing.T) {
	t.Parallel()
	for versioned, want := range map[string]error{"false": nil, "true": ErrStillThere} {
		var deleted atomic.Bool
		store := standIn(t, "", func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("x-amz-delete-marker", versioned)
			switch {
			case r.Method == http.MethodGet:
				refuse(w, http.StatusForbidden, "AccessDenied")
			case r.Method == http.MethodDelete:
				deleted.Store(true)
			case deleted.Load():
				w.WriteHeader(http.StatusNotFound)
			}
		})
		for range 2 {
			require.ErrorIs(t, store.Remove(t.Context(), "key"), want)
		}
		require.True(t, deleted.Load())
	}
}
