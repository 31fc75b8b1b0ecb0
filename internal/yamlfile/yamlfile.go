// Package yamlfile reads a YAML file that a person wrote into a small tree in which every value
// has its line. It is strict: what could be misread is refused.
package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"os"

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
	maxValues = 20_000
	maxText   = 4 << 20
	// maxKeys bounds one mapping, on which the parser spends quadratic time.
	maxKeys = 1000
	// maxKeyBytes bounds a key, which the parser copies for every value below it.
	maxKeyBytes = 128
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
	if err := checkMeaning(tokens); err != nil {
		return nil, err
	}
	if err := checkLimits(tokens); err != nil {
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
		`not valid YAML (%s): check the indentation, and quote a value that holds YAML's signs`,
		syntax.GetMessage())
}

func secondDocument(at *token.Token) error {
	return errorAt(at.Position.Line, "a second YAML document starts here: put everything into one")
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
