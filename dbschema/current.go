package dbschema

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"
)

// NotMigrated is a store whose tables are missing or older than this build.
type NotMigrated struct {
	Store string
	// Version is 0 if the store was never installed.
	Version int64
}

func (n NotMigrated) Error() string {
	if n.Version == 0 {
		return fmt.Sprintf("the %s store is not installed: run ebb migrate --store %[1]s", n.Store)
	}
	return fmt.Sprintf("the %s store is still at version %d, of an earlier release: run ebb migrate --store %[1]s", n.Store, n.Version)
}

// RequireCurrent returns NotMigrated unless the store is at this build's version. It changes nothing.
func (s Set) RequireCurrent(ctx context.Context, pool *pgxpool.Pool) error {
	version, err := s.Version(ctx, pool)
	if err == nil && version < s.Latest() {
		return NotMigrated{Store: s.name, Version: version}
	}
	return err
}

// Upgrade is Migrate for a set that an earlier release installed. It installs none that is missing.
func (s Set) Upgrade(ctx context.Context, pool *pgxpool.Pool) error {
	if version, err := s.Version(ctx, pool); err != nil || version == 0 || version == s.Latest() {
		return err
	}
	return s.Migrate(ctx, pool)
}

// MigrateCommand is the command that installs or upgrades the set.
func (s Set) MigrateCommand() string {
	if s == Ledger {
		return "ebb migrate"
	}
	return "ebb migrate --store " + s.name
}
