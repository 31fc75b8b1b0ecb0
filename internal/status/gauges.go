package status

import (
	"context"
	"errors"
	"sync/atomic"

	"go.opentelemetry.io/otel/metric"

	"github.com/ebb/ebb/internal/metrics"
)

// Publish offers the latest status as gauges. A scrape costs the database nothing.
func Publish(latest *atomic.Pointer[Status]) error {
	var failures []error
	gauge := func(name, unit, description string, value func(Status, Rule) (n float64, known bool)) {
		_, err := metrics.Meter.Float64ObservableGauge(name, metric.WithUnit(unit), metric.WithDescription(description),
			metric.WithFloat64Callback(func(_ context.Context, observer metric.Float64Observer) error {
				if status := latest.Load(); status != nil {
					for _, rule := range status.Rules {
						if n, known := value(*status, rule); known {
							observer.Observe(n, metrics.ForRule(rule.Rule))
						}
					}
				}
				return nil
			}))
		failures = append(failures, err)
	}
	gauge("ebb.backlog.units", "", "Units that are due.",
		func(_ Status, r Rule) (float64, bool) { return float64(r.Due), r.Uncounted == "" })
	gauge("ebb.backlog.age", "s", "How far past its period the oldest due unit is.",
		func(_ Status, r Rule) (float64, bool) { return r.OverdueSeconds, r.Uncounted == "" })
	gauge("ebb.table.size", "By", "Size of the rule's tables, with their indexes.",
		func(_ Status, r Rule) (float64, bool) { return float64(r.TableBytes), r.Uncounted == "" })
	gauge("ebb.status.timestamp", "s", "When the gauges were last read from the database.",
		func(s Status, _ Rule) (float64, bool) { return float64(s.AsOf.Unix()), true })
	gauge("ebb.rule.behind", "", "1 if ebb status --check would fail for the rule.", func(_ Status, r Rule) (float64, bool) {
		if r.Behind {
			return 1, true
		}
		return 0, true
	})
	gauge("ebb.last_success.timestamp", "s", "When a run last completed the rule.", func(_ Status, r Rule) (float64, bool) {
		if r.LastSuccess == nil {
			return 0, false
		}
		return float64(r.LastSuccess.EndedAt.Unix()), true
	})
	return errors.Join(failures...)
}
