package telemetry_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/trace/noop"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/ebb/ebb/internal/telemetry"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// collector records the trace of each span by the span's name.
type collector struct {
	collectorpb.UnimplementedTraceServiceServer
	traces   sync.Map
	resource sync.Map
}

func (c *collector) Export(_ context.Context, request *collectorpb.ExportTraceServiceRequest) (*collectorpb.ExportTraceServiceResponse, error) {
	for _, batch := range request.GetResourceSpans() {
		for _, attribute := range batch.GetResource().GetAttributes() {
			c.resource.Store(attribute.GetKey(), attribute.GetValue().GetStringValue())
		}
		for _, scope := range batch.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				c.traces.Store(span.GetName(), string(span.GetTraceId()))
			}
		}
	}
	return &collectorpb.ExportTraceServiceResponse{}, nil
}

func load(t *testing.T, m *sync.Map, key string) any {
	t.Helper()
	value, found := m.Load(key)
	require.True(t, found, "%s never arrived", key)
	return value
}

func (c *collector) serveHTTP(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		var request collectorpb.ExportTraceServiceRequest
		assert.NoError(t, proto.Unmarshal(body, &request))
		_, _ = c.Export(r.Context(), &request)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func setup(t *testing.T, endpoint, protocol string) (shutdown func(context.Context), log *bytes.Buffer) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint)
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
	otel.SetTracerProvider(noop.NewTracerProvider())
	log = new(bytes.Buffer)
	return telemetry.Setup(t.Context(), "1.2.3", slog.New(slog.NewTextHandler(log, nil))), log
}

func emit(ctx context.Context, name string) (recorded bool) {
	_, span := otel.Tracer("test").Start(ctx, name)
	defer span.End()
	return span.IsRecording()
}

func TestOneTraceRunsFromStarterToActivity(t *testing.T) {
	var c collector
	shutdown, log := setup(t, c.serveHTTP(t), "")
	tracing, err := telemetry.Interceptor()
	require.NoError(t, err)
	temporal, err := client.Dial(client.Options{
		HostPort: pgtest.Temporal(t), Interceptors: []interceptor.ClientInterceptor{tracing}, Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	defer temporal.Close()
	w := worker.New(temporal, t.Name(), worker.Options{})
	w.RegisterWorkflow(job)
	w.RegisterActivity(step)
	require.NoError(t, w.Start())
	defer w.Stop()

	ctx, span := otel.Tracer("test").Start(t.Context(), "command")
	run, err := temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: t.Name()}, job)
	require.NoError(t, err)
	require.NoError(t, run.Get(ctx, nil))
	span.End()
	shutdown(t.Context())

	require.Equal(t, load(t, &c.traces, "command"), load(t, &c.traces, "query"))
	require.Equal(t, "ebb", load(t, &c.resource, "service.name"))
	require.Equal(t, "1.2.3", load(t, &c.resource, "service.version"))
	require.Empty(t, log.String())
}

func job(ctx workflow.Context) error {
	return workflow.ExecuteActivity(workflow.WithStartToCloseTimeout(ctx, time.Minute), step).Get(ctx, nil)
}

func step(ctx context.Context) error {
	emit(ctx, "query")
	return nil
}

func TestGRPCSpansArriveAfterCtrlC(t *testing.T) {
	var c collector
	server, listener := grpc.NewServer(), listen(t)
	collectorpb.RegisterTraceServiceServer(server, &c)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	shutdown, _ := setup(t, "http://"+listener.Addr().String(), "grpc")
	emit(t.Context(), "last")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	shutdown(cancelled)
	load(t, &c.traces, "last")
}

func TestDeadCollectorCostsOneWarning(t *testing.T) {
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		t.Run(protocol, func(t *testing.T) {
			silent := listen(t)
			shutdown, log := setup(t, "http://"+silent.Addr().String(), protocol)
			for range 10_000 { // more than the exporter's queue holds
				require.True(t, emit(t.Context(), "lost"))
			}
			shutdown(t.Context())
			require.Equal(t, 1, strings.Count(log.String(), "\n"), log.String())
		})
	}
}

func TestNothingIsRecordedWithoutAUsableEndpoint(t *testing.T) {
	for _, c := range []struct{ endpoint, protocol, warning string }{
		{"", "", "^$"},
		{"127.0.0.1:1", "", "not a URL"},
		{"http://127.0.0.1:1", "pigeon", "pigeon"},
	} {
		shutdown, log := setup(t, c.endpoint, c.protocol)
		require.False(t, emit(t.Context(), "unseen"))
		shutdown(t.Context())
		require.Regexp(t, c.warning, log.String())
	}
}
