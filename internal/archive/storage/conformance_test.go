package storage_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/internal/testkit/storagetest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestFolderConforms(t *testing.T) {
	t.Parallel()
	storagetest.Conform(t, filepath.Join(t.TempDir(), "not yet made"))
}

func TestS3Conforms(t *testing.T) {
	if testing.Short() {
		t.Skip("starts an S3 server")
	}
	t.Parallel()
	url, _ := pgtest.S3(t)
	storagetest.Conform(t, url)
	storagetest.RequireMissingBucket(t, strings.Replace(url, "s3://", "s3://missing-", 1))
}

func TestAnUnknownSchemeIsNotTakenForAFolder(t *testing.T) {
	t.Parallel()
	_, err := storage.Open(t.Context(), "tape://shelf")
	require.ErrorContains(t, err, "cannot open an archive at tape://")
}
