package erase

import (
	"context"
	"maps"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/upkeep"
	"github.com/ebb/ebb/job"
)

// decide fills in what changes in the segment, and counts that as done and the rest as left.
func (v *verdict) decide(ctx context.Context, holds upkeep.Holds, edit *archive.Edit, done, left *tally) error {
	held, err := holds.In(ctx, v.segment.Manifest)
	for i := 0; err == nil && i < len(held); i++ {
		err = v.contents.AddDescendants(ctx, held[i].Rows)
	}
	if err == nil {
		err = v.dropBlockedUnits(ctx, held)
	}
	if err != nil {
		return err
	}
	edit.StaleFields = map[int][]int{}
	for slot, gone := range v.going {
		values, deferred, err := v.redact(ctx, slot, held)
		if err != nil {
			return err
		}
		edit.Tables = append(edit.Tables, archive.TableEdit{Gone: gone, Values: values})
		if gone.Count() > 0 || len(values) > 0 {
			done.Table(v.names[slot]).Archived.Add(job.ErasedRows{Deleted: gone.Count(), Redacted: values.rows().Within(v.staying[slot]).Count()})
			done.Segments = 1
		}
		if count := deferred.With(v.wanted[slot].Without(gone)).Count(); count > 0 {
			left.Table(v.names[slot]).Archived.Deferred += count
		}
	}
	if v.segment.Search == nil {
		return nil
	}
	for row, values := range edit.Tables[0].Values {
		edit.StaleFields[row] = v.staleFields(values)
	}
	if err := v.clearBorrowedFields(ctx, held, edit); err != nil || len(edit.StaleFields) == 0 {
		return err
	}
	done.Segments = 1
	return nil
}

// redact returns the new values in one table, and the rows that cannot have theirs yet.
func (v *verdict) redact(ctx context.Context, slot int, held []upkeep.Held) (all newValues, deferred format.RowSet, err error) {
	all = newValues{}
	for _, r := range v.redactions {
		if r.slot != slot {
			continue
		}
		changes, err := v.changes(ctx, r, r.rows.Without(v.going[slot]))
		if err != nil {
			return nil, nil, err
		}
		deferred = deferred.With(v.heldAmong(held, slot, changes.rows()))
		for row, values := range changes {
			if v.breaksUnit(slot, values) {
				v.wait("a redaction would part archived rows of %s from their units: leave the joined column out of set", v.names[slot])
				deferred.Add(row)
			}
			if !deferred.Has(row) {
				maps.Copy(values, all[row])
				if !r.place.unlinks {
					v.clearGenerated(slot, values)
					v.clearDerived(r, values)
				}
				all[row] = values
			}
		}
	}
	return all, deferred, nil
}
