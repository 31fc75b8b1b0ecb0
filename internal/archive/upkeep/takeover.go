package upkeep

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/postgres"
)

// StartAfresh has the ledger forget the segments that the policy's URL lacks, and names them. It touches no file.
func (r *Keeper) StartAfresh(ctx context.Context, takeOver bool) (forgotten []string, err error) {
	if r.Reader.MarkerFault(ctx) == nil && !takeOver {
		if err := r.Reader.CheckOwner(ctx); err != nil {
			return nil, err
		}
	}
	c, err := r.Reader.Compare(ctx, "")
	if err != nil {
		return nil, err
	}
	var names []string
	for _, segment := range c.Absent {
		// Files that a failed write left in this archive are still the ledger's to clear.
		if segment.HasRemovals() {
			forgotten = append(forgotten, segment.Name)
		} else if segment.Archive != r.Writer.Store.URL() {
			names = append(names, segment.Name)
		}
	}
	if err := r.book.Inventory.ForgetSegments(ctx, names...); err != nil {
		return nil, err
	}
	return forgotten, r.forgetLost(ctx, forgotten)
}

// forgetLost has the ledger forget segments that the archive has lost, so that the ones they replaced count again.
func (r *Keeper) forgetLost(ctx context.Context, lost []string) error {
	if len(lost) == 0 {
		return nil
	}
	c, err := r.Reader.Compare(ctx, "")
	if err != nil {
		return err
	}
	var present []string
	for _, segment := range c.Present {
		present = append(present, segment.Name)
	}
	return r.book.Inventory.ForgetLost(ctx, lost, present)
}

// catchUp corrects the records that the archive has moved on from, and names the segments that it has
// lost without a replacement. What the ledger says of the other segments is true of this database.
func (r *Keeper) catchUp(ctx context.Context) (forgotten []string, err error) {
	c, err := r.Reader.Compare(ctx, "")
	if err != nil {
		return nil, err
	}
	// A segment that was being written may have been finished since, and be the only copy.
	var unfinished []string
	for _, segment := range c.Present {
		if segment.State == ledger.SegmentWriting {
			unfinished = append(unfinished, segment.Name)
		}
	}
	if err := r.book.Inventory.ForgetUnwritten(ctx, unfinished); err != nil {
		return nil, err
	}
	found, err := r.Reader.Survey(ctx)
	if err != nil {
		return nil, err
	}
	for _, segment := range c.Absent {
		replaced := slices.ContainsFunc(found.Segments, func(s *search.Segment) bool { return s.Replaces == segment.Name })
		if segment.HasRemovals() && !replaced {
			forgotten = append(forgotten, segment.Name)
			continue
		}
		// The manifest goes first, so some of the other files may be left.
		if err := r.discard(ctx, segment); err != nil {
			return nil, err
		}
	}
	return forgotten, r.forgetLost(ctx, forgotten)
}

// discard removes a segment, unless a run has carried it on since its record was read: its files may be the only copy by now.
func (r *Keeper) discard(ctx context.Context, seen ledger.Segment) error {
	err := r.book.Inventory.DiscardAsSeen(ctx, seen, r.Writer.Store.URL())
	if errors.Is(err, ledger.ErrSegmentMoved) {
		return nil
	}
	if err != nil {
		return err
	}
	return r.Writer.Settle(ctx, seen.Name)
}

func allRemoved(s *search.Segment, removed [][]byte) bool {
	for slot, table := range s.Tables {
		if format.RemovedFrom(removed, slot).Count() != table.Rows {
			return false
		}
	}
	return true
}

// proveLive checks that each row of a segment that is not among the removed ones, child or root,
// has its equal in the database. Only then may its copy be taken out of the files.
func (r *Keeper) proveLive(ctx context.Context, s *search.Segment, removed [][]byte) (_ [][]byte, certain bool, err error) {
	for slot, table := range s.Tables {
		stayed := format.AllRows(table.Rows).Without(format.RemovedFrom(removed, slot))
		if stayed.Count() == 0 {
			continue
		}
		equal, err := r.findEqual(ctx, s, slot, stayed)
		switch {
		case err != nil:
			return nil, false, err
		case len(s.Joins) == 0:
			// Each row is a unit, so one that differs from the live row can stay by itself.
			return [][]byte{format.AllRows(table.Rows).Without(equal)}, true, nil
		case equal.Count() != stayed.Count():
			return removed, false, nil
		}
	}
	return removed, true, nil
}

// findEqual returns those of some archived rows that a live row equals in every archived column, and in the large objects that those name.
func (r *Keeper) findEqual(ctx context.Context, s *search.Segment, slot int, rows format.RowSet) (equal format.RowSet, err error) {
	table := s.Tables[slot]
	columns := table.ColumnNames()
	places, _ := table.Places(columns...)
	var age *format.AgeColumn
	if slot == 0 {
		age = s.Age
	}
	err = r.Reader.InPortions(ctx, table, places, columns, rows, func(given *search.Given, numbers []int) error {
		return postgres.RetryOnLockTimeout(ctx, func() error {
			return postgres.Read(ctx, r.pool, search.QueryTimeout, func(tx pgx.Tx) error {
				found, err := equalInTable(ctx, tx, table, given, age)
				for i := range found.All() {
					equal.Add(numbers[i])
				}
				return err
			})
		})
	})
	if err != nil || s.Objects == nil || equal.Count() == 0 {
		return equal, err
	}
	changed, err := r.withChangedObjects(ctx, s, table, equal)
	return equal.Without(changed), err
}

// withChangedObjects returns those of some rows that name an archived large object which the database lacks, or has with other contents.
func (r *Keeper) withChangedObjects(ctx context.Context, s *search.Segment, table format.Table, rows format.RowSet) (changed format.RowSet, err error) {
	var places []int
	for place, column := range table.Columns {
		if column.NamesObjects() {
			places = append(places, place)
		}
	}
	if places == nil {
		return nil, nil
	}
	archived, err := s.ReadObjectDigests(ctx, r.Reader.Store)
	if err != nil {
		return nil, err
	}
	file, err := format.OpenChecked(ctx, r.Reader.Store, table)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	users := map[uint32][]int{}
	err = file.ScanText(ctx, places, rows, func(n int, texts [][]byte) error {
		for _, text := range texts {
			if oid, ok := archived.Named(text); ok {
				users[oid] = append(users[oid], n)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var live format.ObjectDigests
	err = postgres.Read(ctx, r.pool, search.QueryTimeout, func(tx pgx.Tx) (err error) {
		live, err = search.LiveDigests(ctx, tx, slices.Collect(maps.Keys(users)))
		return err
	})
	for oid, numbers := range users {
		for i := 0; archived[oid] != live[oid] && i < len(numbers); i++ {
			changed.Add(numbers[i])
		}
	}
	return changed, err
}

func equalInTable(ctx context.Context, tx pgx.Tx, table format.Table, given *search.Given, age *format.AgeColumn) (found format.RowSet, err error) {
	described, err := catalog.New(tx).Find(ctx, table.Schema, table.Name)
	if errors.Is(err, catalog.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	live, err := search.NewLive(ctx, tx, described)
	if err != nil || !live.HasColumns(given.Columns) {
		return nil, err
	}
	if len(table.Key) > 0 {
		return live.Find(ctx, tx, given, table.Key, given.Columns)
	}
	counts, err := live.CountEqual(ctx, tx, given, age)
	for i, count := range counts {
		if count > 0 {
			found.Add(i)
		}
	}
	return found, err
}
