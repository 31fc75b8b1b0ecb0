package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"gocloud.dev/blob"
)

// A request may take requestTimeout, plus the time that its bytes need at slowestRate a second.
const (
	requestTimeout = 30 * time.Second
	slowestRate    = 256 << 10
)

// bucket is a store in object storage.
type bucket struct {
	url     string
	service Service
	blobs   *blob.Bucket
	timeout time.Duration
	written recentWrites
}

// buckets keeps connections and credentials from one activity to the next.
var buckets = struct {
	sync.Mutex
	byURL map[string]*bucket
}{byURL: map[string]*bucket{}}

func openBucket(ctx context.Context, address string, connect Connect) (Store, error) {
	buckets.Lock()
	defer buckets.Unlock()
	if open := buckets.byURL[address]; open != nil {
		return open, nil
	}
	_, place, _ := strings.Cut(address, "://")
	place, query, _ := strings.Cut(place, "?")
	name, prefix, _ := strings.Cut(place, "/")
	options, err := url.ParseQuery(query)
	if err != nil {
		return nil, fmt.Errorf("cannot read the options of archive.url: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	blobs, service, err := connect(ctx, Place{URL: address, Bucket: name, Options: options})
	if err != nil {
		return nil, fmt.Errorf("cannot use the archive at %s: %s", address, withoutURL(err).Error())
	}
	if prefix != "" {
		blobs = blob.PrefixedBucket(blobs, prefix+"/") // gocloud opens only whole buckets
	}
	buckets.byURL[address] = &bucket{url: address, service: service, blobs: blobs, timeout: requestTimeout}
	return buckets.byURL[address], nil
}

func (b *bucket) URL() string { return b.url }

func (b *bucket) allowance(size int64) time.Duration {
	return b.timeout + time.Duration(size/slowestRate)*time.Second
}

// request runs one request within its time, and sorts out its failure.
func (b *bucket) request(ctx context.Context, key string, size int64, send func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, b.allowance(size))
	defer cancel()
	err := send(limited)
	if err == nil || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	if _, local := errors.AsType[*fs.PathError](err); local || errors.Is(err, ErrStillThere) {
		return err
	}
	if refusal := b.service.Refusal(limited, key, err); refusal != nil {
		return refusal
	}
	if limited.Err() != nil {
		return fmt.Errorf("%w: %s did not answer in time", ErrUnavailable, b.url)
	}
	return fmt.Errorf("%w: %s: %s", ErrUnavailable, b.url, withoutURL(err).Error())
}

// withoutURL drops a failed request's URL, whose query may hold a signature.
func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

func (b *bucket) Put(ctx context.Context, key string, content io.ReadSeeker) error {
	size, err := content.Seek(0, io.SeekEnd)
	if err == nil {
		_, err = content.Seek(0, io.SeekStart)
	}
	if err != nil {
		return err
	}
	if gap := b.service.RewriteGap(); gap > 0 {
		if err := b.written.await(ctx, key); err != nil {
			return err
		}
		defer b.written.note(key, gap)
	}
	return b.request(ctx, key, size, func(ctx context.Context) error {
		return b.blobs.Upload(ctx, key, content, &blob.WriterOptions{ContentType: "application/octet-stream", BeforeWrite: b.service.BeforeWrite})
	})
}

func (b *bucket) Fetch(ctx context.Context, key string) (*os.File, error) {
	spool, err := NewSpool()
	if err != nil {
		return nil, err
	}
	// Only the answer tells the size, so the time starts short and is extended.
	err = b.request(ctx, key, 1<<40, func(ctx context.Context) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		timer := time.AfterFunc(b.timeout, cancel)
		defer timer.Stop()
		reader, err := b.blobs.NewReader(ctx, key, nil)
		if err == nil {
			defer reader.Close()
			timer.Reset(b.allowance(reader.Size()))
			_, err = io.Copy(spool, reader)
		}
		if err != nil && ctx.Err() != nil {
			return errors.New("no answer in time")
		}
		return err
	})
	if err == nil {
		_, err = spool.Seek(0, io.SeekStart)
	}
	if err != nil {
		_ = spool.Close()
		return nil, err
	}
	return spool, nil
}

func (b *bucket) Remove(ctx context.Context, key string) error {
	name, err := b.storedName(ctx, key)
	if err != nil {
		return err
	}
	return b.request(ctx, key, 0, func(ctx context.Context) error { return b.service.Remove(ctx, name) })
}

// SoftDelete says in a clause how long a store keeps the files that were removed, and is "" if it is not known to.
func SoftDelete(ctx context.Context, store Store) string {
	b, ok := store.(*bucket)
	if !ok {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	return b.service.SoftDelete(ctx)
}

// storedName returns the service's name for a key. gocloud escapes keys and does not export how,
// so this begins a listing, reads its prefix, and calls it off before anything is sent.
func (b *bucket) storedName(ctx context.Context, key string) (name string, err error) {
	_, _, err = b.blobs.ListPage(ctx, blob.FirstPageToken, 1, &blob.ListOptions{Prefix: key, BeforeList: func(as func(any) bool) error {
		name = b.service.ListedPrefix(as)
		return errors.ErrUnsupported
	}})
	if name == "" {
		return "", fmt.Errorf("cannot find the name of %q in %s: %w", key, b.url, err)
	}
	return name, nil
}

func (b *bucket) List(ctx context.Context, below string) (keys []string, err error) {
	const pageSize = 1000
	options := &blob.ListOptions{Prefix: strings.TrimPrefix(below+"/", "/"), BeforeList: b.service.BeforeList}
	for token := blob.FirstPageToken; len(token) > 0 && err == nil; {
		err = b.request(ctx, below, 0, func(ctx context.Context) (err error) {
			var page []*blob.ListObject
			page, token, err = b.blobs.ListPage(ctx, token, pageSize, options)
			for _, object := range page {
				// Some tools leave an empty object for each folder.
				if object.Key != "" && !strings.HasSuffix(object.Key, "/") && !b.service.IsFolder(object) {
					keys = append(keys, object.Key)
				}
			}
			return err
		})
	}
	return keys, err
}

func (b *bucket) Open(ctx context.Context, key string) (Ranges, int64, error) {
	file := &object{ctx: ctx, bucket: b, key: key}
	err := b.request(ctx, key, 0, func(ctx context.Context) error {
		attributes, err := b.blobs.Attributes(ctx, key)
		if err == nil {
			file.size = attributes.Size
		}
		return err
	})
	return file, file.size, err
}

// object reads each range with a request of its own.
type object struct {
	ctx    context.Context
	bucket *bucket
	key    string
	size   int64
}

func (o *object) ReadAt(into []byte, offset int64) (n int, err error) {
	if length := min(int64(len(into)), o.size-offset); length > 0 {
		err = o.bucket.request(o.ctx, o.key, length, func(ctx context.Context) error {
			reader, err := o.bucket.blobs.NewRangeReader(ctx, o.key, offset, length, nil)
			if err != nil {
				return err
			}
			defer reader.Close()
			n, err = io.ReadFull(reader, into[:length])
			return err
		})
	}
	if err == nil && n < len(into) {
		err = io.EOF
	}
	return n, err
}

func (*object) Close() error { return nil }
