package purge

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/point"
	"github.com/ebb/ebb/internal/postgres"
)

// maxWindow is the most blocks that one cut of a sweep reads: 64 MB.
const maxWindow = 8192

// Window is how far one cut of a sweep reads. It follows the batch's size, so a costly where shrinks it too.
func Window(units int) point.Point { return point.BlockStart(int64(min(units, maxWindow))) }

// Cursor is a lane's place in its stretch. It only moves forward, so no batch reads what an earlier one left.
type Cursor struct {
	ledger.Stretch
	// density is how many rows a sweep's last batch removed from each block, or 0.
	density float64
}

var errSlowRange = errors.New("the index has too many rows that the rule does not own")

// NeedsSweep reports whether err means that a range cannot cut its next slice to size.
func NeedsSweep(err error) bool {
	return errors.Is(err, plan.ErrAgesTie) || errors.Is(err, errSlowRange)
}

// NextCursor returns a cursor on the lane's next stretch, or nil when none is left.
func (w *Worker) NextCursor(ctx context.Context) (*Cursor, error) {
	if err := w.recoverDrops(ctx); err != nil {
		return nil, err
	}
	for {
		stretch, err := w.Lane.NextStretch(ctx)
		if stretch == nil || err != nil {
			return nil, err
		}
		cursor := &Cursor{Stretch: *stretch}
		leaf := w.Rule.Table().Member(stretch.Leaf)
		if leaf == nil {
			// Dropped, detached or replaced since the pass began. The next pass finds what stands there now.
			cursor.Done = true
			if err := w.Save(ctx, cursor, ledger.Counts{Missed: true}); err != nil {
				return nil, err
			}
			continue
		}
		if cursor.Stop == int64(point.Last) {
			if err := w.stopAtLastBlock(ctx, cursor, leaf.Relation); err != nil {
				return nil, err
			}
		}
		if !cursor.AtEnd() || cursor.Drops() {
			return cursor, nil
		}
		// The leaf has no blocks, or a VACUUM has cut it short of the cursor.
		cursor.Done = true
		if err := w.Save(ctx, cursor, ledger.Counts{}); err != nil {
			return nil, err
		}
		if err := w.Lane.ReportMore(ctx); err != nil {
			return nil, err
		}
	}
}

// stopAtLastBlock lets a sweep's last stretch take in the blocks that were added while it waited its turn.
func (w *Worker) stopAtLastBlock(ctx context.Context, cursor *Cursor, leaf catalog.Relation) error {
	return w.RetryOnLockTimeout(ctx, func() error {
		return postgres.Read(ctx, w.Pool, BatchTimeout, func(tx pgx.Tx) error {
			blocks, err := plan.Blocks(ctx, tx, leaf)
			cursor.Stop = int64(point.BlockStart(blocks))
			return err
		})
	})
}

// Save stores a cursor that moved although no row went.
func (w *Worker) Save(ctx context.Context, cursor *Cursor, counts ledger.Counts) error {
	return w.Lane.Commit(ctx, counts, func(tx pgx.Tx) error { return w.Lane.SaveStretch(ctx, tx, cursor.Stretch) })
}

// GoOnAsSweep turns the rest of a range into a sweep of the same ages. The lane must take it again.
func (w *Worker) GoOnAsSweep(ctx context.Context, cursor *Cursor) error {
	cursor.Ages = []int64{cursor.Cursor, cursor.Stop}
	cursor.Technique, cursor.Cursor, cursor.Stop = string(plan.Sweep), 0, int64(point.Last)
	return w.Save(ctx, cursor, ledger.Counts{})
}

// Drops reports whether the stretch is a partition that goes whole. Only the drop ends it.
func (c Cursor) Drops() bool { return c.Technique == string(plan.Drop) }

// AtEnd reports whether the cursor has crossed its stretch.
func (c Cursor) AtEnd() bool { return c.Cursor >= c.Stop }

// Cut is one slice of a stretch.
type Cut struct {
	Scope plan.Scope
	// Candidates is how many the slice had when it was cut: exactly in a sweep, and at most in a range.
	Candidates int64
	// After is the cursor once the slice is dealt with.
	After Cursor
	// estimated means that nobody counted: Candidates is what the batch before leads one to expect.
	estimated bool
}

// Next cuts the slice that starts at the cursor, with at most this many candidates and short of stopAt.
func (c Cursor) Next(ctx context.Context, tx pgx.Tx, rule *plan.Rule, units int, stopAt int64) (Cut, error) {
	rest := c.rest(rule, units, stopAt)
	slice, candidates, err := rule.Router().Cut(ctx, tx, rest, units)
	if rest.Technique == plan.Range && ctx.Err() == nil && postgres.IsStatementTimeout(err) {
		return Cut{}, errSlowRange
	}
	if err != nil {
		return Cut{}, err
	}
	if int64(slice.To) <= c.Cursor {
		return Cut{}, ledger.ErrNoProgress
	}
	return c.cut(rule, slice, candidates), nil
}

// rest is the most that one cut may cover.
func (c Cursor) rest(rule *plan.Rule, units int, stopAt int64) plan.Slice {
	rest := plan.Slice{
		Leaf: rule.Table().Member(c.Leaf).Relation, Technique: plan.Technique(c.Technique),
		From: point.Point(c.Cursor), To: point.Point(min(c.Stop, stopAt)),
	}
	if rest.Technique != plan.Range {
		rest.To = min(rest.To, rest.From+Window(units))
		if c.Ages != nil {
			rest.Ages = &[2]point.Point{point.Point(c.Ages[0]), point.Point(c.Ages[1])}
		}
	}
	return rest
}

func (c Cursor) cut(rule *plan.Rule, slice plan.Slice, candidates int64) Cut {
	c.Cursor = int64(slice.To)
	c.Done = c.AtEnd() && !c.Drops()
	return Cut{Scope: rule.InSlice(slice), Candidates: candidates, After: c}
}

const (
	// denseRows is the fewest removed rows in a block from which a sweep estimates its next cut. A block
	// has room for 291, so this bounds how many too many a wrong estimate can take and roll back.
	denseRows = 32
	// estimatedBlocks is the shortest slice whose density says something of the next one's.
	estimatedBlocks = 16
	// estimateMargin leaves room for the next blocks to be a little fuller.
	estimateMargin = 0.97
)

// observe notes how many rows went between an earlier place and the cursor.
func (c *Cursor) observe(from, removed int64) {
	blocks := float64(c.Cursor-from) / float64(point.BlockStart(1))
	if c.Technique == string(plan.Sweep) && blocks >= estimatedBlocks {
		c.density = float64(removed) / blocks
	}
}

// estimate cuts a sweep's next slice without reading it, which would cost a quarter as much as removing it.
func (c Cursor) estimate(rule *plan.Rule, units int, density float64) Cut {
	slice := c.rest(rule, units, c.Stop)
	slice.To = min(slice.To, slice.From+point.BlockStart(max(1, int64(estimateMargin*float64(units)/density))))
	cut := c.cut(rule, slice, int64(units))
	cut.estimated = true
	return cut
}
