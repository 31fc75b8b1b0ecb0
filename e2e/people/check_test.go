package people_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/archive/erase"
	"github.com/ebb/ebb/internal/archive/restore"
	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

// row is a stored row, without its NULLs.
type row struct {
	table          string
	archived, undo bool
	values         map[string]string
}

func (r row) schema() string { return strings.Split(r.table, ".")[0] }

func (r row) name() string { return strings.Split(r.table, ".")[1] }

func (tr *trial) owns(r row, people ...*person) bool {
	return slices.ContainsFunc(tr.owners[r.values["uid"]], func(p *person) bool { return slices.Contains(people, p) })
}

// stored reads every table and data file.
func (tr *trial) stored() (rows []row) {
	query := tr.Text(`
		SELECT string_agg(format('SELECT json_build_array(%L, (SELECT json_object_agg(key, value) FROM json_each_text(to_json(r)) WHERE value IS NOT NULL))::text FROM %1$s r',
			schemaname || '.' || tablename), ' UNION ALL ')
		FROM pg_tables WHERE schemaname !~ '^(pg_|information_schema|ebb)'`)
	for _, text := range tr.Texts(query) {
		var r row
		require.NoError(tr.T, json.Unmarshal([]byte(text), &[]any{&r.table, &r.values}))
		rows = append(rows, r)
	}
	for _, name := range tr.ArchiveFiles() {
		if path.Ext(name) == ".parquet" {
			for _, values := range tr.decode(name) {
				rows = append(rows, row{path.Base(path.Dir(path.Dir(name))), true, strings.HasPrefix(name, "_undo/"), values})
			}
		}
	}
	return rows
}

func (tr *trial) read(name string) []byte {
	data, err := os.ReadFile(tr.Path("archive", name))
	require.NoError(tr.T, err)
	return data
}

func (tr *trial) decode(name string) (rows []map[string]string) {
	reader := parquet.NewReader(bytes.NewReader(tr.read(name)))
	defer reader.Close()
	for range reader.NumRows() {
		next, values := make([]parquet.Row, 1), map[string]string{}
		n, err := reader.ReadRows(next)
		require.Equal(tr.T, 1, n, err)
		for i, value := range next[0] {
			if !value.IsNull() {
				values[reader.Schema().Fields()[i].Name()] = value.String()
			}
		}
		rows = append(rows, values)
	}
	return rows
}

var words = regexp.MustCompile(`\w+`)

// checkGone looks for the markers in a dump and in each file. A dump has no materialized view's rows, so those are read apart.
func (tr *trial) checkGone(after []row, people []*person) {
	dump, err := exec.CommandContext(tr.T.Context(), pgtest.Program(tr.T, "pg_dump"), "--data-only", tr.URL).Output()
	require.NoError(tr.T, err)
	places := map[string]string{"the dump": string(dump)}
	for _, view := range tr.Texts("SELECT schemaname || '.' || matviewname FROM pg_matviews") {
		places[view] = fmt.Sprint(tr.Dump(view))
	}
	for _, name := range tr.ArchiveFiles() {
		if places[name] = string(tr.read(name)); strings.HasPrefix(places[name], "PAR1") {
			places[name] += fmt.Sprint(tr.decode(name))
		}
	}
	for _, p := range people {
		for _, r := range after {
			if strings.Contains(fmt.Sprint(r), p.marker) || tr.owns(r, p) && slices.Contains(words.FindAllString(r.values["members"], -1), p.id) {
				tr.violation("the person is still in %v", r)
			}
		}
		for place, text := range places {
			if strings.Contains(text, p.marker) {
				tr.violation("the person is still in %s", place)
			}
		}
	}
}

// lasting spells what an erasure of some people must leave of each row: all of another's but its references to them, and of their own what is not to go.
func (tr *trial) lasting(rows []row, people []*person) (texts []string) {
	for _, r := range rows {
		r.values = maps.Clone(r.values)
		for _, p := range people {
			if r.values["invited_by"] == p.id && (tr.tenants && !tr.numbers || r.schema() == tr.home) {
				delete(r.values, "invited_by")
			}
			if slices.Contains(p.keys, r.values["parent"]) {
				delete(r.values, "parent")
			}
			if r.name() == "chats" && tr.owns(r, p) {
				r.values["members"] = fmt.Sprint(slices.DeleteFunc(words.FindAllString(r.values["members"], -1), func(id string) bool { return id == p.id }))
			}
		}
		switch name := r.name(); {
		case !tr.owns(r, people...) || name == "chats" || name == "journal":
		case name == "invoices" || name == "users" && tr.keepsUsers || r.values["draft"] == "false":
			maps.DeleteFunc(r.values, func(column, _ string) bool { return column != "uid" && column != "id" && column != "at" })
		default:
			continue
		}
		texts = append(texts, fmt.Sprint(r))
	}
	return texts
}

