package campaign

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// checkFilesAreWhole reports whether DuckDB will find the end of each data file.
func (tr *trial) checkFilesAreWhole() bool {
	var short []string
	for _, name := range tr.ArchiveFiles() {
		if strings.HasSuffix(name, ".parquet") && !bytes.HasSuffix(tr.readFile(name), []byte("PAR1")) {
			short = append(short, name)
		}
	}
	if len(short) > 0 {
		tr.violation("archived files are cut short", short)
	}
	return len(short) == 0
}

func (tr *trial) readFile(name string) []byte {
	data, err := os.ReadFile(tr.Path("archive", name))
	require.NoError(tr.t, err)
	return data
}

func (tr *trial) checkArchived(f family, table string) {
	removed := func(condition string) []string {
		return tr.Sorted(`SELECT concat_ws('|', id, coalesce(parent, 0), (extract(epoch FROM made) * 1000000)::bigint, note) ` + f.removed(table) + " AND " + condition)
	}
	// A row that is past its period stays for as long as a newer one in its segment, and a hold defers an erasure.
	must, may := removed("NOT forgotten"), removed("(NOT forgotten OR unit IN "+tr.spared(f)+")")
	archived := tr.Archived("public."+table, "id, coalesce(parent, 0), epoch_us(made), note")
	if f.expires {
		tr.work.Add("rows expired", len(without(must, archived)))
		must = removed("made > now() - interval '1 year'")
	}
	tr.work.Add("rows archived", len(archived))
	if lost := without(must, archived); len(lost) > 0 {
		tr.violation(table+": removed rows are not in the archive", lost)
	}
	if extra := tr.withoutDoubtful(without(archived, may)); len(extra) > 0 {
		tr.violation(table+": the archive has copies that were erased or match no removal", extra)
	}
}

// withoutDoubtful takes out, once for each failover, the rows of the units that had changed by its take-over.
func (tr *trial) withoutDoubtful(copies []string) (rest []string) {
	failovers, seen := map[string]int{}, map[string]int{}
	for _, unit := range tr.Texts(`SELECT unit FROM trial.doubtful WHERE unit NOT IN (TABLE trial.forgotten) OR unit IN (SELECT coalesce(parent, id) FROM trial.held)`) {
		failovers[unit]++
	}
	for _, row := range copies {
		fields := strings.Split(row, "|")
		id, parent := fields[0], fields[1]
		if seen[id]++; seen[id] > failovers[id]+failovers[parent] {
			rest = append(rest, row)
		} else {
			tr.work.Add("copies of changed rows that a take-over kept", 1)
		}
	}
	return rest
}

func (tr *trial) checkExpired(f family) {
	var left []string
	for _, name := range tr.ArchiveFiles() {
		if !strings.HasPrefix(name, "_manifests/"+f.root+"/") {
			continue
		}
		var manifest struct {
			Newest time.Time
			Tables []struct{ Path string }
		}
		require.NoError(tr.t, json.Unmarshal(tr.readFile(name), &manifest))
		if manifest.Newest.Before(time.Now().AddDate(-1, 0, 0)) && !tr.isHeld(f.root, manifest.Tables[0].Path) {
			left = append(left, name)
		}
	}
	if len(left) > 0 {
		tr.violation("segments that are past their period are left", append(left, tr.ask("archive", "expire", "--rule", f.root, "--dry-run").Stdout))
	}
}

// isHeld reports whether a hold covers a row of a data file, as it does if the row went just before the hold came.
func (tr *trial) isHeld(table, file string) bool {
	conditions := tr.Texts(`SELECT condition FROM ebb.hold WHERE table_name = $1 AND restore IS NULL AND released_at IS NULL UNION ALL SELECT 'false'`, table)
	return len(pgtest.DuckDB(tr.t, fmt.Sprintf(`SELECT id FROM '%s' WHERE %s`, tr.Path("archive", file), strings.Join(conditions, " OR ")))) > 0
}

// without takes each of some out of all, once.
func without(all, some []string) (rest []string) {
	counts := map[string]int{}
	for _, row := range some {
		counts[row]++
	}
	for _, row := range all {
		counts[row]--
		if counts[row] < 0 {
			rest = append(rest, row)
		}
	}
	return rest
}

// checkUndone wants one copy for each row that an approved slip took, and nothing left in the target of a move that was undone.
func (tr *trial) checkUndone() {
	copies, taken := len(tr.Archived("public.statements", "id")), tr.Int(removedSQL+` WHERE rule = 'statements'`)
	if int64(copies) != taken {
		tr.violation("statements: the archive is not exact", []string{fmt.Sprintf("it has %d copies of %d removals", copies, taken)})
	}
	if tr.Text(`SELECT to_regclass('cold.parcels')`) != "" {
		tr.none("parcels: an undo has left rows in the target", `SELECT id FROM cold.parcels`)
	}
}
