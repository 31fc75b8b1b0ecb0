// Embed runs a policy from inside another program, with a worker of its own. It reads
// EBB_DATABASE_URL, EBB_POLICY and TEMPORAL_ADDRESS.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"go.temporal.io/sdk/client"

	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/starter"
	"github.com/ebb/ebb/worker"
)

// Each database needs a task queue of its own.
const taskQueue = "shop"

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	temporal, err := client.DialContext(ctx, client.Options{HostPort: os.Getenv("TEMPORAL_ADDRESS")})
	if err != nil {
		return err
	}
	defer temporal.Close()

	w, err := worker.Start(ctx, temporal, worker.Options{
		TaskQueue: taskQueue, DatabaseURL: os.Getenv("EBB_DATABASE_URL"), PolicyFile: os.Getenv("EBB_POLICY"),
	})
	if err != nil {
		return err
	}
	defer w.Stop()

	started, err := starter.New(temporal, taskQueue).Start(ctx, job.Housekeeping, job.Request{StartedBy: "the shop"})
	if err != nil {
		return err
	}
	report, err := started.Wait(ctx)
	if err != nil {
		return err
	}
	for _, rule := range report.Rules {
		fmt.Printf("rule %s: %s; units removed: %d\n", rule.Rule, rule.Status, rule.Tables[0].Deleted)
	}
	if report.Status != job.StatusCompleted {
		return fmt.Errorf("run %d ended as %s", report.Run, report.Status)
	}
	return nil
}
