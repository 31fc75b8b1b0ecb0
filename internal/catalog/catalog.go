package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
)

// ErrNotFound means that no relation has the name or the OID.
var ErrNotFound = errors.New("table not found")

// Catalog reads tables in one transaction, each once.
type Catalog struct {
	db     postgres.Querier
	tables map[uint32]*Table
	// named has the OID of each schema and name that was found.
	named map[[2]string]uint32
	// managed is nil until the first table is read.
	managed map[uint32]Extension
	// published is nil until then too. Its values say whether a table's deletes may be read through a slot.
	published map[uint32]bool
}

// New returns a catalog that reads through db, which should be one snapshot.
func New(db postgres.Querier) *Catalog {
	return &Catalog{db: db, tables: map[uint32]*Table{}, named: map[[2]string]uint32{}}
}

// OnSearchPath is true of the row c of pg_class that its bare name means. pg_table_is_visible
// looks past the snapshot, and so would find no table at all while one is being swapped for its copy.
const OnSearchPath = `c.oid = (
	SELECT namesake.oid FROM unnest(current_schemas(true)) WITH ORDINALITY AS path(name, place)
	JOIN pg_namespace home ON home.nspname = path.name JOIN pg_class namesake ON namesake.relnamespace = home.oid AND namesake.relname = c.relname
	ORDER BY place LIMIT 1)`

// UsersTrigger is true of a row of pg_trigger that no key has made. PostgreSQL 14 calls a partition's copy of a user's trigger internal.
const UsersTrigger = `(NOT tgisinternal OR tgparentid <> 0 AND tgconstrindid = 0)`

// Find reads a table by name. An empty schema means the search path.
func (c *Catalog) Find(ctx context.Context, schema, name string) (*Table, error) {
	oid, err := c.OID(ctx, schema, name)
	if err != nil {
		return nil, err
	}
	table, err := c.Table(ctx, oid)
	if errors.Is(err, ErrNotFound) { // with no common snapshot, another table may have taken the name meanwhile
		delete(c.named, [2]string{schema, name})
		return c.Find(ctx, schema, name)
	}
	return table, err
}

// OID is Find for a caller that needs to know no more of the table.
func (c *Catalog) OID(ctx context.Context, schema, name string) (uint32, error) {
	oid, known := c.named[[2]string{schema, name}]
	if known {
		return oid, nil
	}
	rows, _ := postgres.QueryPrepared(ctx, c.db, `
		SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relname = $2 AND CASE $1::text WHEN '' THEN `+OnSearchPath+` ELSE n.nspname = $1 END`,
		schema, name)
	oid, err := pgx.CollectOneRow(rows, pgx.RowTo[uint32])
	if errors.Is(err, pgx.ErrNoRows) {
		return 0, ErrNotFound
	}
	if err == nil {
		c.named[[2]string{schema, name}] = oid
	}
	return oid, err
}

// Names lists the users' tables, each as a policy would have to write it.
func (c *Catalog) Names(ctx context.Context) ([]string, error) {
	rows, _ := c.db.Query(ctx, `
		SELECT CASE WHEN `+OnSearchPath+` THEN quote_ident(c.relname) ELSE format('%I.%I', n.nspname, c.relname) END
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relkind IN ('r', 'p') AND n.nspname !~ '^pg_' AND n.nspname NOT IN ('information_schema', 'ebb')
		ORDER BY c.relispartition, 1`)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// Table reads a table by OID.
func (c *Catalog) Table(ctx context.Context, oid uint32) (*Table, error) {
	if table, ok := c.tables[oid]; ok {
		return table, nil
	}
	table, err := c.read(ctx, oid)
	if err != nil {
		return nil, fmt.Errorf("read the catalog: %w", err)
	}
	c.tables[oid] = table
	return table, nil
}

func (c *Catalog) read(ctx context.Context, oid uint32) (*Table, error) {
	members, err := collect[Member](ctx, c.db, membersSQL, oid)
	if err != nil {
		return nil, err
	}
	if len(members) == 0 {
		return nil, ErrNotFound
	}
	table := &Table{Relation: members[0].Relation, Members: members}
	// A key to a partitioned table points into its partitions, but one to a plain parent never at its inheritors.
	var partitioned []uint32
	rows, _ := postgres.QueryPrepared(ctx, c.db, ancestorsSQL, oid)
	if _, err := pgx.ForEachRow(rows, []any{&table.Ancestors, &partitioned}, func() error { return nil }); err != nil {
		return nil, err
	}
	if table.Extension, err = c.extensionOf(ctx, table); err != nil {
		return nil, err
	}
	if err := c.markPublished(ctx, table, partitioned); err != nil {
		return nil, err
	}
	if members[0].Kind == KindPartitioned {
		if table.Detaching, err = collect[PendingDetach](ctx, c.db, detachingSQL, table.memberOIDs()); err != nil {
			return nil, err
		}
	}
	if table.Columns, err = collect[Column](ctx, c.db, columnsSQL, oid); err != nil {
		return nil, err
	}
	if members[0].Kind == KindTable && len(members) > 1 {
		if table.Wider, err = collect[Relation](ctx, c.db, widerSQL, table.memberOIDs()); err != nil {
			return nil, err
		}
	}
	if table.Indexes, err = collect[Index](ctx, c.db, indexesSQL, table.memberOIDs()); err != nil {
		return nil, err
	}
	table.Inbound, err = collect[ForeignKey](ctx, c.db, inboundSQL, slices.Concat(table.memberOIDs(), partitioned))
	return table, err
}

func (t *Table) memberOIDs() []uint32 {
	oids := make([]uint32, len(t.Members))
	for i, member := range t.Members {
		oids[i] = member.OID
	}
	return oids
}

func collect[Row any, Key uint32 | []uint32](ctx context.Context, db postgres.Querier, sql string, key Key) ([]Row, error) {
	rows, _ := postgres.QueryPrepared(ctx, db, sql, key)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Row])
}

