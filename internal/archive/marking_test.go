package archive

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

func TestAMarkServesOnlyThoseWhoCameBeforeItBegan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		results, shared := make(chan error), make(chan bool, 4)
		arrive := func() {
			go func() {
				served, _ := shareMarking(t.Context(), markingKey{url: t.Name()}, func() error { return nil }, func() error { return <-results })
				shared <- served
			}()
			synctest.Wait()
		}
		for range 4 {
			arrive()
		}
		// The first write began too early for the others, and the second fails.
		for i, result := range []error{nil, errors.New("refused")} {
			results <- result
			synctest.Wait()
			require.Len(t, shared, 1, "after write %d", i+1)
			require.False(t, <-shared)
		}
		results <- nil
		require.ElementsMatch(t, []bool{false, true}, []bool{<-shared, <-shared})
	})
}
