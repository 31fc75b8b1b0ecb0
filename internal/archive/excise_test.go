package archive_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/archive/storage"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/testkit/archivetest"
)

// newPosts has five old posts. Each has a tag, a large object and two search fields, so a segment has each kind of file.
func newPosts(t *testing.T) *archivetest.Site {
	t.Parallel()
	return archivetest.New(t, `
		CREATE TABLE posts (id int PRIMARY KEY, at timestamptz, title text, body oid);
		CREATE TABLE tags (post int REFERENCES posts, tag text);
		INSERT INTO posts SELECT n, '2020-01-01Z', 'title ' || n, lo_from_bytea(900000 + n, ('body ' || n)::bytea) FROM generate_series(1, 5) n;
		INSERT INTO tags SELECT id, 'tag ' || id FROM posts`,
		archivetest.RulesFor("posts, children: [{table: tags}], search: {title: title, tens: id * 10}"))
}

func rowSet(numbers ...int) (rows format.RowSet) {
	for _, n := range numbers {
		rows.Add(n)
	}
	return rows
}

// writerOf opens the site's folder. It spoils each file that it stores under a key with this ending, unless that is "".
func writerOf(p *archivetest.Site, ending string) *archive.Writer {
	store, err := storage.Open(p.T.Context(), p.Path("archive"))
	require.NoError(p.T, err)
	if ending != "" {
		store = spoiling{store, ending}
	}
	return archive.NewWriter(store, p.Policy, ledger.New(p.Pool))
}

// spoiling is a folder that acknowledges some files and keeps only half of each.
type spoiling struct {
	storage.Store
	ending string
}

func (s spoiling) Put(ctx context.Context, key string, content io.ReadSeeker) error {
	if err := s.Store.Put(ctx, key, content); err != nil || !strings.HasSuffix(key, s.ending) || key == archive.OwnerKey {
		return err
	}
	size, err := content.Seek(0, io.SeekEnd)
	return errors.Join(err, os.Truncate(filepath.Join(s.URL(), key), size/2))
}

// excise edits the site's one segment. If swap is nil, the ledger takes the copy.
func excise(p *archivetest.Site, files *archive.Writer, edit archive.Edit, swap func(ledger.Excision) error) error {
	ctx := p.T.Context()
	found, err := readerOf(p).Survey(ctx)
	require.NoError(p.T, err)
	require.Len(p.T, found.Segments, 1)
	if swap == nil {
		swap = func(change ledger.Excision) error {
			return ledger.New(p.Pool).Inventory.SwapSegment(ctx, change.Original, change.Copy, func(pgx.Tx) error { return nil })
		}
	}
	return files.Excise(ctx, *found.Segments[0].Entry, found.Segments[0].Manifest, edit, swap)
}

// idsBy lists the posts that a search field finds.
func idsBy(p *archivetest.Site, field, value string) (ids []string) {
	units, err := readerOf(p).Search(p.T.Context(), search.Query{Rule: "posts", Match: map[string][]string{field: {value}}})
	require.NoError(p.T, err)
	for _, unit := range units {
		id, _ := unit.Root.Get("id")
		ids = append(ids, id)
	}
	return ids
}

var withoutSecondPost = archive.Edit{Tables: []archive.TableEdit{{Gone: rowSet(1)}, {Gone: rowSet(1)}}}

func TestAnEditReachesEachFileOfASegment(t *testing.T) {
	p := newPosts(t)
	p.Run()
	_, before := archivetest.Manifests(t, p.Path("archive"))
	const title, body = 2, 3
	require.NoError(t, excise(p, writerOf(p, ""), archive.Edit{
		Tables: []archive.TableEdit{
			{Gone: rowSet(1), Values: map[int]map[int]parquet.Value{2: {title: parquet.ByteArrayValue([]byte("redacted")), body: parquet.NullValue()}}},
			{Gone: rowSet(1)},
		},
		StaleFields: map[int][]int{2: {0}},
	}, nil))

	require.Equal(t, []string{"1|title 1|900001", "3|redacted|NULL", "4|title 4|900004", "5|title 5|900005"}, p.Archived("public.posts", "id, title, body"))
	require.Equal(t, []string{"1", "3", "4", "5"}, p.Archived("public.tags", "post"))
	require.ElementsMatch(t, p.Texts(liveObjects+" WHERE oid NOT IN (900002, 900003)"), storedObjects(t, p))
	require.Equal(t, [][]string{nil, nil, {"3"}, {"5"}},
		[][]string{idsBy(p, "tens", "20"), idsBy(p, "title", "title 3"), idsBy(p, "tens", "30"), idsBy(p, "title", "title 5")})

	require.NoError(t, excise(p, writerOf(p, ""), archive.Edit{}, nil))
	_, after := archivetest.Manifests(t, p.Path("archive"))
	require.Equal(t, before[0].Segment, after[0].Replaces, "a copy of a copy names the first segment")
	require.Len(t, p.Archived("public.posts", "id"), 4)
	p.RequireTidyArchive()
}

