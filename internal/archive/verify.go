package archive

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/ledger"
)

// Verify reads a written segment back from the store in full. It returns the rows that it read.
func (a *Archiver) Verify(ctx context.Context, name string) (rows int64, err error) {
	segment, err := a.files.book.Inventory.Segment(ctx, name)
	if err != nil || segment.State != ledger.SegmentWritten {
		return 0, err
	}
	m, err := a.files.ManifestOf(ctx, segment)
	if err != nil {
		return 0, err
	}
	for _, table := range m.Tables {
		digests, err := format.ReadDigests(ctx, a.files.Store, table)
		if err != nil {
			return 0, err
		}
		a.verified.keep(table, digests)
		rows += table.Rows
	}
	if m.Search != nil {
		err = format.ReadFile(ctx, a.files.Store, m.Search.File, func(int, parquet.Row) error { return nil })
	}
	return rows, err
}

// maxVerifiedRows bounds what Verified keeps for Deletes that other workers took: 16 MB.
const maxVerifiedRows = 500_000

// Verified hands the digests that Verify computed to a Delete on the same worker. That Delete
// still reads every byte back, but need not decode the same bytes again. Nil keeps nothing.
type Verified struct {
	mu    sync.Mutex
	files []verifiedFile
	rows  int
}

type verifiedFile struct {
	// identity has the file's SHA-256, and the columns by which it was decoded.
	identity string
	digests  []digest
}

func identityOf(table format.Table) string {
	return fmt.Sprint(table.Path, table.SHA256, table.Columns)
}

func (v *Verified) keep(table format.Table, digests []digest) {
	if v == nil || len(digests) == 0 {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.files, v.rows = append(v.files, verifiedFile{identityOf(table), digests}), v.rows+len(digests)
	for v.rows > maxVerifiedRows {
		v.remove(0)
	}
}

func (v *Verified) take(table format.Table) []digest {
	if v == nil {
		return nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	identity := identityOf(table)
	if i := slices.IndexFunc(v.files, func(f verifiedFile) bool { return f.identity == identity }); i >= 0 {
		return v.remove(i)
	}
	return nil
}

func (v *Verified) remove(i int) []digest {
	digests := v.files[i].digests
	v.files, v.rows = slices.Delete(v.files, i, i+1), v.rows-len(digests)
	return digests
}

// readBack reads a table's file from the store, and returns each row's digest.
func (a *Archiver) readBack(ctx context.Context, table format.Table) ([]digest, error) {
	digests := a.verified.take(table)
	if digests == nil {
		return format.ReadDigests(ctx, a.files.Store, table)
	}
	local, err := format.FetchChecked(ctx, a.files.Store, table.File)
	if err != nil {
		return nil, err
	}
	return digests, local.Close()
}
