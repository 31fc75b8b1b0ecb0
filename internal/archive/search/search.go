package search

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"time"

	"github.com/ebb/ebb/internal/archive/format"
)

// Unit is an archived row with its children.
type Unit struct {
	Rule    string
	Segment string
	Age     time.Time
	Root    Row
	// Children has every other row of the unit once, parents first.
	Children []Row
}

// Row is an archived row.
type Row struct {
	Table *format.Table
	// Values are text that PostgreSQL reads, in the order of the table's columns, with nil for NULL.
	Values [][]byte
}

// Get returns a column's text, or false if it is NULL or the row has no such column.
func (r Row) Get(column string) (string, bool) {
	places, ok := r.Table.Places(column)
	if !ok || r.Values[places[0]] == nil {
		return "", false
	}
	return string(r.Values[places[0]]), true
}

// Search returns the latest form of each unit that a query chooses, all in memory.
func (r *Reader) Search(ctx context.Context, q Query) (units []Unit, err error) {
	selection, err := r.Indexed().Select(ctx, q)
	if err != nil {
		return nil, err
	}
	for unit, err := range r.Units(ctx, q, selection) {
		if err != nil {
			return nil, err
		}
		units = append(units, unit)
	}
	return units, nil
}

// Units yields a selection's units, with one segment in memory at a time. It ends after an error.
func (r *Reader) Units(ctx context.Context, q Query, selection *Selection) iter.Seq2[Unit, error] {
	return func(yield func(Unit, error) bool) {
		for _, pick := range selection.Picks {
			units, err := r.unitsOf(ctx, pick)
			if fault, ok := errors.AsType[*format.Fault](err); ok && q.SkipDamaged {
				selection.Skipped = append(selection.Skipped, fault)
			} else if err != nil {
				yield(Unit{}, err)
				return
			}
			for _, unit := range units {
				if !yield(unit, nil) {
					return
				}
			}
		}
	}
}

func (r *Reader) unitsOf(ctx context.Context, pick *Pick) (units []Unit, err error) {
	c, err := r.Load(ctx, pick)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	ages := map[int]time.Time{}
	if err := r.scanAges(ctx, pick.Segment, c.files[0], pick.Roots, func(n int, age time.Time) { ages[n] = age }); err != nil {
		return nil, err
	}
	tree, err := c.walk(ctx, pick.Roots)
	if err != nil {
		return nil, err
	}
	values := make([][][][]byte, len(pick.Tables))
	for slot, rows := range tree.rows() {
		if values[slot], err = c.Read(ctx, slot, rows); err != nil {
			return nil, err
		}
	}
	for root := range pick.Roots.All() {
		unit := Unit{Rule: pick.Rule, Segment: pick.Manifest.Segment, Age: ages[root], Root: Row{&pick.Tables[0], values[0][root]}}
		for _, place := range tree.below(root) {
			unit.Children = append(unit.Children, Row{&pick.Tables[place.Slot], values[place.Slot][place.Row]})
		}
		units = append(units, unit)
	}
	return units, nil
}

// MarshalJSON lists the children by table.
func (u Unit) MarshalJSON() ([]byte, error) {
	children := map[string][]Row{}
	for _, child := range u.Children {
		children[child.Table.String()] = append(children[child.Table.String()], child)
	}
	return json.Marshal(struct {
		Segment  string           `json:"segment"`
		Age      time.Time        `json:"age,omitzero"`
		Table    string           `json:"table"`
		Row      Row              `json:"row"`
		Children map[string][]Row `json:"children"`
	}{u.Segment, u.Age, u.Root.Table.String(), u.Root, children})
}

// MarshalJSON keeps the columns' order. Numbers, booleans and JSON stay what they are, and the rest is text.
func (r Row) MarshalJSON() ([]byte, error) {
	object := []byte{'{'}
	for i, column := range r.Table.Columns {
		name, _ := json.Marshal(column.Name) // a string always can
		value := r.Values[i]
		if value == nil {
			value = []byte("null")
		} else if bare := column.Number() || column.Encoding == "boolean" || column.Type == "json" || column.Type == "jsonb"; !bare || !json.Valid(value) {
			value, _ = json.Marshal(string(value))
		}
		object = append(append(append(append(object, name...), ':'), value...), ',')
	}
	return append(bytes.TrimSuffix(object, []byte{','}), '}'), nil
}
