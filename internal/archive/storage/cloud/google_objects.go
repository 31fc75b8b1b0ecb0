package cloud

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"gocloud.dev/blob/driver"
	"gocloud.dev/gcerrors"
	"google.golang.org/api/googleapi"
	gcs "google.golang.org/api/storage/v1"
)

// googleObjects is as much of a gocloud driver as ebb uses, on Google's JSON client. The client that gocloud's own
// driver needs brings a service mesh and a monitoring stack along.
type googleObjects struct {
	// Bucket is nil. It stands for the methods that ebb never calls.
	driver.Bucket
	google google
}

// errNoObject also stands for a missing bucket, which gives the same answer.
var errNoObject = errors.New("no such object")

func orNoObject(err error) error {
	if status, _ := googleAnswer(err); status == http.StatusNotFound {
		return errNoObject
	}
	return err
}

func (googleObjects) ErrorCode(error) gcerrors.ErrorCode { return gcerrors.Unknown }

func (googleObjects) Close() error { return nil }

func (g googleObjects) Attributes(ctx context.Context, key string) (*driver.Attributes, error) {
	object, err := g.google.api.Objects.Get(g.google.Bucket, key).Context(ctx).Do()
	if err != nil {
		return nil, orNoObject(err)
	}
	return &driver.Attributes{Size: int64(object.Size)}, nil
}

func (g googleObjects) ListPaged(ctx context.Context, options *driver.ListOptions) (*driver.ListPage, error) {
	err := options.BeforeList(func(into any) bool {
		prefix, ok := into.(*string)
		if ok {
			*prefix = options.Prefix
		}
		return ok
	})
	if err != nil {
		return nil, err
	}
	listing, err := g.google.api.Objects.List(g.google.Bucket).Prefix(options.Prefix).MaxResults(int64(options.PageSize)).PageToken(string(options.PageToken)).Context(ctx).Do()
	if err != nil {
		return nil, err
	}
	page := &driver.ListPage{NextPageToken: []byte(listing.NextPageToken)}
	for _, object := range listing.Items {
		page.Objects = append(page.Objects, &driver.ListObject{Key: object.Name, Size: int64(object.Size)})
	}
	return page, nil
}

// NewRangeReader reads to the end if length is negative.
func (g googleObjects) NewRangeReader(ctx context.Context, key string, offset, length int64, _ *driver.ReaderOptions) (driver.Reader, error) {
	get := g.google.api.Objects.Get(g.google.Bucket, key).Context(ctx)
	if length >= 0 {
		get.Header().Set("Range", fmt.Sprintf("bytes=%d-%d", offset, offset+length-1))
	}
	answer, err := get.Download() //nolint:bodyclose // gocloud closes it
	if err != nil {
		return nil, orNoObject(err)
	}
	if length >= 0 && offset > 0 && answer.StatusCode != http.StatusPartialContent {
		return nil, errors.Join(errors.New("the server ignored a range"), answer.Body.Close())
	}
	return download{answer.Body, offset + answer.ContentLength}, nil
}

type download struct {
	io.ReadCloser
	end int64
}

func (d download) Attributes() *driver.ReaderAttributes { return &driver.ReaderAttributes{Size: d.end} }

func (download) As(any) bool { return false }

func (g googleObjects) NewTypedWriter(ctx context.Context, key, contentType string, _ *driver.WriterOptions) (driver.Writer, error) {
	insert := g.google.api.Objects.Insert(g.google.Bucket, &gcs.Object{Name: key, ContentType: contentType}).Name(key).Context(ctx)
	if key := g.google.Options.Get("kmskeyid"); key != "" {
		insert.KmsKeyName(key)
	}
	return upload{insert, contentType}, nil
}

// upload takes a whole file at once.
type upload struct {
	insert      *gcs.ObjectsInsertCall
	contentType string
}

func (u upload) Upload(content io.Reader) error {
	_, err := u.insert.Media(content, googleapi.ContentType(u.contentType), googleapi.EnableAutoChecksum()).Do()
	return err
}

func (upload) Write([]byte) (int, error) { return 0, errors.ErrUnsupported }

func (upload) Close() error { return nil }
