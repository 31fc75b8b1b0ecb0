package erase

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/policy"
)

// countLeft tallies the live rows that are still there, and what each waits for. It returns the steps that have rows waiting.
// In a dry run it also counts those that would go.
func (a *eraser) countLeft(ctx context.Context) (waiting []*step, err error) {
	before := a.live
	err = a.read(ctx, func(tx pgx.Tx, holds []ledger.HoldCondition) (err error) {
		a.live, waiting = before, nil // the transaction may be tried again
		a.live.Tables, a.live.Waits = slices.Clone(before.Tables), slices.Clone(before.Waits)
		o, err := a.foresee(ctx, tx, holds)
		if err != nil {
			return err
		}
		for _, st := range slices.Concat(a.stepsThat((*step).retains), o.steps) {
			var deferred int64
			switch {
			case st.settled:
			case st.retains():
				deferred, err = a.countKept(ctx, tx, st)
			default:
				deferred, err = a.explain(ctx, tx, st, o, holds, waiting)
			}
			if err != nil {
				return err
			}
			if deferred > 0 {
				a.live.Table(st.table.Display).Live.Deferred += deferred
			}
			if deferred > 0 || st.link != nil && st.link.isShared {
				waiting = append(waiting, st)
			}
		}
		if err := a.nameSharedOrphans(ctx, tx); err != nil || !a.dryRun {
			return err
		}
		keys, err := o.keys(ctx, tx, a.links)
		a.ring.add(keys)
		return err
	})
	return waiting, err
}

func (a *eraser) countKept(ctx context.Context, tx pgx.Tx, st *step) (deferred int64, err error) {
	rows, err := plan.Count(ctx, tx, plan.Scope{From: resolve.Aliased(st.table)}, st.source.Where.SQL)
	switch {
	case rows == 0:
	case st.neededBy == nil:
		a.live.Table(st.table.Display).Live.Retained += rows
	default:
		a.live.wait("%s", st.neededBy.whyNeeded())
		return rows, err
	}
	return 0, err
}

func (a *eraser) explain(ctx context.Context, tx pgx.Tx, st *step, o *outlook, holds []ledger.HoldCondition, waiting []*step) (deferred int64, err error) {
	q := o.together[st]
	kept, due, err := q.CountKept(ctx, tx, q.Whole())
	if err == nil && kept.Held > 0 {
		err = a.nameHolds(ctx, tx, st, holds)
	}
	if err == nil && kept.Referenced > 0 {
		err = a.nameReferrers(ctx, tx, st, q, waiting)
	}
	if err != nil {
		return 0, err
	}
	if kept.Unless > 0 && slices.ContainsFunc(a.places, func(at *place) bool {
		return at.Erase == policy.EraseRetain && plan.OverlapsAny(q.Tables, at.table.OID)
	}) {
		a.live.wait("rows of %s have children that the subject retains: take those out of the children", st.table)
	}
	switch {
	case due == 0:
	case a.dryRun:
		rows, err := o.count(ctx, tx, st)
		for slot, count := range rows {
			a.live.Table(q.Tables[slot].Display).Live.Add(st.counted(count))
		}
		return kept.Total(), err
	case a.trouble != nil: // which is the reason
	case a.stalled:
		a.live.wait("rows of %s are in a ring of rows that refer to each other by keys which cannot be NULL: have one entry take the others as its children", st.table)
	default:
		a.live.wait("rows of %s were locked or changing at each try, or wait for rows that were", st.table)
	}
	return kept.Total() + due, nil //nolint:nilerr // the report tells of the trouble
}

func (a *eraser) nameReferrers(ctx context.Context, tx pgx.Tx, st *step, q *plan.Query, waiting []*step) error {
	for _, reference := range q.Referenced {
		keeps, err := exists(ctx, tx, st.table, cond.And(q.Candidates(plan.Scope{}, q.OwnGuards()...), reference.SQL))
		if err != nil {
			return err
		}
		remedy := ": remove them, or have the subject erase them"
		switch {
		case !keeps:
			continue
		case a.sharesChildren(st, reference):
			if err := a.nameShared(ctx, tx, st, reference); err != nil {
				return err
			}
			continue
		case slices.ContainsFunc(waiting, func(other *step) bool {
			return other.table.Overlaps(reference.From.OID) || other.plan != nil && plan.OverlapsAny(other.plan.Tables, reference.From.OID)
		}):
			remedy = " for now"
		case slices.ContainsFunc(a.steps, func(other *step) bool {
			return other.retains() && other.isEntry() && other.table.Overlaps(reference.From.OID)
		}):
			remedy = ": the subject retains them, so have it redact the rows that they refer to instead of deleting those"
		}
		a.live.wait("rows of %s refer to rows of %s and stay%s", reference.From, reference.To, remedy)
	}
	return nil
}

// sharesChildren reports whether what keeps a step's units is another parent of their children.
func (s *subject) sharesChildren(st *step, reference plan.Reference) bool {
	isChild := slices.ContainsFunc(st.plan.Joins(), func(node *plan.Node) bool {
		return node.Table.OID == reference.To.OID && node.Parent.Table.OID == reference.From.OID
	})
	return isChild && !slices.ContainsFunc(reference.To.Inbound, func(key catalog.ForeignKey) bool { return reference.From.Overlaps(key.From) })
}

func (a *eraser) nameHolds(ctx context.Context, tx pgx.Tx, st *step, holds []ledger.HoldCondition) error {
	for _, hold := range st.plan.BoundBy(holds) {
		held, err := st.plan.Under([]ledger.HoldCondition{hold}).CountHeld(ctx, tx, st.plan.Whole())
		if err != nil {
			return err
		}
		if held > 0 {
			a.live.wait("hold %s keeps rows of %s", hold.Name, st.table)
		}
	}
	return nil
}
