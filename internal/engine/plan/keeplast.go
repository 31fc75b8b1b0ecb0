package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ebb/ebb/internal/catalog"
	"github.com/ebb/ebb/internal/engine/cond"
	"github.com/ebb/ebb/internal/engine/resolve"
	"github.com/ebb/ebb/internal/postgres"
)

func (r *Rule) checkKeepLast() error {
	if r.KeepLast == nil {
		return nil
	}
	for _, column := range r.KeepLast.Per {
		if _, err := resolve.Column(r.Table(), column); err != nil {
			return err
		}
	}
	if r.Table().PrimaryKey() == nil {
		return r.KeepLast.At.Errorf("keep_last tells rows of one age apart by their primary key, and %s has none: add one", r.Table())
	}
	return nil
}

// amongNewest is true for a row that is not older than the last one that its group keeps. So it is for
// a row of a smaller group, or of none. It reads as many rows as the group keeps, given an index.
func (r *Rule) amongNewest() string {
	rank := []string{r.Ages.SQL}
	for _, column := range r.Table().PrimaryKey() {
		rank = append(rank, postgres.Ident(r.Table().Name, column))
	}
	var own, order, sameGroup []string
	values := slices.Clone(rank)
	for i := range rank {
		own, order = append(own, fmt.Sprintf("ebb_row.ebb_%d", i)), append(order, fmt.Sprintf("%d DESC", i+1))
	}
	for _, column := range r.KeepLast.Per {
		value := postgres.Ident(r.Table().Name, column.Name)
		sameGroup, values = append(sameGroup, fmt.Sprintf("%s = ebb_row.ebb_%d", value, len(values))), append(values, value)
	}
	for i := range values {
		values[i] += fmt.Sprintf(" AS ebb_%d", i)
	}
	last := fmt.Sprintf("SELECT %s FROM %s WHERE %s ORDER BY %s OFFSET %d LIMIT 1", strings.Join(rank, ", "), resolve.Aliased(r.Table()),
		cond.And(cond.And(sameGroup...), r.owned(), r.Ages.SQL+" IS NOT NULL", r.ageIsSet()), strings.Join(order, ", "), r.KeepLast.Rows-1)
	return fmt.Sprintf("(SELECT (%s) < (%s) FROM (SELECT %s) AS ebb_row) IS NOT TRUE", strings.Join(own, ", "), last, strings.Join(values, ", "))
}

// addNewest guards the newest rows as roots, and as children of other rows of their own table.
func (q *Query) addNewest() {
	if q.KeepLast == nil {
		return
	}
	q.newest = []string{q.amongNewest()}
	for _, node := range q.Nodes[1:] {
		if row := q.AliasOf(node); node.Slot == 0 {
			q.newest = append(q.newest, q.inUnit(node, cond.And(q.owns(row, node.Table), q.about(row, node.Table, q.newest[0]))))
		}
	}
}

// newestIndex lists the columns of the index that keep_last needs, or is nil if there is one.
func (r *Rule) newestIndex() []string {
	if r.KeepLast == nil || len(r.KeepLast.Per) == 0 {
		return nil // one group is read once for each statement
	}
	var columns []string
	for _, column := range r.KeepLast.Per {
		columns = append(columns, column.Name)
	}
	group := len(columns)
	if r.Age.Column != nil {
		columns = append(columns, r.Age.Column.Name)
	}
	serves := func(index catalog.Index) bool {
		return len(index.Columns) >= len(columns) && slices.Equal(index.Columns[group:len(columns)], columns[group:]) &&
			slices.Equal(slices.Sorted(slices.Values(index.Columns[:group])), slices.Sorted(slices.Values(columns[:group])))
	}
	if slices.ContainsFunc(r.Table().Indexes, serves) {
		return nil
	}
	return append(columns, slices.DeleteFunc(slices.Clone(r.Table().PrimaryKey()), func(key string) bool { return slices.Contains(columns, key) })...)
}
