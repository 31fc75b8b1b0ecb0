package notify

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/policy"
)

func serveHook(t *testing.T, handler http.HandlerFunc) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	t.Setenv("CHAT", server.URL)
}

func TestEachServiceGetsItsOwnBody(t *testing.T) {
	bodies := make(chan string, 1)
	serveHook(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
	})
	post := func(format policy.Format, failure string) string {
		hooks := []policy.Webhook{{URLEnv: "CHAT", On: []policy.Event{policy.EventFailed}, Format: format}}
		require.NoError(t, Post(t.Context(), Compose(Facts{Database: "db", Notice: Notice{Failure: failure}}, hooks, ledger.Troubles{})[0]))
		return <-bodies
	}
	for format, want := range map[policy.Format]string{
		"":            `{"text": "ebb on db\nA run failed: &lt;a&gt; ~", "mrkdwn": false, "id": "", "events": ["failed"], "database": "db", "task_queue": ""}`,
		"slack":       `{"text": "ebb on db\nA run failed: &lt;a&gt; ~", "mrkdwn": false}`,
		"discord":     `{"content": "~~~\nebb on db\nA run failed: <a> '\n~~~", "allowed_mentions": {"parse": []}}`,
		"google_chat": `{"text": "~~~\nebb on db\nA run failed: ‹a> '\n~~~"}`,
		"teams": `{"type": "message", "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": null, "content": {
			"$schema": "http://adaptivecards.io/schemas/adaptive-card.json", "type": "AdaptiveCard", "version": "1.2", "body": [
			{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": "ebb on db"}]},
			{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": "A run failed: <a> ~"}]}]}}]}`,
	} {
		require.JSONEq(t, strings.ReplaceAll(want, "~", "`"), post(format, "<a> `"), format)
	}
	require.LessOrEqual(t, len(Body{Text: strings.Repeat("why ", 3000)}.in(policy.FormatDiscord).(object)["content"].(string)), 2000)
}

func TestAServiceIsKnownByItsURL(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]policy.Format{
		"hooks.slack.com/services/T/B/x":                    "slack",
		"hooks.slack.com/triggers/T/1/x":                    "json",
		"discord.com/api/webhooks/1/x":                      "discord",
		"discord.com/api/webhooks/1/x/slack":                "slack",
		"notdiscord.com/api/webhooks/1/x":                   "json",
		"chat.googleapis.com/v1/spaces/x/messages":          "google_chat",
		"prod-1.westus.logic.azure.com:443/workflows/x":     "teams",
		"x.environment.api.powerplatform.com/powerautomate": "teams",
		"x.webhook.office.com/webhookb2/x":                  "teams",
	} {
		parsed, err := url.Parse("https://" + address)
		require.NoError(t, err)
		require.Equal(t, want, formatOf(parsed), address)
	}
}

func TestARefusalSaysWhetherAndWhenToTryAgain(t *testing.T) {
	for _, answer := range []struct {
		code             int
		retryAfter, body string
		permanent        bool
		wait             time.Duration
	}{
		{code: 429, retryAfter: "1.5", wait: 1500 * time.Millisecond},
		{code: 503, retryAfter: "Fri, 31 Dec 2100 23:59:59 GMT", wait: 24 * time.Hour},
		{code: 403, retryAfter: "60", wait: time.Minute},
		{code: 500, retryAfter: "soon"},
		{code: 408},
		{code: 200, body: "Microsoft Teams endpoint returned HTTP error 429 with ContextId"},
		{code: 301, permanent: true},
		{code: 400, permanent: true},
		{code: 410, permanent: true},
	} {
		serveHook(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", answer.retryAfter)
			w.WriteHeader(answer.code)
			_, _ = io.WriteString(w, answer.body)
		})
		refusal, ok := errors.AsType[*Refusal](Post(t.Context(), Message{URLEnv: "CHAT", Format: policy.FormatTeams}))
		require.True(t, ok, answer)
		require.Equal(t, answer.permanent, refusal.Permanent(), answer)
		require.Equal(t, answer.wait, refusal.RetryAfter, answer)
	}
}
