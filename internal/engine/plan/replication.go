package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/move"
	"github.com/ebb/ebb/internal/postgres"
)

// Label is that of the rule's transactions in a run.
func (r *Rule) Label(run int64) postgres.Label {
	return r.Replication.Label(r.Name, string(r.Action), run)
}

// checkReplication adds the obstacles that publications, their subscribers and the origin put in a rule's way.
func (b *binder) checkReplication(ctx context.Context, r *Rule) error {
	for _, w := range r.Writes {
		if w.Effect != Removes && w.Effect != Changes {
			continue
		}
		refusals, err := b.catalog.Refusals(ctx, w.Table)
		if err != nil {
			return err
		}
		for _, refusal := range refusals {
			if w.Effect == Removes && refusal.Deletes {
				r.obstacle("%s", explainRefusal(refusal, "deletes"))
			} else if w.Effect == Changes && refusal.Updates {
				r.obstacle("%s", explainRefusal(refusal, "updates"))
			}
		}
	}
	if r.Targets.Missing() && !r.Replication.ConsumersCope {
		feed, err := postgres.FeedOfNewTables(ctx, b.tx, r.To)
		if err != nil {
			return err
		}
		if feed != nil {
			r.obstacle("%s", postgres.WouldStopSubscribers{Feed: *feed, Tables: "the new tables of schema " + r.To, Statements: r.Targets.Definitions()})
		}
	}
	for _, other := range b.rules {
		moves := slices.ContainsFunc(other.Targets, func(t move.Target) bool { return t.Table != nil && t.Table.Overlaps(r.Table().OID) })
		if moves && r.Redacts() && other.Replication.Origin != "" {
			r.obstacle("a subscriber that leaves out the origin keeps moved rows where they were, so this redaction would never reach them: "+
				"redact them before rule %s moves them", other.Name)
		}
	}
	if r.Replication.Origin == "" {
		return nil
	}
	obstacle, err := WhyNoOrigin(ctx, b.tx, r.Replication.Origin)
	if obstacle != "" {
		r.obstacle("%s", obstacle)
	}
	return err
}

func explainRefusal(refusal catalog.Refusal, writes string) string {
	format := map[catalog.RefusalCause]string{
		catalog.NoIdentity: "%[1]s publishes its %[3]s but has no replica identity: add a primary key, or run ALTER TABLE %[1]s REPLICA IDENTITY FULL",
		catalog.RowFilter: "PostgreSQL refuses %[3]s on %[1]s, since publication %[2]s filters by a column outside its replica identity: " +
			"run ALTER TABLE %[1]s REPLICA IDENTITY FULL, or use an index that has the column",
		catalog.ColumnList: "PostgreSQL refuses %[3]s on %[1]s, since the column list of publication %[2]s does not cover its replica identity: " +
			"list the identity's columns, and use a key in place of REPLICA IDENTITY FULL",
		catalog.GeneratedInKey: "PostgreSQL refuses %[3]s on %[1]s, since publication %[2]s leaves out a generated column of its replica identity: " +
			"set publish_generated_columns, or use an identity without the column",
	}[refusal.Cause]
	return fmt.Sprintf(format, refusal.Table, refusal.Publication, writes)
}

// OriginFunctions are those that a role needs in order to commit under an origin.
const OriginFunctions = "pg_replication_origin_session_setup(text), pg_replication_origin_session_reset()"

// WhyNoOrigin says why this connection could not commit under an origin, with the remedy, or returns "".
func WhyNoOrigin(ctx context.Context, tx pgx.Tx, origin string) (string, error) {
	if err := postgres.RequireOwnSession(ctx, tx.Conn()); errors.Is(err, postgres.ErrPooledOrigin) {
		return postgres.ErrPooledOrigin.Error(), nil
	} else if err != nil {
		return "", err
	}
	var exists, subscriptions, granted bool
	err := tx.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM pg_replication_origin WHERE roname = $1), $1 ~ '^pg_', bool_and(has_function_privilege(name, 'EXECUTE'))
		FROM unnest(string_to_array($2, ', ')) AS name`, origin, OriginFunctions).Scan(&exists, &subscriptions, &granted)
	switch {
	case err != nil:
		return "", err
	case subscriptions:
		return fmt.Sprintf("replication origin %s is named like a subscription's: choose a name such as ebb", origin), nil
	case !exists:
		return fmt.Sprintf("there is no replication origin %s: have a superuser run SELECT pg_replication_origin_create(%s)", origin, postgres.Literal(origin)), nil
	case !granted:
		return "this role may not use a replication origin: GRANT EXECUTE ON FUNCTION " + OriginFunctions + " to it", nil
	}
	return "", nil
}

// whyNotUnpublished says why a partition's rows must go by DELETE, or returns "". A subscriber would keep the rows of
// a dropped one, and stop at their restore.
func (r *Rule) whyNotUnpublished(leaf catalog.Member) string {
	if !leaf.Subscribed || r.Replication.ConsumersCope {
		return ""
	}
	return "logical subscribers would not hear of a drop"
}
