package restore

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/catalog"
)

// verdict is what becomes of a group. The zero value restores it.
type verdict struct {
	// present means that all of its rows are live, just as they were archived.
	present  bool
	conflict string
	// awaitsRow means that the group refers to a missing row, which a unit restored later may supply.
	awaitsRow bool
}

func (v verdict) open() bool { return v == verdict{} }

// conflictCheck finds the conflicts of many groups in a few statements. Trying to insert them would take one statement each.
type conflictCheck struct {
	*segment
	tx       pgx.Tx
	groups   []search.Group
	verdicts []verdict
	// dependents lists, for each group, those that refer to one of its rows.
	dependents map[int][]int
}

func (s *segment) judge(ctx context.Context, tx pgx.Tx, groups []search.Group) ([]verdict, error) {
	t := &conflictCheck{segment: s, tx: tx, groups: groups, verdicts: make([]verdict, len(groups)), dependents: map[int][]int{}}
	for g := 0; g < len(groups) && len(s.unfit) > 0; g++ {
		for _, place := range groups[g].Rows {
			t.verdicts[g].conflict = cmp.Or(t.verdicts[g].conflict, s.unfit[place])
		}
	}
	if s.tables[0].Live == nil {
		return t.verdicts, nil
	}
	if err := t.checkRoots(ctx); err != nil {
		return nil, err
	}
	if err := t.checkChildren(ctx); err != nil {
		return nil, err
	}
	if err := t.checkObjects(ctx); err != nil {
		return nil, err
	}
	for slot, table := range s.tables {
		if table.Live == nil {
			continue
		}
		for _, index := range table.Indexes {
			if err := t.checkUnique(ctx, slot, index); err != nil {
				return nil, err
			}
		}
		for _, ref := range table.references {
			if err := t.checkReference(ctx, slot, ref); err != nil {
				return nil, err
			}
		}
	}
	t.checkClaims()
	t.failDependents()
	return t.verdicts, nil
}

// checkRoots leaves out each group with a live root, so that no archived child is attached to a live row.
func (t *conflictCheck) checkRoots(ctx context.Context) error {
	var roots format.RowSet
	for g, group := range t.groups {
		for _, root := range group.Roots {
			if t.verdicts[g].open() {
				roots.Add(root)
			}
		}
	}
	find := t.findByKey
	if t.keyless(t.Pick) {
		find = t.findEquals
	}
	var live, equal format.RowSet
	for _, part := range t.parts(0, roots) {
		moreLive, moreEqual, err := find(ctx, part.Live, part.rows)
		if err != nil {
			return err
		}
		live, equal = live.With(moreLive), equal.With(moreEqual)
	}
	for g, group := range t.groups {
		switch {
		case !t.verdicts[g].open():
		case !slices.ContainsFunc(group.Roots, func(root int) bool { return !equal.Has(root) }):
			t.verdicts[g].present = true
		case len(group.Roots) > 1 && slices.ContainsFunc(group.Roots, live.Has):
			t.verdicts[g].conflict = "it or a unit that it shares a row with is live"
		case live.Has(group.Roots[0]):
			t.verdicts[g].conflict = "a live row has its key, with other values"
		}
	}
	return nil
}

func (t *conflictCheck) findByKey(ctx context.Context, table *search.Live, roots format.RowSet) (live, equal format.RowSet, err error) {
	key, stored := t.Tables[0].Key, t.stored(0)
	if live, err = t.findRoots(ctx, table, roots, key, nil); err != nil {
		return nil, nil, err
	}
	equal, err = t.findRoots(ctx, table, live, slices.Compact(slices.Sorted(slices.Values(slices.Concat(key, stored)))), stored)
	return live, equal, err
}

func (t *conflictCheck) findRoots(ctx context.Context, table *search.Live, roots format.RowSet, columns, equal []string) (found format.RowSet, err error) {
	given, err := t.given(ctx, 0, columns, roots)
	if err != nil {
		return nil, err
	}
	hits, err := table.Find(ctx, t.tx, given, t.Tables[0].Key, equal)
	for i, root := range slices.Collect(roots.All()) {
		if hits.Has(i) {
			found.Add(root)
		}
	}
	return found, err
}

// restoreLock, with a table's OID, lets one transaction at a time count that table's equal rows: "ebbr".
const restoreLock = 0x65626272

