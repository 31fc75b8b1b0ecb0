package restore

import (
	"slices"

	"github.com/ebb/ebb/internal/archive/format"
	"github.com/ebb/ebb/internal/archive/search"
)

// equals counts equal root rows without a key, across segments. The nth of them is put back only
// while fewer than n are live, so that a restore can be repeated and still loses none.
type equals struct {
	counted []counted
}

type counted struct {
	pick *search.Pick
	rows map[search.Fingerprint]int
}

// rank numbers each root among its equals, from 1. byOrigin counts each inheritor's rows apart.
func (e *equals) rank(pick *search.Pick, groups []search.Group, rows [][][]byte, byOrigin bool) map[int]int {
	places, _ := pick.Tables[0].Places(pick.Tables[0].ColumnNames()...)
	keyer, ranks, own := format.NewKeyer(pick.Tables[0], places), map[int]int{}, counted{pick, map[search.Fingerprint]int{}}
	e.counted = append(e.counted, own)
	origins := search.Origins(pick.Tables[0])
	for _, group := range groups {
		for _, root := range group.Roots {
			key, _ := keyer.Key(rows[root])
			if byOrigin {
				key = append(key, origins[root]...)
			}
			fingerprint := search.FingerprintOf(key)
			own.rows[fingerprint]++
			for _, segment := range e.counted {
				ranks[root] += segment.rows[fingerprint]
			}
		}
	}
	return ranks
}

// forgetAllBut keeps only the counts that some picks can need: equal rows have equal ages.
func (e *equals) forgetAllBut(picks []*search.Pick) {
	e.counted = slices.DeleteFunc(e.counted, func(c counted) bool {
		return !slices.ContainsFunc(picks, func(p *search.Pick) bool { return !p.Newest.Before(c.pick.Oldest) && !p.Oldest.After(c.pick.Newest) })
	})
}
