package restore

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/postgres"
)

// objectUse is a row that names a large object in a column.
type objectUse struct {
	search.Place
	column string
}

// putObjectsBack makes sure that each archived large object which the rows name is there, under its OID and with
// its contents. It never writes to one that exists.
func (s *segment) putObjectsBack(ctx context.Context, tx pgx.Tx, rows []format.RowSet, outcome *ledger.RestoreOutcome) error {
	uses, err := s.objectUses(ctx, rows)
	if err != nil || len(uses) == 0 {
		return err
	}
	live, err := search.LiveDigests(ctx, tx, slices.Collect(maps.Keys(uses)))
	if err != nil {
		return err
	}
	missing := map[uint32]bool{}
	var verdict error
	for oid, users := range uses {
		digest, exists := live[oid]
		if !exists {
			missing[oid] = true
		}
		if !exists || digest == s.objects[oid] {
			continue
		}
		for _, use := range users {
			subject := fmt.Sprintf("the column %q of %s names a large object that has other contents now", use.column, s.tables[use.Slot].display)
			if s.AcceptChanges {
				outcome.Add(note("accepted that %s", subject))
			} else {
				s.unfit[use.Place], verdict = subject+": pass --accept-changes, or restore into another database", errChanged
			}
		}
	}
	if verdict != nil || len(missing) == 0 || s.entry == nil {
		return verdict
	}
	return s.createObjects(ctx, tx, missing, outcome)
}

// objectUses lists, for each archived large object, the rows that name it.
func (s *segment) objectUses(ctx context.Context, rows []format.RowSet) (map[uint32][]objectUse, error) {
	uses := map[uint32][]objectUse{}
	for slot, table := range s.Tables {
		for _, column := range table.Columns {
			if t := s.tables[slot]; len(s.objects) == 0 || !column.NamesObjects() || t.Live != nil && t.Column(column.Name) == nil {
				continue
			}
			err := s.scan(ctx, slot, []string{column.Name}, rows[slot], func(n int, texts [][]byte) error {
				if oid, archived := s.objects.Named(texts[0]); archived {
					uses[oid] = append(uses[oid], objectUse{search.Place{Slot: slot, Row: n}, column.Name})
				}
				return nil
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return uses, nil
}

func (s *segment) createObjects(ctx context.Context, tx pgx.Tx, missing map[uint32]bool, outcome *ledger.RestoreOutcome) error {
	owned := map[string][]uint32{}
	err := s.ReadObjects(ctx, s.reader.Store, func(oid uint32) bool { return missing[oid] }, func(piece format.Piece) (err error) {
		if piece.Offset == 0 {
			owned[piece.Owner] = append(owned[piece.Owner], piece.OID)
			_, err = tx.Exec(ctx, `SELECT lo_from_bytea($1, $2)`, piece.OID, piece.Data)
		} else {
			_, err = tx.Exec(ctx, `SELECT lo_put($1, $2, $3)`, piece.OID, piece.Offset, piece.Data)
		}
		return err
	})
	if err != nil {
		return err
	}
	live, err := search.LiveDigests(ctx, tx, slices.Collect(maps.Keys(missing)))
	if err != nil {
		return err
	}
	for oid := range missing {
		if live[oid] != s.objects[oid] {
			return fmt.Errorf("a large object of segment %s did not come back as it was archived: run ebb archive verify", s.Manifest.Segment)
		}
	}
	for owner, oids := range owned {
		var sql strings.Builder
		for _, oid := range oids {
			fmt.Fprintf(&sql, "ALTER LARGE OBJECT %d OWNER TO %s;", oid, postgres.Ident(owner))
		}
		err := pgx.BeginFunc(ctx, tx, func(savepoint pgx.Tx) error {
			_, err := savepoint.Exec(ctx, sql.String())
			return err
		})
		if code := postgres.Code(err); code == pgerrcode.InsufficientPrivilege || code == pgerrcode.UndefinedObject {
			outcome.Add(note("large objects of the role %q now belong to this role, which cannot give them back: use ALTER LARGE OBJECT … OWNER TO", owner))
		} else if err != nil {
			return err
		}
	}
	return nil
}
