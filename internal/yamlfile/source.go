package yamlfile

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	lineEnd = regexp.MustCompile(`(\t[ \t]*)?(\r\n?|\n|\z)`)
	// falseSpace finds what a web page leaves in pasted text, where YAML needs a real space.
	falseSpace    = regexp.MustCompile(`^[ -]*(?:\w+:)?([^\P{Zs} ])`)
	quotedOneLine = regexp.MustCompile(`^("(\\.|[^"\\\n])*"|'(''|[^'\n])*'[^'])`)
)

// source is the file's text. The checks on SQL need it, because the parser does not say how a value was written.
type source struct {
	text string
	// offsets has the place in text of each column of each line.
	offsets [][]int
}

func newSource(data []byte) (*source, error) {
	if len(data) > maxBytes {
		return nil, errorAt(0, "the file is larger than %d KiB: split it", maxBytes>>10)
	}
	decoded, _, err := transform.Bytes(textunicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, errorAt(0, "%s: save the file as UTF-8", err)
	}
	s, start := &source{text: lineEnd.ReplaceAllString(string(decoded), "\n")}, 0
	for line := range strings.Lines(s.text) {
		if err := checkLine(line, len(s.offsets)+1); err != nil {
			return nil, err
		}
		var columns []int
		for offset := range line {
			columns = append(columns, start+offset)
		}
		s.offsets, start = append(s.offsets, columns), start+len(line)
	}
	return s, nil
}

func checkLine(line string, number int) error {
	for _, letter := range line {
		switch {
		case letter == utf8.RuneError || letter == 0:
			return errorAt(number, "the text is not UTF-8, or UTF-16 with a byte-order mark: save the file as UTF-8")
		case letter == '\t' && !strings.HasPrefix(strings.TrimLeft(line, " "), "#"):
			return errorAt(number, "this line has a tab: use spaces")
		case letter != '\t' && letter != '\n' && unicode.In(letter, unicode.Cc, unicode.Zl, unicode.Zp):
			return errorAt(number, "control character %U: remove it", letter)
		}
	}
	if match := falseSpace.FindStringSubmatch(line); match != nil {
		return errorAt(number, "this line has %U, which only looks like a space: use plain spaces", []rune(match[1])[0])
	}
	return nil
}

// from returns the text from the node's start, after its anchor, to the end of the file.
func (s *source) from(node *yaml.Node) string {
	if node.Line > len(s.offsets) || node.Column > len(s.offsets[node.Line-1]) {
		return ""
	}
	text := s.text[s.offsets[node.Line-1][node.Column-1]:]
	return strings.TrimLeft(strings.TrimPrefix(text, "&"+node.Anchor), " \n")
}

// layout reports whether YAML joined several lines into the scalar, and whether a comment that starts with "#>" ends it.
func (s *source) layout(scalar *yaml.Node) (folded, cutAtOperator bool) {
	text := s.from(scalar)
	switch scalar.Style {
	case yaml.LiteralStyle:
		return false, false
	case yaml.SingleQuotedStyle, yaml.DoubleQuotedStyle:
		return !quotedOneLine.MatchString(text), false
	case yaml.FoldedStyle:
		_, text, _ = strings.Cut(text, "\n")
	}
	after := text
	for word := range strings.FieldsSeq(unmask(scalar.Value)) {
		_, after, _ = strings.Cut(after, word)
	}
	written := strings.TrimSpace(text[:len(text)-len(after)])
	return strings.Contains(written, "\n"), strings.HasPrefix(strings.TrimLeft(after, " "), "#>")
}
