package upkeep

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/archivetest"
)

func TestAHoldOnAColumnThatMayHaveChangedItsMeaningKeepsItsSegments(t *testing.T) {
	t.Parallel()
	p := archivetest.New(t, archivetest.AgedSQL("converted", "rebuilt"), archivetest.AgedPolicy(", keep: 1y", "converted", "rebuilt"))
	p.Run()
	p.Exec(`
		ALTER TABLE converted ALTER owner TYPE text USING 'C-' || owner;
		DROP TABLE rebuilt; CREATE TABLE rebuilt (id int PRIMARY KEY, at timestamptz, first_owner int, owner int)`)
	p.Hold("a", "converted", "owner = 'C-3'")
	p.Hold("b", "rebuilt", "owner = 99")
	p.WritePolicy(archivetest.AgedPolicy(", keep: 1y, grace: 0", "converted", "rebuilt"))
	keeper, err := NewKeeper(t.Context(), p.Connect(), p.Policy)
	require.NoError(t, err)
	expiry, err := keeper.Expire(t.Context(), Terms{AsOf: time.Now(), Rules: []string{"converted", "rebuilt"}})
	require.NoError(t, err)
	notes := strings.Join(expiry.Notes(), "\n")
	require.Contains(t, notes, "may have been converted")
	require.Contains(t, notes, "may have passed to another column")
	require.Equal(t, []int{20, 20}, []int{len(p.Archived("public.converted", "id")), len(p.Archived("public.rebuilt", "id"))})
}
