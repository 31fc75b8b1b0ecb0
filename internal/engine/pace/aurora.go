package pace

import (
	"context"
	"fmt"

	"github.com/ebb/ebb/internal/postgres"
)

// onAurora is the SQLSTATE that auroraSQL raises there.
const onAurora = "EB001"

// auroraSQL calls the function, because Aurora does not always list it in pg_proc.
const auroraSQL = `
DO $$ BEGIN
	PERFORM pg_catalog.aurora_version();
	RAISE SQLSTATE '` + onAurora + `';
EXCEPTION WHEN undefined_function THEN NULL;
END $$`

// refuseAurora fails a limit that Aurora could not enforce. Its readers share the writer's storage
// and are not in pg_stat_replication, and its functions for WAL positions may not work.
func refuseAurora(ctx context.Context, db postgres.Querier, limit string) error {
	_, err := db.Exec(ctx, auroraSQL)
	if postgres.Code(err) == onAurora {
		return fmt.Errorf("%s is set, but Amazon Aurora does not show what it needs: limit the rule with rows_per_second instead", limit)
	}
	return err
}
