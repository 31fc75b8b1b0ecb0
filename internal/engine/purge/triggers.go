package purge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/reads"
	"github.com/ebb/ebb/internal/postgres"
)

// Users' triggers run inside a batch, and no analysis can say what they will do. This file looks at what they did.
// The transaction's own counters show which tables changed beyond the plan. Only then are rows compared.

// The OIDs of pg_largeobject_metadata and pg_class.
const largeObjects, relations = 2995, 1259

// counter is one leaf's writes in this session, as far as the server has not reported them yet.
type counter struct {
	Table, Leaf                uint32
	Inserted, Updated, Deleted int64
	// File changes in a TRUNCATE, which counts no row.
	File uint32
}

const countersSQL = `
WITH RECURSIVE tree(top, oid) AS (
	SELECT DISTINCT top, top FROM unnest($1::oid[]) AS top
	UNION SELECT top, inhrelid FROM tree JOIN pg_inherits ON inhparent = tree.oid
)
SELECT top, oid, pg_stat_get_xact_tuples_inserted(oid), pg_stat_get_xact_tuples_updated(oid), pg_stat_get_xact_tuples_deleted(oid),
	coalesce(pg_relation_filenode(oid), 0) FROM tree`

// triggerWatch checks one batch. It is nil where no trigger fires.
type triggerWatch struct {
	*Batch
	pool    *pgxpool.Pool
	prepare func(pgx.Tx) error
	stakes  []plan.Stake
	tables  []uint32
	// before has the counters of each leaf, and written what has happened to each table's leaves since.
	before  map[uint32]counter
	written map[uint32][]counter
	fired   *reads.Triggers
	// lostBefore is what the session's earlier transactions removed.
	lostBefore []loss
}

func watchTriggers(ctx context.Context, b *Batch, pool *pgxpool.Pool, prepare func(pgx.Tx) error) (*triggerWatch, error) {
	if !b.Query.FiresTriggers() {
		return nil, nil
	}
	w := &triggerWatch{Batch: b, pool: pool, prepare: prepare, stakes: b.Query.Stakes(), tables: []uint32{largeObjects, relations}}
	for _, stake := range w.stakes {
		w.tables = append(w.tables, stake.Table.OID)
	}
	for _, table := range b.Query.Tables {
		w.tables = append(w.tables, table.OID)
	}
	counters, err := w.count(ctx)
	if err != nil {
		return nil, err
	}
	w.before = map[uint32]counter{}
	for _, c := range counters {
		w.before[c.Leaf] = c
	}
	w.lostBefore, err = w.losses(ctx)
	return w, err
}

func (w *triggerWatch) count(ctx context.Context) ([]counter, error) {
	rows, _ := w.Tx.Query(ctx, countersSQL, w.tables)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[counter])
}

// check returns an error if a trigger has touched what is at stake.
func (w *triggerWatch) check(ctx context.Context) error {
	if w == nil {
		return nil
	}
	counters, err := w.count(ctx)
	if err != nil {
		return err
	}
	w.written = map[uint32][]counter{}
	for _, c := range counters {
		was := w.before[c.Leaf]
		c.Inserted, c.Updated, c.Deleted = c.Inserted-was.Inserted, c.Updated-was.Updated, c.Deleted-was.Deleted
		w.written[c.Table] = append(w.written[c.Table], c)
	}
	if w.Query.Targets != nil && w.sum(largeObjects).Deleted > 0 {
		return fmt.Errorf("a trigger on the tables of %s removed large objects, which the moved rows still name, so the batch was rolled back: "+
			"give the trigger a WHEN that ebb's role does not meet, or archive the rows instead", w.Query.Table())
	}
	for _, stake := range w.stakes {
		if err := w.checkStake(ctx, stake); err != nil {
			return err
		}
	}
	w.countPulledIn()
	return w.checkCopied(ctx)
}

func (w *triggerWatch) sum(table uint32) (sum counter) {
	for _, c := range w.written[table] {
		sum.Inserted, sum.Updated, sum.Deleted = sum.Inserted+c.Inserted, sum.Updated+c.Updated, sum.Deleted+c.Deleted
	}
	return sum
}

