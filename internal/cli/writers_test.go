package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/cli/app"
)

func TestEachWriterIsACommandAndNoDryRunWrites(t *testing.T) {
	parse := func(line string) *cobra.Command {
		cmd, flags, err := commands{&app.App{}}.rootCommand().Find(strings.Fields(line))
		require.NoError(t, err, line)
		require.NoError(t, cmd.ParseFlags(flags), line)
		return cmd
	}
	for _, line := range writers {
		require.Equal(t, "ebb "+line, parse(line).CommandPath())
	}
	for line, want := range map[string]bool{
		"status": false, "run": true, "restore": true, "restore --dry-run": false, "restore --dry-run=false": true,
		"migrate --print": false, "messages finalize": false, "messages finalize --apply": true,
	} {
		require.Equal(t, want, writes(parse(line)), line)
	}
}
