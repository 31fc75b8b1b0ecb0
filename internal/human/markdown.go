package human

import (
	"regexp"
	"strings"
)

// markup matches what could open emphasis, code, a link, an entity, a tag, a formula or a table's next cell.
var markup = regexp.MustCompile("[\\\\`*\\[\\]<>|~&$#]|\\b_|_\\b")

// Markdown writes text on one line, so that Markdown shows it as it is, also in a table.
func Markdown(text string) string {
	text = markup.ReplaceAllString(strings.Join(strings.Fields(text), " "), `\$0`)
	// A backslash would not keep GitHub from seeing a mention.
	return strings.ReplaceAll(text, "@", "@\u200b")
}

// MarkdownHeader starts a table. A heading that starts with ">" has its column aligned right.
func MarkdownHeader(headings ...string) string {
	names, rulers := "|", "|"
	for _, heading := range headings {
		name, right := strings.CutPrefix(heading, ">")
		names += " " + name + " |"
		if right {
			rulers += "--:|"
		} else {
			rulers += "---|"
		}
	}
	return names + "\n" + rulers + "\n"
}

// MarkdownRow is one line of a table, with each cell as text.
func MarkdownRow(cells ...string) string {
	row := "|"
	for _, cell := range cells {
		row += " " + Markdown(cell) + " |"
	}
	return row + "\n"
}
