// Package telemetry sends traces and metrics to an OpenTelemetry collector, if one
// is configured, and serves metrics to Prometheus. It never fails or holds up a job.
package telemetry

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	temporalotel "go.temporal.io/sdk/contrib/opentelemetry"
	"go.temporal.io/sdk/interceptor"
)

// shutdownLimit is the longest that a dead collector can delay an exit.
const shutdownLimit = 2 * time.Second

// instanceID keeps a collector from mixing the counters of two processes.
var instanceID = rand.Text()

// Setup installs the global tracer provider and propagator if OpenTelemetry's
// variables name an OTLP endpoint. Only the first error is logged. shutdown
// sends the remaining spans, even if its context has been cancelled.
func Setup(ctx context.Context, version string, log *slog.Logger) (shutdown func(context.Context)) {
	if signalTraces.endpoint() == "" {
		return func(context.Context) {}
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(warnOnce(log, signalTraces)))
	exporter, err := newTraceExporter(ctx)
	if err != nil {
		otel.Handle(err)
		return func(context.Context) {}
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service(ctx, version)))
	otel.SetTracerProvider(provider)
	otel.SetTextMapPropagator(propagation.NewCompositeTextMapPropagator(propagation.TraceContext{}, propagation.Baggage{}))
	return bounded(provider.Shutdown)
}

func warnOnce(log *slog.Logger, lost signal) func(error) {
	var once sync.Once
	return func(err error) {
		once.Do(func() { log.Warn(strings.ToLower(string(lost))+" may be lost; the job is not affected", "error", err) })
	}
}

func service(ctx context.Context, version string) *resource.Resource {
	service, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "ebb"), attribute.String("service.version", version),
			attribute.String("service.instance.id", instanceID)),
		resource.WithTelemetrySDK(),
		resource.WithFromEnv())
	if err != nil {
		otel.Handle(err) // the attributes that could be read are still there
	}
	return service
}

func bounded(shutdown func(context.Context) error) func(context.Context) {
	return func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownLimit)
		defer cancel()
		if err := shutdown(ctx); err != nil {
			otel.Handle(err)
		}
	}
}

// Interceptor carries traces from a Temporal client through workflows to
// activities. Workers take it from their client. It records nothing unless
// Setup found an endpoint.
func Interceptor() (interceptor.Interceptor, error) {
	return temporalotel.NewTracingInterceptor(temporalotel.TracerOptions{
		// Otherwise a malformed trace header would fail the workflow's task.
		AllowInvalidParentSpans: true,
	})
}

// signal is a kind of telemetry, as OpenTelemetry's variables name it.
type signal string

const (
	signalTraces  signal = "TRACES"
	signalMetrics signal = "METRICS"
)

func (s signal) setting(name string) string {
	return cmp.Or(
		strings.TrimSpace(os.Getenv("OTEL_EXPORTER_OTLP_"+string(s)+"_"+name)),
		strings.TrimSpace(os.Getenv("OTEL_EXPORTER_OTLP_"+name)))
}

// endpoint is "" if the signal is not to be sent.
func (s signal) endpoint() string {
	if strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || os.Getenv("OTEL_"+string(s)+"_EXPORTER") == "none" {
		return ""
	}
	return s.setting("ENDPOINT")
}

// usesGRPC checks the endpoint and the protocol.
func (s signal) usesGRPC() (bool, error) {
	// The exporters would fall back to their default address. The message
	// leaves the value out, since it may hold a password.
	if u, err := url.Parse(s.endpoint()); err != nil || (u.Host == "" && u.Scheme != "unix") {
		return false, errors.New("the OTLP endpoint is not a URL: write it like http://localhost:4318")
	}
	switch protocol := s.setting("PROTOCOL"); protocol {
	case "", "http/protobuf", "grpc":
		return protocol == "grpc", nil
	default:
		return false, fmt.Errorf("the OTLP protocol %q is not supported: use http/protobuf or grpc", protocol)
	}
}

func newTraceExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	grpc, err := signalTraces.usesGRPC()
	switch {
	case err != nil:
		return nil, err
	case grpc:
		return otlptracegrpc.New(ctx)
	}
	return otlptracehttp.New(ctx)
}
