package replace

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/postgres"
)

// Refusals names all that the replacement could not carry over, each in a sentence.
func (r Replacement) Refusals(ctx context.Context, db postgres.Querier) (refusals []string, err error) {
	for _, table := range r.Tables {
		var found []string
		switch member := table.Members[0]; {
		case member.Kind == catalog.KindPartitioned:
			found = []string{"is partitioned"}
		case member.Kind != catalog.KindTable:
			found = []string{"is not a table"}
		case len(table.Members) > 1 || len(table.Ancestors) > 0:
			found = []string{"is a partition, or takes part in inheritance"}
		case table.Extension != "":
			found = []string{"belongs to " + string(table.Extension)}
		case table.Schema == "ebb":
			found = []string{"is part of the ledger"}
		case !member.Owned:
			refusals = append(refusals, fmt.Sprintf("this role does not own %s", table))
		case member.RowSecurity:
			found = []string{"forces row-level security on this role, which must see every row: use a role with BYPASSRLS"}
		default:
			p := r.partitioning()
			rows, _ := db.Query(ctx, refusalsSQL, table.OID, r.oids(), r.Prefix+"_", p.Key, p.Widen)
			if found, err = pgx.CollectRows(rows, pgx.RowTo[string]); err != nil {
				return nil, err
			}
			changed, err := r.changedMeanings(ctx, db, table)
			if err != nil {
				return nil, err
			}
			found = append(found, changed...)
		}
		for _, why := range found {
			refusals = append(refusals, fmt.Sprintf("%s %s", table, why))
		}
	}
	return refusals, nil
}

// In refusalsSQL, $3 starts the names in the replacement's own scaffold, $4 is the partition key or "", and $5 widens the primary key.
const refusalsSQL = dependentsSQL + `
SELECT why FROM (` + anyRefusalSQL + `) AS always(why) UNION SELECT why FROM (` + partitionRefusalSQL + `) AS converting(why) WHERE $4::text <> '' ORDER BY 1`

