package erase

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/reads"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/postgres"
)

// This file is about the children of a person's rows that also hang on a row which stays.

// sharing is one way in which a table's rows hang on other parents.
type sharing struct {
	table           *catalog.Table
	parent, columns string
}

func (w sharing) withoutEntry() string {
	return fmt.Sprintf("rows of %s also belong to rows of %s that stay: give %[1]s an entry of its own if they are the person's", w.table, w.parent)
}

func (w sharing) despiteEntry(count int64) string {
	return fmt.Sprintf("rows of %s also belong to rows of %s that stay (%d, by %s), and are someone else's, since the table's entry does not find them: "+
		"name both people in one request", w.table, w.parent, count, w.columns)
}

// entriesOn lists the entries that delete rows of a table.
func (s *subject) entriesOn(table *catalog.Table) []*place {
	return slices.DeleteFunc(slices.Clone(s.places), func(at *place) bool { return !at.deletes() || !at.table.Contains(table.OID) })
}

// nameShared says what to do about a step's live children that have another parent.
func (a *eraser) nameShared(ctx context.Context, tx pgx.Tx, st *step, reference plan.Reference) error {
	way := sharing{table: reference.To, parent: reference.From.Display, columns: strings.Join(reference.Columns, ", ")}
	if len(a.entriesOn(way.table)) == 0 {
		a.live.wait("%s, or else remove them by hand", way.withoutEntry())
		return nil
	}
	row, theirs := postgres.Ident(way.table.Name), st.source.Where.SQL
	var joins []string
	for _, node := range st.plan.Joins() {
		if own, _ := node.JoinColumns(); node.Table.OID == way.table.OID && node.Parent.Table.OID == reference.From.OID && slices.Equal(own, reference.Columns) {
			joins = append(joins, node.On(row, "ebb_staying"))
		}
	}
	where := fmt.Sprintf("(%s) AND EXISTS (SELECT FROM %s AS ebb_staying WHERE (%s) AND (%s) IS NOT TRUE)",
		st.plan.InDueUnit(row, way.table, theirs), reference.From.SQL(), cond.AnyOf(joins), st.plan.InDueUnit("ebb_staying", reference.From, theirs))
	count, err := plan.Count(ctx, tx, plan.Scope{From: resolve.Aliased(way.table)}, a.withoutOwn(way.table, where))
	if count > 0 {
		a.live.wait("%s, or correct the rows", way.despiteEntry(count))
	} else {
		a.live.wait("rows of %s also belong to rows of %s that stay for now", way.table, way.parent)
	}
	return err
}

// canBeShared reports whether the parents of two people can have a link's key at the same time.
func (l *link) canBeShared() bool {
	return l.unlinks == nil && !l.hasID() && !l.parent.UniqueBy(l.parentColumns)
}

// isParted reports whether the parent's redaction clears the link's key, so that a shared child is the others' alone.
func (l *link) isParted() bool {
	return l.parentStays && reads.Share(l.of.setColumns(), l.parentColumns) != ""
}

// unsharedParents is true for those of the people's rows that stay, and whose key for a link nobody else's has, as two people may have one address.
// It waits for the children of the others, unless the redaction parts them from the people.
func (a *eraser) unsharedParents(ctx context.Context, tx pgx.Tx, l *link) (string, error) {
	at := l.of
	if !l.canBeShared() {
		return at.theirs(), nil
	}
	key := postgres.Idents(postgres.Ident(at.table.Name), l.parentColumns)
	shared := fmt.Sprintf("(%s) IN (SELECT %[1]s FROM %s WHERE (%s) IS NOT TRUE)", key, resolve.Aliased(at.table), at.orHidden(at.where()))
	keys, err := selectKeys(ctx, tx, at.table, l.parentColumns, at.theirs()+" AND "+shared, "")
	if err != nil || len(keys) == 0 {
		return at.theirs(), err
	}
	children := l.with(keys).renamed("shared")
	if err = supply(ctx, tx, children); err == nil && !l.isParted() {
		l.isShared, err = exists(ctx, tx, l.table, l.picks(children))
	}
	if l.isShared {
		a.live.wait("rows of %s also belong to other people's rows of %s: name them all in one request, or have the entry set %s",
			l.table, at.table, strings.Join(l.parentColumns, ", "))
	}
	return at.theirs() + " AND (" + shared + ") IS NOT TRUE", err
}

// withoutOwn narrows a condition on a table's live rows to those that no entry deletes.
func (s *subject) withoutOwn(table *catalog.Table, where string) string {
	for _, at := range s.entriesOn(table) {
		where += fmt.Sprintf(" AND NOT EXISTS (SELECT FROM (SELECT %s.*) AS %s WHERE %s)", postgres.Ident(table.Name), postgres.Ident(at.table.Name), at.theirs())
	}
	return where
}

// otherWays lists the links by which the same entry reaches a link's table from other parents, each way once.
func (s *subject) otherWays(to *link) []*link {
	ways := []*link{to}
	for _, l := range s.links {
		if l.of == to.of && l.table.OID == to.table.OID && !to.parentStays && !l.parentStays && l.unlinks == nil && !slices.ContainsFunc(ways, l.joinsLike) {
			ways = append(ways, l)
		}
	}
	return ways[1:]
}

// keyStays is true for a live row that has a key for the link, and not that of an erased parent.
func (l *link) keyStays() string {
	sql := fmt.Sprintf("num_nulls(%s) = 0 AND (%s) IS NOT TRUE", l.compared(), l.where())
	if l.Where != nil {
		sql += " AND (" + l.Where.SQL + ") IS TRUE"
	}
	return sql
}

