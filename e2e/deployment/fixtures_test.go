package deployment_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/temporalproto"
	workflowinfo "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/workflows"
)

// fixtureDir and fixtureUser stand for the folder and the account that wrote the fixtures.
const fixtureDir, fixtureUser = "/srv/shop", "operator"

const (
	fixtureKey     = "fixture fixture fixture fixture fixture "
	subjectsPolicy = "subjects: {order: [{table: orders, by: id, erase: delete, children: [{table: items}]}]}"
)

func writeFixtures(t *testing.T, dir string) {
	require.NoError(t, os.RemoveAll(dir))
	for name, part := range map[string]func(*testing.T, string){"histories and archive": writeWholeRuns, "half-done run": writeHalfDoneRun, "lived in": writeLivedIn} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			part(t, dir)
		})
	}
}

func writeWholeRuns(t *testing.T, dir string) {
	p := ebbtest.New(t, shopSQL+backlogSQL, shopPolicy+backlogRules+storesPolicy+subjectsPolicy+"\nnotify: [{url_env: HOOK, on: [completed]}]")
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(hook.Close)
	p.Setenv("HOOK", hook.URL)
	addStores(t, p)
	p.Setenv(ebbtest.Caller, fixtureUser)
	p.Setenv("EBB_KEY", fixtureKey)
	p.Worker()
	p.Ebb(0, "run", "--rule", "orders", "--rule", "events", "--rule", "logs", "--rule", "readings")
	copyArchive(t, p, dir)
	p.Ebb(0, "restore", "--rule", "orders", "--match", "id=1")
	p.Ebb(0, "erase", "order", "2")
	p.Ebb(0, "calls", "rotate")
	useStores(t, p)
	writeHistories(t, p, filepath.Join(dir, "histories"))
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

// typeRecorder notes the names under which workflows are registered.
type typeRecorder struct {
	worker.WorkflowRegistry
	names []string
}

func (r *typeRecorder) RegisterWorkflowWithOptions(_ any, options workflow.RegisterOptions) {
	r.names = append(r.names, options.Name)
}

// writeHistories keeps the longest history of each type of workflow.
func writeHistories(t *testing.T, p *ebbtest.Project, dir string) {
	require.NoError(t, os.MkdirAll(dir, 0o750))
	temporal := pgtest.TemporalClient(t, "")
	var registered typeRecorder
	workflows.Register(&registered)
	for _, name := range registered.names {
		var longest *common.WorkflowExecution
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			listed, err := temporal.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{
				Query: fmt.Sprintf("TaskQueue = '%s' AND WorkflowType = '%s' AND ExecutionStatus = 'Completed'", p.Queue, name),
			})
			require.NoError(c, err)
			require.NotEmpty(c, listed.Executions, "have writeWholeRuns start a %s", name)
			longest = slices.MaxFunc(listed.Executions, func(a, b *workflowinfo.WorkflowExecutionInfo) int { return int(a.HistoryLength - b.HistoryLength) }).Execution
		}, 30*time.Second, 100*time.Millisecond)

		var whole history.History
		events := temporal.GetWorkflowHistory(t.Context(), longest.WorkflowId, longest.RunId, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
		for events.HasNext() {
			event, err := events.Next()
			require.NoError(t, err)
			whole.Events = append(whole.Events, event)
		}
		anonymize(t, p, &whole)
		data, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(&whole)
		require.NoError(t, err)
		requireAnonymous(t, p, data)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name+".json"), append(data, '\n'), 0o600))
	}
}

func anonymize(t *testing.T, p *ebbtest.Project, whole *history.History) {
	require.NoError(t, protorange.Range(whole.ProtoReflect(), func(path protopath.Values) error {
		message, ok := path.Index(-1).Value.Interface().(protoreflect.Message)
		if !ok {
			return nil
		}
		for _, name := range []protoreflect.Name{"identity", "stack_trace"} {
			if field := message.Descriptor().Fields().ByName(name); field != nil {
				message.Clear(field)
			}
		}
		switch known := message.Interface().(type) {
		case *taskqueue.TaskQueue:
			if known.Kind == enums.TASK_QUEUE_KIND_STICKY {
				known.Name = "sticky"
			}
		case *common.Payload:
			known.Data = bytes.ReplaceAll(known.Data, []byte(p.Dir), []byte(fixtureDir))
			requireAnonymous(t, p, known.Data) // JSON will hide it in base64
		}
		return nil
	}))
}
