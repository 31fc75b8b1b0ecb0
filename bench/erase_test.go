//go:build bench

package bench

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

// TestErase compares the erasure of 1,000 people to a baseline. The first thousand have rows in every segment, which
// is the worst case, and stand against a proved copy of all segments. The second have theirs in the oldest tenth, and stand against one archive verify.
func TestErase(t *testing.T) {
	const people, early = 1000, 1_000_000
	rows := scaled(10_000_000)
	customer := fmt.Sprintf("CASE WHEN n <= %d AND n %% 100 = 5 THEN %d + n / 100 %% %d * 100 ELSE n %% 100000 END", rows/10, early, people)
	p := newProject(t, ticketsOfSQL("bigint", "n", customer, rows), ticketsPolicy+"\nsubjects:\n  customer: [{table: tickets, by: customer_id, erase: delete}]")
	p.Setenv(secret.Variable, secret.New())
	settle(p.DB)
	// A run of this size may outlast the time for which a test waits on one command.
	run := p.StartRun()
	for !run.Ended() {
		p.Exec("SELECT pg_sleep(0.2)")
	}
	run.Wait(0)
	settle(p.DB)
	for _, spread := range []struct {
		name, against string
		first, rows   int
		baseline      func()
		limit         float64
	}{
		{"every segment", "a proved copy of them", 0, rows / 100, func() { copySegments(t, p) }, 1.2},
		{"a tenth of the segments", "archive verify", early, rows / 1000, func() { p.Ebb(0, "archive", "verify") }, 2},
	} {
		baseline := timed(spread.baseline)
		args := []string{"erase", "customer", "--with-worker", "--json"}
		for i := range people {
			args = append(args, fmt.Sprint(spread.first+100*i))
		}
		var erasing *ebbtest.Process
		erased := timed(func() {
			erasing = p.Start(args...)
			erasing.Wait(0)
		})
		report := ebbtest.Decode[job.ErasureReport](t, erasing.Output())
		require.EqualValues(t, spread.rows, report.Tables[0].Archived.Deleted)
		detail := fmt.Sprintf("%d rows, %d segments rewritten, %.1f s against %.1f s", rows, report.Segments, erased, baseline)
		atMost(t, "erasure against "+spread.against+", people in "+spread.name, erased/baseline, spread.limit, detail)
		atMost(t, "MB for an erasure, people in "+spread.name, float64(erasing.PeakMemory())/megabyte, 256, detail)
	}
}

// copySegments copies, stores and proves each segment unchanged, two at a time as an erasure does. It removes the copy where that removes the original.
func copySegments(t *testing.T, p *ebbtest.Project) {
	ctx, book := t.Context(), ledger.New(p.Pool)
	text, err := os.ReadFile(p.Path("ebb.yaml"))
	require.NoError(t, err)
	parsed, err := policy.Parse(p.Path("ebb.yaml"), text)
	require.NoError(t, err)
	files, err := archive.OpenWriter(ctx, parsed, book)
	require.NoError(t, err)
	segments, err := book.Inventory.Segments(ctx, nil)
	require.NoError(t, err)
	errProved := errors.New("the copy is proved")
	var group errgroup.Group
	group.SetLimit(2)
	for _, segment := range slices.DeleteFunc(segments, func(s ledger.Segment) bool { return s.State != ledger.SegmentSealed }) {
		group.Go(func() error {
			m, err := files.ManifestOf(ctx, segment)
			if err == nil {
				err = files.Excise(ctx, segment, m, archive.Edit{}, func(ledger.Excision) error { return errProved })
			}
			if errors.Is(err, errProved) {
				return nil
			}
			return err
		})
	}
	require.NoError(t, group.Wait())
}

// TestWaitingErasures counts the statements that erasures add to a run while a hold keeps them waiting.
func TestWaitingErasures(t *testing.T) {
	server := pgtest.Server(t, map[string]string{"shared_preload_libraries": "pg_stat_statements"})
	p := ebbtest.On(t, pgtest.On(t, server), "CREATE EXTENSION pg_stat_statements;"+ticketsSQL("bigint", "n", 1000)+
		"; CREATE TABLE customers (id int PRIMARY KEY); INSERT INTO customers SELECT generate_series(1, 1000)",
		ticketsPolicy+"\nsubjects:\n  customer: [{table: customers, by: id, erase: delete}, {table: tickets, by: customer_id, erase: delete}]")
	p.Setenv(secret.Variable, secret.New())
	p.Run(0)
	p.Ebb(0, "hold", "add", "audit", "--table", "customers", "--where", "true")
	waiting := 0
	statementsWith := func(erasures int) float64 {
		for ; waiting < erasures; waiting++ {
			p.Ebb(3, "erase", "customer", "--with-worker", fmt.Sprint(waiting+1))
		}
		p.Exec("SELECT pg_stat_statements_reset()")
		p.Run(0)
		statements := p.Int("SELECT sum(calls)::bigint FROM pg_stat_statements")
		require.EqualValues(t, erasures, p.Int("SELECT count(*) FROM ebb.erasure WHERE finished_at IS NULL"))
		return float64(statements)
	}
	many := max(2, scaled(100))
	none, one, all := statementsWith(0), statementsWith(1), statementsWith(many)
	atMost(t, fmt.Sprintf("statements that %d waiting erasures add to a run, against one", many), (all-none)/(one-none), 3,
		fmt.Sprintf("%.0f against %.0f", all-none, one-none))
}
