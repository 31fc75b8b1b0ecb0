package stagecommand

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEachSendersFilesAreSortedAmongTheirPlaces(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"a10", "a9", "b2", "b1"} {
		text := fmt.Sprintf(`<IDOC><EDI_DC40><SNDPRN>%s</SNDPRN><DOCNUM>%s</DOCNUM></EDI_DC40></IDOC>`, name[:1], name[1:])
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
	require.Equal(t, []string{"a9", "b1", "-", "a10", "b2"}, inDocumentOrder(t.Context(), []string{"a10", "b2", "-", "a9", "b1"}))
	reused := []string{"b1", "b2", "b1"}
	require.Equal(t, reused, inDocumentOrder(t.Context(), reused))
}
