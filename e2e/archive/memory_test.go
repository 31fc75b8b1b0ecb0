//go:build linux && !race

package archive_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

func TestValuesOf100MBNeedLittleMoreMemoryThanOneOfThem(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, `
		CREATE TABLE docs (id int PRIMARY KEY, at timestamptz, body text COMPRESSION lz4);
		INSERT INTO docs SELECT n, '2020-01-01Z', repeat(md5(n::text), 100 * 32768) FROM generate_series(1, 5) n`, docsPolicy)
	worker := p.Worker()
	p.Ebb(0, "run")
	require.Zero(t, p.Int(`SELECT count(*) FROM docs`))

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", worker.PID()))
	require.NoError(t, err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int
	_, err = fmt.Sscan(peak, &kilobytes)
	require.NoError(t, err)
	t.Logf("the worker's peak was %d MB", kilobytes>>10)
	require.LessOrEqual(t, kilobytes>>10, 600)
}
