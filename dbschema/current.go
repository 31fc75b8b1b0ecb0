package dbschema

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"
)

// NotMigrated is a store whose tables are missing or older than this build.
type NotMigrated struct{ Store string }

func (n NotMigrated) Error() string {
	return fmt.Sprintf("the %s store's tables are missing or out of date: run ebb migrate --store %[1]s", n.Store)
}

// RequireCurrent returns NotMigrated unless the store is at this build's version.
func (s Set) RequireCurrent(ctx context.Context, pool *pgxpool.Pool) error {
	version, err := s.Version(ctx, pool)
	if err == nil && version < s.Latest() {
		return NotMigrated{Store: s.name}
	}
	return err
}
