package search

import (
	"context"
	"maps"
	"slices"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// IndexFrom is how many sealed segments a rule needs to have an index.
const IndexFrom = 32

// Indexed returns a reader that takes manifests from the rules' indexes, where they agree with the
// ledger. Nothing that restores, verifies or removes may use it.
func (r *Reader) Indexed() *Reader {
	indexed := *r
	indexed.indexed = true
	return &indexed
}

// SealedOfIndexedRules groups the sealed segments by rule, for the rules that have enough for an index.
func SealedOfIndexedRules(entries []ledger.Segment) map[string][]ledger.Segment {
	byRule := map[string][]ledger.Segment{}
	for _, entry := range entries {
		if entry.State == ledger.SegmentSealed {
			byRule[entry.Rule] = append(byRule[entry.Rule], entry)
		}
	}
	maps.DeleteFunc(byRule, func(_ string, sealed []ledger.Segment) bool { return len(sealed) < IndexFrom })
	return byRule
}

// fromIndexes returns the copies of the listed manifests that agree with the ledger's records.
func (r *Reader) fromIndexes(ctx context.Context, entries []ledger.Segment, listed map[string]bool) format.Index {
	if !r.indexed {
		return nil
	}
	copies, trusted := format.Index{}, format.Index{}
	for rule := range SealedOfIndexedRules(entries) {
		maps.Copy(copies, format.ReadIndex(ctx, r.Store, rule))
	}
	for _, entry := range entries {
		key := entry.Files[0]
		if m := copies[key]; m != nil && listed[key] && entry.State == ledger.SegmentSealed &&
			m.Checksum() == entry.Checksum && slices.Equal(m.Keys(), entry.Files) {
			trusted[key] = m
		}
	}
	return trusted
}
