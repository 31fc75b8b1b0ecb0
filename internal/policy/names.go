package policy

import (
	"fmt"
	"slices"
	"strings"
)

// Name is a name as some SQL spells it, with its qualifiers. Only PostgreSQL can say what it stands for.
type Name struct {
	// Parts are folded or unquoted. The last is "*" for all columns.
	Parts []string
	Use   NameUse
	// Alias is what a query calls a table, if not by its own name.
	Alias string
	// Depth counts the parentheses around the name. Start and End are its place in the text.
	Depth, Start, End int
	InQuery, InWhere  bool
	// InString marks a name inside a string, which a function may run as SQL.
	InString bool
}

// NameUse is what a name's place in the SQL says of it.
type NameUse int

// The uses.
const (
	UseValue NameUse = iota
	UseTable
	UseCall
	UseKeyword
)

// Last is the name without its qualifiers.
func (n Name) Last() string { return n.Parts[len(n.Parts)-1] }

// Qualifier is the part before the last, or "".
func (n Name) Qualifier() string {
	if len(n.Parts) < 2 {
		return ""
	}
	return n.Parts[len(n.Parts)-2]
}

// NamesIn lists the names in an expression, outside its strings.
func NamesIn(sql string) []Name {
	return slices.DeleteFunc(NamesInProgram(sql), func(name Name) bool { return name.InString })
}

// SignsIn is the operators and other signs in some SQL, outside its strings. Words and constants are left as spaces.
func SignsIn(sql string) string {
	var signs strings.Builder
	for s := (nameScanner{text: sql, lexer: fragmentLexer{rest: sql}}); s.next(); {
		if len(s.token) == 1 && !continuesName(s.token[0]) {
			signs.WriteString(s.token)
		} else {
			signs.WriteByte(' ')
		}
	}
	return signs.String()
}

// Shape is the same for expressions that differ only in their constants.
func Shape(sql string) string {
	var shape strings.Builder
	shape.WriteString(SignsIn(sql))
	for _, name := range NamesIn(sql) {
		fmt.Fprintf(&shape, "%d%q%q ", name.Use, name.Parts, name.Alias)
	}
	return shape.String()
}

// NamesInProgram lists the names in a function's text, those in its strings included.
func NamesInProgram(text string) []Name {
	s := nameScanner{text: text, lexer: fragmentLexer{rest: text}, levels: []level{{}}}
	for s.next() {
		s.take()
	}
	return s.names
}

// clauseWords each begin a clause, and otherKeywords are the rest of those that can be no column or function.
var (
	clauseWords   = strings.Fields("select from where group having order limit offset fetch for window union intersect except returning into")
	otherKeywords = strings.Fields("all and any array as asc case cast collate cross desc distinct else end false full in inner is join lateral " +
		"like ilike natural not null on only or outer some table tablesample then true using when with")
	// statementWords begin a statement that can have a FROM clause.
	statementWords = []string{"select", "table", "perform", "update", "delete"}
)

// level is the state within one pair of parentheses.
type level struct {
	isQuery, inQuery, inWhere bool
	clause                    string
}

type nameScanner struct {
	text   string
	lexer  fragmentLexer
	levels []level
	names  []Name
	// token lies at start, and previous is the one before it, folded.
	token, previous string
	start           int
	// wantsTable and wantsAlias say what the next name will be.
	wantsTable, wantsAlias bool
}

// next reads a token. What the lexer would refuse in an expression passes as one sign.
func (s *nameScanner) next() bool {
	if s.lexer.skipSpace() != nil || s.lexer.rest == "" {
		return false
	}
	length, err := s.lexer.token()
	if err != nil {
		length = 1
	}
	s.previous, s.start = fold(s.token), len(s.text)-len(s.lexer.rest)
	s.token, s.lexer.rest = s.lexer.rest[:length], s.lexer.rest[length:]
	return true
}

func (s *nameScanner) peek() string {
	ahead := *s
	ahead.lexer = fragmentLexer{rest: s.lexer.rest}
	if !ahead.next() {
		return ""
	}
	return ahead.token
}

