package status

import (
	"context"
	"errors"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"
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
	gauge("ebb.rule.behind", "", "1 if ebb status --check would fail for the rule.",
		func(_ Status, r Rule) (float64, bool) { return oneIf(r.Behind), true })
	gauge("ebb.rule.blocked", "", "1 if references that the policy does not acknowledge keep most of the rule's old units.",
		func(_ Status, r Rule) (float64, bool) { return oneIf(r.Blocked), r.Uncounted == "" })
	gauge("ebb.rule.braked", "", "1 if the rule waits for ebb approve.",
		func(_ Status, r Rule) (float64, bool) { return oneIf(r.Braked), true })
	gauge("ebb.rule.idle", "s", "How long the rule has been running without progress.",
		func(_ Status, r Rule) (float64, bool) { return r.IdleSeconds, true })
	gauge("ebb.last_success.timestamp", "s", "When a run last completed the rule.", func(_ Status, r Rule) (float64, bool) {
		if r.LastSuccess == nil {
			return 0, false
		}
		return float64(r.LastSuccess.EndedAt.Unix()), true
	})
	return errors.Join(append(failures, publishBlockers(latest))...)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func publishBlockers(latest *atomic.Pointer[Status]) error {
	_, err := metrics.Meter.Int64ObservableGauge("ebb.blocked.units",
		metric.WithDescription("Old units that a key keeps, of a table that the policy does not acknowledge."),
		metric.WithInt64Callback(func(_ context.Context, observer metric.Int64Observer) error {
			if status := latest.Load(); status != nil {
				for _, rule := range status.Rules {
					for _, blocker := range rule.Blockers {
						observer.Observe(blocker.Units, metrics.ForRule(rule.Rule, attribute.String("table", blocker.Table), attribute.String("key", blocker.Key)))
					}
				}
			}
			return nil
		}))
	return err
}
