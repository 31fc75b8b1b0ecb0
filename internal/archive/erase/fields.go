package erase

import (
	"context"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/ebb/ebb/internal/archive"
	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/upkeep"
	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/reads"
	"github.com/ebb/ebb/internal/policy"
)

// staleFields lists the search fields that may be made of the values which a root row loses.
func (v *verdict) staleFields(values map[int]parquet.Value) (fields []int) {
	root := v.segment.Tables[0]
	for i, field := range v.segment.Search.Fields {
		read := reads.Mentioned(root.ColumnNames(), root.Name, field.SQL)
		// A field that a reindex added may know a column by a later name.
		stale := reads.NamesTable(field.SQL) || len(read) == 0
		for place := range values {
			stale = stale || slices.Contains(read, root.Columns[place].Name)
		}
		if stale {
			fields = append(fields, i)
		}
	}
	return fields
}

// borrowedFields lists the search fields that read a table from which the subject erases. It waits if nothing tells whose their values are.
func (v *verdict) borrowedFields(ctx context.Context) (fields []int, err error) {
	if v.segment.Search == nil {
		return nil, nil
	}
	for i, field := range v.segment.Search.Fields {
		for _, name := range policy.NamesIn(field.SQL) {
			erases := func(st *step) bool {
				return slices.ContainsFunc(st.plan.Tables, func(table *catalog.Table) bool { return table.Name == name.Last() })
			}
			if reads.NamesTable(field.SQL) && !slices.Contains(fields, i) && slices.ContainsFunc(v.subject.working(), erases) {
				fields = append(fields, i)
			}
		}
	}
	if fields == nil {
		return nil, nil
	}
	for _, table := range v.subject.tables() {
		if matches, err := v.matchTables(ctx, v.segment.Manifest, table); err != nil || len(matches) > 0 {
			return fields, err
		}
	}
	if root := v.segment.Tables[0]; !v.subject.policy.IsTenant(root.Schema) || slices.ContainsFunc(v.subject.places, func(at *place) bool { return at.table.Schema == root.Schema }) {
		v.wait("the search field %s of %s is made of a table of the subject: list %[2]s under the subject, if only to retain its rows", v.segment.Search.Fields[fields[0]].Name, root)
	}
	return nil, nil
}

// clearBorrowedFields empties those fields in each unit that has a row of the people, unless it goes whole or is held.
func (v *verdict) clearBorrowedFields(ctx context.Context, held []upkeep.Held, edit *archive.Edit) error {
	fields, err := v.borrowedFields(ctx)
	if err != nil || fields == nil {
		return err
	}
	theirs := slices.Clone(v.staying)
	for slot, rows := range v.going {
		theirs.add(slot, rows)
	}
	for _, join := range slices.Backward(v.segment.Joins) {
		parents, err := v.contents.ParentsOf(ctx, join, theirs[join.Table])
		if err != nil {
			return err
		}
		theirs.add(v.segment.SlotOf(join.Parent), parents)
	}
	searched := v.segment.Search.Table()
	file, err := format.OpenChecked(ctx, v.Store, searched)
	if err != nil {
		return err
	}
	defer file.Close()
	places := []int{format.SearchRow}
	for _, field := range fields {
		places = append(places, len(searched.Columns)-len(v.segment.Search.Fields)+field)
	}
	var filled format.RowSet
	err = file.Scan(ctx, places, format.AllRows(searched.Rows), func(_ int, values []parquet.Value) error {
		root, err := v.segment.RootNumber(values[0])
		if theirs[0].Has(root) && !v.going[0].Has(root) && slices.ContainsFunc(values[1:], func(value parquet.Value) bool { return !value.IsNull() }) {
			filled.Add(root)
		}
		return err
	})
	for root := range filled.Without(v.heldAmong(held, 0, filled)).All() {
		edit.StaleFields[root] = append(edit.StaleFields[root], fields...)
	}
	return err
}
