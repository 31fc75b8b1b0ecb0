package restore

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/job"
)

// Rehearsal is the state of one or more dry runs. The rows really go in, so that the server judges them as it would in a restore. Each
// transaction is then rolled back, so the rehearsal remembers what the earlier ones would have left.
type Rehearsal struct {
	// writes is false where this connection may not insert.
	writes bool
	// claimed has the unique values that earlier units would have taken. keysReused adds the roots' primary keys to them.
	claimed    map[search.Fingerprint]bool
	keysReused bool
	// progress has, by segment, what a restore would record in the ledger.
	progress map[string]ledger.RestoreProgress
	// filled lists the tables that get rows. Those that a move fills are in movedBack too, and have no claims.
	filled, movedBack []*catalog.Table
	// gained counts the rows that the finished dry runs would have left in each table.
	gained []gain
}

type gain struct {
	table *catalog.Table
	rows  int64
}

// noteGains remembers how many rows a dry run would have put back, also if it then failed.
func (h *Rehearsal) noteGains(targets map[tableName]*target, tables []job.RestoredTable) {
	for _, t := range targets {
		if i := slices.IndexFunc(tables, func(restored job.RestoredTable) bool { return restored.Table == t.display }); i >= 0 && t.Live != nil {
			h.gained = append(h.gained, gain{t.Table, tables[i].Restored})
		}
	}
}

// takeRow reports whether an earlier dry run would have left one more row in a table, for the undo of a move to take out.
func (h *Rehearsal) takeRow(table *catalog.Table) bool {
	i := slices.IndexFunc(h.gained, func(g gain) bool { return g.rows > 0 && g.table.Overlaps(table.OID) })
	if i >= 0 {
		h.gained[i].rows--
	}
	return i >= 0
}

func (r *restorer) prepareRehearsal(ctx context.Context, picks []*search.Pick, outcome *ledger.RestoreOutcome) error {
	if r.entry != nil {
		return nil
	}
	if r.rehearsal.claimed == nil {
		r.rehearsal.claimed = map[search.Fingerprint]bool{}
	}
	r.rehearsal.writes, r.rehearsal.progress = false, map[string]ledger.RestoreProgress{}
	r.rehearsal.keysReused = slices.ContainsFunc(picks, func(p *search.Pick) bool { return p.KeyReused })
	var tables []uint32
	for _, t := range r.targets {
		if t.Live == nil {
			return nil // the restore would make a table that takes every row
		}
		tables, r.rehearsal.filled = append(tables, t.OID), append(r.rehearsal.filled, t.Table)
	}
	err := r.pool.QueryRow(ctx, `
		SELECT NOT current_setting('transaction_read_only')::bool AND coalesce(bool_and(has_any_column_privilege(oid, 'INSERT')), true)
		FROM unnest($1::oid[]) AS oid`, tables).Scan(&r.rehearsal.writes)
	if err == nil && !r.rehearsal.writes {
		outcome.Add(note("this connection may not insert, so the dry run cannot see what checks, triggers and partitions would refuse"))
	}
	return err
}

// rehearse runs a dry run's inserts, which must be the last statements of their transaction. It ignores a missing
// parent in a table that an earlier, rolled-back transaction would have filled.
func (r *restorer) rehearse(insert func() error) error {
	if !r.rehearsal.writes {
		return nil
	}
	err := insert()
	if server, ok := errors.AsType[*pgconn.PgError](err); ok && server.Code == pgerrcode.ForeignKeyViolation {
		for _, t := range r.targets {
			if slices.ContainsFunc(t.references, func(ref reference) bool {
				return ref.Name == server.ConstraintName && overlaps(r.rehearsal.filled, ref.To)
			}) {
				return nil
			}
		}
	}
	return err
}

func overlaps(tables []*catalog.Table, oid uint32) bool {
	return slices.ContainsFunc(tables, func(t *catalog.Table) bool { return t.Overlaps(oid) })
}

// claimOn hashes a value in some columns of a table.
func claimOn(table uint32, columns []string, key string) search.Fingerprint {
	return search.FingerprintOf(fmt.Appendf(nil, "%d %q %s", table, columns, key))
}

// eachClaim shows the values that some groups have in some columns, where none is NULL.
func (s *segment) eachClaim(groups []search.Group, slot int, columns []string, see func(group int, claim search.Fingerprint)) {
	places, archived := s.Tables[slot].Places(columns...)
	if !archived {
		return
	}
	keyer, texts := format.NewKeyer(s.Tables[slot], places), make([][]byte, len(places))
	for g, group := range groups {
		for _, row := range group.Rows {
			if row.Slot != slot {
				continue
			}
			for i, place := range places {
				texts[i] = s.rows[slot][row.Row][place]
			}
			if key, whole := keyer.Key(texts); whole {
				see(g, claimOn(s.tables[slot].OID, columns, string(key)))
			}
		}
	}
}

// sharedUniqueIndexes lists the unique indexes in which a unit of another segment could have the same value.
func (s *segment) sharedUniqueIndexes(t *target) []catalog.Index {
	if s.entry != nil || t.Live == nil || t.hasInheritors() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(t.Indexes), func(index catalog.Index) bool {
		return index.Table != t.OID || !index.Unique || index.Partial || index.Primary && !s.rehearsal.keysReused
	})
}

// remember keeps what a dry run's later transactions would find of these groups: values that are taken, and rows to refer to.
func (s *segment) remember(groups []search.Group) {
	if s.entry != nil {
		return
	}
	s.rehearsal.progress[s.Manifest.Segment] = s.progress
	claim := func(_ int, value search.Fingerprint) { s.rehearsal.claimed[value] = true }
	for slot, t := range s.tables {
		for _, index := range s.sharedUniqueIndexes(t) {
			s.eachClaim(groups, slot, index.Columns, claim)
		}
		for i := 0; t.Live != nil && i < len(t.Inbound); i++ {
			s.eachClaim(groups, slot, t.Inbound[i].ToColumns, claim)
		}
	}
}

func (t *conflictCheck) checkClaims() {
	for slot, table := range t.tables {
		for _, index := range t.sharedUniqueIndexes(table) {
			t.eachClaim(t.groups, slot, index.Columns, func(g int, value search.Fingerprint) {
				if t.verdicts[g].open() && t.rehearsal.claimed[value] {
					t.verdicts[g].conflict = fmt.Sprintf("another row of %s has its value in the unique index %s", table.display, index.Name)
				}
			})
		}
	}
}
