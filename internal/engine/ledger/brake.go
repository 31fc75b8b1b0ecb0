package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/postgres"
)

// This file keeps what the brake knows of each table, and the approvals that let a rule past it.

// Definition has a text or a hash for each part of a rule that has a say in which units are due.
type Definition map[string]string

// Memory is how a table stood when the brake last let a rule through.
type Memory struct {
	// Deciders name the tables whose rows could keep the rule's units. Their keys may since have gone with a partition.
	Deciders []string `json:"deciders,omitempty"`
	// Definition is nil in a memory that an upgrade made from the history of runs.
	Definition Definition `json:"definition"`
	Redacts    bool       `json:"redacts"`
	AsOf       time.Time  `json:"as_of"`
	Cutoff     time.Time  `json:"cutoff"`
	// First marks the memory of a first backlog. Founders has the rules that the table had at that time.
	First    bool                  `json:"first"`
	Founders map[string]Definition `json:"founders,omitempty"`
	// AgesConfirmed means that a recent row, or a person, has vouched for the way in which the ages are read.
	AgesConfirmed bool `json:"ages_confirmed"`
	// Rows counts the table's rows, Due the units that were let through, and Held those that Holds kept.
	Rows  int64    `json:"rows"`
	Due   int64    `json:"due"`
	Held  int64    `json:"held"`
	Holds []string `json:"holds"`
	// Margin is how far the counts may be off, since they came from a sample.
	Margin    int64      `json:"margin"`
	Surprises []Surprise `json:"surprises"`
}

// Surprise counts the units that one run found due for another reason than the time that had passed.
type Surprise struct {
	AsOf  time.Time `json:"as_of"`
	Units int64     `json:"units"`
	// Gap is the time since the run before.
	Gap      time.Duration `json:"gap,omitempty"`
	Approved bool          `json:"approved,omitempty"`
}

// Remembered is a memory, with what became of its run.
type Remembered struct {
	Table, Rule string
	Run         int64
	PassedAt    time.Time
	Memory      Memory
	// HeldAtLimit is the limit at which the brake has held since, or nil.
	HeldAtLimit *int64
	Completed   bool
	Removed     int64
}

// HasBrake reports whether there is a ledger that has the brake's tables, and this role may read them.
func HasBrake(ctx context.Context, db postgres.Querier) (has bool, err error) {
	err = db.QueryRow(ctx, `
		SELECT count(*) = 4 FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE nspname = 'ebb' AND relname IN ('brake', 'approval', 'rule_run', 'restore')
			AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')`).Scan(&has)
	return has, err
}

// Memories lists what is remembered of a table, of its partitions, and of the tables of which it is one. The latest comes first.
func Memories(ctx context.Context, db postgres.Querier, table *catalog.Table) ([]Remembered, error) {
	overlapping := slices.Clone(table.Ancestors)
	for _, member := range table.Members {
		overlapping = append(overlapping, member.OID)
	}
	rows, _ := db.Query(ctx, `
		SELECT table_name, b.rule, b.run, passed_at, memory, held_at_limit, coalesce(r.status = 'completed', true), coalesce(r.deleted[1], 0)
		FROM ebb.brake b LEFT JOIN ebb.rule_run r ON r.run = b.run AND r.rule = b.rule
		WHERE table_name = $1 OR relation = ANY($2::oid[]) ORDER BY passed_at DESC`, table.Display, overlapping)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Remembered])
}

// WorkSince counts the rows that other rules have removed from some tables or changed in them, and those that
// restores have put back into the remembered one, since the memory was made.
func (m Remembered) WorkSince(ctx context.Context, db postgres.Querier, tables []string) (removed, restored int64, err error) {
	err = db.QueryRow(ctx, `
		SELECT (SELECT coalesce(sum(n), 0) FROM ebb.rule_run, unnest(tables, deleted) AS gone(name, n)
				WHERE run >= $1 AND rule <> $2 AND coalesce(ended_at > $3, true) AND name = ANY($4))::bigint,
			(SELECT coalesce(sum(restored), 0) FROM ebb.restore, jsonb_to_recordset(nullif(outcome->'tables', 'null')) AS back("table" text, restored bigint)
				WHERE coalesce(ended_at > $3, true) AND back.table = $5)::bigint`,
		m.Run, m.Rule, m.PassedAt, tables, m.Table).Scan(&removed, &restored)
	return removed, restored, err
}

