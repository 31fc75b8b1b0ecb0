package purge

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/engine/plan"
)

// A trigger can remove rows that the batch never chose, as a cascade would. This file accounts for those.

// loss is the rows that this session has removed from one leaf, as far as the server has not reported them yet.
type loss struct {
	Leaf    uint32
	Table   string
	Deleted int64
}

// A twin loses a row only because its table does.
const lossesSQL = `
SELECT c.oid, format('%I.%I', nspname, relname), pg_stat_get_xact_tuples_deleted(c.oid) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE pg_stat_get_xact_tuples_deleted(c.oid) > 0 AND relkind = 'r' AND relpersistence <> 't' AND nspname NOT IN ('pg_catalog', 'ebb') AND relname !~ '^ebb_switch_'
ORDER BY 2`

func (w *triggerWatch) keepsCopies() bool { return w.Query.Action.Preserves() || w.Query.KeepsUndo() }

// losses looks at all tables, and so only for a rule that keeps a copy of what it removes.
func (w *triggerWatch) losses(ctx context.Context) ([]loss, error) {
	if !w.keepsCopies() {
		return nil, nil
	}
	rows, _ := w.Tx.Query(ctx, lossesSQL)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[loss])
}

// truncated lists the leaves that this transaction has emptied or dropped, which counts no row.
func (w *triggerWatch) truncated(ctx context.Context) ([]loss, error) {
	if changed := w.sum(relations); !w.keepsCopies() || changed.Updated+changed.Deleted == 0 {
		return nil, nil
	}
	var locked, files []uint32
	err := w.Tx.QueryRow(ctx, `
		SELECT array_agg(relation), array_agg(coalesce(pg_relation_filenode(relation), 0)) FROM pg_locks
		WHERE pid = pg_backend_pid() AND locktype = 'relation' AND mode = 'AccessExclusiveLock'`).Scan(&locked, &files)
	if err != nil {
		return nil, err
	}
	// Another connection still sees each table as it was.
	rows, _ := w.pool.Query(ctx, `
		SELECT c.oid, format('%s.%I', relnamespace::regnamespace, relname), 0 FROM unnest($1::oid[], $2::oid[]) AS locked (oid, file) JOIN pg_class c USING (oid)
		WHERE relkind = 'r' AND relpersistence <> 't' AND relfilenode <> file ORDER BY 2`, locked, files)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[loss])
}

// checkCopied returns an error if rows have gone with no copy, from a table whose rows the policy does not delete anyway.
func (w *triggerWatch) checkCopied(ctx context.Context) error {
	deleted, err := w.losses(ctx)
	if err != nil {
		return err
	}
	deleted = slices.DeleteFunc(deleted, func(lost loss) bool {
		return slices.Contains(w.lostBefore, lost) || plan.OverlapsAny(w.Query.Tables, lost.Leaf)
	})
	truncated, err := w.truncated(ctx)
	for _, lost := range append(deleted, truncated...) {
		if !plan.OverlapsAny(w.Query.Disposable, lost.Leaf) {
			return fmt.Errorf("a trigger removed rows of %s, of which this rule keeps no copy, so the batch was rolled back: "+
				"list that table among the rule's children, or give it a delete rule with no where if its rows need no copy", lost.Table)
		}
	}
	return err
}

// countPulledIn adds to the batch's counts the rows of its own tables that triggers have removed.
func (w *triggerWatch) countPulledIn() {
	for slot, counted := range w.Counts.Done {
		table := w.Query.Tables[slot]
		if !w.Query.Does(plan.Removes, table) {
			continue
		}
		written := w.sum(table.OID)
		if len(table.Members) > 1 { // a row that changes its partition counts as deleted and inserted
			written.Deleted -= written.Inserted
		}
		w.Counts.Done[slot] = max(counted, written.Deleted)
	}
}
