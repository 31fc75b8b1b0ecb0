package search

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// Audit is the result of reading a whole archive back.
type Audit struct {
	Segments int             `json:"segments"`
	Files    int             `json:"files"`
	Rows     int64           `json:"rows"`
	Bytes    int64           `json:"bytes"`
	Faults   []*format.Fault `json:"faults"`
	// Cold names the files that could not be read, because they are in cold storage.
	Cold []string `json:"cold,omitempty"`
}

// Audit reads every value of every segment, and names each file that is missing, damaged or stray.
// It reports the rows of each file that it has read to progress, from several goroutines.
func (r *Reader) Audit(ctx context.Context, progress func(rows, of int64)) (audit Audit, err error) {
	found, err := r.Survey(ctx)
	if err != nil {
		return audit, err
	}
	var tables []format.Table
	for _, s := range found.Segments {
		for _, table := range s.Tables {
			tables, audit.Rows = append(tables, table), audit.Rows+table.Rows
		}
		tables = append(tables, s.ObjectsTable())
		if s.Search != nil {
			tables = append(tables, s.Search.Table())
		}
	}
	tables = slices.DeleteFunc(tables, func(t format.Table) bool { return t.Path == "" })
	var total int64
	for _, table := range tables {
		audit.Bytes, total = audit.Bytes+table.Bytes, total+table.Rows
	}
	cold := make([]string, len(tables))
	faults, err := InParallel(ctx, len(tables), func(ctx context.Context, i int) error {
		defer progress(tables[i].Rows, total)
		err := format.CheckFile(ctx, r.Store, tables[i])
		if errors.Is(err, storage.ErrCold) {
			cold[i], err = tables[i].Path, nil
		}
		return err
	})
	audit.Cold = slices.DeleteFunc(cold, func(key string) bool { return key == "" })
	if err != nil {
		return audit, err
	}
	audit.Segments, audit.Files = len(found.Segments), len(found.Segments)+len(tables)
	audit.Faults, err = r.withoutPassingFaults(ctx, slices.Concat(found.Faults, faults, found.Strays()))
	if fault := r.MarkerFault(ctx); fault != nil && (fault.Kind == format.FaultDamaged || audit.Segments > 0) {
		audit.Faults = append(audit.Faults, fault)
	}
	return audit, err
}

// Strays are the files that neither a manifest nor the ledger accounts for.
func (s *Inventory) Strays() (strays []*format.Fault) {
	known := map[string]bool{archive.OwnerKey: true}
	for _, segment := range s.Segments {
		for _, key := range segment.Keys() {
			known[key] = true
		}
	}
	for _, entry := range s.Entries {
		for _, key := range entry.Files {
			known[key], known[storage.UnfinishedPrefix(key)] = true, true
		}
	}
	// A manifest that cannot be read is reported already, and probably owns the files of its name.
	unread := func(key string) bool {
		return slices.ContainsFunc(s.Faults, func(f *format.Fault) bool {
			return strings.HasPrefix(path.Base(key), strings.TrimSuffix(path.Base(f.Path), "json"))
		})
	}
	for _, key := range s.keys {
		if !known[key] && !archive.IsHoldKey(key) && !archive.IsErasureKey(key) && !format.IsReceiptKey(key) && path.Dir(key) != format.IndexFolder && !known[key[:strings.LastIndex(key, ".")+1]] && !unread(key) {
			strays = append(strays, &format.Fault{Path: key, Kind: format.FaultStray})
		}
	}
	return strays
}

// withoutPassingFaults leaves out the files that only seemed missing or stray because a run was at work meanwhile.
func (r *Reader) withoutPassingFaults(ctx context.Context, faults []*format.Fault) ([]*format.Fault, error) {
	if len(faults) == 0 {
		return []*format.Fault{}, nil
	}
	keys, err := r.Store.List(ctx, "")
	if err != nil {
		return nil, err
	}
	owns, err := r.ownsArchive(ctx)
	var entries []ledger.Segment
	if owns {
		entries, err = r.book.Inventory.Segments(ctx, nil)
	}
	needed, listed := map[string]bool{}, map[string]bool{}
	for _, entry := range entries {
		for _, key := range entry.Files {
			needed[key] = entry.State != ledger.SegmentDiscarded
		}
	}
	for _, key := range keys {
		listed[key] = true
	}
	slices.SortFunc(faults, func(a, b *format.Fault) int { return strings.Compare(a.Path, b.Path) })
	return slices.DeleteFunc(faults, func(f *format.Fault) bool {
		isNeeded, isKnown := needed[f.Path]
		return f.Kind == format.FaultStray && !listed[f.Path] || f.Kind == format.FaultMissing && isKnown && !isNeeded
	}), err
}
