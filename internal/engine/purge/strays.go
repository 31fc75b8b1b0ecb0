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

// losses looks at all tables, and so only for a rule that keeps a copy of what it removes.
func (w *triggerWatch) losses(ctx context.Context) ([]loss, error) {
	if !w.Query.Action.Preserves() && !w.Query.KeepsUndo() {
		return nil, nil
	}
	rows, _ := w.Tx.Query(ctx, lossesSQL)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[loss])
}

// checkCopied returns an error if rows have gone with no copy, from a table whose rows the policy does not delete anyway.
func (w *triggerWatch) checkCopied(ctx context.Context) error {
	losses, err := w.losses(ctx)
	for _, lost := range losses {
		if !slices.Contains(w.lostBefore, lost) && !plan.OverlapsAny(w.Query.Tables, lost.Leaf) && !plan.OverlapsAny(w.Query.Disposable, lost.Leaf) {
			return fmt.Errorf("a trigger removed rows of %s, of which this rule keeps no copy, so the batch was rolled back: "+
				"list that table among the rule's children, or give it a delete rule if its rows need no copy", lost.Table)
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
