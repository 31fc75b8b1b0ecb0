package ledger

import (
	"context"
	"time"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// maxClockGap is far more than clocks drift, and less than any mistake with a time zone.
const maxClockGap = 5 * time.Minute

// CheckClock returns a *policy.Error if the database's clock, from which every cutoff counts, is far from this machine's.
func CheckClock(ctx context.Context, db postgres.Querier) error {
	var theirs time.Time
	asked := time.Now()
	if err := db.QueryRow(ctx, `SELECT now()`).Scan(&theirs); err != nil {
		return err
	}
	answered := time.Now()
	if theirs.After(asked.Add(-maxClockGap)) && theirs.Before(answered.Add(maxClockGap)) {
		return nil
	}
	return policy.Position{}.Errorf("the database's clock says %s and this machine's says %s, so young rows could look old: set the wrong clock right",
		theirs.UTC().Format(time.RFC3339), answered.UTC().Format(time.RFC3339))
}
