package restore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// maxRefusals is how many units in a row the server may refuse before the restore gives up. Each
// takes transactions of its own to find, and so many have one cause.
const maxRefusals = 500

// segment is the work on one pick.
type segment struct {
	*restorer
	*search.Contents
	tables   []*target
	progress ledger.RestoreProgress
	// rows has each table's rows by number, once they have to be judged one by one.
	rows [][][][]byte
	// ranks says, for each root without a key, how many equal rows must be live for it to be one of them.
	ranks    map[int]int
	refusals int
	// objects has the digest of each archived large object.
	objects format.ObjectDigests
	// unfit has the rows that their tables would not hold as they were archived, each with the reason.
	unfit map[search.Place]string
}

func (r *restorer) restorePick(ctx context.Context, pick *search.Pick) (err error) {
	s := &segment{restorer: r, unfit: map[search.Place]string{}, progress: r.rehearsal.progress[pick.Manifest.Segment]}
	if r.entry != nil {
		if s.progress, err = r.book.RestoreBook.RestoreProgress(ctx, *r.entry, pick.Manifest.Segment); err != nil {
			return err
		}
		if err := r.lag.Wait(ctx, r.pool, r.pace.MaxReplicaLag, func(string, time.Duration) {}); err != nil {
			return err
		}
	}
	if err := s.skipMovedBack(ctx, pick); err != nil {
		return err
	}
	if pick.Roots.Without(s.progress.Done).Count() == 0 && !r.keyless(pick) {
		return nil
	}
	if s.Contents, err = r.reader.Load(ctx, pick); err != nil {
		return err
	}
	defer s.Close()
	if s.objects, err = pick.ReadObjectDigests(ctx, r.reader.Store); err != nil {
		return err
	}
	for _, table := range pick.Tables {
		s.tables = append(s.tables, r.targetOf(table))
	}
	if err := s.makePartitions(ctx); err != nil {
		return err
	}
	r.inserting.RLock()
	defer r.inserting.RUnlock()
	if done, err := s.restoreWhole(ctx); done || err != nil {
		return s.explain(err)
	}
	return s.explain(s.restoreGroups(ctx))
}

// restoreWhole streams a whole segment into its tables, and leaves the conflicts for their
// constraints to find. It reports false, with nothing changed, if there is one.
func (s *segment) restoreWhole(ctx context.Context) (bool, error) {
	if root := s.tables[0]; root.Live != nil {
		if _, ordered := insertOrder(s.tables); s.entry == nil || len(s.progress.Done) > 0 || !ordered || s.keyless(s.Pick) || !root.UniqueBy(s.Tables[0].Key) {
			return false, nil
		}
	}
	rows, err := s.Whole(ctx)
	if rows == nil || err != nil {
		return false, err
	}
	err = s.putBack(ctx, s.Pick.Run, func(tx pgx.Tx) error {
		var outcome ledger.RestoreOutcome
		outcome.Restored = s.Roots.Count()
		if err := s.insert(ctx, tx, rows, &outcome); err != nil {
			return err
		}
		progress := ledger.RestoreProgress{Segment: s.progress.Segment, Done: s.Roots}
		if s.Into == "" {
			progress.Restored = s.Roots
		}
		return s.record(ctx, tx, outcome, &progress)
	})
	if s.refusal(err) == nil && !errors.Is(err, errChanged) && !lacksPartition(err) {
		s.restored.Add(s.Roots.Count())
		return true, err
	}
	return false, nil //nolint:nilerr // judging unit by unit finds and reports the conflict
}

func (s *segment) restoreGroups(ctx context.Context) error {
	groups, err := s.Groups(ctx)
	if err != nil {
		return err
	}
	for slot, rows := range s.rowsOf(groups) {
		read, err := s.Read(ctx, slot, rows)
		if err != nil {
			return err
		}
		s.rows = append(s.rows, read)
		if err := s.findMisfits(ctx, slot, rows); err != nil {
			return err
		}
	}
	if s.keyless(s.Pick) {
		s.ranks = s.equals.rank(s.Pick, groups, s.rows[0], s.tables[0].inheritors != nil)
	}
	groups = slices.DeleteFunc(groups, func(g search.Group) bool { return format.RowSet(s.progress.Done).Has(g.Roots[0]) })
	if len(groups) == 0 {
		return nil
	}
	return s.attempt(ctx, groups)
}

