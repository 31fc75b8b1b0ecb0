// Package archive writes units to Parquet files, proves them, and only then removes their rows.
package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"time"
	"unicode"
)

// ErrUnavailable marks a store's failure that may pass by itself.
var ErrUnavailable = errors.New("the archive is unavailable")

// Store is the place where an archive's files lie. Keys are relative and use slashes.
type Store interface {
	// URL names the store in the ledger and in messages.
	URL() string
	// Put stores a whole file or nothing. When it returns, the file survives a power cut.
	Put(ctx context.Context, key string, content io.ReadSeeker) error
	// Fetch returns a local file with all that the store has under the key, or fs.ErrNotExist.
	Fetch(ctx context.Context, key string) (*os.File, error)
	// Remove removes a file, if it is there, and whatever a Put that was cut off left of it.
	Remove(ctx context.Context, key string) error
	// Open returns a file for reading parts of it, or fs.ErrNotExist.
	Open(ctx context.Context, key string) (file Ranges, size int64, err error)
	// List returns the keys of all files below a folder, or of the whole store if that is "".
	List(ctx context.Context, folder string) ([]string, error)
}

// Ranges reads parts of one file.
type Ranges interface {
	io.ReaderAt
	io.Closer
}

// OpenStore returns the store at a policy's archive URL.
func OpenStore(ctx context.Context, url string) (Store, error) {
	if strings.HasPrefix(url, "s3://") {
		return openBucket(ctx, url)
	}
	return folder(url), nil
}

const manifestsFolder = "_manifests"

func manifestKey(rule, segment string) string {
	return path.Join(manifestsFolder, rule, segment+".json")
}

func dataKey(table Table, oldest time.Time, segment string) string {
	return path.Join(escape(table.Schema)+"."+escape(table.Name), oldest.UTC().Format(time.DateOnly), segment+".parquet")
}

// escape percent-encodes all that could mean something in a path or a glob.
func escape(name string) string {
	var escaped strings.Builder
	for _, r := range name {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-' {
			escaped.WriteRune(r)
			continue
		}
		for _, b := range []byte(string(r)) {
			fmt.Fprintf(&escaped, "%%%02X", b)
		}
	}
	return escaped.String()
}

// newSpool returns a temporary file that has no name, so that it cannot outlive the process.
func newSpool() (*os.File, error) {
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

func fetchAll(ctx context.Context, store Store, key string) ([]byte, error) {
	file, err := store.Fetch(ctx, key)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}
