package archive

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/ebb/ebb/internal/ledger"
)

// Audit is the result of reading a whole archive back.
type Audit struct {
	Segments int      `json:"segments"`
	Files    int      `json:"files"`
	Rows     int64    `json:"rows"`
	Bytes    int64    `json:"bytes"`
	Faults   []*Fault `json:"faults"`
}

// Audit reads every value of every segment, and names each file that is missing, damaged or stray.
// It reports the rows of each file that it has read to progress, from several goroutines.
func (r *Reader) Audit(ctx context.Context, progress func(rows, of int64)) (audit Audit, err error) {
	found, err := r.survey(ctx)
	if err != nil {
		return audit, err
	}
	var tables []Table
	for _, s := range found.segments {
		for _, table := range s.Tables {
			tables, audit.Rows = append(tables, table), audit.Rows+table.Rows
		}
		if s.Search != nil {
			tables = append(tables, s.Search.table())
		}
	}
	tables = slices.DeleteFunc(tables, func(t Table) bool { return t.Path == "" })
	var total int64
	for _, table := range tables {
		audit.Bytes, total = audit.Bytes+table.Bytes, total+table.Rows
	}
	faults, err := inParallel(ctx, len(tables), func(ctx context.Context, i int) error {
		defer progress(tables[i].Rows, total)
		return readThrough(ctx, r.Store, tables[i])
	})
	if err != nil {
		return audit, err
	}
	audit.Segments, audit.Files = len(found.segments), len(found.segments)+len(tables)
	audit.Faults, err = r.stillFaulty(ctx, slices.Concat(found.faults, faults, found.strays()))
	if marked, unread := r.marker(ctx); errors.As(unread, &notOwner{}) {
		audit.Faults = append(audit.Faults, &Fault{Path: ownerKey, Kind: FaultDamaged, Detail: "it names no ledger"})
	} else if marked == nil && unread == nil && audit.Segments > 0 {
		audit.Faults = append(audit.Faults, &Fault{Path: ownerKey, Kind: FaultMissing})
	}
	return audit, err
}

func readThrough(ctx context.Context, store Store, table Table) error {
	file, err := openChecked(ctx, store, table)
	if err != nil {
		return err
	}
	defer file.close()
	places, _ := table.Places(table.ColumnNames()...)
	return file.scan(ctx, places, allRows(table.Rows), func(int, []parquet.Value) error { return nil })
}

// strays are the files that neither a manifest nor the ledger accounts for.
func (s *survey) strays() (strays []*Fault) {
	known := map[string]bool{ownerKey: true}
	for _, segment := range s.segments {
		for _, key := range segment.keys() {
			known[key] = true
		}
	}
	for _, entry := range s.entries {
		for _, key := range entry.Files {
			known[key], known[path.Join(partsFolder, partPrefix(key))] = true, true
		}
	}
	// A manifest that cannot be read is reported already, and probably owns the files of its name.
	unread := func(key string) bool {
		return slices.ContainsFunc(s.faults, func(f *Fault) bool {
			return strings.HasPrefix(path.Base(key), strings.TrimSuffix(path.Base(f.Path), "json"))
		})
	}
	for _, key := range s.keys {
		if !known[key] && !known[key[:strings.LastIndex(key, ".")+1]] && !unread(key) {
			strays = append(strays, &Fault{Path: key, Kind: FaultStray})
		}
	}
	return strays
}

// stillFaulty leaves out what only seemed wrong because a run was at work meanwhile.
func (r *Reader) stillFaulty(ctx context.Context, faults []*Fault) ([]*Fault, error) {
	if len(faults) == 0 {
		return []*Fault{}, nil
	}
	keys, err := r.Store.List(ctx, "")
	if err != nil {
		return nil, err
	}
	owns, err := r.ownsArchive(ctx)
	var entries []ledger.Segment
	if owns {
		entries, err = r.Ledger.Segments(ctx, nil)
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
	slices.SortFunc(faults, func(a, b *Fault) int { return strings.Compare(a.Path, b.Path) })
	return slices.DeleteFunc(faults, func(f *Fault) bool {
		isNeeded, isKnown := needed[f.Path]
		return f.Kind == FaultStray && !listed[f.Path] || f.Kind == FaultMissing && isKnown && !isNeeded
	}), err
}
