package erase

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/reads"
)

// findReissued looks for new accounts under spent IDs. Where waiting rows are not remembered one by one, those
// cannot be told from the new account's, so all are left to a decision.
func (a *eraser) findReissued(ctx context.Context) error {
	n := a.notes
	listedLater := slices.DeleteFunc(slices.Clone(a.places), func(at *place) bool { return n.again || n.Spent == nil || n.hasCrossed(at) })
	if len(n.Unkeyed)+len(n.Reissued)+len(listedLater) == 0 {
		return nil
	}
	return a.read(ctx, func(tx pgx.Tx, _ []ledger.HoldCondition) error {
		accounts, err := a.peopleWithAccounts(ctx, tx)
		if err != nil {
			return err
		}
		accounts = accounts.Within(n.spentBefore(endOfTime))
		for i := 0; accounts.Count() > 0 && i < len(listedLater); i++ {
			if err := a.partByAge(ctx, tx, listedLater[i], accounts); err != nil {
				return err
			}
		}
		for _, at := range a.places {
			if slices.Contains(n.Unkeyed, at.name) && accounts.Count() > 0 {
				n.Reissued[at.name] = n.Reissued[at.name].With(accounts)
			}
			if n.Reissued[at.name] == nil {
				continue
			}
			people, err := a.peopleBeyondChosen(ctx, tx, at, at.matches(&at.lookup))
			if err != nil {
				return err
			}
			for person := range people.Within(n.Reissued[at.name]).All() {
				if a.live.undecided.Add(person); !slices.Contains(a.entry.Dismissed, person+1) {
					a.live.wait("an erased ID has a new account, whose rows in %s cannot be told from those that waited: remove the latter by hand before you dismiss it", at.table)
				}
			}
		}
		return nil
	})
}

// partByAge is for a place that was listed only after some IDs had passed to new accounts. Rows from before the spending are the people's, and the others may be anyone's.
func (a *eraser) partByAge(ctx context.Context, tx pgx.Tx, at *place, accounts format.RowSet) error {
	n, ids := a.notes, at.only(accounts).renamed("reissued")
	if err := supply(ctx, tx, ids); err != nil {
		return err
	}
	later := "true"
	if n.SpentIn != "" {
		later = writtenAfter(at.table, n.SpentIn)
	}
	doubted, err := a.peopleBeyondChosen(ctx, tx, at, cond.And(at.matches(ids), later))
	if n.Overtaken[at.name] = accounts; err != nil || doubted.Count() == 0 {
		return err
	}
	n.Reissued[at.name] = n.Reissued[at.name].With(doubted)
	if at.chosen.table == nil {
		return nil
	}
	keys, err := selectKeys(ctx, tx, at.table, at.chosen.columns, cond.And(at.matches(ids), cond.Not(later)), fmt.Sprint("LIMIT ", maxChosen))
	n.Chosen[at.name] = newKeyring().add(parentKeys{"": slices.Concat(n.Chosen[at.name], keys)})[""]
	return err
}

// peopleBeyondChosen returns those who have rows that meet a condition, other than the rows that are known to wait.
func (s *subject) peopleBeyondChosen(ctx context.Context, tx pgx.Tx, at *place, where string) (format.RowSet, error) {
	if chosen := at.chosen.with(s.notes.Chosen[at.name]).renamed("known"); len(chosen.values) > 0 && chosen.table != nil {
		if err := supply(ctx, tx, chosen); err != nil {
			return nil, err
		}
		where = cond.And(where, cond.Not(chosen.where()))
	}
	return at.peopleIn(ctx, tx, where)
}

// peopleWithAccounts returns those whose ID has an own row of a kind that does not outlast an erasure.
func (s *subject) peopleWithAccounts(ctx context.Context, tx pgx.Tx) (found format.RowSet, _ error) {
	for _, at := range s.places {
		if at.isAccount && (s.notes.again || s.notes.hasCrossed(at)) && (at.deletes() || reads.Share(at.setColumns(), at.reads) != "") {
			people, err := at.peopleIn(ctx, tx, at.matches(&at.lookup))
			if err != nil {
				return nil, err
			}
			found = found.With(people)
		}
	}
	return found, nil
}
