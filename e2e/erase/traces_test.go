package erase_test

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func hasMarker(text string) bool {
	return strings.Contains(text, marker) || strings.Contains(text, hex.EncodeToString([]byte(marker)))
}

func dump(t *testing.T, p *ebbtest.Project) string {
	out, err := exec.CommandContext(t.Context(), pgtest.Program(t, "pg_dump"), p.URL).Output()
	require.NoError(t, err)
	return string(out)
}

// markedFiles names the files in a folder that have the marker, in their bytes or as DuckDB decodes them.
func markedFiles(t *testing.T, dir string) (marked []string) {
	var queries []string
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if hasMarker(string(data)) {
			marked = append(marked, path)
		} else if strings.HasPrefix(string(data), "PAR1") {
			queries = append(queries, fmt.Sprintf("SELECT DISTINCT %[1]s FROM read_parquet(%[1]s) AS found WHERE contains(found::varchar, '%s');", postgres.Literal(path), marker))
		}
		return err
	}))
	return append(marked, pgtest.DuckDB(t, strings.Join(queries, "\n"))...)
}

// bucket keeps every version of its objects, and can lock them.
type bucket struct {
	*s3.Client
	name *string
	url  string
}

func newBucket(t *testing.T) bucket {
	plain, env := pgtest.S3(t)
	parsed, err := url.Parse(strings.Replace(plain, "s3://", "s3://versions-", 1))
	require.NoError(t, err)
	values := map[string]string{}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	b := bucket{name: &parsed.Host, url: parsed.String(), Client: s3.New(s3.Options{
		BaseEndpoint: aws.String(parsed.Query().Get("endpoint")), Region: parsed.Query().Get("region"), UsePathStyle: true,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: values["AWS_ACCESS_KEY_ID"], SecretAccessKey: values["AWS_SECRET_ACCESS_KEY"]}, nil
		}),
	})}
	_, err = b.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: b.name, ObjectLockEnabledForBucket: aws.Bool(true)})
	require.NoError(t, err)
	return b
}

// download puts each version of each object into a new folder.
func (b bucket) download(t *testing.T) string {
	dir := t.TempDir()
	listed, err := b.ListObjectVersions(t.Context(), &s3.ListObjectVersionsInput{Bucket: b.name})
	require.NoError(t, err)
	require.False(t, aws.ToBool(listed.IsTruncated))
	for i, version := range listed.Versions {
		object, err := b.GetObject(t.Context(), &s3.GetObjectInput{Bucket: b.name, Key: version.Key, VersionId: version.VersionId})
		require.NoError(t, err)
		data, err := io.ReadAll(object.Body)
		require.NoError(t, errors.Join(err, object.Body.Close(), os.WriteFile(filepath.Join(dir, fmt.Sprint(i, "-", filepath.Base(*version.Key))), data, 0o600)))
	}
	return dir
}
