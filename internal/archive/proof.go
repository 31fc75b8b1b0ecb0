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
	// first is the number of an unmatched row with the digest, and next chains the rest; -1 ends a chain.
	first map[digest]int32
	next  []int32
	// matches are those of the transaction in hand.
	matches []int32
	removed format.RowSet
}

func newCopies(digests []digest, removed format.RowSet) *copies {
	n := len(digests)
	c := &copies{digests: digests, first: make(map[digest]int32, n), next: make([]int32, n), removed: make(format.RowSet, (n+7)/8)}
	copy(c.removed, removed)
	for number := range n {
		if !removed.Has(number) {
			c.offer(int32(number))
		}
	}
	return c
}

func (c *copies) offer(number int32) {
	d := c.digests[number]
	c.next[number] = -1
	if other, ok := c.first[d]; ok {
		c.next[number] = other
	}
	c.first[d] = number
}

// match takes one copy of a removed row, and reports whether there was one.
func (c *copies) match(d digest) bool {
	number, ok := c.first[d]
	if !ok || number < 0 {
		return false
	}
	c.first[d] = c.next[number]
	c.matches = append(c.matches, number)
	c.removed[number/8] |= 1 << (number % 8)
	return true
}

// commit makes the matches final.
func (c *copies) commit() { c.matches = c.matches[:0] }

// rollback gives the matches back.
func (c *copies) rollback() {
	for _, number := range slices.Backward(c.matches) {
		c.offer(number)
		c.removed[number/8] &^= 1 << (number % 8)
	}
	c.commit()
}

// proof has the unmatched copies of each of a segment's tables.
type proof []*copies

// readProof reads a whole segment back from the store.
func (a *Archive) readProof(ctx context.Context, m *format.Manifest, removed [][]byte) (proof, error) {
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
