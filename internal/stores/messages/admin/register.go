// Package admin is the operator's side of the message store: bulk intake, bulk changes and reports.
package admin

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/stores/messages"
)

// Interface is an entry of the register.
type Interface struct {
	Name         string    `json:"name"`
	Archive      bool      `json:"archive"`
	RegisteredAt time.Time `json:"registered_at"`
	// Retries is how often a failed message is offered again. The wait doubles from the first period up to the second.
	Retries            int     `json:"retries"`
	RetryAfterSeconds  float64 `json:"retry_after_seconds"`
	RetryAtMostSeconds float64 `json:"retry_at_most_seconds"`
}

func checkInterface(name string) error {
	return messages.Message{ID: "any", Interface: name, QoS: messages.EO}.Check()
}

// Register adds an interface, or changes whether its later messages are archived.
func Register(ctx context.Context, pool *pgxpool.Pool, name string, archive bool) error {
	if err := checkInterface(name); err != nil {
		return err
	}
	return writeDurably(ctx, pool, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `
		INSERT INTO ebb_messages.interface (name, archive) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET archive = excluded.archive, registered_at = excluded.registered_at`, name, archive)
		return err
	})
}

// SetRetries adds an interface if need be, and says what follows its later failures. It leaves archiving as it is.
func SetRetries(ctx context.Context, pool *pgxpool.Pool, name string, times int, after, atMost time.Duration) error {
	if err := checkInterface(name); err != nil {
		return err
	}
	return writeDurably(ctx, pool, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `
		INSERT INTO ebb_messages.interface (name, archive, retries, retry_after, retry_at_most) VALUES ($1, false, $2, $3, $4)
		ON CONFLICT (name) DO UPDATE SET retries = $2, retry_after = $3, retry_at_most = $4`, name, times, after, atMost)
		return err
	})
}

// Unregister removes an interface. Its messages keep their stamps.
func Unregister(ctx context.Context, pool *pgxpool.Pool, name string) error {
	return writeDurably(ctx, pool, func(tx pgx.Tx) error {
		tag, err := tx.Exec(ctx, `DELETE FROM ebb_messages.interface WHERE name = $1`, name)
		if err == nil && tag.RowsAffected() == 0 {
			return fmt.Errorf("interface %q is %w: see ebb messages interface list", name, messages.ErrNotFound)
		}
		return err
	})
}

// Interfaces lists the register.
func Interfaces(ctx context.Context, pool *pgxpool.Pool) ([]Interface, error) {
	rows, _ := pool.Query(ctx, `
		SELECT name, archive, registered_at, retries, extract(epoch FROM retry_after)::float8, extract(epoch FROM retry_at_most)::float8
		FROM ebb_messages.interface ORDER BY name`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Interface])
}

// InterfaceList is the whole register.
type InterfaceList struct {
	Interfaces []Interface `json:"interfaces"`
}
