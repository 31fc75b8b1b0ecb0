package deployment_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// Each of these gives an answer whatever the ledger's version.
var alwaysAnswering = []string{
	"version", "init --stdout", "check", "check --offline", "plan", "plan --against ebb.yaml", "doctor", "schedule list",
	"migrate --print", "migrate --print --store messages", "receipts list", "receipts verify",
}

// Each of these may ask for an upgrade instead.
var needingTheLedger = []string{
	"status", "runs", "report --json", "hold list", "erasures",
	"archive list", "archive search --rule orders", "archive verify", "archive sql",
	"archive expire --dry-run --rule orders --keep 1d", "archive rewrite --dry-run",
	"restore --dry-run --rule orders --match id=1", "undo 1 --dry-run", "erase order 250 --dry-run",
}

// Each of these may ask for its store to be installed or upgraded.
var needingAStore = []string{
	"messages status", "messages list", "messages stats", "messages show waiting", "messages interface list", "messages finalize --older-than 1d",
	"calls status", "stage status",
}

func TestCommandsThatReadNeverMigrate(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T) *ebbtest.Project{
		"no ledger": withoutLedger, "v0.1": loadFirstRelease,
		"v0.2": func(t *testing.T) *ebbtest.Project { return loadLivedIn(t, "testdata/v0.2") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := open(t)
			p.Setenv("EBB_KEY", fixtureKey)
			before := dump(t, p.DB, "--schema-only")
			for _, line := range slices.Concat(alwaysAnswering, needingTheLedger, needingAStore) {
				command := p.Start(strings.Fields(line)...)
				status, said := command.Status(), command.Output()
				assert.NotContains(t, said.Stdout+said.Stderr, "SQLSTATE", line)
				assert.NotContains(t, said.Stdout, "could not be made", line)
				switch {
				case status == 0 || said.Stdout != "":
				case slices.Contains(alwaysAnswering, line):
					assert.Fail(t, line+" gave no answer", said.Stderr)
				default:
					assert.Regexp(t, `ebb migrate|check EBB_DATABASE_URL|the policy has no (stores.calls|staging pools)`, said.Stderr, line)
				}
			}
			require.Equal(t, before, dump(t, p.DB, "--schema-only"))
		})
	}
}

func TestAPolicyIsCheckedAgainstTheHoldsOfAReleasedLedger(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T) *ebbtest.Project{
		"v0.1": loadFirstRelease,
		"v0.2": func(t *testing.T) *ebbtest.Project { return loadLivedIn(t, "testdata/v0.2") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := open(t)
			planned := p.Plan()
			require.Empty(t, planned.ArchiveFault)
			require.Equal(t, p.Int(`SELECT count(*) FROM orders WHERE id <= 200`)-1, planned.Rules[0].Tables[0].Due, "order 190 is held")
			p.Ebb(0, "check")

			p.Exec(`UPDATE ebb.hold SET condition = 'gone = 190'`)
			require.Contains(t, p.Ebb(1, "doctor").Stdout, "hold dispute: it is broken")
			require.Contains(t, p.Ebb(1, "check").Stdout, "dispute")
		})
	}
}

// withoutLedger has an archive that another database wrote.
func withoutLedger(t *testing.T) *ebbtest.Project {
	p := ebbtest.New(t, shopSQL, shopPolicy+subjectsPolicy)
	require.NoError(t, os.CopyFS(p.Path("archive"), os.DirFS("testdata/v0.2/archive")))
	p.Exec("DELETE FROM items WHERE order_id <= 200; DELETE FROM orders WHERE id <= 200")
	return p
}

// loadFirstRelease has v0.1's ledger in mid-run, beside that release's stores.
func loadFirstRelease(t *testing.T) *ebbtest.Project {
	const stores = "../stores/testdata/v0.1"
	p := ebbtest.New(t, "", shopPolicy+"stores: {messages: {}, stage: {model: v0.1/stage.yaml}}\n"+subjectsPolicy)
	require.NoError(t, os.CopyFS(p.Path("archive"), os.DirFS(firstRelease+"/half-done/archive")))
	require.NoError(t, os.CopyFS(p.Path("v0.1"), os.DirFS(stores)))
	load(t, p.DB, strings.ReplaceAll(read(t, firstRelease+"/half-done/database.sql"), fixtureDir, p.Dir))
	out, err := exec.CommandContext(t.Context(), pgtest.Program(t, "psql"), "-Xq", "-vON_ERROR_STOP=1", "-f", stores+"/database.sql", p.URL).CombinedOutput()
	require.NoError(t, err, string(out))
	return p
}