func (t *conflictCheck) findEquals(ctx context.Context, table *search.Live, roots format.RowSet) (live, equal format.RowSet, err error) {
	if t.entry != nil {
		if _, err := t.tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1, $2)`, int32(restoreLock), int32(t.tables[0].OID)); err != nil {
			return nil, nil, err
		}
	}
	given, err := t.given(ctx, 0, t.stored(0), roots)
	if err != nil {
		return nil, nil, err
	}
	counts, err := table.CountEqual(ctx, t.tx, given, t.Age)
	if err != nil {
		return nil, nil, err
	}
	isLive := func(i, root int) bool { return counts[i] >= t.ranks[root] }
	if t.Run != 0 && t.Into == "" {
		// An equal row that the run left, or that another run took, is none of those that this run took.
		restored, err := t.restoredBefore(ctx, t.Pick)
		if err != nil {
			return nil, nil, err
		}
		isLive = func(i, root int) bool { return counts[i] > 0 && restored.Has(root) }
	}
	for i, root := range slices.Collect(roots.All()) {
		if isLive(i, root) {
			live.Add(root)
		}
	}
	return live, live, nil
}

// tuples are the values that the open groups have in some columns of a table, where none is NULL.
type tuples struct {
	// given has each value once, and groups lists the groups that have it.
	given  *search.Given
	groups [][]int
	byKey  map[string]int
}

// tuplesOf returns nil if the segment lacks one of the columns. They are given under other names.
func (t *conflictCheck) tuplesOf(slot int, columns, names []string) *tuples {
	places, ok := t.Tables[slot].Places(columns...)
	if !ok {
		return nil
	}
	found := &tuples{given: search.NewGiven(names), byKey: map[string]int{}}
	keyer, texts := format.NewKeyer(t.Tables[slot], places), make([][]byte, len(places))
	for g, group := range t.groups {
		for _, row := range group.Rows {
			if row.Slot != slot || !t.verdicts[g].open() {
				continue
			}
			for i, place := range places {
				texts[i] = t.rows[slot][row.Row][place]
			}
			key, whole := keyer.Key(texts)
			if !whole {
				continue
			}
			i, seen := found.byKey[string(key)]
			if !seen {
				i, found.groups = len(found.groups), append(found.groups, nil)
				found.byKey[string(key)] = i
				found.given.Add(texts, nil)
			}
			found.groups[i] = append(found.groups[i], g)
		}
	}
	return found
}

func (t *conflictCheck) checkUnique(ctx context.Context, slot int, index catalog.Index) error {
	table := t.tables[slot]
	// An index does not reach into inheritors, so there the server decides.
	if table.hasInheritors() || index.Table != table.OID || !index.Unique || index.Partial {
		return nil
	}
	values := t.tuplesOf(slot, index.Columns, index.Columns)
	if values == nil {
		return nil
	}
	taken, err := table.Find(ctx, t.tx, values.given, index.Columns, nil)
	for i, groups := range values.groups {
		if !taken.Has(i) {
			groups = groups[1:]
		}
		for _, g := range groups {
			t.verdicts[g].conflict = fmt.Sprintf("another row of %s has its value in the unique index %s", table.display, index.Name)
		}
	}
	return err
}

func (t *conflictCheck) checkReference(ctx context.Context, slot int, ref reference) error {
	inside := slices.IndexFunc(t.tables, func(other *target) bool { return other.Live != nil && other.Overlaps(ref.To) })
	if to := ref.to.Members[0]; ref.From != t.tables[slot].OID || !to.CanSelect || to.RowSecurity || overlaps(t.rehearsal.movedBack, ref.To) {
		return nil
	}
	values := t.tuplesOf(slot, ref.FromColumns, ref.ToColumns)
	if values == nil {
		return nil
	}
	brought := &tuples{}
	if inside >= 0 {
		brought = t.tuplesOf(inside, ref.ToColumns, ref.ToColumns)
		// Only the server can tell which spellings of a key are equal.
		if brought == nil || slices.ContainsFunc(ref.ToColumns, ref.to.Collated) {
			return nil
		}
	}
	live, err := ref.to.Find(ctx, t.tx, values.given, ref.ToColumns, nil)
	for key, i := range values.byKey {
		if live.Has(i) || t.rehearsal.claimed[claimOn(ref.To, ref.ToColumns, key)] {
			continue
		}
		if j, ok := brought.byKey[key]; ok {
			bringer := brought.groups[j][0]
			t.dependents[bringer] = append(t.dependents[bringer], values.groups[i]...)
			continue
		}
		for _, g := range values.groups[i] {
			t.verdicts[g] = verdict{conflict: fmt.Sprintf("it refers to a row that %s lacks (%s): restore that first", ref.to, ref.Name), awaitsRow: inside >= 0}
		}
	}
	return err
}

// failDependents leaves out each group that refers to one which is left out.
func (t *conflictCheck) failDependents() {
	var failed []int
	for g, v := range t.verdicts {
		if !v.open() {
			failed = append(failed, g)
		}
	}
	for i := 0; i < len(failed); i++ {
		for _, g := range t.dependents[failed[i]] {
			if t.verdicts[g].open() {
				t.verdicts[g], failed = verdict{conflict: "it refers to a unit that could not be restored", awaitsRow: true}, append(failed, g)
			}
		}
	}
}
