package fleet

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ebb/ebb/internal/archive/secret"
)

// Command is a line for a POSIX shell. Before and After make it reach one database, and hold no secret.
type Command struct{ Before, Words, After string }

func (c Command) String() string { return c.Before + c.Words + c.After }

// MarshalText gives the whole line.
func (c Command) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// Command spells out ebb with some arguments, for this database.
func (d *Database) Command(args ...string) Command {
	var c Command
	flags := d.flags
	if d.urlVariable != "" {
		// The shell stops at a variable that is not set. An empty URL would mean some other database.
		c.Before = fmt.Sprintf(`EBB_DATABASE_URL="${%s:?}" `, d.urlVariable)
		if d.keyVariable != "" {
			c.Before += fmt.Sprintf(`%s="${%s:?}" `, secret.Variable, d.keyVariable)
		}
		for _, name := range slices.Sorted(maps.Keys(d.variables)) {
			c.Before += name + "=" + quote(d.variables[name]) + " "
		}
		flags = []string{"--policy", d.PolicyFile, "--task-queue", d.TaskQueue}
	}
	if slices.Contains(args, "--") {
		args, flags = slices.Concat(flags, args), nil // nothing after it would be read as a flag
	}
	c.Words = "ebb" + quoteAll(args)
	c.After = quoteAll(flags)
	return c
}

// commandOn is Command with a name as its last argument, which must not be taken for a flag.
func (d *Database) commandOn(name string, args ...string) Command {
	if strings.HasPrefix(name, "-") {
		args = append(args, "--")
	}
	return d.Command(append(args, name)...)
}

func quoteAll(words []string) (text string) {
	for _, word := range words {
		text += " " + quote(word)
	}
	return text
}

var plainWord = regexp.MustCompile(`^[\w./:@,+-][\w./:@,+=%-]*$`)

func quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	if utf8.ValidString(word) && !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	// A browser or a terminal would change or obey these bytes before the shell saw them.
	var quoted strings.Builder
	for _, b := range []byte(word) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' || b == '!' {
			fmt.Fprintf(&quoted, `\%03o`, b)
		} else {
			quoted.WriteByte(b)
		}
	}
	return "$'" + quoted.String() + "'"
}
