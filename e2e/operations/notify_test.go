package operations_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/ops/notify"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/job"
)

const webhookSecret = "s3cr3t-path"

// webhook takes messages, unless it is down.
type webhook struct {
	t        *testing.T
	mu       sync.Mutex
	down     bool
	refused  int
	messages []notify.Body
}

func newWebhook(t *testing.T, p *ebbtest.Project, variable string) *webhook {
	hook := &webhook{t: t}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hook.mu.Lock()
		defer hook.mu.Unlock()
		var body notify.Body
		if hook.down || json.NewDecoder(r.Body).Decode(&body) != nil {
			hook.refused++
			http.Error(w, r.URL.Path, http.StatusServiceUnavailable)
			return
		}
		hook.messages = append(hook.messages, body)
	}))
	t.Cleanup(server.Close)
	p.Setenv(variable, server.URL+"/"+webhookSecret)
	return hook
}

func (h *webhook) setDown(down bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.down = down
}

func (h *webhook) counts() (taken, refused int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.messages), h.refused
}

// next waits for a message, and requires that it has these events.
func (h *webhook) next(events ...policy.Event) notify.Body {
	h.t.Helper()
	eventually(h.t, fmt.Sprint("the webhook hears ", events), func() bool {
		taken, _ := h.counts()
		return taken > 0
	})
	h.mu.Lock()
	defer h.mu.Unlock()
	message := h.messages[0]
	h.messages = slices.Delete(h.messages, 0, 1)
	require.Equal(h.t, events, message.Events, message.Text)
	return message
}

func TestWebhooksHearOfTroubleAndOfItsEnd(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(200)+`
		CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'row % is Alice''s', OLD.id USING ERRCODE = '42501'; END $$;
		CREATE TRIGGER refuse BEFORE DELETE ON events FOR EACH ROW EXECUTE FUNCTION refuse()`,
		eventsRule+"notify: [{url_env: CHAT}, {url_env: PING, on: [completed, unfinished]}]")
	chat, ping := newWebhook(t, p, "CHAT"), newWebhook(t, p, "PING")
	p.Ebb(0, "notify", "test")
	chat.next("test")
	ping.next("test")

	worker := p.Worker("--listen", "off", "--log-level", "debug")
	require.Contains(t, chat.next(policy.EventBehind).Text, "Rule events is behind: it has never run")

	// The run ends while the webhook is down, and its message outlives the worker.
	chat.setDown(true)
	// This report comes from the workflow's history.
	reported := p.Ebb(1, "run").Stdout
	require.Contains(t, reported, "refuse() line 1 at RAISE")
	require.NotContains(t, reported, "Alice")
	eventually(t, "a post has been refused", func() bool {
		_, refused := chat.counts()
		return refused > 1
	})
	tried := p.Ebb(1, "notify", "test")
	require.Contains(t, tried.Stdout, "the webhook in CHAT answered 503")
	ping.next("test")
	worker.Kill()
	chat.setDown(false)
	second := p.Worker("--listen", "off")
	failed := chat.next(policy.EventFailed)
	require.Contains(t, failed.Text, "Rule events failed: ")
	require.Equal(t, job.StatusFailed, failed.Report.Rules[0].Status)
	require.NotContains(t, fmt.Sprint(failed.Text, *failed.Report), "Alice")

	p.Exec(`DROP TRIGGER refuse ON events`)
	locker := p.Begin()
	_, err := locker.Exec(t.Context(), `LOCK events IN SHARE MODE`)
	require.NoError(t, err)
	run := p.Start("run")
	p.WaitFor(`SELECT EXISTS (SELECT FROM ebb.rule_run WHERE status = 'running')`)
	p.Ebb(0, "cancel")
	run.Wait(3)
	require.NoError(t, locker.Rollback(t.Context()))
	require.Contains(t, ping.next(policy.EventUnfinished).Text, "Rule events is unfinished: ")

	p.Ebb(0, "run")
	require.Contains(t, chat.next(notify.Recovered).Text, "Rule events has recovered.")
	require.Contains(t, ping.next(notify.Recovered, policy.EventCompleted).Text, "Rows removed: 200.")
	p.Ebb(0, "run")
	ping.next(policy.EventCompleted)

	// The worker remembers the webhooks of the last file that it could read.
	p.WritePolicy("rules: 7")
	startFromTemporal(t, pgtest.TemporalClient(t, ""), p)
	require.Contains(t, chat.next(policy.EventFailed).Text, "A run failed: ebb.yaml:1: ", "and a second good run was no news")

	history := p.Histories()
	require.Contains(t, history, "post to the webhook in CHAT")
	require.NotContains(t, fmt.Sprint(history, worker.Output(), second.Output(), tried), webhookSecret)
}

func TestARunFromCronTellsItsWebhookBeforeItExits(t *testing.T) {
	t.Parallel()
	const hooks = "notify: [{url_env: CHAT, on: [failed, completed]}]"
	p := ebbtest.New(t, events(5), "rules: [{name: events, table: '\"<!channel>\"', age: at, keep: 30d, action: delete}]\n"+hooks)
	chat := newWebhook(t, p, "CHAT")
	p.Ebb(0, "migrate")
	p.StartRun().Wait(2)
	require.Contains(t, chat.next(policy.EventFailed).Text, "&lt;!channel&gt;")

	p.WritePolicy(eventsRule + hooks)
	p.Run(0)
	chat.next(notify.Recovered, policy.EventCompleted)

	p.Setenv("CHAT", "")
	require.Contains(t, p.StartRun().Wait(0).Stderr, "a notification is not delivered yet")
}

func TestAnErasureThatCannotGoOnFailsTheCheckAndReachesADefaultWebhook(t *testing.T) {
	t.Parallel()
	const refuse = `CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'Alice stays'; END $$;
		CREATE TRIGGER refuse BEFORE DELETE ON people FOR EACH ROW EXECUTE FUNCTION refuse();`
	for name, c := range map[string]struct {
		rule, breaks, mends, says string
		exit                      int
	}{
		"a rule's":    {"age: at, keep: 1d, action: erase, subject: person", refuse, "DROP TRIGGER refuse ON people", "erasure 1 failed", 3},
		"a request's": {"keep: forever", refuse + "SELECT ebb.request_erasure('person', '1')", "DROP TRIGGER refuse ON people", "erasure 1 failed", 3},
		"blocked":     {"keep: forever", "SELECT ebb.request_erasure('nobody', '1')", "SELECT ebb.cancel_erasure(token) FROM ebb.request", "cannot go on", 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := ebbtest.New(t, `CREATE TABLE people (id int PRIMARY KEY, at timestamptz); INSERT INTO people VALUES (1, '2020-01-01Z')`,
				"notify: [{url_env: CHAT}]\nsubjects: {person: [{table: people, by: id, erase: delete}]}\nrules: [{name: people, table: people, "+c.rule+"}]")
			p.Setenv("EBB_KEY", "0123456789abcdef0123456789abcdef")
			chat := newWebhook(t, p, "CHAT")
			p.Ebb(0, "migrate")
			p.Exec(c.breaks)
			p.Run(c.exit)
			told := chat.next(policy.EventBehind).Text
			require.Regexp(t, "Erasures are behind: .*"+c.says, told)
			require.NotContains(t, told, "Alice")
			require.Contains(t, p.Ebb(1, "status", "--check").Stdout, c.says)

			p.Exec(c.mends)
			p.Run(0)
			require.Contains(t, chat.next(notify.Recovered).Text, "Erasures are no longer behind")
			p.Ebb(0, "status", "--check")
		})
	}
}