// without takes each of some texts out of others, once.
func without(texts, others []string) []string {
	texts = slices.Clone(texts)
	for _, other := range others {
		if i := slices.Index(texts, other); i >= 0 {
			texts = slices.Delete(texts, i, i+1)
		}
	}
	return texts
}

func (tr *trial) checkOthers(before, after []row, people []*person) {
	was, is := tr.lasting(before, people), tr.lasting(after, people)
	if lost, gained := without(was, is), without(is, was); len(lost)+len(gained) > 0 {
		tr.violation("rows that had to stay are gone or changed: %v, and new are: %v", lost, gained)
	}
}

// restoreAll requires that each archived row can come back as it is. Archived rows have been compared already.
// Lost people are those whom an old dump lacks: the dump has taken their rows' parents, and their keys are in use again.
func (tr *trial) restoreAll(lost ...*person) bool {
	var conflicts []any
	missing := func() (lacking []row) {
		rows := tr.stored()
		return slices.DeleteFunc(slices.Clone(rows), func(r row) bool {
			return !r.archived || r.undo || tr.owns(r, lost...) || slices.ContainsFunc(rows, func(live row) bool {
				return !live.archived && live.table == r.table && live.values["uid"] == r.values["uid"]
			})
		})
	}
	// A comment may need one that comes later.
	for known, lacking := -1, missing(); len(lacking) > 0; known, lacking = len(lacking), missing() {
		if len(lacking) == known {
			tr.violation("archived rows cannot be restored: %v: %v", lacking, conflicts)
		}
		for _, schema := range tr.schemas {
			for _, rule := range tr.archiveRules(schema) {
				if slices.ContainsFunc(lacking, func(r row) bool { return r.schema() == schema && strings.HasPrefix(rule, r.name()) }) {
					conflicts = append(conflicts, tr.restore(restore.Request{Query: search.Query{Rule: rule}}).Examples)
				}
			}
		}
	}
	for _, r := range tr.stored() {
		for _, p := range tr.people {
			if p.erased && strings.Contains(fmt.Sprint(r), p.marker) {
				tr.violation("the person is back in %v", r)
			}
		}
	}
	return true
}

// checkExport compares an export with the person's rows, which the other checks hold the erasure to, and with the dry run.
func (tr *trial) checkExport(rows []row, p *person, foretold job.ErasureReport) {
	export, err := erase.PrepareExport(tr.T.Context(), tr.Connect(), tr.Policy, tr.subjectName(), []string{p.id})
	require.NoError(tr.T, err)
	var got, want, unlisted []string
	report, err := export.Read(tr.T.Context(), func(r erase.ExportedRow) error {
		id, _ := r.Row.Get("id")
		members, _ := r.Row.Get("members")
		if slices.ContainsFunc(words.FindAllString(members, -1), func(id string) bool { return id != p.id }) {
			tr.violation("the export has other people's IDs: %s", members)
		}
		got = append(got, fmt.Sprint(r.Table, " ", r.Archived, " ", id))
		return nil
	})
	require.NoError(tr.T, err)
	for _, r := range rows {
		text := fmt.Sprint(r.table, " ", r.archived, " ", r.values["id"])
		switch {
		case !tr.owns(r, p):
		case slices.ContainsFunc(foretold.Tables, func(t job.ErasedTable) bool { return t.Table == r.table }):
			want = append(want, text)
		default:
			unlisted = append(unlisted, text)
		}
	}
	if extra, lacking := without(got, want), without(want, got); len(extra)+len(lacking) > 0 {
		tr.violation("the export has %v, and lacks %v", extra, lacking)
	}
	if unlisted != nil && report.Status == job.StatusCompleted {
		tr.violation("the export is completed without %v", unlisted)
	}
	var counted int64
	for _, table := range foretold.Tables {
		for _, part := range []job.ErasedRows{table.Live, table.Archived} {
			if counted += part.Deleted + part.Redacted + part.Retained; part.Deferred > 0 || strings.Contains(fmt.Sprint(foretold.Waits), "cold.") {
				return // a dry run does not count the children of a row that waits
			}
		}
	}
	if tr.did("a count compared"); counted != report.Rows() {
		tr.violation("the export has %+v, and the dry run %+v", report.Tables, foretold.Tables)
	}
}
