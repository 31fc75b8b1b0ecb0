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

	"gocloud.dev/blob"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	gcs "google.golang.org/api/storage/v1"

	"github.com/ebb/ebb/internal/archive/storage"
)

func init() { storage.Register("gs", connectGoogle) }

// google is a bucket of Google Cloud Storage.
type google struct {
	storage.Place
	api *gcs.Service
}

func connectGoogle(ctx context.Context, place storage.Place) (*blob.Bucket, storage.Service, error) {
	options := []option.ClientOption{option.WithScopes(gcs.DevstorageFullControlScope, gcs.CloudPlatformScope)}
	endpoint := place.Options.Get("endpoint")
	if endpoint != "" {
		options = append(options, option.WithEndpoint(strings.TrimRight(endpoint, "/")+"/storage/v1/"))
	}
	if strings.HasPrefix(strings.ToLower(endpoint), "http:") {
		options = append(options, option.WithoutAuthentication()) // a token must not travel in the clear
	}
	// The client renews its token under this context for as long as it lives.
	api, err := gcs.NewService(context.WithoutCancel(ctx), options...)
	if err != nil {
		return nil, nil, fmt.Errorf("%w: set GOOGLE_APPLICATION_CREDENTIALS", err)
	}
	g := google{place, api}
	return blob.NewBucket(googleObjects{google: g}), g, nil
}

func (google) BeforeWrite(func(any) bool) error { return nil }

func (google) BeforeList(func(any) bool) error { return nil }

func (google) IsFolder(*blob.ListObject) bool { return false }

func (google) RewriteGap() time.Duration { return storage.OnceASecond }

// SoftDelete assumes Google's default if it may not read the bucket's settings, which the role Storage Object User may not.
func (g google) SoftDelete(ctx context.Context) string {
	settings, err := g.api.Buckets.Get(g.Bucket).Context(ctx).Do()
	switch {
	case err != nil:
		return fmt.Sprintf("Google keeps removed files for 7 days, unless the bucket %s has another soft delete policy (ebb needs storage.buckets.get to tell)", g.Bucket)
	case settings.SoftDeletePolicy == nil || settings.SoftDeletePolicy.RetentionDurationSeconds == 0:
		return ""
	}
	return fmt.Sprintf("the soft delete policy of the bucket %s keeps removed files for %.0f days", g.Bucket, math.Ceil(float64(settings.SoftDeletePolicy.RetentionDurationSeconds)/86400))
}

func (google) ListedPrefix(as func(any) bool) (prefix string) {
	as(&prefix)
	return prefix
}

func googleAnswer(err error) (status int, message string) {
	if answer, ok := errors.AsType[*googleapi.Error](err); ok {
		return answer.Code, answer.Message
	}
	return 0, ""
}

func (g google) Refusal(ctx context.Context, key string, err error) error {
	switch status, message := googleAnswer(err); {
	case errors.Is(err, errNoObject):
		// Only a listing tells a missing bucket from a missing object.
		_, err := g.api.Objects.List(g.Bucket).Prefix(key).MaxResults(1).Context(ctx).Do()
		if err == nil {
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
		err := g.api.Objects.Delete(g.Bucket, name).Generation(version.Generation).Context(ctx).Do()
		if err == nil || errors.Is(orNoObject(err), errNoObject) {
			continue
		}
		lock := googleLock(version)
		if status, _ := googleAnswer(err); !storage.IsFinal(status) || lock == "" {
			return err
		}
		left = g.StillThere(name, strconv.FormatInt(version.Generation, 10), lock)
		if version.TimeDeleted == "" {
			// A bucket with versions lets a locked object be hidden from readers. Any other refuses, and left says so.
			_ = g.api.Objects.Delete(g.Bucket, name).IfGenerationMatch(version.Generation).Context(ctx).Do()
		}
	}
	return left
}

func (g google) versions(ctx context.Context, name string) (versions []*gcs.Object, err error) {
	err = g.api.Objects.List(g.Bucket).Prefix(name).Versions(true).Pages(ctx, func(page *gcs.Objects) error {
		for _, version := range page.Items {
			if version.Name == name {
				versions = append(versions, version)
			}
		}
		return nil
	})
	return versions, err
}

func googleLock(version *gcs.Object) string {
	// A time that is not given reads as one long past.
	end, _ := time.Parse(time.RFC3339, version.RetentionExpirationTime)
	if version.Retention != nil {
		if own, _ := time.Parse(time.RFC3339, version.Retention.RetainUntilTime); own.After(end) {
			end = own
		}
	}
	switch {
	case version.TemporaryHold || version.EventBasedHold:
		return storage.UnderHold
	case end.After(time.Now()):
		return storage.LockedUntil(end)
	}
	return ""
}
