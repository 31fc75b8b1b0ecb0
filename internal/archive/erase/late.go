package erase

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/postgres"
)

// With no worker, a request is taken up hours after it was made. Its ID may be a stranger's by then.

// markWithin leaves time for a nightly run. Whoever has an ID later than this after its request is not taken for the person unasked.
const markWithin = 48 * time.Hour

// mayHaveChangedHands says of each of the requests that s was bound for whether its ID's rows may have come after it.
func (s *subject) mayHaveChangedHands(ctx context.Context, tx pgx.Tx, group []ledger.Request, now time.Time) ([]bool, error) {
	doubted, first := make([]bool, len(group)), 0
	for i, each := range group {
		switch late := now.Sub(each.RequestedAt); {
		case each.RequestedAt.IsZero() || late <= freshFor:
		case late > markWithin || each.RequestedIn == "":
			doubted[i] = true
		default:
			var err error
			if doubted[i], err = s.writtenSince(ctx, tx, first, each.RequestedIn); err != nil {
				return nil, err
			}
		}
		first += each.People
	}
	return doubted, nil
}

// writtenSince reports whether a later transaction than some wrote a person's own row or, if they have none, all their rows.
func (s *subject) writtenSince(ctx context.Context, tx pgx.Tx, person int, transaction string) (bool, error) {
	var own, others []bool
	var only format.RowSet
	only.Add(person)
	for _, at := range s.places {
		ids := at.only(only).renamed("late")
		if err := supply(ctx, tx, ids); err != nil {
			return false, err
		}
		rows, _ := tx.Query(ctx, fmt.Sprintf("SELECT DISTINCT %s FROM %s WHERE %s", writtenAfter(at.table, transaction), resolve.Aliased(at.table), at.matches(ids)))
		later, err := pgx.CollectRows(rows, pgx.RowTo[bool])
		switch {
		case err != nil:
			return false, err
		case at.isAccount:
			own = append(own, later...)
		default:
			others = append(others, later...)
		}
	}
	if own != nil {
		return slices.Contains(own, true), nil
	}
	return others != nil && !slices.Contains(others, false), nil
}

// writtenAfter is true for a row that a later transaction has written. An age below zero is that of a row which was frozen long ago.
// A transaction that is still to come belongs to another cluster, from which a dump has brought the ledger.
func writtenAfter(table *catalog.Table, transaction string) string {
	return fmt.Sprintf("(age(%s.xmin) BETWEEN 0 AND age(%s::xid8::xid) - 1 OR %[2]s::xid8 > pg_snapshot_xmax(pg_current_snapshot()))",
		postgres.Ident(table.Name), postgres.Literal(transaction))
}
