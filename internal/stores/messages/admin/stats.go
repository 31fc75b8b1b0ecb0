package admin

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/ebb/ebb/internal/postgres"
	"github.com/ebb/ebb/job"
)

// StatsPeriods are the periods that Stats can group by.
var StatsPeriods = []string{"minute", "hour", "day", "week", "month"}

// Volume is one interface's traffic in one period. Each step counts in the period in which it ended.
type Volume struct {
	Start     time.Time `json:"start"`
	Interface string    `json:"interface"`
	Accepted  int64     `json:"accepted"`
	Delivered int64     `json:"delivered"`
	Failures  int64     `json:"failures"`
	Cancelled int64     `json:"cancelled"`
	// The latencies are from intake to delivery.
	MedianSeconds float64 `json:"median_seconds"`
	P95Seconds    float64 `json:"p95_seconds"`
	MaxSeconds    float64 `json:"max_seconds"`
}

// Stats sums up history by one of the StatsPeriods, in UTC. The filter's times bound the steps.
func Stats(ctx context.Context, pool *pgxpool.Pool, period string, filter job.MessageFilter) (volumes []Volume, err error) {
	err = postgres.Read(ctx, pool, postgres.NoTimeout, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, `
			SELECT date_trunc($1, ended_at), interface,
				count(*) FILTER (WHERE step = 'accept'), count(latency),
				count(*) FILTER (WHERE step IN ('fail', 'abort', 'lapse', 'blacklist')), count(*) FILTER (WHERE step = 'cancel'),
				coalesce(percentile_disc(0.5) WITHIN GROUP (ORDER BY latency), 0),
				coalesce(percentile_disc(0.95) WITHIN GROUP (ORDER BY latency), 0), coalesce(max(latency), 0)
			FROM ebb_messages.history, LATERAL (SELECT CASE WHEN step = 'complete' THEN date_part('epoch', ended_at - accepted_at) END) AS l (latency)
			WHERE ended_at >= $2 AND ($3 OR ended_at < $4) AND $5 IN ('', interface) AND step <> 'restore'
			GROUP BY 1, 2 ORDER BY 1, 2`, period, filter.From, filter.To.IsZero(), filter.To, filter.Interface)
		volumes, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Volume])
		return err
	})
	return volumes, err
}

// Volumes has a line for each interface in each period.
type Volumes struct {
	Periods []Volume `json:"periods"`
}
