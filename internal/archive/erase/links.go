package erase

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/policy"
	"github.com/ebb/ebb/internal/postgres"
)

// link leads from a parent's rows to those that hang on them. Its lookup finds them by the keys of erased parents.
type link struct {
	policy.Child
	lookup
	parent        *catalog.Table
	parentColumns []string
	children      []*link
	// of is the place that it lies under.
	of *place
	// parentStays marks a child of a row that is redacted or retained. live has the keys of such rows in the live table.
	parentStays bool
	live        lookup
	// unlinks is set where the rows stay, and these columns of theirs become NULL.
	unlinks []string
	// disputed finds the rows by keys that someone else's parent has had too.
	disputed lookup
	// needed finds the parents that stay, because archived rows could not be restored without them.
	needed lookup
	// isShared means that live children wait, because other people's live parents have them too.
	isShared bool
	// reverses is set on a reference that is no foreign key, but a link turned round: several parents can share its children.
	reverses *link
}

func newLink(of *place, child policy.Child, table, parent *catalog.Table, own, parents []string) *link {
	l := &link{Child: child, parent: parent, parentColumns: parents, of: of}
	l.lookup = byColumns(table, own, "")
	l.types = byColumns(parent, parents, "").types
	return l
}

// number gives the link's lookups their settings.
func (l *link) number(kind string, n int) *link {
	l.setting = fmt.Sprint("ebb.", kind, "_", n)
	l.live, l.disputed, l.needed = *l.renamed("live"), *l.renamed("disputed"), byColumns(l.parent, l.parentColumns, l.setting+"_needed")
	return l
}

// keyName stands for the parent's columns in a keyring.
func (l *link) keyName() string {
	name := l.parent.Display + " " + strings.Join(l.parentColumns, " ")
	if l.parentStays {
		return keptKeys + name
	}
	return name
}

func (l *link) follows(key catalog.ForeignKey) bool {
	return l.table.Overlaps(key.From) && slices.Equal(key.FromColumns, l.columns) && slices.Equal(key.ToColumns, l.parentColumns)
}

// enforced reports whether a foreign key keeps the live children from outlasting their parent.
func (l *link) enforced() bool {
	return slices.ContainsFunc(l.parent.Inbound, func(key catalog.ForeignKey) bool { return key.From == l.table.OID && l.follows(key) })
}

// picks is true for the rows that a lookup of the link finds, and that the child's where picks.
func (l *link) picks(by *lookup) string { return by.narrowedBy(l.Where) }

// orphans is picks for the rows that have no live parent.
func (l *link) orphans(by *lookup) string {
	return fmt.Sprintf("%s AND NOT EXISTS (SELECT FROM %s AS ebb_parent WHERE (%s) = (%s))",
		l.picks(by), l.parent.SQL(), postgres.Idents("ebb_parent", l.parentColumns), l.compared())
}

// bindKeptChildren joins the children of a row that stays. No plan has them in one unit with it.
func (at *place) bindKeptChildren(ctx context.Context, tables *catalog.Catalog) error {
	for i := 0; !at.deletes() && i < len(at.Children); i++ {
		child := at.Children[i]
		table, err := resolve.Table(ctx, tables, child.Table)
		if err != nil {
			return err
		}
		join, err := plan.FindLink(child, table, at.table)
		if err != nil {
			return err
		}
		own, parents := join.Columns()
		l := newLink(at, child, table, at.table, own, parents).number(strings.TrimPrefix(at.setting, "ebb.")+"_kept", i)
		l.parentStays, at.children = true, append(at.children, l)
	}
	return nil
}

// bindLinks takes from the plans how rows hang on each other.
func (s *subject) bindLinks(ctx context.Context) (err error) {
	for _, st := range s.steps {
		switch {
		case err != nil:
		case st.link != nil:
			s.links = append(s.links, st.link)
			st.link.children, err = s.linksOf(st, st.link.Children)
		case st.place.deletes():
			st.place.children, err = s.linksOf(st, st.place.Children)
		}
	}
	if err != nil {
		return err
	}
	return postgres.ReadWithRetries(ctx, s.pool, func(tx pgx.Tx) error { return s.bindReferences(ctx, tx) })
}

// maxPaths bounds the paths below an entry, since an erasure follows each through the archive's segments.
const maxPaths = 5_000

func (s *subject) linksOf(st *step, listed []policy.Child) ([]*link, error) {
	if st.plan.MorePathsThan(maxPaths) {
		return nil, st.source.At.Errorf("cascade reaches tables from %s by more than %d paths: list the children that matter instead", st.table, maxPaths)
	}
	return s.linksBelow(st, st.plan.Root, listed, map[*plan.Node][]*link{})
}

