package erase_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/job"
)

func TestBadInputChangesNothingAndADryRunForetellsTheErasure(t *testing.T) {
	t.Parallel()
	p := newShop(t, "archive")
	p.WritePolicy(shopPolicy("archive") + "\n  order: [{table: threads, by: id, erase: delete}]")
	p.Run(0)
	before, files := rowsOf(p, "TABLE invoices"), p.ArchiveFiles()
	for cause, args := range map[string][]string{
		`did you mean "customer"`:                      {"custmer", "c1"},
		"ID number 2 is not a value of type integer":   {"order", "1", marker},
		"there is no ID":                               {"customer"},
		"ID number 1 is empty":                         {"customer", " "},
		"cannot read the IDs: open gone.txt: no such ": {"customer", "--from-file", "gone.txt"},
	} {
		said := p.Ebb(2, append([]string{"erase", "--with-worker"}, args...)...).Stderr
		require.Contains(t, said, cause)
		require.NotContains(t, said, marker)
	}
	p.Setenv("EBB_KEY", "")
	require.Contains(t, p.Ebb(2, eraseArgs()...).Stderr, "ebb key new")
	p.Setenv("EBB_KEY", key)

	require.NoError(t, os.WriteFile(p.Path("ids.txt"), []byte("\ufeffnobody \r\n\r\n\ufeff"+person+"\r\n"), 0o600))
	foretold := erase(t, p, 0, "--dry-run", "--from-file", "ids.txt")
	require.ElementsMatch(t, wholeErasure, foretold.Tables)
	require.Equal(t, []int{2}, foretold.Unmatched)
	require.Equal(t, before, rowsOf(p, "TABLE invoices"))
	require.Equal(t, files, p.ArchiveFiles())
	require.Empty(t, erasures(t, p))

	done := erase(t, p, 0, "--from-file", "ids.txt")
	require.ElementsMatch(t, wholeErasure, done.Tables)
	require.Equal(t, foretold.Segments, done.Segments)
	require.Equal(t, []int{2}, done.Unmatched)

	p.Setenv("EBB_KEY", strings.ToUpper(key))
	require.Contains(t, p.Ebb(2, "erase", "customer", "c1", "--with-worker").Stderr, "set it to that key")
	require.Len(t, erasures(t, p), 1)
}

