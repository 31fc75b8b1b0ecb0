package restore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/postgres"
)

// errChanged rolls back a transaction whose tables do not hold what it inserted. segment.unfit has the rows.
var errChanged = errors.New("the tables do not hold the archived values")

// fixedTypes returns the columns that have a built-in type, with that type. Such a type always reads a text
// in the same way, whereas an enum, a domain or a composite can change and keep its name.
func fixedTypes(ctx context.Context, tx pgx.Tx, table uint32) (map[string]string, error) {
	rows, _ := tx.Query(ctx, `
		SELECT attname::text, `+postgres.TypeNameSQL("atttypid", "atttypmod")+` FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
		WHERE attrelid = $1 AND attnum > 0 AND attgenerated = '' AND `+isFixed, table)
	fixed := map[string]string{}
	var name, sqlType string
	_, err := pgx.ForEachRow(rows, []any{&name, &sqlType}, func() error {
		fixed[name] = sqlType
		return nil
	})
	return fixed, err
}

const isFixed = `typnamespace = 'pg_catalog'::regnamespace AND typname !~ '^_?reg'`

// prove compares what the tables hold with the archive, once the rows are in and their triggers have run. The
// inserts have locked the tables, so types and triggers are read now. Where no trigger ran, a column with the
// built-in type that it was archived from holds what was sent, and only the others are read back.
func (s *segment) prove(ctx context.Context, tx pgx.Tx, rows []format.RowSet, outcome *ledger.RestoreOutcome) error {
	triggers, err := s.insertTriggerNames(ctx, tx)
	if err != nil {
		return err
	}
	var verdict error
	for slot, t := range s.tables {
		fixed, err := fixedTypes(ctx, tx, t.OID)
		if err != nil {
			return err
		}
		atRisk := slices.DeleteFunc(slices.Clone(s.Tables[slot].Columns), func(c format.Column) bool {
			live := t.Column(c.Name)
			return live == nil || live.Generated && c.Generated || len(triggers) == 0 && fixed[c.Name] == c.Type
		})
		if len(atRisk) == 0 {
			continue
		}
		for _, part := range s.parts(slot, rows[slot]) {
			anchor, err := s.anchor(ctx, slot, part)
			if err != nil {
				return err
			}
			changed, err := s.compare(ctx, tx, slot, comparison{part: part, anchor: anchor, columns: atRisk, justInserted: true})
			if err != nil {
				return err
			}
			for row, columns := range changed {
				cause := "its type"
				if len(triggers) > 0 {
					cause = "a trigger (" + strings.Join(triggers, ", ") + ")"
				}
				if s.AcceptChanges {
					outcome.Add(note("accepted that %s changed %s of %s", cause, columns, t.display))
					continue
				}
				remedy := "pass --accept-changes"
				if len(triggers) > 0 {
					remedy = "pass --without-triggers or --accept-changes"
				}
				s.unfit[search.Place{Slot: slot, Row: row}] = fmt.Sprintf("%s would change %s of %s: %s, or restore --into a new schema", cause, columns, t.display, remedy)
				verdict = errChanged
			}
		}
	}
	return verdict
}
