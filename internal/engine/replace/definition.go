package replace

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
)

// stage says when a line of a definition runs.
type stage string

const (
	// prepare makes the twins.
	prepare stage = "prepare"
	// calm keeps autovacuum off the neighbours while the application is not yet waiting, and lockViews and lockNeighbours stop it.
	calm           stage = "calm"
	lockViews      stage = "views"
	lockNeighbours stage = "neighbours"
	// release frees the old tables of what would keep them in place.
	release stage = "release"
	// repoint follows the renames. A view or a policy that is stated again finds the table that has the name now.
	repoint stage = "repoint"
	// finish follows once the old tables are out of the way.
	finish stage = "finish"
	// validate has the scans that must not hold the swap's locks.
	validate stage = "validate"
	// watch never runs: its lines only have to stay the same.
	watch stage = "watch"
)

type line struct {
	Stage stage
	SQL   string
}

// Definition has the statements that make the twins into the tables' equals, as of one moment.
type Definition struct {
	Replacement
	lines []line
	// before has each table's facts.
	before [][]fact
}

// Read reads the tables' definitions.
func (r Replacement) Read(ctx context.Context, db postgres.Querier) (*Definition, error) {
	d, p := &Definition{Replacement: r}, r.partitioning()
	for _, table := range r.Tables {
		// The facts come first, so that any later change shows when they are read again.
		facts, err := r.describe(ctx, db, table.OID, r.oids())
		if err != nil {
			return nil, err
		}
		s := r.Scaffold(table)
		rows, _ := db.Query(ctx, definitionSQL, table.OID, r.oids(), s.SQL("twin"), s.Name(""), p.Key, p.Widen)
		lines, err := pgx.CollectRows(rows, pgx.RowToStructByPos[line])
		if err != nil {
			return nil, err
		}
		d.before, d.lines = append(d.before, facts), append(d.lines, lines...)
	}
	return d, nil
}

// at lists a stage's statements. Two tables can share one, as they can a view.
func (d *Definition) at(s stage) (statements []string) {
	for _, l := range d.lines {
		if l.Stage == s && !slices.Contains(statements, l.SQL) {
			statements = append(statements, l.SQL)
		}
	}
	return statements
}

// Preparation makes the twins, which only their owner may use until the swap.
func (d *Definition) Preparation() []string { return d.at(prepare) }

// Validations are for Validate, once the swap has committed.
func (d *Definition) Validations() []string { return d.at(validate) }

// Signature stays the same for as long as twins that were made earlier still fit.
func (d *Definition) Signature() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", d.at(prepare), d.at(watch))))
}

