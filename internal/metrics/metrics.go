// Package metrics counts what the engine does. The counts go nowhere until package telemetry
// installs a provider.
package metrics

import (
	"context"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/ebb/ebb/job"
)

// Reason says what a rule waited for.
type Reason string

// The reasons.
const (
	Pace    Reason = "pace"
	Replica Reason = "replica"
	Lock    Reason = "lock"
	Paused  Reason = "paused"
)

// Meter makes ebb's instruments.
var Meter = otel.Meter("ebb")

// An instrument's only error is a malformed name.
var (
	removed, _  = Meter.Int64Counter("ebb.rows.removed", metric.WithDescription("Rows removed, archived ones included."))
	archived, _ = Meter.Int64Counter("ebb.rows.archived", metric.WithDescription("Rows removed after the archive was proved to have them."))
	redacted, _ = Meter.Int64Counter("ebb.rows.redacted", metric.WithDescription("Rows whose columns a redact rule changed."))
	written, _  = Meter.Int64Counter("ebb.archive.written", metric.WithUnit("By"), metric.WithDescription("Size of the data files written to the archive."))
	waited, _   = Meter.Float64Counter("ebb.wait", metric.WithUnit("s"), metric.WithDescription("Time that a rule's connections spent waiting."))
	ended, _    = Meter.Int64Counter("ebb.rule.runs", metric.WithDescription("Runs of a rule, by how they ended."))
	batches, _  = Meter.Float64Histogram("ebb.batch.duration", metric.WithUnit("s"), metric.WithDescription("Length of a batch's transaction."),
		metric.WithExplicitBucketBoundaries(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 60))
)

type databaseKey struct{}

// OfDatabase makes each measurement under the context name its database. The task queue tells apart databases of one name.
func OfDatabase(ctx context.Context, database, taskQueue string) context.Context {
	return context.WithValue(ctx, databaseKey{}, []attribute.KeyValue{attribute.String("database", database), attribute.String("task_queue", taskQueue)})
}

// ForDatabase labels a measurement with the context's database.
func ForDatabase(ctx context.Context, more ...attribute.KeyValue) metric.MeasurementOption {
	labels, _ := ctx.Value(databaseKey{}).([]attribute.KeyValue)
	return metric.WithAttributes(append(more, labels...)...)
}

// ForRule labels a measurement with its rule, and the context's database.
func ForRule(ctx context.Context, rule string, more ...attribute.KeyValue) metric.MeasurementOption {
	return ForDatabase(ctx, append(more, attribute.String("rule", rule))...)
}

// Removed counts the rows that a committed transaction took from each of a rule's tables.
func Removed(ctx context.Context, rule string, archives bool, tables []string, rows []int64) {
	for slot, n := range rows {
		labels := ForRule(ctx, rule, attribute.String("table", tables[slot]))
		removed.Add(ctx, n, labels)
		if archives {
			archived.Add(ctx, n, labels)
		}
	}
}

// Redacted counts the rows that a committed transaction changed.
func Redacted(ctx context.Context, rule, table string, rows int64) {
	redacted.Add(ctx, rows, ForRule(ctx, rule, attribute.String("table", table)))
}

// Batch records how long a committed batch took.
func Batch(ctx context.Context, rule string, took time.Duration) {
	batches.Record(ctx, took.Seconds(), ForRule(ctx, rule))
}

// Written counts bytes that went into the archive.
func Written(ctx context.Context, rule string, bytes int64) {
	written.Add(ctx, bytes, ForRule(ctx, rule))
}

// Waited counts time in which a connection removed nothing.
func Waited(ctx context.Context, rule string, reason Reason, time time.Duration) {
	waited.Add(ctx, time.Seconds(), ForRule(ctx, rule, attribute.String("reason", string(reason))))
}

// RuleEnded counts one run of a rule.
func RuleEnded(ctx context.Context, rule string, status job.Status) { countRuns(ctx, rule, status, 1) }

func countRuns(ctx context.Context, rule string, status job.Status, n int64) {
	ended.Add(ctx, n, ForRule(ctx, rule, attribute.String("status", string(status))))
}

// Expect starts a rule's counters at zero. Without a sample before it, a query misses a counter's first rise.
func Expect(ctx context.Context, rule string, archives bool, tables []string) {
	Removed(ctx, rule, archives, tables, make([]int64, len(tables)))
	if archives {
		Written(ctx, rule, 0)
	}
	for _, reason := range []Reason{Pace, Replica, Lock, Paused} {
		Waited(ctx, rule, reason, 0)
	}
	for _, status := range []job.Status{job.StatusCompleted, job.StatusUnfinished, job.StatusCancelled, job.StatusFailed} {
		countRuns(ctx, rule, status, 0)
	}
}
