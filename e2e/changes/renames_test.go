package changes

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
)

// archivedTable is what a manifest says of one table.
type archivedTable struct {
	Schema, Name string
	OID          int64
	Columns      []struct{ Name string }
}

func (tr *trial) archivedTables(r *rule) (tables []archivedTable) {
	names, err := filepath.Glob(tr.Path("archive", "_manifests", r.name, "*.json"))
	require.NoError(tr.t, err)
	for _, name := range names {
		data, err := os.ReadFile(name)
		require.NoError(tr.t, err)
		var manifest struct{ Tables []archivedTable }
		require.NoError(tr.t, json.Unmarshal(data, &manifest))
		tables = append(tables, manifest.Tables...)
	}
	return tables
}

// mapFlags tells a restore only of the renames that it cannot know: those of a table that has been
// rebuilt since. No flag serves where one name stood for two columns in turn.
func (tr *trial) mapFlags(r *rule) (flags []string, expressible bool) {
	today, strangers := map[string]string{}, map[string]bool{}
	for _, archived := range tr.archivedTables(r) {
		name := archived.Schema + "." + archived.Name
		if strings.HasPrefix(archived.Name, "referrer") {
			continue // these never change
		}
		t := tr.tables[slices.IndexFunc(tr.tables, func(t *table) bool { return t.String() == name || slices.Contains(t.formerNames, name) })]
		rebuilt := archived.OID != tr.Int("SELECT $1::text::regclass::oid::bigint", t.String())
		if rebuilt && name != t.String() {
			today[name] = t.String()
		}
		for i, column := range archived.Columns[1:] {
			old := name + "." + column.Name
			if i >= len(t.columns()) {
				strangers[old] = true
			} else if now := t.columns()[i].name; rebuilt && now != column.Name {
				today[old] = now
			}
		}
	}
	for _, old := range slices.Sorted(maps.Keys(today)) {
		if strangers[old] {
			return nil, false
		}
		flags = append(flags, "--map", old+"="+today[old])
	}
	return flags, true
}
