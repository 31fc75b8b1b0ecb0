package restore

import (
	"context"
	"fmt"
	"slices"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/postgres"
)

// leaveOutErased takes out of the picks each unit with a row that an unfinished erasure has yet to remove or change.
// A new erasure, and all that one learns, shuts this attempt out, so the next one sees it.
func (r *restorer) leaveOutErased(ctx context.Context, picks []*search.Pick, outcome *ledger.RestoreOutcome) ([]*search.Pick, error) {
	filter, err := erase.NewFilter(ctx, r.pool, r.policy)
	if err != nil || filter == nil {
		return picks, err
	}
	if _, err := filter.FindParents(ctx, picks); err != nil {
		return nil, fmt.Errorf("an erasure is not finished, so a restore must know its people's rows: %w", postgres.Discreet(err))
	}
	var left int64
	for _, pick := range picks {
		left += pick.Roots.Count()
		if err := r.filterPick(ctx, filter, pick); err != nil {
			return nil, err
		}
		left -= pick.Roots.Count()
	}
	if left > 0 {
		outcome.Chosen -= left
		outcome.Add(leftOutNote("units that stay out until the erasure of their people is finished: %d", left))
	}
	return slices.DeleteFunc(picks, func(pick *search.Pick) bool { return pick.Roots.Count() == 0 }), nil
}

func (r *restorer) filterPick(ctx context.Context, filter *erase.Filter, pick *search.Pick) error {
	forbidden, err := filter.Forbidden(ctx, pick.Segment)
	if err != nil || forbidden == nil {
		return err
	}
	contents, err := r.reader.Load(ctx, pick)
	if err != nil {
		return err
	}
	defer contents.Close()
	groups, err := contents.Groups(ctx)
	var out format.RowSet
	for _, group := range groups {
		if slices.ContainsFunc(group.Rows, func(place search.Place) bool { return forbidden[place.Slot].Has(place.Row) }) {
			for _, root := range group.Roots {
				out.Add(root)
			}
		}
	}
	pick.Roots = pick.Roots.Without(out)
	return err
}
