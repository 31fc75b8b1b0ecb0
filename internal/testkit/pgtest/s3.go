package pgtest

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/ebb/ebb/internal/local"
)

const s3Region, loopback = "us-east-1", "127.0.0.1"

// s3Server is a SeaweedFS server on loopback, in a temporary folder.
type s3Server struct {
	endpoint string
	stop     func() error
}

func startS3(ctx context.Context) (*s3Server, error) {
	program, err := local.Program(ctx, "weed", say)
	if err != nil {
		return nil, err
	}
	s := &s3Server{}
	s.stop, err = local.StartTemporary(ctx, "s3", func(dir string) (local.Command, error) { return s.command(program, dir) })
	return s, err
}

// Stop ends the server and removes its folder.
func (s *s3Server) Stop() error { return s.stop() }

func (s *s3Server) command(program, dir string) (local.Command, error) {
	var sockets []string
	command := []string{program, "-logtostderr", "server", "-dir=" + dir, "-s3",
		"-ip=" + loopback, "-ip.bind=" + loopback, "-s3.ip.bind=" + loopback,
		"-master.telemetry=false", "-master.peers=none", "-s3.port.iceberg=0",
		// Each bucket takes a volume of its own.
		"-master.volumeSizeLimitMB=1024", "-volume.max=10000", "-volume.minFreeSpace=0",
		"-filer.localSocket=" + filepath.Join(dir, "filer.sock"), "-s3.localSocket=" + filepath.Join(dir, "s3.sock"),
	}
	for _, service := range []string{"master", "volume", "filer", "s3"} {
		var port, grpcPort int
		if err := local.ChoosePorts(&port, &grpcPort); err != nil {
			return local.Command{}, err
		}
		command = append(command, "-"+service+".port="+strconv.Itoa(port), "-"+service+".port.grpc="+strconv.Itoa(grpcPort))
		// No flag moves this socket.
		sockets = append(sockets, fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", service, grpcPort))
		if service == "s3" {
			s.endpoint = "http://" + loopback + ":" + strconv.Itoa(port)
		}
	}
	return local.Command{
		Args:      command,
		Env:       slices.Concat(local.EnvironWithout("AWS_", "WEED_"), s3Env, []string{"WEED_MASTER_VOLUME_GROWTH_COPY_1=1"}),
		Ready:     func(ctx context.Context) error { return s.createBucket(ctx, "probe-"+randomName()) },
		Leftovers: sockets,
	}, nil
}

// createBucket makes an empty bucket. In the server's first 15 seconds only one
// bucket can take writes; those to the others wait.
func (s *s3Server) createBucket(ctx context.Context, name string) error {
	_, err := awss3.New(awss3.Options{
		BaseEndpoint: &s.endpoint, Region: s3Region, UsePathStyle: true, RetryMaxAttempts: 1,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: s3AccessKey, SecretAccessKey: s3SecretKey}, nil
		}),
	}).CreateBucket(ctx, &awss3.CreateBucketInput{Bucket: &name})
	return err
}
