package telemetry

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.temporal.io/sdk/client"
	temporalotel "go.temporal.io/sdk/contrib/opentelemetry"
)

// SetupMetrics installs the global meter provider. The handler serves it to Prometheus, and it is
// also sent over OTLP if OpenTelemetry's variables name an endpoint. shutdown sends the last counts.
func SetupMetrics(ctx context.Context, version string, log *slog.Logger) (handler http.Handler, shutdown func(context.Context)) {
	// Setup has installed a handler if there are traces, and one warning is enough for one collector.
	if signalTraces.endpoint() == "" {
		otel.SetErrorHandler(otel.ErrorHandlerFunc(warnOnce(log, signalMetrics)))
	}
	options := []sdkmetric.Option{sdkmetric.WithResource(service(ctx, version))}
	registry := prometheus.NewRegistry()
	if scraped, err := otelprometheus.New(otelprometheus.WithRegisterer(registry), otelprometheus.WithoutScopeInfo()); err != nil {
		otel.Handle(err)
	} else {
		options = append(options, sdkmetric.WithReader(scraped))
	}
	if signalMetrics.endpoint() != "" {
		if exporter, err := newMetricExporter(ctx); err != nil {
			otel.Handle(err)
		} else {
			options = append(options, sdkmetric.WithReader(sdkmetric.NewPeriodicReader(exporter)))
		}
	}
	provider := sdkmetric.NewMeterProvider(options...)
	otel.SetMeterProvider(provider)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}), bounded(provider.Shutdown)
}

func newMetricExporter(ctx context.Context) (sdkmetric.Exporter, error) {
	grpc, err := signalMetrics.usesGRPC()
	switch {
	case err != nil:
		return nil, err
	case grpc:
		return otlpmetricgrpc.New(ctx)
	}
	return otlpmetrichttp.New(ctx)
}

// TemporalMetrics passes on the metrics of Temporal's SDK.
func TemporalMetrics() client.MetricsHandler {
	return temporalotel.NewMetricsHandler(temporalotel.MetricsHandlerOptions{
		UseMonotonicCounters: true,
		// The default panics.
		OnError: func(err error) { otel.Handle(fmt.Errorf("one of Temporal's metrics: %w", err)) },
	})
}

// SendsMetrics reports whether metrics go to a collector.
func SendsMetrics() bool { return signalMetrics.endpoint() != "" }
