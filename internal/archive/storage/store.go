// Package storage keeps an archive's files in a folder or a bucket, and knows nothing of their contents.
package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// ErrUnavailable marks a store's failure that may pass by itself.
var ErrUnavailable = errors.New("the archive is unavailable")

// ErrCold marks a file that cannot be read until someone brings it back from cold storage. The error names the file.
var ErrCold = errors.New("in cold storage")

// ErrStillThere marks a Remove that left a version of the file behind, as under Object Lock.
// The error says which version, and until when if the store tells. A later Remove may succeed.
var ErrStillThere = errors.New("still there")

// Reader reads the place where an archive's files lie. Keys are relative and use slashes.
type Reader interface {
	// URL names the store in the ledger and in messages.
	URL() string
	// Fetch returns a local file with all that the store has under the key, or fs.ErrNotExist.
	Fetch(ctx context.Context, key string) (*os.File, error)
	// Open returns a file for reading parts of it, or fs.ErrNotExist.
	Open(ctx context.Context, key string) (file Ranges, size int64, err error)
	// List returns the keys of all files below a folder, or of the whole store if that is "".
	List(ctx context.Context, folder string) ([]string, error)
}

// Store also changes the files.
type Store interface {
	Reader
	// Put stores a whole file or nothing. When it returns, the file survives a power cut.
	Put(ctx context.Context, key string, content io.ReadSeeker) error
	// Remove removes a file, if it is there, and whatever a Put that was cut off left of it.
	// It removes every version of the file, or returns ErrStillThere.
	Remove(ctx context.Context, key string) error
}

// Ranges reads parts of one file.
type Ranges interface {
	io.ReaderAt
	io.Closer
}

// Open returns the store at a policy's archive URL, which is a folder if it has no scheme.
func Open(ctx context.Context, url string) (Store, error) {
	scheme, _, hasScheme := strings.Cut(url, "://")
	if !hasScheme || filepath.IsAbs(url) {
		return folder(url), nil
	}
	connect, known := services[scheme]
	if !known {
		return nil, fmt.Errorf("this ebb cannot open an archive at %s://: upgrade ebb, or correct archive.url", scheme)
	}
	return openBucket(ctx, url, connect)
}

// NewSpool returns a temporary file that has no name, so that it cannot outlive the process.
func NewSpool() (*os.File, error) {
	spool, err := os.CreateTemp("", "ebb-")
	if err != nil {
		return nil, fmt.Errorf("%w: point TMPDIR at a folder with room for a segment", err)
	}
	if err := os.Remove(spool.Name()); err != nil {
		_ = spool.Close()
		return nil, err
	}
	return spool, nil
}

// FetchAll returns the whole of a small file.
func FetchAll(ctx context.Context, store Reader, key string) ([]byte, error) {
	file, err := store.Fetch(ctx, key)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}
