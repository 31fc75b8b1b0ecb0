package archive

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEachCopyProvesOneRemoval(t *testing.T) {
	twin, single, stranger := digest{1}, digest{2}, digest{3}
	digests := []digest{twin, single, twin}
	c := newCopies(digests, nil)
	require.False(t, c.match(stranger))
	require.True(t, c.match(twin))
	c.commit()

	require.True(t, c.match(twin))
	require.True(t, c.match(single))
	require.False(t, c.match(twin))
	c.rollback()
	require.Equal(t, int64(1), c.removed.Count())

	// A later attempt knows only the bitmap.
	for _, attempt := range []*copies{newCopies(digests, c.removed), c} {
		require.True(t, attempt.match(twin))
		require.False(t, attempt.match(twin))
		require.True(t, attempt.match(single))
		require.Equal(t, int64(3), attempt.removed.Count())
	}
}
