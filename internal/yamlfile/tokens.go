package yamlfile

import (
	"regexp"
	"strings"

	"github.com/goccy/go-yaml/token"
)

var lineStartingWithDash = regexp.MustCompile(`\n *-`)

// checkMeaning refuses what the parser would drop in silence, or read otherwise than it was meant.
func checkMeaning(tokens token.Tokens) error {
	var (
		started bool
		// ended is the marker that closed the first document.
		ended *token.Token
	)
	for _, current := range tokens {
		line := current.Position.Line
		switch current.Type {
		case token.CommentType:
			// No one starts a comment with "#>", but PostgreSQL has operators that look so.
			if strings.HasPrefix(current.Value, ">") && isUnquoted(current.Prev) &&
				!strings.HasSuffix(strings.TrimRight(current.Prev.Origin, " "), "\n") {
				return errorAt(line, `YAML reads " #>" as the start of a comment: put the whole value in quotes`)
			}
			continue
		case token.DocumentHeaderType, token.DocumentEndType:
			if started && ended == nil {
				ended = current
			}
			continue
		case token.TagType:
			return errorAt(line, `YAML reads "!" as the start of a tag, and tags are not supported: remove it or quote the value`)
		case token.MappingKeyType:
			return errorAt(line, `keys that start with "?" are not supported: write key: value`)
		case token.MappingValueType, token.SequenceEntryType:
			started = true
		case token.StringType:
			// From such a line on, the library takes comments for text.
			if isUnquoted(current) && lineStartingWithDash.MatchString(strings.TrimSpace(current.Origin)) {
				return errorAt(keyLine(current), `a line that starts with "-" continues this value: indent it less, or start the value with "|"`)
			}
		}
		if ended != nil {
			return secondDocument(ended)
		}
	}
	return nil
}

// isUnquoted reports whether the token is text that stands neither in quotes nor under "|" or ">".
func isUnquoted(text *token.Token) bool {
	if text == nil || text.Type != token.StringType {
		return false
	}
	before := text.PreviousType()
	if before == token.CommentType {
		before = text.Prev.PreviousType()
	}
	return before != token.LiteralType && before != token.FoldedType
}

// keyLine is the line of the sign before a value. The library's line for text of several lines is unreliable.
func keyLine(value *token.Token) int {
	if value.Prev == nil {
		return 1
	}
	return value.Prev.Position.Line
}

// checkLimits refuses, before the parser runs, what it would be slow on.
func checkLimits(tokens token.Tokens) error {
	var (
		brackets, dashes, values int
		open                     blockMappings
	)
	for _, current := range tokens {
		line := current.Position.Line
		switch current.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
			values++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.CollectEntryType:
			values++
		case token.MappingValueType:
			key := current.Prev
			if key != nil && len(key.Value) > maxKeyBytes {
				return errorAt(line, `the text before ":" is read as a key, and is over %d bytes long: shorten it or quote the value`, maxKeyBytes)
			}
			if key != nil && brackets == 0 {
				values++
				if open.addKey(key.Position.Column) > maxKeys {
					return tooManyKeys(line)
				}
			}
		case token.SequenceEntryType:
			if current.PreviousType() != token.SequenceEntryType || current.Prev.Position.Column >= current.Position.Column {
				dashes = 0
			}
			dashes++
			values++
			open.closeFrom(current.Position.Column + 1)
		}
		if max(brackets, dashes, len(open)) > maxDepth {
			return tooDeep(line)
		}
		if values > maxValues {
			return tooManyValues(line)
		}
	}
	return nil
}

// blockMappings counts the keys of the indented mappings that are open, outermost first.
type blockMappings []struct{ column, keys int }

func (m *blockMappings) closeFrom(column int) {
	for len(*m) > 0 && (*m)[len(*m)-1].column >= column {
		*m = (*m)[:len(*m)-1]
	}
}

// addKey returns how many keys the mapping at this column now has.
func (m *blockMappings) addKey(column int) int {
	m.closeFrom(column + 1)
	if len(*m) == 0 || (*m)[len(*m)-1].column < column {
		*m = append(*m, struct{ column, keys int }{column: column})
	}
	innermost := &(*m)[len(*m)-1]
	innermost.keys++
	return innermost.keys
}