func (s *nameScanner) take() {
	here := &s.levels[len(s.levels)-1]
	wantsTable, wantsAlias := s.wantsTable, s.wantsAlias
	s.wantsTable, s.wantsAlias = false, false
	switch token := s.token; {
	case token == "(" || token == "[":
		inner := level{inQuery: here.inQuery, inWhere: here.inWhere}
		if wantsTable { // a join in parentheses
			inner.clause, s.wantsTable = "from", true
		}
		s.levels = append(s.levels, inner)
	case token == ")" || token == "]":
		s.levels = s.levels[:max(1, len(s.levels)-1)]
	case token == ";":
		*here = level{}
	case token == ",":
		s.wantsTable = here.clause == "from"
	case token == "*" && slices.Contains([]string{"select", ",", "distinct"}, s.previous):
		s.add(UseValue, "*")
	case len(token) > 1 && (token[len(token)-1] == '\'' || token[0] == '$'):
		s.takeString()
	case isIdentifier(token):
		s.takeWord(here, wantsTable, wantsAlias)
	}
}

func isIdentifier(token string) bool {
	return token != "" && (startsName(token[0]) || token[0] == '"' && len(token) > 1)
}

var escapedSpace = strings.NewReplacer(`\n`, " ", `\r`, " ", `\t`, " ", `\f`, " ", `\'`, "'")

func (s *nameScanner) takeString() {
	quote := s.token[:strings.IndexAny(s.token[1:], "'$")+2]
	body := strings.TrimSuffix(s.token[len(quote):], quote)
	if s.token[0] != '$' {
		body = strings.ReplaceAll(s.token[strings.IndexByte(s.token, '\'')+1:len(s.token)-1], "''", "'")
	}
	if s.token[0] == 'e' || s.token[0] == 'E' {
		body = escapedSpace.Replace(body)
	}
	for _, name := range NamesInProgram(body) {
		name.InString = true
		s.names = append(s.names, name)
	}
}

func (s *nameScanner) takeWord(here *level, wantsTable, wantsAlias bool) {
	word := fold(s.token)
	if slices.Contains(statementWords, word) {
		here.isQuery, here.inQuery = true, true
	}
	if slices.Contains(clauseWords, word) || slices.Contains(otherKeywords, word) {
		s.add(UseKeyword, word)
		s.takeKeyword(here, word, wantsTable)
		s.wantsAlias = wantsAlias && word == "as"
		return
	}
	part, _, _ := cutName(s.token)
	if wantsAlias && !slices.Contains([]string{"left", "right", "set", "loop"}, word) {
		table := len(s.names) - 1
		for s.names[table].Use != UseTable {
			table--
		}
		s.names[table].Alias = part
		return
	}
	name := s.add(UseValue, part)
	for s.peek() == "." && s.next() && (isIdentifier(s.peek()) || s.peek() == "*") && s.next() {
		if part, _, _ = cutName(s.token); s.token == "*" {
			part = "*"
		}
		name.Parts, name.End = append(name.Parts, part), s.start+len(s.token)
	}
	switch {
	case s.peek() == "(":
		name.Use = UseCall
	case wantsTable:
		name.Use, s.wantsAlias = UseTable, true
	}
}

func (s *nameScanner) takeKeyword(here *level, word string, wantsTable bool) {
	// FROM also stands in IS DISTINCT FROM, and in calls such as extract(year FROM at).
	if word == "from" && (!here.isQuery || s.previous == "distinct") {
		return
	}
	if slices.Contains(clauseWords, word) {
		here.clause = word
		here.inWhere = word == "where" || len(s.levels) > 1 && s.levels[len(s.levels)-2].inWhere
	}
	s.wantsTable = word == "from" || word == "join" || word == "table" || wantsTable && (word == "only" || word == "lateral")
}

func (s *nameScanner) add(use NameUse, part string) *Name {
	here := s.levels[len(s.levels)-1]
	s.names = append(s.names, Name{
		Parts: []string{part}, Use: use, Depth: len(s.levels) - 1, Start: s.start, End: s.start + len(s.token), InQuery: here.inQuery, InWhere: here.inWhere,
	})
	return &s.names[len(s.names)-1]
}
