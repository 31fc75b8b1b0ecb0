package erase

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/archive/secret"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// Export reads the rows that an erasure of one person would delete, redact or retain. It changes nothing.
type Export struct {
	// finder is a dry run, of which only the search is used.
	finder *eraser
	tables []*exportTable
	// inventory is empty in a policy with no archive.
	inventory *search.Inventory
	// othersKeys are those of the finder's keys whose rows may be someone else's.
	othersKeys *keyring
	report     ExportReport
	see        func(ExportedRow) error
}

// ExportedRow is one stored row. Its values are only valid during the call that shows it.
type ExportedRow struct {
	Table    string
	Archived bool
	// Partial marks a row that may be someone else's. It has only the columns that tie it to the person.
	Partial bool
	Row     search.Row
}

// ExportReport says what an export has, and what it lacks.
type ExportReport struct {
	ledger.ExportRecord
	// Missing names whatever may have more of the person's rows. The export is then unfinished.
	Missing []string `json:"missing,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

// PrepareExport checks the subject and the ID, which may come in several spellings. A mistake is a *policy.Error.
func PrepareExport(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, name string, spellings []string) (*Export, error) {
	e := &Export{finder: &eraser{dryRun: true}, inventory: &search.Inventory{}, othersKeys: newKeyring()}
	return e, postgres.Discreet(e.prepare(ctx, pool, p, name, spellings))
}

func (e *Export) prepare(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, name string, spellings []string) error {
	source, err := p.Subject(name)
	if err != nil {
		return err
	}
	a := e.finder
	if a.book, err = ledger.Existing(ctx, pool); ledger.IsClosed(err) {
		e.note("this role may not read the ledger, and so knows of no restored tables, earlier moves or other archives: for those, grant it SELECT on the tables of the schema ebb")
	} else if err != nil {
		return err
	}
	if a.subject, err = bind(ctx, pool, p, source, newPeople(spellings)); err != nil {
		return err
	}
	a.exporting = true
	if err := cmp.Or(a.checkTenantFor("export"), a.checkReadable()); err != nil {
		return err
	}
	if err := a.checkSpellings(ctx); err != nil {
		return err
	}
	if err := a.refuseSpentID(ctx, name); err != nil {
		return err
	}
	if err := a.openArchive(ctx); err != nil {
		return err
	}
	if a.book == nil && a.archive != nil {
		a.archive.Reader = a.archive.WithoutLedger()
	}
	if err := e.survey(ctx); err != nil {
		return err
	}
	return e.bindTables(ctx)
}

// refuseSpentID keeps the rows for which an erasure waits from whoever has that ID next.
func (a *eraser) refuseSpentID(ctx context.Context, name string) error {
	if a.book == nil {
		return nil
	}
	open, err := a.book.ErasureBook.OpenErasures(ctx)
	if err != nil {
		return err
	}
	for _, entry := range open {
		if entry.Notes == nil && !entry.InDoubt() || !overlaps(a.policy, name, entry.Subject) {
			continue
		}
		key, err := keyFromEnv()
		if err != nil {
			return refusal("erasure %d is unfinished, so an export must know whom it is about: %v", entry.ID, err)
		}
		who, same, err := a.findAmong(ctx, key, entry)
		if err != nil {
			return err
		}
		if len(same) > 0 && len(entry.Lapses) > 0 || slices.ContainsFunc(same, who.notes.spentBefore(endOfTime).Has) {
			return refusal("erasure %d may have erased a person with this ID and still waits for some of their rows, which an export would mix with a newcomer's: "+
				"finish it first, as ebb erasures says", entry.ID)
		}
	}
	return nil
}

// findAmong decrypts an erasure's people, and says which of them have the exported ID.
func (a *eraser) findAmong(ctx context.Context, key secret.Key, entry ledger.Erasure) (who *people, same []int, err error) {
	if who, err = peopleOf(key, entry); err == nil {
		same, err = sameIDs(ctx, a.pool, a.policy, a.written, a.ids[0], who.ids)
	}
	return who, same, err
}

func (s *subject) checkReadable() error {
	for _, table := range s.tables() {
		switch own := table.Members[0]; {
		case !own.CanSelect:
			return refusal("this role may not read %s: GRANT SELECT ON %[1]s to it", table)
		case own.RowSecurity:
			return refusal("row-level security hides rows of %s from this role: use the table's owner without FORCE, or a role with BYPASSRLS", table)
		case table.Extension != "":
			return refusal("an extension stores the rows of %s in a way that ebb does not support: export that table with SQL, and take it out of the subject", table)
		}
	}
	return nil
}

func (e *Export) survey(ctx context.Context) (err error) {
	if e.finder.archive != nil {
		e.inventory, err = e.finder.archive.Survey(ctx)
	}
	return err
}

// Read shows each row once: the live ones table by table, and then the archived ones segment by segment.
// The report also counts what was shown before an error.
func (e *Export) Read(ctx context.Context, see func(ExportedRow) error) (ExportReport, error) {
	e.see, e.report.Subject, e.report.Status = see, e.finder.Name, job.StatusCompleted
	err := e.read(ctx)
	for _, table := range e.tables {
		e.report.Tables = append(e.report.Tables, table.counts)
	}
	for _, entry := range e.finder.Exempt {
		e.note("%s is not searched, since its entry has no by", entry.Table)
	}
	if e.report.Missing != nil {
		e.report.Status = job.StatusUnfinished
	}
	if err != nil {
		e.report.Status = job.StatusFailed
	}
	return e.report, postgres.Discreet(err)
}

func (e *Export) read(ctx context.Context) error {
	if err := e.gatherKeys(ctx); err != nil {
		return err
	}
	// The tables come first, so that a row which a run archives meanwhile is not missed in both.
	readAt, err := e.readLive(ctx)
	if err != nil {
		return err
	}
	known := map[string]bool{}
	for _, segment := range e.inventory.Segments {
		known[segment.Origin()] = true
	}
	if err := e.survey(ctx); err != nil {
		return err
	}
	e.inventory.Segments = slices.DeleteFunc(e.inventory.Segments, func(s *search.Segment) bool { return !known[s.Origin()] && s.ReadAt.After(readAt) })
	if err := e.eachSegment(ctx, e.readSegment); err != nil {
		return err
	}
	if err := e.nameGoneParents(ctx); err != nil {
		return err
	}
	return e.nameUnread(ctx)
}

// nameUnread names all else that an erasure would wait for, and that may have rows.
func (e *Export) nameUnread(ctx context.Context) error {
	a := e.finder
	a.waitForUnreadable(e.inventory)
	if _, err := a.noteRowsAway(ctx); err != nil {
		return err
	}
	for _, wait := range slices.Concat(a.upkeep.Waits, a.live.Waits) {
		e.lacks("%s", wait)
	}
	var gaps []Gap
	err := postgres.ReadWithRetries(ctx, a.pool, func(tx pgx.Tx) error {
		g := a.newGapFinder(tx)
		err := g.findCopies(ctx)
		gaps = slices.DeleteFunc(g.found, func(gap Gap) bool { return gap.isView }) // a view is made of the tables
		return err
	})
	for i := 0; err == nil && i < len(gaps); i++ {
		var may bool
		if may, err = a.hasPeople(ctx, gaps[i]); may {
			e.lacks("%v", gaps[i])
		}
	}
	if err != nil || a.book == nil {
		return err
	}
	archives, err := a.archivesOfTables(ctx)
	for _, url := range archives {
		if a.archive == nil || url != a.archive.Store.URL() {
			e.lacks("the archive at %s, which this policy does not name, has rows of the subject's tables: export under its policy too", url)
		}
	}
	return err
}

func (e *Export) lacks(text string, args ...any) {
	if text = fmt.Sprintf(text, args...); !slices.Contains(e.report.Missing, text) {
		e.report.Missing = append(e.report.Missing, text)
	}
}

func (e *Export) note(text string, args ...any) {
	if text = fmt.Sprintf(text, args...); !slices.Contains(e.report.Notes, text) {
		e.report.Notes = append(e.report.Notes, text)
	}
}

func (e *Export) show(table *exportTable, row ExportedRow) error {
	if row.Table = table.Display; row.Archived {
		table.counts.Archived++
	} else {
		table.counts.Live++
	}
	if row.Partial {
		table.counts.Partial++
	}
	return e.see(row)
}

// overlaps reports whether two names, each perhaps with a tenant, can stand for the same people.
func overlaps(p *policy.Policy, name, other string) bool {
	a, unknownA := p.Subject(name)
	b, unknownB := p.Subject(other)
	return unknownA == nil && unknownB == nil && strings.TrimSuffix(name, "."+a.Tenant) == strings.TrimSuffix(other, "."+b.Tenant) &&
		(a.IsAbout(b.Tenant) || b.IsAbout(a.Tenant))
}
