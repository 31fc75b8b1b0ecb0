// Package telemetry sends traces to an OpenTelemetry collector, if one is
// configured. It never fails or holds up a job.
package telemetry

import (
	"cmp"
	"context"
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

// Setup installs the global tracer provider and propagator if OpenTelemetry's
// variables name an OTLP endpoint. Only the first error is logged. shutdown
// sends the remaining spans, even if its context has been cancelled.
func Setup(ctx context.Context, version string, log *slog.Logger) (shutdown func(context.Context)) {
	endpoint := otlpSetting("ENDPOINT")
	if endpoint == "" || switchedOff() {
		return func(context.Context) {}
	}
	var once sync.Once
	warn := func(err error) {
		once.Do(func() { log.Warn("traces may be lost; the job is not affected", "error", err) })
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(warn))

	exporter, err := newExporter(ctx, endpoint)
	if err != nil {
		warn(err)
		return func(context.Context) {}
	}
	service, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "ebb"), attribute.String("service.version", version)),
		resource.WithTelemetrySDK(),
		resource.WithFromEnv())
	if err != nil {
		warn(err) // the attributes that could be read are still there
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service))
	otel.SetTracerProvider(provider)
	otel.SetTextMapPropagator(propagation.NewCompositeTextMapPropagator(propagation.TraceContext{}, propagation.Baggage{}))

	return func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownLimit)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			warn(err)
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

func otlpSetting(name string) string {
	return cmp.Or(
		strings.TrimSpace(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name)),
		strings.TrimSpace(os.Getenv("OTEL_EXPORTER_OTLP_"+name)))
}

func switchedOff() bool {
	return strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || os.Getenv("OTEL_TRACES_EXPORTER") == "none"
}

func newExporter(ctx context.Context, endpoint string) (sdktrace.SpanExporter, error) {
	// The exporters would fall back to their default address. The message
	// leaves the value out, since it may hold a password.
	if u, err := url.Parse(endpoint); err != nil || (u.Host == "" && u.Scheme != "unix") {
		return nil, errors.New("the OTLP endpoint is not a URL: write it like http://localhost:4318")
	}
	switch protocol := otlpSetting("PROTOCOL"); protocol {
	case "", "http/protobuf":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		return nil, fmt.Errorf("the OTLP protocol %q is not supported: use http/protobuf or grpc", protocol)
	}
}
