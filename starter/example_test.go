package starter_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"testing"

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

// A job waits for a worker, and an equal request joins it. A bad request ends as a Refusal.
func ExampleStarter_Start() {
	ctx := context.Background()
	temporal, err := client.Dial(client.Options{HostPort: os.Getenv("TEMPORAL_ADDRESS"), Logger: slog.New(slog.DiscardHandler)})
	check(err)
	defer temporal.Close()

	jobs, request := starter.New(temporal, "shop"), job.Request{Rules: []string{"evnets"}}
	run, err := jobs.Start(ctx, job.Housekeeping, request)
	check(err)
	again, err := jobs.Start(ctx, job.Housekeeping, request)
	check(err)
	fmt.Println(run.WorkflowID, run.Joined, again.Joined)

	w, err := worker.Start(ctx, temporal, worker.Options{TaskQueue: "shop", DatabaseURL: os.Getenv("EBB_DATABASE_URL"), PolicyFile: "testdata/ebb.yaml"})
	check(err)
	defer w.Stop()
	_, err = run.Wait(ctx)
	_, refused := errors.AsType[*starter.Refusal](err)
	fmt.Println("refused:", refused)
	// Output:
	// shop-housekeeping-evnets false true
	// refused: true
}
