package calls_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/stores/calls"
)

func TestMain(m *testing.M) { pgtest.MainWithExamples(m, false) }

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// A repeated call gets the stored response, and its handler does not run again.
func ExampleDo() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("EBB_DATABASE_URL"))
	check(err)
	defer pool.Close()
	check(dbschema.Calls.Migrate(ctx, pool))
	check(pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error { return calls.Register(ctx, tx, "shop") }))

	pay := func(context.Context, pgx.Tx) ([]byte, error) {
		fmt.Println("paying")
		return []byte("receipt 1"), nil
	}
	for range 2 {
		var result calls.Result
		check(pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) (err error) {
			result, err = calls.Do(ctx, tx, calls.Call{Client: "shop", ID: "payment-1", Request: []byte("5 EUR")}, pay)
			return err
		}))
		fmt.Printf("%s, repeated: %t\n", result.Response, result.Repeated)
	}
	// Output:
	// paying
	// receipt 1, repeated: false
	// receipt 1, repeated: true
}
