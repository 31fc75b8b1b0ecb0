package archive

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func noteRow(text string) parquet.Row {
	return parquet.Row{parquet.ByteArrayValue([]byte(text)).Level(0, 1, 0)}
}

// storeNotes stores a sealed segment of one table, with one column.
func storeNotes(t *testing.T, notes ...string) (*Writer, *format.Manifest) {
	t.Parallel()
	ctx, db := t.Context(), pgtest.New(t)
	require.NoError(t, dbschema.Ledger.Migrate(ctx, db.Pool))
	store, err := storage.Open(ctx, t.TempDir())
	require.NoError(t, err)
	files := NewWriter(store, nil, ledger.New(db.Pool))
	table := format.Table{Schema: "public", Name: "notes", Columns: []format.Column{{Name: "note", Type: "text", Encoding: format.EncodingText}}}
	d, err := newDraft(format.Manifest{Rule: "notes", Sealed: true, ReadAt: time.Now(), Tables: []format.Table{table}})
	require.NoError(t, err)
	defer d.close()
	for _, note := range notes {
		require.NoError(t, d.files[0].Add(noteRow(note)))
	}
	_, err = files.record(ctx, d, 1)
	require.NoError(t, errors.Join(err, files.upload(ctx, d), format.PutManifest(ctx, store, &d.manifest)))
	db.Exec(`UPDATE ebb.segment SET state = 'sealed'`)
	return files, &d.manifest
}

// The file agrees with its SHA-256, as it would after a fault in the Parquet writer. Only its rows show the fault.
func TestAWholeFileWithOtherRowsFailsTheProofAndGetsNoManifest(t *testing.T) {
	for name, written := range map[string][]string{"a changed row": {"a", "x"}, "a lost row": {"a"}, "a row twice": {"a", "b", "b"}, "another order": {"b", "a"}} {
		t.Run(name, func(t *testing.T) {
			ctx := t.Context()
			files, original := storeNotes(t, "a", "b")
			meant, err := newDraft(*original)
			require.NoError(t, err)
			defer meant.close()
			r := &rewriter{files: files, original: original, draft: meant}
			require.NoError(t, r.spool(ctx, Edit{}))

			r.draft, err = newDraft(*original)
			require.NoError(t, err)
			defer r.draft.close()
			for _, note := range written {
				require.NoError(t, r.draft.files[0].Add(noteRow(note)))
			}
			copied, err := files.record(ctx, r.draft, rewriteLane)
			require.NoError(t, err)
			require.ErrorContains(t, r.store(ctx, copied), "it differs from the rows that were copied into it")
			require.NoFileExists(t, filepath.Join(files.Store.URL(), copied.Files[0]))
		})
	}
}

func TestNoCopyIsStoredOfASegmentThatWasReplacedMeanwhile(t *testing.T) {
	ctx := t.Context()
	files, original := storeNotes(t, "erased meanwhile")
	entry, err := files.book.Inventory.Segment(ctx, original.Segment)
	require.NoError(t, err)
	entry.State = ledger.SegmentDiscarded
	require.NoError(t, files.book.Inventory.MoveSegments(ctx, ledger.Move{Segment: entry, From: ledger.SegmentSealed}))
	err = files.rewrite(ctx, original, Edit{}, rewriteLane, func(ledger.Segment) error { return nil })
	require.ErrorIs(t, err, ledger.ErrSegmentMoved)
	keys, err := files.Store.List(ctx, "")
	require.NoError(t, err)
	require.ElementsMatch(t, original.Keys(), keys)
}
