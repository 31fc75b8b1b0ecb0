package admin

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/stores/messages"
)

// Claimed is a message that a consumer now has a lease on.
type Claimed struct {
	ID         string            `json:"id"`
	Attempt    int               `json:"attempt"`
	Interface  string            `json:"interface"`
	Queue      string            `json:"queue,omitempty"`
	Step       string            `json:"step"`
	Attributes map[string]string `json:"attributes,omitempty"`
	Payload
}

// Claim leases messages, and commits the leases.
func Claim(ctx context.Context, pool *pgxpool.Pool, wanted messages.Wanted) ([]Claimed, error) {
	var deliveries []messages.Delivery
	err := writeDurably(ctx, pool, func(tx pgx.Tx) (err error) {
		deliveries, err = messages.Claim(ctx, tx, wanted)
		return err
	})
	if err != nil {
		return nil, err
	}
	claimed := make([]Claimed, len(deliveries))
	for i, d := range deliveries {
		claimed[i] = Claimed{
			ID: d.ID, Attempt: d.Attempt, Interface: d.Interface, Queue: d.Queue, Step: d.Step, Attributes: d.Attributes, Payload: payloadOf(d.Payload),
		}
	}
	return claimed, nil
}

// Claims is the messages that one call has leased.
type Claims struct {
	Messages []Claimed `json:"messages"`
}
