package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// dropJIT turns compiling off for the statements outside ebb's transactions too. One that the planner overrates
// would cost a tenth of a second and 70 MB. A pooler would hand the setting on, so there it stays as it is.
func dropJIT(config *pgxpool.Config) {
	earlier := config.AfterConnect
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		owns, err := ownsSession(ctx, conn)
		if err == nil && owns {
			_, err = conn.Exec(ctx, `SET jit = off`)
		}
		if err != nil || earlier == nil {
			return err
		}
		return earlier(ctx, conn)
	}
}
