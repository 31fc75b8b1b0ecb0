package catalog

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
)

// Refusal is PostgreSQL's reason to refuse each UPDATE, each DELETE, or both, on a published table.
type Refusal struct {
	Table, Publication string
	Updates, Deletes   bool
	Cause              RefusalCause
}

// RefusalCause is how a publication and a replica identity disagree.
type RefusalCause string

// The causes.
const (
	NoIdentity     RefusalCause = "identity"
	RowFilter      RefusalCause = "filter"
	ColumnList     RefusalCause = "columns"
	GeneratedInKey RefusalCause = "generated"
)

// to_jsonb reads the columns that only later versions have. The filter and the list that count are
// those of the table under whose name the rows are published. A partition numbers its columns in its own way.
const refusalsSQL = `
WITH leaf AS (
	SELECT c.oid, format('%s.%I', relnamespace::regnamespace, relname) AS name, relreplident = 'f' AS whole,
		ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND (relreplident = 'f' OR EXISTS (
			SELECT FROM pg_index WHERE indrelid = c.oid AND attnum = ANY((indkey::int2[])[0:indnkeyatts - 1]) AND indimmediate
				AND CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident ELSE false END))) AS identity
	FROM pg_class c WHERE c.oid = ANY($1::oid[])
), published AS MATERIALIZED (
	SELECT pubname, pubupdate, pubdelete, c.oid AS through, to_jsonb(p) ->> 'pubgencols' AS generated,
		ARRAY(SELECT attname FROM regexp_matches(r.entry ->> 'prqual', ':varattno (\d+)', 'g') AS used
			JOIN pg_attribute ON attrelid = c.oid AND attnum = used[1]::int) AS filtered,
		ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = c.oid
			AND attnum::text IN (SELECT number[1] FROM regexp_matches(r.entry ->> 'prattrs', '\d+', 'g') AS number)) AS listed
	FROM pg_publication_tables JOIN pg_publication p USING (pubname)
	JOIN pg_namespace n ON nspname = schemaname JOIN pg_class c ON relnamespace = n.oid AND relname = tablename
	LEFT JOIN LATERAL (SELECT to_jsonb(r) AS entry FROM pg_publication_rel r WHERE prpubid = p.oid AND prrelid = c.oid) r ON true
)
SELECT name, quote_ident(pubname), pubupdate, pubdelete, cause FROM leaf
CROSS JOIN LATERAL (SELECT leaf.oid UNION SELECT relid FROM pg_partition_ancestors(leaf.oid)) AS up(through) JOIN published USING (through),
LATERAL (SELECT CASE
	WHEN identity = '{}' THEN 'identity'
	WHEN NOT filtered <@ identity THEN 'filter'
	WHEN listed <> '{}' AND (whole OR NOT identity <@ listed) THEN 'columns'
	WHEN listed = '{}' AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = leaf.oid AND attname = ANY(identity)
		AND attgenerated <> '' AND attgenerated::text <> generated) THEN 'generated' END AS cause) AS judged
WHERE cause IS NOT NULL ORDER BY 1, 2`

// Refusals lists what publications keep PostgreSQL from doing to a table's leaves.
func (c *Catalog) Refusals(ctx context.Context, table *Table) ([]Refusal, error) {
	var oids []uint32
	for _, leaf := range slices.DeleteFunc(table.Leaves(), func(m Member) bool { return !m.Published }) {
		oids = append(oids, leaf.OID)
	}
	if oids == nil {
		return nil, nil
	}
	return collect[Refusal](ctx, c.db, refusalsSQL, oids)
}

// publishedSQL goes through all tables if a publication has them all, so a catalog asks it once.
const publishedSQL = `
SELECT c.oid, bool_or(pubdelete) AND EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database() AND plugin = 'pgoutput')
FROM pg_publication_tables JOIN pg_publication USING (pubname)
JOIN pg_namespace n ON nspname = schemaname JOIN pg_class c ON relnamespace = n.oid AND relname = tablename GROUP BY c.oid`

// markPublished marks each leaf that is published under its own name, or that of a partitioned table above it.
func (c *Catalog) markPublished(ctx context.Context, table *Table, partitionedAncestors []uint32) error {
	if c.published == nil {
		published := map[uint32]bool{}
		var oid uint32
		var subscribed bool
		rows, _ := c.db.Query(ctx, publishedSQL)
		_, err := pgx.ForEachRow(rows, []any{&oid, &subscribed}, func() error {
			published[oid] = subscribed
			return nil
		})
		if err != nil {
			return err
		}
		c.published = published
	}
	// above has, for each partitioned member, the names under which its partitions' rows may go out.
	above := map[uint32][]uint32{0: partitionedAncestors}
	for i := range table.Members {
		member := &table.Members[i]
		names := append(slices.Clip(above[member.Parent]), member.OID)
		switch member.Kind {
		case KindPartitioned:
			above[member.OID] = names
		case KindTable:
			for _, oid := range names {
				subscribed, published := c.published[oid]
				member.Published, member.Subscribed = member.Published || published, member.Subscribed || subscribed
			}
		}
	}
	return nil
}
