package format

import (
	"iter"
	"math/bits"
	"slices"
)

// RowSet is a set of row numbers within one file. The zero value is empty.
type RowSet []byte

// AllRows returns the rows from 0 up to count.
func AllRows(count int64) (all RowSet) {
	all.addRange(0, int(count))
	return all
}

// Has reports whether row n is in the set.
func (s RowSet) Has(n int) bool { return n/8 < len(s) && s[n/8]&(1<<(n%8)) != 0 }

// Count is the number of rows in the set.
func (s RowSet) Count() (n int64) {
	for _, octet := range s {
		n += int64(bits.OnesCount8(octet))
	}
	return n
}

// Add adds row n.
func (s *RowSet) Add(n int) {
	if missing := n/8 + 1 - len(*s); missing > 0 {
		*s = append(*s, make(RowSet, missing)...)
	}
	(*s)[n/8] |= 1 << (n % 8)
}

func (s *RowSet) addRange(from, to int) {
	for n := from; n < to; n++ {
		s.Add(n)
		if n%8 == 0 && n+8 <= to {
			(*s)[n/8] = 0xff
			n += 7
		}
	}
}

// With returns the rows that are in either set.
func (s RowSet) With(other RowSet) RowSet {
	both := make(RowSet, max(len(s), len(other)))
	copy(both, s)
	for i, octet := range other {
		both[i] |= octet
	}
	return both
}

// Without returns the rows that are not in the other set.
func (s RowSet) Without(other RowSet) RowSet {
	rest := slices.Clone(s)
	for i := range min(len(s), len(other)) {
		rest[i] &^= other[i]
	}
	return rest
}

// Within returns the rows that are in both sets.
func (s RowSet) Within(other RowSet) RowSet { return s.Without(s.Without(other)) }

// Closing returns the numbers that the set's rows have once other rows are gone, and the gaps are closed.
func (s RowSet) Closing(gone RowSet) (closed RowSet) {
	for n, gaps := 0, 0; n < 8*len(s); n++ {
		if gone.Has(n) {
			gaps++
		} else if s.Has(n) {
			closed.Add(n - gaps)
		}
	}
	return closed
}

// Last returns the set's last row from one number up to another, or -1.
func (s RowSet) Last(from, to int) int {
	for n := min(to, 8*len(s)) - 1; n >= from; n-- {
		if s.Has(n) {
			return n
		}
	}
	return -1
}

// All yields the rows in order.
func (s RowSet) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for n := range 8 * len(s) {
			if s.Has(n) && !yield(n) {
				return
			}
		}
	}
}

// RemovedFrom returns one table's rows from the ledger's record of what a segment removed.
func RemovedFrom(removed [][]byte, slot int) RowSet {
	if slot >= len(removed) {
		return nil
	}
	return removed[slot]
}
