// Package cloud adds gs:// and azblob:// to package storage. Their SDKs are large, so only package worker imports it.
package cloud

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	gcs "cloud.google.com/go/storage"
	"gocloud.dev/blob"
	"gocloud.dev/blob/gcsblob"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"
	"google.golang.org/api/option"

	"github.com/ebb/ebb/internal/archive/storage"
)

func init() { storage.Register("gs", connectGoogle) }

// google is a bucket of Google Cloud Storage.
type google struct {
	storage.Place
	bucket *gcs.BucketHandle
}

// connectGoogle builds its own client, because gocloud's URLs take no endpoint and go on without credentials.
func connectGoogle(ctx context.Context, place storage.Place) (*blob.Bucket, storage.Service, error) {
	options := []option.ClientOption{gcs.WithJSONReads()}
	endpoint := place.Options.Get("endpoint")
	if endpoint != "" {
		options = append(options, option.WithEndpoint(strings.TrimRight(endpoint, "/")+"/storage/v1/"))
	}
	if strings.HasPrefix(strings.ToLower(endpoint), "http:") {
		options = append(options, option.WithoutAuthentication()) // a token must not travel in the clear
	}
	// The client renews its token under this context for as long as it lives.
	client, err := gcs.NewClient(context.WithoutCancel(ctx), options...)
	if err != nil {
		return nil, nil, fmt.Errorf("%w: set GOOGLE_APPLICATION_CREDENTIALS", err)
	}
	blobs, err := gcsblob.OpenBucket(ctx, nil, place.Bucket, &gcsblob.Options{Client: client})
	return blobs, google{place, client.Bucket(place.Bucket)}, err
}

func (g google) BeforeWrite(as func(any) bool) error {
	var writer *gcs.Writer
	if !as(&writer) {
		return errors.New("gocloud gives no access to the upload")
	}
	writer.KMSKeyName = g.Options.Get("kmskeyid")
	return nil
}

func (google) BeforeList(func(any) bool) error { return nil }

func (google) IsFolder(*blob.ListObject) bool { return false }

func (google) RewriteGap() time.Duration { return storage.OnceASecond }

// SoftDelete assumes Google's default if it may not read the bucket's settings, which the role Storage Object User may not.
func (g google) SoftDelete(ctx context.Context) string {
	settings, err := g.bucket.Attrs(ctx)
	switch {
	case err != nil:
		return fmt.Sprintf("Google keeps removed files for 7 days, unless the bucket %s has another soft delete policy (ebb needs storage.buckets.get to tell)", g.Bucket)
	case settings.SoftDeletePolicy == nil || settings.SoftDeletePolicy.RetentionDuration == 0:
		return ""
	}
	return fmt.Sprintf("the soft delete policy of the bucket %s keeps removed files for %.0f days", g.Bucket, math.Ceil(settings.SoftDeletePolicy.RetentionDuration.Hours()/24))
}

func (google) ListedPrefix(as func(any) bool) string {
	var query *gcs.Query
	if !as(&query) {
		return ""
	}
	return query.Prefix
}

func googleAnswer(err error) (status int, message string) {
	if answer, ok := errors.AsType[*googleapi.Error](err); ok {
		return answer.Code, answer.Message
	}
	return 0, ""
}

func (g google) Refusal(ctx context.Context, key string, err error) error {
	switch status, message := googleAnswer(err); {
	case errors.Is(err, gcs.ErrBucketNotExist):
		return g.Missing()
	case errors.Is(err, gcs.ErrObjectNotExist):
		// A missing bucket gives the same answer, and only a listing tells them apart.
		_, err := g.bucket.Objects(ctx, &gcs.Query{Prefix: key}).Next()
		if err == nil || errors.Is(err, iterator.Done) {
			return storage.Absent(key)
		}
		return g.Refusal(ctx, key, err)
	case status == http.StatusNotFound:
		return g.Missing()
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("access to %s is denied (%s): check the Google credentials, and give them the role Storage Object User", g.URL, message)
	case storage.IsFinal(status) && status != http.StatusConflict:
		return fmt.Errorf("%s refuses a request for %q (HTTP %d %s): check archive.url", g.URL, key, status, message)
	}
	return nil
}

func (g google) Remove(ctx context.Context, name string) error {
	versions, err := g.versions(ctx, name)
	if err != nil {
		return err
	}
	var left error
	for _, version := range versions {
		object := g.bucket.Object(name)
		err := object.Generation(version.Generation).Delete(ctx)
		if err == nil || errors.Is(err, gcs.ErrObjectNotExist) {
			continue
		}
		lock := googleLock(version)
		if status, _ := googleAnswer(err); !storage.IsFinal(status) || lock == "" {
			return err
		}
		left = g.StillThere(name, strconv.FormatInt(version.Generation, 10), lock)
		if version.Deleted.IsZero() {
			// A bucket with versions lets a locked object be hidden from readers. Any other refuses, and left says so.
			_ = object.If(gcs.Conditions{GenerationMatch: version.Generation}).Delete(ctx)
		}
	}
	return left
}

func (g google) versions(ctx context.Context, name string) (versions []*gcs.ObjectAttrs, err error) {
	for listing := g.bucket.Objects(ctx, &gcs.Query{Prefix: name, Versions: true}); ; {
		version, err := listing.Next()
		if errors.Is(err, iterator.Done) {
			return versions, nil
		}
		if err != nil {
			return nil, err
		}
		if version.Name == name {
			versions = append(versions, version)
		}
	}
}

func googleLock(version *gcs.ObjectAttrs) string {
	end := version.RetentionExpirationTime
	if version.Retention != nil && version.Retention.RetainUntil.After(end) {
		end = version.Retention.RetainUntil
	}
	switch {
	case version.TemporaryHold || version.EventBasedHold:
		return storage.UnderHold
	case end.After(time.Now()):
		return storage.LockedUntil(end)
	}
	return ""
}