// unsharedOrphans is true for the live rows whose parent by a link is erased, and that have no other which stays.
func (s *subject) unsharedOrphans(l *link) string {
	where := l.orphans(&l.lookup)
	for _, other := range s.otherWays(l) {
		where += " AND NOT (" + other.keyStays() + ")"
	}
	return where
}

// nameSharedOrphans waits for the rows that unsharedOrphans leaves out.
func (a *eraser) nameSharedOrphans(ctx context.Context, tx pgx.Tx) error {
	for _, l := range a.links {
		if l.enforced() || l.unlinks != nil || len(l.values) == 0 {
			continue
		}
		for _, other := range a.otherWays(l) {
			where := a.withoutOwn(l.table, l.orphans(&l.lookup)+" AND "+other.keyStays())
			count, err := plan.Count(ctx, tx, plan.Scope{From: resolve.Aliased(l.table)}, where)
			switch way := (sharing{l.table, other.parent.Display, strings.Join(other.columns, ", ")}); {
			case err != nil:
				return err
			case count == 0:
			case len(a.entriesOn(l.table)) == 0:
				a.live.wait("%s, or else remove them by hand", way.withoutEntry())
			default:
				a.live.wait("%s, or correct the rows", way.despiteEntry(count))
			}
		}
	}
	return nil
}

// waitForShared names the archived rows that have been found to be shared.
func (v *verdict) waitForShared() {
	var waits []string
	for way, rows := range v.shared {
		if len(v.subject.entriesOn(way.table)) == 0 {
			waits = append(waits, way.withoutEntry())
		} else {
			waits = append(waits, way.despiteEntry(rows.Count()))
		}
	}
	for _, why := range slices.Sorted(slices.Values(waits)) {
		v.wait("archived %s, or else wait for their segment to expire", why)
	}
}

// sharedAmong returns those of a branch's rows that also hang on a row which stays, and that no entry makes the people's.
// As in the live tables, only a table that the same entry deletes from has such parents: a comment is not its post's author's.
func (v *verdict) sharedAmong(ctx context.Context, b *branch) (shared format.RowSet, err error) {
	rows := b.rows.Without(v.own[b.slot])
	if b.via == nil || b.via.parentStays || rows.Count() == 0 {
		return nil, nil
	}
	note := func(parent *catalog.Table, columns []string, found format.RowSet) {
		if way := (sharing{b.live, parent.Display, strings.Join(columns, ", ")}); found.Count() > 0 {
			shared, v.shared[way] = shared.With(found), v.shared[way].With(found)
		}
	}
	for _, l := range v.subject.otherWays(b.via) {
		found, err := v.withKeysThatStay(ctx, b.tableMatch, l, rows)
		if err != nil {
			return nil, err
		}
		note(l.parent, l.columns, found)
	}
	var parents []*catalog.Table
	for _, l := range v.subject.links {
		if l.of == b.via.of && !l.parentStays && l.unlinks == nil && !slices.Contains(parents, l.parent) {
			parents = append(parents, l.parent)
		}
	}
	for _, parent := range parents {
		matches, err := v.matchTables(ctx, v.segment.Manifest, parent)
		if err != nil {
			return nil, err
		}
		for _, join := range v.segment.Joins {
			above := v.segment.SlotOf(join.Parent)
			// stayingChildren sees to the join that led here.
			ledHere := above == v.segment.SlotOf(b.join.Parent) && slices.Equal(join.Columns, b.join.Columns) && slices.Equal(join.ParentColumns, b.join.ParentColumns)
			if join.Table != b.slot || ledHere || !slices.ContainsFunc(matches, func(f tableMatch) bool { return f.slot == above }) {
				continue
			}
			all, err := v.contents.ParentsOf(ctx, join, rows)
			if err != nil {
				return nil, err
			}
			found, err := v.contents.ChildrenOf(ctx, join, all.Without(v.going[above]))
			if err != nil {
				return nil, err
			}
			note(parent, join.Columns, found.Within(rows))
		}
	}
	return shared, nil
}

// joinsLike reports whether two links pick their rows by the same columns and condition, from the same parents.
func (l *link) joinsLike(other *link) bool {
	sameWhere := l.Where == other.Where || l.Where != nil && other.Where != nil && l.Where.SQL == other.Where.SQL
	return sameWhere && l.keyName() == other.keyName() && slices.Equal(l.columns, other.columns)
}

// withKeysThatStay returns those of some rows that have a key for a link, and not that of a parent which is erased, here or elsewhere.
func (v *verdict) withKeysThatStay(ctx context.Context, f tableMatch, l *link, rows format.RowSet) (keyed format.RowSet, err error) {
	_, places := f.placesOf(l.columns)
	if len(places) < len(l.columns) {
		return nil, nil
	}
	err = v.contents.Scan(ctx, f.slot, places, rows, func(row int, texts [][]byte) error {
		if !slices.ContainsFunc(texts, func(text []byte) bool { return text == nil }) {
			keyed.Add(row)
		}
		return nil
	})
	if err == nil {
		keyed, err = v.narrow(ctx, f, l.Where, l.columns, keyed)
	}
	if err != nil || keyed.Count() == 0 {
		return nil, err
	}
	keys := parentKeys{l.keyName(): slices.Clone(l.values)}
	parents, err := v.matchTables(ctx, v.segment.Manifest, l.parent)
	for i := 0; err == nil && i < len(parents); i++ {
		err = v.keysFor(ctx, l, parents[i], v.going[parents[i].slot], keys)
	}
	if err != nil {
		return nil, err
	}
	erased, _, err := v.find(ctx, f, l.with(keys[l.keyName()]), nil)
	return keyed.Without(erased), err
}