func TestACopyThatReadsBackWrongNeverReplacesItsOriginal(t *testing.T) {
	p := newPosts(t)
	p.Run()
	files := p.ArchiveFiles()
	for _, ending := range []string{".parquet", ".search", ".objects", ".json"} {
		fault, ok := errors.AsType[*format.Fault](excise(p, writerOf(p, ending), withoutSecondPost, nil))
		require.True(t, ok, ending)
		require.Equal(t, [2]string{ending, format.FaultDamaged}, [2]string{filepath.Ext(fault.Path), fault.Kind})
		require.Equal(t, files, p.ArchiveFiles())
	}
	require.Len(t, p.Archived("public.posts", "id"), 5)
	requireNoFault(p)
}

func TestACopyThatTheLedgerRefusesIsRemoved(t *testing.T) {
	p := newPosts(t)
	p.Run()
	files, refused := p.ArchiveFiles(), errors.New("a hold was placed meanwhile")
	require.ErrorIs(t, excise(p, writerOf(p, ""), withoutSecondPost, func(ledger.Excision) error { return refused }), refused)
	require.Equal(t, files, p.ArchiveFiles())
}

func TestACopyStaysIfItsSwapCommittedAndThenReportedAnError(t *testing.T) {
	p := newPosts(t)
	p.Run()
	lost := errors.New("the connection was lost")
	require.ErrorIs(t, excise(p, writerOf(p, ""), withoutSecondPost, func(change ledger.Excision) error {
		return errors.Join(ledger.New(p.Pool).Inventory.SwapSegment(t.Context(), change.Original, change.Copy, func(pgx.Tx) error { return nil }), lost)
	}), lost)
	require.NoError(t, writerOf(p, "").SettleLeft(t.Context(), ""))
	require.Equal(t, []string{"1", "3", "4", "5"}, p.Archived("public.posts", "id"))
	p.RequireTidyArchive()
}

func TestSettlingKeepsASegmentUntilTheCopyOfItsRemovedRowsIsProved(t *testing.T) {
	p := newPosts(t)
	// One post stays, and the run fails where it would copy the others.
	p.AfterWrite = func() {
		p.Exec(`UPDATE posts SET at = now() WHERE id = 2; ALTER TABLE ebb.segment ADD CONSTRAINT full_up CHECK (state <> 'writing')`)
	}
	_, err := p.TryRun(time.Time{})
	require.ErrorContains(t, err, "full_up")
	p.Exec(`ALTER TABLE ebb.segment DROP CONSTRAINT full_up`)
	require.Equal(t, []string{"2"}, p.Texts(`SELECT id FROM posts`))
	files := p.ArchiveFiles()

	require.ErrorAs(t, writerOf(p, ".parquet").SettleLeft(t.Context(), ""), new(*format.Fault))
	require.Equal(t, files, p.ArchiveFiles())

	require.NoError(t, writerOf(p, "").SettleLeft(t.Context(), ""))
	require.Equal(t, []string{"1", "3", "4", "5"}, p.Archived("public.posts", "id"))
	require.Equal(t, []string{"1", "3", "4", "5"}, p.Archived("public.tags", "post"))
	require.Equal(t, [][]string{nil, {"4"}}, [][]string{idsBy(p, "tens", "20"), idsBy(p, "tens", "40")})
	p.RequireTidyArchive()
}
