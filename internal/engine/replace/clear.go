package replace

import (
	"context"
	"fmt"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/postgres"
)

// Clear takes the steps that end a replacement, each in a transaction, and then forgets its record.
// A worker and a cancel may both be at it, so each step waits for the other's, and none follows the last.
func Clear[Detail any](ctx context.Context, pool *pgxpool.Pool, undo ledger.Undo[Detail], steps []func(pgx.Tx) error) error {
	forget := func(tx pgx.Tx) error {
		_, err := undo.Forget(ctx, tx)
		return err
	}
	for _, step := range append(steps, forget) {
		err := postgres.Write(ctx, pool, postgres.NoTimeout, func(tx pgx.Tx) error {
			if recorded, err := undo.Lock(ctx, tx); !recorded {
				return err
			}
			return step(tx)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Validate runs the statement that validates a foreign key. The table may have had an orphan all along, which must not stop the rule for good.
func Validate(ctx context.Context, tx pgx.Tx, run ledger.RuleRun, validation string) error {
	return Tolerate(ctx, tx, run, validation, func(why error) string {
		return fmt.Sprintf("a foreign key stays NOT VALID (%v): mend its rows, and run %s", why, validation)
	})
}

// Tolerate runs a statement that reads a whole table. If it can never succeed, the run's report says so, unless its object is gone.
func Tolerate(ctx context.Context, tx pgx.Tx, run ledger.RuleRun, sql string, note func(why error) string) error {
	if err := postgres.WaitForVacuum(ctx, tx); err != nil {
		return err
	}
	err := pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error { return Run(ctx, tx, sql) })
	switch code := postgres.Code(err); {
	case ctx.Err() != nil || code == "" || postgres.IsTransient(err) || postgres.IsLockTimeout(err):
		return err
	case code == pgerrcode.UndefinedObject || code == pgerrcode.UndefinedTable || code == pgerrcode.InvalidSchemaName:
		return nil
	}
	return run.NoteIn(ctx, tx, note(postgres.Discreet(err)))
}