func TestHoldsAndReferencesDeferTheirPartUntilALaterRun(t *testing.T) {
	t.Parallel()
	p := newShop(t, "archive")
	want := expectErased(p)
	p.Run(0)
	// A restore's own hold defers nothing, and its record forgets whom it was for.
	p.Ebb(0, "restore", "--with-worker", "--rule", "orders", "--match", "customer="+person, "--to", "2020-01-01T07:00:00Z")
	p.Exec(`CREATE TABLE reviews (order_id int REFERENCES orders ON DELETE CASCADE); INSERT INTO reviews VALUES (42)`)
	p.Ebb(0, "hold", "add", "gifts", "--table", "items", "--where", "order_id IN (12, 48) AND line = 2")
	p.Ebb(0, "hold", "add", "audit", "--table", "invoices", "--where", "id IN (18, 54)")
	require.Contains(t, p.Ebb(0, "doctor").Stdout, "public.reviews (order_id) refers to public.orders")

	report := erase(t, p, 3)
	for _, wait := range []string{
		"hold gifts keeps rows of public.orders", "hold gifts keeps archived rows of public.items", "hold audit keeps rows of public.invoices",
		"hold audit keeps archived rows of public.invoices", "rows of public.reviews refer to rows of public.orders",
	} {
		require.Contains(t, fmt.Sprint(report.Waits), wait)
	}
	require.Equal(t, job.ErasedTable{
		Table: "public.orders", Live: job.ErasedRows{Deleted: 3, Deferred: 2}, Archived: job.ErasedRows{Deleted: 5, Deferred: 1},
	}, *report.Table("public.orders"))
	const theirs = "SELECT string_agg(id::text, ' ' ORDER BY id) FROM %s WHERE customer_id LIKE 'M%%'"
	require.Equal(t, "42 48", p.Text(fmt.Sprintf(theirs, "orders")))
	require.Equal(t, "54", p.Text(fmt.Sprintf(theirs, "invoices")))
	require.EqualValues(t, 1, p.Int("SELECT count(*) FROM reviews"))
	require.Contains(t, p.Archived("public.items", "order_id, line"), "12|1")
	require.Contains(t, p.Archived("public.notes", "order_id"), "48")
	require.Contains(t, p.Ebb(0, "erasures").Stdout, "erasure 1 waits: hold audit")

	search := []string{"archive", "search", "--rule", "invoices", "--match", "id=18", "--csv"}
	found := p.Ebb(0, search...)
	require.NotContains(t, found.Stdout, "MARKER", "the search shows someone who waits to be erased")
	require.Contains(t, found.Stderr, "left out 1 unit")
	require.Contains(t, p.Ebb(0, append(search, "--include-waiting")...).Stdout, "MARKER")

	restored := ebbtest.Decode[ledger.RestoreOutcome](t, p.Ebb(1, "restore", "--json", "--with-worker", "--rule", "invoices", "--all"))
	require.Contains(t, restored.LeftOut, "units that stay out until the erasure of their people is finished: 1")
	require.Equal(t, "54", p.Text(fmt.Sprintf(theirs, "invoices")))

	p.Ebb(0, "hold", "release", "gifts")
	p.Ebb(0, "hold", "release", "audit")
	require.Contains(t, fmt.Sprint(p.Run(0).Notes), "erasure 1 waits: rows of public.reviews")
	p.Exec("DELETE FROM reviews")
	p.Setenv("EBB_KEY", "")
	require.Contains(t, fmt.Sprint(p.Run(3).Notes), "erasure 1 is not finished: EBB_KEY is not set")
	p.Setenv("EBB_KEY", key)
	require.Contains(t, p.Run(0).Notes, "erasure 1 is finished")
	receipts := erasureReceipts(t, p, p.Path("archive"))
	require.Len(t, receipts, 2, "one when it first waits, and one at its end")
	require.Equal(t, [2]job.Status{job.StatusUnfinished, job.StatusCompleted}, [2]job.Status{receipts[0].Erasure.Status, receipts[1].Erasure.Status})
	requireNoMarker(t, p, p.Path("archive"), "")
	requireRestoresTo(t, p, want)
}

func TestNoCopyGetsThroughBesideARunOrARestore(t *testing.T) {
	t.Parallel()
	p := newShop(t, "archive")
	p.Ebb(0, "migrate")
	p.Run(0, "--rule", "threads")

	// A segment is read and not yet recorded, and a restore has inserted its rows.
	read := p.Gate("INSERT", "ebb.segment", "NEW.rule = 'events' AND NEW.lane > 0")
	running := p.StartRun("--rule", "events")
	read.Await()
	inserted := p.Gate("INSERT", "comments", "true")
	restoring := p.Start("restore", "--with-worker", "--rule", "threads", "--all")
	inserted.Await()

	erase(t, p, 0)
	written := p.Gate("UPDATE", "ebb.stretch", "true")
	read.Open()
	written.Await()
	require.Empty(t, markedFiles(t, p.Path("archive")), "erased rows were stored after their erasure")
	written.Open()
	inserted.Open()
	running.Wait(0)
	restoring.Wait(0)
	requireNoMarker(t, p, p.Path("archive"), "")
	require.EqualValues(t, 110, p.Int("SELECT count(*) FROM comments"))
	require.Len(t, p.Archived("public.events", "payload"), 34)
}

func TestSegmentThatAKilledRunLeftIsErasedToo(t *testing.T) {
	t.Parallel()
	p := newShop(t, "archive")
	p.Ebb(0, "migrate")
	gate := p.Gate("DELETE", "orders", "OLD.id = 9")
	running := p.StartRun("--rule", "orders")
	gate.Await()
	running.Kill()
	gate.Open()
	require.NotEmpty(t, markedFiles(t, p.Path("archive")))

	p.Setenv("EBB_TASK_QUEUE", p.Queue+"-apart")
	erase(t, p, 0)
	require.Empty(t, markedFiles(t, p.Path("archive")))
	require.Len(t, append(p.Archived("public.orders", "id"), p.Sorted("SELECT id FROM orders")...), 50)
}
