package search

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func notesOf(t *testing.T, r *Reader, q Query) (notes []string) {
	t.Helper()
	q.Rule = "orders"
	units, err := r.Search(t.Context(), q)
	require.NoError(t, err)
	for _, unit := range units {
		note, _ := unit.Root.Get("note")
		notes = append(notes, note)
	}
	return notes
}

func TestSearchOffersEachRowThatHadAKey(t *testing.T) {
	t.Parallel()
	p := archivetest.Policy(t)
	archivetest.Write(t, p, 1, map[int64]string{1: "one", 2: "first"})
	archivetest.Write(t, p, 5, map[int64]string{2: "two", 3: "three"})
	r, err := NewReader(t.Context(), pgtest.New(t).Pool, p)
	require.NoError(t, err)

	require.Equal(t, []string{"one", "first", "two", "three"}, notesOf(t, r, Query{}))
	require.Equal(t, []string{"first", "two"}, notesOf(t, r, Query{Match: map[string][]string{"id": {"02", "9"}}}))
	require.Equal(t, []string{"one", "first"}, notesOf(t, r, Query{To: time.Date(2020, 1, 5, 0, 0, 0, 0, time.UTC)}))
	_, err = r.Search(t.Context(), Query{Rule: "ordres"})
	require.ErrorContains(t, err, `did you mean "orders"?`)
}

func TestALostFileFailsASearchUnlessItIsSkipped(t *testing.T) {
	t.Parallel()
	p := archivetest.Policy(t)
	lost := archivetest.Write(t, p, 1, map[int64]string{1: "one"}).Tables[0].Path
	archivetest.Write(t, p, 2, map[int64]string{2: "two"})
	require.NoError(t, os.Remove(filepath.Join(p.Archive.URL, lost)))
	r, err := NewReader(t.Context(), pgtest.New(t).Pool, p)
	require.NoError(t, err)
	missing := &format.Fault{Path: lost, Kind: format.FaultMissing}

	_, err = r.Search(t.Context(), Query{Rule: "orders"})
	require.Equal(t, missing, err)
	require.Equal(t, []string{"two"}, notesOf(t, r, Query{SkipDamaged: true}))
	audit, err := r.Audit(t.Context(), func(int64, int64) {})
	require.NoError(t, err)
	require.Equal(t, []*format.Fault{missing, {Path: "_owner.json", Kind: format.FaultMissing}}, audit.Faults)
}
