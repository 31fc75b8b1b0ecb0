package archive_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

func TestTheIndexOfSegmentsSavesReadsAndIsNeverTheTruth(t *testing.T) {
	t.Parallel()
	const rule = "logs, partitions: drop"
	p := ebbtest.New(t, `
		CREATE TABLE logs (id int, at timestamptz, PRIMARY KEY (id, at)) PARTITION BY RANGE (at);
		DO $$ DECLARE day timestamptz; BEGIN FOR n IN 1..33 LOOP
			day = timestamptz '2020-01-01Z' + n * interval '24 h';
			EXECUTE format('CREATE TABLE logs_%1$s PARTITION OF logs FOR VALUES FROM (%2$L) TO (%3$L); INSERT INTO logs VALUES (%1$s, %2$L)', n, day, day + interval '24 h');
		END LOOP; END $$`, archivetest.AgedPolicy("", rule))
	p.Run(0)
	index := p.Path("archive", "_index", "logs.json.gz")
	require.FileExists(t, index)
	p.Ebb(0, "archive", "verify")
	search := func(status int) string {
		return p.Ebb(status, "archive", "search", "--rule", "logs", "--match", "id=33").Stdout
	}
	found := search(0)
	require.Contains(t, found, "2020-02-03")

	p.Exec(`CREATE TABLE logs_late PARTITION OF logs FOR VALUES FROM ('2021-01-01Z') TO ('2021-01-02Z'); INSERT INTO logs VALUES (34, '2021-01-01Z')`)
	p.Run(0)

	manifests, err := filepath.Glob(p.Path("archive", "_manifests", "logs", "*"))
	require.NoError(t, err)
	require.Len(t, manifests, 34)
	for _, path := range []string{manifests[0], manifests[33]} {
		manifest, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, []byte("spoilt"), 0o600))
		require.Equal(t, found, search(0), "the index stands in for the manifests of both runs")
		require.Contains(t, p.Ebb(1, "archive", "verify").Stdout, filepath.Base(path))
		require.NoError(t, os.WriteFile(path, manifest, 0o600))
	}

	require.NoError(t, os.WriteFile(index, []byte("spoilt"), 0o600))
	require.Equal(t, found, search(0))
	p.Ebb(0, "archive", "reindex")
	rebuilt, err := os.ReadFile(index)
	require.NoError(t, err)
	require.Greater(t, len(rebuilt), 1000)

	p.WritePolicy(archivetest.AgedPolicy(", keep: 1y, grace: 0", rule))
	p.Run(0)
	require.NoFileExists(t, index, "it has the keys of rows that expired")
}