// anyRefusalSQL ends with a list of what may depend on the table. Whatever is not on it is refused, so
// that a kind of object which ebb does not know cannot be lost.
const anyRefusalSQL = `
	SELECT 'is a typed table' FROM t WHERE reloftype <> 0
	UNION ALL SELECT 'is in a schema where this role may not create tables' FROM t WHERE NOT has_schema_privilege(relnamespace, 'CREATE')
	UNION ALL SELECT format('is in a schema where its owner %s may not create tables', relowner::regrole) FROM t
		WHERE has_schema_privilege(relnamespace, 'CREATE') AND NOT has_schema_privilege(relowner, relnamespace, 'CREATE') AND current_setting('is_superuser') = 'off'
	UNION ALL SELECT 'is in the middle of another switch: let that end, or end it with ebb cancel' FROM pg_trigger
		WHERE tgrelid = $1 AND tgname ~ ` + scaffolding + ` AND NOT starts_with(ltrim(tgname, '!'), $3::text)
	UNION ALL SELECT 'is being partitioned: let that end, or end it with ebb cancel' FROM pg_constraint WHERE conrelid = $1 AND conname ~ ` + scaffolding + ` AND $4::text = ''
	UNION ALL SELECT 'is fed by a subscription' FROM pg_subscription_rel WHERE srrelid = $1
	UNION ALL SELECT 'belongs to an extension' FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = $1 AND deptype = 'e'
	UNION ALL SELECT 'has a security label' FROM pg_seclabel WHERE classoid = 'pg_class'::regclass AND objoid = $1
	UNION ALL SELECT format('has the deferrable key %I', conname) FROM constraints WHERE contype IN ('p', 'u') AND condeferrable
	UNION ALL SELECT format('has the NOT NULL constraint %I, which old rows may break: validate it first', conname) FROM constraints WHERE contype = 'n' AND NOT convalidated
	UNION ALL SELECT format('has the exclusion constraint %I, which cannot be carried over', conname) FROM constraints k
		WHERE contype = 'x' OR contype IN ('p', 'u') AND (SELECT indisexclusion FROM pg_index WHERE indexrelid = k.conindid)
	UNION ALL SELECT format('has the invalid index %I: rebuild or drop it', relname) FROM indexes WHERE NOT indisvalid
	UNION ALL SELECT format('refers to %s, on which this role lacks REFERENCES', confrelid::regclass) FROM constraints, unnest(confkey) AS referred
		WHERE contype = 'f' AND NOT has_column_privilege(confrelid, referred, 'REFERENCES')
	UNION ALL SELECT format('has foreign key %I, whose triggers are disabled', conname) FROM (SELECT oid, conname FROM constraints UNION SELECT oid, conname FROM incoming) k
		JOIN pg_trigger ON tgconstraint = k.oid WHERE tgisinternal AND tgenabled <> 'O'
	UNION ALL SELECT 'has privileges that someone other than its owner granted' FROM t, LATERAL (
		SELECT relacl UNION ALL SELECT attacl FROM columns) a(acl), aclexplode(acl) WHERE grantor <> relowner
	UNION ALL SELECT format('has trigger %I, whose function this role may not execute', tgname) FROM triggers WHERE NOT has_function_privilege(tgfoid, 'EXECUTE')
	UNION ALL SELECT format('is referred to by key %I of the partitioned table %s, which PostgreSQL could not take back without a long lock: drop the key, and add it again afterwards', conname, name)
		FROM incoming WHERE relkind = 'p'
	UNION ALL SELECT format('is needed by %s, which this role does not own', what) FROM (
			SELECT format('key %I of %s', conname, name), relowner FROM incoming UNION ALL SELECT 'view ' || name, relowner FROM views
			UNION ALL SELECT format('policy %I of %s', polname, name), relowner FROM policies UNION ALL SELECT 'statistics ' || name, stxowner FROM statistics
			UNION ALL SELECT format('publication %I', pubname), pubowner FROM listings) AS others(what, owner)
		WHERE NOT pg_has_role(owner, 'USAGE')
	UNION ALL SELECT format('is needed by view %s, in a schema where this role may not create views', name) FROM views WHERE NOT has_schema_privilege(relnamespace, 'CREATE')
	UNION ALL SELECT format('has the identity sequence %s, which %s needs', name, pg_describe_object(classid, objid, 0)) FROM sequences q
		JOIN pg_depend d ON d.refclassid = 'pg_class'::regclass AND d.refobjid = seqrelid WHERE q.deptype = 'i'
	UNION ALL SELECT format('is needed by %s, which cannot be carried over', coalesce(
			(SELECT pg_describe_object('pg_class'::regclass, ev_class, 0) FROM pg_rewrite WHERE d.classid = 'pg_rewrite'::regclass AND oid = d.objid AND ev_type = '1'),
			pg_describe_object(d.classid, d.objid, 0))) FROM t, needs d
		WHERE NOT CASE d.classid
			WHEN 'pg_type'::regclass THEN d.objid IN (reltype, typarray)
			WHEN 'pg_class'::regclass THEN d.objid = $1 OR d.deptype IN ('a', 'i') AND d.refclassid = 'pg_class'::regclass
			WHEN 'pg_attrdef'::regclass THEN (SELECT adrelid = $1 FROM pg_attrdef WHERE oid = d.objid)
			WHEN 'pg_constraint'::regclass THEN (SELECT conrelid = $1 OR contype = 'f' FROM pg_constraint WHERE oid = d.objid)
			WHEN 'pg_trigger'::regclass THEN (SELECT tgisinternal OR tgrelid = $1 FROM pg_trigger WHERE oid = d.objid)
			WHEN 'pg_rewrite'::regclass THEN d.objid IN (SELECT rule FROM views)
			ELSE d.classid IN ('pg_statistic_ext'::regclass, 'pg_policy'::regclass, 'pg_publication_rel'::regclass) END`

