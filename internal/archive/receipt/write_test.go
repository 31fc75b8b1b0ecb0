package receipt

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

func TestAWriterThatDiesAtAnyRequestLeavesOneReceiptForEachEvent(t *testing.T) {
	f := newFixture(t)
	names := []string{"first"}
	f.write(firstKey, names...)
	for n, reached := 1, new(true); *reached; n++ {
		var dying storage.Store
		dying, reached = atRequest(f.store, n, func() error { return errors.New("killed") })
		names = append(names, fmt.Sprint("h", n))
		f.happen(names[n])
		_ = f.writer(dying, firstKey).writeAll(t.Context())
		require.Empty(t, f.faults(trusting(firstKey)), "at request %d", n)
		f.write(firstKey)
		f.requireChain(names...)
	}
	require.Greater(t, len(names), 10)
}

func TestAWriterThatIsOvertakenAtAnyRequestDoesNoHarm(t *testing.T) {
	f := newFixture(t)
	var names []string
	for n, reached := 1, new(true); *reached; n++ {
		var frozen storage.Store
		frozen, reached = atRequest(f.store, n, func() error {
			names = append(names, fmt.Sprint("fast", n))
			f.write(secondKey, names[len(names)-1])
			return nil
		})
		names = append(names, fmt.Sprint("slow", n))
		f.happen(names[len(names)-1])
		require.NoError(t, f.writer(frozen, firstKey).writeAll(t.Context()))
		f.requireChain(names...)
		newest, _, err := readHead(t.Context(), f.store)
		require.NoError(t, err)
		require.EqualValues(t, len(names), newest.Newest, "at request %d", n)
	}
}

func TestWritersSideBySideMakeOneChain(t *testing.T) {
	f := newFixture(t)
	var names []string
	for i := range 20 {
		names = append(names, fmt.Sprint("h", i))
	}
	f.happen(names...)
	var group errgroup.Group
	for i := range 4 {
		group.Go(func() error { return f.writer(f.store, keyOf(fmt.Sprint(i))).writeAll(t.Context()) })
	}
	require.NoError(t, group.Wait())
	f.requireChain(names...)
}

func TestAnArchiveThatIsBrieflyAwayIsTriedAgain(t *testing.T) {
	f := newFixture(t)
	f.happen("a")
	away, _ := atRequest(f.store, 1, func() error { return storage.ErrUnavailable })
	require.NoError(t, f.writer(away, nil).writeWithRetries(t.Context()))
	f.requireChain("a")
}

func TestAReceiptCostsTheSameHoweverManyThereAre(t *testing.T) {
	f := newFixture(t)
	requests := func() (count int) {
		f.happen("counted")
		require.NoError(t, f.writer(watched{f.store, func(request string) error {
			require.NotContains(t, request, "list")
			count++
			return nil
		}}, nil).writeAll(t.Context()))
		return count
	}
	f.write(nil, "first")
	early := requests()
	last, err := Read(t.Context(), f.store, 2)
	require.NoError(t, err)
	for last.Number < 3650 {
		last.Number, last.Previous = last.Number+1, last.SHA256
		file, err := encode(last, nil)
		require.NoError(t, err)
		f.replace(format.ReceiptKey(last.Number), file)
	}
	f.write(nil, "caught-up")
	require.Equal(t, early, requests())
	require.Empty(t, f.faults(Trust{}))
	require.Len(t, f.holds(), 3652)
}

func TestAnOlderLedgerWritesOnlyAfterATakeOverAndRepeatsNothing(t *testing.T) {
	f := newFixture(t)
	f.write(firstKey, "a")
	f.happen("b")
	// The backup has a receipt of b in hand that was never stored.
	dying := watched{f.store, func(request string) error {
		if request == "put "+format.ReceiptKey(2) {
			return errors.New("killed")
		}
		return nil
	}}
	require.Error(t, f.writer(dying, secondKey).writeAll(t.Context()))
	f.happen("c")
	f.Exec(`CREATE TABLE old_ledger AS TABLE ebb.ledger; CREATE TABLE old_event AS TABLE ebb.event; CREATE TABLE old_chain AS TABLE ebb.chain;
		UPDATE ebb.chain SET next_receipt = NULL`)
	f.write(firstKey, "lost")
	f.Exec(`TRUNCATE ebb.ledger, ebb.event, ebb.chain; INSERT INTO ebb.ledger TABLE old_ledger; INSERT INTO ebb.event TABLE old_event; INSERT INTO ebb.chain TABLE old_chain`)

	f.happen("d")
	w := f.writer(f.store, firstKey)
	require.ErrorContains(t, w.writeAll(t.Context()), "is ahead of this ledger")
	require.Len(t, f.holds(), 4)
	_, err := w.files.TakeOwnership(t.Context(), true)
	require.NoError(t, err)
	f.write(firstKey)
	f.requireChain("a", "b", "c", "lost", "d")
	require.Empty(t, f.faults(trusting(firstKey)))
}

