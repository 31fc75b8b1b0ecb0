// Package yamlfile reads a YAML file that a person wrote into a small tree in which every value
// has its line. It is strict: what could be misread is refused.
package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// The limits lie far beyond any file written by hand, and keep a runaway one cheap to refuse.
const (
	maxBytes = 256 << 10
	maxDepth = 32
	// maxValues and maxText count an anchor's content again for each alias.
	maxValues = 50_000
	maxText   = 4 << 20
	// maxKeys bounds one mapping, on which the parser spends quadratic time.
	maxKeys = 1000
)

// Error is a mistake in the file. Line is 0 when it concerns the whole file.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Message)
}

func errorAt(line int, format string, args ...any) error {
	return &Error{Line: line, Message: fmt.Sprintf(format, args...)}
}

// Read returns a file's bytes, but no more than Parse needs to see that there are too many.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, maxBytes+1))
}

// Parse returns the file's one document, with aliases and merge keys resolved.
// Name is what errors call the whole document. Every error is an *Error.
func Parse(name string, data []byte) (*Node, error) {
	text, err := decode(data)
	if err != nil {
		return nil, err
	}
	body, err := parseDocument(text)
	if err != nil {
		return nil, err
	}
	tree := builder{anchors: map[string]ast.Node{}, targets: map[*ast.AliasNode]ast.Node{}}
	return tree.build(body, name, 1, 0)
}

func parseDocument(text string) (body ast.Node, err error) {
	defer func() {
		// A panic in the YAML library is still only a file that cannot be read.
		if recover() != nil {
			body, err = nil, errorAt(0, "not valid YAML: check its indentation, quotes and brackets")
		}
	}()
	tokens := lexer.Tokenize(text)
	if err := checkTokens(tokens); err != nil {
		return nil, err
	}
	// The builder finds duplicate keys, and can say where the first one is.
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, syntaxError(err)
	}
	for _, document := range file.Docs {
		if document.Body == nil || document.Body.Type() == ast.DirectiveType {
			continue
		}
		if body != nil {
			return nil, secondDocument(document.Body.GetToken())
		}
		body = document.Body
	}
	if body == nil {
		return nil, errorAt(1, "the file is empty")
	}
	return body, nil
}

// syntaxError leaves out the library's excerpt of the file, which could hold a password.
func syntaxError(err error) error {
	var syntax yaml.Error
	if !errors.As(err, &syntax) || syntax.GetToken() == nil {
		return errorAt(0, "not valid YAML: check its indentation, quotes and brackets")
	}
	return errorAt(syntax.GetToken().Position.Line,
		`not valid YAML (%s): check the indentation, and quote a value that holds ": " or starts with a quote`,
		syntax.GetMessage())
}

func secondDocument(at *token.Token) error {
	return errorAt(at.Position.Line, "a second YAML document starts here: keep all in one, without --- or ...")
}

// checkTokens refuses, before the parser runs, what it would be slow on or would drop in silence.
func checkTokens(tokens token.Tokens) error {
	var (
		brackets, dashes, values int
		started                  bool
		ended, previous          *token.Token
		open                     blockMappings
	)
	for _, current := range tokens {
		line := current.Position.Line
		switch current.Type {
		case token.CommentType:
			// No one starts a comment with "#>", but PostgreSQL has operators that look so.
			if previous != nil && previous.Type == token.StringType && strings.HasPrefix(current.Value, ">") &&
				!strings.HasSuffix(strings.TrimRight(previous.Origin, " "), "\n") {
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
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.MappingValueType:
			if brackets == 0 && previous != nil && open.addKey(previous.Position.Column) > maxKeys {
				return tooManyKeys(line)
			}
		case token.SequenceEntryType:
			open.closeFrom(current.Position.Column + 1)
		}
		if ended != nil {
			return secondDocument(ended)
		}
		started = started || current.Type == token.MappingValueType || current.Type == token.SequenceEntryType
		if previous != nil && previous.Position.Line != line {
			dashes = 0
		}
		if current.Type == token.SequenceEntryType {
			dashes++
		}
		if current.Indicator == token.NotIndicator {
			values++
		}
		if brackets+dashes > maxDepth {
			return tooDeep(line)
		}
		if values > maxValues {
			return tooManyValues(line)
		}
		previous = current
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

func tooDeep(line int) error {
	return errorAt(line, "nested more than %d levels deep: flatten it", maxDepth)
}

func tooManyKeys(line int) error {
	return errorAt(line, "a mapping has more than %d keys: shorten it", maxKeys)
}

func tooManyValues(line int) error {
	return errorAt(line, "more than %d values or %d MiB of text, with aliases expanded: split the file", maxValues, maxText>>20)
}
