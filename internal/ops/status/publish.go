package status

import (
	"cmp"
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/ebb/ebb/internal/metrics"
)

// Publish offers the gauges to the meter, under the context's database, until withdraw is called. That is safe also after an error.
func (g *Gauges) Publish(ctx context.Context) (withdraw func(), err error) {
	p := &publication{gauges: g}
	p.addWorkerGauges(ctx)
	p.addRuleGauges(ctx)
	p.addBlockers(ctx)
	p.addShortages(ctx)
	registration, err := metrics.Meter.RegisterCallback(func(_ context.Context, observer metric.Observer) error {
		for _, observe := range p.observers {
			observe(observer)
		}
		return nil
	}, p.instruments...)
	return func() {
		if registration != nil {
			_ = registration.Unregister() // the meter has no way to refuse
		}
	}, errors.Join(p.err, err)
}

// publication collects the instruments, since they are registered and withdrawn together.
type publication struct {
	gauges      *Gauges
	instruments []metric.Observable
	observers   []func(metric.Observer)
	err         error
}

func (p *publication) add(instrument metric.Observable, err error, observe func(metric.Observer)) {
	p.instruments, p.observers, p.err = append(p.instruments, instrument), append(p.observers, observe), errors.Join(p.err, err)
}

// status is empty until one has been read.
func (p *publication) status() Status { return *cmp.Or(p.gauges.latest.Load(), &Status{}) }

func (p *publication) addWorkerGauges(ctx context.Context) {
	ofWorker := func(name, unit, description string, value func() int64) {
		gauge, err := metrics.Meter.Int64ObservableGauge(name, metric.WithUnit(unit), metric.WithDescription(description))
		p.add(gauge, err, func(observer metric.Observer) {
			observer.ObserveInt64(gauge, value(), metrics.ForDatabase(ctx))
		})
	}
	ofWorker("ebb.worker.up", "", "1 for as long as the worker lives.", func() int64 { return 1 })
	ofWorker("ebb.failed_starts", "", "Runs that could not start since one last did.", p.gauges.failedStarts.Load)
	ofWorker("ebb.stalled_runs", "", "Open runs that no worker is on.", p.gauges.stalledRuns.Load)
	ofWorker("ebb.broken_holds", "", "Holds that no longer fit the database, and so stop rules.", p.gauges.brokenHolds.Load)
	ofWorker("ebb.erasure.age", "s", "How long ago the oldest open erasure was requested.", p.gauges.erasureSeconds.Load)
}

func (p *publication) addRuleGauges(ctx context.Context) {
	ofRules := func(name, unit, description string, value func(Status, Rule) (n float64, known bool)) {
		gauge, err := metrics.Meter.Float64ObservableGauge(name, metric.WithUnit(unit), metric.WithDescription(description))
		p.add(gauge, err, func(observer metric.Observer) {
			status := p.status()
			for _, rule := range status.Rules {
				if n, known := value(status, rule); known {
					observer.ObserveFloat64(gauge, n, metrics.ForRule(ctx, rule.Rule))
				}
			}
		})
	}
	ofRules("ebb.backlog.units", "", "Units that are due.",
		func(_ Status, r Rule) (float64, bool) { return float64(r.Due), r.Uncounted == "" })
	ofRules("ebb.backlog.age", "s", "How far past its period the oldest due unit is.",
		func(_ Status, r Rule) (float64, bool) { return r.OverdueSeconds, r.Uncounted == "" })
	ofRules("ebb.table.size", "By", "Size of the rule's tables, with their indexes.",
		func(_ Status, r Rule) (float64, bool) { return float64(r.TableBytes), r.Uncounted == "" })
	ofRules("ebb.status.timestamp", "s", "When the gauges were last read from the database.",
		func(s Status, _ Rule) (float64, bool) { return float64(s.AsOf.Unix()), true })
	ofRules("ebb.rule.behind", "", "1 if ebb status --check would fail for the rule.",
		func(_ Status, r Rule) (float64, bool) { return oneIf(r.Behind), true })
	ofRules("ebb.rule.blocked", "", "1 if references that the policy does not acknowledge keep most of the rule's old units.",
		func(_ Status, r Rule) (float64, bool) { return oneIf(r.Blocked), r.Uncounted == "" })
	ofRules("ebb.rule.braked", "", "1 if the rule waits for ebb approve.",
		func(_ Status, r Rule) (float64, bool) { return oneIf(r.Braked), true })
	ofRules("ebb.rule.idle", "s", "How long the rule has been running without progress.",
		func(_ Status, r Rule) (float64, bool) { return r.IdleSeconds, true })
	ofRules("ebb.last_success.timestamp", "s", "When a run last completed the rule.", func(_ Status, r Rule) (float64, bool) {
		if r.LastSuccess == nil {
			return 0, false
		}
		return float64(r.LastSuccess.EndedAt.Unix()), true
	})
}

func (p *publication) addBlockers(ctx context.Context) {
	gauge, err := metrics.Meter.Int64ObservableGauge("ebb.blocked.units",
		metric.WithDescription("Old units that a key keeps, of a table that the policy does not acknowledge."))
	p.add(gauge, err, func(observer metric.Observer) {
		for _, rule := range p.status().Rules {
			for _, blocker := range rule.Blockers {
				observer.ObserveInt64(gauge, blocker.Units, metrics.ForRule(ctx, rule.Rule, attribute.String("table", blocker.Table), attribute.String("key", blocker.Key)))
			}
		}
	})
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
