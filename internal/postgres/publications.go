package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Feed is a publication, and a slot through which it may be read. PostgreSQL does not record which slot reads which.
type Feed struct{ Publication, Slot string }

// Only pgoutput keeps to publications, and only its consumers need a table of their own for each that they are sent.
const feedSQL = `
SELECT quote_ident(pubname), slot_name::text FROM pg_publication p, pg_replication_slots
WHERE database = current_database() AND plugin = 'pgoutput' AND (puballtables
	OR $2 AND pubname IN (SELECT pubname FROM pg_publication_tables WHERE schemaname = $1::name)
	OR EXISTS (SELECT FROM pg_depend home JOIN pg_depend listed USING (classid, objid) JOIN pg_namespace n ON n.oid = home.refobjid
		WHERE classid = to_regclass('pg_catalog.pg_publication_namespace') AND nspname = $1::name
			AND home.refclassid = 'pg_namespace'::regclass AND listed.refclassid = 'pg_publication'::regclass AND listed.refobjid = p.oid))
ORDER BY 1, 2 LIMIT 1`

// FeedOfNewTables finds a feed that would carry a new table of a schema, or returns nil.
func FeedOfNewTables(ctx context.Context, db Querier, schema string) (*Feed, error) {
	return findFeed(ctx, db, schema, false)
}

// FeedOfAnyTable is FeedOfNewTables, but a publication that lists one of the schema's tables counts too.
func FeedOfAnyTable(ctx context.Context, db Querier, schema string) (*Feed, error) {
	return findFeed(ctx, db, schema, true)
}

func findFeed(ctx context.Context, db Querier, schema string, listed bool) (*Feed, error) {
	var feed Feed
	err := db.QueryRow(ctx, feedSQL, schema, listed).Scan(&feed.Publication, &feed.Slot)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return &feed, err
}

// WouldStopSubscribers refuses to make or alter tables that subscribers do not have yet.
type WouldStopSubscribers struct {
	Feed
	// Tables says which, in words.
	Tables string
	// Statements are for each subscriber.
	Statements []string
	// Next says how to go on afterwards. If it is "", the same statements are to be run here.
	Next string
}

func (w WouldStopSubscribers) Error() string {
	steps := "\n\n" + strings.Join(w.Statements, "\n") + "\n\n" + w.Next
	if w.Next == "" {
		// These few are shown as a rule's reason, which has one line.
		steps = " " + strings.Join(w.Statements, " ") + " Then run the same here"
	}
	return fmt.Sprintf("publication %s would carry %s to slot %s, and a subscriber stops at a table or column that it lacks. Run this on each subscriber:"+
		"%s, and ALTER SUBSCRIPTION … REFRESH PUBLICATION on each subscriber. "+
		"If the consumers cope by themselves, as Debezium does, write replication: {new_tables: allow} in the policy",
		w.Publication, w.Tables, w.Slot, steps)
}
