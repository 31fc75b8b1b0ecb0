package tableswitch

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
)

// When a statement that carries part of a table's definition over to its twin runs.
const (
	atPrepare = "prepare"
	// beforeDrop is in the swap, while the old table still exists.
	beforeDrop = "before"
	// afterRename is in the swap, once every twin has its table's name.
	afterRename = "after"
	// afterSwap is for the scans that must not hold the swap's locks.
	afterSwap = "validate"
)

// line is one statement of a definition.
type line struct {
	When string
	SQL  string
}

// define lists the statements that make the twin into the table's equal. Besides what LIKE copies,
// that is everything that pg_dump would print for it.
func (s scaffold) define(ctx context.Context, tx pgx.Tx) ([]line, error) {
	rows, _ := tx.Query(ctx, definitionSQL, s.table.OID, s.sql("twin"), s.name("index_"), s.name("mirror"))
	return pgx.CollectRows(rows, pgx.RowToStructByPos[line])
}

func runLines(ctx context.Context, tx pgx.Tx, lines []line, when string) error {
	for _, l := range lines {
		if l.When == when {
			if _, err := tx.Exec(ctx, l.SQL); err != nil {
				return err
			}
		}
	}
	return nil
}

// sequence is an identity column's sequence, which is made anew with the table.
type sequence struct {
	name   string
	last   int64
	called bool
}

// freezeSequences reads where the table's identity sequences stand, and keeps them there until the transaction ends.
func (s scaffold) freezeSequences(ctx context.Context, tx pgx.Tx) ([]sequence, error) {
	rows, _ := tx.Query(ctx, `
		SELECT format('%s.%I', c.relnamespace::regnamespace, c.relname), q.seqincrement
		FROM pg_depend d JOIN pg_sequence q ON q.seqrelid = d.objid JOIN pg_class c ON c.oid = d.objid
		WHERE d.classid = 'pg_class'::regclass AND d.refclassid = 'pg_class'::regclass AND d.refobjid = $1 AND d.deptype = 'i'`, s.table.OID)
	found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct {
		Name      string
		Increment int64
	}])
	sequences := make([]sequence, len(found))
	for i := 0; err == nil && i < len(found); i++ {
		q := &sequences[i]
		q.name = found[i].Name
		// An ALTER that changes nothing is the only way to lock a sequence.
		if _, err = tx.Exec(ctx, fmt.Sprintf("ALTER SEQUENCE %s INCREMENT BY %d", q.name, found[i].Increment)); err == nil {
			err = tx.QueryRow(ctx, "SELECT last_value, is_called FROM "+q.name).Scan(&q.last, &q.called)
		}
	}
	return sequences, err
}

func (q sequence) resume() line {
	return line{afterRename, fmt.Sprintf("SELECT setval(%s, %d, %t)", postgres.Literal(q.name), q.last, q.called)}
}

