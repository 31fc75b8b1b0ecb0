package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"
)

// openS3 builds its own client, because gocloud's URLs have no default region and do not check credentials.
func openS3(ctx context.Context, bucket, query string) (*blob.Bucket, error) {
	client, err := s3Client(ctx, query)
	if err != nil {
		return nil, fmt.Errorf("%w: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE", err)
	}
	return s3blob.OpenBucket(ctx, client, bucket, &s3blob.Options{RequestChecksumCalculation: client.Options().RequestChecksumCalculation})
}

func s3Client(ctx context.Context, query string) (*s3.Client, error) {
	options, err := url.ParseQuery(query)
	if err != nil {
		return nil, err
	}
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

// s3Refusal reads S3's own codes. gocloud reports a missing bucket as a missing file, and has no code for a wrong key.
func s3Refusal(address, key string, err error) error {
	var code string
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		code = refusal.ErrorCode()
	}
	var status int
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		status = response.HTTPStatusCode()
	}
	switch {
	case code == "NoSuchBucket":
		return fmt.Errorf("the bucket of %s does not exist: create it, or correct archive.url", address)
	case status == http.StatusNotFound:
		return &fs.PathError{Op: "read", Path: key, Err: fs.ErrNotExist}
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("access to %s is denied (%s): check the AWS credentials, and allow them to list, get, put and delete", address, code)
	case status >= 300 && status < 500 && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests &&
		status != http.StatusConflict && code != "RequestTimeout" && code != "ExpiredToken":
		return fmt.Errorf("%s refuses a request for %q (HTTP %d %s): check the region and the endpoint", address, key, status, code)
	}
	return nil
}
