package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
)

// HeldRule is what a hold remembers of a rule on its table, so that it shows when the rule turns to another.
type HeldRule struct {
	Tenant string `json:"tenant,omitempty"`
	// Tables are all that the rule had while it was on the hold's table.
	Tables []string `json:"tables"`
	Turned *Turn    `json:"turned,omitempty"`
}

// Turn names the tables to which a rule has turned. The hold is broken on them.
type Turn struct {
	Tables []TurnedTo `json:"tables"`
	Why    string     `json:"why"`
}

// TurnedTo is one such table.
type TurnedTo struct {
	Schema string `json:"schema"`
	Name   string `json:"name"`
}

// HoldRules has the rules of one of the users' holds.
type HoldRules struct {
	ID   int64
	Name string
	// Rules are by name. If they are not Stored, they come from the last run on the hold's table.
	Rules  map[string]HeldRule
	Stored bool
	// Changes take the place of some of the Rules.
	Changes map[string]HeldRule `db:"-"`
}

// TurnedOrigin is the Origin of the condition that stands for a hold on a table to which its rule has turned.
const TurnedOrigin = `{"turned": true}`

// turnedSQL lists those conditions, in the form of holdsSQL.
const turnedSQL = `
	SELECT named.oid, table_name, condition, hold.name, '` + TurnedOrigin + `', ruled.value->'turned'->>'why'
	FROM ebb.hold, jsonb_each(to_jsonb(hold)->'meaning'->'rules') AS ruled,
		jsonb_to_recordset(ruled.value->'turned'->'tables') AS turned(schema name, name name),
		LATERAL (SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
			WHERE nspname = turned.schema AND relname = turned.name AND relkind IN ('r', 'p') OFFSET 0) AS named
	WHERE ` + inForce

// RulesOfHolds reads what the users' holds remember. It also reads a released ledger.
func RulesOfHolds(ctx context.Context, db postgres.Querier) ([]HoldRules, error) {
	rows, _ := db.Query(ctx, `
		SELECT id, name, coalesce(stored, (
			SELECT jsonb_object_agg(rule, jsonb_build_object('tenant', to_jsonb(r)->>'tenant', 'tables', tables)) FROM ebb.rule_run r
			WHERE shown = ANY(tables) AND run = (SELECT max(run) FROM ebb.rule_run WHERE pass > 0 AND shown = ANY(tables))), '{}'), stored IS NOT NULL
		FROM ebb.hold, LATERAL (SELECT to_jsonb(hold)->'meaning'->'rules', format('%I.%I', table_schema, table_name)) AS its(stored, shown)
		WHERE restore IS NULL AND `+inForce)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[HoldRules])
}

// RecordHoldRules stores what plans have found.
func (l HoldBook) RecordHoldRules(ctx context.Context, found []HoldRules) error {
	if len(found) == 0 {
		return nil
	}
	return l.write(ctx, func(tx pgx.Tx) error {
		var batch pgx.Batch
		for _, hold := range found {
			batch.Queue(`
				UPDATE ebb.hold SET meaning = coalesce(meaning, '{}') || jsonb_build_object('rules', coalesce(meaning->'rules', $2::jsonb) || $3::jsonb)
				WHERE id = $1`, hold.ID, hold.Rules, hold.Changes)
		}
		return tx.SendBatch(ctx, &batch).Close()
	})
}

// IgnoreEarlierRules keeps a new hold from going by the runs before it, since today's policy is at hand.
func (l HoldBook) IgnoreEarlierRules(ctx context.Context, name string) error {
	_, err := l.exec(ctx, `UPDATE ebb.hold SET meaning = '{"rules": {}}' || meaning WHERE name = $1 AND released_at IS NULL`, name)
	return err
}
