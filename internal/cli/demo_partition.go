package cli

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/engine/pace"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

var (
	//go:embed demo_partition.sql
	ordersSQL string
	//go:embed demo_partition.yaml
	ordersPolicy string
)

func (a commands) demoPartitionCommand() *cobra.Command {
	return a.DemoCommand("partition", "Partition a sample table while an application writes to it", ordersPolicy, a.demoPartition)
}

type partitionDemoResult struct {
	job.ReshapeReport
	// Writes all succeeded, and Stored counts those that the table has afterwards.
	Writes             int64   `json:"writes"`
	Stored             int64   `json:"stored"`
	LongestWaitSeconds float64 `json:"longest_wait_seconds"`
}

func (a commands) demoPartition(ctx context.Context, c app.Cluster) error {
	a.Say("filling a table that has an identity, a view, a trigger and keys in both directions")
	if _, err := a.Pool.Exec(ctx, ordersSQL); err != nil {
		return err
	}
	book, err := a.OpenLedger(ctx)
	if err != nil {
		return err
	}
	a.Say("starting a writer, and then: ebb partition orders --by id --every 100000")
	request := ledger.ReshapeRequest{Schema: "public", Name: "orders", Key: "id", Every: policy.Every{IDs: 100_000}, Ahead: 3}
	var result partitionDemoResult
	converting, converted := context.WithCancel(ctx)
	var group errgroup.Group
	group.Go(func() error { return a.placeOrders(converting, &result) })
	group.Go(func() (err error) {
		defer converted()
		if result.ReshapeReport, err = a.reshape(ctx, c, book, ledger.PartitionKind, request, "", true); err != nil {
			return err
		}
		return pace.Sleep(ctx, time.Second) // for some writes to the new table
	})
	if err := group.Wait(); err != nil {
		return err
	}
	if err := a.Pool.QueryRow(ctx, `SELECT count(*) FROM order_notes JOIN large_orders ON large_orders.id = order_id`).Scan(&result.Stored); err != nil {
		return err
	}
	return app.ShowOutcome(a.App, result, result.Status, func(w io.Writer) {
		report.Reshape(w, ledger.PartitionKind, request, result.ReshapeReport)
		fmt.Fprintf(w, "\nthe writer placed %s with no error, and the slowest took %.0f ms; the view shows %s of them\n",
			human.Counted(result.Writes, "order"), 1000*result.LongestWaitSeconds, human.Count(result.Stored))
	})
}

// placeOrders writes until the context ends, and stops at the first error.
func (a commands) placeOrders(ctx context.Context, result *partitionDemoResult) error {
	for pace.Sleep(ctx, time.Millisecond) == nil {
		began := time.Now()
		_, err := a.Pool.Exec(context.WithoutCancel(ctx), `
			WITH placed AS (INSERT INTO orders (customer, total) VALUES ($1, 450) RETURNING id)
			INSERT INTO order_notes (order_id, note) SELECT id, 'gift' FROM placed`, 1+result.Writes%100)
		if err != nil {
			return fmt.Errorf("the writer failed: %w", err)
		}
		result.Writes++
		result.LongestWaitSeconds = max(result.LongestWaitSeconds, time.Since(began).Seconds())
	}
	return nil
}
