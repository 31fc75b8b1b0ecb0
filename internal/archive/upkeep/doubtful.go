package upkeep

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/postgres"
)

// keepOnlyDoubtful takes the live and unchanged units out of a segment that a take-over could not prove as a whole.
// A unit that differs stays, since lost commits may have written what only its copy has now.
func (r *Keeper) keepOnlyDoubtful(ctx context.Context, s *search.Segment, entry ledger.Segment) error {
	current, err := r.underCurrentNames(ctx, s)
	if err != nil {
		return err
	}
	equal, differing := make([]format.RowSet, len(s.Tables)), make([]format.RowSet, len(s.Tables))
	for slot, table := range s.Tables {
		stayed := format.AllRows(table.Rows).Without(format.RemovedFrom(entry.Removed, slot))
		if stayed.Count() == 0 {
			continue
		}
		if equal[slot], err = r.findEqual(ctx, current, slot, stayed); err != nil {
			return err
		}
		differing[slot] = stayed.Without(equal[slot])
	}
	doubtful, err := r.wholeUnits(ctx, s, differing)
	if err != nil {
		return err
	}
	var edit archive.Edit
	for slot := range s.Tables {
		edit.Tables = append(edit.Tables, archive.TableEdit{Gone: equal[slot].Without(doubtful[slot])})
	}
	// Equal rows with no key cannot be told apart, and children cannot stay with no root.
	if gone := edit.Tables[0].Gone.Count(); len(s.Tables[0].Key) == 0 || gone == s.Tables[0].Rows || gone == 0 && s.Sealed {
		return nil
	}
	sealed := *s.Manifest
	sealed.Sealed = true
	return r.Writer.Excise(ctx, entry, &sealed, edit, func(change ledger.Excision) error { return r.book.Inventory.Excise(ctx, change) })
}

// wholeUnits adds to some rows of each table all the others of their units.
func (r *Keeper) wholeUnits(ctx context.Context, s *search.Segment, rows []format.RowSet) ([]format.RowSet, error) {
	c, err := r.Reader.Load(ctx, &search.Pick{Segment: s})
	if err != nil {
		return nil, err
	}
	defer c.Close()
	for _, join := range slices.Backward(s.Joins) {
		parents, err := c.ParentsOf(ctx, join, rows[join.Table])
		if err != nil {
			return nil, err
		}
		rows[s.SlotOf(join.Parent)] = rows[s.SlotOf(join.Parent)].With(parents)
	}
	return rows, c.AddDescendants(ctx, rows)
}

// underCurrentNames follows the tables that have been renamed, whose rows would otherwise all seem to be removed.
func (r *Keeper) underCurrentNames(ctx context.Context, s *search.Segment) (*search.Segment, error) {
	manifest := *s.Manifest
	manifest.Tables = slices.Clone(s.Tables)
	err := postgres.Read(ctx, r.pool, postgres.CatalogTimeout, func(tx pgx.Tx) error {
		if database, err := ledger.LastingIdentity(ctx, tx); err != nil || database != s.Database {
			return err
		}
		for slot := range manifest.Tables {
			table := &manifest.Tables[slot]
			_, err := catalog.New(tx).OID(ctx, table.Schema, table.Name)
			if errors.Is(err, catalog.ErrNotFound) {
				err = tx.QueryRow(ctx, `SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = $1`,
					table.OID).Scan(&table.Schema, &table.Name)
			}
			if err != nil && !errors.Is(err, pgx.ErrNoRows) {
				return err
			}
		}
		return nil
	})
	return &search.Segment{Manifest: &manifest, Entry: s.Entry}, err
}
