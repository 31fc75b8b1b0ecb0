package messages_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/stores/messages"
)

func TestMain(m *testing.M) { pgtest.MainWithExamples(m, false) }

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// A message that is sent twice is delivered once.
func Example() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("EBB_DATABASE_URL"))
	check(err)
	defer pool.Close()
	check(dbschema.Messages.Migrate(ctx, pool))

	for range 2 {
		check(pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
			receipt, err := messages.Accept(ctx, tx, messages.Message{ID: "order-1", Interface: "orders", QoS: messages.EO, Payload: []byte("3 apples")})
			fmt.Println("duplicate:", receipt.Duplicate)
			return err
		}))
	}

	// The claim commits before the work begins, so that a crash is counted.
	var claimed []messages.Delivery
	check(pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) (err error) {
		claimed, err = messages.Claim(ctx, tx, messages.Wanted{Interface: "orders", Limit: 10, For: time.Minute})
		return err
	}))
	for _, delivery := range claimed {
		check(pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
			fmt.Printf("delivering %s: %s\n", delivery.ID, delivery.Payload)
			return messages.Complete(ctx, tx, delivery.Lease)
		}))
	}
	// Output:
	// duplicate: false
	// duplicate: true
	// delivering order-1: 3 apples
}
