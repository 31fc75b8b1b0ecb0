package policy

import (
	"regexp"
	"slices"

	"github.com/ebb/ebb/internal/yamlfile"
)

// Event is something of which a webhook can be told.
type Event string

// The events.
const (
	EventFailed     Event = "failed"
	EventUnfinished Event = "unfinished"
	EventBehind     Event = "behind"
	EventCompleted  Event = "completed"
)

// Format is the shape of the body that a webhook takes.
type Format string

// The formats.
const (
	FormatJSON       Format = "json"
	FormatSlack      Format = "slack"
	FormatTeams      Format = "teams"
	FormatDiscord    Format = "discord"
	FormatGoogleChat Format = "google_chat"
)

const maxWebhooks = 10

var (
	notifyKeys     = []string{"url_env", "on", "format"}
	webhookFormats = []string{string(FormatSlack), string(FormatTeams), string(FormatDiscord), string(FormatGoogleChat), string(FormatJSON)}
	events         = []string{string(EventFailed), string(EventUnfinished), string(EventBehind), string(EventCompleted)}

	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// Webhook is one entry under notify.
type Webhook struct {
	// URLEnv names the variable that has the URL, which is a secret.
	URLEnv string
	On     []Event
	// Format is empty if the URL decides.
	Format Format
}

// Notifies reports whether any webhook wants to hear of an event.
func (p *Policy) Notifies(event Event) bool {
	return slices.ContainsFunc(p.Notify, func(hook Webhook) bool { return slices.Contains(hook.On, event) })
}

func readWebhooks(list *yamlfile.Node) (hooks []Webhook, err error) {
	if list == nil {
		return nil, nil
	}
	if !list.IsList() {
		return nil, list.Errorf("notify is a list: write notify: [{url_env: NAME}], and put the URL into that variable")
	}
	nodes, err := list.List()
	if err != nil {
		return nil, err
	}
	if len(nodes) > maxWebhooks {
		return nil, nodes[maxWebhooks].Errorf("notify has more than %d entries: shorten it", maxWebhooks)
	}
	for _, node := range nodes {
		hook, err := readWebhook(node)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(hooks, func(other Webhook) bool { return other.URLEnv == hook.URLEnv }) {
			return nil, node.Errorf("notify lists %s twice: give it one entry with all its events", hook.URLEnv)
		}
		hooks = append(hooks, hook)
	}
	return hooks, nil
}

// readWebhook never repeats what stands in place of a variable's name, since that is likely to be the URL.
func readWebhook(node *yamlfile.Node) (hook Webhook, err error) {
	name := node.Get("url_env")
	if name == nil {
		return hook, node.Errorf("this entry of notify has no url_env: write {url_env: NAME}, and put the URL into that variable")
	}
	if _, err := node.Fields(notifyKeys); err != nil {
		return hook, err
	}
	if hook.URLEnv, err = name.Text(); err != nil || !variableName.MatchString(hook.URLEnv) {
		return hook, name.Errorf("url_env is the name of an environment variable, such as SLACK_URL: put the URL into that variable")
	}
	if format := node.Get("format"); format != nil {
		word, err := format.Choice(webhookFormats)
		if err != nil {
			return hook, err
		}
		hook.Format = Format(word)
	}
	on := node.Get("on")
	if on == nil {
		hook.On = []Event{EventFailed, EventBehind}
		return hook, nil
	}
	chosen, err := words(on, func(item *yamlfile.Node) (string, error) { return item.Choice(events) })
	if err == nil && len(chosen) == 0 {
		err = on.Errorf("on lists no event: add one, or leave it out for failed and behind")
	}
	for _, word := range chosen {
		hook.On = append(hook.On, Event(word))
	}
	return hook, err
}
