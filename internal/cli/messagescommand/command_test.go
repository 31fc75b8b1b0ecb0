package messagescommand

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/stores/messages/admin"
)

func TestFiltersThatWouldChooseWronglyAreRefused(t *testing.T) {
	for want, args := range map[string][]string{
		"--interface is empty": {"--interface="}, "--to is not after --from": {"--from=2024-05-02", "--to=2024-05-01"},
	} {
		var flags filterFlags
		cmd := &cobra.Command{}
		flags.addFlags(cmd, "messages")
		require.NoError(t, cmd.ParseFlags(args))
		_, err := flags.filter()
		require.ErrorContains(t, err, want)
	}
}

func TestAPayloadCannotSteerTheTerminal(t *testing.T) {
	var out strings.Builder
	var shown admin.Shown
	shown.Text = new("a\x1b[2J\r\nb")
	printMessage(&out, shown)
	require.Contains(t, out.String(), "a\uFFFD[2J\nb\n")
}