func (s *segment) rowsOf(groups []search.Group) []format.RowSet {
	rows := make([]format.RowSet, len(s.Tables))
	for _, group := range groups {
		for _, place := range group.Rows {
			rows[place.Slot].Add(place.Row)
		}
	}
	return rows
}

// attempt restores, in one transaction, those of some groups that have no conflict which can be
// foreseen. If the server refuses a row all the same, halving the groups finds it.
func (s *segment) attempt(ctx context.Context, groups []search.Group) error {
	err := s.commit(ctx, groups, func(tx pgx.Tx) ([]verdict, error) { return s.judge(ctx, tx, groups) })
	if errors.Is(err, errChanged) {
		return s.attempt(ctx, groups) // without the rows that the proof has just found
	}
	refused := s.refusal(err)
	switch half := len(groups) / 2; {
	case refused == nil:
		s.refusals = 0
		return err
	case half > 0:
		if err := s.attempt(ctx, groups[:half]); err != nil {
			return err
		}
		return s.attempt(ctx, groups[half:])
	}
	s.refusals++
	if s.refusals > maxRefusals {
		return fmt.Errorf("the server refused %d units in a row (%s): remove the cause, or restore --into another schema", maxRefusals, s.reason(refused))
	}
	return s.commit(ctx, groups, func(pgx.Tx) ([]verdict, error) {
		return []verdict{{conflict: s.reason(refused), awaitsRow: refused.Code == pgerrcode.ForeignKeyViolation}}, nil
	})
}

// commit carries out the verdicts on some groups.
func (s *segment) commit(ctx context.Context, groups []search.Group, judge func(pgx.Tx) ([]verdict, error)) error {
	var outcome ledger.RestoreOutcome
	var progress ledger.RestoreProgress
	var postponed int64
	var going []search.Group
	err := s.putBack(ctx, s.Pick.Run, func(tx pgx.Tx) error {
		verdicts, err := judge(tx)
		if err != nil {
			return err
		}
		var done, restored format.RowSet
		outcome, postponed, going = ledger.RestoreOutcome{}, 0, nil
		for i, group := range groups {
			switch v, units := verdicts[i], int64(len(group.Roots)); {
			case v.awaitsRow && !s.lastPass:
				postponed += units
				continue
			case v.present:
				outcome.Present += units
			case v.conflict != "":
				outcome.Conflicts += units
				outcome.Examples = append(outcome.Examples, ledger.Conflict{Unit: s.describe(group.Roots[0]), Reason: v.conflict})
			default:
				outcome.Restored, going = outcome.Restored+units, append(going, group)
			}
			for _, root := range group.Roots {
				done.Add(root)
				if verdicts[i].open() {
					restored.Add(root)
				}
			}
		}
		progress = s.progress
		progress.Done = done.With(progress.Done)
		if s.Into == "" && len(going) > 0 {
			progress.Restored = restored.With(progress.Restored)
		}
		if err := s.insert(ctx, tx, s.rowsOf(going), &outcome); err != nil {
			return err
		}
		return s.record(ctx, tx, outcome, &progress)
	})
	if err == nil {
		s.progress = progress
		s.remember(going)
		s.restored.Add(outcome.Restored)
		s.postponed.Add(postponed)
	}
	return err
}

// describe names a unit by its key, as --match takes it.
func (s *segment) describe(root int) string {
	table := s.Tables[0]
	places, _ := table.Places(table.Key...)
	var parts []string
	for i, place := range places {
		parts = append(parts, table.Key[i]+"="+string(s.rows[0][root][place]))
	}
	if len(parts) == 0 {
		return fmt.Sprintf("row %d of %s", root, table.Path)
	}
	return strings.Join(parts, ", ")
}

// scan shows some columns of some of a table's rows, from memory if they have been read.
func (s *segment) scan(ctx context.Context, slot int, columns []string, rows format.RowSet, see func(n int, texts [][]byte) error) error {
	places, _ := s.Tables[slot].Places(columns...)
	if s.rows == nil {
		return s.Scan(ctx, slot, places, rows, see)
	}
	texts := make([][]byte, len(places))
	for n := range rows.All() {
		for i, place := range places {
			texts[i] = s.rows[slot][n][place]
		}
		if err := see(n, texts); err != nil {
			return err
		}
	}
	return nil
}

func (s *segment) given(ctx context.Context, slot int, columns []string, rows format.RowSet) (*search.Given, error) {
	given := search.NewGiven(columns)
	return given, s.scan(ctx, slot, columns, rows, func(_ int, texts [][]byte) error {
		given.Add(texts, nil)
		return nil
	})
}
