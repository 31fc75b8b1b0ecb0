// Package yamlfile reads a YAML file that a person wrote into a small tree in which every value
// has its line. It is strict: what could be misread is refused.
package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The limits lie far beyond any file written by hand, and keep a runaway one cheap to refuse.
const (
	maxBytes = 256 << 10
	maxDepth = 32
	// maxValues and maxText count an anchor's content again for each alias.
	maxValues = 20_000
	maxText   = 4 << 20
	maxKeys   = 1000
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
	source, err := newSource(data)
	if err != nil {
		return nil, err
	}
	documents, err := parseDocuments(source.text)
	switch {
	case err != nil:
		return nil, source.syntaxError(err)
	case len(documents) == 0:
		return nil, errorAt(1, "the file is empty")
	case len(documents) > 1:
		return nil, errorAt(documents[1].Line, "a second YAML document starts here: put everything into one")
	}
	root, err := (&builder{source: source}).build(documents[0].Content[0], name, 1, 0)
	if err == nil {
		root.File = source.text
	}
	return root, err
}

// maskedQuestionMark stands for "?" while the library parses. It follows YAML 1.1, in which
// {url: s3://bucket?region=x} is an error. Unicode reserves this code for such internal use.
const maskedQuestionMark = "\ufdd0"

func unmask(text string) string { return strings.ReplaceAll(text, maskedQuestionMark, "?") }

// parseDocuments leaves out empty documents.
func parseDocuments(text string) (documents []*yaml.Node, err error) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "%YAML 1.2"), "?", maskedQuestionMark)
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, err
		case document.Content[0].Tag != "!!null":
			documents = append(documents, &document)
		}
	}
}

var libraryPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// syntaxError names the first line with which the text fails in this way. The library names only the block around it.
func (s *source) syntaxError(failure error) error {
	line := sort.Search(len(s.offsets), func(lines int) bool {
		_, err := parseDocuments(s.text[:s.offsets[lines][0]])
		return err != nil && err.Error() == failure.Error()
	})
	return errorAt(line, "not valid YAML (%s): check the indentation, and quote a value that holds YAML's signs",
		libraryPrefix.ReplaceAllString(failure.Error(), ""))
}
