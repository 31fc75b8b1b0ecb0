package notify

import (
	"html"
	"net/url"
	"strings"

	"github.com/ebb/ebb/internal/policy"
)

// Discord takes 2,000 characters. The other bound keeps a card under Teams's 28 KB even if JSON escapes every byte.
const (
	discordBytes = 1900
	chatBytes    = 4000
)

// formatOf knows a chat service by its URL.
func formatOf(address *url.URL) policy.Format {
	under := func(domain string) bool {
		return strings.HasSuffix("."+strings.ToLower(address.Hostname()), "."+domain)
	}
	discord := under("discord.com") || under("discordapp.com")
	switch {
	case (under("slack.com") || under("slack-gov.com")) && strings.HasPrefix(address.Path, "/services/"),
		discord && strings.HasSuffix(address.Path, "/slack"):
		return policy.FormatSlack
	case discord:
		return policy.FormatDiscord
	case under("chat.googleapis.com"):
		return policy.FormatGoogleChat
	case under("webhook.office.com"), under("logic.azure.com"), under("api.powerplatform.com"):
		return policy.FormatTeams
	}
	return policy.FormatJSON
}

type object = map[string]any

// in returns the body as a service wants it. In none can a name become a mention or markup.
func (b Body) in(format policy.Format) any {
	plain := html.UnescapeString(b.Text)
	switch format {
	case policy.FormatSlack:
		return object{"text": b.Text, "mrkdwn": false}
	case policy.FormatDiscord:
		return object{"content": codeBlock(shorten(plain, discordBytes)), "allowed_mentions": object{"parse": []string{}}}
	case policy.FormatGoogleChat:
		// Chat refuses a field that it does not know, and has no escape for a mention such as <users/all>.
		return object{"text": codeBlock(shorten(strings.ReplaceAll(plain, "<", "‹"), chatBytes))}
	case policy.FormatTeams:
		return adaptiveCard(shorten(plain, chatBytes))
	}
	return b
}

// adaptiveCard uses text runs, because Teams reads a TextBlock as Markdown.
func adaptiveCard(text string) object {
	var lines []object
	for line := range strings.SplitSeq(text, "\n") {
		lines = append(lines, object{"type": "RichTextBlock", "inlines": []object{{"type": "TextRun", "text": line}}})
	}
	return object{"type": "message", "attachments": []object{{
		"contentType": "application/vnd.microsoft.card.adaptive",
		"contentUrl":  nil,
		"content":     object{"$schema": "http://adaptivecards.io/schemas/adaptive-card.json", "type": "AdaptiveCard", "version": "1.2", "body": lines},
	}}}
}

func codeBlock(text string) string { return "```\n" + strings.ReplaceAll(text, "`", "'") + "\n```" }

func shorten(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	return strings.ToValidUTF8(text[:bytes], "") + "…\nThere is more: see ebb status."
}
