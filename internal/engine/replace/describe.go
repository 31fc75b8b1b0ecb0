package replace

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
)

// fact is one thing that must be true of a table before and after it is replaced.
type fact struct {
	Of, Is string
	// Body is SQL as the server prints it, and Query is a view's.
	Body, Query string
}

// The server prints an expression that it has parsed a second time with other brackets and casts.
var bracketsAndCasts = regexp.MustCompile(`::(character varying|[\w."]+)(\[\])?|[()]`)

// survivesAs leaves a view's query out, which is printed with still more liberty. The server holds its columns to what they were.
func (f fact) survivesAs(after fact) bool {
	return f.Of == after.Of && f.Is == after.Is && bracketsAndCasts.ReplaceAllString(f.Body, "") == bracketsAndCasts.ReplaceAllString(after.Body, "")
}

func (r Replacement) describe(ctx context.Context, db postgres.Querier, table uint32, all []uint32) ([]fact, error) {
	p := r.partitioning()
	rows, _ := db.Query(ctx, describeSQL, table, all, p.Key != "", p.Widen)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[fact])
}

// Differs is a swap that was rolled back, because the new table would not have been the old one's equal.
type Differs struct{ Table, Part string }

func (d Differs) Error() string {
	return fmt.Sprintf("%s of %s would not be the same afterwards, so the table stays as it is: if an event trigger changes new objects, disable it meanwhile, and otherwise report this as a fault in ebb", d.Part, d.Table)
}

// difference names a part that only one side has in that form, or returns "".
func difference(before, after []fact) string {
	for _, sides := range [][2][]fact{{before, after}, {after, before}} {
		for _, f := range sides[0] {
			if !slices.ContainsFunc(sides[1], f.survivesAs) {
				return f.Of
			}
		}
	}
	return ""
}

// describeSQL reads the catalog apart from the statements that carry it over. With $3 it leaves out
// what only a partition can have, and with $4 the primary key's columns.
var describeSQL = dependentsSQL + `, facts(part, state, body, query) AS (
	SELECT 'the owner, the settings or the comment', concat_ws('|', relowner, relpersistence, relrowsecurity, relforcerowsecurity, reltablespace,
		CASE WHEN relreplident = 'i' AND NOT EXISTS (SELECT FROM indexes WHERE indisreplident) THEN 'n' ELSE relreplident END, obj_description(oid, 'pg_class')), '', '' FROM t
	UNION ALL SELECT 'the storage', concat_ws('|', relam, reloptions, (SELECT reloptions FROM pg_class WHERE oid = t.reltoastrelid),
		(SELECT relname FROM indexes WHERE indisclustered)), '', '' FROM t WHERE NOT $3::bool
	UNION ALL SELECT 'a privilege', ` + sortedSQL("coalesce(relacl, acldefault('r', relowner))") + `, '', '' FROM t
	UNION ALL SELECT format('column %I', attname), concat_ws('|', row_number() OVER (ORDER BY attnum), atttypid, atttypmod, attcollation, attnotnull, attidentity, attgenerated,
			attstorage, attcompression, attstattarget, options, ` + sortedSQL("attacl") + `, col_description($1, attnum)),
		coalesce((SELECT pg_get_expr(adbin, $1) FROM pg_attrdef WHERE adrelid = $1 AND adnum = attnum), ''), '' FROM columns
	UNION ALL SELECT format('index %I', relname), concat_ws('|', indisvalid, indisprimary, indisreplident, reltablespace, obj_description(indexrelid, 'pg_class')),
		CASE WHEN $4::bool AND indisprimary THEN '' ELSE replace(pg_get_indexdef(indexrelid), ' ON ONLY ', ' ON ') END, '' FROM indexes
	UNION ALL SELECT format('constraint %I', conname), concat_ws('|', conrelid::regclass, contype = 'f' OR convalidated, obj_description(oid, 'pg_constraint')),
		CASE WHEN $4 AND contype = 'p' THEN '' ELSE replace(pg_get_constraintdef(oid), ' NOT VALID', '') END, ''
		FROM pg_constraint WHERE oid IN (SELECT oid FROM constraints UNION ALL SELECT oid FROM incoming)
	UNION ALL SELECT format('trigger %I', tgname), concat_ws('|', tgenabled, obj_description(oid, 'pg_trigger')), pg_get_triggerdef(oid), '' FROM triggers
	UNION ALL SELECT format('policy %I', polname), concat_ws('|', name, polcmd, polpermissive, polroles, obj_description(oid, 'pg_policy')), conditions, '' FROM policies
	UNION ALL SELECT 'view ' || name, concat_ws('|', oid, relowner, reloptions), '', pg_get_viewdef(oid) FROM views
	UNION ALL SELECT 'sequence ' || name, concat_ws('|', attname, deptype, seqtypid, seqstart, seqincrement, seqmin, seqmax, seqcache, seqcycle, relowner,
		` + sortedSQL("coalesce(relacl, acldefault('s', relowner))") + `, obj_description(seqrelid, 'pg_class')), '', '' FROM sequences
	UNION ALL SELECT 'statistics ' || name, concat_ws('|', stxowner, coalesce(stxstattarget, -1), obj_description(oid, 'pg_statistic_ext')), pg_get_statisticsobjdef(oid), '' FROM statistics
	UNION ALL SELECT format('publication %I', pubname), '', filter, '' FROM listings
	UNION ALL SELECT pg_describe_object(classid, objid, 0), '', '', '' FROM t, needs
		WHERE CASE classid WHEN 'pg_class'::regclass THEN refclassid = 'pg_type'::regclass WHEN 'pg_type'::regclass THEN objid NOT IN (reltype, typarray)
			ELSE classid NOT IN ('pg_constraint'::regclass, 'pg_trigger'::regclass) END
)
SELECT * FROM facts ORDER BY 1, 2, 3`

func sortedSQL(acl string) string {
	return "ARRAY(SELECT item::text FROM unnest(" + acl + ") AS item ORDER BY 1)::text"
}
