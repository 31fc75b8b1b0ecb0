package erase_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

type exported struct {
	Status  string
	Missing []string
	Rows    []exportedRow
}

type exportedRow struct {
	Archived bool
	Row      map[string]any
}

func TestExport(t *testing.T) {
	t.Parallel()
	const text = `<script>alert("&")</script>`
	p := ebbtest.New(t, `CREATE TABLE "../<b>" (who text, "<i>" text, hash text, at timestamptz);
		INSERT INTO "../<b>" SELECT who, '`+text+`', 'SECRET', at FROM unnest(ARRAY[$p$`+person+`$p$, 'STRANGER']) who, unnest(ARRAY[now(), '2020-01-01Z']) at`, `
archive: {url: archive}
rules: [{name: notes, table: '"../<b>"', age: at, keep: 1d, action: archive}]
subjects: {writer: [{table: '"../<b>"', by: who, erase: delete, omit: [hash]}]}`)
	p.Run(0)
	read := func(parts ...string) string {
		data, err := os.ReadFile(p.Path(parts...))
		require.NoError(t, err)
		return string(data)
	}
	require.NotContains(t, p.Ebb(0, "export", "writer", person, "--out", "out").Stdout, marker)
	err := filepath.Walk(p.Path("out"), func(path string, info fs.FileInfo, err error) error {
		require.Equal(t, map[bool]fs.FileMode{true: 0o700, false: 0o600}[info.IsDir()], info.Mode().Perm(), path)
		require.Contains(t, []string{"out", "index.html", "export.json", "public..._b_.json"}, info.Name())
		return err
	})
	require.NoError(t, err)
	page, file := read("out", "index.html"), read("out", "public..._b_.json")
	require.Contains(t, page, "&lt;script&gt;")
	require.NotRegexp(t, "<script|<b>|<i>|SECRET|STRANGER|is incomplete", page)
	var rows []exportedRow
	require.NoError(t, json.Unmarshal([]byte(file), &rows))
	require.Len(t, rows, 2)
	require.Equal(t, exportedRow{true, map[string]any{"who": person, "<i>": text, "at": "2020-01-01 00:00:00+00"}}, rows[1])

	require.Contains(t, p.Ebb(0, "receipts", "list").Stdout, "export (writer) completed: 2 rows")
	receipts, _ := filepath.Glob(p.Path("archive", "_receipts", "*.json"))
	require.NotEmpty(t, receipts)
	for _, receipt := range receipts {
		require.NotContains(t, read("archive", "_receipts", filepath.Base(receipt)), marker)
	}
	require.Contains(t, p.Ebb(2, "export", "writer", "STRANGER", "--out", "out").Stderr, "exists already")
	require.Contains(t, p.Ebb(2, "export", "writer", person, "STRANGER").Stderr, "one person")
	require.Equal(t, file, read("out", "public..._b_.json"))

	for _, grant := range []string{`GRANT SELECT ON "../<b>" TO %s`, "GRANT pg_read_all_data TO %s"} {
		_, url := p.Role(grant)
		result := p.Ebb(0, "export", "writer", person, "--json", "--database-url", url)
		require.Equal(t, rows, ebbtest.Decode[exported](t, result).Rows)
		require.Contains(t, result.Stderr, "has no receipt")
	}
	_, url := p.Role()
	require.Contains(t, p.Ebb(2, "export", "writer", person, "--database-url", url).Stderr, "GRANT SELECT")

	files, _ := filepath.Glob(p.Path("archive", "public.*", "*", "*.parquet"))
	require.NoError(t, os.Remove(files[0]))
	incomplete := ebbtest.Decode[exported](t, p.Ebb(3, "export", "writer", person, "--json"))
	require.Equal(t, rows[:1], incomplete.Rows)
	require.Contains(t, incomplete.Missing[0], "is missing")
	p.Ebb(3, "export", "writer", person, "--out", "part")
	require.Contains(t, read("part", "index.html"), "is incomplete")
}

func TestAFailedExportLeavesNothingThatLooksWhole(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, `CREATE TABLE a AS SELECT 1 AS who; CREATE TABLE b AS SELECT 'MARKER' AS who`,
		`subjects: {person: [{table: a, by: who, erase: delete}, {table: b, by: {sql: "who::int"}, erase: delete}]}`)
	require.NotContains(t, p.Ebb(1, "export", "person", "1", "--out", "out").Stderr, marker)
	left, _ := filepath.Glob(p.Path("out*"))
	require.Empty(t, left)
	printed := p.Ebb(1, "export", "person", "1", "--json").Stdout
	require.Contains(t, printed, `{"who":1}`)
	require.False(t, json.Valid([]byte(printed)))
}
