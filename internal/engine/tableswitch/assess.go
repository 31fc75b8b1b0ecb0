package tableswitch

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/postgres"
)

// trustedSchema is the schema of the store that a rule comes from, or "". A store's triggers and tombstones are made to bear a switch.
func trustedSchema(rule *plan.Rule) string {
	if rule.Origin == "" {
		return ""
	}
	return rule.Table().Schema
}

// Assess says whether a rule that allows a switch should use one now. It only reads.
func Assess(ctx context.Context, tx pgx.Tx, rule *plan.Rule) (choice plan.SwitchChoice, err error) {
	q, err := rule.UnderPresentHolds(ctx, tx)
	if err != nil {
		return choice, err
	}
	if choice.Why, err = whyUnsafe(ctx, tx, q, 0); err != nil || choice.Why != "" {
		choice.Unsafe = true
		return choice, err
	}
	share, err := q.DueShare(ctx, tx)
	if err != nil {
		return choice, err
	}
	choice.Chosen = 100*share >= rule.SwitchAbove
	if !choice.Chosen {
		choice.Why = fmt.Sprintf("about %.0f%% of the table is due, which is under %g%%", 100*share, rule.SwitchAbove)
		return choice, nil
	}
	choice.Why = fmt.Sprintf("about %.0f%% of the table is due", 100*share)
	for _, table := range rule.Tables {
		var bytes int64
		if err := tx.QueryRow(ctx, `SELECT coalesce(pg_total_relation_size($1::oid), 0)`, table.OID).Scan(&bytes); err != nil {
			return choice, err
		}
		choice.ExtraBytes += int64((1 - share) * float64(bytes))
	}
	return choice, nil
}

// whyUnsafe names what a switch would lose or could not follow, or returns "". The mirror of the
// given run is no obstacle.
func whyUnsafe(ctx context.Context, tx pgx.Tx, q *plan.Query, run int64) (string, error) {
	oids := make([]uint32, len(q.Tables))
	for slot, table := range q.Tables {
		oids[slot] = table.OID
	}
	for _, table := range q.Tables {
		switch {
		case len(table.Members) > 1 || len(table.Ancestors) > 0 || table.Members[0].Kind != catalog.KindTable:
			return fmt.Sprintf("%s has or is a partition", table), nil
		case !table.Members[0].Owned:
			return fmt.Sprintf("this role does not own %s", table), nil
		case len(table.PrimaryKey()) == 0:
			return fmt.Sprintf("%s has no primary key", table), nil
		}
		var why string
		if err := tx.QueryRow(ctx, unsafeSQL, table.OID, oids, scaffold{table.Relation, run}.name("mirror"), []string{trustedSchema(q.Rule)}).Scan(&why); err != nil || why != "" {
			return fmt.Sprintf("%s %s", table, why), err
		}
		// No publication has an unlogged table, but one may take in the tables that a switch makes beside it.
		if feed, err := postgres.FeedOfNewTables(ctx, tx, table.Schema); err != nil {
			return "", err
		} else if feed != nil && !q.Replication.ConsumersCope {
			return fmt.Sprintf("publication %s would carry the switch's own tables to slot %s", feed.Publication, feed.Slot), nil
		}
	}
	switch missing := q.MissingIndexes(); {
	case q.HasTies():
		return "its units can refer to each other or share rows", nil
	case q.HasOutsiders():
		return "rows of other tables can keep its units", nil
	case len(missing) > 0:
		return fmt.Sprintf("%s has no index on the columns that join it to its parent", missing[0].Table), nil
	case q.Tombstones != nil && q.Origin == "":
		return "its tombstones must be written as the rows go", nil
	}
	return q.WhyNotLocal(), nil
}

