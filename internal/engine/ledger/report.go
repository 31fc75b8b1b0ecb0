package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// RuleState is all that the ledger knows of one rule in one run.
type RuleState struct {
	job.RuleReport
	// Pass counts the crossings of the table. It is 0 until the first is laid out.
	Pass int
	// Missed is true if a due row moved away from the cursor in this pass.
	Missed bool
	// UnitsInPass counts the units that this pass removed.
	UnitsInPass int64
	Expected    int64
	Waiting     string
	// SwitchTried is true once a table switch has ended, and Switched if it swapped the tables.
	SwitchTried, Switched bool
}

// Progress is the state as a progress display needs it.
func (s RuleState) Progress() job.Progress {
	progress := job.Progress{
		Rule: s.Rule, Status: s.Status, Units: s.Tables[0].Done(), Kept: s.Kept.Total() - s.Kept.NoAge,
		Expected: s.Expected, Seconds: s.Seconds, Waiting: s.Waiting,
	}
	for _, table := range s.Tables {
		progress.Rows += table.Done()
	}
	return progress
}

const stateColumns = `rule, template, tenant, action, status, reason, cutoff, technique, tables, deleted, tombstone_table, tombstones,
	kept_held, kept_referenced, kept_unless, kept_no_age, kept_busy, kept_too_large, kept_newest, kept_rejected, unlinked, notes,
	coalesce(round(extract(epoch FROM coalesce(ended_at, now()) - started_at), 3), 0)::float8,
	pass, missed, deleted[1] - units_before_pass, expected, concat_ws(', ', nullif(step, ''), nullif(waiting, '')),
	maintenance, switched IS NOT NULL, switched IS TRUE, ` + bytesColumns

func scanState(row pgx.CollectableRow) (RuleState, error) {
	var s RuleState
	var tables []string
	var deleted []int64
	var tombstoneTable *string
	var tombstones int64
	err := row.Scan(&s.Rule, &s.Template, &s.Schema, &s.Action, &s.Status, &s.Reason, &s.Cutoff, &s.Technique, &tables, &deleted, &tombstoneTable, &tombstones,
		&s.Kept.Held, &s.Kept.Referenced, &s.Kept.Unless, &s.Kept.NoAge, &s.Kept.Busy, &s.Kept.TooLarge, &s.Kept.Newest, &s.Kept.Rejected, &s.Unlinked, &s.Notes,
		&s.Seconds, &s.Pass, &s.Missed, &s.UnitsInPass, &s.Expected, &s.Waiting, &s.Maintenance, &s.SwitchTried, &s.Switched, &s.Bytes.Removed, &s.Bytes.Freed, &s.Bytes.Archive)
	if err != nil {
		return s, err
	}
	s.Cutoff, s.Notes = s.Cutoff.UTC(), foldNotes(s.Notes)
	if s.Switched {
		s.Technique = "switch"
	}
	for i, name := range tables {
		table := job.TableReport{Table: name, Deleted: deleted[i]}
		switch policy.Action(s.Action) {
		case policy.ActionArchive:
			table.Archived = table.Deleted // an archive rule commits no removal that it has not proved
		case policy.ActionMove:
			table.Moved = table.Deleted
		case policy.ActionErase:
			table.Deleted, table.Requested = 0, table.Deleted
		case policy.ActionRedact:
			table.Deleted, table.Redacted = 0, table.Deleted
		}
		s.Tables = append(s.Tables, table)
	}
	if tombstoneTable != nil {
		s.Tombstones = &job.Tombstones{Table: *tombstoneTable, Written: tombstones}
	}
	return s, nil
}

// States returns the state of each rule of a run.
func (l *Ledger) States(ctx context.Context, run int64) ([]RuleState, error) {
	rows, _ := l.pool.Query(ctx, `SELECT `+stateColumns+` FROM ebb.rule_run WHERE run = $1 ORDER BY position`, run)
	return pgx.CollectRows(rows, scanState)
}

// StatesLastFirst is States in the order in which an undo takes the rules: the last to end comes first.
func (l *Ledger) StatesLastFirst(ctx context.Context, run int64) ([]RuleState, error) {
	rows, _ := l.pool.Query(ctx, `SELECT `+stateColumns+` FROM ebb.rule_run WHERE run = $1 ORDER BY ended_at DESC, position DESC`, run)
	return pgx.CollectRows(rows, scanState)
}

// StatesBut is States without the rules that have not begun, and those that the caller has seen end.
// A run of many rules then costs its follower no more than one of few.
func (l *Ledger) StatesBut(ctx context.Context, run int64, seenEnded []string) ([]RuleState, error) {
	rows, _ := l.pool.Query(ctx, `
		SELECT `+stateColumns+` FROM ebb.rule_run
		WHERE run = $1 AND (status <> 'pending' OR waiting <> '') AND rule NOT IN (SELECT unnest($2::text[])) ORDER BY position`, run, seenEnded)
	return pgx.CollectRows(rows, scanState)
}

// Report returns what a run has done so far.
func (l *Ledger) Report(ctx context.Context, id int64) (job.Report, error) {
	run, err := l.Get(ctx, id)
	if err != nil {
		return job.Report{}, err
	}
	states, err := l.States(ctx, id)
	report := job.Report{Status: run.Status, Run: id, AsOf: run.AsOf, PolicyHash: run.PolicyHash, Rules: []job.RuleReport{}}
	if run.StartFailure != "" {
		report.Notes = []string{"it could not start: " + run.StartFailure}
	}
	for _, state := range states {
		report.Rules = append(report.Rules, state.RuleReport)
	}
	report.Templates = SumUp(report.Rules)
	return report, err
}
