package archive

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// missing is the refusal of a place that lacks segments which the ledger has.
type missing struct{ error }

// Comparison sets the ledger's segments against the manifests in the store.
type Comparison struct {
	// Present and Absent are the segments that belong here.
	Present, Absent []ledger.Segment
	// unknown are the keys of manifests that the ledger has no record of.
	unknown []string
	known   map[string]bool
}

// Compare lists the manifests of one rule, or of all if rule is "", and reads none.
func (r *Reader) Compare(ctx context.Context, rule string) (c Comparison, err error) {
	var rules []string
	if rule != "" {
		rules = []string{rule}
	}
	// Runs may be at work, so only what the ledger says both before and after the listing counts.
	before, err := r.book.Inventory.Segments(ctx, rules)
	if err != nil {
		return c, err
	}
	keys, err := r.Store.List(ctx, path.Join(format.ManifestsFolder, rule))
	if err != nil {
		return c, err
	}
	after, err := r.book.Inventory.Segments(ctx, rules)
	if err != nil {
		return c, err
	}
	c.known = map[string]bool{}
	earlier, listed := map[string]ledger.SegmentState{}, map[string]bool{}
	for _, segment := range before {
		c.known[segment.Files[0]], earlier[segment.Name] = true, segment.State
	}
	for _, key := range keys {
		listed[key] = true
	}
	for _, segment := range after {
		c.known[segment.Files[0]] = true
		was := earlier[segment.Name]
		switch {
		case listed[segment.Files[0]]:
			c.Present = append(c.Present, segment)
		case r.Expects(segment) && was != "" && (was != ledger.SegmentWriting || segment.State == was):
			c.Absent = append(c.Absent, segment)
		}
	}
	c.unknown = slices.DeleteFunc(keys, func(key string) bool {
		isManifest, _ := path.Match(format.ManifestKey("*", "*"), key)
		return !isManifest || c.known[key]
	})
	return c, nil
}

// checkWithoutMarker accepts a new archive, or one that has only lost its marker. It refuses one that is missing.
func (r *Reader) checkWithoutMarker(ctx context.Context, own ledger.Standing) error {
	c, err := r.Compare(ctx, "")
	switch {
	case err != nil:
		return err
	case len(c.Present) == 0:
		if err := r.refuseLostSegments(c); err != nil {
			return err
		}
		return r.refuseLostHolds(ctx)
	case own.Home != own.Database:
		return r.refuseCopy()
	}
	return nil
}

// refuseLostHolds refuses an empty folder where a copied ledger once wrote receipts. The archive that was there had
// no segments, but it may record holds that were placed after the copy was made.
func (r *Reader) refuseLostHolds(ctx context.Context) error {
	chain, err := r.book.ReceiptBook.Chain(ctx, r.Store.URL())
	if err != nil || chain.Number == 0 {
		return err
	}
	if copied, err := r.book.MayLackHolds(ctx); err != nil || !copied {
		return err
	}
	if receipts, err := r.Store.List(ctx, format.ReceiptsFolder); err != nil || len(receipts) > 0 {
		return err
	}
	return missing{fmt.Errorf("the archive at %s is missing, with the holds that it may record: "+
		"mount the volume, bring the files back or correct archive.url, or, to go on without them, run ebb archive reindex --start-afresh", r.Store.URL())}
}

func (r *Reader) refuseLostSegments(c Comparison) error {
	lost := slices.DeleteFunc(slices.Clone(c.Absent), func(s ledger.Segment) bool { return !s.HasRemovals() })
	if len(lost) == 0 {
		return nil
	}
	return missing{fmt.Errorf("the archive at %s is missing %d of the ledger's segments, such as %s, which was written to %s: "+
		"mount the volume, bring the files back or correct archive.url, or, to go on without them, run ebb archive reindex --start-afresh",
		r.Store.URL(), len(lost), lost[0].Files[0], lost[0].Archive)}
}

// CheckInStep is CheckOwner, and also refuses an archive whose segments of one rule, or of all if
// rule is "", are not those that the ledger has.
func (r *Reader) CheckInStep(ctx context.Context, rule string) error {
	if err := r.CheckOwner(ctx); err != nil {
		return err
	}
	own, err := r.standingUnlessTakingOver(ctx)
	if err != nil {
		return err
	}
	c, err := r.Compare(ctx, rule)
	if err != nil {
		return err
	}
	// A failover can lose a segment's record and yet leave the generation as the marker has it.
	for _, key := range c.unknown {
		m, err := format.ReadManifest(ctx, r.Store, key)
		switch {
		case storage.IsAbsent(err):
		case err != nil:
			return err
		case !m.Sealed || m.Database == own.Database || c.known[format.ManifestKey(m.Rule, m.Replaces)]:
			return r.refuseBehind()
		}
	}
	return r.refuseLostSegments(c)
}

// standingUnlessTakingOver refuses while a take-over is open. That compares archived rows with live ones, so none may go meanwhile.
func (r *Reader) standingUnlessTakingOver(ctx context.Context) (ledger.Standing, error) {
	own, err := r.book.Standing(ctx)
	if err == nil && slices.Contains(own.TakingOver, r.Store.URL()) {
		err = notOwner{error: fmt.Errorf("the take-over of the archive at %s has not ended: run ebb archive reindex --take-over again", r.Store.URL())}
	}
	return own, err
}
