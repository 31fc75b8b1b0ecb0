package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/postgres"
)

// MovedTable says that rows of a table go to the one of the same name in a schema.
type MovedTable struct {
	Source catalog.Relation
	Schema string
}

// RecordMoves has the holds on some tables cover those to which their rows are moved, from now on and whatever becomes of the rules.
func (l HoldBook) RecordMoves(ctx context.Context, moves []MovedTable) error {
	if len(moves) == 0 {
		return nil
	}
	var sources []uint32
	var schemas []string
	var copies []Copying
	for _, move := range moves {
		copies = append(copies, Copying{move.Source, catalog.Relation{Schema: move.Schema, Name: move.Source.Name}})
		sources, schemas = append(sources, move.Source.OID), append(schemas, move.Schema)
	}
	return l.write(ctx, func(tx pgx.Tx) error {
		// A hold that is being placed either sees these moves, or is seen by followHolds.
		if _, err := tx.Exec(ctx, holdLockSQL, holdLock); err != nil {
			return err
		}
		if err := RecordCopies(ctx, tx, copies); err != nil {
			return err
		}
		tag, err := tx.Exec(ctx, `
			INSERT INTO ebb.move SELECT DISTINCT n.nspname, c.relname, given.schema, c.oid, (`+tableNamedSQL("given.schema", "c.relname")+`)
			FROM unnest($1::oid[], $2::name[]) AS given(source, schema) JOIN pg_class c ON c.oid = given.source JOIN pg_namespace n ON n.oid = c.relnamespace
			ON CONFLICT (source_schema, source_name, target_schema) DO UPDATE SET source = excluded.source, target = coalesce(excluded.target, move.target)
			WHERE (move.source, move.target) IS DISTINCT FROM (excluded.source, coalesce(excluded.target, move.target))`, sources, schemas)
		if err != nil || tag.RowsAffected() == 0 {
			return err
		}
		return followHolds(ctx, tx)
	})
}

func tableNamedSQL(schema, name string) string {
	return "SELECT named.oid FROM pg_class named JOIN pg_namespace home ON home.oid = named.relnamespace WHERE home.nspname = " + schema + " AND named.relname = " + name
}

// movedSQL follows "now", which has the tables that each hold covers. It lists the tables to which rows of those
// have been moved, and so on. A move may have named a partition of the held table, or a table of which that is one.
var movedSQL = `
	moves AS (
		SELECT ARRAY[source::oid, (` + tableNamedSQL("source_schema", "source_name") + `)] AS sources, target_schema AS schema, source_name AS name,
			ARRAY[target::oid, (` + tableNamedSQL("target_schema", "source_name") + `)] AS targets FROM ebb.move
	), above(id, oid) AS (
		SELECT id, oid FROM now UNION SELECT id, inhparent FROM above JOIN pg_inherits ON inhrelid = above.oid
	), moved(id, schema, name, oid) AS (
		SELECT id, schema, name, unnest(targets) FROM (TABLE above UNION TABLE parts) AS held JOIN moves ON held.oid = ANY(sources)
		UNION SELECT id, moves.schema, moves.name, target FROM moved JOIN moves ON moved.oid = ANY(sources), unnest(targets) AS target
	)`

// HasMoved reports whether a rule has moved rows of a table to a schema. There need be no ledger.
func HasMoved(ctx context.Context, db postgres.Querier, table *catalog.Table, schema string) (moved bool, err error) {
	if table.Schema == schema {
		return false, nil
	}
	moved, err = mayRead(ctx, db, "move")
	if moved {
		err = db.QueryRow(ctx, `SELECT EXISTS (SELECT FROM ebb.move WHERE target_schema = $1 AND (source = $2::oid OR (source_schema, source_name) = ($3, $4)))`,
			schema, table.OID, table.Schema, table.Name).Scan(&moved)
	}
	return moved, err
}

// mayRead reports whether the ledger has a table, and this role may read it.
func mayRead(ctx context.Context, db postgres.Querier, table string) (may bool, err error) {
	err = db.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
			WHERE nspname = 'ebb' AND relname = $1 AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'))`, table).Scan(&may)
	return may, err
}
