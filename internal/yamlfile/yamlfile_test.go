package yamlfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// outline spells a tree on one line.
func outline(node *Node) string {
	if node.kind == kindText || node.kind == kindNone {
		return strings.TrimSpace(node.text)
	}
	var parts []string
	for _, item := range node.items {
		if node.IsMapping() {
			parts = append(parts, item.Name+"="+outline(item))
		} else {
			parts = append(parts, outline(item))
		}
	}
	return "(" + strings.Join(parts, " ") + ")"
}

func TestParse(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"a: [False, 010, 0x1F, 1.50, .inf, 'null', null]":                 "(a=(False 010 0x1F 1.50 .inf null ))",
		"%YAML 1.2\n---\na: 1\n---\n":                                     "(a=1)",
		"a: {url: s3://b/p?x=1&y=2, sql: a::int ?| b}\n\t\nc: d":          "(a=(url=s3://b/p?x=1&y=2 sql=a::int ?| b) c=d)",
		"a: b\n#> quoted\n#\ttab\nc: d":                                   "(a=b c=d)",
		"a: | # why\n  b  \n  - c #> d\n":                                 "(a=b  \n- c #> d)",
		"a: &a {x: 1}\nb: &b {x: 2, y: 2, z: 2}\nc: {<<: [*a, *b], z: 3}": "(a=(x=1) b=(x=2 y=2 z=2) c=(z=3 x=1 y=2))",
		"a: &x 1\nb: &y [*x]\nc: &x 2\nd: *y\ne: *x":                      "(a=1 b=(1) c=2 d=(1) e=2)",
		"a: &y [&x 1]\nb: &x 2\nc: *y\nd: *x":                             "(a=(1) b=2 c=(1) d=2)",
	} {
		root, err := Parse("the file", []byte(text))
		if assert.NoError(t, err, text) {
			assert.Equal(t, want, outline(root))
		}
	}
}

func TestFoldedMeansThatLinesWereJoined(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]bool{
		"x -- y": false, "\n  x -- y": false, "&x x -- x": false, `'it''s -- y'`: false, `"\"x\" -- y"`: false,
		">\n  x -- y": false, "|\n  x -- y\n  z": false,
		"x -- y\n  x": true, "&x x\n  x": true, "'x''\n  y'": true, "\"x\\\"\n  y\"": true, "\"x\\\n  y\"": true,
		"> # x y\n  x\n  y": true,
	} {
		root, err := Parse("the file", []byte("é: "+value+"\nb: 'c'"))
		require.NoError(t, err, value)
		require.Equal(t, want, root.Get("é").Folded, value)
	}
}

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ text, want string }{
		{"# nothing\n", "line 1: the file is empty"},
		{"a: 1\nb: caf\xe9", "line 2: the text is not UTF-8"},
		{"\xff\xfea\x00\x00\xd8a\x00", "line 1: the text is not UTF-8"},
		{"\xff\xfea\x00:", "line 1: the text is not UTF-8"},
		{"a: 1\nb: \x01", "line 2: control character U+0001"},
		{"a\x00:\x00 \x001\x00", "UTF-16 with a byte-order mark"},
		{"a: not\tb", "line 1: this line has a tab"},
		{"a:\n\u00a0\u00a0b: 1", "line 2: this line has U+00A0"},
		{"a:\n- b:\u00a01", "line 2: this line has U+00A0"},
		{"a:\n  b: 1\n c: 2", "line 3: not valid YAML"},
		{"a: 1\n---\n---\nb: 1", "line 3: a second YAML document"},
		{"a: 1\n...\nb: 1", "line 3: not valid YAML"},
		{"a: 1\n'a': 2", `line 2: key "a" is given twice`},
		{"a: !!binary aGk=", "line 1: YAML reads \"!\""},
		{"a: ! b", "line 1: YAML reads \"!\""},
		{"é: &x ! b", "line 1: YAML reads \"!\""},
		{"a: &a a\n  and é #> b", `line 1: YAML reads " #>"`},
		{"a: {b: c #>> d\n }", `line 1: YAML reads " #>"`},
		{"a: b ? c #> d", `line 1: YAML reads " #>"`},
		{"[a]: b", "line 1: a key must be plain text"},
		{"a: 1\nb: *c", "line 2: not valid YAML (unknown anchor 'c'"},
		{"a: &a [*a]", "nested more than 32 levels"},
		{"a: &a 1\nb: {<<: *a}", "line 2: << merges mappings only"},

		{strings.Repeat("#", maxBytes+1), "larger than 256 KiB"},
		{strings.Repeat("[", 1000) + strings.Repeat("]", 1000), "nested more than 32 levels"},
		{strings.Repeat("- ", 1000), "nested more than 32 levels"},
		{"a0: &a0 x\n" + numbered("a%[2]d: &a%[2]d [*a%[1]d]\n", 40), "nested more than 32 levels"},
		{numbered("a%d: %d\n", maxKeys+1), "line 1: a mapping has more than 1000 keys"},
		{"{" + numbered("a%d: %d,", maxKeys+1) + "}", "a mapping has more than 1000 keys"},
		{strings.Repeat("-\n", maxValues+1), "more than 20000 values"},
		{"a0: &a0 x\n" + numbered("a%[2]d: &a%[2]d [*a%[1]d, *a%[1]d, *a%[1]d, *a%[1]d]\n", 25), "more than 20000 values"},
		{"a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a, ", 100) + "]", "4 MiB of text"},
	} {
		_, err := Parse("the file", []byte(test.text))
		assert.IsType(t, &Error{}, err, test.want)
		assert.ErrorContains(t, err, test.want)
	}
}

func TestKeyLimitIsPerMapping(t *testing.T) {
	t.Parallel()
	root, err := Parse("the file", []byte("list:\n"+numbered("- a: %d\n  b: %d\n", 2*maxKeys)))
	require.NoError(t, err)
	items, err := root.Get("list").List()
	require.NoError(t, err)
	require.Len(t, items, 2*maxKeys)
}
