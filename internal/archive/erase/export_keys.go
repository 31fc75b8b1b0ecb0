package erase

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
)

// gatherKeys goes round as an erasure does, until no row brings a new key. To save memory, it only keeps
// the keys of parents whose children may lie apart from them.
func (e *Export) gatherKeys(ctx context.Context) error {
	if err := e.gatherAccountKeys(ctx); err != nil {
		return err
	}
	a := e.finder
	for _, l := range a.links {
		if l.joinsByID() { // its parent may have been deleted
			a.ring.add(parentKeys{l.keyName(): l.of.values})
		}
	}
	a.loadParentKeys()
	ofLive, ofArchived, err := e.linksApart(ctx)
	if err != nil || len(ofArchived) == 0 {
		return err
	}
	count := func() int { return a.ring.countFor(a.links) + e.othersKeys.countFor(a.links) }
	for known := -1; known < count(); {
		known = count()
		if err := e.liveKeys(ctx, ofLive); err != nil {
			return err
		}
		if err := e.eachSegment(ctx, func(ctx context.Context, found *foundRows) error { return e.archivedKeys(ctx, found, ofArchived) }); err != nil {
			return err
		}
		// Only the last round knows which rows are not the person's, and so which keys are disputed.
		e.report.Missing, a.live = nil, tally{}
		if err := a.loadUndisputedKeys(ctx); err != nil {
			return err
		}
	}
	return nil
}

// linksApart lists the links that need the keys of live parents, and those that need the keys of archived ones.
func (e *Export) linksApart(ctx context.Context) (ofLive, ofArchived []*link, err error) {
	for _, l := range e.finder.links {
		var archivedApart, parentsArchived bool
		for i := 0; l.unlinks == nil && !archivedApart && i < len(e.inventory.Segments); i++ {
			children, err := e.finder.archive.orphanTables(ctx, e.inventory.Segments[i].Manifest, l)
			if err != nil {
				return nil, nil, err
			}
			parents, err := e.finder.archive.matchTables(ctx, e.inventory.Segments[i].Manifest, l.parent)
			if err != nil {
				return nil, nil, err
			}
			archivedApart, parentsArchived = len(children) > 0, parentsArchived || len(parents) > 0
		}
		if archivedApart {
			ofLive = append(ofLive, l)
		}
		if archivedApart || parentsArchived && !l.enforced() {
			ofArchived = append(ofArchived, l)
		}
	}
	return ofLive, ofArchived, nil
}

func (e *Export) liveKeys(ctx context.Context, links []*link) error {
	sets, err := e.liveSets()
	if err != nil {
		return err
	}
	return e.inSnapshot(ctx, func(tx pgx.Tx) error {
		for _, set := range sets {
			if set.via == nil || !slices.Contains(links, set.via) {
				continue
			}
			var own bool
			var key []string
			rows, _ := tx.Query(ctx, set.parent.selectKeys(set.via.parentColumns))
			_, err := pgx.ForEachRow(rows, []any{&own, &key}, func() error {
				keys := parentKeys{set.via.keyName(): {slices.Clone(key)}}
				if e.finder.ring.add(keys); !own {
					e.othersKeys.add(keys)
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (e *Export) archivedKeys(ctx context.Context, found *foundRows, links []*link) error {
	for _, b := range found.branches {
		for _, l := range b.links {
			if !slices.Contains(links, l) {
				continue
			}
			all, others := parentKeys{}, parentKeys{}
			if err := found.keysFor(ctx, l, b.tableMatch, b.rows, all); err != nil {
				return err
			}
			if err := found.keysFor(ctx, l, b.tableMatch, b.rows.Without(found.own[b.slot]), others); err != nil {
				return err
			}
			e.finder.ring.add(all)
			e.othersKeys.add(others)
		}
	}
	return nil
}

// gatherAccountKeys finds the values by which the children's foreign keys name the person.
func (e *Export) gatherAccountKeys(ctx context.Context) error {
	for _, t := range e.tables {
		for _, l := range t.accountKeys {
			account := l.of
			if slices.Equal(l.parentColumns, account.columns) {
				l.values = account.values
				continue
			}
			if !slices.ContainsFunc(e.finder.links, func(child *link) bool { return child.table.OID == t.OID }) {
				continue
			}
			keys := parentKeys{}
			err := e.inSnapshot(ctx, func(tx pgx.Tx) (err error) {
				keys[l.keyName()], err = selectKeys(ctx, tx, account.table, l.parentColumns, account.theirs(), "")
				return err
			})
			for i := 0; err == nil && i < len(e.inventory.Segments); i++ {
				if err = e.addArchivedAccount(ctx, e.inventory.Segments[i], l, keys); cannotJudge(err) {
					err = nil // the segment is named when its rows are read
				}
			}
			if err != nil {
				return err
			}
			l.values = keys[l.keyName()]
		}
	}
	return nil
}

func (e *Export) addArchivedAccount(ctx context.Context, segment *search.Segment, l *link, keys parentKeys) error {
	v := e.finder.archive.newVerdict(e.finder.subject, segment)
	defer v.close()
	matches, err := v.matchTables(ctx, segment.Manifest, l.parent)
	for i := 0; err == nil && i < len(matches); i++ {
		var rows format.RowSet
		if rows, _, err = v.find(ctx, matches[i], &l.of.lookup, l.of.Where); err != nil || rows.Count() == 0 {
			continue
		}
		if err = v.load(ctx); err == nil {
			err = v.keysFor(ctx, l, matches[i], rows, keys)
		}
	}
	return err
}
