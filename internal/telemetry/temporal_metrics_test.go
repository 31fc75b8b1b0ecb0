package telemetry_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric/noop"
	"go.opentelemetry.io/otel/sdk/metric"

	"github.com/ebb/ebb/internal/telemetry"
)

func TestARefusedMetricIsReportedAndDoesNotPanic(t *testing.T) {
	var reported error
	otel.SetMeterProvider(metric.NewMeterProvider(metric.WithReader(metric.NewManualReader())))
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { reported = err }))
	t.Cleanup(func() {
		otel.SetMeterProvider(noop.NewMeterProvider())
		otel.SetErrorHandler(otel.ErrorHandlerFunc(func(error) {}))
	})

	require.NotPanics(t, func() { telemetry.TemporalMetrics().Counter("not a name").Inc(1) })
	require.ErrorIs(t, reported, metric.ErrInstrumentName)
}
