package draft

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/internal/postgres"
)

type draftWriter struct {
	strings.Builder
	names map[string]bool
}

func (w *draftWriter) line(indent int, format string, args ...any) {
	fmt.Fprintf(w, "%*s%s\n", indent, "", fmt.Sprintf(format, args...))
}

// comment keeps a name with a line break from ending it.
func (w *draftWriter) comment(indent int, format string, args ...any) {
	w.line(indent, "# %s", strings.Map(func(r rune) rune {
		if strconv.IsPrint(r) {
			return r
		}
		return '?'
	}, fmt.Sprintf(format, args...)))
}

var (
	notInLabel = regexp.MustCompile(`[^a-z0-9]+`)
	plainName  = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)
	plainWords = regexp.MustCompile(`^[a-z_][a-z0-9_.-]*$`)
)

// scalar writes text so that YAML reads it back as it is.
func scalar(text string) string {
	switch {
	case plainWords.MatchString(text) && !slices.Contains([]string{"null", "true", "false"}, text):
		return text
	case !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strconv.Quote(text)
}

func columnName(name string) string {
	if !plainName.MatchString(name) {
		name = postgres.Ident(name)
	}
	return scalar(name)
}

func (w *draftWriter) label(table string) string {
	base := cmp.Or(strings.Trim(notInLabel.ReplaceAllString(strings.ToLower(table), "-"), "-"), "table")
	base = base[:min(len(base), 56)]
	label := base
	for n := 2; w.names[label]; n++ {
		label = fmt.Sprintf("%s-%d", base, n)
	}
	w.names[label] = true
	return label
}

func (w *draftWriter) rule(t *sizedTable) {
	w.comment(2, "%s: about %s in %s. %s", t.Display, human.Counted(t.rows, "row"), human.Size(t.bytes), t.evidence)
	w.line(2, "- name: %s", scalar(w.label(t.Name)))
	if t.tenancy != nil {
		w.line(4, "schemas: %s   # %d schemas have the same tables", t.tenancy.written, len(t.tenancy.schemas))
	}
	w.line(4, "table: %s", t.written())
	defer w.WriteString("\n")
	w.age(t)
	w.comment(4, "action: delete   # or archive")
	w.comment(4, "undo: 7d   # with delete: keep a copy in the archive for that long, so that ebb undo can put a run back")
	switch {
	case len(t.children) == 0:
	case t.cascadesWhole(0):
		w.comment(4, "These go with their parent: %s.", strings.Join(t.descendants(), ", "))
		w.line(4, "cascade: true")
	default:
		w.comment(4, "These go with their parent. One that you take out keeps the rows that it refers to.")
		w.children(4, t)
	}
	w.references(t)
	w.hints(t)
	defer w.redaction(t)
	if t.Members[0].Kind == catalog.KindPartitioned {
		w.comment(4, "It has %s.", human.Counted(int64(len(t.Leaves())), "partition"))
		if t.Members[0].RangeKey == t.ages[0].column.Name {
			w.comment(4, "partitions: drop   # a partition that is wholly due goes whole")
		}
	}
}

// forever gives each table one line.
func (w *draftWriter) forever(tables []*sizedTable) {
	if len(tables) == 0 {
		return
	}
	w.comment(2, "Nothing shows that the rows of these end: an old one may well be in use.")
	for _, t := range tables {
		schemas, remark := "", human.Size(t.bytes)
		if t.tenancy != nil {
			schemas = "schemas: " + t.tenancy.written + ", "
		}
		if t.kind != "" {
			remark += ", " + string(t.kind)
		} else if t.snowflake != "" {
			remark += "; its key looks like a snowflake, which can be an age"
		}
		w.line(2, "- {name: %s, %stable: %s, keep: forever}   # %s", scalar(w.label(t.Name)), schemas, t.written(), remark)
	}
	w.WriteString("\n")
}

func (w *draftWriter) age(t *sizedTable) {
	age := t.ages[0]
	for _, other := range t.ages[1:] {
		if other.mark != unknown {
			w.comment(4, "age: %s   # would also do: %s", columnName(other.column.Name), other.column.Type)
		}
	}
	if age.mark == unknown {
		w.comment(4, "Unsure: the name %s does not say that it is a row's age.", age.column.Name)
	}
	remark := "   # no index leads with it, so a run reads the whole table"
	if age.indexed {
		remark = ""
	}
	w.line(4, "age: %s%s", columnName(age.column.Name), remark)
	if age.unit != "" {
		w.line(4, "age_unit: %s   # judged by its values", age.unit)
	}
	if age.zoned {
		w.line(4, "time_zone: UTC   # a guess: name the zone in which the application writes it")
	}
	if age.mark == expiry {
		w.line(4, "keep: forever   # 0 if the column holds the expiry itself")
	} else {
		w.line(4, "keep: forever   # such as 30d, 6mo or 7y")
	}
}

func (w *draftWriter) children(indent int, t *sizedTable) {
	w.line(indent, "children:")
	for _, ref := range t.children {
		w.line(indent+2, "- table: %s   # about %s", ref.from.written(), human.Counted(ref.from.rows, "row"))
		if slices.ContainsFunc(t.Inbound, func(key catalog.ForeignKey) bool { return key.Name != ref.key.Name && ref.from.Contains(key.From) }) {
			pairs := make([]string, len(ref.key.FromColumns))
			for i, own := range ref.key.FromColumns {
				pairs[i] = columnName(own) + ": " + columnName(ref.key.ToColumns[i])
			}
			w.line(indent+4, "join: {%s}", strings.Join(pairs, ", "))
		}
		if len(ref.from.children) > 0 && indent < 4*maxDepth {
			w.children(indent+4, ref.from)
		}
	}
}
