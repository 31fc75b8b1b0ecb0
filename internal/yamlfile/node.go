package yamlfile

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ebb/ebb/internal/suggest"
)

// kind is a value's shape, in the words that errors use.
type kind string

const (
	kindNone    kind = ""
	kindText    kind = "a single value"
	kindList    kind = "a list"
	kindMapping kind = "a mapping of keys to values"
)

// Node is one value. Scalars stay text as written: the reader decides what `false` or `010` means.
type Node struct {
	// Name is the value's key or, where it has none, a few words that describe it.
	Name string
	// Line is where the key or the list entry starts.
	Line int
	// Folded says that YAML joined the text's lines with spaces.
	Folded bool
	// DoubleQuoted and KeyDoubleQuoted say that YAML took double quotes off the text or the key.
	DoubleQuoted, KeyDoubleQuoted bool
	// Null says that the value is null in so many words, and not merely left out.
	Null bool
	// File is the whole file as UTF-8 with plain line ends. Only the root has it.
	File string

	kind  kind
	text  string
	items []*Node
}

// Errorf returns an *Error at the node's line.
func (n *Node) Errorf(format string, args ...any) error {
	return errorAt(n.Line, format, args...)
}

// IsMapping reports whether the node has keys.
func (n *Node) IsMapping() bool { return n.kind == kindMapping }

// IsList reports whether the node is a list.
func (n *Node) IsList() bool { return n.kind == kindList }

func (n *Node) expect(want kind) error {
	switch {
	case n.kind == kindNone, n.kind == kindText && strings.TrimSpace(n.text) == "":
		return n.Errorf("%s is empty: give it a value", n.Name)
	case n.kind != want:
		return n.Errorf("%s must be %s, not %s", n.Name, want, n.kind)
	}
	return nil
}

// Text returns a scalar that is not blank, without the space around it.
func (n *Node) Text() (string, error) {
	return strings.TrimSpace(n.text), n.expect(kindText)
}

// Choice returns the one of the lower-case words that the node spells, in any case.
func (n *Node) Choice(words []string) (string, error) {
	text, err := n.Text()
	if err != nil {
		return "", err
	}
	if word := strings.ToLower(text); slices.Contains(words, word) {
		return word, nil
	}
	return "", n.Errorf("%s cannot be %q%s", n.Name, text, remedy(text, words))
}

// Int returns a decimal whole number within the bounds. Underscores may group its digits.
func (n *Node) Int(least, most int64) (int64, error) {
	text, err := n.Text()
	if err != nil {
		return 0, err
	}
	number, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
	if err != nil || number < least || number > most {
		return 0, n.Errorf("%s must be a whole number from %d to %d, not %q", n.Name, least, most, text)
	}
	return number, nil
}

// List returns a list's entries.
func (n *Node) List() ([]*Node, error) {
	return n.items, n.expect(kindList)
}

// Entries returns the values of a mapping whose keys the user chooses, in the file's order.
func (n *Node) Entries() ([]*Node, error) {
	if err := n.expect(kindMapping); err != nil {
		return nil, err
	}
	if len(n.items) == 0 {
		return nil, n.Errorf("%s is empty: give it a value", n.Name)
	}
	return n.items, nil
}

// Fields returns the values of a mapping that may have the known keys and no others.
func (n *Node) Fields(known []string) ([]*Node, error) {
	if err := n.expect(kindMapping); err != nil {
		return nil, err
	}
	for _, field := range n.items {
		switch {
		case slices.Contains(known, field.Name):
		case field.kind == kindNone && strings.ContainsAny(field.Name, " ()'"):
			return nil, field.Errorf("%q is read as a key, since a comma ends a value between { and }: quote the value", field.Name)
		default:
			return nil, field.Errorf("unknown key %q in %s%s", field.Name, n.Name, remedy(field.Name, known))
		}
	}
	return n.items, nil
}

// Get returns a key's value, or nil if the node has no such key.
func (n *Node) Get(key string) *Node {
	if n.kind == kindMapping {
		for _, field := range n.items {
			if field.Name == key {
				return field
			}
		}
	}
	return nil
}

func remedy(word string, known []string) string {
	if hint := suggest.Hint(word, known); hint != "" {
		return hint
	}
	if len(known) == 1 {
		return ": use " + known[0]
	}
	return ": use one of " + strings.Join(known, ", ")
}
