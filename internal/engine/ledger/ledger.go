package ledger

import (
	"context"
	"fmt"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/postgres"
)

// Ledger is the ledger of one database. Its own methods are about runs, and each of its parts is about one other thing.
type Ledger struct {
	database
	Inventory   Inventory
	HoldBook    HoldBook
	ErasureBook ErasureBook
	RestoreBook RestoreBook
	ReceiptBook ReceiptBook
}

type (
	// Inventory has the archive's segments, and the periods for which they are kept.
	Inventory struct{ database }
	// HoldBook has the holds, and the tables that they cover.
	HoldBook struct{ database }
	// ErasureBook has the requests to erase people.
	ErasureBook struct{ database }
	// RestoreBook has the restores and the undos.
	RestoreBook struct{ database }
	// ReceiptBook has the events that wait for a receipt, and the end of each archive's chain.
	ReceiptBook struct{ database }
)

type database struct{ pool *pgxpool.Pool }

// New returns the ledger in the pool's database, which dbschema must have set up.
func New(pool *pgxpool.Pool) *Ledger {
	db := database{pool}
	return &Ledger{db, Inventory{db}, HoldBook{db}, ErasureBook{db}, RestoreBook{db}, ReceiptBook{db}}
}

// Existing returns the ledger, or nil if the database has none. It changes nothing, so an older ledger is Outdated.
func Existing(ctx context.Context, pool *pgxpool.Pool) (*Ledger, error) {
	version, err := dbschema.Ledger.Version(ctx, pool)
	if err != nil || version == 0 {
		return nil, err
	}
	if version < dbschema.Ledger.Latest() {
		return nil, Outdated{Version: version}
	}
	return New(pool), nil
}

// IsClosed reports whether Existing has failed because the role may not read the ledger.
func IsClosed(err error) bool { return postgres.Code(err) == pgerrcode.InsufficientPrivilege }

// Upgraded is Existing for a caller that is about to write, and so upgrades an older ledger first.
func Upgraded(ctx context.Context, pool *pgxpool.Pool) (*Ledger, error) {
	if err := dbschema.Ledger.Upgrade(ctx, pool); err != nil {
		return nil, err
	}
	return Existing(ctx, pool)
}

// Outdated is a ledger of an earlier release.
type Outdated struct{ Version int64 }

func (o Outdated) Error() string {
	return fmt.Sprintf("the ledger is still at version %d, of an earlier release, and a command that only reads does not upgrade it: "+
		"run ebb migrate, or have a DBA apply the output of ebb migrate --print", o.Version)
}

// write runs one of the ledger's own transactions, whatever isolation the role would default to.
func (l database) write(ctx context.Context, work func(pgx.Tx) error) error {
	return postgres.RetryOnLockTimeout(ctx, func() error { return postgres.Write(ctx, l.pool, statementTimeout, work) })
}

func (l database) exec(ctx context.Context, sql string, args ...any) (changed bool, err error) {
	err = l.write(ctx, func(tx pgx.Tx) error {
		tag, err := tx.Exec(ctx, sql, args...)
		changed = tag.RowsAffected() > 0
		return err
	})
	return changed, err
}
