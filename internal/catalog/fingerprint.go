package catalog

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
)

// ErrChanged means that a table is no longer as it was when the plan was made.
var ErrChanged = errors.New("a table's definition changed; planning again")

// Fingerprint stands for the names, columns, partitions, triggers, rules and unique indexes of
// some tables. An inbound foreign key shows through the triggers that enforce it.
type Fingerprint struct {
	// sums has each relation's own sum, and one of its list of partitions or inheritors.
	sums map[uint32][2]int64
	// relations are those that a check looks at, and parents those of them whose lists count.
	relations, parents []uint32
	// pinned stay among the relations, however the fingerprint is narrowed.
	pinned []uint32
}

// The subqueries hide the lists from the planner, which would otherwise plan anew for each batch.
const fingerprintSQL = `
SELECT c.oid, hashtextextended(concat_ws('|', relnamespace::regnamespace, relname,
		ARRAY(SELECT (attname, atttypid, atttypmod) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum),
		ARRAY(SELECT (inhparent, inhdetachpending) FROM pg_inherits WHERE inhrelid = c.oid ORDER BY inhseqno),
		ARRAY(SELECT (oid, tgenabled) FROM pg_trigger WHERE tgrelid = c.oid ORDER BY oid),
		ARRAY(SELECT (oid, ev_enabled) FROM pg_rewrite WHERE ev_class = c.oid ORDER BY oid),
		ARRAY(SELECT indkey::text FROM pg_index WHERE indrelid = c.oid AND indisunique AND indisvalid ORDER BY 1)), 0),
	CASE WHEN c.oid = ANY((SELECT $2::oid[])::oid[]) THEN hashtextextended(ARRAY(SELECT (inhrelid, inhdetachpending) FROM pg_inherits WHERE inhparent = c.oid ORDER BY inhrelid)::text, 0) END
FROM pg_class c WHERE c.oid = ANY((SELECT $1::oid[])::oid[])`

// Fingerprint takes the tables' fingerprint in the catalog's snapshot.
func (c *Catalog) Fingerprint(ctx context.Context, tables []*Table) (Fingerprint, error) {
	taken := Fingerprint{sums: map[uint32][2]int64{}}.Narrowed(tables, nil)
	var oid uint32
	var sums [2]int64
	rows, _ := c.db.Query(ctx, fingerprintSQL, taken.relations, taken.parents)
	_, err := pgx.ForEachRow(rows, []any{&oid, &sums[0], &sums[1]}, func() error {
		taken.sums[oid] = sums
		return nil
	})
	return taken, err
}

// Narrowed is the part of a fingerprint that covers some whole tables, and some relations without their partitions.
func (f Fingerprint) Narrowed(tables []*Table, alone []uint32) Fingerprint {
	f.parents = nil
	for _, table := range tables {
		f.parents = append(f.parents, table.memberOIDs()...)
	}
	f.relations = slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.parents, alone, f.pinned))))
	return f
}

// Check returns ErrChanged if the tables differ now. After a DELETE at READ COMMITTED the answer
// holds until the commit, because the DELETE's table lock keeps such changes out.
func (f Fingerprint) Check(ctx context.Context, db postgres.Querier) error {
	rows, _ := db.Query(ctx, fingerprintSQL, f.relations, f.parents)
	return f.compare(rows)
}

// CheckLater is Check for a statement that waits in a pipeline.
func (f Fingerprint) CheckLater(tx *postgres.Pipeline) {
	tx.LaterPrepared(fingerprintSQL, f.relations, f.parents).Query(f.compare)
}

func (f Fingerprint) compare(rows pgx.Rows) error {
	var oid uint32
	var own int64
	var list *int64
	same := 0
	_, err := pgx.ForEachRow(rows, []any{&oid, &own, &list}, func() error {
		if own == f.sums[oid][0] && (list == nil || *list == f.sums[oid][1]) {
			same++
		}
		return nil
	})
	if err == nil && same != len(f.relations) {
		return ErrChanged
	}
	return err
}
