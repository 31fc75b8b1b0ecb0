package archive

import (
	"context"
	"slices"

	"github.com/ebb/ebb/internal/archive/format"
)

type digest = format.Digest

// copies are the rows of one file that no removed row has matched yet. Equal rows are matched one by
// one, so the file ends up with as many as were removed.
type copies struct {
	digests []digest
	// expected follows the last match. Rows mostly go in the order in which they were written, so it is tried first.
	expected int
	// first is the number of a row with the digest, and next chains the rest; -1 ends a chain. They
	// are made when a row comes out of order.
	first map[digest]int32
	next  []int32
	// matches are those of the transaction in hand.
	matches []int
	removed format.RowSet
}

func newCopies(digests []digest, removed format.RowSet) *copies {
	c := &copies{digests: digests, removed: make(format.RowSet, (len(digests)+7)/8)}
	copy(c.removed, removed)
	return c
}

// match takes one copy of a removed row, and reports whether there was one.
func (c *copies) match(d digest) bool {
	number, found := c.find(d)
	if found {
		c.matches, c.expected = append(c.matches, number), number+1
		c.removed[number/8] |= 1 << (number % 8)
	}
	return found
}

func (c *copies) find(d digest) (number int, found bool) {
	if c.expected < len(c.digests) && c.digests[c.expected] == d && !c.removed.Has(c.expected) {
		return c.expected, true
	}
	if c.first == nil {
		c.chain()
	}
	head, found := c.first[d]
	if !found {
		return 0, false
	}
	for head >= 0 && c.removed.Has(int(head)) {
		head = c.next[head]
	}
	c.first[d] = head
	return int(head), head >= 0
}

func (c *copies) chain() {
	c.first, c.next = make(map[digest]int32, len(c.digests)), make([]int32, len(c.digests))
	for number, d := range slices.Backward(c.digests) {
		c.next[number] = -1
		if other, ok := c.first[d]; ok {
			c.next[number] = other
		}
		c.first[d] = int32(number)
	}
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
	c.expected, c.first = c.matches[0], nil
	c.commit()
}

// proof has the unmatched copies of each of a segment's tables.
type proof []*copies

// readProof reads a whole segment back from the store.
func (a *Archiver) readProof(ctx context.Context, m *format.Manifest, removed [][]byte) (proof, error) {
	p := make(proof, len(m.Tables))
	for slot, table := range m.Tables {
		digests, err := a.readBack(ctx, table)
		if err != nil {
			return nil, err
		}
		p[slot] = newCopies(digests, format.RemovedFrom(removed, slot))
	}
	return p, nil
}

func (p proof) commit() {
	for _, c := range p {
		c.commit()
	}
}

func (p proof) rollback() {
	for _, c := range p {
		c.rollback()
	}
}

func (p proof) removed() [][]byte {
	removed := make([][]byte, len(p))
	for slot, c := range p {
		removed[slot] = c.removed
	}
	return removed
}