// In pg_trigger.tgtype, 1 is FOR EACH ROW, 2 is BEFORE, 4 is INSERT, 8 is DELETE and 16 is UPDATE.
// A privilege is NULL on a table that was dropped after the snapshot, which the fingerprint then shows.
const membersSQL = `
WITH RECURSIVE tree(oid, parent, depth) AS (
	SELECT $1::oid, 0::oid, 0
	UNION ALL
	SELECT i.inhrelid, i.inhparent, depth + 1 FROM pg_inherits i JOIN tree ON i.inhparent = tree.oid WHERE NOT i.inhdetachpending
)
SELECT c.oid, n.nspname::text, c.relname::text, format('%I.%I', n.nspname, c.relname), tree.parent, c.relkind::text,
	coalesce(pg_get_expr(c.relpartbound, 0), ''),
	coalesce((SELECT a.attname::text FROM pg_partitioned_table p JOIN pg_attribute a ON a.attrelid = p.partrelid AND a.attnum = p.partattrs[0]
		WHERE p.partrelid = c.oid AND p.partstrat = 'r'), ''),
	(SELECT count(*) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
	ARRAY(SELECT tgname::text FROM pg_trigger WHERE tgrelid = c.oid AND tgenabled <> 'D' AND tgtype & 11 = 11 ORDER BY 1),
	ARRAY(SELECT tgname::text FROM pg_trigger WHERE tgrelid = c.oid AND tgenabled <> 'D' AND tgtype & 8 = 8 AND ` + UsersTrigger + ` ORDER BY 1),
	EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgenabled <> 'D' AND tgtype & 9 = 8),
	ARRAY(SELECT rulename::text FROM pg_rewrite WHERE ev_class = c.oid AND ev_type = '4' AND ev_enabled <> 'D' ORDER BY 1),
	EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgenabled <> 'D' AND tgtype & 4 = 4 AND ` + UsersTrigger + `) OR c.relhasrules,
	EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgenabled <> 'D' AND tgtype & 16 = 16 AND ` + UsersTrigger + `) OR c.relhasrules,
	row_security_active(c.oid),
	has_table_privilege(c.oid, 'SELECT') IS NOT FALSE, has_table_privilege(c.oid, 'DELETE') IS NOT FALSE, has_any_column_privilege(c.oid, 'UPDATE') IS NOT FALSE,
	pg_has_role(c.relowner, 'USAGE'), c.relkind = 'r' AND c.relpersistence = 'u'
FROM tree JOIN pg_class c ON c.oid = tree.oid JOIN pg_namespace n ON n.oid = c.relnamespace
ORDER BY tree.depth, n.nspname, c.relname`

const ancestorsSQL = `
WITH RECURSIVE up(oid) AS (
	SELECT inhparent FROM pg_inherits WHERE inhrelid = $1
	UNION
	SELECT i.inhparent FROM pg_inherits i JOIN up ON i.inhrelid = up.oid
)
SELECT ARRAY(SELECT oid FROM up), ARRAY(SELECT oid FROM up JOIN pg_class USING (oid) WHERE relkind = 'p')`

const detachingSQL = `
SELECT format('%s.%I', c.relnamespace::regnamespace, c.relname), format('%s.%I', p.relnamespace::regnamespace, p.relname)
FROM pg_inherits i JOIN pg_class c ON c.oid = i.inhrelid JOIN pg_class p ON p.oid = i.inhparent
WHERE i.inhparent = ANY($1::oid[]) AND i.inhdetachpending
ORDER BY 1`

// The first of the OIDs is the table's own.
const widerSQL = `
WITH RECURSIVE up(oid, member) AS (
	SELECT member, member FROM unnest($1::oid[]) AS member
	UNION SELECT inhparent, member FROM up JOIN pg_inherits ON inhrelid = up.oid
)
SELECT c.oid, n.nspname::text, c.relname::text, format('%I.%I', n.nspname, c.relname)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.oid IN (SELECT oid FROM up EXCEPT SELECT oid FROM up WHERE member = $1[1]) AND (c.oid <> ALL($1) OR EXISTS (
	SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND NOT attisdropped EXCEPT SELECT attname FROM pg_attribute WHERE attrelid = $1[1]))`