// Approval lets a rule's next run past the brake.
type Approval struct {
	Rule       string `json:"rule"`
	PolicyHash string `json:"policy_hash"`
	Units      int64  `json:"units"`
	By         string `json:"approved_by"`
	// Why is what the brake held for. It is not read back.
	Why string `json:"why" db:"-"`
}

// ApprovalOf returns the approval that waits for a rule's next run under a policy, or nil.
func ApprovalOf(ctx context.Context, db postgres.Querier, rule, policyHash string) (*Approval, error) {
	rows, _ := db.Query(ctx, `SELECT rule, policy_hash, units, approved_by FROM ebb.approval WHERE rule = $1 AND policy_hash = $2`, rule, policyHash)
	found, err := pgx.CollectRows(rows, pgx.RowToAddrOfStructByPos[Approval])
	if len(found) == 0 {
		return nil, err
	}
	return found[0], err
}

// Approve records some approvals, and the event for their receipt.
func (l *Ledger) Approve(ctx context.Context, approvals []Approval, cause Cause) error {
	return l.write(ctx, func(tx pgx.Tx) error {
		for _, a := range approvals {
			_, err := tx.Exec(ctx, `
				INSERT INTO ebb.approval VALUES ($1, $2, $3, $4)
				ON CONFLICT (rule) DO UPDATE SET policy_hash = $2, units = $3, approved_by = $4`, a.Rule, a.PolicyHash, a.Units, a.By)
			if err != nil {
				return err
			}
		}
		return addEvent(ctx, tx, Event{Kind: EventApproval, Cause: cause, Detail: EventDetail{Approvals: approvals}})
	})
}

// Guardian is the memory of a rule that keeps its rows forever.
type Guardian struct {
	Table    string `json:"table_name"`
	Relation uint32 `json:"relation"`
	Rule     string `json:"rule"`
	Memory   Memory `json:"memory"`
}

// Passage is a rule's way past the brake.
type Passage struct {
	Table catalog.Relation
	// Memory replaces the rule's unless it is nil. Guardians are only added.
	Memory    *Memory
	Guardians []Guardian
	// Limit goes to the fence, and Note into the report.
	Limit *int64
	Note  string
}

// PassBrake records that the rule may go ahead, and uses up its approval.
func (r RuleRun) PassBrake(ctx context.Context, p Passage) error {
	return r.write(ctx, func(tx pgx.Tx) error {
		var batch pgx.Batch
		batch.Queue(`UPDATE ebb.rule_run SET brake_limit = $3 WHERE run = $1 AND rule = $2 AND status = 'running'`, r.Run, r.Rule, p.Limit).
			Exec(func(tag pgconn.CommandTag) error {
				if tag.RowsAffected() == 0 {
					return ErrStopped
				}
				return nil
			})
		batch.Queue(`DELETE FROM ebb.approval WHERE rule = $1`, r.Rule)
		if p.Memory != nil {
			batch.Queue(`
				INSERT INTO ebb.brake (run, rule, table_name, relation, memory) VALUES ($1, $2, $3, $4::oid, $5)
				ON CONFLICT (table_name, rule) DO UPDATE SET run = $1, relation = excluded.relation, memory = $5, passed_at = now(), held_at_limit = NULL`,
				r.Run, r.Rule, p.Table.Display, p.Table.OID, p.Memory)
		}
		if p.Guardians != nil {
			batch.Queue(`
				INSERT INTO ebb.brake (run, rule, table_name, relation, memory)
				SELECT $1, rule, table_name, relation, memory FROM jsonb_to_recordset($2) AS given(rule text, table_name text, relation oid, memory jsonb)
				ON CONFLICT DO NOTHING`, r.Run, p.Guardians)
		}
		if err := tx.SendBatch(ctx, &batch).Close(); err != nil || p.Note == "" {
			return err
		}
		return r.NoteIn(ctx, tx, p.Note)
	})
}

// HoldBrake records the limit at which the brake first held against a memory.
func (l *Ledger) HoldBrake(ctx context.Context, m Remembered, limit int64) error {
	_, err := l.exec(ctx, `UPDATE ebb.brake SET held_at_limit = $3 WHERE table_name = $1 AND rule = $2 AND held_at_limit IS NULL`, m.Table, m.Rule, limit)
	return err
}
