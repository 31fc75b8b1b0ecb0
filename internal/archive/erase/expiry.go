package erase

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/archive/upkeep"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// NeededSegments keeps a segment from expiring while it alone tells that rows elsewhere belong to someone who waits to be erased.
func NeededSegments(pool *pgxpool.Pool, p *policy.Policy) upkeep.Needed {
	return func(ctx context.Context, reader *search.Reader, due []*search.Segment) (needed []*search.Segment, why string, err error) {
		if len(p.Subjects) == 0 {
			return nil, "", nil
		}
		screen, err := NewScreen(ctx, pool, p, reader)
		if err != nil || !screen.AnyoneWaits() {
			return nil, "", err
		}
		possible, err := screen.withParentsOfOrphans(ctx, due)
		if err != nil || len(possible) == 0 {
			return nil, "", err
		}
		if needed, err = screen.withPeoplesParents(ctx, possible); err != nil {
			return possible, fmt.Sprintf("it cannot be told whether an erasure needs them (%v)", postgres.Discreet(err)), ctx.Err()
		}
		return needed, "an erasure that waits must first find the children of rows in them", nil
	}
}

// withParentsOfOrphans picks the segments that have a table whose children may lie elsewhere. It needs no key.
func (s *Screen) withParentsOfOrphans(ctx context.Context, due []*search.Segment) (picked []*search.Segment, err error) {
	archive, err := newArchiveView(ctx, s.pool, s.reader, nil)
	if err != nil {
		return nil, err
	}
	for i := range s.policy.Subjects {
		of, err := bind(ctx, s.pool, s.policy, &s.policy.Subjects[i], newPeople(nil))
		if _, misfit := errors.AsType[*policy.Error](err); misfit {
			return due, nil
		} else if err != nil {
			return nil, err
		}
		links, err := archive.linksWithOrphans(ctx, of)
		if err != nil {
			return nil, err
		}
		for _, segment := range due {
			has, err := archive.hasParents(ctx, segment, links)
			if err != nil {
				return nil, err
			}
			if has && !slices.Contains(picked, segment) {
				picked = append(picked, segment)
			}
		}
	}
	return picked, nil
}

// linksWithOrphans lists the links whose rows may lie apart from their parents, and are nobody's without those.
func (s *archiveView) linksWithOrphans(ctx context.Context, of *subject) (links []*link, err error) {
	segments, err := s.segments(ctx)
	for i := 0; err == nil && i < len(of.links); i++ {
		var apart bool
		if l := of.links[i]; of.needsMarks(l) {
			if apart, err = s.mayLieApart(ctx, l, segments); apart {
				links = append(links, l)
			}
		}
	}
	return links, err
}

// withPeoplesParents picks the segments that have rows of the people who wait, on which rows elsewhere hang.
func (s *Screen) withPeoplesParents(ctx context.Context, due []*search.Segment) (picked []*search.Segment, err error) {
	f, err := s.filter(ctx, keyFromEnv)
	if err != nil {
		return nil, err
	}
	segments, err := f.archive.segments(ctx)
	if err != nil {
		return nil, err
	}
	for _, request := range f.open {
		links, err := f.archive.linksWithOrphans(ctx, request.subject)
		if err == nil {
			err = f.archive.gatherKeys(ctx, request.subject, links)
		}
		for i := 0; err == nil && i < len(due); i++ {
			var needed bool
			if needed, err = f.archive.leavesOrphans(ctx, request.subject, due[i], segments, links); needed {
				picked = append(picked, due[i])
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return picked, nil
}

func (s *archiveView) leavesOrphans(ctx context.Context, of *subject, segment *search.Segment, all []*search.Segment, links []*link) (bool, error) {
	keys, err := s.archivedKeys(ctx, of, segment, links)
	if err != nil || len(keys) == 0 {
		return false, err
	}
	others := slices.DeleteFunc(slices.Clone(all), func(other *search.Segment) bool { return other.Segment == segment.Segment })
	for _, l := range links {
		if found, unsure, err := of.keysWithOrphans(ctx, s, others, l, keys[l.keyName()]); found.Count() > 0 || unsure || err != nil {
			return true, err
		}
	}
	return false, nil
}
