package archive_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

// newDueSegments archives five segments of four rows. All are past their period, and each takes four seconds to expire.
func newDueSegments(t *testing.T) *ebbtest.Project {
	t.Parallel()
	p := ebbtest.New(t, archivetest.AgedSQL("orders"), archivetest.AgedPolicy(", keep: 1y", "orders"))
	for day := 7; day <= 23; day += 4 {
		p.Run(0, "--approve", "--as-of", fmt.Sprintf("2020-01-%02dT00:00:00Z", day))
	}
	require.Equal(t, 5, dataFiles(p))
	p.WritePolicy("pace: {rows_per_second: 1}\n" + archivetest.AgedPolicy(", keep: 1y, grace: 0", "orders"))
	return p
}

func dataFiles(p *ebbtest.Project) int {
	return len(slices.DeleteFunc(p.ArchiveFiles(), func(name string) bool { return !strings.HasSuffix(name, ".parquet") }))
}

func awaitSegments(p *ebbtest.Project, count int) {
	p.WaitFor(`SELECT count(*) <= $1 FROM ebb.segment`, count)
}

func TestAnExpiryIsPausedResumedAndCancelled(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{"in a run": {"run", "--with-worker"}, "by command": {"archive", "expire", "--rule", "orders"}} {
		t.Run(name, func(t *testing.T) {
			p := newDueSegments(t)
			expiring := p.Start(args...)
			awaitSegments(p, 4)
			p.Ebb(0, "pause")
			time.Sleep(5 * time.Second)
			require.Equal(t, 4, dataFiles(p))
			require.Regexp(t, `Expiry .* paused`, p.Ebb(0, "runs").Stdout)

			p.Ebb(0, "resume")
			awaitSegments(p, 3)
			p.Ebb(0, "cancel")
			require.Contains(t, expiring.Wait(3).Stdout, "expired segments: 2, with 8 rows")
			require.Equal(t, 3, dataFiles(p))
			p.RequireTidyArchive()

			// Two segments fit into the window at this pace, and a third does not.
			require.Contains(t, fmt.Sprint(p.Ebb(3, append(args, "--window", "7s")...)), "the window closed")
			require.Contains(t, []int{1, 2}, dataFiles(p))
			p.Ebb(0, args...)
			require.Zero(t, dataFiles(p))
		})
	}
}

func TestAPolicyThatIsCorrectedDuringAPauseStopsTheExpiry(t *testing.T) {
	p := newDueSegments(t)
	expiring := p.Start("archive", "expire", "--rule", "orders")
	awaitSegments(p, 4)
	p.Ebb(0, "pause")
	p.WritePolicy(archivetest.AgedPolicy(", keep: 100y, grace: 0", "orders"))
	p.Ebb(0, "resume")
	require.Contains(t, expiring.Wait(3).Stderr, "the policy has changed")
	require.Equal(t, 4, dataFiles(p))
}

func TestARestoreIsPausedResumedAndCancelled(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, archivetest.AgedSQL("orders"), archivetest.AgedPolicy("", "orders"))
	p.Run(0)
	restore := []string{"restore", "--with-worker", "--rule", "orders", "--all"}
	startPaused := func() *ebbtest.Process {
		gate := p.Gate("INSERT", "orders", "true")
		restoring := p.Start(restore...)
		gate.Await()
		p.Ebb(0, "pause")
		gate.Open()
		time.Sleep(time.Second)
		require.Regexp(t, `RestoreJob .* paused`, p.Ebb(0, "runs").Stdout)
		require.Zero(t, p.Int(`SELECT count(*) FROM orders`))
		return restoring
	}
	restoring := startPaused()
	p.Ebb(0, "cancel")
	require.Contains(t, restoring.Wait(3).Stderr, "restore cancelled")
	require.Zero(t, p.Int(`SELECT count(*) FROM orders`))

	restoring = startPaused()
	p.Ebb(0, "resume")
	restoring.Wait(0)
	require.EqualValues(t, 20, p.Int(`SELECT count(*) FROM orders`))
	require.Equal(t, []string{"completed", "cancelled", "completed"}, p.Texts(`SELECT status FROM ebb.run ORDER BY id`))
}

func TestNoSegmentExpiresUnderAnOpenRestore(t *testing.T) {
	p := newDueSegments(t)
	p.WritePolicy(archivetest.AgedPolicy(", keep: 1y, grace: 0", "orders"))
	gate := p.Gate("INSERT", "orders", "true")
	restoring := p.Start("restore", "--with-worker", "--rule", "orders", "--all")
	gate.Await()
	require.Contains(t, p.Ebb(0, "archive", "expire", "--rule", "orders").Stdout, "until a restore of their rule has ended or is cancelled: 5")
	gate.Open()
	restoring.Wait(0)
	require.EqualValues(t, 20, p.Int(`SELECT count(*) FROM orders`))
}
