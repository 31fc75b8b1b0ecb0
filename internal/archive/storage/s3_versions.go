package storage

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// Remove hides the object first, so that no reader meets an older version or one that a lock keeps.
// It never asks to bypass a lock.
func (b s3Bucket) Remove(ctx context.Context, name string) error {
	versioned, err := b.hide(ctx, name)
	if err != nil {
		return err
	}
	versions, markers, err := b.versions(ctx, name)
	status, code := s3Answer(err)
	if code != "NoSuchBucket" && (s3Refuses(err) || status == http.StatusNotImplemented) {
		if !versioned {
			return nil // a bucket without versions needs no right to list them
		}
		return fmt.Errorf("older versions of %q may be %w in the bucket %s, which refuses to list them (%s): "+
			"allow s3:ListBucketVersions and s3:DeleteObjectVersion", name, ErrStillThere, b.Bucket, code)
	}
	if err != nil {
		return err
	}
	if err := b.removeVersions(ctx, name, versions); err != nil {
		return err // the delete markers stay, and hide what is left
	}
	return b.removeVersions(ctx, name, markers)
}

// hide deletes the current object, and reports whether a delete marker stands in its place.
func (b s3Bucket) hide(ctx context.Context, name string) (marked bool, err error) {
	// Deleting what is not there would add a marker each time.
	_, err = b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.Bucket, Key: &name})
	if answer, ok := errors.AsType[*awshttp.ResponseError](err); ok && answer.HTTPStatusCode() == http.StatusNotFound {
		return answer.Response.Header.Get("x-amz-delete-marker") == "true", nil
	}
	if err != nil {
		return false, err
	}
	deleted, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.Bucket, Key: &name})
	if s3Refuses(err) {
		if lock := b.lock(ctx, name, nil); lock != "" {
			return false, b.StillThere(name, "current", lock)
		}
	}
	if err != nil {
		return false, err
	}
	return aws.ToBool(deleted.DeleteMarker), nil
}

func (b s3Bucket) versions(ctx context.Context, name string) (versions, markers []string, err error) {
	pages := s3.NewListObjectVersionsPaginator(b.client, &s3.ListObjectVersionsInput{Bucket: &b.Bucket, Prefix: &name})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, nil, err
		}
		for _, version := range page.Versions {
			if aws.ToString(version.Key) == name {
				versions = append(versions, aws.ToString(version.VersionId))
			}
		}
		for _, marker := range page.DeleteMarkers {
			if aws.ToString(marker.Key) == name {
				markers = append(markers, aws.ToString(marker.VersionId))
			}
		}
	}
	return versions, markers, nil
}

// removeVersions removes all that it may, oldest first, and names the newest that stays.
func (b s3Bucket) removeVersions(ctx context.Context, name string, versions []string) (left error) {
	for _, version := range slices.Backward(versions) {
		_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.Bucket, Key: &name, VersionId: &version})
		switch status, code := s3Answer(err); {
		case err == nil || status == http.StatusNotFound:
		case !s3Refuses(err):
			return err
		default:
			cause := b.lock(ctx, name, &version)
			if cause == "" {
				cause = "its removal was refused (" + code + "): allow s3:DeleteObjectVersion, and s3:GetObjectRetention to see a lock"
			}
			left = b.StillThere(name, version, cause)
		}
	}
	return left
}

// lock describes the Object Lock on a version. It is "" if there is none, or if the bucket does not tell.
func (b s3Bucket) lock(ctx context.Context, name string, version *string) string {
	hold, err := b.client.GetObjectLegalHold(ctx, &s3.GetObjectLegalHoldInput{Bucket: &b.Bucket, Key: &name, VersionId: version})
	if err == nil && hold.LegalHold != nil && hold.LegalHold.Status == types.ObjectLockLegalHoldStatusOn {
		return UnderHold
	}
	kept, err := b.client.GetObjectRetention(ctx, &s3.GetObjectRetentionInput{Bucket: &b.Bucket, Key: &name, VersionId: version})
	if err == nil && kept.Retention != nil && aws.ToTime(kept.Retention.RetainUntilDate).After(time.Now()) {
		return LockedUntil(*kept.Retention.RetainUntilDate)
	}
	return ""
}
