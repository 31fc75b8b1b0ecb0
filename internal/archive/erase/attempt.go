package erase

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/archive/upkeep"
	"github.com/ebb/ebb/internal/engine/attempt"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

const (
	// maxRounds lies far above the depth of any unit. More are needed only while the people gain new rows.
	maxRounds = 12
	pollEvery = 200 * time.Millisecond
)

// eraser is one go at a request, or a dry run.
type eraser struct {
	*subject
	key secret.Key
	// book is nil in a dry run on a database with no ledger, and archive in a policy with no archive.
	book    *ledger.Ledger
	archive *archiveView
	entry   ledger.Erasure
	// keeper and attempt are nil in a dry run.
	keeper  *upkeep.Keeper
	attempt *attempt.Attempt
	dryRun  bool
	// readsMarks has a dry run put the marks into the ring too.
	readsMarks bool

	// live is what the latest round left in the tables, and segments what is left of each segment, by its origin.
	live, upkeep tally
	segments     segmentTallies

	// spared tells of the people whom a rule asked for, and who were no longer due.
	spared string
	// heldBack names the schemas of copies that are not to be touched yet.
	heldBack []string
	// refused has, by the name of their step, the rows that the database would not let go, and trouble is its first reason.
	refused map[string][]plan.RowID
	trouble error
	// stalled means that the last pass found no row that was free to go, and rowsWait that some live rows are left.
	stalled, rowsWait, changedRows bool
}

// tally counts what stays, and says why. In a dry run it also counts what would go.
type tally struct {
	job.ErasureReport
	// undecided are the people whose spent IDs have rows that may be someone else's.
	matched, undecided format.RowSet
	// rewritten keeps a segment from being counted again in a later round.
	rewritten bool
}

func (t *tally) wait(text string, args ...any) { t.Waits = withWait(t.Waits, text, args...) }

// withWait says each thing once.
func withWait(waits []string, text string, args ...any) []string {
	if text = fmt.Sprintf(text, args...); !slices.Contains(waits, text) {
		return append(waits, text)
	}
	return waits
}

// DryRun says what the erasure would do, and changes nothing.
func (r *Request) DryRun(ctx context.Context) (job.ErasureReport, error) {
	a := &eraser{subject: r.subject, book: r.book, dryRun: true}
	err := cmp.Or(a.inheritLapses(ctx, r.key), a.openArchive(ctx))
	if err == nil {
		err = a.rounds(ctx)
	}
	if err == nil {
		err = a.waitForCopies(ctx)
	}
	report, _ := a.outcome()
	return report, postgres.Discreet(err)
}

func (a *eraser) openArchive(ctx context.Context) error {
	if a.policy.Archive.URL == "" {
		return nil
	}
	reader, err := search.NewReader(ctx, a.pool, a.policy)
	if err == nil {
		a.archive, err = newArchiveView(ctx, a.pool, reader, a.written)
	}
	if err == nil && !a.dryRun {
		a.keeper, err = upkeep.NewKeeper(ctx, a.pool, a.policy)
	}
	return err
}

func (a *eraser) work(ctx context.Context) (err error) {
	a.refused = map[string][]plan.RowID{}
	if err := a.judgeAgain(ctx); err != nil || a.entry.People == 0 {
		return err
	}
	if a.people, err = peopleOf(a.key, a.entry); err != nil {
		return err
	}
	if err := cmp.Or(a.inheritLapses(ctx, a.key), a.openArchive(ctx)); err != nil {
		return err
	}
	// The archive learns of the request first, so that it outlasts the loss of this database.
	if a.archive != nil {
		if err := a.archive.CheckInStep(ctx, ""); err != nil {
			return err
		}
		if err := a.keeper.Writer.ListErasure(ctx, a.entry.ErasureRecord); err != nil {
			return err
		}
	}
	if err := a.rounds(ctx); err != nil {
		return err
	}
	if a.archive != nil {
		if err := a.tidyArchive(ctx); err != nil {
			return err
		}
	}
	return cmp.Or(a.waitForCopies(ctx), a.trouble)
}

// rounds goes through the tables and the archive until no erased row has brought a new key. Its children may be in either.
func (a *eraser) rounds(ctx context.Context) (err error) {
	for range maxRounds {
		bound, err := bind(ctx, a.pool, a.policy, a.written, a.people)
		if err != nil {
			return err
		}
		a.subject = bound
		known := a.ring.countFor(a.links)
		if err := a.eraseFromTables(ctx); err != nil {
			return err
		}
		if a.archive != nil {
			if err := a.eraseFromArchive(ctx); err != nil {
				return err
			}
		}
		if a.ring.countFor(a.links) == known {
			return nil
		}
	}
	a.live.wait("the people keep getting new rows: stop the application from writing them")
	return nil
}