// partitionRefusalSQL has what a partitioned table cannot have. In pg_trigger.tgtype, 1 is FOR EACH ROW.
const partitionRefusalSQL = `
	WITH key AS (
		SELECT attnum, attnotnull, attgenerated FROM columns WHERE attname = $4::text::name
	), narrow AS (
		SELECT indexes.* FROM indexes, key WHERE indisunique AND attnum <> ALL((indkey::int2[])[0:indnkeyatts - 1])
	)
	SELECT 'is unlogged' FROM t WHERE relpersistence <> 'p'
	UNION ALL SELECT format('allows NULL in %I, for which no range has room: make the column NOT NULL', $4) FROM key WHERE NOT attnotnull
	UNION ALL SELECT format('generates %I, which a partition key cannot be', $4) FROM key WHERE attgenerated <> ''
	UNION ALL SELECT format('has the unique index %I, which lacks %I and so could not stay unique: add the column to it, or drop it', relname, $4) FROM narrow WHERE NOT indisprimary
	UNION ALL SELECT format('has a primary key that lacks %I, so key %I of %s could not refer to it any longer', $4, conname, name) FROM narrow JOIN incoming ON conindid = indexrelid
	UNION ALL SELECT format('has a primary key that view %s groups by, and which must therefore stay as it is', name) FROM views, constraints k, pg_depend
		WHERE $5::bool AND contype = 'p' AND classid = 'pg_rewrite'::regclass AND objid = rule AND refclassid = 'pg_constraint'::regclass AND refobjid = k.oid
	UNION ALL SELECT 'names its primary key as its replica identity: set REPLICA IDENTITY DEFAULT, which means the same' FROM narrow WHERE indisprimary AND indisreplident
	UNION ALL SELECT format('refers to itself by key %I', conname) FROM constraints WHERE confrelid = $1
	UNION ALL SELECT format('has the key %I, which is not validated, and a partitioned table could not take it over: enforce and validate it, or drop it', conname) FROM constraints WHERE contype = 'f' AND NOT convalidated
	UNION ALL SELECT format('has the NO INHERIT constraint %I', conname) FROM constraints WHERE contype IN ('c', 'n') AND connoinherit
	UNION ALL SELECT format('is referred to by key %I of %s, which follows updates: PostgreSQL 14 takes a move between partitions for a delete', conname, name)
		FROM incoming WHERE confupdtype NOT IN ('a', 'r') AND current_setting('server_version_num')::int < 150000
	UNION ALL SELECT format('has the row trigger %I with a transition table, which a partitioned table cannot have', tgname) FROM triggers
		WHERE tgtype & 1 = 1 AND num_nonnulls(tgoldtable, tgnewtable) > 0
	UNION ALL SELECT format('is in publication %1$I, which would send its rows under the partitions'' names: run ALTER PUBLICATION %1$I SET (publish_via_partition_root = true)', pubname)
		FROM publications WHERE NOT pubviaroot AND (NOT pg_has_role(pubowner, 'USAGE')
			OR EXISTS (SELECT FROM pg_get_publication_tables(pubname::text) JOIN pg_class c ON c.oid = relid WHERE c.relispartition))
	UNION ALL SELECT format('is in publication %I of all tables, which on PostgreSQL 14 only its owner can have follow the change: run this as that role', pubname)
		FROM publications WHERE pubviaroot AND stale AND NOT pg_has_role(pubowner, 'USAGE')`

// ForeignSlot names a logical slot that follows no publication, and so decodes every table under its own name. It returns "" if there is none.
func ForeignSlot(ctx context.Context, db postgres.Querier) (slot string, err error) {
	err = db.QueryRow(ctx, `SELECT coalesce(min(slot_name::text), '') FROM pg_replication_slots
		WHERE database = current_database() AND (plugin <> 'pgoutput' OR NOT EXISTS (SELECT FROM pg_publication))`).Scan(&slot)
	return slot, err
}
