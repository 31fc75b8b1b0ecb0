package catalog

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
)

// Extension names one that keeps a table's rows elsewhere than in the table's own blocks.
type Extension string

// The extensions that ebb recognises.
const (
	TimescaleDB Extension = "TimescaleDB"
	Citus       Extension = "Citus"
)

// managedTables says, for each extension, which relation shows that it is installed, and how to list its tables.
var managedTables = []struct {
	extension       Extension
	witness, tables string
}{
	// The view leaves out the tables behind compression and continuous aggregates.
	{TimescaleDB, "timescaledb_information.hypertables", `
		SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relkind = 'r' AND (n.nspname = '_timescaledb_internal'
			OR (n.nspname, c.relname) IN (SELECT hypertable_schema, hypertable_name FROM timescaledb_information.hypertables))`},
	{Citus, "pg_catalog.pg_dist_partition", `SELECT logicalrelid::oid FROM pg_catalog.pg_dist_partition`},
}

// extensionOf also looks at a table's relatives, since a chunk inherits from its hypertable.
func (c *Catalog) extensionOf(ctx context.Context, table *Table) (extension Extension, err error) {
	if c.managed == nil {
		if c.managed, err = c.readManaged(ctx); err != nil {
			return "", err
		}
	}
	for _, oid := range slices.Concat(table.memberOIDs(), table.Ancestors) {
		if extension, ok := c.managed[oid]; ok {
			return extension, nil
		}
	}
	return "", nil
}

func (c *Catalog) readManaged(ctx context.Context) (map[uint32]Extension, error) {
	managed := map[uint32]Extension{}
	for _, kind := range managedTables {
		var installed bool
		if err := c.db.QueryRow(ctx, `SELECT to_regclass($1) IS NOT NULL`, kind.witness).Scan(&installed); err != nil {
			return nil, err
		}
		if !installed {
			continue
		}
		rows, _ := c.db.Query(ctx, kind.tables)
		oids, err := pgx.CollectRows(rows, pgx.RowTo[uint32])
		if err != nil {
			return nil, err
		}
		for _, oid := range oids {
			managed[oid] = kind.extension
		}
	}
	return managed, nil
}
