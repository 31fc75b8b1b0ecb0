package archive_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/archive/views"
	"github.com/ebb/ebb/internal/testkit/archivetest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func readerOf(p *archivetest.Site) *search.Reader {
	reader, err := search.NewReader(p.T.Context(), p.Connect(), p.Policy)
	require.NoError(p.T, err)
	return reader
}

// requireNoFault does what ebb archive verify does.
func requireNoFault(p *archivetest.Site) {
	p.T.Helper()
	audit, err := readerOf(p).Audit(p.T.Context(), func(int64, int64) {})
	require.NoError(p.T, err)
	require.Empty(p.T, audit.Faults)
}

// viewsOf returns what ebb archive sql prints.
func viewsOf(p *archivetest.Site) string {
	found, _, err := views.Of(p.T.Context(), readerOf(p), nil)
	require.NoError(p.T, err)
	script, err := views.DuckDB(found)
	require.NoError(p.T, err)
	return script
}
