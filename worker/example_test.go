package worker_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.temporal.io/sdk/client"

	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/starter"
	"github.com/ebb/ebb/worker"
)

func TestMain(m *testing.M) { pgtest.MainWithExamples(m, true) }

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// A program serves its own jobs. The policy has one rule, which deletes events after 30 days.
func ExampleStart() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("EBB_DATABASE_URL"))
	check(err)
	defer pool.Close()
	_, err = pool.Exec(ctx, `CREATE TABLE events AS SELECT id, now() - id * interval '1 week' AS at FROM generate_series(1, 10) id`)
	check(err)

	temporal, err := client.Dial(client.Options{HostPort: os.Getenv("TEMPORAL_ADDRESS"), Logger: slog.New(slog.DiscardHandler)})
	check(err)
	defer temporal.Close()
	w, err := worker.Start(ctx, temporal, worker.Options{TaskQueue: "shop", DatabaseURL: os.Getenv("EBB_DATABASE_URL"), PolicyFile: "testdata/ebb.yaml"})
	check(err)
	defer w.Stop()

	run, err := starter.New(temporal, "shop").Start(ctx, job.Housekeeping, job.Request{})
	check(err)
	report, err := run.Wait(ctx)
	check(err)
	var left int
	check(pool.QueryRow(ctx, `SELECT count(*) FROM events`).Scan(&left))
	fmt.Printf("%s: %d deleted, %d left\n", report.Status, report.Rules[0].Tables[0].Deleted, left)
	// Output: completed: 6 deleted, 4 left
}