// linksBelow gives all the links that lead to one node the same children. known has those of the nodes so far.
func (s *subject) linksBelow(st *step, parent *plan.Node, listed []policy.Child, known map[*plan.Node][]*link) (links []*link, err error) {
	if links, ok := known[parent]; ok {
		return links, nil
	}
	for i, node := range slices.Concat(parent.Children, parent.Unlinked()) {
		own, parents := node.JoinColumns()
		child := childOn(node.Table, own, parents, st.source.At)
		if i < len(listed) {
			child = listed[i]
		}
		if st.plan.FilterReadsOtherRows(node) {
			return nil, child.Where.At.Errorf("in a subject, a child's where cannot read other rows, which may have left the database: use the child's own columns")
		}
		l := newLink(st.place, child, node.Table, parent.Table, own, parents).number("keys", len(s.links))
		if i >= len(parent.Children) {
			key := parent.Table.Inbound[slices.IndexFunc(parent.Table.Inbound, l.follows)]
			if !key.SetsNull() {
				continue // the archive cannot say what a default would be, so its rows count as references
			}
			l.unlinks = key.Unlinked
		}
		links, s.links = append(links, l), append(s.links, l)
		if l.children, err = s.linksBelow(st, node.Target(), child.Children, known); err != nil {
			return nil, err
		}
	}
	known[parent] = links
	return links, nil
}

// descend lists some links and all below them, each once and after those that lead to its parent. above has those for each.
func descend(top []*link) (ordered []*link, above map[*link][]*link) {
	above = map[*link][]*link{}
	var visit func(parent *link, links []*link)
	visit = func(parent *link, links []*link) {
		for _, l := range slices.Backward(links) {
			if parent != nil {
				above[l] = append(above[l], parent)
			}
			if len(above[l]) <= 1 {
				visit(l, l.children)
				ordered = append(ordered, l)
			}
		}
	}
	visit(nil, top)
	slices.Reverse(ordered)
	return ordered, above
}

func nameOf(table *catalog.Table, at policy.Position) policy.TableName {
	return policy.TableName{Schema: table.Schema, Name: table.Name, At: at}
}

func childOn(table *catalog.Table, own, parents []string, at policy.Position) policy.Child {
	child := policy.Child{Table: nameOf(table, at)}
	for i := range own {
		child.Join = append(child.Join, policy.ColumnPair{Own: policy.ColumnName{Name: own[i]}, Source: policy.ColumnName{Name: parents[i]}})
	}
	return child
}

// bindReferences finds the foreign keys to deleted rows that no link follows, and the ways in which other parents can share them.
func (s *subject) bindReferences(ctx context.Context, tx pgx.Tx) error {
	s.references = nil
	tables := catalog.New(tx)
	for _, st := range s.deleting() {
		for _, parent := range st.plan.Tables {
			for _, key := range parent.Inbound {
				same := func(l *link) bool { return l.parent.Overlaps(parent.OID) && l.follows(key) && l.Where == nil }
				if slices.ContainsFunc(s.links, same) || slices.ContainsFunc(s.references, same) {
					continue
				}
				from, err := tables.Table(ctx, key.From)
				if err != nil {
					return err
				}
				l := newLink(st.place, policy.Child{}, from, parent, key.FromColumns, key.ToColumns)
				s.references = append(s.references, l.number("references", len(s.references)))
			}
		}
	}
	for _, l := range s.links {
		if l.canBeShared() && !slices.ContainsFunc(s.references, l.isReversedBy) {
			back := newLink(l.of, policy.Child{}, l.parent, l.table, l.parentColumns, l.columns)
			back.reverses, s.references = l, append(s.references, back.number("references", len(s.references)))
		}
	}
	return nil
}

func (l *link) isReversedBy(back *link) bool {
	return back.table.OID == l.parent.OID && back.parent.OID == l.table.OID && slices.Equal(back.columns, l.parentColumns) && slices.Equal(back.parentColumns, l.columns)
}

// keysSQL gives, as JSON, each key by which some links may hang on a table's row.
func keysSQL(links []*link, table *catalog.Table, alias string) string {
	pairs := map[string]string{}
	for _, l := range links {
		if l.parent.OID == table.OID && !l.parentStays {
			pairs[l.keyName()] = fmt.Sprintf("%s, CASE WHEN num_nulls(%s) = 0 THEN %s END",
				postgres.Literal(l.keyName()), postgres.Idents(alias, l.parentColumns), textsOf(alias, l.parentColumns))
		}
	}
	return fmt.Sprintf("convert_to(json_build_object(%s)::text, 'UTF8')", strings.Join(slices.Sorted(maps.Values(pairs)), ", "))
}

// textsOf is an array of some columns' values, as their types print them.
func textsOf(alias string, columns []string) string {
	texts := make([]string, len(columns))
	for i, column := range columns {
		texts[i] = fmt.Sprintf("concat(%s.%s)", alias, postgres.Ident(column))
	}
	return "ARRAY[" + strings.Join(texts, ", ") + "]"
}
