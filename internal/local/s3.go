package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// S3Region is the region that an S3 server's clients should name.
const S3Region = "us-east-1"

// S3Options configures StartS3.
type S3Options struct {
	// AccessKey and SecretKey are the only keys that the server accepts.
	AccessKey, SecretKey string
	// Say, which may be nil, hears of slow steps.
	Say func(string)
}

// S3 is a SeaweedFS server on loopback, in a temporary folder.
type S3 struct {
	// Endpoint is the URL of its S3 API.
	Endpoint string

	keys    aws.Credentials
	scratch *scratch
	process *process
}

// StartS3 starts a server and waits until it can make a bucket.
func StartS3(ctx context.Context, options S3Options) (*S3, error) {
	program, err := Program(ctx, "weed", options.Say)
	if err != nil {
		return nil, err
	}
	s := &S3{keys: aws.Credentials{AccessKeyID: options.AccessKey, SecretAccessKey: options.SecretKey}}
	if s.scratch, err = newScratch(os.TempDir(), "s3"); err != nil {
		return nil, err
	}
	if err := retryPorts(func() error { return s.serve(ctx, program) }); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

// Stop ends the server and removes its folder.
func (s *S3) Stop() error {
	return errors.Join(s.process.stop("KILL"), s.scratch.remove())
}

func (s *S3) serve(ctx context.Context, program string) (err error) {
	dir := s.scratch.dir
	command := []string{program, "-logtostderr", "server", "-dir=" + dir, "-s3",
		"-ip=" + loopback, "-ip.bind=" + loopback, "-s3.ip.bind=" + loopback,
		"-master.telemetry=false", "-master.peers=none", "-s3.port.iceberg=0",
		// Each bucket takes a volume of its own.
		"-master.volumeSizeLimitMB=1024", "-volume.max=10000", "-volume.minFreeSpace=0",
		"-filer.localSocket=" + filepath.Join(dir, "filer.sock"), "-s3.localSocket=" + filepath.Join(dir, "s3.sock"),
	}
	for _, service := range []string{"master", "volume", "filer", "s3"} {
		var port, grpcPort int
		if err := choosePorts(&port, &grpcPort); err != nil {
			return err
		}
		command = append(command, "-"+service+".port="+strconv.Itoa(port), "-"+service+".port.grpc="+strconv.Itoa(grpcPort))
		// No flag moves this socket.
		if err := s.scratch.adopt(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", service, grpcPort)); err != nil {
			return err
		}
		if service == "s3" {
			s.Endpoint = "http://" + address(port)
		}
	}
	s.process, err = launch{
		name:    "weed",
		command: command,
		env: append(environWithout("AWS_", "WEED_"), "WEED_MASTER_VOLUME_GROWTH_COPY_1=1", "AWS_EC2_METADATA_DISABLED=true",
			"AWS_ACCESS_KEY_ID="+s.keys.AccessKeyID, "AWS_SECRET_ACCESS_KEY="+s.keys.SecretAccessKey),
		log:    filepath.Join(dir, "weed.log"),
		signal: "KILL",
		hold:   s.scratch.hold,
	}.start()
	if err != nil {
		return err
	}
	return s.process.await(ctx, func(ctx context.Context) error {
		return s.CreateBucket(ctx, "probe-"+strings.ToLower(rand.Text()))
	})
}

// CreateBucket makes an empty bucket. In the server's first 15 seconds only one
// bucket can take writes; those to the others wait.
func (s *S3) CreateBucket(ctx context.Context, name string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, s.Endpoint+"/"+name, nil)
	if err != nil {
		return err
	}
	const unsigned = "UNSIGNED-PAYLOAD"
	request.Header.Set("X-Amz-Content-Sha256", unsigned)
	if err := signer.NewSigner().SignHTTP(ctx, s.keys, request, unsigned, "s3", S3Region, time.Now()); err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		detail, _ := io.ReadAll(response.Body)
		return fmt.Errorf("create bucket %s: %s: %s", name, response.Status, detail)
	}
	return nil
}
