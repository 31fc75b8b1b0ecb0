//go:build tools

package cloud

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"gocloud.dev/blob/azureblob"

	"github.com/ebb/ebb/internal/local"
	"github.com/ebb/ebb/internal/testkit/storagetest"
)

func TestAzureConforms(t *testing.T) {
	t.Parallel()
	endpoint := startAzurite(t)
	client, err := azureblob.NewDefaultClient(azureblob.ServiceURL(endpoint), "bucket")
	require.NoError(t, err)
	_, err = client.Create(t.Context(), nil)
	require.NoError(t, err)
	url := "azblob://bucket/prefix?endpoint=" + endpoint
	storagetest.Conform(t, url)
	storagetest.RequireMissingBucket(t, strings.Replace(url, "://", "://missing-", 1))

	_, err = client.NewBlobClient("prefix/digits").CreateSnapshot(t.Context(), nil)
	require.NoError(t, err)
	require.NoError(t, open(t, url).Remove(t.Context(), "digits"), "a snapshot goes with its blob")
}

func startAzurite(t *testing.T) (endpoint string) {
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	program, err := exec.LookPath(filepath.Join(cache, "ebb/tools/azurite/node_modules/.bin/azurite-blob"))
	require.NoError(t, err, "run .ci/tools")
	var port int
	stop, err := local.StartTemporary(t.Context(), "azurite", func(dir string) (local.Command, error) {
		err := local.ChoosePorts(&port)
		return local.Command{
			Args: []string{program, "--blobHost", "127.0.0.1", "--blobPort", strconv.Itoa(port), "--location", dir,
				"--disableTelemetry", "--skipApiVersionCheck", "--silent"},
			Env: append(os.Environ(), "AZURITE_ACCOUNTS="+azureAccount+":"+azureKey),
			Ready: func(context.Context) error {
				conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
				if err != nil {
					return err
				}
				return conn.Close()
			},
		}, err
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, stop()) })
	return fmt.Sprintf("http://127.0.0.1:%d/%s", port, azureAccount)
}