// In definitionSQL, $3 is the twin, $4 starts the names in its scaffold, $5 is the partition key or "", and $6 widens the primary key.
// Besides what LIKE copies, it has everything that pg_dump would print for the table.
const definitionSQL = dependentsSQL + `, mode AS (
	SELECT $5::text <> '' AS partitions
), asides AS (
	SELECT c.oid, quote_ident(CASE WHEN octet_length(relname) <= 57 AND to_regclass(format('%s.%I', relnamespace::regnamespace, relname || '_first')) IS NULL
		THEN relname || '_first' ELSE 'first_' || c.oid END) AS aside FROM pg_class c WHERE c.oid IN (SELECT indexrelid FROM indexes)
), twins AS (
	SELECT i.*, aside, quote_ident($4::text || 'index_' || indexrelid) AS twin, format('%s.%I', relnamespace::regnamespace, $4 || 'index_' || indexrelid) AS qualified,
		k.oid AS key, k.conname, $6::bool AND indisprimary AS widened
	FROM indexes i JOIN asides ON asides.oid = indexrelid LEFT JOIN constraints k ON conindid = indexrelid AND contype IN ('p', 'u')
), neighbours AS (
	SELECT format('%s%s.%I', CASE relkind WHEN 'r' THEN 'ONLY ' END, relnamespace::regnamespace, relname) AS name FROM pg_class
	WHERE oid IN (SELECT confrelid FROM constraints UNION SELECT conrelid FROM incoming UNION SELECT polrelid FROM policies)
		AND oid <> ALL($2) AND has_table_privilege(oid, 'UPDATE, DELETE, TRUNCATE')
), keys AS (
	SELECT k.oid, conname, t.name, convalidated AND NOT partitions AS later FROM constraints k, t, mode WHERE contype = 'f'
	UNION ALL SELECT oid, conname, name, convalidated FROM incoming
), privileges(target, columns, owner, acl) AS (
	SELECT 'TABLE ' || name, '', relowner, coalesce(relacl, acldefault('r', relowner)) FROM t
	UNION ALL SELECT 'TABLE ' || name, format(' (%I)', attname), NULL, attacl FROM t, columns
	UNION ALL SELECT 'SEQUENCE ' || name, '', relowner, coalesce(relacl, acldefault('s', relowner)) FROM sequences WHERE deptype = 'i'
), defaulted AS (
	-- A new object gets the creating role's default privileges, which the old one may never have had.
	SELECT DISTINCT grantee, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS name FROM pg_default_acl, aclexplode(defaclacl)
), lines(stage, step, place, sql) AS (
	SELECT 'prepare', 0, 0::bigint, 'SET LOCAL default_tablespace = '''''
	UNION ALL SELECT 'prepare', 1, 0, format(
		'CREATE %sTABLE %s (LIKE %s INCLUDING DEFAULTS INCLUDING GENERATED INCLUDING CONSTRAINTS INCLUDING STORAGE INCLUDING COMPRESSION INCLUDING COMMENTS) %s%s',
		CASE relpersistence WHEN 'u' THEN 'UNLOGGED ' END, $3::text, name,
		CASE WHEN partitions THEN format('PARTITION BY RANGE (%I)', $5) ELSE format('USING %I', (SELECT amname FROM pg_am WHERE oid = relam)) END,
		(SELECT ' TABLESPACE ' || quote_ident(spcname) FROM pg_tablespace WHERE oid = reltablespace)) FROM t, mode
	-- Old rows may break a check that is not valid.
	UNION ALL SELECT 'prepare', 2, 0, format('ALTER TABLE %s DROP CONSTRAINT %I', $3, conname) FROM constraints WHERE contype = 'c' AND NOT convalidated
	UNION ALL SELECT 'prepare', 2, 0, format('ALTER TABLE %s DROP CONSTRAINT IF EXISTS ebb_voucher_%s', $3, $1) FROM mode WHERE partitions
	UNION ALL SELECT 'prepare', 2, 1, format('ALTER TABLE %s OWNER TO %s', $3, relowner::regrole) FROM t
	UNION ALL SELECT 'prepare', 2, 2, format('REVOKE ALL ON %s FROM %s', $3, defaulted.name) FROM t, defaulted WHERE grantee <> relowner
	UNION ALL SELECT 'prepare', 2, 3, format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', $3) FROM t WHERE relrowsecurity
	UNION ALL SELECT 'prepare', 3, place, format('ALTER TABLE %s SET (%s%I = %L)', $3, prefix, option_name, option_value)
		FROM t, mode, LATERAL (VALUES ('', reloptions), ('toast.', (SELECT reloptions FROM pg_class WHERE oid = t.reltoastrelid))) o(prefix, options),
			pg_options_to_table(options) WITH ORDINALITY AS u(option_name, option_value, place) WHERE NOT partitions
	UNION ALL SELECT 'prepare', 3, 0, format('ALTER TABLE %s ALTER %I SET STATISTICS %s', $3, attname, attstattarget) FROM columns WHERE attstattarget >= 0
	UNION ALL SELECT 'prepare', 3, 0, format('ALTER TABLE %s ALTER %I SET (%s)', $3, attname, options) FROM columns WHERE options IS NOT NULL

	UNION ALL SELECT 'prepare', 4, indexrelid::bigint, concat(
		(SELECT format('SET LOCAL default_tablespace = %L; ', spcname) FROM pg_tablespace WHERE oid = i.reltablespace),
		-- A partitioned table takes no key by way of an index.
		CASE WHEN partitions AND key IS NOT NULL THEN format('ALTER TABLE %s ADD CONSTRAINT %s %s%s', $3, twin,
			CASE WHEN widened THEN regexp_replace(pg_get_constraintdef(key), '\)( INCLUDE \(.*)?$', ', ' || replace(quote_ident($5), '\', '\\') || '\&') ELSE pg_get_constraintdef(key) END,
			' WITH (' || array_to_string(i.reloptions, ', ') || ')')
		ELSE format('CREATE %sINDEX %s ON %s %s', CASE WHEN indisunique THEN 'UNIQUE ' END, twin, $3,
			substr(pg_get_indexdef(indexrelid), length(format('CREATE %sINDEX %I ON %s ', CASE WHEN indisunique THEN 'UNIQUE ' END, i.relname, t.name)) + 1)) END,
		CASE WHEN i.reltablespace <> 0 THEN '; SET LOCAL default_tablespace = ''''' END) FROM twins i, t, mode
	UNION ALL SELECT 'prepare', 5, 0, format('ALTER TABLE %s ADD CONSTRAINT %s %s USING INDEX %2$s', $3, twin, CASE WHEN indisprimary THEN 'PRIMARY KEY' ELSE 'UNIQUE' END)
		FROM twins, mode WHERE key IS NOT NULL AND NOT partitions
	UNION ALL SELECT 'prepare', 6, 0, format('ALTER INDEX %s ALTER %s SET STATISTICS %s', qualified, attnum, attstattarget)
		FROM twins JOIN pg_attribute ON attrelid = indexrelid WHERE attstattarget >= 0
	UNION ALL SELECT 'prepare', 6, 0, format('ALTER TABLE %s CLUSTER ON %s', $3, twin) FROM twins, mode WHERE indisclustered AND NOT partitions
	UNION ALL SELECT 'prepare', 6, 0, format('ALTER TABLE %s REPLICA IDENTITY %s', $3, CASE relreplident WHEN 'f' THEN 'FULL'
		ELSE coalesce((SELECT 'USING INDEX ' || twin FROM twins WHERE indisreplident), 'NOTHING') END) FROM t WHERE relreplident <> 'd'

	UNION ALL SELECT 'calm', 0, 0, name FROM neighbours
	UNION ALL SELECT 'neighbours', 0, 0, format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', name) FROM neighbours
	-- LOCK would take a view's tables too. This changes nothing, and takes the view alone.
	UNION ALL SELECT 'views', 0, -oid::bigint, format('ALTER VIEW %s SET SCHEMA %s', name, relnamespace::regnamespace) FROM views

	UNION ALL SELECT 'release', 0, 0, format('ALTER TABLE %s DROP CONSTRAINT %I', name, conname) FROM incoming
	UNION ALL SELECT 'release', 0, 0, format('ALTER SEQUENCE %s OWNED BY %s.%I', name, $3, attname) FROM sequences WHERE deptype = 'a'
	-- A table that stays as a partition gives up the names that its parent takes, and what the parent passes down.
	UNION ALL SELECT 'release', step, 0, sql FROM mode, (
		SELECT 1, format('DROP TRIGGER %I ON %s', tgname, name) FROM t, triggers
		UNION ALL SELECT 1, format('DROP POLICY %I ON %s', polname, name) FROM policies WHERE polrelid = $1
		UNION ALL SELECT 1, format('ALTER PUBLICATION %I DROP TABLE ONLY %s', pubname, name) FROM t, listings
		UNION ALL SELECT 1, format('ALTER PUBLICATION %I SET (publish_via_partition_root = true)', pubname) FROM publications WHERE stale
		UNION ALL SELECT 1, format('ALTER TABLE %s ALTER %I DROP IDENTITY', name, attname) FROM t, columns WHERE attidentity <> ''
		UNION ALL SELECT 1, format('ALTER TABLE %s DROP CONSTRAINT %I', name, conname) FROM t, constraints WHERE contype = 'c' AND NOT convalidated
		-- A REVOKE on the parent would miss these.
		UNION ALL SELECT DISTINCT 1, format('REVOKE ALL ON %s FROM %s', name, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
			FROM t, privileges, aclexplode(acl) WHERE target = 'TABLE ' || name AND grantee <> relowner
		UNION ALL SELECT 1, format('ALTER STATISTICS %s RENAME TO first_%s', name, oid) FROM statistics
		UNION ALL SELECT 2, format('ALTER INDEX %s.%I RENAME TO %s', relnamespace::regnamespace, relname, aside) FROM twins WHERE NOT widened
		UNION ALL SELECT 2, format('ALTER TABLE %s DROP CONSTRAINT %I, ADD CONSTRAINT %s PRIMARY KEY USING INDEX %I', name, conname, aside, $4 || 'key') FROM t, twins WHERE widened
	) AS stays(step, sql) WHERE partitions

	UNION ALL SELECT 'repoint', 0, 0, format('CREATE OR REPLACE VIEW %s%s AS%s', name, ' WITH (' || array_to_string(reloptions, ', ') || ')', rtrim(pg_get_viewdef(oid), ';')) FROM views
	UNION ALL SELECT 'repoint', 0, 0, format('ALTER POLICY %I ON %s%s', polname, name, conditions) FROM policies WHERE polrelid <> $1

	UNION ALL SELECT 'finish', 1, 0, format('ALTER INDEX %s RENAME TO %I', qualified, relname) FROM twins
	UNION ALL SELECT 'finish', 2, 0, format(
		'ALTER TABLE %s ALTER %I ADD GENERATED %s AS IDENTITY (SEQUENCE NAME %s START %s INCREMENT %s MINVALUE %s MAXVALUE %s CACHE %s %sCYCLE)',
		t.name, attname, CASE attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END, q.name, seqstart, seqincrement, seqmin, seqmax, seqcache,
		CASE WHEN NOT seqcycle THEN 'NO ' END) FROM sequences q, t WHERE deptype = 'i'
	UNION ALL SELECT 'finish', 3, k.oid::bigint, format('ALTER TABLE %s ADD CONSTRAINT %I %s', name, conname, pg_get_constraintdef(k.oid))
		FROM t, constraints k WHERE contype = 'c' AND NOT convalidated
	-- A parent's key takes over its first partition's, which is valid already.
	UNION ALL SELECT 'finish', 3, oid::bigint, format('ALTER TABLE %s ADD CONSTRAINT %I %s%s', name, conname, pg_get_constraintdef(oid), CASE WHEN later THEN ' NOT VALID' END) FROM keys
	UNION ALL SELECT 'validate', 0, 0, format('ALTER TABLE %s VALIDATE CONSTRAINT %I', name, conname) FROM keys WHERE later

	UNION ALL SELECT 'finish', 4, 0, format('REVOKE ALL ON %s FROM %s', target, (
			SELECT string_agg(name, ', ' ORDER BY name) FROM (SELECT owner::regrole::text UNION SELECT name FROM defaulted) r(name)))
		FROM privileges WHERE owner IS NOT NULL
	UNION ALL SELECT 'finish', 5, min(place), format('GRANT %s ON %s TO %s%s', string_agg(privilege || columns, ', ' ORDER BY place), target,
			CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, CASE WHEN grantable THEN ' WITH GRANT OPTION' END)
		FROM privileges, aclexplode(acl) WITH ORDINALITY AS a(grantor, grantee, privilege, grantable, place) GROUP BY target, columns, grantee, grantable

	UNION ALL SELECT 'finish', 6, 0, format('%s; ALTER STATISTICS %s OWNER TO %s; ALTER STATISTICS %2$s SET STATISTICS %4$s',
		pg_get_statisticsobjdef(oid), name, stxowner::regrole, coalesce(stxstattarget, -1)) FROM statistics
	UNION ALL SELECT 'finish', 6, 0, pg_get_triggerdef(oid) FROM triggers
	UNION ALL SELECT 'finish', 7, 0, format('ALTER TABLE %s %s TRIGGER %I', name, CASE tgenabled WHEN 'D' THEN 'DISABLE' WHEN 'A' THEN 'ENABLE ALWAYS' ELSE 'ENABLE REPLICA' END, tgname)
		FROM triggers, t WHERE tgenabled <> 'O'
	UNION ALL SELECT 'finish', 7, 0, format('CREATE POLICY %I ON %s AS %s FOR %s TO %s%s', polname, name, CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
		CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
		(SELECT string_agg(CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END, ', ') FROM unnest(polroles) AS role), conditions) FROM policies WHERE polrelid = $1
	UNION ALL SELECT 'finish', 7, 0, format('ALTER TABLE %s FORCE ROW LEVEL SECURITY', name) FROM t WHERE relforcerowsecurity
	UNION ALL SELECT 'finish', 7, 0, format('ALTER PUBLICATION %I ADD TABLE ONLY %s%s', pubname, name, filter) FROM t, listings
	UNION ALL SELECT 'finish', 8, 0, format('COMMENT ON %s IS %L', what, comment) FROM (
		SELECT 'TABLE ' || name, oid, 'pg_class' FROM t
		UNION ALL SELECT format('INDEX %s.%I', relnamespace::regnamespace, relname), indexrelid, 'pg_class' FROM indexes
		UNION ALL SELECT 'SEQUENCE ' || name, seqrelid, 'pg_class' FROM sequences WHERE deptype = 'i'
		UNION ALL SELECT format('CONSTRAINT %I ON %s', conname, name), k.oid, 'pg_constraint' FROM t, constraints k
		UNION ALL SELECT format('CONSTRAINT %I ON %s', conname, name), oid, 'pg_constraint' FROM incoming
		UNION ALL SELECT 'STATISTICS ' || name, oid, 'pg_statistic_ext' FROM statistics
		UNION ALL SELECT format('TRIGGER %I ON %s', tgname, name), g.oid, 'pg_trigger' FROM t, triggers g
		UNION ALL SELECT format('POLICY %I ON %s', polname, name), oid, 'pg_policy' FROM policies WHERE polrelid = $1
	) AS commented(what, oid, catalog), obj_description(oid, catalog::name) AS comment WHERE comment IS NOT NULL

	UNION ALL SELECT 'watch', 0, 0, relfilenode::text FROM t
	UNION ALL SELECT 'watch', 1, 0, concat_ws(' ', tgname, tgenabled, g.xmin, p.xmin) FROM pg_trigger g JOIN pg_proc p ON p.oid = tgfoid
		WHERE tgrelid IN (SELECT $1 UNION SELECT conrelid FROM incoming) AND starts_with(proname, $4)
	UNION ALL SELECT 'watch', 2, 0, oid::text FROM incoming
	UNION ALL SELECT 'watch', 2, 0, concat_ws(' ', oid, conname) FROM constraints WHERE contype IN ('c', 'n')
	UNION ALL SELECT 'watch', 3, attnum, concat_ws(' ', $1, attname, atttypid, atttypmod, attcollation, attnotnull, attstorage, attcompression, attgenerated,
		(SELECT adbin FROM pg_attrdef WHERE adrelid = $1 AND adnum = attnum), col_description($1, attnum)) FROM columns
)
SELECT stage, sql FROM lines ORDER BY step, place, sql`
