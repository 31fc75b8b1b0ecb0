package dbschema_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.MainWithExamples(m, false) }

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// A program that uses a store brings the store's tables up to date when it starts.
func ExampleSet_Migrate() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("EBB_DATABASE_URL"))
	check(err)
	defer pool.Close()

	fmt.Println(dbschema.Calls.RequireCurrent(ctx, pool))
	check(dbschema.Calls.Migrate(ctx, pool))
	fmt.Println(dbschema.Calls.RequireCurrent(ctx, pool))
	// Output:
	// the calls store is not installed: run ebb migrate --store calls
	// <nil>
}