func TestALaterReceiptHidesNoLoss(t *testing.T) {
	f := newFixture(t)
	f.write(nil, "a")
	oldHead := f.file(format.HeadKey)
	f.write(nil, "b")
	require.NoError(t, os.Remove(f.path(format.ReceiptKey(2))))
	f.replace(format.HeadKey, oldHead)
	f.write(nil, "c")
	require.Equal(t, []string{"2 missing"}, f.faults(Trust{}), "the ledger remembers it")

	require.NoError(t, os.Remove(f.path(format.ReceiptKey(3))))
	f.Exec(`UPDATE ebb.chain SET number = 1`)
	f.write(nil, "d")
	require.Equal(t, []string{"a", "d"}, f.holds())
	require.FileExists(t, f.path(format.ReceiptKey(4)), "the head remembers it")
}

func TestAMissingArchiveGetsNoReceiptUntilItStartsAfresh(t *testing.T) {
	f := newFixture(t)
	f.happen("a")
	w := f.writer(f.store, nil)
	w.MayBegin = false
	require.NoError(t, w.writeAll(t.Context()))
	require.NoDirExists(t, f.path(format.ReceiptsFolder))
	f.write(nil)

	require.NoError(t, os.RemoveAll(f.store.URL()))
	f.happen("b")
	require.ErrorContains(t, f.writer(f.store, nil).writeAll(t.Context()), "--start-afresh")
	require.NoDirExists(t, f.store.URL())
	require.NoError(t, StartAfresh(t.Context(), w.files.Store, w.book))
	f.write(nil)
	f.requireChain("b")
}

func TestAKeyMayComeLaterAndChangeButNotGo(t *testing.T) {
	f := newFixture(t)
	f.write(nil, "a")
	require.Equal(t, []string{"1 damaged"}, f.faults(trusting(firstKey)))
	f.write(firstKey, "b")
	require.Empty(t, f.faults(trusting(firstKey)))

	f.happen("c")
	require.ErrorContains(t, f.writer(f.store, nil).writeAll(t.Context()), "EBB_KEY is not set")
	f.write(secondKey)
	f.requireChain("a", "b", "c")
	require.Empty(t, f.faults(trusting(firstKey, secondKey)))
	require.Equal(t, []string{"3 damaged"}, f.faults(trusting(firstKey)))
	require.Equal(t, []string{"2 damaged"}, f.faults(trusting(secondKey)))
}

func TestARunsReceiptWaitsForItsEndAndGoesToItsOwnArchive(t *testing.T) {
	f := newFixture(t)
	entries := make([]ledger.Entry, 3000)
	for i := range entries {
		entries[i] = ledger.Entry{Rule: fmt.Sprint("r", i), Action: "delete", Tables: []string{"t"}}
	}
	p := &policy.Policy{Hash: "h", Text: "one\ntwo\n", Archive: policy.Archive{URL: f.store.URL()}}
	run, err := f.book.Begin(t.Context(), ledger.Run{Execution: "x", StartedBy: "ann"}, p, entries)
	require.NoError(t, err)
	f.write(nil)
	require.Empty(t, f.holds())

	require.NoError(t, f.book.End(t.Context(), run.ID, job.StatusFailed, "a trigger said: ann@example.com"))
	f.Exec(`UPDATE ebb.run SET started_at = '2000-01-01'`)
	require.NoError(t, f.book.Tidy(t.Context(), run.ID+1))
	other := openFolder(t, t.TempDir())
	require.NoError(t, f.writer(other, nil).writeAll(t.Context()))
	require.NoDirExists(t, other.URL()+"/"+format.ReceiptsFolder)

	f.write(nil)
	f.requireChain("run")
	r, err := Read(t.Context(), f.store, 1)
	require.NoError(t, err)
	require.Equal(t, "ann", r.By)
	require.Equal(t, &Policy{"h", []string{"one", "two"}}, r.Policy)
	require.Len(t, r.Run.Rules, 3000)
	require.NotContains(t, string(f.file(format.ReceiptKey(1))), "example.com")
}
