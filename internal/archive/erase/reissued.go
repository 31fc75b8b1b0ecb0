package erase

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/reads"
)

// findReissued looks for new accounts under spent IDs. Where waiting rows are not remembered one by one, those
// cannot be told from the new account's, so all are left to a decision.
func (a *eraser) findReissued(ctx context.Context) error {
	n := a.notes
	if len(n.Unkeyed)+len(n.Reissued) == 0 {
		return nil
	}
	return a.read(ctx, func(tx pgx.Tx, _ []ledger.HoldCondition) error {
		accounts, err := a.peopleWithAccounts(ctx, tx)
		if err != nil {
			return err
		}
		accounts = accounts.Within(n.spentBefore(endOfTime))
		for _, at := range a.places {
			if slices.Contains(n.Unkeyed, at.name) && accounts.Count() > 0 {
				n.Reissued[at.name] = n.Reissued[at.name].With(accounts)
			}
			if n.Reissued[at.name] == nil {
				continue
			}
			people, err := at.peopleIn(ctx, tx, at.matches(&at.lookup))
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

// peopleWithAccounts returns those whose ID has an own row of a kind that does not outlast an erasure.
func (s *subject) peopleWithAccounts(ctx context.Context, tx pgx.Tx) (found format.RowSet, _ error) {
	for _, at := range s.places {
		if at.isAccount && (at.deletes() || reads.Share(at.setColumns(), at.reads) != "") {
			people, err := at.peopleIn(ctx, tx, at.matches(&at.lookup))
			if err != nil {
				return nil, err
			}
			found = found.With(people)
		}
	}
	return found, nil
}
