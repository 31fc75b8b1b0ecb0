package purge

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

const (
	// VacuumShare is the share of a table's rows below which autovacuum keeps up.
	VacuumShare = 0.05
	// ReindexShare is the share of a table's rows below which its indexes reuse their pages.
	ReindexShare = 0.2
	// upkeepPatience is how long upkeep waits for other transactions, with nobody queued behind it.
	upkeepPatience = 5 * time.Minute
)

// reindexing tells the invalid indexes that a REINDEX CONCURRENTLY leaves from those that were there.
type reindexing struct {
	Table   catalog.Relation
	Invalid []string
}

// Maintain vacuums and reindexes each table from which the run removed enough to make it worth while.
func (w *Worker) Maintain(ctx context.Context) error {
	undos, err := ledger.OwnUndos[reindexing](ctx, w.Lane.RuleRun, ledger.UndoReindex)
	for i := 0; err == nil && i < len(undos); i++ {
		err = dropHalfBuilt(ctx, w.Pool, undos[i])
	}
	if err != nil {
		return err
	}
	state, err := w.Lane.State(ctx)
	if err != nil || state.Switched {
		return err // a switch leaves nothing dead behind
	}
	for slot, table := range w.Rule.Tables {
		done := slices.ContainsFunc(state.Maintenance, func(m job.Maintenance) bool { return m.Table == table.Display })
		if removed := state.Tables[slot].Done(); removed > 0 && !done {
			if err := w.maintain(ctx, table, removed); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Worker) maintain(ctx context.Context, table *catalog.Table, removed int64) error {
	var leaves []catalog.Member
	var rows float64
	done := job.Maintenance{Table: table.Display}
	err := w.Read(ctx, func(tx pgx.Tx) (err error) {
		if leaves, err = w.Rule.Partitions().OldLeaves(ctx, tx, table); err != nil {
			return err
		}
		done.BytesBefore, rows, err = measure(ctx, tx, leaves)
		return err
	})
	if err != nil {
		return err
	}
	share := float64(removed) / max(rows, float64(removed))
	if w.Rule.Maintain.Vacuum && share >= VacuumShare {
		done.Steps = append(done.Steps, "vacuum")
	}
	if w.Rule.Maintain.Reindex && share >= ReindexShare {
		done.Steps = append(done.Steps, "reindex")
	}
	if len(done.Steps) == 0 || len(leaves) == 0 {
		return nil
	}
	if slices.ContainsFunc(leaves, func(leaf catalog.Member) bool { return !leaf.Owned }) {
		return w.Lane.Note(ctx, fmt.Sprintf("no %s of %s: this role does not own it", strings.Join(done.Steps, " or "), table))
	}
	for _, leaf := range leaves {
		if err := w.upkeep(ctx, leaf.Relation, done.Steps); postgres.IsLockTimeout(err) {
			return w.Lane.Note(ctx, fmt.Sprintf("gave up the upkeep of %s: another transaction kept it waiting", leaf))
		} else if err != nil {
			return err
		}
	}
	err = w.Read(ctx, func(tx pgx.Tx) (err error) {
		done.BytesAfter, _, err = measure(ctx, tx, leaves)
		return err
	})
	if err != nil {
		return err
	}
	return w.Lane.AddMaintenance(ctx, done)
}

// measure returns the leaves' size with their indexes, and their rows when they were last analysed.
func measure(ctx context.Context, tx pgx.Tx, leaves []catalog.Member) (bytes int64, rows float64, err error) {
	oids := make([]uint32, len(leaves))
	for i, leaf := range leaves {
		oids[i] = leaf.OID
	}
	err = tx.QueryRow(ctx, `
		SELECT coalesce(sum(pg_total_relation_size(oid)), 0)::bigint, coalesce(sum(greatest(reltuples, 0)), 0)::float8
		FROM pg_class WHERE oid = ANY($1::oid[])`, oids).Scan(&bytes, &rows)
	return bytes, rows, err
}

// upkeep reindexes first, which leaves the vacuum small indexes to go through.
func (w *Worker) upkeep(ctx context.Context, leaf catalog.Relation, steps []string) error {
	if slices.Contains(steps, "reindex") {
		if err := w.reindex(ctx, leaf); err != nil {
			return err
		}
	}
	if !slices.Contains(steps, "vacuum") {
		return nil
	}
	if err := w.AwaitTurn(ctx); err != nil {
		return err
	}
	w.Lane.SetWaitReason(ctx, "vacuuming "+leaf.Display)
	return postgres.Standalone(ctx, w.Pool, upkeepPatience, "VACUUM (ANALYZE) "+leaf.SQL())
}

func (w *Worker) reindex(ctx context.Context, leaf catalog.Relation) error {
	if err := w.AwaitTurn(ctx); err != nil {
		return err
	}
	undo := ledger.Undo[reindexing]{Kind: ledger.UndoReindex, Relation: leaf.OID, Run: w.Lane.Run, Rule: w.Lane.Rule, Detail: reindexing{Table: leaf}}
	var saved bool
	err := w.Lane.Commit(ctx, ledger.Counts{}, func(tx pgx.Tx) (err error) {
		if undo.Detail.Invalid, err = halfBuilt(ctx, tx, leaf); err == nil {
			saved, err = undo.Save(ctx, tx)
		}
		return err
	})
	if err != nil || !saved {
		return err // another rule is reindexing the same table
	}
	w.Lane.SetWaitReason(ctx, "reindexing "+leaf.Display)
	// The indexes are named one by one, since ebb could not drop a half-built one in pg_toast.
	for _, table := range w.Rule.Tables {
		for _, index := range table.Indexes {
			if err == nil && index.Table == leaf.OID && !index.Exclusion {
				err = postgres.Standalone(ctx, w.Pool, upkeepPatience, "REINDEX INDEX CONCURRENTLY "+postgres.Ident(leaf.Schema, index.Name))
			}
		}
	}
	if tidyErr := dropHalfBuilt(ctx, w.Pool, undo); err == nil {
		err = tidyErr
	}
	return err
}

// halfBuilt names the table's invalid indexes that a REINDEX CONCURRENTLY made.
func halfBuilt(ctx context.Context, db postgres.Querier, table catalog.Relation) ([]string, error) {
	rows, _ := db.Query(ctx, `
		SELECT c.relname::text FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
		WHERE i.indrelid = to_regclass($1) AND NOT i.indisvalid AND c.relname ~ '_cc(new|old)\d*$'`, table.SQL())
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

func dropHalfBuilt(ctx context.Context, pool *pgxpool.Pool, undo ledger.Undo[reindexing]) error {
	table := undo.Detail.Table
	names, err := halfBuilt(ctx, pool, table)
	for _, name := range names {
		if err == nil && !slices.Contains(undo.Detail.Invalid, name) {
			err = postgres.Standalone(ctx, pool, detachPatience, "DROP INDEX CONCURRENTLY IF EXISTS "+postgres.Ident(table.Schema, name))
		}
	}
	if err != nil {
		return fmt.Errorf("drop the half-built indexes of %s: %w", table, err)
	}
	return postgres.Write(ctx, pool, BatchTimeout, func(tx pgx.Tx) error {
		_, err := undo.Forget(ctx, tx)
		return err
	})
}
