package local

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

const temporalVersion = "1.7.0"

var temporalRelease = &release{
	url:     "https://github.com/temporalio/cli/releases/download/v" + temporalVersion,
	tarball: "temporal_cli_" + temporalVersion + "_" + runtime.GOOS + "_" + runtime.GOARCH + ".tar.gz",
}

// release is a published tarball with a checksums.txt beside it.
type release struct {
	url     string
	tarball string
}

// download verifies the tarball, and unpacks the file of path's name to path.
func (r *release) download(ctx context.Context, path string) error {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Minute)
	defer cancel()
	want, err := r.checksum(ctx)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	tarball, err := os.Create(path + ".tar.gz")
	if err != nil {
		return err
	}
	defer func() {
		_ = tarball.Close()
		_ = os.Remove(tarball.Name())
	}()
	sum := sha256.New()
	if err := r.get(ctx, r.tarball, io.MultiWriter(tarball, sum)); err != nil {
		return err
	}
	if got := hex.EncodeToString(sum.Sum(nil)); got != want {
		return fmt.Errorf("%s has checksum %s, but its release says %s", r.tarball, got, want)
	}
	if _, err := tarball.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return unpack(tarball, path)
}

func (r *release) checksum(ctx context.Context) (string, error) {
	var list bytes.Buffer
	if err := r.get(ctx, "checksums.txt", &list); err != nil {
		return "", err
	}
	for line := range strings.Lines(list.String()) {
		if fields := strings.Fields(line); len(fields) == 2 && fields[1] == r.tarball {
			return fields[0], nil
		}
	}
	return "", fmt.Errorf("the release has no checksum for %s", r.tarball)
}

func (r *release) get(ctx context.Context, name string, to io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url+"/"+name, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("download %s: %s", request.URL, response.Status)
	}
	if _, err := io.Copy(to, response.Body); err != nil {
		return fmt.Errorf("download %s: %w", request.URL, err)
	}
	return nil
}

func unpack(tarball io.Reader, path string) error {
	unzipped, err := gzip.NewReader(tarball)
	if err != nil {
		return err
	}
	files := tar.NewReader(unzipped)
	for {
		header, err := files.Next()
		if err != nil {
			return fmt.Errorf("look for %s in the release: %w", filepath.Base(path), err)
		}
		if header.Typeflag != tar.TypeReg || filepath.Base(header.Name) != filepath.Base(path) {
			continue
		}
		program, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
		if err != nil {
			return err
		}
		_, err = io.Copy(program, files)
		return errors.Join(err, program.Sync(), program.Close())
	}
}
