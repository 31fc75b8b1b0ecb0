package housekeeping_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

func readExample(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join("..", "..", "examples", name))
	require.NoError(t, err)
	return string(text)
}

func example(t *testing.T, name, action string) *scene {
	s := newScene(t, action, readExample(t, name+".sql"))
	s.WritePolicy(readExample(t, name+".yaml"))
	return s
}

func TestExampleScheduler(t *testing.T) {
	t.Parallel()
	s := example(t, "scheduler", archives)

	require.Equal(t, job.Kept{NoAge: 2}, s.requirePlanned().Rules[0].Kept)
	s.requireRemoved("batch", "id = 1")
	s.requireRemoved("job", "id IN (11, 12)")
	s.requireRemoved("step", "id IN (110, 120)")
	require.Equal(t, []string{"110", "110", "120", "120"}, s.Archived("public.step_output", "step_id"))
	require.Equal(t, []string{"210", "210", "220", "220", "310", "310", "320", "320"}, s.Sorted("SELECT step_id FROM step_output"))
}

func TestExampleJobQueue(t *testing.T) {
	t.Parallel()
	s := example(t, "job-queue", archives)

	s.requirePlanned()
	s.requireSplit("queued_job",
		`queue = 'mail' AND (state, arguments->>'days') IN (('succeeded', '2'), ('succeeded', '10'), ('succeeded', '40'), ('cancelled', '10'), ('cancelled', '40'))`,
		`queue = 'mail' AND state = 'failed' AND arguments->>'days' = '40'`)
}

func TestExampleMetrics(t *testing.T) {
	t.Parallel()
	s := example(t, "metrics", deletes)

	require.Equal(t, "sweep", s.requirePlanned().Rules[0].Technique)
	require.Equal(t, "6720 samples, up to 336 hours old", s.Text("SELECT format('%s samples, up to %s hours old', count(*), max(value)) FROM sample"))
}

func TestExampleWorkflowEngine(t *testing.T) {
	t.Parallel()
	s := example(t, "workflow-engine", archives)

	require.Equal(t, job.Kept{Unless: 1}, s.requirePlanned().Rules[0].Kept)
	s.requireRemoved("run", "id IN (1, 4)")
	s.requireRemoved("task", "run_id IN (1, 4)")
	s.requireRemoved("log_entry", "id / 100 IN (1, 4)")
}

func TestExampleOutbox(t *testing.T) {
	t.Parallel()
	first, second := example(t, "outbox", archives), example(t, "outbox", archives)
	second.Setenv("EBB_POLICY", first.Path("ebb.yaml"))
	second.Exec("UPDATE tenant SET keep_days = 365 WHERE id <> 1")
	require.Contains(t, first.Ebb(2, "plan").Stderr, "SHARD")

	first.Setenv("SHARD", "01")
	require.Equal(t, job.Kept{NoAge: 13}, first.requirePlanned().Rules[0].Kept)
	require.Equal(t, []string{"110", "140", "240", "305", "310", "340"}, first.Archived("shard-01/public.outbox", "id"))
	require.Equal(t, first.Archived("shard-01/public.outbox", "id"), first.Sorted("SELECT id FROM was.outbox EXCEPT SELECT id FROM outbox"))

	second.Setenv("SHARD", "01")
	require.Contains(t, second.run(1).Rules[0].Reason, "belongs to another database")
	second.requireUntouched("outbox")
	second.Setenv("SHARD", "02")
	second.run(0)
	require.Equal(t, []string{"110", "140"}, first.Archived("shard-02/public.outbox", "id"))
}

func TestExampleTotals(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, readExample(t, "totals.sql"), readExample(t, "totals.yaml"))
	const totals = "SELECT daily_views::text FROM daily_views ORDER BY 1"
	before := p.Texts(totals)

	p.Run(0)
	require.EqualValues(t, 30*24, p.Int("SELECT count(*) FROM page_view"))
	require.Equal(t, before, p.Texts(totals))
}

func TestExampleFiles(t *testing.T) {
	t.Parallel()
	p, folder := ebbtest.New(t, readExample(t, "files.sql"), readExample(t, "files.yaml")), t.TempDir()
	for _, file := range p.Texts("SELECT file::text FROM upload") {
		require.NoError(t, os.WriteFile(filepath.Join(folder, file), nil, 0o600))
	}

	p.Run(0)
	script := exec.CommandContext(t.Context(), "../../examples/files.sh", folder)
	script.Env = []string{"EBB_DATABASE_URL=" + p.URL, "PATH=" + filepath.Dir(pgtest.Program(t, "psql")) + ":" + os.Getenv("PATH")}
	output, err := script.CombinedOutput()
	require.NoError(t, err, "%s", output)
	left, err := fs.Glob(os.DirFS(folder), "*")
	require.NoError(t, err)
	require.Equal(t, []string{"00000000-0000-0000-0000-000000000002", "00000000-0000-0000-0000-000000000004"}, left)
	require.Equal(t, left[:1], p.Texts("SELECT file::text FROM removed_file"))
}

func TestExampleCompose(t *testing.T) {
	t.Parallel()
	// The container's volume becomes a folder beside the policy.
	p := ebbtest.New(t, readExample(t, "compose.sql"), strings.Replace(readExample(t, "compose.yaml"), "url: /archive", "url: archive", 1))
	require.NotContains(t, string(readFile(t, p.Path("ebb.yaml"))), "/archive")

	p.Run(0)
	for table, want := range map[string]string{"session": "501 to 1000", "page_view": "2501 to 5000", "orders": "1001 to 2000"} {
		require.Equal(t, want, p.Text("SELECT min(id) || ' to ' || max(id) FROM "+table))
	}
	require.Equal(t, []string{"3000|1000"}, p.Archived("public.order_item", "count(*), max(order_id)"))
}

func readFile(t *testing.T, name string) []byte {
	data, err := os.ReadFile(name)
	require.NoError(t, err)
	return data
}
