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

// ExtendIndexes adds a run's segments to the indexes of its rules.
func (r *Keeper) ExtendIndexes(ctx context.Context, run int64, rules []string) error {
	entries, err := r.book.Inventory.Segments(ctx, rules)
	if err != nil {
		return err
	}
	for rule, sealed := range search.SealedOfIndexedRules(entries) {
		if err := r.extendIndex(ctx, run, rule, sealed); err != nil {
			return err
		}
		// An erasure or an expiry may have removed the index meanwhile, and its old bounds must not come back.
		same, err := r.book.Inventory.StillSealed(ctx, sealed)
		if err == nil && !same {
			err = r.refreshIndex(ctx, rule)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// extendIndex writes the index whole once in IndexFrom segments, which packs it and makes up for an extension that was lost.
// It does so too beside an erasure, since the index may then have segments that are gone.
func (r *Keeper) extendIndex(ctx context.Context, run int64, rule string, sealed []ledger.Segment) error {
	erasures, err := r.book.ErasureBook.ErasureStates(ctx)
	if err != nil {
		return err
	}
	erasing := slices.ContainsFunc(erasures, func(e ledger.ErasureState) bool { return !e.Finished })
	fresh := slices.DeleteFunc(slices.Clone(sealed), func(s ledger.Segment) bool { return s.Run != run })
	if erasing || len(sealed)%search.IndexFrom < len(fresh) {
		return r.writeIndex(ctx, r.Reader.Indexed(), rule)
	}
	if len(fresh) == 0 {
		return nil
	}
	more := format.Index{}
	for _, segment := range fresh {
		if more[segment.Files[0]], err = r.Reader.ManifestOf(ctx, segment); err != nil {
			return err
		}
	}
	if err := r.Reader.CheckOwner(ctx); err != nil {
		return err
	}
	if err := format.ExtendIndex(ctx, r.Writer.Store, rule, more); !storage.IsAbsent(err) {
		return err
	}
	return r.writeIndex(ctx, r.Reader, rule)
}

// refreshIndex writes one rule's index anew. An old version that the store keeps does no harm here.
func (r *Keeper) refreshIndex(ctx context.Context, rule string) error {
	if err := r.Writer.Store.Remove(ctx, format.IndexKey(rule)); err != nil && !errors.Is(err, storage.ErrStillThere) {
		return err
	}
	return r.writeIndexes(ctx, rule)
}

// RebuildIndexes writes every index anew from the manifests. An index has the bounds of a segment's keys,
// so the old ones go first, with all their versions. Of the given rules, it also removes those that a
// listing no longer shows. It returns storage.ErrStillThere only if nothing else went wrong.
func (r *Keeper) RebuildIndexes(ctx context.Context, rules ...string) error {
	keys, err := r.Writer.Store.List(ctx, format.IndexFolder)
	if err != nil {
		return err
	}
	for _, rule := range rules {
		keys = append(keys, format.IndexKey(rule))
	}
	var stillThere error
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		if err := r.Writer.Store.Remove(ctx, key); errors.Is(err, storage.ErrStillThere) {
			stillThere = err
		} else if err != nil {
			return err
		}
	}
	return cmp.Or(r.writeIndexes(ctx), stillThere)
}

func (r *Keeper) writeIndexes(ctx context.Context, rules ...string) error {
	entries, err := r.book.Inventory.Segments(ctx, rules)
	if err != nil {
		return err
	}
	for rule := range search.SealedOfIndexedRules(entries) {
		if err := r.writeIndex(ctx, r.Reader, rule); err != nil {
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
	if err := r.Reader.CheckOwner(ctx); err != nil {
		return err
	}
	return format.PutIndex(ctx, r.Writer.Store, rule, index)
}
