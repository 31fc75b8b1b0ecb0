package notify

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/job"
)

// These keep a message within what chat services and Temporal accept.
const (
	maxLines      = 20
	maxLineLength = 600
	maxRules      = 50
)

// Message is one post to one webhook.
type Message struct {
	URLEnv string `json:"url_env"`
	// Format is empty if the URL decides.
	Format policy.Format `json:"format,omitempty"`
	Body   Body          `json:"body"`
}

// Body is what a webhook receives in the format json. The other formats have only its text.
type Body struct {
	Text string `json:"text"`
	// Markup is always false, so that Slack shows a name with * or _ as it is.
	Markup bool `json:"mrkdwn"`
	// ID lets a receiver drop a message that reaches it twice.
	ID        string         `json:"id"`
	Events    []policy.Event `json:"events"`
	Database  string         `json:"database"`
	TaskQueue string         `json:"task_queue"`
	Report    *job.Report    `json:"report,omitempty"`
}

// Patience is how long the message is worth trying. A success that arrives late would make a monitor think that runs still succeed.
func (m Message) Patience() time.Duration {
	if slices.Equal(m.Body.Events, []policy.Event{policy.EventCompleted}) {
		return time.Hour
	}
	return 3 * 24 * time.Hour
}

// Trial is the message of ebb notify test.
func Trial(f Facts, hook policy.Webhook) Message {
	var events []string
	for _, event := range hook.On {
		events = append(events, string(event))
	}
	return Message{URLEnv: hook.URLEnv, Format: hook.Format, Body: f.body([]item{{event: "test", text: "This is a test. The webhook listens for: " + strings.Join(events, ", ") + "."}})}
}

func (f Facts) body(items []item) Body {
	body := Body{ID: f.ID, Database: f.Database, TaskQueue: f.TaskQueue}
	var lines []string
	told := map[string]bool{}
	for _, i := range items {
		if !slices.Contains(body.Events, i.event) {
			body.Events = append(body.Events, i.event)
		}
		if !told[i.rule] { // a rule that failed is behind for that very reason
			told[i.rule], lines = true, append(lines, i.text)
		}
	}
	if len(lines) > maxLines {
		lines = append(lines[:maxLines], fmt.Sprintf("And %d more: see ebb status.", len(lines)-maxLines))
	}
	lines = slices.Insert(lines, 0, f.heading())
	for i := range lines {
		lines[i] = slackEscapes.Replace(oneLine(lines[i]))
	}
	body.Text = strings.Join(lines, "\n")
	if f.Report != nil {
		body.Report = Excerpt(*f.Report)
	}
	return body
}

func (f Facts) heading() string {
	heading := "ebb on " + f.Database
	if f.Report != nil {
		heading += fmt.Sprintf(": run %d %s", f.Report.Run, f.Report.Status)
	}
	if f.StartedBy != "" {
		heading += " (started by " + f.StartedBy + ")"
	}
	return heading
}

// slackEscapes keeps a name from becoming a link or a mention.
var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func oneLine(text string) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > maxLineLength {
		runes = append(runes[:maxLineLength], '…')
	}
	return string(runes)
}

// Excerpt copies a report without row data. Of too many rules it keeps the failed ones first, and then the unfinished.
func Excerpt(report job.Report) *job.Report {
	report.Rules, report.Notes = slices.Clone(report.Rules), cleanNotes(report.Notes)
	if len(report.Rules) > maxRules {
		rank := map[job.Status]int{job.StatusFailed: -1, job.StatusCompleted: 1}
		slices.SortStableFunc(report.Rules, func(a, b job.RuleReport) int { return rank[a.Status] - rank[b.Status] })
		report.RulesLeftOut += len(report.Rules) - maxRules
		report.Rules = report.Rules[:maxRules]
	}
	report.Templates = report.Templates[:min(len(report.Templates), maxRules)]
	for i := range report.Rules {
		rule := &report.Rules[i]
		rule.Reason, rule.Notes = oneLine(rule.Reason), cleanNotes(rule.Notes)
	}
	return &report
}

func cleanNotes(notes []string) (clean []string) {
	for _, note := range notes[:min(len(notes), maxLines)] {
		clean = append(clean, oneLine(note))
	}
	return clean
}
