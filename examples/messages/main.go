// Command messages sends a few orders through the message store, and books each once and in order.
//
//	export EBB_DATABASE_URL=postgres://...
//	ebb migrate --store messages
//	go run ./examples/messages
//	ebb --policy examples/messages/ebb.yaml messages status
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/stores/messages"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	db, err := pgx.Connect(ctx, os.Getenv("EBB_DATABASE_URL"))
	if err != nil {
		return err
	}
	defer db.Close(ctx)
	if _, err := db.Exec(ctx, `CREATE TABLE IF NOT EXISTS example_booking (message_id text, item text)`); err != nil {
		return err
	}
	for _, order := range [][2]string{{"order-1", "tea"}, {"order-2", "cups"}, {"order-1", "tea"}, {"order-3", ""}} {
		if err := send(ctx, db, order[0], order[1]); err != nil {
			return err
		}
	}
	return consume(ctx, db)
}

func send(ctx context.Context, db *pgx.Conn, id, item string) error {
	return pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
		receipt, err := messages.Accept(ctx, tx, messages.Message{
			ID: id, Interface: "orders", QoS: messages.EOIO, Queue: "customer-7",
			Payload: []byte(item), Attributes: map[string]string{"customer": "7"},
		})
		if receipt.Duplicate {
			fmt.Println(id, "is a duplicate")
		}
		return err
	})
}

// consume returns when nothing is deliverable. A service would wait a moment and claim again.
func consume(ctx context.Context, db *pgx.Conn) error {
	for {
		var deliveries []messages.Delivery
		err := pgx.BeginFunc(ctx, db, func(tx pgx.Tx) (err error) {
			deliveries, err = messages.Claim(ctx, tx, messages.Wanted{Interface: "orders", Limit: 10, For: time.Minute})
			return err
		})
		if err != nil || len(deliveries) == 0 {
			return err
		}
		for _, delivery := range deliveries {
			if err := pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error { return book(ctx, tx, delivery) }); err != nil {
				return err
			}
		}
	}
}

// book commits the booking together with the message's end, or neither.
func book(ctx context.Context, tx pgx.Tx, delivery messages.Delivery) error {
	if len(delivery.Payload) == 0 {
		fmt.Println(delivery.ID, "names no item: edit and restart it, or cancel it")
		return messages.Fail(ctx, tx, delivery.Lease, messages.Failure{Reason: "the order names no item"})
	}
	if _, err := tx.Exec(ctx, `INSERT INTO example_booking VALUES ($1, $2)`, delivery.ID, string(delivery.Payload)); err != nil {
		return err
	}
	fmt.Println("booking", delivery.ID)
	return messages.Complete(ctx, tx, delivery.Lease)
}
