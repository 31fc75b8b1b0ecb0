package storage

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
)

// partsFolder holds files until they are whole, out of the way of anyone who reads the archive.
const partsFolder = "_parts"

// folder is a store in the file system. It uses os itself, since gocloud's fileblob never syncs.
type folder string

func (f folder) URL() string { return string(f) }

func (f folder) path(key string) (string, error) {
	if !filepath.IsLocal(key) {
		return "", fmt.Errorf("the path %q leaves the archive", key)
	}
	return filepath.Join(string(f), key), nil
}

func partPrefix(key string) string {
	sum := sha256.Sum256([]byte(key))
	return fmt.Sprintf("%x.", sum[:12])
}

var errPartGone = errors.New("the unfinished file was removed")

func (f folder) Put(_ context.Context, key string, content io.ReadSeeker) error {
	target, err := f.path(key)
	if err != nil {
		return err
	}
	// Of two that put one key at once, the first to finish clears the other's part away.
	for range 10 {
		if err = f.put(key, target, content); !errors.Is(err, errPartGone) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("cannot write to the archive: %w: make %s writable, with room to spare, and run again", err, f)
	}
	return nil
}

func (f folder) put(key, target string, content io.ReadSeeker) error {
	part := filepath.Join(string(f), partsFolder, partPrefix(key)+rand.Text())
	for _, dir := range []string{filepath.Dir(part), filepath.Dir(target)} {
		if err := os.MkdirAll(dir, 0o750); err != nil {
			return err
		}
	}
	if err := writeSynced(part, content); err != nil {
		_ = os.Remove(part)
		return err
	}
	if err := os.Rename(part, target); errors.Is(err, fs.ErrNotExist) {
		return errPartGone
	} else if err != nil {
		return err
	}
	// Any folder on the way may be new, and made by someone who has yet to sync it.
	for dir := filepath.Dir(target); ; dir = filepath.Dir(dir) {
		err := syncFolder(dir)
		above := len(dir) < len(f) || dir == filepath.Dir(dir)
		if above && (err != nil || dir == filepath.Dir(dir)) {
			return f.clearParts(key) // ebb did not create a folder that it may not open, so it need not sync it
		}
		if err != nil {
			return err
		}
	}
}

func writeSynced(name string, content io.ReadSeeker) error {
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640)
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, content); err == nil {
		err = syncFile(file)
	}
	forgetCached(file)
	return errors.Join(err, file.Close())
}

// syncFile is a variable because no test can cut the power; they watch the calls instead.
var syncFile = (*os.File).Sync

func syncFolder(name string) error {
	dir, err := os.Open(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	return syncFile(dir)
}

func (f folder) Fetch(_ context.Context, key string) (*os.File, error) {
	name, err := f.path(key)
	if err != nil {
		return nil, err
	}
	return os.Open(name)
}

func (f folder) Open(ctx context.Context, key string) (Ranges, int64, error) {
	file, err := f.Fetch(ctx, key)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		_ = file.Close()
		return nil, 0, err
	}
	return file, info.Size(), nil
}

func (f folder) List(_ context.Context, below string) (keys []string, err error) {
	err = fs.WalkDir(os.DirFS(string(f)), path.Clean(below), func(key string, entry fs.DirEntry, err error) error {
		switch {
		case IsAbsent(err):
			return nil
		case err != nil:
			return fmt.Errorf("cannot list the archive at %s: %w", f, err)
		case key == "lost+found":
			return fs.SkipDir // the archive is a volume of its own
		case !entry.IsDir():
			keys = append(keys, key)
		}
		return nil
	})
	return keys, err
}

func (f folder) Remove(_ context.Context, key string) error {
	name, err := f.path(key)
	if err != nil {
		return err
	}
	if err := f.clearParts(key); err != nil {
		return err
	}
	if _, err := os.Lstat(name); IsAbsent(err) {
		return nil // unlink would fail on a read-only volume even so
	}
	if err := os.Remove(name); err != nil && !IsAbsent(err) {
		return err
	}
	return syncFolder(filepath.Dir(name))
}

func (f folder) clearParts(key string) error {
	dir := filepath.Join(string(f), partsFolder)
	parts, err := os.ReadDir(dir)
	if IsAbsent(err) {
		return nil
	}
	for _, part := range parts {
		if strings.HasPrefix(part.Name(), partPrefix(key)) {
			if err := os.Remove(filepath.Join(dir, part.Name())); err != nil && !IsAbsent(err) {
				return err
			}
		}
	}
	return err
}

// IsAbsent reports whether err means that there is no such file.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// UnfinishedPrefix starts the keys under which a folder lists what an interrupted Put left.
func UnfinishedPrefix(key string) string { return path.Join(partsFolder, partPrefix(key)) }
