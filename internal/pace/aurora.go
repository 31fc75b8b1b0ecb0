package pace

import (
	"context"
	"fmt"

	"github.com/ebb/ebb/internal/postgres"
)

// refuseAurora fails a limit that Aurora could not enforce. Its readers share the writer's storage
// and are not in pg_stat_replication, and its functions for WAL positions may not work.
func refuseAurora(ctx context.Context, db postgres.Querier, limit string) error {
	var aurora bool
	err := db.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM pg_proc WHERE proname IN ('aurora_version', 'aurora_replica_status'))`).Scan(&aurora)
	if aurora {
		return fmt.Errorf("%s is set, but Amazon Aurora does not show what it needs: limit the rule with rows_per_second instead", limit)
	}
	return err
}
