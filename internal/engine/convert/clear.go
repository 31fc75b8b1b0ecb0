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
	// Validate has a statement for each key that the swap has left NOT VALID.
	Validate []string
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
	run := book.RuleRun(undo.Run, undo.Rule)
	steps := []func(pgx.Tx) error{func(tx pgx.Tx) error { return dropScaffold(ctx, tx, undo) }}
	for _, sql := range undo.Detail.Validate {
		steps = append(steps, func(tx pgx.Tx) error { return replace.Validate(ctx, tx, run, sql) })
	}
	steps = append(steps, func(tx pgx.Tx) error { return analyzeParent(ctx, tx, run, undo.Detail.Table) })
	if err := replace.Clear(ctx, pool, undo, steps); err != nil {
		return fmt.Errorf("clear away the conversion of %s: %w", undo.Detail.Table, err)
	}
	return nil
}

// dropScaffold goes by the table's OID, since it may have been renamed, or be gone. After the swap it finds nothing.
func dropScaffold(ctx context.Context, tx pgx.Tx, undo ledger.Undo[state]) error {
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

// analyzeParent gives the new table its statistics, which autovacuum never does. Before the swap there is no parent.
func analyzeParent(ctx context.Context, tx pgx.Tx, run ledger.RuleRun, first catalog.Relation) error {
	var parent *string
	if err := tx.QueryRow(ctx, `SELECT min(inhparent::regclass::text) FROM pg_inherits WHERE inhrelid = $1`, first.OID).Scan(&parent); err != nil || parent == nil {
		return err
	}
	return replace.Tolerate(ctx, tx, run, "ANALYZE "+*parent, func(why error) string { return fmt.Sprintf("%s could not be analyzed: %v", *parent, why) })
}
