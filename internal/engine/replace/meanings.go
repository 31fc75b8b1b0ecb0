package replace

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// meaningsSQL finds SQL that would go on running after the replacement, and mean something else. $3 is the partition key or "".
// $4, $5 and $6 have the holds' and the policy's conditions: whose each is, its text, and whether it is about the table's own rows.
// It goes by the text, and errs toward refusing. In pg_trigger.tgtype, 1 is FOR EACH ROW, 2 is BEFORE and 4 is INSERT.
const meaningsSQL = dependentsSQL + `, words AS (
	SELECT regexp_replace(relname, '\W', '.', 'g') AS name, regexp_replace($3::text, '\W', '.', 'g') AS key, $3 <> '' AS partitions,
		(SELECT nspname::text FROM pg_namespace WHERE oid = relnamespace) AS schema FROM t
), functions AS (
	SELECT p.oid, proconfig, lanname, regexp_replace(prosrc, '--[^\n]*', ' ', 'g') AS text FROM pg_proc p JOIN pg_language l ON l.oid = prolang WHERE p.oid >= 16384 AND $3 <> ''
), texts(what, text, decides) AS (
	SELECT what, text, true FROM words, unnest($4::text[], $5::text[], $6::bool[]) AS given(what, text, own) WHERE own OR text ~* ('(^|\W)' || name || '(\W|$)')
	UNION ALL SELECT 'view ' || name, pg_get_viewdef(oid), false FROM views WHERE $3 <> ''
	UNION ALL SELECT format('row security policy %I of %s', polname, name), conditions, false FROM policies
	UNION ALL SELECT 'function ' || oid::regprocedure::text, text, false FROM functions, words WHERE text ~* ('(^|\W)' || name || '(\W|$)')
		AND (strpos(lower(text), lower(schema)) > 0 OR NOT EXISTS (SELECT FROM unnest(proconfig) AS setting WHERE setting ~ '^search_path=' AND strpos(setting, schema) = 0))
), row_triggers AS (
	SELECT g.*, text, lanname FROM triggers g JOIN functions p ON p.oid = tgfoid WHERE tgtype & 1 = 1
)
SELECT format('is read by %s by its %s, which would change: use its key', what, lower(used[1])) FROM texts, words,
	regexp_match(text, CASE WHEN partitions THEN '\m(ctid|tableoid)\M' ELSE '\m(ctid|xmin|xmax|cmin|cmax)\M' END, 'i') AS used WHERE decides AND used IS NOT NULL
UNION SELECT format('is read with ONLY by %s, which would then find no rows: leave the word out', what) FROM texts, words
	WHERE partitions AND text ~* ('\mONLY[\s(]+(%|''\s*\|\||([^\s.]+\.)?"?' || name || '(\W|$))')
UNION SELECT format('is used by %s, which knows rows by ctid: that would mean a row in each partition, so add tableoid or use the key', what) FROM texts, words
	WHERE partitions AND NOT decides AND text ~* '\mctid\M' AND text !~* '\mtableoid\M'
UNION SELECT format('is used by %s, which has an INSERT return xmin or xmax: a partitioned table cannot', what) FROM texts, words
	WHERE partitions AND text ~* '\mINSERT\M[^;]*\mRETURNING\M[^;]*\mxm(in|ax)\M'
UNION SELECT format('has trigger %I, which reads its table''s name and would get a partition''s: have it use pg_partition_root(TG_RELID), or an argument', tgname)
	FROM row_triggers WHERE text ~* '\mTG_(TABLE_NAME|RELNAME|RELID)\M' AND text !~* 'pg_partition_root'
UNION SELECT format('has trigger %I, which may set %I after the row has been given its partition, so inserts could fail: use a default, and have the trigger return NEW', tgname, $3)
	FROM row_triggers, words WHERE tgtype & 6 = 6 AND (encode(tgargs, 'escape') ~ ('(^|\\000)' || key || '\\000') OR CASE lanname
		WHEN 'plpgsql' THEN text ~* format('(;|\*/|\m(BEGIN|THEN|ELSE|LOOP))\s*(%1$s\s*:?=|RETURN\M(?!\s*(NEW|OLD|NULL|coalesce\s*\(\s*NEW\s*,\s*OLD\s*\))\s*;))'
			|| '|\mINTO\s+(STRICT\s+)?([\w."]+\s*,\s*)*%1$s\s*[\s,;]|\mALIAS\s+FOR\s+NEW\M', 'NEW(\s*\.\s*"?' || key || '"?)?')
		ELSE text ~ ('\m' || key || '\M') END)
ORDER BY 1`

// changedMeanings says what would be left with another meaning: SQL that knows the table in a way that the replacement changes, and stored references to it.
func (r Replacement) changedMeanings(ctx context.Context, db postgres.Querier, table *catalog.Table) ([]string, error) {
	var whose, texts []string
	var own []bool
	holds, err := ledger.HoldsIfAny(ctx, db)
	if err != nil {
		return nil, err
	}
	for _, hold := range holds {
		whose, texts, own = append(whose, fmt.Sprintf("hold %q", hold.Name)), append(texts, hold.Where), append(own, hold.Table == table.OID)
	}
	add := func(what string, rule policy.Rule) {
		for _, fragment := range rule.AllSQL() {
			whose, texts, own = append(whose, what), append(texts, fragment.SQL), append(own, rule.NamesTable(table.Schema, table.Name))
		}
	}
	for _, rule := range slices.Concat(r.Policy.AsWritten(), r.Policy.Rules) {
		add(fmt.Sprintf("rule %q", rule.Name), rule)
	}
	for _, subject := range r.Policy.Subjects {
		for _, entry := range subject.Appearances {
			for _, rule := range entry.AsRules() {
				add(fmt.Sprintf("subject %q", subject.Name), rule)
			}
		}
	}
	rows, _ := db.Query(ctx, meaningsSQL, table.OID, r.oids(), r.partitioning().Key, whose, texts, own)
	found, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return nil, err
	}
	stored, err := storedReferences(ctx, db, table.OID)
	return append(found, stored...), err
}

// storedReferences looks into the columns of type regclass that this role may read.
func storedReferences(ctx context.Context, db postgres.Querier, table uint32) (found []string, err error) {
	rows, _ := db.Query(ctx, `
		SELECT quote_ident(attname), c.oid::regclass::text FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
		WHERE atttypid = 'regclass'::regtype AND relkind = 'r' AND nspname !~ '^(pg_|ebb$)'
			AND has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, attnum, 'SELECT') AND NOT row_security_active(c.oid)`)
	columns, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct{ Name, Table string }])
	for i := 0; err == nil && i < len(columns); i++ {
		var stored bool
		err = db.QueryRow(ctx, fmt.Sprintf("SELECT EXISTS (SELECT FROM ONLY %s WHERE %s = $1::oid)", columns[i].Table, columns[i].Name), table).Scan(&stored)
		if stored {
			found = append(found, fmt.Sprintf("is stored by its OID in column %s of %s, which would lead nowhere: store its name as text", columns[i].Name, columns[i].Table))
		}
	}
	return found, err
}
