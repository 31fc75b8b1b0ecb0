package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"
)

// A request has its patience, and on top of it the time that its bytes take on a slow line.
const (
	requestPatience = 30 * time.Second
	slowestRate     = 256 << 10
)

// bucket is a store in S3, or in a server that speaks its protocol.
type bucket struct {
	url      string
	blobs    *blob.Bucket
	patience time.Duration
}

// buckets keeps connections and credentials from one activity to the next.
var buckets = struct {
	sync.Mutex
	byURL map[string]*bucket
}{byURL: map[string]*bucket{}}

func openBucket(ctx context.Context, address string) (Store, error) {
	buckets.Lock()
	defer buckets.Unlock()
	if open := buckets.byURL[address]; open != nil {
		return open, nil
	}
	place, query, _ := strings.Cut(strings.TrimPrefix(address, "s3://"), "?")
	name, prefix, _ := strings.Cut(place, "/")
	client, err := s3Client(ctx, query)
	if err != nil {
		return nil, fmt.Errorf("cannot use the archive at %s: %s: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE", address, err.Error())
	}
	blobs, err := s3blob.OpenBucket(ctx, client, name, &s3blob.Options{RequestChecksumCalculation: client.Options().RequestChecksumCalculation})
	if err != nil {
		return nil, err
	}
	if prefix != "" {
		blobs = blob.PrefixedBucket(blobs, prefix+"/") // s3blob knows only whole buckets
	}
	buckets.byURL[address] = &bucket{url: address, blobs: blobs, patience: requestPatience}
	return buckets.byURL[address], nil
}

func s3Client(ctx context.Context, query string) (*s3.Client, error) {
	options, err := url.ParseQuery(query)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestPatience)
	defer cancel()
	settings, err := config.LoadDefaultConfig(ctx, config.WithRegion(options.Get("region")), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, err
	}
	// Inside a request, missing credentials would look like an outage.
	if _, err := settings.Credentials.Retrieve(ctx); err != nil {
		return nil, err
	}
	return s3.NewFromConfig(settings, func(o *s3.Options) {
		o.Region = cmp.Or(o.Region, "us-east-1")
		if options.Has("endpoint") {
			o.BaseEndpoint = aws.String(options.Get("endpoint"))
		}
		if o.BaseEndpoint != nil {
			// Many other servers lack Amazon's trailing checksums, and ebb reads each file back anyway.
			o.UsePathStyle, o.RequestChecksumCalculation = true, aws.RequestChecksumCalculationWhenRequired
		}
		if options.Has("use_path_style") {
			o.UsePathStyle = options.Get("use_path_style") == "true"
		}
	}), nil
}

func (b *bucket) URL() string { return b.url }

func (b *bucket) allowance(size int64) time.Duration {
	return b.patience + time.Duration(size/slowestRate)*time.Second
}

// request runs one request within its time, and sorts out its failure.
func (b *bucket) request(ctx context.Context, key string, size int64, send func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, b.allowance(size))
	defer cancel()
	err := send(limited)
	if err == nil || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	var code string
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		code = refusal.ErrorCode()
	}
	var status int
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		status = response.HTTPStatusCode()
	}
	_, local := errors.AsType[*fs.PathError](err)
	switch {
	case local:
		return err
	case code == "NoSuchBucket":
		return fmt.Errorf("the bucket of %s does not exist: create it, or correct archive.url", b.url)
	case status == http.StatusNotFound:
		return &fs.PathError{Op: "read", Path: key, Err: fs.ErrNotExist}
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("access to %s is denied (%s): check the AWS credentials, and allow them to list, get, put and delete", b.url, code)
	case status >= 300 && status < 500 && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests &&
		status != http.StatusConflict && code != "RequestTimeout" && code != "ExpiredToken":
		return fmt.Errorf("%s refuses a request for %q (HTTP %d %s): check the region and the endpoint", b.url, key, status, code)
	case limited.Err() != nil:
		return fmt.Errorf("%w: %s did not answer in time", ErrUnavailable, b.url)
	}
	return fmt.Errorf("%w: %s: %s", ErrUnavailable, b.url, err.Error())
}

func (b *bucket) Put(ctx context.Context, key string, content io.ReadSeeker) error {
	size, err := content.Seek(0, io.SeekEnd)
	if err == nil {
		_, err = content.Seek(0, io.SeekStart)
	}
	if err != nil {
		return err
	}
	return b.request(ctx, key, size, func(ctx context.Context) error {
		return b.blobs.Upload(ctx, key, content, &blob.WriterOptions{ContentType: "application/octet-stream"})
	})
}

func (b *bucket) Fetch(ctx context.Context, key string) (*os.File, error) {
	spool, err := newSpool()
	if err != nil {
		return nil, err
	}
	// Only the answer tells the size, so the time starts short and is extended.
	err = b.request(ctx, key, 1<<40, func(ctx context.Context) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		timer := time.AfterFunc(b.patience, cancel)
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
	err := b.request(ctx, key, 0, func(ctx context.Context) error { return b.blobs.Delete(ctx, key) })
	if absent(err) {
		return nil
	}
	return err
}

func (b *bucket) List(ctx context.Context, below string) (keys []string, err error) {
	const pageSize = 1000
	options := &blob.ListOptions{Prefix: strings.TrimPrefix(below+"/", "/")}
	for token := blob.FirstPageToken; len(token) > 0 && err == nil; {
		err = b.request(ctx, below, 0, func(ctx context.Context) (err error) {
			var page []*blob.ListObject
			page, token, err = b.blobs.ListPage(ctx, token, pageSize, options)
			for _, object := range page {
				// Some tools leave an empty object for each folder.
				if object.Key != "" && !strings.HasSuffix(object.Key, "/") {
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