// outcome puts the tallies together, with a line for each table of the subject.
func (a *eraser) outcome() (report job.ErasureReport, matched format.RowSet) {
	report = job.ErasureReport{Subject: a.Name, IDs: len(a.ids), Status: job.StatusCompleted, Tables: []job.ErasedTable{}}
	for _, at := range a.places {
		table := report.Table(at.table.Display)
		table.Reason = cmp.Or(table.Reason, at.Reason)
	}
	for _, l := range a.links {
		if l.unlinks == nil {
			report.Table(l.table.Display)
		}
	}
	if a.spared != "" {
		report.Notes = append(report.Notes, a.spared)
	}
	if origin := a.policy.Replication.Origin; origin != "" {
		report.Notes = append(report.Notes, fmt.Sprintf("consumers that leave out origin %s still have the rows that rules removed earlier: erase the person there too", origin))
	}
	for _, entry := range a.Exempt {
		report.Notes = append(report.Notes, fmt.Sprintf("%s is retained as it is: %s", entry.Table, entry.Reason))
	}
	report.Notes = append(report.Notes, a.outOfReach()...)
	matched = a.entry.Matched
	var undecided format.RowSet
	for _, t := range []tally{a.live, a.segments.sum(), a.upkeep} {
		report.Add(t.Tables)
		report.Segments += t.Segments
		report.Waits, report.Notes, matched = append(report.Waits, t.Waits...), append(report.Notes, t.Notes...), matched.With(t.matched)
		undecided = undecided.With(t.undecided)
	}
	for person := range a.ids {
		if !matched.Has(person) {
			report.Unmatched = append(report.Unmatched, person+1)
		}
		if undecided.Has(person) && !slices.Contains(a.entry.Dismissed, person+1) {
			report.Undecided = append(report.Undecided, person+1)
		}
	}
	if count := len(report.Undecided); count > 0 {
		report.Waits = append(report.Waits, fmt.Sprintf("rows under %s are not recognised as the erased people's, and stay until someone decides: see ebb erasures review",
			human.Counted(int64(count), "erased ID")))
	}
	if len(report.Waits) > 0 {
		report.Status = job.StatusUnfinished
	}
	return report, matched
}

// end records how the attempt ended, and returns its failure. The archive's list has a request as finished before the ledger does.
func (a *eraser) end(ctx context.Context, failure error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	now, err := a.book.ErasureBook.Erasure(ctx, a.entry.Token)
	if err != nil {
		return cmp.Or(failure, err)
	}
	a.entry.Matched = now.Matched
	report, matched := a.outcome()
	if failure == nil && report.Status == job.StatusCompleted {
		failure = a.finish(ctx, now.ErasureRecord)
	}
	switch {
	case attempt.Interrupted(failure):
		return failure
	case failure != nil:
		report.Status, report.Waits, report.Unmatched = job.StatusFailed, append([]string{failure.Error()}, report.Waits...), nil
	}
	return cmp.Or(failure, a.book.ErasureBook.EndErasure(ctx, a.entry, report, matched))
}

func (a *eraser) finish(ctx context.Context, record ledger.ErasureRecord) error {
	spellings := slices.Clone(a.ids)
	for _, at := range a.places {
		spellings = append(spellings, slices.Concat(at.values...)...)
	}
	if err := a.book.RestoreBook.ForgetRestoreFilters(ctx, spellings); err != nil {
		return err
	}
	// A number in a hold may as well be anything else's, and says nothing of the person.
	names := slices.DeleteFunc(spellings, func(id string) bool { return !strings.ContainsFunc(id, unicode.IsLetter) && len(id) < 7 })
	if err := a.book.HoldBook.ForgetEndedHolds(ctx, names); err != nil || a.archive == nil {
		return err
	}
	if err := a.keeper.Writer.RecordHolds(ctx); err != nil {
		return err
	}
	if err := a.pool.QueryRow(ctx, `SELECT now()`).Scan(&record.FinishedAt); err != nil {
		return err
	}
	return a.keeper.Writer.ListErasure(ctx, record)
}

// progress makes what a batch records.
func (a *eraser) progress(done tally, keys parentKeys, fence attempt.Fence) ledger.ErasureProgress {
	var deleted, redacted int64
	for _, table := range done.Tables {
		deleted, redacted = deleted+table.Live.Deleted+table.Archived.Deleted, redacted+table.Live.Redacted+table.Archived.Redacted
	}
	more := ledger.ErasureProgress{Tables: done.Tables, Segments: done.Segments, Matched: done.matched}
	more.Fence = func(tx pgx.Tx) error { return fence(tx, deleted+redacted, deleted) }
	if len(keys) > 0 {
		more.ParentKeys = encrypt(a.key, a.entry.ErasureRecord, keys)
	}
	return more
}
