package admin

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/policy"
	settings "github.com/ebb/ebb/internal/stores/messages"
	"github.com/ebb/ebb/stores/messages"
)

// ShowArchived reads the latest message with this ID from the policy's archive. If there is
// none, the error is messages.ErrNotFound.
func ShowArchived(ctx context.Context, pool *pgxpool.Pool, p *policy.Policy, id string) (Shown, error) {
	if p == nil || p.Archive.URL == "" || p.Store(settings.Store.Name) == nil {
		return Shown{}, fmt.Errorf("message %q is %w, and no policy names an archive of messages", id, messages.ErrNotFound)
	}
	reader, err := search.NewReader(ctx, pool, p)
	if err != nil {
		return Shown{}, err
	}
	var units []search.Unit
	for _, rule := range []string{settings.ArchiveRule, settings.SyncArchiveRule} {
		found, err := reader.Search(ctx, search.Query{Rule: rule, Match: map[string][]string{"id": {id}}})
		if err != nil {
			return Shown{}, err
		}
		units = append(units, found...)
	}
	if len(units) == 0 {
		return Shown{}, fmt.Errorf("message %q is %w or the archive%s", id, messages.ErrNotFound, lastTrace(ctx, pool, id))
	}
	latest := slices.MaxFunc(units, func(a, b search.Unit) int { return a.Age.Compare(b.Age) })
	found := unit{}
	for _, archived := range append(latest.Children, latest.Root) {
		r := row{}
		for i, column := range archived.Table.Columns {
			r[column.Name] = string(archived.Values[i])
		}
		found[archived.Table.Name] = append(found[archived.Table.Name], r)
	}
	return found.shown("archive")
}

// lastTrace tells a message that was deleted from one that never came, while history knows.
func lastTrace(ctx context.Context, pool *pgxpool.Pool, id string) string {
	var state string
	var at time.Time
	err := pool.QueryRow(ctx, `
		SELECT state::text, ended_at FROM ebb_messages.history
		WHERE message_key = (SELECT max(message_key) FROM ebb_messages.history WHERE message_id = $1 AND number = 0)
		ORDER BY number DESC LIMIT 1`, id).Scan(&state, &at)
	if err != nil {
		return ": check the ID"
	}
	return fmt.Sprintf(": history says that it was %s at %s", state, at.UTC().Format(time.RFC3339))
}
