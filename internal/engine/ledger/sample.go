package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/postgres"
)

const (
	// A rule keeps the last sample of each hour for hourlySamples, and then the last of each day for historyAge.
	hourlySamples = 48 * time.Hour
	// samplesAtOnce keeps a transaction short where a template has thousands of tenants.
	samplesAtOnce = 100
)

// Sample is the state of a rule's tables at one moment.
type Sample struct {
	At time.Time `json:"at"`
	// Tables starts with the rule's own table.
	Tables []TableSample `json:"tables"`
	// Due counts the units that waited for a run. It is nil if they were not counted.
	Due *int64 `json:"due"`
	// Kept counts the old units that the last completed run had to leave.
	Kept int64 `json:"kept"`
	// PeriodSeconds is the time after which every row of the tables goes, or 0 if there is no such time.
	PeriodSeconds int64 `json:"period_seconds,omitempty"`
}

// TableSample is one table in a Sample, with its partitions and indexes.
type TableSample struct {
	Table string `json:"table"`
	Bytes int64  `json:"bytes"`
	// Rows is the estimate of PostgreSQL's statistics.
	Rows int64 `json:"rows"`
	// Removed counts all the rows that the rule has removed since its first sample.
	Removed int64 `json:"removed"`
	// PartitionBytes is the size of the largest partition, in a rule that drops them.
	PartitionBytes int64 `json:"partition_bytes,omitempty"`
	// DeadShare is how many dead rows there may be for each live one, before a vacuum frees their room.
	DeadShare float64 `json:"dead_share,omitempty"`
	// RowBytes is what a row took, with no empty space, when a run last weighed them. It is 0 if none has.
	RowBytes float64 `json:"row_bytes,omitempty"`
}

// Bytes is the size of all the sample's tables.
func (s Sample) Bytes() (bytes int64) {
	for _, table := range s.Tables {
		bytes += table.Bytes
	}
	return bytes
}

// Sampling asks for a sample of one rule.
type Sampling struct {
	Rule            string   `json:"rule"`
	Tables          []string `json:"tables"`
	Due             *int64   `json:"due"`
	PeriodSeconds   int64    `json:"period_seconds"`
	DropsPartitions bool     `json:"drops_partitions"`
	// Vacuums means that each run vacuums the tables, and so does not wait for autovacuum.
	Vacuums bool `json:"vacuums"`
}

// RowsSQL estimates the live rows of the pg_class row c. After a reset of the statistics, their count starts from nothing.
// Where it has seen as many inserts as reltuples has rows, they are the same ones: CREATE INDEX sets reltuples too.
const RowsSQL = `CASE WHEN c.relkind <> 'r' THEN 0
	WHEN pg_stat_get_vacuum_count(c.oid) + pg_stat_get_autovacuum_count(c.oid) + pg_stat_get_analyze_count(c.oid) + pg_stat_get_autoanalyze_count(c.oid) > 0
		OR c.reltuples <= pg_stat_get_tuples_inserted(c.oid) THEN pg_stat_get_live_tuples(c.oid)
	ELSE greatest(0, c.reltuples::bigint + pg_stat_get_tuples_inserted(c.oid) - pg_stat_get_tuples_deleted(c.oid)) END`

// addSamplesSQL skips a rule whose last sample is younger than $2, unless a run has ended since or the backlog was unknown.
const addSamplesSQL = `
	INSERT INTO ebb.sample (rule, tables, bytes, rows, partition_bytes, dead_shares, row_bytes, removed, run, due, kept, period_seconds)
	SELECT asked.rule, sized.tables, sized.bytes, sized.rows, sized.partition_bytes, sized.dead_shares, sized.row_bytes, sized.removed, ended.run, asked.due,
		coalesce((SELECT kept_held + kept_referenced + kept_unless + kept_no_age + kept_newest + kept_rejected FROM ebb.rule_run
			WHERE rule = asked.rule AND status = 'completed' ORDER BY run DESC LIMIT 1), 0),
		nullif(asked.period_seconds, 0)
	FROM json_to_recordset($1) AS asked(rule text, tables text[], due bigint, period_seconds bigint, drops_partitions boolean, vacuums boolean)
	LEFT JOIN LATERAL (SELECT * FROM ebb.sample WHERE rule = asked.rule ORDER BY at DESC LIMIT 1) last ON true
	LEFT JOIN LATERAL (SELECT tables, row_bytes FROM ebb.rule_run WHERE rule = asked.rule AND row_bytes IS NOT NULL ORDER BY run DESC LIMIT 1) weighed ON true,
	LATERAL (SELECT coalesce(max(run), 0) AS run FROM ebb.rule_run WHERE rule = asked.rule AND ended_at IS NOT NULL) ended,
	LATERAL (
		SELECT array_agg(name ORDER BY slot) AS tables, array_agg(size.bytes ORDER BY slot) AS bytes, array_agg(size.rows ORDER BY slot) AS rows,
			array_agg(CASE WHEN asked.drops_partitions AND size.members > 1 THEN size.largest ELSE 0 END ORDER BY slot) AS partition_bytes,
			array_agg(CASE WHEN asked.vacuums OR size.members > 1 THEN 0 ELSE size.dead_share END ORDER BY slot) AS dead_shares,
			array_agg(coalesce(weighed.row_bytes[array_position(weighed.tables, name)], 0) ORDER BY slot) AS row_bytes,
			array_agg(coalesce(last.removed[array_position(last.tables, name)], 0) + coalesce((
				SELECT sum(deleted[array_position(r.tables, name)]) FROM ebb.rule_run r
				WHERE r.rule = asked.rule AND r.run > last.run AND r.run <= ended.run AND action NOT IN ('redact', 'erase')), 0) ORDER BY slot) AS removed
		FROM unnest(asked.tables) WITH ORDINALITY AS listed(name, slot), LATERAL (
			WITH RECURSIVE tree(oid) AS (SELECT to_regclass(name)::oid UNION SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = tree.oid)
			SELECT sum(bytes) AS bytes, max(bytes) AS largest, sum(` + RowsSQL + `) AS rows, count(*) AS members,
				max(coalesce((SELECT option_value FROM pg_options_to_table(c.reloptions) WHERE option_name = 'autovacuum_vacuum_scale_factor'),
					current_setting('autovacuum_vacuum_scale_factor'))::float8) AS dead_share
			FROM tree JOIN pg_class c USING (oid), pg_total_relation_size(oid) AS bytes) size
		WHERE size.bytes IS NOT NULL) sized
	WHERE sized.tables IS NOT NULL AND (last.at IS NULL OR last.at <= now() - $2::interval OR last.run < ended.run OR last.due IS NULL AND asked.due IS NOT NULL)
	ON CONFLICT DO NOTHING`

