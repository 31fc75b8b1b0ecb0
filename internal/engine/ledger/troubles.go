package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Trouble is something that webhooks have been told of. It names the notices that told of its
// start and its end, so that a notice which is composed a second time says the same again.
type Trouble struct {
	OpenedBy string `json:"opened_by"`
	ClosedBy string `json:"closed_by,omitempty"`
}

// Troubles has the latest trouble of each kind for each rule. The rule "" stands for the run itself.
type Troubles map[string]map[string]Trouble

// IsOpen reports whether a rule has a trouble whose end has not been told.
func (t Troubles) IsOpen(rule, kind string) bool {
	trouble, known := t[rule][kind]
	return known && trouble.ClosedBy == ""
}

// Open records a trouble, and reports whether this notice is the first to tell of it.
func (t Troubles) Open(rule, kind, notice string) bool {
	if t[rule] == nil {
		t[rule] = map[string]Trouble{}
	}
	if !t.IsOpen(rule, kind) {
		t[rule][kind] = Trouble{OpenedBy: notice}
	}
	return t[rule][kind].OpenedBy == notice
}

// Close records that a trouble is over, and reports whether this notice is the one to say so.
func (t Troubles) Close(rule, kind, notice string) bool {
	if t.IsOpen(rule, kind) {
		t[rule][kind] = Trouble{OpenedBy: t[rule][kind].OpenedBy, ClosedBy: notice}
	}
	return t[rule][kind].ClosedBy == notice
}

const troublesSQL = `SELECT coalesce(troubles->$1::text, '{}') FROM ebb.ledger`

// Troubles reads a task queue's troubles.
func (l *Ledger) Troubles(ctx context.Context, taskQueue string) (troubles Troubles, err error) {
	err = l.pool.QueryRow(ctx, troublesSQL, taskQueue).Scan(&troubles)
	return troubles, err
}

// UpdateTroubles lets one worker at a time change a task queue's troubles. It may call change more than once.
func (l *Ledger) UpdateTroubles(ctx context.Context, taskQueue string, change func(Troubles)) error {
	return l.write(ctx, func(tx pgx.Tx) error {
		var troubles Troubles
		if err := tx.QueryRow(ctx, troublesSQL+` FOR UPDATE`, taskQueue).Scan(&troubles); err != nil {
			return err
		}
		change(troubles)
		_, err := tx.Exec(ctx, `UPDATE ebb.ledger SET troubles = troubles || jsonb_build_object($1::text, $2::jsonb)`, taskQueue, troubles)
		return err
	})
}
