package worker_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.temporal.io/sdk/client"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
	"github.com/ebb/ebb/starter"
	staging "github.com/ebb/ebb/stores/stage"
	"github.com/ebb/ebb/worker"
)

const (
	eventsSQL = `CREATE TABLE events AS SELECT id, now() - id * interval '1 week' AS at FROM generate_series(1, 10) id`
	// eventsRule makes six of the events due.
	eventsRule = "rules: [{name: events, table: events, age: at, keep: 30d, action: delete}]\n"

	patience, poll = time.Minute, 50 * time.Millisecond
)

// program embeds a worker, as a user's would.
type program struct {
	*pgtest.DB
	t       *testing.T
	client  client.Client
	options worker.Options
}

func newProgram(t *testing.T, sql, policy string) *program {
	p := &program{DB: pgtest.New(t), t: t, client: pgtest.TemporalClient(t, "")}
	p.options = worker.Options{
		TaskQueue: p.Name, DatabaseURL: p.URL, PolicyFile: filepath.Join(t.TempDir(), "ebb.yaml"),
		NoGauges: true, Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
	}
	p.Exec(sql)
	p.writePolicy(policy)
	return p
}

func (p *program) writePolicy(text string) {
	require.NoError(p.t, os.WriteFile(p.options.PolicyFile, []byte(text), 0o600))
}

func (p *program) start() (stop func()) {
	// The loops must outlive the context that the worker was started with.
	ctx, cancel := context.WithCancel(p.t.Context())
	defer cancel()
	w, err := worker.Start(ctx, p.client, p.options)
	require.NoError(p.t, err)
	stop = sync.OnceFunc(w.Stop)
	p.t.Cleanup(stop)
	return stop
}

func TestAWorkerRecordsEachEditOfItsPolicyAsInUse(t *testing.T) {
	t.Parallel()
	p := newProgram(t, eventsSQL, "rules: [")
	p.start()
	for i, keep := range []string{"30d", "60d"} {
		p.writePolicy(strings.Replace(eventsRule, "30d", keep, 1))
		p.WaitFor(`SELECT coalesce(jsonb_array_length(policies -> $1::text -> 'in_use'), 0) = $2 FROM ebb.ledger`, p.Name, i+1)
	}
}

func TestAWorkerKeepsTheSchedulesInStepOnlyIfAsked(t *testing.T) {
	t.Parallel()
	p := newProgram(t, eventsSQL, eventsRule+`schedules: [{name: first, cron: "@daily", start: 2090-01-01}]`)
	exists := func(name string) bool {
		_, err := p.client.ScheduleClient().GetHandle(t.Context(), p.Name+"-schedule-"+name).Describe(t.Context())
		return err == nil
	}
	p.start()()
	require.False(t, exists("first"))

	p.options.ApplySchedules = true
	p.start()
	require.True(t, exists("first"))
	p.writePolicy(eventsRule + `schedules: [{name: second, cron: "@daily", start: 2090-01-01}]`)
	require.Eventually(t, func() bool { return exists("second") }, patience, poll)
}

// meter is set once, since ebb's instruments stay with the first provider.
var meter = sync.OnceValue(func() *sdkmetric.ManualReader {
	reader := sdkmetric.NewManualReader()
	otel.SetMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)))
	return reader
})

// backlogs returns the gauge of due units, with a value for each rule.
func backlogs(ctx context.Context) (values []float64) {
	var collected metricdata.ResourceMetrics
	check(meter().Collect(ctx, &collected))
	for _, scope := range collected.ScopeMetrics {
		for _, m := range scope.Metrics {
			if gauge, ok := m.Data.(metricdata.Gauge[float64]); ok && m.Name == "ebb.backlog.units" {
				for _, point := range gauge.DataPoints {
					values = append(values, point.Value)
				}
			}
		}
	}
	return values
}

func TestTheGaugesFollowARunAndEndWithTheirWorker(t *testing.T) {
	t.Parallel()
	ctx, p := t.Context(), newProgram(t, eventsSQL, eventsRule)
	p.options.NoGauges = false
	awaitBacklog := func(want float64) {
		require.Eventually(t, func() bool { return slices.Equal(backlogs(ctx), []float64{want}) }, patience, poll)
	}
	stop := p.start()
	awaitBacklog(6)
	stop()
	require.Empty(t, backlogs(ctx))

	p.start()
	awaitBacklog(6)
	run, err := starter.New(p.client, p.Name).Start(ctx, job.Housekeeping, job.Request{})
	require.NoError(t, err)
	_, err = run.Wait(ctx)
	require.NoError(t, err)
	awaitBacklog(0)
}

func TestAWorkerTellsAWebhookOfARuleThatIsBehind(t *testing.T) {
	posts := make(chan string, 9)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- string(body)
	}))
	t.Cleanup(hook.Close)
	t.Setenv("SHOP_WEBHOOK", hook.URL)
	newProgram(t, eventsSQL, eventsRule+"notify: [{url_env: SHOP_WEBHOOK, on: [behind]}]").start()
	select {
	case post := <-posts:
		require.Contains(t, post, "behind")
		require.Contains(t, post, "events")
	case <-time.After(patience):
		t.Fatal("the webhook heard nothing")
	}
}

func TestAWorkerTakesUpWhatTheProgramQueuesInAPool(t *testing.T) {
	t.Parallel()
	example, err := filepath.Abs("../examples/stage")
	require.NoError(t, err)
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(example, name))
		require.NoError(t, err)
		return string(data)
	}
	ctx, model := t.Context(), filepath.Join(example, "stage.yaml")
	p := newProgram(t, read("schema.sql"), fmt.Sprintf("stores: {stage: {model: %q}}", model))
	require.NoError(t, dbschema.Stage.Migrate(ctx, p.Pool))
	p.start()

	pool, err := staging.Open(model, "main")
	require.NoError(t, err)
	require.NoError(t, pgx.BeginFunc(ctx, p.Pool, func(tx pgx.Tx) error {
		if _, err := pool.Load(ctx, tx, "materials.xml", strings.NewReader(read("idocs/1-materials.xml"))); err != nil {
			return err
		}
		_, err := pool.Compose(ctx, tx)
		return err
	}))
	p.WaitFor(`SELECT EXISTS (SELECT FROM ebb_stage.item)`)
}