// thinSamplesSQL keeps the last sample of each hour or day. It leaves out the days that an earlier call has thinned out.
const thinSamplesSQL = `
	DELETE FROM ebb.sample WHERE (rule, at) IN (
		SELECT rule, at FROM (
			SELECT asked.rule, s.at, lead(s.at) OVER (PARTITION BY asked.rule ORDER BY s.at) AS next,
				CASE WHEN s.at > now() - $2::interval THEN 'hour' ELSE 'day' END AS unit
			FROM json_to_recordset($1) AS asked(rule text) JOIN ebb.sample s ON s.rule = asked.rule
				AND s.at > (SELECT at FROM ebb.sample WHERE rule = asked.rule AND at < now() ORDER BY at DESC LIMIT 1) - $2::interval - interval '1 day') recent
		WHERE date_trunc(unit, at, 'UTC') = date_trunc(unit, next, 'UTC'))`

// AddSamples measures the rules' tables by the catalog, and reads none of their rows. It leaves a rule alone whose
// last sample is younger than spacing and still true of its runs. It waits for no lock, since there will be a next time.
func (l *Ledger) AddSamples(ctx context.Context, all []Sampling, spacing time.Duration) error {
	var failures []error
	for some := range slices.Chunk(all, samplesAtOnce) {
		failures = append(failures, postgres.Write(ctx, l.pool, statementTimeout, func(tx pgx.Tx) error {
			asked, err := json.Marshal(some)
			if err != nil {
				return err
			}
			var batch pgx.Batch
			batch.Queue(addSamplesSQL, string(asked), spacing)
			batch.Queue(thinSamplesSQL, string(asked), hourlySamples)
			return tx.SendBatch(ctx, &batch).Close()
		}))
	}
	return cmp.Or(cmp.Or(failures...), l.tryOnce(ctx,
		`DELETE FROM ebb.sample WHERE (rule, at) IN (SELECT rule, at FROM ebb.sample WHERE at < now() - $1::interval ORDER BY at LIMIT 10000)`, historyAge))
}

// Samples lists a rule's samples of the last while, oldest first. A span of 0 means all.
func (l *Ledger) Samples(ctx context.Context, rule string, span time.Duration) ([]Sample, error) {
	rows, _ := l.pool.Query(ctx, `
		SELECT at, tables, bytes, rows, removed, partition_bytes, coalesce(dead_shares, zeros), coalesce(row_bytes, zeros), due, kept, coalesce(period_seconds, 0)
		FROM ebb.sample, array_fill(0::float8, ARRAY[cardinality(tables)]) AS zeros WHERE rule = $1 AND at > now() - $2::interval ORDER BY at`, rule, cmp.Or(span, historyAge))
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (s Sample, _ error) {
		var tables []string
		var bytes, rows, removed, partitions []int64
		var dead, weights []float64
		err := row.Scan(&s.At, &tables, &bytes, &rows, &removed, &partitions, &dead, &weights, &s.Due, &s.Kept, &s.PeriodSeconds)
		for i := 0; err == nil && i < len(tables); i++ {
			s.Tables = append(s.Tables, TableSample{tables[i], bytes[i], rows[i], removed[i], partitions[i], dead[i], weights[i]})
		}
		s.At = s.At.UTC()
		return s, err
	})
}
