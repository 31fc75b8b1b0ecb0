package erase

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// This file finds the keys of the people's parents without erasing them, for those who must know what an erasure would reach.

// gatherKeys gives some links the keys of the people's live and archived parents.
func (s *archiveView) gatherKeys(ctx context.Context, of *subject, wanted []*link) error {
	if err := of.checkReadable(); err != nil {
		return err
	}
	links := slices.DeleteFunc(slices.Clone(of.links), func(l *link) bool { return !l.leadsTo(wanted) })
	for known := -1; known < of.ring.countFor(links); {
		known = of.ring.countFor(links)
		// The tables come first, so that a parent which a run archives meanwhile is not missed in both.
		if err := of.addLiveKeys(ctx, links); err != nil {
			return err
		}
		if err := of.addGoneKeys(ctx, links); err != nil {
			return err
		}
		found, err := s.Survey(ctx)
		if err != nil {
			return err
		}
		if len(found.Faults) > 0 {
			return found.Faults[0]
		}
		for _, segment := range found.Segments {
			keys, err := s.archivedKeys(ctx, of, segment, links)
			if err != nil {
				return err
			}
			of.ring.add(keys)
		}
		of.loadParentKeys()
	}
	return nil
}

func (l *link) leadsTo(wanted []*link) bool {
	return slices.Contains(wanted, l) || slices.ContainsFunc(l.children, func(child *link) bool { return child.leadsTo(wanted) })
}

func (s *subject) addLiveKeys(ctx context.Context, links []*link) error {
	return s.read(ctx, func(tx pgx.Tx, _ []ledger.HoldCondition) (err error) {
		add := func(children []*link, parents string) {
			for _, l := range children {
				if err == nil && slices.Contains(links, l) {
					var keys [][]string
					keys, err = selectKeys(ctx, tx, l.parent, l.parentColumns, parents, "")
					s.ring.add(parentKeys{l.keyName(): keys})
				}
			}
		}
		for _, at := range s.places {
			add(at.children, at.theirs())
		}
		for _, l := range links {
			if len(l.values) > 0 {
				add(l.children, l.picks(&l.lookup))
			}
		}
		return err
	})
}

// addGoneKeys counts each deleted parent that may have been the people's as theirs.
func (s *subject) addGoneKeys(ctx context.Context, links []*link) error {
	for _, l := range links {
		gone, err := s.goneParents(ctx, l)
		if err != nil {
			return err
		}
		s.ring.add(parentKeys{l.keyName(): keysOf(gone)})
	}
	return nil
}

func (s *archiveView) hasParents(ctx context.Context, segment *search.Segment, links []*link) (bool, error) {
	for _, l := range links {
		if parents, err := s.matchTables(ctx, segment.Manifest, l.parent); len(parents) > 0 || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}

// archivedKeys reads the keys of the people's rows in a segment, if that has the parents of one of some links.
func (s *archiveView) archivedKeys(ctx context.Context, of *subject, segment *search.Segment, links []*link) (parentKeys, error) {
	if has, err := s.hasParents(ctx, segment, links); !has {
		return nil, err
	}
	v, err := s.judge(ctx, of, segment, nil)
	defer v.close()
	if err != nil {
		return nil, err
	}
	keys := parentKeys{}
	return keys, v.parentKeys(ctx, slices.Concat(v.units, v.kept), keys)
}
