package housekeeping_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/protobuf/proto"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

// execute starts a job with Temporal's own command, and waits for its end.
func (s *scene) execute(jobName string, args ...string) (printed string, err error) {
	cmd := exec.CommandContext(s.t.Context(), pgtest.Program(s.t, "temporal"),
		append([]string{"workflow", "execute", "--address", pgtest.Temporal(s.t), "--task-queue", s.Queue, "--type", jobName}, args...)...)
	cmd.Env = s.Env
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func TestJobsStartFromTemporalsOwnCommand(t *testing.T) {
	t.Parallel()
	s := newScene(t, archives, eventsSQL+ordersSQL, rule("events", "action: delete"), rule("orders", withItems))
	s.Worker()
	for input, message := range map[string]string{
		`{"rule": "x"}`: `unknown field "rule"`, `{"rules": ["x"]}`: `unknown rule "x"`, `{"rules": ["orders"]}`: "runs only delete rules",
	} {
		printed, err := s.execute(job.DeleteJob, "--input", input)
		require.Error(t, err, printed)
		require.Contains(t, printed, message)
	}
	s.requireUntouched("events", "orders")

	printed, err := s.execute(job.DeleteJob)
	require.NoError(t, err, printed)
	require.Contains(t, printed, `"deleted":200`)
	s.recall(3) // the two starts that named a wrong rule are in the ledger too
	s.requireSplit("events", "id <= 200", "false")
	s.requireUntouched("orders")

	printed, err = s.execute(job.ArchiveJob, "--input", `{"rules": ["orders"]}`)
	require.NoError(t, err, printed)
	s.recall(4)
	s.requireDueOrdersRemoved()
}

// events returns the history of run 1, with that of each child and continuation.
func (s *scene) events() (events []*history.HistoryEvent) {
	c, err := client.DialContext(s.t.Context(), client.Options{HostPort: pgtest.Temporal(s.t)})
	require.NoError(s.t, err)
	defer c.Close()
	var read func(workflow, execution string)
	read = func(workflow, execution string) {
		for all := c.GetWorkflowHistory(s.t.Context(), workflow, execution, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); all.HasNext(); {
			event, err := all.Next()
			require.NoError(s.t, err)
			events = append(events, event)
			if child := event.GetChildWorkflowExecutionStartedEventAttributes().GetWorkflowExecution(); child != nil {
				read(child.GetWorkflowId(), child.GetRunId())
			}
			if next := event.GetWorkflowExecutionContinuedAsNewEventAttributes(); next != nil {
				read(workflow, next.GetNewExecutionRunId())
			}
		}
	}
	read(s.Text("SELECT workflow_id FROM ebb.run WHERE id = 1"), s.Text("SELECT execution FROM ebb.run WHERE id = 1"))
	return events
}

func TestHistoryAndOutputHoldNoPasswordAndNoRowData(t *testing.T) {
	t.Parallel()
	s := newScene(t, archives, eventsSQL+ordersSQL+`UPDATE events SET note = 'confidential'; UPDATE orders SET note = 'confidential'`,
		rule("orders", withItems), rule("events", "action: delete", "branch: control", "unless: note::int > 0"))
	address, err := url.Parse(s.URL)
	require.NoError(t, err)
	password, _ := address.User.Password()
	require.NotEmpty(t, password)

	worker, run := s.Worker(), s.Start("run", "--json")
	require.Contains(t, ruleOf(t, s.finish(run, 1), "events").Reason, "invalid input syntax")
	seen := fmt.Sprint(worker.Output(), run.Output(), s.Ebb(0, "run", "--help"), s.Texts("SELECT r::text FROM ebb.rule_run r"))
	var activities, children []string
	for _, event := range s.events() {
		wire, err := proto.Marshal(event)
		require.NoError(t, err)
		seen += string(wire)
		activities = append(activities, event.GetActivityTaskScheduledEventAttributes().GetActivityType().GetName())
		children = append(children, event.GetStartChildWorkflowExecutionInitiatedEventAttributes().GetWorkflowId())
	}
	require.Subset(t, activities, []string{"Write", "Verify", "Delete"})
	require.Subset(t, children, []string{s.Queue + "-run-1-archive-orders", s.Queue + "-run-1-delete-control"})
	for _, secret := range []string{password, "confidential", "note::int"} {
		require.False(t, strings.Contains(seen, secret), "%q got out", secret)
	}
}

func TestLongRunContinuesAsNew(t *testing.T) {
	ebbtest.Long(t)
	t.Parallel()
	// Each unit fills a segment.
	s := newScene(t, archives, ordersSQL+`INSERT INTO items SELECT 1000 + n, 1 + n % 120 FROM generate_series(1, 120 * 7) n`,
		rule("orders", withItems, "where: id <= 120", "pace: {workers: 2, batch_rows: 1}"))

	// On a busy machine the whole run takes longer than any one wait may.
	run := s.StartRun()
	for left := int64(280); left >= 180; left -= 20 {
		await(t, "more segments", func() bool { return run.Ended() || s.Int("SELECT count(*) FROM orders") <= left })
	}
	s.finish(run, 0)
	s.requireRemoved("orders", "id <= 120")
	s.requireRemoved("items", "order_id <= 120")
	var kinds []enums.EventType
	for _, event := range s.events() {
		kinds = append(kinds, event.GetEventType())
	}
	require.Contains(t, kinds, enums.EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW)
}

func TestTraceLeadsFromTheCommandToItsSQL(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	spans := map[string]*tracepb.Span{}
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/traces" {
			return
		}
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		var request collectorpb.ExportTraceServiceRequest
		assert.NoError(t, proto.Unmarshal(body, &request))
		mu.Lock()
		defer mu.Unlock()
		for _, resource := range request.GetResourceSpans() {
			for _, scope := range resource.GetScopeSpans() {
				for _, span := range scope.GetSpans() {
					spans[string(span.GetSpanId())] = span
				}
			}
		}
	}))
	defer collector.Close()
	s := newScene(t, deletes, eventsSQL+ordersSQL, rule("events"), rule("orders", withItems))
	s.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)

	s.run(0, "--rule", "events")
	collector.Close()
	var path []string
	for _, span := range spans {
		if strings.Contains(fmt.Sprint(span.GetAttributes()), `DELETE FROM ONLY`) {
			for path = nil; span != nil; span = spans[string(span.GetParentSpanId())] {
				path = append(path, span.GetName())
			}
		}
	}
	require.Subset(t, path, []string{"RunActivity:Purge", "RunWorkflow:DeleteJob", "RunWorkflow:Housekeeping", "ebb run"})

	// A collector that has gone away stops nothing.
	s.run(0)
	s.requireDueOrdersRemoved()
}
