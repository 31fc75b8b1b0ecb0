// Package replace puts a new table in another's place, with all that depends on the old one.
// A switch, a compaction and a conversion to partitions all end that way.
package replace

import (
	"fmt"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// Replacement replaces some tables together, each by its twin.
type Replacement struct {
	Tables []*catalog.Table
	// Prefix starts the name of all that is built beside the tables.
	Prefix string
	// Policy has the rules and the subjects whose SQL must go on meaning the same.
	Policy *policy.Policy
	// Partitioning is nil where the old tables are dropped.
	Partitioning *Partitioning
}

// Partitioning makes the twin a partitioned table, and the old table its first partition.
type Partitioning struct {
	Key string
	// Widen adds the key to the primary key. The old table must have that index already, as its scaffold's "key".
	Widen bool
	// First is the old table's new name.
	First string
}

// Scaffold names what is built beside one table.
type Scaffold struct {
	Table  catalog.Relation
	Prefix string
}

// scaffolding matches the names in any scaffold, as a literal of SQL.
const scaffolding = `'^!?ebb_(switch|convert|voucher)_'`

// Name is the bare name of one part.
func (s Scaffold) Name(part string) string {
	return fmt.Sprintf("%s_%d_%s", s.Prefix, s.Table.OID, part)
}

// SQL is the part's quoted, qualified name.
func (s Scaffold) SQL(part string) string { return postgres.Ident(s.Table.Schema, s.Name(part)) }

// Scaffold is that of one of the tables.
func (r Replacement) Scaffold(table *catalog.Table) Scaffold {
	return Scaffold{table.Relation, r.Prefix}
}

func (r Replacement) oids() (oids []uint32) {
	for _, table := range r.Tables {
		oids = append(oids, table.OID)
	}
	return oids
}

// partitioning is the zero value where there is none, which is how the queries take it.
func (r Replacement) partitioning() Partitioning {
	if r.Partitioning == nil {
		return Partitioning{}
	}
	return *r.Partitioning
}

// dependentsSQL begins each query about a table, which is $1. $2 has all the tables that are replaced together.
const dependentsSQL = `
WITH t AS (
	SELECT c.*, format('%s.%I', c.relnamespace::regnamespace, c.relname) AS name, y.typarray FROM pg_class c JOIN pg_type y ON y.oid = c.reltype WHERE c.oid = $1
), columns AS (
	-- Recent minor releases keep a version of their own among a column's options.
	SELECT *, (SELECT string_agg(option, ', ') FROM unnest(attoptions) AS option WHERE option !~ '^pg_attver=') AS options
	FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
), indexes AS (
	SELECT i.*, c.relname, c.relnamespace, c.reltablespace, c.reloptions FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
	WHERE i.indrelid = $1 AND c.relname !~ ` + scaffolding + `
), constraints AS (
	SELECT * FROM pg_constraint WHERE conrelid = $1 AND conparentid = 0 AND conname !~ ` + scaffolding + `
), needs AS (
	SELECT classid, objid, refclassid, deptype FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = $1
	UNION SELECT classid, objid, refclassid, deptype FROM t, pg_depend WHERE refclassid = 'pg_type'::regclass AND refobjid IN (reltype, typarray)
), incoming AS (
	SELECT k.*, format('%s.%I', c.relnamespace::regnamespace, c.relname) AS name, c.relowner, c.relkind
	FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid
	WHERE k.oid IN (SELECT objid FROM needs WHERE classid = 'pg_constraint'::regclass) AND confrelid = $1 AND conparentid = 0 AND conrelid <> ALL($2::oid[])
), views AS (
	SELECT c.*, w.oid AS rule, format('%s.%I', c.relnamespace::regnamespace, c.relname) AS name FROM pg_rewrite w JOIN pg_class c ON c.oid = ev_class
	WHERE w.oid IN (SELECT objid FROM needs WHERE classid = 'pg_rewrite'::regclass) AND ev_type = '1' AND c.relkind = 'v' AND c.relpersistence <> 't'
), policies AS (
	SELECT p.*, format('%s.%I', c.relnamespace::regnamespace, c.relname) AS name, c.relowner,
		concat(' USING (' || pg_get_expr(polqual, polrelid) || ')', ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')') AS conditions
	FROM pg_policy p JOIN pg_class c ON c.oid = polrelid
	WHERE p.oid IN (SELECT objid FROM needs WHERE classid = 'pg_policy'::regclass) AND (polrelid = $1 OR polrelid <> ALL($2))
), sequences AS (
	SELECT q.*, c.relacl, c.relowner, format('%s.%I', c.relnamespace::regnamespace, c.relname) AS name, a.attname, a.attidentity, d.deptype
	FROM pg_depend d JOIN pg_sequence q ON q.seqrelid = d.objid JOIN pg_class c ON c.oid = d.objid JOIN columns a ON a.attnum = d.refobjsubid
	WHERE d.classid = 'pg_class'::regclass AND d.refclassid = 'pg_class'::regclass AND d.refobjid = $1 AND d.deptype IN ('a', 'i')
), triggers AS (
	SELECT * FROM pg_trigger WHERE tgrelid = $1 AND NOT tgisinternal AND tgname !~ ` + scaffolding + `
), statistics AS (
	SELECT x.*, format('%s.%I', stxnamespace::regnamespace, stxname) AS name FROM pg_statistic_ext x WHERE stxrelid = $1
), listings AS (
	-- PostgreSQL 14 has no column lists and no row filters, and there the two names mean the outer nulls.
	SELECT listed.* FROM (SELECT NULL::pg_node_tree AS prqual, NULL::int2vector AS prattrs OFFSET 0) AS absent, LATERAL (
		SELECT pubname, pubowner, concat((SELECT ' (' || string_agg(quote_ident(attname), ', ' ORDER BY attnum) || ')' FROM columns WHERE attnum = ANY(prattrs::int2[])),
			' WHERE (' || pg_get_expr(prqual, prrelid) || ')') AS filter
		FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE prrelid = $1) AS listed
), publications AS (
	-- PostgreSQL 14 goes on sending a new partition's rows as it did before, until some publication is altered.
	SELECT *, NOT pubviaroot OR puballtables AND current_setting('server_version_num')::int < 150000 AS stale
	FROM pg_publication p WHERE EXISTS (SELECT FROM pg_get_publication_tables(pubname::text) WHERE relid = $1)
)`
