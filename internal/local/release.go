package local

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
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
	checksums, err := r.get(ctx, "checksums.txt")
	if err != nil {
		return err
	}
	tarball, err := r.get(ctx, r.tarball)
	if err != nil {
		return err
	}
	if err := r.verify(tarball, string(checksums)); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return unpack(bytes.NewReader(tarball), path)
}

func (r *release) verify(tarball []byte, checksums string) error {
	got := fmt.Sprintf("%x", sha256.Sum256(tarball))
	for line := range strings.Lines(checksums) {
		switch fields := strings.Fields(line); {
		case len(fields) != 2 || fields[1] != r.tarball:
		case fields[0] == got:
			return nil
		default:
			return fmt.Errorf("%s has checksum %s, but its release says %s", r.tarball, got, fields[0])
		}
	}
	return fmt.Errorf("the release has no checksum for %s", r.tarball)
}

func (r *release) get(ctx context.Context, name string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url+"/"+name, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("download %s: %s", request.URL, response.Status)
	}
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, fmt.Errorf("download %s: %w", request.URL, err)
	}
	return body, nil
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