var columnsSQL = `
SELECT a.attname::text, ` + postgres.TypeNameSQL("a.atttypid", "a.atttypmod") + `, base.type, base.modifier, a.attnotnull, a.attgenerated <> '',
	coalesce((SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE a.attgenerated <> '' AND adrelid = a.attrelid AND adnum = a.attnum), (
		SELECT string_agg(prosrc || '; ' || replace(encode(tgargs, 'escape'), '\000', ' '), '; ') FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
		WHERE base.type = 'tsvector'::regtype AND tgrelid = a.attrelid AND ` + UsersTrigger + `), '')
FROM pg_attribute a, LATERAL (
	WITH RECURSIVE chain(type, modifier, depth) AS (
		SELECT a.atttypid, a.atttypmod, 0
		UNION ALL
		SELECT t.typbasetype, t.typtypmod, depth + 1 FROM chain JOIN pg_type t ON t.oid = chain.type AND t.typtype = 'd'
	)
	SELECT type, modifier FROM chain ORDER BY depth DESC LIMIT 1
) base
WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY a.attnum`

const indexesSQL = `
SELECT i.indrelid, c.relname::text,
	ARRAY(SELECT coalesce(a.attname::text, '') FROM unnest(i.indkey::int2[]) WITH ORDINALITY k(number, place)
		LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.number WHERE k.place <= i.indnkeyatts ORDER BY k.place),
	i.indisunique, i.indisprimary, i.indpred IS NOT NULL, i.indisexclusion,
	(SELECT array_agg(attname::text) FROM pg_attribute, format('(%I IS NOT NULL)', attname) AS test
		WHERE attrelid = i.indrelid AND test = ANY(tests) HAVING array_agg(test) @> tests)
FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid,
	string_to_array(regexp_replace(pg_get_expr(i.indpred, i.indrelid), '^\((\(.*\))\)$', '\1'), ' AND ') AS tests
WHERE i.indrelid = ANY($1::oid[]) AND i.indisvalid
ORDER BY c.relname`

// A constraint with a parent is a partition's copy of one that is listed already.
// No index of pg_constraint leads with confrelid, but each key depends on the columns that it refers to, and pg_depend has one.
const inboundSQL = `
SELECT k.conname::text, k.conrelid, k.confrelid,
	ARRAY(SELECT a.attname::text FROM unnest(k.conkey) WITH ORDINALITY u(number, place)
		JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = u.number ORDER BY u.place),
	ARRAY(SELECT a.attname::text FROM unnest(k.confkey) WITH ORDINALITY u(number, place)
		JOIN pg_attribute a ON a.attrelid = k.confrelid AND a.attnum = u.number ORDER BY u.place),
	ARRAY(SELECT CASE WHEN o.oprnamespace = 'pg_catalog'::regnamespace THEN o.oprname::text
			ELSE format('OPERATOR(%s.%s)', o.oprnamespace::regnamespace, o.oprname) END
		FROM unnest(k.conpfeqop) WITH ORDINALITY u(operator, place) JOIN pg_operator o ON o.oid = u.operator ORDER BY u.place),
	ARRAY(SELECT CASE WHEN f.atttypid <> t.atttypid AND y.typtype <> 'p' THEN '::' || format_type(y.oid, -1) ELSE '' END ||
			coalesce((SELECT format(' COLLATE %s', CASE WHEN fc.collisdeterministic AND tc.collisdeterministic THEN fc.oid ELSE tc.oid END::regcollation)
				FROM pg_collation fc, pg_collation tc WHERE fc.oid = f.attcollation AND tc.oid = t.attcollation AND fc.oid <> tc.oid), '')
		FROM unnest(k.conpfeqop, k.conkey, k.confkey) WITH ORDINALITY u(operator, own, other, place)
		JOIN pg_operator o ON o.oid = u.operator JOIN pg_type y ON y.oid = o.oprright
		JOIN pg_attribute f ON f.attrelid = k.conrelid AND f.attnum = u.own
		JOIN pg_attribute t ON t.attrelid = k.confrelid AND t.attnum = u.other ORDER BY u.place),
	k.confdeltype::text,
	ARRAY(SELECT attname::text FROM pg_attribute WHERE k.confdeltype IN ('n', 'd') AND attrelid = k.conrelid
		AND attnum = ANY(coalesce(translate(to_jsonb(k) ->> 'confdelsetcols', '[]', '{}')::int2[], k.conkey)) ORDER BY attnum)
FROM pg_constraint k
WHERE k.oid = ANY(ARRAY(SELECT objid FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = ANY($1::oid[]) AND classid = 'pg_constraint'::regclass))
	AND k.contype = 'f' AND k.confrelid = ANY($1::oid[]) AND k.conparentid = 0
ORDER BY k.conname, k.oid`

// Schemas names all the schemas.
func Schemas(ctx context.Context, db postgres.Querier) ([]string, error) {
	rows, _ := db.Query(ctx, `SELECT nspname::text FROM pg_namespace ORDER BY nspname`)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
