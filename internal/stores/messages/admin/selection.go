package admin

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// OpenStates are the states that are not final.
var OpenStates = []string{"holding", "waiting", "delivering", "error", "not_restartable", "blacklisted"}

// FinalStates are the others.
var FinalStates = []string{"delivered", "failed", "cancelled"}

// unreleased is true while a message's adapter keeps it in the database.
const unreleased = "adapter IN ('waiting', 'rejected')"

// selection is some messages, as conditions that each follow one index in order of key.
type selection []string

func inState(state string) string {
	if slices.Contains(FinalStates, state) {
		return "final_at IS NOT NULL AND state = " + postgres.Literal(state)
	}
	return "final_at IS NULL AND state = " + postgres.Literal(state)
}

func inStates(states []string) (s selection) {
	for _, state := range slices.Compact(slices.Sorted(slices.Values(states))) {
		s = append(s, inState(state))
	}
	return s
}

func (s selection) and(condition string) (narrowed selection) {
	for _, part := range s {
		narrowed = append(narrowed, part+" AND "+condition)
	}
	return narrowed
}

func (s selection) filtered(filter job.MessageFilter) selection {
	if filter.Interface != "" {
		s = s.and("interface = " + postgres.Literal(filter.Interface))
	}
	if !filter.From.IsZero() {
		s = s.and("accepted_at >= " + instant(filter.From))
	}
	if !filter.To.IsZero() {
		s = s.and("accepted_at < " + instant(filter.To))
	}
	return s
}

func instant(t time.Time) string {
	return "timestamptz " + postgres.Literal(t.UTC().Format(time.RFC3339Nano))
}

// Now reads the store's clock.
func Now(ctx context.Context, db postgres.Querier) (now time.Time, err error) {
	err = db.QueryRow(ctx, `SELECT ebb_messages.clock()`).Scan(&now)
	return now.UTC(), err
}

// Listing is the first of some messages, and how many there are in all.
type Listing struct {
	Total    int64     `json:"total"`
	Messages []Summary `json:"messages"`
}

// Summary is a message in a Listing.
type Summary struct {
	ID        string    `json:"id"`
	Interface string    `json:"interface"`
	Queue     string    `json:"queue,omitempty"`
	State     string    `json:"state"`
	Adapter   string    `json:"adapter"`
	ChangedAt time.Time `json:"changed_at"`
	Error     string    `json:"error,omitempty"`
	// RetryAt is set in a message in error that will be offered again.
	RetryAt *time.Time `json:"retry_at,omitempty"`
}

// Query chooses the messages that are in one of the states, and have all of the attributes.
type Query struct {
	job.MessageFilter
	States     []string
	Attributes []Attribute
}

// Attribute is one of a message's attributes.
type Attribute struct{ Name, Value string }

// List returns the oldest of the messages.
func List(ctx context.Context, pool *pgxpool.Pool, query Query, limit int) (Listing, error) {
	chosen := inStates(query.States).filtered(query.MessageFilter)
	for _, attribute := range query.Attributes {
		chosen = chosen.and("attributes ->> " + postgres.Literal(attribute.Name) + " = " + postgres.Literal(attribute.Value))
	}
	return chosen.list(ctx, pool, limit)
}

func (s selection) list(ctx context.Context, pool *pgxpool.Pool, limit int) (listing Listing, err error) {
	from := "FROM ebb_messages.message WHERE (" + strings.Join(s, ") OR (") + ")"
	err = postgres.Read(ctx, pool, postgres.NoTimeout, func(tx pgx.Tx) error {
		if err := tx.QueryRow(ctx, "SELECT count(*) "+from).Scan(&listing.Total); err != nil {
			return err
		}
		rows, _ := tx.Query(ctx, fmt.Sprintf(
			"SELECT id, interface, coalesce(queue, ''), state::text, adapter::text, changed_at, coalesce(error, ''), retry_at %s ORDER BY key LIMIT %d", from, limit))
		listing.Messages, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Summary])
		return err
	})
	return listing, err
}