// removedUnplanned reports whether a table may have lost rows that the batch does not count.
func (w *triggerWatch) removedUnplanned(table *catalog.Table) bool {
	accounted := map[uint32]bool{}
	for slot, deleted := range w.Counts.Done {
		if own := w.Query.Tables[slot].OID; !w.Query.Redacts() && w.sum(own).Deleted == deleted {
			for _, c := range w.written[own] {
				accounted[c.Leaf] = true
			}
		}
	}
	return slices.ContainsFunc(w.written[table.OID], func(c counter) bool { return c.Deleted != 0 && !accounted[c.Leaf] })
}

// emptied reports whether this transaction has truncated or dropped a leaf of the table. Another's would have ended, and left no lock.
func (w *triggerWatch) emptied(ctx context.Context, table *catalog.Table) (emptied bool, err error) {
	var replaced []uint32
	files := map[uint32]uint32{}
	for _, c := range w.written[table.OID] {
		files[c.Leaf] = c.File
	}
	for _, member := range table.Members {
		if was, known := w.before[member.OID]; known && was.File != files[member.OID] {
			replaced = append(replaced, member.OID)
		}
	}
	if replaced != nil {
		err = w.Tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_locks WHERE pid = pg_backend_pid() AND mode = 'AccessExclusiveLock' AND relation = ANY($1))`, replaced).Scan(&emptied)
	}
	return emptied, err
}

// mayHaveChanged reports whether a trigger can have changed one of a stake's columns. Most that update rows keep a counter, and name no such column.
func (w *triggerWatch) mayHaveChanged(ctx context.Context, stake plan.Stake) (bool, error) {
	written := w.sum(stake.Table.OID)
	// A row that changes its partition counts as deleted and inserted.
	if len(stake.Columns) == 0 || written.Updated == 0 && (written.Inserted == 0 || !w.removedUnplanned(stake.Table)) {
		return false, nil
	}
	if w.fired == nil {
		fired, err := reads.New(w.Tx, catalog.New(w.Tx)).Fired(ctx)
		if err != nil {
			return false, err
		}
		w.fired = &fired
	}
	planned := w.Query.Does(plan.Changes, stake.Table) && written.Updated <= w.rows()
	// Then only the batch's own rows have changed, and it takes none that is held.
	if planned && stake.Stay && !stake.Closed && written.Inserted == 0 && w.Query.Redacts() {
		return false, nil
	}
	return !planned && !w.fired.Name(stake.Table) || reads.Share(w.fired.MayAssign(stake.Table), stake.Columns) != "", nil
}

func (w *triggerWatch) checkStake(ctx context.Context, stake plan.Stake) error {
	emptied, err := w.emptied(ctx, stake.Table)
	if err != nil {
		return err
	}
	removed := stake.Stay && w.removedUnplanned(stake.Table)
	if emptied && stake.Stay || removed && stake.Copied {
		return tripped(stake, "removed rows")
	}
	changed, err := w.mayHaveChanged(ctx, stake)
	if err != nil || !removed && !changed && (!stake.Closed || w.sum(stake.Table.OID).Inserted == 0) {
		return err
	}
	gone, come, err := w.compare(ctx, stake)
	switch {
	case postgres.IsStatementTimeout(err) && ctx.Err() == nil:
		return fmt.Errorf("a trigger changes rows of %s, and the table is too large to check in each batch that it spares those %s: %s", stake.Table, stake.Why, remedyOf(stake))
	case postgres.Code(err) == pgerrcode.InsufficientPrivilege:
		return fmt.Errorf("a trigger changes rows of %[1]s, which ebb must read to check that it spares those %s: grant its role SELECT on %[1]s", stake.Table, stake.Why)
	case err != nil:
		return err
	case stake.Deciding && gone, gone && come && len(stake.Columns) > 0 && !stake.Stay:
		return tripped(stake, "changed column "+strings.Join(stake.Columns, " or "))
	case gone && stake.Stay && removed:
		return tripped(stake, "removed rows")
	case gone && stake.Stay || come && stake.Closed:
		return tripped(stake, "changed rows")
	}
	return nil
}

func tripped(stake plan.Stake, what string) error {
	return fmt.Errorf("a trigger %s of %s %s, so the batch was rolled back: %s", what, stake.Table, stake.Why, remedyOf(stake))
}

func remedyOf(stake plan.Stake) string {
	if stake.Remedy == "" {
		return "change the trigger"
	}
	return "change the trigger, or " + stake.Remedy
}
