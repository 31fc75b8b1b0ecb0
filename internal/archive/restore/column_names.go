package restore

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/policy"
)

// nameColumns gives form's columns today's names. live is nil where only --map counts.
func (n *namer) nameColumns(ctx context.Context, archived format.Table, form *format.Table, live *catalog.Table, sameDatabase bool) (err error) {
	var numbered map[int]string
	if live != nil && sameDatabase && live.OID == archived.OID {
		if numbered, err = n.columnsByNumber(ctx, live.OID); err != nil {
			return err
		}
	}
	names, taken := make([]string, len(archived.Columns)), map[string]bool{}
	for i, column := range archived.Columns {
		old := columnName{nameOf(archived), column.Name}
		mapped, isMapped := n.mapping.columns[old]
		switch {
		case isMapped && mapped == "" && live != nil:
			names[i] = column.Name + leftOut
		case isMapped && live != nil && live.Column(mapped) == nil:
			return policy.Position{}.Errorf("--map names the column %q, which %s does not have", mapped, live)
		case isMapped:
			names[i] = mapped
		case numbered != nil:
			names[i] = numbered[column.Attnum]
			n.renamed[old] = names[i]
		case live != nil:
			names[i] = n.renamed[old]
		}
		if _, followed := n.renamed[old]; live != nil && !isMapped && !followed && !n.AcceptChanges {
			if err := cmp.Or(refuseReusedName(archived, i, live), refuseSwappedName(archived, column, live)); err != nil {
				return err
			}
		}
		if names[i] != "" && taken[names[i]] {
			return policy.Position{}.Errorf("two columns of %s would go to %q: give one of them another name with --map old=new, or leave it out with --map old=", archived, names[i])
		}
		taken[names[i]] = true
	}
	form.Columns = slices.Clone(archived.Columns)
	for i, column := range archived.Columns {
		switch {
		case names[i] == "" && taken[column.Name] && live == nil:
			return policy.Position{}.Errorf("%s has a column %q already: give --map another name", archived, column.Name)
		case names[i] == "" && taken[column.Name]:
			form.Columns[i].Name += leftOut
		case names[i] != "":
			form.Columns[i].Name = names[i]
		}
		if name := form.Columns[i].Name; name != column.Name && !strings.HasSuffix(name, leftOut) {
			n.notes.Add(note("the column %q of %s goes to %q", column.Name, archived, name))
		}
		if live == nil || live.Column(form.Columns[i].Name) == nil {
			continue
		}
		if numbered != nil && names[i] == "" {
			n.notes.Add(note("the column %q of %s was dropped, and its values go to the new one of that name: --map %[1]s= leaves them out", column.Name, archived))
		}
	}
	if live == nil || numbered != nil || n.AcceptChanges {
		return nil
	}
	return refuseUnknownRename(*form, live)
}

func (n *namer) columnsByNumber(ctx context.Context, table uint32) (map[int]string, error) {
	if names, ok := n.numbered[table]; ok {
		return names, nil
	}
	rows, _ := n.tx.Query(ctx, `SELECT attnum, attname::text FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped`, table)
	names := map[int]string{}
	var number int
	var name string
	_, err := pgx.ForEachRow(rows, []any{&number, &name}, func() error {
		names[number] = name
		return nil
	})
	if err == nil {
		n.numbered[table] = names
	}
	return names, err
}

// refuseReusedName stops where a column has moved to the right, which no migration does, and a new
// name of its type stands in its place: it may have been renamed, and its name given to another.
func refuseReusedName(archived format.Table, place int, live *catalog.Table) error {
	column := archived.Columns[place]
	if slices.Index(live.ColumnNames(), column.Name) <= place {
		return nil
	}
	inItsPlace := live.Columns[place]
	if inItsPlace.Type != column.Type || slices.Contains(archived.ColumnNames(), inItsPlace.Name) || slices.Contains(archived.Omitted, inItsPlace.Name) {
		return nil
	}
	return fmt.Errorf("%s has %[3]q where it had %[2]q, and the archive cannot tell which is the archived one: "+
		"say so with --map %[2]s=%[3]s or --map %[2]s=%[2]s", live, column.Name, inItsPlace.Name)
}

// refuseSwappedName stops where columns stand in another order and their types do not: they may have swapped their names.
func refuseSwappedName(archived format.Table, column format.Column, live *catalog.Table) error {
	was := slices.DeleteFunc(slices.Clone(archived.Columns), func(c format.Column) bool { return live.Column(c.Name) == nil })
	is := slices.DeleteFunc(slices.Clone(live.Columns), func(c catalog.Column) bool { return !slices.Contains(archived.ColumnNames(), c.Name) })
	place := slices.IndexFunc(was, func(c format.Column) bool { return c.Name == column.Name })
	if place < 0 || is[place].Name == column.Name || !slices.EqualFunc(was, is, func(a format.Column, b catalog.Column) bool { return a.Type == b.Type }) {
		return nil
	}
	return fmt.Errorf("%s has %[3]q where it had %[2]q, and the archive cannot tell whether they swapped their names or their places: "+
		"say so for each with --map %[2]s=%[3]s or --map %[2]s=%[2]s", live, column.Name, is[place].Name)
}

// refuseUnknownRename stops where a column is gone and a new one has its type or its place: if that
// was a rename, the rows would come back with a default for their value.
func refuseUnknownRename(form format.Table, live *catalog.Table) error {
	archived := form.ColumnNames()
	sharedBefore := func(names []string) int {
		return len(slices.DeleteFunc(names, func(name string) bool { return live.Column(name) == nil || !slices.Contains(archived, name) }))
	}
	for i, gone := range form.Columns {
		if gone.Generated || live.Column(gone.Name) != nil || strings.HasSuffix(gone.Name, leftOut) {
			continue
		}
		for j, added := range live.Columns {
			if added.Generated || slices.Contains(archived, added.Name) || slices.Contains(form.Omitted, added.Name) {
				continue
			}
			if added.Type == gone.Type || sharedBefore(form.ColumnNames()[:i]) == sharedBefore(live.ColumnNames()[:j]) {
				return fmt.Errorf("%s has no column %[2]q now, and the archive cannot tell whether %[3]q is the same one: "+
					"say so with --map %[2]s=%[3]s, or leave it out with --map %[2]s=", live, gone.Name, added.Name)
			}
		}
	}
	return nil
}
