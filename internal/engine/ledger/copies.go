package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/postgres"
)

// Copying says that rows of one table go to another. An OID is 0 where it is not known.
type Copying struct{ Source, Target catalog.Relation }

// RecordCopies comes before the rows. It records the tables above each source too, since a partition may be dropped.
func RecordCopies(ctx context.Context, tx pgx.Tx, copies []Copying) error {
	var sources []uint32
	var sourceSchemas, sourceNames, schemas, names []string
	for _, c := range copies {
		sources, sourceSchemas, sourceNames = append(sources, c.Source.OID), append(sourceSchemas, c.Source.Schema), append(sourceNames, c.Source.Name)
		schemas, names = append(schemas, c.Target.Schema), append(names, c.Target.Name)
	}
	_, err := tx.Exec(ctx, `
		WITH RECURSIVE copied(source, source_name, target, target_name) AS (
			SELECT unnest(ARRAY[coalesce((SELECT oid FROM pg_class WHERE oid = given.source), (`+tableNamedSQL("source_schema", "source_name")+`), 0), given.source]),
				`+quotedSQL("source_schema", "source_name")+`, coalesce((`+tableNamedSQL("schema", "name")+`), 0), `+quotedSQL("schema", "name")+`
			FROM unnest($1::oid[], $2::name[], $3::name[], $4::name[], $5::name[]) AS given(source, source_schema, source_name, schema, name)
			UNION SELECT c.oid, `+quotedSQL("nspname", "relname")+`, target, target_name
			FROM copied JOIN pg_inherits ON inhrelid = source JOIN pg_class c ON c.oid = inhparent JOIN pg_namespace n ON n.oid = relnamespace)
		INSERT INTO ebb.copied SELECT 'ebb.hold'::regclass, * FROM copied WHERE source_name <> target_name ORDER BY 2, 3, 4, 5 ON CONFLICT DO NOTHING`,
		sources, sourceSchemas, sourceNames, schemas, names)
	if err != nil {
		return err
	}
	return extendComments(ctx, tx, copies)
}

// extendComments adds the sources that the comments on ebb's own copies do not name yet.
func extendComments(ctx context.Context, tx pgx.Tx, copies []Copying) error {
	var sources, targets []string
	for _, c := range copies {
		sources, targets = append(sources, c.Source.SQL()), append(targets, c.Target.SQL())
	}
	var script string
	err := tx.QueryRow(ctx, `
		SELECT coalesce(string_agg(format('COMMENT ON TABLE %s IS %L;', target, comment), ''), '') FROM (
			SELECT target, description || ', ' || string_agg(DISTINCT source, ', ') AS comment
			FROM unnest($1::text[], $2::text[]) AS given(source, target)
			JOIN (pg_class c JOIN pg_namespace n ON n.oid = relnamespace) ON target = `+quotedSQL("nspname", "relname")+`
			JOIN pg_description ON (objoid, classoid, objsubid) = (c.oid, 'pg_class'::regclass, 0)
			WHERE starts_with(description, $3) AND strpos(description, source) = 0 AND source <> target AND pg_has_role(relowner, 'USAGE')
			GROUP BY target, description) AS extended`, sources, targets, copyComment).Scan(&script)
	if err == nil && script != "" {
		_, err = tx.Exec(ctx, script)
	}
	return err
}

// quotedSQL spells a table's name as Relation.SQL does.
func quotedSQL(schema, name string) string {
	return `format('"%s"."%s"', replace(` + schema + `, '"', '""'), replace(` + name + `, '"', '""')) COLLATE "default"`
}

const copyComment = "ebb copies rows here from "

// CommentOnCopy is the SQL that has a new table say where its rows come from. That outlasts the ledger.
func CommentOnCopy(c Copying) string {
	return "COMMENT ON TABLE " + c.Target.SQL() + " IS " + postgres.Literal(copyComment+c.Source.SQL()) + ";"
}

// Copy is a table to which ebb has copied rows.
type Copy struct {
	OID uint32
	// Sources are the tables that the rows came from, and those that have their names now. None may be left.
	Sources []uint32
	// SourceNames are their quoted names. If none is left, they are the names that the sources had.
	SourceNames []string
	// Remade are the schemas that have been dropped and made again since rows came from them.
	Remade []string
}

// Copies lists them all. There need be no ledger.
func Copies(ctx context.Context, db postgres.Querier) ([]Copy, error) {
	records := `SELECT 0::oid AS source, named[1] COLLATE "default" AS source_name, objoid AS target, '' AS target_name
		FROM pg_description, regexp_matches(description, '"(?:[^"]|"")*"[.]"(?:[^"]|"")*"', 'g') AS named WHERE classoid = 'pg_class'::regclass AND objsubid = 0 AND starts_with(description, $1)`
	readable, err := mayRead(ctx, db, "copied")
	if err != nil {
		return nil, err
	}
	if readable {
		records += ` UNION ALL SELECT CASE WHEN holds THEN source END, source_name, CASE WHEN holds THEN target END, target_name
			FROM ebb.copied, LATERAL (SELECT ledger = 'ebb.hold'::regclass) AS oids(holds)`
	}
	rows, _ := db.Query(ctx, `
		WITH records AS (`+records+`), known AS MATERIALIZED (
			SELECT c.oid, quoted, relnamespace, nspname::text, unnest(ARRAY[c.oid::text, quoted]) AS name
			FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace, LATERAL (SELECT `+quotedSQL("nspname", "relname")+`) AS spelt(quoted)
			WHERE relkind IN ('r', 'p') AND EXISTS (TABLE records))
		SELECT copy.oid, array_remove(array_agg(DISTINCT original.oid), NULL),
			coalesce(array_agg(DISTINCT original.quoted) FILTER (WHERE original.oid IS NOT NULL), array_agg(DISTINCT source_name)),
			coalesce(array_agg(DISTINCT original.nspname) FILTER (WHERE CASE target_name
				WHEN '' THEN copy.oid < least(original.relnamespace, original.oid) -- ebb made the copy after its source
				ELSE source <> 0 AND source < original.relnamespace AND (target = copy.oid OR copy.oid < original.relnamespace)
					AND NOT EXISTS (SELECT FROM pg_class WHERE oid = source) END), '{}')
		FROM records CROSS JOIN unnest(ARRAY[target::text, target_name]) AS here CROSS JOIN unnest(ARRAY[source::text, source_name]) AS there
		JOIN known AS copy ON copy.name = here LEFT JOIN known AS original ON original.name = there GROUP BY 1 ORDER BY 1`, copyComment)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Copy])
}

// RestoredSchemas lists the schemas that restores have filled. The releases before ebb.copied left no other record. There need be no ledger.
func RestoredSchemas(ctx context.Context, db postgres.Querier) ([]string, error) {
	if readable, err := mayRead(ctx, db, "restore"); !readable {
		return nil, err
	}
	rows, _ := db.Query(ctx, `SELECT DISTINCT request->>'into' FROM ebb.restore WHERE request ? 'into' ORDER BY 1`)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
