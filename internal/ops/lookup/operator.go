package lookup

import (
	"context"
	"fmt"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/postgres"
)

// Select is for an operator, who may read the files anyway. It leaves out the same people as Find, and counts their units.
// It needs no ledger, and no key for tables in which nobody waits to be erased.
func (s Source) Select(ctx context.Context, reader *search.Reader, q search.Query) (selection *search.Selection, withheld int64, err error) {
	for range attempts {
		if selection, withheld, err = s.trySelect(ctx, reader, q); !isOvertaken(err) {
			break
		}
	}
	return selection, withheld, err
}

func (s Source) trySelect(ctx context.Context, reader *search.Reader, q search.Query) (*search.Selection, int64, error) {
	screen, err := erase.NewScreen(ctx, s.Pool, s.Policy, reader)
	if err != nil {
		return nil, 0, fmt.Errorf(waitersUnknown, ErrWithheld, err)
	}
	selection, err := reader.Select(ctx, q)
	if err != nil || !screen.MayHide(ctx, selection) {
		return selection, 0, err
	}
	chosen := selection.Units()
	screen.SkipDamaged = q.SkipDamaged
	if err := screen.Apply(ctx, selection, s.Key); err != nil {
		return nil, 0, fmt.Errorf(rowsUnknown, ErrWithheld, postgres.Discreet(err))
	}
	return selection, chosen - selection.Units(), nil
}
