package convert

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/partition"
	"github.com/ebb/ebb/internal/engine/replace"
	"github.com/ebb/ebb/internal/postgres"
)

// state is how far a conversion has come, as the ledger keeps it.
type state struct {
	Table catalog.Relation
	// PrimaryKey and Indexed are as they were when its indexes were chosen.
	PrimaryKey []string
	Indexed    bool
	// Floor is how far the key had come at the start. The first partition ends above it.
	Floor   partition.Value
	Vouched bool
	// Finish is what remains to be done after the swap.
	Finish []string
}

// Tidy clears away the conversions that stopped runs left: one entry's, or all if rule is "".
func Tidy(ctx context.Context, pool *pgxpool.Pool, book *ledger.Ledger, rule string) error {
	undos, err := ledger.LeftUndos[state](ctx, book, ledger.UndoConvert, rule)
	for _, undo := range undos {
		err = errors.Join(err, dismantle(ctx, pool, book, undo))
	}
	return err
}

// dismantle undoes a conversion that has not swapped, and finishes one that has.
func dismantle(ctx context.Context, pool *pgxpool.Pool, book *ledger.Ledger, undo ledger.Undo[state]) error {
	steps := []func(pgx.Tx) error{func(tx pgx.Tx) error { return dropScaffold(ctx, tx, undo) }}
	for _, sql := range undo.Detail.Finish {
		steps = append(steps, func(tx pgx.Tx) error { return replace.Validate(ctx, tx, book.RuleRun(undo.Run, undo.Rule), sql) })
	}
	if err := replace.Clear(ctx, pool, undo, steps); err != nil {
		return fmt.Errorf("clear away the conversion of %s: %w", undo.Detail.Table, err)
	}
	return nil
}

// dropScaffold goes by the table's OID, since it may have been renamed, or be gone.
func dropScaffold(ctx context.Context, tx pgx.Tx, undo ledger.Undo[state]) error {
	if undo.Detail.Finish != nil {
		return nil // the swap has done it
	}
	table := undo.Detail.Table
	var tables, drops []string
	err := tx.QueryRow(ctx, `
		SELECT ARRAY(SELECT oid::regclass::text FROM pg_class WHERE oid = $1), ARRAY(
			SELECT 'DROP INDEX ' || indexrelid::regclass::text FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indrelid = $1 AND starts_with(relname, $2)
			UNION ALL SELECT format('DROP FUNCTION %s CASCADE', oid::regprocedure) FROM pg_proc WHERE proname = $3::name)`,
		table.OID, replace.Scaffold{Table: table, Prefix: prefixOf(undo.Run)}.Name(""), partition.Voucher{Table: table}.Name()).Scan(&tables, &drops)
	if err != nil || len(drops) == 0 {
		return err
	}
	if len(tables) > 0 {
		if err := postgres.LockTables(ctx, tx, "ACCESS EXCLUSIVE", tables...); err != nil {
			return err
		}
	}
	return replace.Run(ctx, tx, drops...)
}
