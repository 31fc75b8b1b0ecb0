package archive

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go"
)

// digest is the SHA-256 of a row in the form that PostgreSQL's record_send gives it. The server
// computes it for each row that it deletes, and ebb for each row that it reads back.
type digest [sha256.Size]byte

// digestSQL computes a row's digest in the server.
func digestSQL(columns []Column, alias string) string {
	return fmt.Sprintf("sha256(record_send(ROW(%s)))", selectList(columns, alias))
}

// readDigests reads a table's file back from the store, and returns each row's digest.
func readDigests(ctx context.Context, store Store, table Table) ([]digest, error) {
	found, err := codecsOf(table.Columns)
	if err != nil {
		return nil, damaged(table.Path, err.Error())
	}
	var digests []digest
	var record []byte
	err = readFile(ctx, store, table.File, func(_ int, row parquet.Row) error {
		if len(row) != len(found) {
			return damaged(table.Path, "its columns are not the manifest's")
		}
		record = be.AppendUint32(record[:0], uint32(len(row)))
		for i, value := range row {
			const null = math.MaxUint32
			record = be.AppendUint32(be.AppendUint32(record, found[i].oid), null)
			if start := len(record); !value.IsNull() {
				record = found[i].decode(record, value)
				be.PutUint32(record[start-4:], uint32(len(record)-start))
			}
		}
		digests = append(digests, sha256.Sum256(record))
		return nil
	})
	return digests, err
}

// bitmap is a set of row numbers.
type bitmap []byte

func (b bitmap) has(n int) bool { return n/8 < len(b) && b[n/8]&(1<<(n%8)) != 0 }

func (b bitmap) count() (n int64) {
	for _, octet := range b {
		n += int64(bits.OnesCount8(octet))
	}
	return n
}

// copies are the rows of one file that no removal has claimed yet. Equal rows are claimed one by
// one, so the file ends up with as many as were removed.
type copies struct {
	digests []digest
	// first is the number of an unclaimed row with the digest, and next chains the rest; -1 ends a chain.
	first map[digest]int32
	next  []int32
	// claims are those of the transaction in hand.
	claims  []int32
	removed bitmap
}

func newCopies(digests []digest, removed bitmap) *copies {
	n := len(digests)
	c := &copies{digests: digests, first: make(map[digest]int32, n), next: make([]int32, n), removed: make(bitmap, (n+7)/8)}
	copy(c.removed, removed)
	for number := range n {
		if !removed.has(number) {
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

// claim takes one copy of a removed row, and reports whether there was one.
func (c *copies) claim(d digest) bool {
	number, ok := c.first[d]
	if !ok || number < 0 {
		return false
	}
	c.first[d] = c.next[number]
	c.claims = append(c.claims, number)
	c.removed[number/8] |= 1 << (number % 8)
	return true
}

// commit makes the claims final.
func (c *copies) commit() { c.claims = c.claims[:0] }

// rollback gives the claims back.
func (c *copies) rollback() {
	for _, number := range slices.Backward(c.claims) {
		c.offer(number)
		c.removed[number/8] &^= 1 << (number % 8)
	}
	c.commit()
}

// proof has the unclaimed copies of each of a segment's tables.
type proof []*copies

// readProof reads a whole segment back from the store.
func (a *Archive) readProof(ctx context.Context, m *Manifest, removed [][]byte) (proof, error) {
	p := make(proof, len(m.Tables))
	for slot, table := range m.Tables {
		digests, err := a.readBack(ctx, table)
		if err != nil {
			return nil, err
		}
		p[slot] = newCopies(digests, removedFrom(removed, slot))
	}
	return p, nil
}

func removedFrom(removed [][]byte, slot int) bitmap {
	if slot >= len(removed) {
		return nil
	}
	return removed[slot]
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
