package upkeep

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/policy"
)

// Holds are the users' holds of one moment, as they bear on archived rows. The zero value has none.
type Holds struct {
	reader *search.Reader
	pool   *pgxpool.Pool
	policy *policy.Policy
	all    []hold
}

// ReadHolds reads the holds that are in force at a moment, or now if that is zero.
func ReadHolds(ctx context.Context, reader *search.Reader, pool *pgxpool.Pool, p *policy.Policy, at time.Time) (holds Holds, err error) {
	if at.IsZero() {
		if err := pool.QueryRow(ctx, `SELECT now()`).Scan(&at); err != nil {
			return holds, err
		}
	}
	holds = Holds{reader: reader, pool: pool, policy: p}
	holds.all, err = holds.inForce(ctx, at)
	return holds, err
}

// Held is the rows of a segment that one hold keeps.
type Held struct {
	Hold string
	// Doubt says why the hold cannot be evaluated on a table, all of whose rows it then keeps.
	Doubt string
	// Rows has a set for each table.
	Rows []format.RowSet
}

// IDs lists the holds as the ledger numbers them.
func (hs Holds) IDs() (ids []int64) {
	for _, each := range hs.all {
		ids = append(ids, each.ID)
	}
	return ids
}

// In lists the holds that keep rows of a segment.
func (hs Holds) In(ctx context.Context, m *format.Manifest) (found []Held, err error) {
	for _, each := range hs.all {
		held, count := Held{Hold: each.Name}, int64(0)
		for _, table := range m.Tables {
			rows, err := hs.heldRows(ctx, each, m, table)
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
