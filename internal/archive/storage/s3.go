package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"
)

// s3Bucket is a bucket of Amazon S3, or of a server that speaks its protocol.
type s3Bucket struct {
	Place
	client *s3.Client
}

// connectS3 builds its own client, because gocloud's URLs have no default region and do not check credentials.
func connectS3(ctx context.Context, place Place) (*blob.Bucket, Service, error) {
	client, err := s3Client(ctx, place.Options)
	if err != nil {
		return nil, nil, fmt.Errorf("%w: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE", err)
	}
	options := &s3blob.Options{
		RequestChecksumCalculation: client.Options().RequestChecksumCalculation,
		EncryptionType:             types.ServerSideEncryption(place.Options.Get("ssetype")),
		KMSEncryptionID:            place.Options.Get("kmskeyid"),
	}
	if options.KMSEncryptionID != "" {
		options.EncryptionType = cmp.Or(options.EncryptionType, types.ServerSideEncryptionAwsKms)
	}
	blobs, err := s3blob.OpenBucket(ctx, client, place.Bucket, options)
	return blobs, s3Bucket{place, client}, err
}

func s3Client(ctx context.Context, options url.Values) (*s3.Client, error) {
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
			o.APIOptions = append(o.APIOptions, addContentMD5)
		}
		if options.Has("use_path_style") {
			o.UsePathStyle = options.Get("use_path_style") == "true"
		}
	}), nil
}

// addContentMD5 gives uploads the one checksum that all servers know. A bucket with Object Lock takes none without.
func addContentMD5(stack *middleware.Stack) error {
	if stack.ID() != "PutObject" && stack.ID() != "UploadPart" {
		return nil
	}
	return smithyhttp.AddContentChecksumMiddleware(stack)
}

func (s3Bucket) BeforeWrite(func(any) bool) error { return nil }

func (s3Bucket) BeforeList(func(any) bool) error { return nil }

func (s3Bucket) IsFolder(*blob.ListObject) bool { return false }

func (s3Bucket) SoftDelete(context.Context) string { return "" }

// RewriteGap knows Cloudflare's R2 by its endpoint.
func (b s3Bucket) RewriteGap() time.Duration {
	if strings.Contains(aws.ToString(b.client.Options().BaseEndpoint), ".r2.cloudflarestorage.com") {
		return OnceASecond
	}
	return 0
}

func (s3Bucket) ListedPrefix(as func(any) bool) string {
	var listing *s3.ListObjectsV2Input
	if !as(&listing) {
		return ""
	}
	return aws.ToString(listing.Prefix)
}

// s3Answer returns the HTTP status and S3's own code of a failure, if the server answered.
func s3Answer(err error) (status int, code string) {
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		status = response.HTTPStatusCode()
	}
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		code = refusal.ErrorCode()
	}
	return status, code
}

// s3Refuses reports whether the same request would get the same answer later.
func s3Refuses(err error) bool {
	status, code := s3Answer(err)
	return IsFinal(status) && status != http.StatusConflict && code != "RequestTimeout" && code != "ExpiredToken" &&
		code != "KMS.ThrottlingException" && code != "ThrottlingException"
}

// Refusal reads S3's own codes. gocloud reports a missing bucket as a missing file, and has no code for a wrong key.
func (b s3Bucket) Refusal(_ context.Context, key string, err error) error {
	status, code := s3Answer(err)
	switch {
	case !s3Refuses(err):
		return nil
	case code == "NoSuchBucket":
		return b.Missing()
	case code == "InvalidObjectState":
		return b.Cold(key, "bring it back with aws s3api restore-object")
	case strings.HasPrefix(code, "KMS."):
		return fmt.Errorf("%s cannot use the KMS key of %q (%s): check that the key exists in the bucket's region and is enabled", b.URL, key, code)
	case status == http.StatusNotFound:
		return Absent(key)
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("access to %s is denied (%s): check the AWS credentials, and allow them to list, get, put and delete, "+
			"and to use the KMS key if there is one", b.URL, code)
	}
	return fmt.Errorf("%s refuses a request for %q (HTTP %d %s): check the region and the endpoint", b.URL, key, status, code)
}
