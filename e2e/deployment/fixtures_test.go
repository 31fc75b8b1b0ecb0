package deployment_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

// fixtureDir and fixtureUser stand for the folder and the account that wrote the fixtures.
const fixtureDir, fixtureUser = "/srv/shop", "operator"

const (
	fixtureKey     = "fixture fixture fixture fixture fixture "
	subjectsPolicy = "subjects: {order: [{table: orders, by: id, erase: delete, children: [{table: items}]}]}"
)

func writeFixtures(t *testing.T, dir string) {
	require.NoError(t, os.RemoveAll(dir))
	for name, part := range map[string]func(*testing.T, string){
		"archive": writeArchive, "half-done run": writeHalfDoneRun, "lived in": writeLivedIn, "second thoughts": writeSecondThoughts,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			part(t, dir)
		})
	}
}

func writeArchive(t *testing.T, dir string) {
	p := ebbtest.New(t, shopSQL+backlogSQL, shopPolicy+backlogRules+storesPolicy+subjectsPolicy)
	addStores(t, p)
	p.Setenv(ebbtest.Caller, fixtureUser)
	p.Setenv("EBB_KEY", fixtureKey)
	p.Worker()
	p.Ebb(0, "run", "--rule", "orders", "--rule", "events", "--rule", "logs", "--rule", "readings")
	copyArchive(t, p, dir)
}

func writeHalfDoneRun(t *testing.T, dir string) {
	dir = filepath.Join(dir, "half-done")
	p := ebbtest.New(t, shopSQL, shopPolicy)
	p.Setenv(ebbtest.Caller, fixtureUser)
	p.Ebb(0, "hold", "add", "dispute", "--table", "orders", "--where", "id = 190")
	gates := []*ebbtest.Gate{p.Gate("DELETE", "orders", "OLD.id = 155"), p.Gate("DELETE", "events", "OLD.id = 155")}
	run := p.StartRun()
	for _, gate := range gates {
		gate.Await()
	}
	run.Kill()
	for _, gate := range gates {
		gate.Open()
	}
	p.Exec(`DROP SCHEMA gate_1, gate_2 CASCADE`)
	require.Positive(t, p.Int(`SELECT count(*) FROM ebb.segment WHERE state = 'written' AND tried > 0`), "no segment is half deleted")
	require.Positive(t, p.Int(`SELECT count(*) FROM ebb.stretch JOIN ebb.rule_run USING (run, rule) WHERE rule = 'events' AND NOT done AND deleted[1] > 0`),
		"no cursor is under way")

	// The leases must have run out by any clock that reads the dump.
	p.Exec(`UPDATE ebb.rule_run SET lease_until = '2020-01-01Z'`)
	copyArchive(t, p, dir)
	writeDump(t, p, dir)
}

func writeDump(t *testing.T, p *ebbtest.Project, dir string) {
	sql := []byte(strings.ReplaceAll(dump(t, p.DB, "--rows-per-insert=1000"), p.Dir, fixtureDir))
	requireAnonymous(t, p, sql)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "database.sql"), sql, 0o600))
}

// loadFixture opens the dump and the archive that lie in dir.
func loadFixture(t *testing.T, dir, policy string) *ebbtest.Project {
	p := ebbtest.New(t, "", policy)
	p.Setenv("EBB_KEY", fixtureKey)
	require.NoError(t, os.CopyFS(p.Path("archive"), os.DirFS(filepath.Join(dir, "archive"))))
	load(t, p.DB, strings.ReplaceAll(read(t, filepath.Join(dir, "database.sql")), fixtureDir, p.Dir))
	return p
}

func copyArchive(t *testing.T, p *ebbtest.Project, dir string) {
	archive := os.DirFS(p.Path("archive"))
	for _, name := range p.ArchiveFiles() {
		data, err := fs.ReadFile(archive, name)
		require.NoError(t, err)
		requireAnonymous(t, p, data)
	}
	require.NoError(t, os.CopyFS(filepath.Join(dir, "archive"), archive))
}

// requireAnonymous fails if data names this machine or one of its folders.
func requireAnonymous(t *testing.T, p *ebbtest.Project, data []byte) {
	host, err := os.Hostname()
	require.NoError(t, err)
	source, err := filepath.Abs("../..")
	require.NoError(t, err)
	for _, telltale := range []string{"@" + host, host + ":", filepath.Dir(p.Dir), source} {
		require.False(t, bytes.Contains(data, []byte(telltale)), "a fixture holds %q", telltale)
	}
}
