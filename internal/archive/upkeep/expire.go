package upkeep

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
)

// Expiry is what became of the segments that had outlived archive.keep.
type Expiry struct {
	Segments int
	Rows     int64
	// Held counts the segments that each hold kept.
	Held map[string]int
	// Waiting segments go with an earlier one, which has a stale form of one of their units.
	Waiting int
	// Faults are manifests that could not be read. Their segments stay.
	Faults []*format.Fault
}

// Expire removes the sealed segments whose newest age lies before the cutoff, if their rule is
// wanted and no hold names one of their tables. It removes only files that the ledger lists.
func (r *Keeper) Expire(ctx context.Context, cutoff time.Time, wanted func(rule string) bool) (Expiry, error) {
	expiry := Expiry{Held: map[string]int{}}
	segments, err := r.Ledger.SealedBefore(ctx, r.Store.URL(), cutoff)
	segments = slices.DeleteFunc(segments, func(s ledger.Segment) bool { return !wanted(s.Rule) })
	if err != nil || len(segments) == 0 {
		return expiry, err
	}
	if err := r.MarkOwned(ctx); err != nil {
		return expiry, err
	}
	// Only a restore gives a unit two forms, so other archives are spared the reading of every manifest.
	found := &search.Inventory{}
	restored, err := r.Ledger.MayHaveRestored(ctx)
	if restored {
		found, err = r.Survey(ctx)
	}
	if err != nil {
		return expiry, err
	}
	for _, segment := range segments {
		m, err := r.ManifestOf(ctx, segment)
		if err == nil && m.Newest.Before(cutoff) {
			var needed bool
			needed, err = r.HidesStale(ctx, &search.Segment{Manifest: m, Entry: &segment}, found.Segments, cutoff)
			if needed {
				expiry.Waiting++
			} else if err == nil {
				err = r.expire(ctx, segment, m, r.policy.Rule(m.Rule), &expiry)
			}
		}
		if fault, ok := errors.AsType[*format.Fault](format.OrMissing(segment.Files[0], err)); ok {
			expiry.Faults = append(expiry.Faults, fault)
		} else if err != nil {
			return expiry, err
		}
	}
	return expiry, nil
}

func (r *Keeper) expire(ctx context.Context, segment ledger.Segment, m *format.Manifest, rule *policy.Rule, expiry *Expiry) error {
	hold, err := r.Ledger.DiscardUnlessHeld(ctx, segment, func(schema, name string) bool {
		// The rule knows a table by its present name, and the manifest by the one that it had.
		return rule != nil && namesTable(policy.Child{Table: rule.Table, Children: rule.Children}, schema, name) ||
			slices.ContainsFunc(m.Tables, func(t format.Table) bool { return t.Schema == schema && t.Name == name })
	})
	switch {
	case errors.Is(err, ledger.ErrSegmentMoved):
		return nil // another run was faster
	case err != nil:
		return err
	case hold != "":
		expiry.Held[hold]++
		return nil
	}
	if err := r.Clear(ctx, segment); err != nil {
		return err
	}
	expiry.Segments++
	for _, table := range m.Tables {
		expiry.Rows += table.Rows
	}
	return r.Ledger.ForgetSegments(ctx, segment.Name)
}

func namesTable(node policy.Child, schema, name string) bool {
	return node.Table.Name == name && (node.Table.Schema == "" || node.Table.Schema == schema) ||
		slices.ContainsFunc(node.Children, func(child policy.Child) bool { return namesTable(child, schema, name) })
}
