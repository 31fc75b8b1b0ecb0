package erase

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/reads"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/postgres"
)

// This file finds the people's rows under every entry before any is changed, and keeps sight of them while they are.

// maxChosen bounds the waiting rows that one place remembers, since their keys travel with each transaction.
const maxChosen = 50_000

// narrow leaves the spent IDs out of the work on the live tables, but for the rows that were waiting by then.
func (s *subject) narrow() {
	for _, at := range s.places {
		at.unspent, at.chosen.values = nil, s.notes.Chosen[at.name]
		if spent := s.notes.spentIn(at, endOfTime); spent.Count() > 0 {
			at.unspent = at.only(s.everyone().Without(spent)).renamed("unspent")
		}
	}
}

// hasNewRows reports whether rows have come since another request, with these notes, spent their IDs.
func (s *subject) hasNewRows(ctx context.Context, other *notes) (found bool, err error) {
	err = s.read(ctx, func(tx pgx.Tx, _ []ledger.HoldCondition) error {
		for _, st := range s.working() {
			at := st.place
			spent, chosen := at.only(other.spentIn(at, endOfTime)).renamed("spent"), at.chosen.with(other.Chosen[at.name])
			if found || !st.isEntry() || len(spent.values) == 0 {
				continue
			}
			where := cond.And(st.plan.Candidates(plan.Scope{}), spent.where())
			err := supply(ctx, tx, spent)
			if err == nil && len(chosen.values) > 0 {
				where, err = cond.And(where, cond.Not(chosen.where())), supply(ctx, tx, chosen)
			}
			if err == nil {
				found, err = exists(ctx, tx, at.table, where)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return found, err
}

func exists(ctx context.Context, tx pgx.Tx, table *catalog.Table, where string) (found bool, err error) {
	err = tx.QueryRow(ctx, fmt.Sprintf("SELECT EXISTS (SELECT FROM %s WHERE %s)", resolve.Aliased(table), where)).Scan(&found)
	return found, err
}

// isExposed reports whether the erasure's own changes can take a row from under an entry that still needs it.
func (s *subject) isExposed(at *place) bool {
	return at.hidden.table != nil && slices.ContainsFunc(s.working(), func(st *step) bool {
		if st.place == at && st.isEntry() && (at.deletes() || at.children == nil) {
			return false
		}
		writes := slices.ContainsFunc(st.plan.Writes, func(w plan.Write) bool { return w.Effect == plan.Changes && w.Alters(at.table, at.reads) })
		derives := st.table.Overlaps(at.table.OID) && reads.Share(st.place.derived, at.reads) != ""
		return writes || derives || st.place.triggers.Names(at.table)
	})
}

// choose notes, in one snapshot, all that could not be found out after the first change.
func (a *eraser) choose(ctx context.Context) error {
	var keys parentKeys
	err := a.read(ctx, func(tx pgx.Tx, holds []ledger.HoldCondition) (err error) {
		keys = parentKeys{}
		for _, st := range a.stepsThat((*step).isEntry) {
			found, err := st.place.peopleIn(ctx, tx, st.source.Where.SQL)
			if err != nil {
				return err
			}
			a.live.matched = a.live.matched.With(found)
			if st.settled = found.Count()+int64(len(st.place.hidden.values)) == 0; st.settled {
				continue
			}
			if err := a.chooseIn(ctx, tx, st, holds, keys); err != nil {
				return err
			}
		}
		// The keys of the parents that stay are known only now.
		if err := supply(ctx, tx, a.lookups()...); err != nil {
			return err
		}
		return a.findObjects(ctx, tx, keys)
	})
	if err != nil {
		return err
	}
	return a.remember(ctx, keys)
}

func (a *eraser) chooseIn(ctx context.Context, tx pgx.Tx, st *step, holds []ledger.HoldCondition, keys parentKeys) (err error) {
	at := st.place
	if a.isExposed(at) {
		if a.notes.Exposed[at.name], err = selectKeys(ctx, tx, at.table, at.hidden.columns, st.source.Where.SQL, ""); err != nil {
			return err
		}
	}
	for _, l := range at.children {
		if !l.parentStays {
			continue
		}
		if len(a.notes.Exposed[at.name]) > 0 {
			keys[redactedKeys+at.name] = a.notes.Exposed[at.name]
		}
		parents, err := a.unsharedParents(ctx, tx, l)
		if err != nil {
			return err
		}
		if l.live.values, err = selectKeys(ctx, tx, at.table, l.parentColumns, parents, ""); err != nil {
			return err
		}
		unheld, err := selectKeys(ctx, tx, at.table, l.parentColumns, cond.And(parents, cond.Not(at.heldBy(holds))), "")
		if err != nil {
			return err
		}
		keys[l.keyName()] = append(keys[l.keyName()], unheld...)
	}
	if a.dryRun && !a.readsMarks {
		return nil
	}
	return a.markRows(ctx, tx, st, false, func(row markedRow) { keys[marks] = append(keys[marks], row.marks()...) })
}

// heldBy is true for a place's row that is itself under one of the holds.
func (at *place) heldBy(holds []ledger.HoldCondition) string {
	conditions := []string{"false"}
	for _, hold := range holds {
		switch {
		case hold.Table != 0 && !at.table.Overlaps(hold.Table):
		case hold.Table == 0 || hold.Broken != "":
			return "true"
		default:
			conditions = append(conditions, cond.About(postgres.Ident(at.table.Name), at.table, hold.Table, hold.Alias, hold.Where))
		}
	}
	return "(" + cond.AnyOf(conditions) + ")"
}

// heldPeople returns those whose own row is under a hold.
func (a *eraser) heldPeople(ctx context.Context) (held format.RowSet, err error) {
	err = a.read(ctx, func(tx pgx.Tx, holds []ledger.HoldCondition) error {
		for _, at := range a.places {
			if !at.isAccount || len(holds) == 0 {
				continue
			}
			people, err := at.peopleIn(ctx, tx, cond.And(at.matches(&at.lookup), at.heldBy(holds)))
			if err != nil {
				return err
			}
			held = held.With(people)
		}
		return nil
	})
	return held, err
}

// findHidden has each entry take back the chosen rows that it no longer matches. It plans anew if that changes a step.
func (a *eraser) findHidden(ctx context.Context) error {
	if len(a.notes.Exposed) > 0 {
		err := a.read(ctx, func(tx pgx.Tx, _ []ledger.HoldCondition) (err error) {
			for _, at := range a.places {
				exposed := at.hidden.with(a.notes.Exposed[at.name]).renamed("exposed")
				if len(exposed.values) == 0 || exposed.table == nil {
					continue
				}
				if err := supply(ctx, tx, exposed); err != nil {
					return err
				}
				at.hidden.values, err = selectKeys(ctx, tx, at.table, exposed.columns, exposed.where()+" AND ("+at.matches(&at.lookup)+") IS NOT TRUE", "")
				if err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return a.planSteps(ctx)
}

// spendIDs follows a whole crossing. An ID stays the person's while their own row waits, or, where no table has such a row, while any does.
func (a *eraser) spendIDs(ctx context.Context, waiting []*step) error {
	hasAccounts := slices.ContainsFunc(a.places, func(at *place) bool { return at.isAccount })
	var staying format.RowSet
	var unkeyed []string
	chosen, keys := parentKeys{}, parentKeys{}
	var lastEnded string
	err := a.read(ctx, func(tx pgx.Tx, _ []ledger.HoldCondition) error {
		if err := tx.QueryRow(ctx, `SELECT (pg_snapshot_xmax(pg_current_snapshot())::text::numeric - 1)::text`).Scan(&lastEnded); err != nil {
			return err
		}
		for _, st := range a.stepsThat((*step).isEntry) {
			at, where := st.place, st.place.theirs()
			switch {
			case len(waiting) == 0 || a.untouched(st):
				continue
			case at.deletes() || slices.ContainsFunc(waiting, func(other *step) bool { return other.place == at && !other.isEntry() }):
			case st.redacts():
				where = st.plan.Candidates(plan.Scope{})
			default:
				continue
			}
			people, err := at.peopleIn(ctx, tx, where)
			if err != nil {
				return err
			}
			if at.isAccount || !hasAccounts {
				staying = staying.With(people)
			}
			var rows [][]string
			if at.chosen.table != nil && people.Count() > 0 {
				if rows, err = selectKeys(ctx, tx, at.table, at.chosen.columns, where, fmt.Sprint("LIMIT ", maxChosen+1)); err != nil {
					return err
				}
			}
			switch {
			case people.Count() == 0:
			case rows == nil || len(rows) > maxChosen:
				unkeyed = append(unkeyed, at.name)
			case !at.isAccount && hasAccounts:
				keys[waitingKeys+at.name] = rows
				fallthrough
			default:
				chosen[at.name] = rows
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	n := a.notes
	if n.Spent == nil {
		n.SpentIn = lastEnded
	}
	n.spend(a.everyone().Without(staying), a.entry.CrossedAt)
	n.Chosen, n.Unkeyed, n.Exposed = chosen, unkeyed, parentKeys{}
	for _, st := range a.stepsThat((*step).isEntry) {
		at := st.place
		if !n.hasCrossed(at) && !a.untouched(st) {
			n.Crossed[at.name] = a.entry.CrossedAt
		}
		if len(waiting) > 0 && len(at.hidden.values) > 0 {
			n.Exposed[at.name] = at.hidden.values
		}
	}
	return a.remember(ctx, keys)
}

// remember stores the notes, and those of some keys that are new.
func (a *eraser) remember(ctx context.Context, keys parentKeys) error {
	if keys = a.ring.add(keys); a.dryRun {
		return nil
	}
	judgement := a.notes.judgement()
	more := ledger.ErasureProgress{Matched: a.live.matched, Notes: encrypt(a.key, a.entry.ErasureRecord, a.notes), Rejudges: judgement != a.notes.stored}
	if len(keys) > 0 {
		more.ParentKeys = encrypt(a.key, a.entry.ErasureRecord, keys)
	}
	if err := a.book.ErasureBook.RecordErasure(ctx, a.entry, more); err != nil {
		return err
	}
	if a.notes.stored = judgement; keys[marks] == nil || a.archive == nil {
		return nil
	}
	// The marks must outlast this database too.
	now, err := a.book.ErasureBook.Erasure(ctx, a.entry.Token)
	if err != nil {
		return err
	}
	return a.keeper.Writer.ListErasure(ctx, now.ErasureRecord)
}
