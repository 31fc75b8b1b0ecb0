package archive

import (
	"encoding/binary"
	"fmt"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/engine/plan"
	"github.com/ebb/ebb/internal/postgres"
)

// copies are the rows of one file, by the versions that they were read from.
type copies struct {
	versions versions
	// expected follows the last match. Rows mostly go in the order in which they were written, so it is tried first.
	expected int
	// numbers is made when a row comes out of order.
	numbers map[version]int32
	// matches are those of the transaction in hand.
	matches []int
	removed format.RowSet
}

func newCopies(rows versions, removed format.RowSet) *copies {
	c := &copies{versions: rows, removed: make(format.RowSet, (len(rows)+7)/8)}
	copy(c.removed, removed)
	return c
}

// match takes the copy of a removed row, and reports whether there was one that no other removal had taken.
func (c *copies) match(row version) bool {
	number, found := c.find(row)
	if !found || c.removed.Has(number) {
		return false
	}
	c.matches, c.expected = append(c.matches, number), number+1
	c.removed[number/8] |= 1 << (number % 8)
	return true
}

func (c *copies) find(row version) (int, bool) {
	if c.expected < len(c.versions) && c.versions[c.expected] == row {
		return c.expected, true
	}
	if c.numbers == nil {
		c.numbers = make(map[version]int32, len(c.versions))
		for number, v := range c.versions {
			c.numbers[v] = int32(number)
		}
	}
	number, found := c.numbers[row]
	return int(number), found
}

// commit makes the matches final.
func (c *copies) commit() { c.matches = c.matches[:0] }

// rollback gives the matches back.
func (c *copies) rollback() {
	if len(c.matches) == 0 {
		return
	}
	for _, number := range c.matches {
		c.removed[number/8] &^= 1 << (number % 8)
	}
	c.expected = c.matches[0]
	c.commit()
}

// proof matches removed rows with the copies in a verified segment.
type proof struct {
	tables  []*copies
	objects objectProof
}

func newProof(o *originals, removed [][]byte) proof {
	p := proof{objects: objectProof(o.Objects)}
	for slot, rows := range o.Rows {
		p.tables = append(p.tables, newCopies(rows, format.RemovedFrom(removed, slot)))
	}
	return p
}

// stampSQL gives a row's xmin, followed by the OID and the digest of each large object that it names, since those change without it.
func stampSQL(columns []format.Column, alias string) string {
	sql := fmt.Sprintf("xidsend(%s.xmin)", alias)
	for _, column := range columns {
		if column.NamesObjects() {
			oid := alias + "." + postgres.Ident(column.Name) + "::oid"
			sql += fmt.Sprintf(" || coalesce(oidsend(%s) || %s, '')", oid, format.ObjectDigestSQL(oid))
		}
	}
	return sql
}

// match takes the copy of the row that has this place and this result of stampSQL, and reports whether there was one.
func (p proof) match(slot int, row plan.RowID, stamp []byte) bool {
	const xminBytes = 4
	return len(stamp) >= xminBytes && p.objects.covers(stamp[xminBytes:]) && p.tables[slot].match(version{row, binary.BigEndian.Uint32(stamp)})
}

func (p proof) commit() {
	for _, c := range p.tables {
		c.commit()
	}
}

func (p proof) rollback() {
	for _, c := range p.tables {
		c.rollback()
	}
}

func (p proof) removed() [][]byte {
	removed := make([][]byte, len(p.tables))
	for slot, c := range p.tables {
		removed[slot] = c.removed
	}
	return removed
}
