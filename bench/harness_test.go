//go:build bench

package bench

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/ebb/ebb/internal/local"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { ebbtest.Main(m) }

const megabyte = 1 << 20

var scale = func() float64 {
	if given, err := strconv.ParseFloat(os.Getenv("EBB_BENCH_SCALE"), 64); err == nil {
		return given
	}
	return 1
}()

// scaled is a number of rows at the present scale.
func scaled(rows int) int { return max(1, int(float64(rows)*scale)) }

// newServer starts a durable PostgreSQL. Autovacuum is off, and checkpoints are far apart, so
// that neither falls into one side of a comparison.
func newServer(t *testing.T) *local.Postgres {
	return pgtest.Server(t, map[string]string{
		"fsync": "on", "synchronous_commit": "on", "full_page_writes": "on", "wal_level": "replica",
		"shared_buffers": "1GB", "max_wal_size": "8GB", "checkpoint_timeout": "1h", "autovacuum": "off", "jit": "on",
	})
}

// newProject makes a project on a server of its own.
func newProject(t *testing.T, sql, policy string) *ebbtest.Project {
	return ebbtest.On(t, pgtest.On(t, newServer(t)), sql, policy)
}

// settle leaves the database as both sides of a comparison should find it.
func settle(db *pgtest.DB) {
	db.Exec("VACUUM ANALYZE")
	db.Exec("CHECKPOINT")
}

// timed returns how long work takes, in seconds.
func timed(work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds()
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// atMost prints a figure, and fails if it is over its limit.
func atMost(t *testing.T, name string, figure, limit float64, detail string) {
	t.Helper()
	judge(t, figure <= limit, fmt.Sprintf("%s: %.2f, at most %g (%s)", name, figure, limit, detail))
}

// atLeast prints a figure, and fails if it is under its limit.
func atLeast(t *testing.T, name string, figure, limit float64, detail string) {
	t.Helper()
	judge(t, figure >= limit, fmt.Sprintf("%s: %.2f, at least %g (%s)", name, figure, limit, detail))
}

func judge(t *testing.T, met bool, line string) {
	t.Helper()
	fmt.Println("RESULT", line)
	if !met && scale == 1 {
		t.Error("missed: " + line)
	}
}
