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
}

// Register adds an interface, or changes whether its later messages are archived.
func Register(ctx context.Context, pool *pgxpool.Pool, name string, archive bool) error {
	if err := (messages.Message{ID: "any", Interface: name, QoS: messages.EO}).Check(); err != nil {
		return err
	}
	return writeDurably(ctx, pool, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `
		INSERT INTO ebb_messages.interface (name, archive) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET archive = excluded.archive, registered_at = excluded.registered_at`, name, archive)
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
	rows, _ := pool.Query(ctx, `SELECT name, archive, registered_at FROM ebb_messages.interface ORDER BY name`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Interface])
}
