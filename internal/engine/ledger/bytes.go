package ledger

import (
	"context"
)

// bytesColumns are the fields of a job.Bytes, in a row of ebb.rule_run.
// A dropped partition takes its empty space along, which the rows' weights leave out.
const bytesColumns = `greatest((SELECT sum(n * weight) FROM unnest(deleted, row_bytes) AS went(n, weight))::bigint, freed_bytes, 0), coalesce(freed_bytes, 0), coalesce(archive_bytes, 0)`

// NoteWeights records what a row of each of the rule's tables takes, and the tables' size. The first record stands.
func (r RuleRun) NoteWeights(ctx context.Context, rowBytes []float64) error {
	return r.tryOnce(ctx, `
		UPDATE ebb.rule_run SET row_bytes = $3, bytes_before = `+SizeSQL("tables")+`
		WHERE run = $1 AND rule = $2 AND row_bytes IS NULL`, r.Run, r.Rule, rowBytes)
}

// NoteSavings records how much smaller the rule has left its tables, and what its sealed segments take.
func (r RuleRun) NoteSavings(ctx context.Context) error {
	return r.tryOnce(ctx, `
		UPDATE ebb.rule_run SET freed_bytes = greatest(0, bytes_before - `+SizeSQL("tables")+`),
			archive_bytes = (SELECT sum(bytes) FROM ebb.segment WHERE run = $1 AND rule = $2 AND state = 'sealed')
		WHERE run = $1 AND rule = $2 AND freed_bytes IS NULL`, r.Run, r.Rule)
}
