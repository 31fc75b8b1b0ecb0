package policy

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// goodFragments maps SQL to what is left of it. An empty result stands for no change.
var goodFragments = map[string]string{
	"state in ('a', 'b')":             "",
	"tags[1] = any (array['x', 'y'])": "",
	`a = ');--' or "b)"";" = 'it''s'`: "",
	`a = '\' or b = E'\') /*'`:        "",
	`type'\' = a`:                     "",
	"a = $$ ) $x$ ' $$ || $x$$$;$x$":  "",
	"a$1 = b$$ and c = 1.5e3":         "",
	"a = '  \n'":                      "",
	"a -- it's )\n  and b -- end":     "a and b",
	"a -- x\rand b":                   "a and b",
	"a /* ( /* ' */ ; */ and b":       "a and b",
	"/*/ ) */ 1 -/**/- 2 //**/* 3":    "1 - - 2 / * 3",
}

func TestFragmentsLoseOnlyCommentsAndSpace(t *testing.T) {
	t.Parallel()
	for sql, want := range goodFragments {
		if want == "" {
			want = sql
		}
		fragment, err := ParseFragment(sql, line(4))
		require.NoError(t, err, sql)
		require.Equal(t, Fragment{SQL: want, At: line(4)}, fragment)
	}
}

func TestBadFragmentsAreRefused(t *testing.T) {
	t.Parallel()
	for want, fragments := range map[string][]string{
		"did not open": {
			"false) or (true", "a]", "(a]", "[a)", `'\') or ('' = '`, `E'\\') or (true`, `date'\') or (true --'`,
			"a$$) or (b$$", "a -- x\r) or (true", "/* /* */ */) or (true",
		},
		"never closed": {"(a", "a[1", "'a", "'a''", `"a`, `E'a\'`, `E'\`, "$$a", "$a$ b $A$", "a /* /* */", "/*/", "(a -- )"},
		"a statement":  {"true; delete from t", "(a;)"},
		"parameters":   {"id = $1"},
		"variables":    {"id = ${SHARD}", "$"},
		"a list":       {"a, b", "(a), (b)"},
		"empty":        {"", " \n", "-- a", "/* a */"},
		"NUL":          {"a = '\x00'", "a = '\xff'"},
		"two strings":  {"E'a'\n'\\' ') or (true --'", "'a' -- b\n'c'"},
		"runs into":    {`1e'\''`, `1.e'\''`, "0x1$$)$$"},
	} {
		for _, sql := range fragments {
			_, err := ParseFragment(sql, line(4))
			requireMistake(t, err, "ebb.yaml:4: not one SQL expression: ")
			require.ErrorContains(t, err, want, sql)
		}
	}
}

// The server is the judge of where quotes and comments end: what is accepted must mean
// what was typed, and must not undo a condition that stands before its parentheses.
func TestAcceptedFragmentsStayInsideTheirParentheses(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	quotes := [][2]string{{"'", "'"}, {"E'", "'"}, {"text'", "'"}, {"$$", "$$"}, {"$a$", "$a$"}, {"'' /*", "*/"}, {"'' --", "\n"}}
	filling := []string{"'", "''", `\`, `\'`, "$$", "$a$", "/*", "*/", "--", "\n", "\r", " ", `"`, "'\n'", ") or (true or ''=", ") or (true or ''="}
	random := rand.New(rand.NewPCG(3, 4))
	quoted := func() string {
		quote := quotes[random.IntN(len(quotes))]
		text := quote[0]
		for range random.IntN(4) {
			text += filling[random.IntN(len(filling))]
		}
		return text + quote[1]
	}
	evaluate := func(sql string) (result string, err error) {
		err = db.Pool.QueryRow(t.Context(), "select ("+sql+"\n)::text").Scan(&result)
		return result, err
	}
	valid := 0
	for range 3000 {
		left, right := quoted(), quoted()
		if fragment, err := ParseFragment(left+" || "+right, Position{}); err == nil {
			want, typedErr := evaluate(left + " || " + right)
			got, err := evaluate(fragment.SQL)
			require.Equal(t, typedErr == nil, err == nil, "%q became %q", left+" || "+right, fragment.SQL)
			require.Equal(t, want, got)
		}
		if fragment, err := ParseFragment("'' = "+left+" || "+right, Position{}); err == nil {
			if got, err := evaluate("false and (" + fragment.SQL + ")"); err == nil {
				require.Equal(t, "false", got, fragment.SQL)
				valid++
			}
		}
	}
	require.Greater(t, valid, 500)
}

func FuzzFragment(f *testing.F) {
	for sql := range goodFragments {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		fragment, err := ParseFragment(sql, Position{})
		if err != nil {
			require.IsType(t, &Error{}, err)
			return
		}
		require.NotEmpty(t, strings.Trim(fragment.SQL, sqlSpace))
		twice := "(" + fragment.SQL + ") and (" + fragment.SQL + ")"
		again, err := ParseFragment(twice, Position{})
		require.NoError(t, err)
		require.Equal(t, twice, again.SQL)
		_, err = ParseFragment(fragment.SQL+") or ("+fragment.SQL, Position{})
		require.Error(t, err)
	})
}
