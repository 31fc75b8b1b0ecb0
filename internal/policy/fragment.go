package policy

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// ParseFragment checks that sql cannot reach beyond a pair of parentheses put around it. It drops
// comments and shrinks the space between words. Whether the SQL is valid is for PostgreSQL to say.
//
// It must see quotes and comments exactly where PostgreSQL does with standard_conforming_strings on,
// so it refuses the few spellings on which versions differ or that depend on line breaks.
func ParseFragment(sql string, at Position) (Fragment, error) {
	fragment, _, err := parseFragment(sql, at)
	return fragment, err
}

// sightings is what the lexer saw on its way.
type sightings struct {
	lineComment bool
	// curlyQuote is set by one outside SQL's own quotes, where PostgreSQL reads it as part of a name.
	curlyQuote bool
	// name is set by any name that could be a column's. Without one, the value is the same for every row.
	name bool
}

func parseFragment(sql string, at Position) (Fragment, sightings, error) {
	lexer := fragmentLexer{rest: sql}
	if err := lexer.run(); err != nil {
		return Fragment{}, sightings{}, at.Errorf("not one SQL expression: %v", err)
	}
	return Fragment{SQL: lexer.out.String(), At: at}, lexer.saw, nil
}

// sqlSpace is what PostgreSQL skips between words.
const sqlSpace = " \t\n\r\f\v"

type fragmentLexer struct {
	rest string
	out  strings.Builder
	// open holds the parentheses and brackets that are yet to be closed.
	open        []byte
	afterString bool
	saw         sightings
}

func (l *fragmentLexer) run() error {
	if strings.ContainsRune(l.rest, 0) || !utf8.ValidString(l.rest) {
		return errors.New("it holds a NUL or a byte that is not UTF-8")
	}
	for {
		before := len(l.rest)
		if err := l.skipSpace(); err != nil {
			return err
		}
		if l.rest == "" {
			break
		}
		if len(l.rest) < before && l.out.Len() > 0 {
			l.out.WriteByte(' ')
		}
		length, err := l.token()
		if err != nil {
			return err
		}
		l.out.WriteString(l.rest[:length])
		l.afterString = l.rest[length-1] == '\''
		l.rest = l.rest[length:]
	}
	if len(l.open) > 0 {
		return fmt.Errorf(`"%c" is never closed`, l.open[len(l.open)-1])
	}
	if l.out.Len() == 0 {
		return errors.New("it is empty")
	}
	return nil
}

// skipSpace passes over white space and comments.
func (l *fragmentLexer) skipSpace() error {
	for {
		l.rest = strings.TrimLeft(l.rest, sqlSpace)
		switch {
		case strings.HasPrefix(l.rest, "--"):
			l.saw.lineComment = true
			l.rest = l.rest[span(l.rest, func(c byte) bool { return c != '\n' && c != '\r' }):]
		case strings.HasPrefix(l.rest, "/*"):
			length, err := blockCommentLength(l.rest)
			if err != nil {
				return err
			}
			l.rest = l.rest[length:]
		default:
			return nil
		}
	}
}

// token returns the length of the word, constant or sign that comes next.
func (l *fragmentLexer) token() (int, error) {
	switch first := l.rest[0]; {
	case first == '\'' && l.afterString:
		// Across a line break PostgreSQL joins the two, and reads the second by the first one's rules.
		return 0, errors.New("two strings follow each other: join them with ||")
	case first == '\'', first == '"':
		l.saw.name = l.saw.name || first == '"'
		return quotedLength(l.rest, 0, false)
	case strings.HasPrefix(l.rest, "e'"), strings.HasPrefix(l.rest, "E'"):
		return quotedLength(l.rest, 1, true)
	case first == '$':
		return dollarQuotedLength(l.rest)
	case startsName(first):
		length := span(l.rest, continuesName)
		l.noteWord(fold(l.rest[:length]))
		return length, nil
	case isDigit(first):
		return numberLength(l.rest)
	default:
		return 1, l.sign(first)
	}
}

func (l *fragmentLexer) noteWord(word string) {
	if strings.ContainsAny(word, curlyQuotes) {
		l.saw.curlyQuote = true
	}
	isType := strings.HasSuffix(l.out.String(), "::")
	if !isType && word != "true" && word != "false" && word != "null" {
		l.saw.name = true
	}
}

func (l *fragmentLexer) sign(sign byte) error {
	switch sign {
	case '(', '[':
		l.open = append(l.open, sign)
	case ')', ']':
		last := len(l.open) - 1
		if last < 0 || (l.open[last] == '(') != (sign == ')') {
			return fmt.Errorf(`"%c" closes what the expression did not open`, sign)
		}
		l.open = l.open[:last]
	case ',':
		if len(l.open) == 0 {
			return errors.New(`"," outside parentheses makes it a list`)
		}
	case ';':
		return errors.New(`";" ends a statement: remove it`)
	}
	return nil
}

func blockCommentLength(sql string) (int, error) {
	depth := 0
	for i := 0; i+1 < len(sql); i++ {
		switch sql[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			depth--
			i++
			if depth == 0 {
				return i + 1, nil
			}
		}
	}
	return 0, errors.New(`the comment "/*" is never closed`)
}

// quotedLength measures sql up to the quote that closes the one at start.
func quotedLength(sql string, start int, backslashEscapes bool) (int, error) {
	quote := sql[start]
	for i := start + 1; i < len(sql); i++ {
		switch {
		case sql[i] == '\\' && backslashEscapes:
			i++
		case sql[i] != quote:
		case i+1 < len(sql) && sql[i+1] == quote:
			i++
		default:
			return i + 1, nil
		}
	}
	return 0, fmt.Errorf("the quote %c is never closed", quote)
}

func dollarQuotedLength(sql string) (int, error) {
	if len(sql) > 1 && isDigit(sql[1]) {
		return 0, errors.New("parameters such as $1 have no value here: write the value itself")
	}
	end := 1 + span(sql[1:], func(c byte) bool { return startsName(c) || isDigit(c) })
	if end == len(sql) || sql[end] != '$' {
		return 0, errors.New(`"$" starts no dollar quote, and variables are not filled in here`)
	}
	tag := sql[:end+1]
	body := strings.Index(sql[len(tag):], tag)
	if body < 0 {
		return 0, fmt.Errorf("the quote %s is never closed", tag)
	}
	return body + 2*len(tag), nil
}

// numberLength takes in trailing letters too. Versions of PostgreSQL split them from the number in
// different places, which would matter if a quote came next, as in 1e'x' or 0x1$$.
func numberLength(sql string) (int, error) {
	length := span(sql, func(c byte) bool { return startsName(c) || isDigit(c) || c == '.' })
	if length < len(sql) && (sql[length] == '\'' || sql[length] == '$') {
		return 0, fmt.Errorf("%s runs into a quote: put a space after the number", sql[:length])
	}
	return length, nil
}

// span counts the leading bytes of text that belong.
func span(text string, belongs func(byte) bool) int {
	length := 0
	for length < len(text) && belongs(text[length]) {
		length++
	}
	return length
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func startsName(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '_' || c >= utf8.RuneSelf
}

func continuesName(c byte) bool { return startsName(c) || isDigit(c) || c == '$' }
