//go:build bench

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

const tenantsPolicy = `
archive: {url: archive}
rules:
  - {name: events, schemas: tenant_*, table: events, age: at, keep: 30d, action: delete}
  - {name: orders, schemas: tenant_*, table: orders, age: at, keep: 30d, action: archive, children: [{table: items}]}
  - {name: carts, schemas: tenant_*, table: carts, age: at, keep: 30d, action: delete, after: orders,
     unless: "exists (select from orders where orders.id = carts.id)"}`

func TestAxisTenants(t *testing.T) {
	server := newServer(t)
	growth(t, "seconds for each tenant", scaled(100), scaled(1000), 1.3, func(tenants int) float64 {
		p := ebbtest.On(t, pgtest.On(t, server), "", tenantsPolicy)
		for n := range tenants {
			p.Exec(fmt.Sprintf(`CREATE SCHEMA tenant_%d; SET LOCAL search_path = tenant_%[1]d;`, n) +
				agedTable("events", 100) + agedTable("orders", 100) + agedTable("carts", 100) +
				`CREATE TABLE items (id int PRIMARY KEY REFERENCES orders); INSERT INTO items SELECT id FROM orders`)
		}
		settle(p.DB)
		run := p.StartRun()
		seconds := timed(func() {
			for !run.Ended() { // Wait would take a run this long for a stall
				time.Sleep(10 * time.Millisecond)
			}
		})
		require.Len(t, ebbtest.Decode[job.Report](t, run.Wait(0)).Rules, 3*tenants)
		for n := range tenants {
			require.Zero(t, p.Int(fmt.Sprintf(`SELECT count(*) FROM tenant_%d.events
				FULL JOIN tenant_%[1]d.orders USING (id) FULL JOIN tenant_%[1]d.carts USING (id)`, n)))
		}
		judgeHistories(t, p, tenants)
		return seconds / float64(tenants)
	})
}

// judgeHistories holds every workflow of a project to the sizes at which Temporal begins to warn.
func judgeHistories(t *testing.T, p *ebbtest.Project, tenants int) {
	temporal, err := client.Dial(client.Options{HostPort: pgtest.Temporal(t)})
	require.NoError(t, err)
	defer temporal.Close()
	var mostEvents, mostBytes, largestEvent int
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: fmt.Sprintf("TaskQueue = '%s'", p.Queue)}
	for more := true; more; more = len(request.NextPageToken) > 0 {
		page, err := temporal.ListWorkflow(t.Context(), request)
		require.NoError(t, err)
		request.NextPageToken = page.NextPageToken
		for _, workflow := range page.Executions {
			var events, bytes int
			history := temporal.GetWorkflowHistory(t.Context(), workflow.Execution.WorkflowId, workflow.Execution.RunId, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
			for history.HasNext() {
				event, err := history.Next()
				require.NoError(t, err)
				events, bytes, largestEvent = events+1, bytes+event.Size(), max(largestEvent, event.Size())
			}
			mostEvents, mostBytes = max(mostEvents, events), max(mostBytes, bytes)
		}
	}
	require.NotZero(t, mostEvents)
	detail := fmt.Sprint(tenants, " tenants")
	atMost(t, "events in the longest history", float64(mostEvents), 10_240, detail)
	atMost(t, "MB in the largest history", float64(mostBytes)/megabyte, 10, detail)
	atMost(t, "kB in the largest event", float64(largestEvent)/1024, 512, detail)
}