// unsafeSQL is mostly a list of what may depend on the table. Whatever is not on it is refused, so
// that a kind of object which ebb does not know cannot be lost.
const unsafeSQL = `
WITH t AS (SELECT c.*, y.typarray FROM pg_class c JOIN pg_type y ON y.oid = c.reltype WHERE c.oid = $1)
SELECT coalesce(
	(SELECT 'has row-level security' FROM t WHERE relrowsecurity OR relforcerowsecurity),
	(SELECT 'is a typed table' FROM t WHERE reloftype <> 0),
	(SELECT 'is in a schema where this role may not create tables' FROM t WHERE NOT has_schema_privilege(relnamespace, 'CREATE')),
	(SELECT 'is in publication ' || quote_ident(min(pubname)) FROM t, pg_publication_tables
		WHERE tablename = relname AND schemaname = (SELECT nspname FROM pg_namespace WHERE oid = relnamespace)),
	-- Only pgoutput keeps to publications. Any other plugin decodes every table.
	(SELECT 'is read by logical slot ' || min(slot_name::text) || ', which would miss its deletes' FROM pg_replication_slots
		WHERE database = current_database() AND (plugin <> 'pgoutput' OR NOT EXISTS (SELECT FROM pg_publication))),
	(SELECT 'is fed by a subscription' FROM pg_subscription_rel WHERE srrelid = $1 LIMIT 1),
	(SELECT 'belongs to an extension' FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = $1 AND deptype = 'e' LIMIT 1),
	(SELECT 'has a security label' FROM pg_seclabel WHERE classoid = 'pg_class'::regclass AND objoid = $1 LIMIT 1),
	(SELECT 'has the deferrable key ' || quote_ident(min(conname)) FROM pg_constraint WHERE conrelid = $1 AND contype IN ('p', 'u') AND condeferrable),
	(SELECT 'has constraint ' || quote_ident(min(conname)) || ', which cannot be carried over' FROM pg_constraint k WHERE conrelid = $1
		AND (contype IN ('x', 't') OR contype = 'n' AND NOT convalidated
			OR contype IN ('p', 'u') AND (SELECT indisexclusion FROM pg_index WHERE indexrelid = k.conindid))),
	(SELECT 'has the invalid index ' || min(indexrelid::regclass::text) FROM pg_index WHERE indrelid = $1 AND NOT indisvalid),
	(SELECT 'refers to ' || min(confrelid::regclass::text) || ', on which this role lacks REFERENCES' FROM pg_constraint
		WHERE conrelid = $1 AND contype = 'f' AND conparentid = 0 AND NOT has_table_privilege(confrelid, 'REFERENCES')),
	(SELECT 'has privileges that someone other than its owner granted' FROM t, LATERAL (
		SELECT relacl UNION ALL SELECT attacl FROM pg_attribute WHERE attrelid = $1) a(acl), aclexplode(acl) WHERE grantor <> relowner LIMIT 1),
	(SELECT 'is needed by ' || min(pg_describe_object(d.classid, d.objid, 0)) FROM t, LATERAL (
			SELECT * FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = $1
			UNION ALL SELECT * FROM pg_depend WHERE refclassid = 'pg_type'::regclass AND refobjid IN (reltype, typarray)) d
		WHERE NOT CASE d.classid
			WHEN 'pg_type'::regclass THEN d.objid IN (reltype, typarray)
			WHEN 'pg_class'::regclass THEN d.objid = $1 OR d.deptype IN ('a', 'i') AND d.refclassid = 'pg_class'::regclass
			WHEN 'pg_attrdef'::regclass THEN (SELECT adrelid = $1 FROM pg_attrdef WHERE oid = d.objid)
			WHEN 'pg_statistic_ext'::regclass THEN true
			WHEN 'pg_constraint'::regclass THEN (SELECT conrelid = $1 OR contype = 'f' AND conrelid = ANY($2::oid[]) FROM pg_constraint WHERE oid = d.objid)
			WHEN 'pg_trigger'::regclass THEN (
				SELECT g.tgisinternal OR g.tgrelid = $1 AND (p.proname = $3 OR n.nspname = ANY($4::text[]))
				FROM pg_trigger g JOIN pg_proc p ON p.oid = g.tgfoid JOIN pg_namespace n ON n.oid = p.pronamespace WHERE g.oid = d.objid)
			ELSE false END),
	'')`
