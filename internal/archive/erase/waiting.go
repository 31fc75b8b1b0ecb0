package erase

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// A hold can keep hundreds of requests waiting for years. This file asks about all of a subject's in one dry run.

// StillWaiting returns the tokens of those requests, among the wanted, for which an attempt would change nothing and learn nothing.
// In any doubt it leaves a request out, and so its own attempt reports whatever is wrong.
func StillWaiting(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, wanted func(ledger.Erasure) bool) map[string]bool {
	book := ledger.New(pool)
	entries, err := book.ErasureBook.WaitingErasures(ctx)
	if err != nil || len(entries) < 2 {
		return nil
	}
	key, err := keyFromEnv()
	if err != nil || book.ErasureBook.RefuseReplacedKey(ctx, key.Fingerprint()) != nil {
		return nil
	}
	groups := map[string][]*waitingGroup{}
	for _, entry := range entries {
		who := waitingPeople(key, entry)
		if who == nil || !wanted(entry) {
			continue
		}
		own := groups[entry.Subject]
		if len(own) == 0 || len(own[len(own)-1].ids)+len(who.ids) > MaxIDs {
			own = append(own, &waitingGroup{people: newPeople(nil)})
		}
		own[len(own)-1].add(entry, who)
		groups[entry.Subject] = own
	}
	still := map[string]bool{}
	for _, group := range slices.Concat(slices.Collect(maps.Values(groups))...) {
		if len(group.entries) > 1 && group.isAsItWas(ctx, pool, p) {
			for _, entry := range group.entries {
				still[entry.Token] = true
			}
		}
	}
	return still
}

// waitingPeople returns what a request knows, or nil unless it waits for rows that a dry run finds as its attempt would.
func waitingPeople(key secret.Key, entry ledger.Erasure) *people {
	report := entry.Report
	if report.Status != job.StatusUnfinished || len(deferredRows(report)) == 0 || len(report.Undecided) > 0 || entry.ArchiveOnly || entry.AgainAfter != nil {
		return nil
	}
	who, err := peopleOf(key, entry)
	if err != nil || len(who.notes.Exposed)+len(who.notes.Unkeyed)+len(who.notes.Views) > 0 {
		return nil
	}
	return who
}

// deferredRows has the counts of live and of archived rows, for each table in which some wait.
func deferredRows(report job.ErasureReport) map[string][2]int64 {
	counts := map[string][2]int64{}
	for _, table := range report.Tables {
		if table.Live.Deferred+table.Archived.Deferred > 0 {
			counts[table.Table] = [2]int64{table.Live.Deferred, table.Archived.Deferred}
		}
	}
	return counts
}

// waitingGroup is several requests of one subject, as if they were one.
type waitingGroup struct {
	*people
	entries []ledger.Erasure
	// last adds up their last reports.
	last job.ErasureReport
}

func (g *waitingGroup) add(entry ledger.Erasure, who *people) {
	first := len(g.ids)
	keys := maps.Clone(who.ring.keys)
	maps.Copy(keys, shiftMarks(keys[marks], first))
	g.ring.add(keys)
	for _, each := range who.notes.Spent {
		var shifted format.RowSet
		for person := range each.People.All() {
			shifted.Add(first + person)
		}
		g.notes.Spent = append(g.notes.Spent, spending{each.At, shifted})
	}
	for name, rows := range who.notes.Chosen {
		g.notes.Chosen[name] = append(g.notes.Chosen[name], rows...)
	}
	// A place counts as done only if each request has been there.
	crossed := map[string]time.Time{}
	for name, at := range who.notes.Crossed {
		if others, known := g.notes.Crossed[name]; known && others.Before(at) {
			crossed[name] = others
		} else if known || len(g.entries) == 0 {
			crossed[name] = at
		}
	}
	g.notes.Crossed, g.ids, g.entries = crossed, append(g.ids, who.ids...), append(g.entries, entry)
	g.last.Add(entry.Report.Tables)
	g.last.Waits = append(g.last.Waits, entry.Report.Waits...)
}

// isAsItWas reports whether a dry run finds nothing to erase, no key or mark that is new, and as many rows waiting for the same reasons.
func (g *waitingGroup) isAsItWas(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy) bool {
	source, err := p.Subject(g.entries[0].Subject)
	if err != nil {
		return false
	}
	known := g.ring.size()
	a := &eraser{subject: &subject{pool: pool, policy: p, Subject: source, written: source, people: g.people}, book: ledger.New(pool), dryRun: true, readsMarks: true}
	if a.openArchive(ctx) != nil || !g.isListed(ctx, a.archive) || a.rounds(ctx) != nil || a.waitForCopies(ctx) != nil {
		return false
	}
	now, _ := a.outcome()
	wouldErase := now.Segments > 0 || a.wouldChangeRows()
	newPlace := slices.ContainsFunc(a.places, func(at *place) bool { return g.notes.Crossed[at.name].IsZero() })
	distinct := func(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
	return !wouldErase && !newPlace && g.ring.size() == known &&
		maps.Equal(deferredRows(now), deferredRows(g.last)) && slices.Equal(distinct(now.Waits), distinct(g.last.Waits))
}

// isListed reports whether the archive, if there is one, is in step with the ledger and knows each request.
func (g *waitingGroup) isListed(ctx context.Context, archive *archiveView) bool {
	if archive == nil {
		return true
	}
	listed, err := archive.ListedErasures(ctx)
	return err == nil && archive.CheckInStep(ctx, "") == nil && !slices.ContainsFunc(g.entries, func(entry ledger.Erasure) bool {
		_, known := listed[entry.Token]
		return !known
	})
}
