package pgtest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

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
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, s.endpoint+"/"+name, nil)
	if err != nil {
		return err
	}
	const unsigned = "UNSIGNED-PAYLOAD"
	request.Header.Set("X-Amz-Content-Sha256", unsigned)
	if err := signer.NewSigner().SignHTTP(ctx, aws.Credentials{AccessKeyID: s3AccessKey, SecretAccessKey: s3SecretKey}, request, unsigned, "s3", s3Region, time.Now()); err != nil {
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
