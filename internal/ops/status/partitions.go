package status

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/ebb/ebb/internal/engine/partition"
	"github.com/ebb/ebb/internal/metrics"
	"github.com/ebb/ebb/internal/postgres"
)

// readShortages warns of partitions that run out. If it cannot look, it says so, and the rest of the status stands.
func (s *Status) readShortages(ctx context.Context, pool *pgxpool.Pool, q Question) {
	var err error
	if s.Shortages, err = partition.Shortages(ctx, pool, q.Policy, q.Rules); err != nil {
		s.Notes = append(s.Notes, "whether partitions run out is not known: "+postgres.Discreet(err).Error())
	}
	for _, shortage := range s.Shortages {
		s.Notes, s.Behind = append(s.Notes, shortage.Summary()+": "+shortage.Remedy()), s.Behind || shortage.Fatal()
	}
}

func (p *publication) addShortages(ctx context.Context) {
	gauge, err := metrics.Meter.Int64ObservableGauge("ebb.partitions.short",
		metric.WithDescription("1 for a table whose partitions are about to run out, or have."))
	p.add(gauge, err, func(observer metric.Observer) {
		for _, shortage := range p.status().Shortages {
			then := "overflow"
			if shortage.Fatal() {
				then = "fail"
			}
			observer.ObserveInt64(gauge, 1, metrics.ForDatabase(ctx, attribute.String("table", shortage.Table), attribute.String("inserts", then)))
		}
	})
}