// In definitionSQL, $2 is the twin, $3 starts the names of its indexes, and $4 is the mirror function.
// The lines marked "watch" never run: they only have to stay the same.
const definitionSQL = `
WITH t AS (
	SELECT c.*, format('%s.%I', c.relnamespace::regnamespace, c.relname) AS name FROM pg_class c WHERE c.oid = $1
), columns AS (
	SELECT * FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
), indexes AS (
	SELECT i.*, c.relname, c.reltablespace, quote_ident($3 || c.oid) AS twin, format('%s.%I', c.relnamespace::regnamespace, $3 || c.oid) AS qualified
	FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid WHERE i.indrelid = $1
), constraints AS (
	SELECT * FROM pg_constraint WHERE conrelid = $1 AND conparentid = 0
), sequences AS (
	SELECT q.*, c.relacl, c.relowner, format('%s.%I', c.relnamespace::regnamespace, c.relname) AS name, a.attname, a.attidentity, d.deptype
	FROM pg_depend d JOIN pg_sequence q ON q.seqrelid = d.objid JOIN pg_class c ON c.oid = d.objid JOIN columns a ON a.attnum = d.refobjsubid
	WHERE d.classid = 'pg_class'::regclass AND d.refclassid = 'pg_class'::regclass AND d.refobjid = $1 AND d.deptype IN ('a', 'i')
), triggers AS (
	SELECT g.*, p.proname = $4 AS mirrors, concat_ws(' ', g.xmin, p.xmin) AS version
	FROM pg_trigger g JOIN pg_proc p ON p.oid = g.tgfoid WHERE g.tgrelid = $1 AND NOT g.tgisinternal
), statistics AS (
	SELECT x.*, format('%s.%I', stxnamespace::regnamespace, stxname) AS name FROM pg_statistic_ext x WHERE stxrelid = $1
), privileges(moment, target, columns, owner, acl) AS (
	SELECT 'prepare', 'TABLE ' || $2::text, '', relowner, coalesce(relacl, acldefault('r', relowner)) FROM t
	UNION ALL SELECT 'prepare', 'TABLE ' || $2, format(' (%I)', attname), NULL, attacl FROM columns
	UNION ALL SELECT 'after', 'SEQUENCE ' || name, '', relowner, coalesce(relacl, acldefault('s', relowner)) FROM sequences WHERE deptype = 'i'
), lines(moment, stage, place, sql) AS (
	SELECT 'prepare', 1, 0::bigint, format(
		'CREATE %s TABLE %s (LIKE %s INCLUDING DEFAULTS INCLUDING GENERATED INCLUDING STORAGE INCLUDING COMPRESSION INCLUDING COMMENTS) USING %I %s',
		CASE relpersistence WHEN 'u' THEN 'UNLOGGED' END, $2, name, (SELECT amname FROM pg_am WHERE oid = relam),
		(SELECT 'TABLESPACE ' || quote_ident(spcname) FROM pg_tablespace WHERE oid = reltablespace)) FROM t
	UNION ALL SELECT 'prepare', 0, 0, 'SET LOCAL default_tablespace = '''''
	UNION ALL SELECT 'prepare', 2, 0, format('ALTER TABLE %s OWNER TO %s', $2, relowner::regrole) FROM t
	UNION ALL SELECT 'prepare', 3, place, format('ALTER TABLE %s SET (%s%I = %L)', $2, prefix, option_name, option_value)
		FROM t, LATERAL (VALUES ('', reloptions), ('toast.', (SELECT reloptions FROM pg_class WHERE oid = t.reltoastrelid))) o(prefix, options),
			pg_options_to_table(options) WITH ORDINALITY AS u(option_name, option_value, place)
	UNION ALL SELECT 'prepare', 3, 0, format('ALTER TABLE %s ALTER %I SET STATISTICS %s', $2, attname, attstattarget) FROM columns WHERE attstattarget >= 0
	UNION ALL SELECT 'prepare', 3, 0, format('ALTER TABLE %s ALTER %I SET (%s)', $2, attname, array_to_string(attoptions, ', '))
		FROM columns WHERE attoptions IS NOT NULL
	UNION ALL SELECT 'prepare', 3, 0, format('COMMENT ON TABLE %s IS %L', $2, obj_description($1, 'pg_class'))

	UNION ALL SELECT 'prepare', 4, indexrelid::bigint, format('SET LOCAL default_tablespace = %L; CREATE %s INDEX %s ON %s %s; COMMENT ON INDEX %s IS %L',
		coalesce((SELECT spcname FROM pg_tablespace WHERE oid = i.reltablespace), ''), CASE WHEN indisunique THEN 'UNIQUE' END, twin, $2,
		substr(pg_get_indexdef(indexrelid), length(format('CREATE %sINDEX %I ON %s ', CASE WHEN indisunique THEN 'UNIQUE ' END, i.relname, t.name)) + 1),
		qualified, obj_description(indexrelid, 'pg_class')) FROM indexes i, t
	UNION ALL SELECT 'prepare', 5, 0, format('ALTER TABLE %s ADD CONSTRAINT %s %s USING INDEX %2$s', $2, twin, CASE contype WHEN 'p' THEN 'PRIMARY KEY' ELSE 'UNIQUE' END)
		FROM constraints JOIN indexes ON indexrelid = conindid WHERE contype IN ('p', 'u')
	UNION ALL SELECT 'prepare', 6, 0, format('ALTER INDEX %s ALTER %s SET STATISTICS %s', qualified, attnum, attstattarget)
		FROM indexes JOIN pg_attribute ON attrelid = indexrelid WHERE attstattarget >= 0
	UNION ALL SELECT 'prepare', 6, 0, format('ALTER TABLE %s CLUSTER ON %s', $2, twin) FROM indexes WHERE indisclustered
	UNION ALL SELECT 'prepare', 6, 0, format('ALTER TABLE %s REPLICA IDENTITY %s', $2, CASE relreplident WHEN 'f' THEN 'FULL' WHEN 'd' THEN 'DEFAULT'
		ELSE coalesce((SELECT 'USING INDEX ' || twin FROM indexes WHERE indisreplident), 'NOTHING') END) FROM t
	UNION ALL SELECT 'after', 1, 0, format('ALTER INDEX %s RENAME TO %I', qualified, relname) FROM indexes

	-- Old rows may break a check that is not valid, and the twin is not whole until the swap.
	UNION ALL SELECT CASE WHEN contype = 'c' AND convalidated THEN 'prepare' ELSE 'after' END, 7, k.oid::bigint,
		format('ALTER TABLE %s ADD CONSTRAINT %I %s %s', CASE WHEN contype = 'c' AND convalidated THEN $2 ELSE t.name END,
			conname, pg_get_constraintdef(k.oid), CASE WHEN contype = 'f' AND convalidated THEN 'NOT VALID' END)
		FROM constraints k, t WHERE contype IN ('c', 'f')
	UNION ALL SELECT 'validate', 0, 0, format('ALTER TABLE %s VALIDATE CONSTRAINT %I', t.name, conname) FROM constraints, t WHERE contype = 'f' AND convalidated
	UNION ALL SELECT 'after', 8, 0, format('COMMENT ON CONSTRAINT %I ON %s IS %L', conname, t.name, comment)
		FROM constraints k, t, obj_description(k.oid, 'pg_constraint') comment WHERE comment IS NOT NULL

	UNION ALL SELECT 'before', 0, 0, format('ALTER SEQUENCE %s OWNED BY %s.%I', name, $2, attname) FROM sequences WHERE deptype = 'a'
	UNION ALL SELECT 'after', 2, 0, format(
		'ALTER TABLE %s ALTER %I ADD GENERATED %s AS IDENTITY (SEQUENCE NAME %s START %s INCREMENT %s MINVALUE %s MAXVALUE %s CACHE %s %s CYCLE); COMMENT ON SEQUENCE %4$s IS %11$L',
		t.name, attname, CASE attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END, q.name, seqstart, seqincrement, seqmin, seqmax, seqcache,
		CASE WHEN NOT seqcycle THEN 'NO' END, obj_description(seqrelid, 'pg_class')) FROM sequences q, t WHERE deptype = 'i'

	-- A new object gets the creating role's default privileges, which the old one may never have had.
	UNION ALL SELECT moment, 9, 0, format('REVOKE ALL ON %s FROM %s', target, (
			SELECT string_agg(DISTINCT CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END, ', ')
			FROM (SELECT owner UNION ALL SELECT grantee FROM pg_default_acl, aclexplode(defaclacl)) r(role)))
		FROM privileges WHERE owner IS NOT NULL
	UNION ALL SELECT moment, 10, place, format('GRANT %s%s ON %s TO %s %s', privilege, columns, target,
			CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, CASE WHEN grantable THEN 'WITH GRANT OPTION' END)
		FROM privileges, aclexplode(acl) WITH ORDINALITY AS a(grantor, grantee, privilege, grantable, place)

	UNION ALL SELECT 'after', 11, 0, format('%s; ALTER STATISTICS %s OWNER TO %s; ALTER STATISTICS %2$s SET STATISTICS %4$s; COMMENT ON STATISTICS %2$s IS %5$L',
		pg_get_statisticsobjdef(oid), name, stxowner::regrole, coalesce(stxstattarget, -1), obj_description(oid, 'pg_statistic_ext')) FROM statistics
	UNION ALL SELECT 'after', 12, 0, format('%s; ALTER TABLE %s %s TRIGGER %I; COMMENT ON TRIGGER %4$I ON %2$s IS %5$L', pg_get_triggerdef(g.oid), t.name,
		CASE tgenabled WHEN 'D' THEN 'DISABLE' WHEN 'A' THEN 'ENABLE ALWAYS' WHEN 'R' THEN 'ENABLE REPLICA' ELSE 'ENABLE' END,
		tgname, obj_description(g.oid, 'pg_trigger')) FROM triggers g, t WHERE NOT mirrors

	UNION ALL SELECT 'watch', 0, 0, relfilenode::text FROM t
	UNION ALL SELECT 'watch', 1, 0, concat_ws(' ', tgname, tgenabled, version) FROM triggers WHERE mirrors
	UNION ALL SELECT 'watch', 2, attnum, concat_ws(' ', attname, atttypid, atttypmod, attcollation, attnotnull, attstorage, attcompression, attgenerated,
		(SELECT adbin FROM pg_attrdef WHERE adrelid = $1 AND adnum = attnum), col_description($1, attnum)) FROM columns
)
SELECT moment, sql FROM lines ORDER BY stage, place, sql`
