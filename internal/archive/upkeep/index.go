package upkeep

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// ExtendIndexes adds the new segments of some rules to their indexes.
func (r *Keeper) ExtendIndexes(ctx context.Context, rules []string) error {
	return r.writeIndexes(ctx, r.Indexed(), rules)
}

// RebuildIndexes writes every index anew from the manifests. An index has the bounds of a segment's keys,
// so the old ones go first, with all their versions. Of the given rules, it also removes those that a
// listing no longer shows. It returns storage.ErrStillThere only if nothing else went wrong.
func (r *Keeper) RebuildIndexes(ctx context.Context, rules ...string) error {
	keys, err := r.Store.List(ctx, format.IndexFolder)
	if err != nil {
		return err
	}
	for _, rule := range rules {
		keys = append(keys, format.IndexKey(rule))
	}
	var stillThere error
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		if err := r.Store.Remove(ctx, key); errors.Is(err, storage.ErrStillThere) {
			stillThere = err
		} else if err != nil {
			return err
		}
	}
	return cmp.Or(r.writeIndexes(ctx, r.Reader, nil), stillThere)
}

// refreshIndexes is RebuildIndexes where an old version does no harm.
func (r *Keeper) refreshIndexes(ctx context.Context) error {
	if err := r.RebuildIndexes(ctx); !errors.Is(err, storage.ErrStillThere) {
		return err
	}
	return nil
}

func (r *Keeper) writeIndexes(ctx context.Context, source *search.Reader, rules []string) error {
	entries, err := r.Ledger.Segments(ctx, rules)
	if err != nil {
		return err
	}
	for rule, count := range search.CountSealed(entries) {
		if count < search.IndexFrom {
			continue
		}
		if err := r.writeIndex(ctx, source, rule); err != nil {
			return err
		}
	}
	return nil
}

func (r *Keeper) writeIndex(ctx context.Context, source *search.Reader, rule string) error {
	found, err := source.Survey(ctx, rule)
	if err != nil {
		return err
	}
	index := format.Index{}
	for _, s := range found.Segments {
		if s.Entry != nil && s.Entry.State == ledger.SegmentSealed {
			index[s.Entry.Files[0]] = s.Manifest
		}
	}
	if len(index) == found.FromIndex {
		return nil
	}
	if err := r.CheckOwner(ctx); err != nil {
		return err
	}
	return format.PutIndex(ctx, r.Store, rule, index)
}
