package catalog

import (
	"context"
	"errors"

	"github.com/ebb/ebb/internal/postgres"
)

// ErrChanged means that a table is no longer as it was when the plan was made.
var ErrChanged = errors.New("a table's definition changed; planning again")

// Fingerprint stands for the names, columns, partitions, triggers, rules and unique indexes of
// some tables. An inbound foreign key shows through the triggers that enforce it.
type Fingerprint struct {
	relations []uint32
	sum       string
}

const fingerprintSQL = `
SELECT encode(sha256(textsend(concat_ws('|',
	(SELECT string_agg(concat_ws(' ', c.oid, n.nspname, c.relname), ',' ORDER BY c.oid)
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = ANY($1::oid[])),
	(SELECT string_agg(concat_ws(' ', attrelid, attname, atttypid, atttypmod), ',' ORDER BY attrelid, attnum)
		FROM pg_attribute WHERE attrelid = ANY($1) AND attnum > 0),
	(SELECT string_agg(concat_ws(' ', inhrelid, inhparent, inhdetachpending), ',' ORDER BY inhrelid, inhparent)
		FROM pg_inherits WHERE inhparent = ANY($1) OR inhrelid = ANY($1)),
	(SELECT string_agg(concat(oid, tgenabled), ',' ORDER BY oid) FROM pg_trigger WHERE tgrelid = ANY($1)),
	(SELECT string_agg(concat(oid, ev_enabled), ',' ORDER BY oid) FROM pg_rewrite WHERE ev_class = ANY($1)),
	(SELECT string_agg(concat_ws(' ', indrelid, indkey), ',' ORDER BY indrelid, indkey::text)
		FROM pg_index WHERE indrelid = ANY($1) AND indisunique AND indisvalid)
))), 'hex')`

// Fingerprint takes the tables' fingerprint in the catalog's snapshot.
func (c *Catalog) Fingerprint(ctx context.Context, tables []*Table) (Fingerprint, error) {
	var taken Fingerprint
	for _, table := range tables {
		taken.relations = append(taken.relations, table.memberOIDs()...)
	}
	err := c.db.QueryRow(ctx, fingerprintSQL, taken.relations).Scan(&taken.sum)
	return taken, err
}

// Check returns ErrChanged if the tables differ now. After a DELETE at READ COMMITTED the answer
// holds until the commit, because the DELETE's table lock keeps such changes out.
func (f Fingerprint) Check(ctx context.Context, db postgres.Querier) error {
	var sum string
	if err := db.QueryRow(ctx, fingerprintSQL, f.relations).Scan(&sum); err != nil {
		return err
	}
	if sum != f.sum {
		return ErrChanged
	}
	return nil
}
