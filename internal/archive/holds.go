package archive

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// holdsFolder has one file for each hold, so that two commands cannot undo each other's work.
const holdsFolder = "_holds"

func holdKey(name string) string {
	return fmt.Sprintf("%s/%x.json", holdsFolder, sha256.Sum256([]byte(name)))
}

// IsHoldKey reports whether a file is the record of a hold.
func IsHoldKey(key string) bool {
	matched, _ := path.Match(holdsFolder+"/*.json", key)
	return matched
}

func (r *Reader) recordedHolds(ctx context.Context) (records []ledger.HoldRecord, err error) {
	keys, err := r.Store.List(ctx, holdsFolder)
	if err != nil {
		return nil, err
	}
	for _, key := range slices.DeleteFunc(keys, func(key string) bool { return !IsHoldKey(key) }) {
		data, err := storage.FetchAll(ctx, r.Store, key)
		if storage.IsAbsent(err) {
			continue // it was released meanwhile
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read the archive's holds: %w", err)
		}
		var record ledger.HoldRecord
		if json.Unmarshal(data, &record) != nil || holdKey(record.Name) != key {
			return nil, format.Damaged(key, "it is not the record of a hold")
		}
		records = append(records, record)
	}
	return records, nil
}

// hasEnded reports whether the ledger knows that a recorded hold was released or has lapsed.
func hasEnded(record ledger.HoldRecord, all []ledger.Hold) bool {
	return slices.ContainsFunc(all, func(hold ledger.Hold) bool {
		return hold.Name == record.Name && hold.State != ledger.HoldInForce && !hold.PlacedAt.Before(record.PlacedAt)
	})
}

// isOwnStandIn reports whether a record stands in for a restore's hold of this ledger. A copy of the database
// has the restored rows and their hold together, or neither.
func isOwnStandIn(record ledger.HoldRecord, own ledger.Standing) bool {
	return record.Ledger == own.Ledger || slices.Contains(own.FormerIDs, record.Ledger)
}

// OrphanHolds lists the holds that the archive records and the ledger has lost or never had. With no ledger, those are all.
func (r *Reader) OrphanHolds(ctx context.Context) ([]ledger.HoldRecord, error) {
	records, err := r.recordedHolds(ctx)
	if err != nil || r.book == nil || len(records) == 0 {
		return records, err
	}
	own, err := r.book.Standing(ctx)
	if err != nil {
		return nil, err
	}
	all, err := r.book.HoldBook.Holds(ctx, "")
	return slices.DeleteFunc(records, func(record ledger.HoldRecord) bool {
		return isOwnStandIn(record, own) || slices.ContainsFunc(all, func(hold ledger.Hold) bool { return hold.Name == record.Name && !hold.PlacedAt.Before(record.PlacedAt) })
	}), err
}

// RecordHolds makes the archive's record of holds agree with the ledger, and keeps the records that the ledger lacks.
// It does not begin an archive that has no owner yet.
func (w *Writer) RecordHolds(ctx context.Context) error {
	marked, err := w.marker(ctx)
	if err != nil {
		return err
	}
	if marked == nil {
		return w.CheckOwner(ctx)
	}
	records, err := w.recordedHolds(ctx)
	if err != nil {
		return err
	}
	inForce, err := w.holdsToRecord(ctx)
	if err != nil {
		return err
	}
	own, err := w.book.Standing(ctx)
	if err != nil {
		return err
	}
	all, err := w.book.HoldBook.Holds(ctx, "")
	if err != nil {
		return err
	}
	// Each change is a file's new contents, or nil to remove it.
	changes := map[string][]byte{}
	for _, record := range records {
		wanted := slices.ContainsFunc(inForce, func(hold ledger.HoldRecord) bool { return hold.Name == record.Name })
		if hasEnded(record, all) || isOwnStandIn(record, own) && !wanted {
			changes[holdKey(record.Name)] = nil
		}
	}
	for _, hold := range inForce {
		current := slices.ContainsFunc(records, func(r ledger.HoldRecord) bool {
			if isOwnStandIn(r, own) && r.Ledger != hold.Ledger {
				return false
			}
			return r.Name == hold.Name && (r.PlacedAt.After(hold.PlacedAt) || r.PlacedAt.Equal(hold.PlacedAt) && slices.Equal(r.Binds, hold.Binds))
		})
		if current {
			continue
		}
		if changes[holdKey(hold.Name)], err = json.MarshalIndent(hold, "", "  "); err != nil {
			return err
		}
	}
	return w.storeHoldRecords(ctx, changes)
}

// holdsToRecord lists the users' holds, and the stand-ins whose names those leave free.
func (w *Writer) holdsToRecord(ctx context.Context) ([]ledger.HoldRecord, error) {
	holds, err := w.book.HoldBook.HoldRecords(ctx)
	if err != nil {
		return nil, err
	}
	standIns, err := w.book.HoldBook.StandIns(ctx)
	for _, standIn := range standIns {
		if !slices.ContainsFunc(holds, func(hold ledger.HoldRecord) bool { return hold.Name == standIn.Name }) {
			holds = append(holds, standIn)
		}
	}
	return holds, err
}

// ForgetHold removes the record of a hold.
func (w *Writer) ForgetHold(ctx context.Context, name string) error {
	return w.storeHoldRecords(ctx, map[string][]byte{holdKey(name): nil})
}

func (w *Writer) storeHoldRecords(ctx context.Context, changes map[string][]byte) error {
	if len(changes) == 0 {
		return nil
	}
	if err := w.MarkOwned(ctx); err != nil {
		return err
	}
	for key, data := range changes {
		var err error
		if data == nil {
			err = w.Store.Remove(ctx, key)
		} else {
			err = w.Store.Put(ctx, key, bytes.NewReader(append(data, '\n')))
		}
		// An old version of a record binds nothing.
		if err != nil && !errors.Is(err, storage.ErrStillThere) {
			return err
		}
	}
	return nil
}
