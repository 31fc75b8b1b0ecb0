package upkeep

import (
	"context"
	"errors"
	"time"

	"github.com/ebb/ebb/internal/archive/format"
)

// Holds are the users' holds of one moment, as they bear on archived rows.
type Holds struct {
	keeper *Keeper
	all    []hold
}

// Held is the rows of a segment that one hold keeps.
type Held struct {
	Hold string
	// Doubt says why the hold cannot be evaluated on a table, all of whose rows it then keeps.
	Doubt string
	// Rows has a set for each table.
	Rows []format.RowSet
}

// Holds reads the holds that are in force.
func (r *Keeper) Holds(ctx context.Context) (Holds, error) {
	var now time.Time
	if err := r.pool.QueryRow(ctx, `SELECT now()`).Scan(&now); err != nil {
		return Holds{}, err
	}
	all, err := r.readHolds(ctx, now)
	return Holds{r, all}, err
}

// IDs lists the holds as the ledger numbers them.
func (h Holds) IDs() (ids []int64) {
	for _, each := range h.all {
		ids = append(ids, each.ID)
	}
	return ids
}

// In lists the holds that keep rows of a segment.
func (h Holds) In(ctx context.Context, m *format.Manifest) (found []Held, err error) {
	for _, each := range h.all {
		held, count := Held{Hold: each.Name}, int64(0)
		for _, table := range m.Tables {
			rows, err := h.keeper.heldRows(ctx, each, m, table)
			if why, doubted := errors.AsType[doubt](err); doubted {
				held.Doubt, rows = string(why), format.AllRows(table.Rows)
			} else if err != nil {
				return nil, err
			}
			held.Rows, count = append(held.Rows, rows), count+rows.Count()
		}
		if count > 0 {
			found = append(found, held)
		}
	}
	return found, nil
}
