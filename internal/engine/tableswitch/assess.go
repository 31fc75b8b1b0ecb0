package tableswitch

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/replace"
	"github.com/ebb/ebb/internal/postgres"
)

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

func replacementOf(rule *plan.Rule, run int64) replace.Replacement {
	return replace.Replacement{Tables: rule.Tables, Prefix: prefixOf(run), Policy: rule.Source}
}

// whyUnsafe names what a switch would lose or could not follow, or returns "". The mirror of the
// given run is no obstacle.
func whyUnsafe(ctx context.Context, tx pgx.Tx, q *plan.Query, run int64) (string, error) {
	refusals, err := replacementOf(q.Rule, run).Refusals(ctx, tx)
	if err != nil || len(refusals) > 0 {
		return strings.Join(refusals, "; "), err
	}
	slot, err := replace.ForeignSlot(ctx, tx)
	if err != nil {
		return "", err
	}
	const remedy = ": if its consumers cope, write replication: {new_tables: allow}"
	for _, table := range q.Tables {
		feed, err := postgres.FeedOfNewTables(ctx, tx, table.Schema)
		switch {
		case err != nil:
			return "", err
		case len(table.PrimaryKey()) == 0:
			return fmt.Sprintf("%s has no primary key", table), nil
		case q.Replication.ConsumersCope:
		case slot != "":
			return fmt.Sprintf("logical slot %s would get the rows of the switch's own tables"+remedy, slot), nil
		case feed != nil:
			return fmt.Sprintf("publication %s would carry the switch's own tables to slot %s"+remedy, feed.Publication, feed.Slot), nil
		}
	}
	if q.Keep.Forever {
		return "", nil
	}
	if why, err := whoMissesDeletes(ctx, tx, q.Rule, slot); err != nil || why != "" {
		return why, err
	}
	referrers, only := q.Referrers()
	for _, r := range referrers {
		if len(r.Table.Members) > 1 {
			return fmt.Sprintf("%s refers to its rows, and has inheritors", r.Table), nil
		}
	}
	switch missing := q.MissingIndexes(); {
	case q.HasTies():
		return "its units can refer to each other or share rows", nil
	case !only:
		return "rows of other tables share its units' rows, or must be unlinked from them", nil
	case len(missing) > 0:
		return fmt.Sprintf("%s has no index for the look-ups that a switch needs: run %s", missing[0].Table, missing[0].Remedy), nil
	case q.Tombstones != nil && q.Origin == "":
		return "its tombstones must be written as the rows go", nil
	}
	return q.WhyNotLocal(), nil
}

// whoMissesDeletes names a trigger or a reader of the WAL that expects a DELETE for each row that goes, or returns "".
func whoMissesDeletes(ctx context.Context, tx pgx.Tx, rule *plan.Rule, foreignSlot string) (string, error) {
	const remedy = ", and would miss its deletes: set replication.origin, or write published: allow under switch"
	silent := rule.SwitchPublished || rule.Replication.Origin != ""
	for _, table := range rule.Tables {
		var trigger, publication string
		// A store's own triggers are made to bear a switch. In tgtype, 8 is DELETE.
		err := tx.QueryRow(ctx, `
			SELECT coalesce((SELECT quote_ident(min(tgname)) FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid JOIN pg_namespace n ON n.oid = pronamespace
					WHERE tgrelid = $1 AND tgtype & 8 = 8 AND tgenabled IN ('O', 'A') AND `+catalog.UsersTrigger+` AND proname !~ '^ebb_switch_' AND NOT ($2 AND nspname = $3::name)), ''),
				coalesce((SELECT quote_ident(min(pubname)) FROM pg_publication
					WHERE pubdelete AND EXISTS (SELECT FROM pg_get_publication_tables(pubname::text) WHERE relid = $1)), '')`,
			table.OID, rule.Origin != "", rule.Table().Schema).Scan(&trigger, &publication)
		switch {
		case err != nil:
			return "", err
		case trigger != "":
			return fmt.Sprintf("trigger %s of %s must fire for each row that goes", trigger, table), nil
		case !silent && publication != "":
			return fmt.Sprintf("publication %s has %s"+remedy, publication, table), nil
		case !silent && foreignSlot != "":
			return fmt.Sprintf("logical slot %s reads %s"+remedy, foreignSlot, table), nil
		}
	}
	return "", nil
}
