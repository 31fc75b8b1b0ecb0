package plan

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// The slow way to find the blocked units is to strike them out until nothing changes.
func TestBlockedUnitsAgreeWithASlowModel(t *testing.T) {
	t.Parallel()
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		unit := func() int { return 1 + random.IntN(8) }
		free := map[int]bool{}
		for range 12 {
			free[unit()] = true
		}
		var ties []tie[int]
		for range random.IntN(12) {
			ties = append(ties, tie[int]{bond[int]{unit(), 100 + random.IntN(2)}, unit()})
		}

		stays := map[int]bool{}
		for range ties {
			for _, bound := range ties {
				taken := slices.ContainsFunc(ties, func(other tie[int]) bool { return other.bond == bound.bond && free[other.Needs] && !stays[other.Needs] })
				if !taken {
					stays[bound.Unit] = true
				}
			}
		}
		require.ElementsMatch(t, slices.Collect(maps.Keys(stays)), blockedUnits(ties, free), "seed %d", seed)
	}
}
