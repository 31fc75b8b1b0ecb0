package storage

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"time"

	"gocloud.dev/blob"
)

// Service is what gocloud leaves to each kind of object storage.
type Service interface {
	// Refusal explains a failure that trying again cannot cure, and returns nil for any other.
	Refusal(ctx context.Context, key string, err error) error
	// BeforeWrite is gocloud's hook of that name.
	BeforeWrite(as func(any) bool) error
	// ListedPrefix reads the prefix of a listing, from within gocloud's hook BeforeList.
	ListedPrefix(as func(any) bool) string
	// Remove removes every version of the object with this full name, or returns ErrStillThere.
	Remove(ctx context.Context, name string) error
	// BeforeList is gocloud's hook of that name.
	BeforeList(as func(any) bool) error
	// IsFolder reports whether a listed object only stands for a folder.
	IsFolder(*blob.ListObject) bool
	// RewriteGap is how long the service takes no second write to a name.
	RewriteGap() time.Duration
	// SoftDelete says in a clause how long the service keeps what was removed, and is "" if it is not known to.
	SoftDelete(context.Context) string
}

// Connect opens a whole bucket. Its context ends when it returns.
type Connect func(context.Context, Place) (*blob.Bucket, Service, error)

var services = map[string]Connect{"s3": connectS3}

// Register adds a scheme, from an init function. So a large SDK is linked only where it is wanted.
func Register(scheme string, connect Connect) { services[scheme] = connect }

// Place is an archive's URL and its parts. Its methods word the errors that all services share.
type Place struct {
	URL, Bucket string
	Options     url.Values
}

// Missing says that the bucket does not exist.
func (p Place) Missing() error {
	return fmt.Errorf("the bucket of %s does not exist: create it, or correct archive.url", p.URL)
}

// Cold says that a file is in cold storage.
func (p Place) Cold(key, remedy string) error {
	return fmt.Errorf("%q of %s is %w: %s, and try again when that is done", key, p.URL, ErrCold, remedy)
}

// StillThere says that a version of an object could not be removed.
func (p Place) StillThere(name, version, cause string) error {
	return fmt.Errorf("version %s of %q is %w in the bucket %s: %s", version, name, ErrStillThere, p.Bucket, cause)
}

// LockedUntil is a cause for StillThere.
func LockedUntil(end time.Time) string { return "it is locked until " + end.UTC().Format(time.RFC3339) }

// UnderHold is a cause for StillThere.
const UnderHold = "it is locked until the store's own hold on it is lifted"

// Absent says that there is no such file.
func Absent(key string) error { return &fs.PathError{Op: "read", Path: key, Err: fs.ErrNotExist} }

// IsFinal reports whether an HTTP status blames the request, and not the moment.
func IsFinal(status int) bool {
	return status >= 300 && status < 500 && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests
}
