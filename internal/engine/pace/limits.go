package pace

import (
	"context"
	"time"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

const (
	// batchBytes bounds what one batch touches, and so the WAL that it can write.
	batchBytes = 64 << 20
	// burstsPerSecond spreads a limited rate over small batches, which the application notices less.
	burstsPerSecond = 10
)

// MaxRows is the most rows that a batch should aim for, where a row takes about rowBytes.
func MaxRows(limits policy.Pace, rowBytes int64) int {
	rowBytes = max(1, rowBytes)
	rows := min(int64(limits.BatchRows), batchBytes/rowBytes)
	if limits.RowsPerSecond > 0 {
		rows = min(rows, limits.RowsPerSecond/burstsPerSecond)
	}
	if limits.MaxWALPerSecond > 0 {
		rows = min(rows, limits.MaxWALPerSecond/burstsPerSecond/rowBytes)
	}
	return int(max(1, rows))
}

// Meter measures one batch against the rule's rate limits.
type Meter struct {
	limits   policy.Pace
	walStart int64
}

// StartMeter is called before the batch's first write.
func StartMeter(ctx context.Context, db postgres.Querier, limits policy.Pace) (meter Meter, err error) {
	meter.limits = limits
	if limits.MaxWALPerSecond == 0 {
		return meter, nil
	}
	if err := refuseAurora(ctx, db, "max_wal_per_second"); err != nil {
		return meter, err
	}
	meter.walStart, err = walPosition(ctx, db)
	return meter, err
}

// Cost is how long the batch should have taken, and the limit that says so.
//
// PostgreSQL does not tell a role how much WAL its own transaction wrote, so a batch pays for all
// that the server wrote meanwhile. That errs on the slow side, and still never stops the run.
func (m Meter) Cost(ctx context.Context, db postgres.Querier, rows int64) (cost time.Duration, limit string, err error) {
	charge := func(amount, perSecond int64, name string) {
		if price := time.Duration(float64(amount) / float64(perSecond) * float64(time.Second)); price > cost {
			cost, limit = price, "held back by "+name
		}
	}
	if m.limits.RowsPerSecond > 0 {
		charge(rows, m.limits.RowsPerSecond, "rows_per_second")
	}
	if m.limits.MaxWALPerSecond > 0 && rows > 0 {
		end, err := walPosition(ctx, db)
		if err != nil {
			return 0, "", err
		}
		charge(end-m.walStart, m.limits.MaxWALPerSecond, "max_wal_per_second")
	}
	return cost, limit, nil
}

func walPosition(ctx context.Context, db postgres.Querier) (position int64, err error) {
	err = db.QueryRow(ctx, `SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint`).Scan(&position)
	return position, err
}
