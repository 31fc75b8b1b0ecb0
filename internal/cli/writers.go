package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// writers are the commands that write to the database, and so may create or upgrade the tables that they need.
var writers = []string{
	"run", "worker", "schedule apply", "migrate", "approve", "pause", "resume", "cancel", "partition", "compact",
	"archive reindex", "archive expire", "archive rewrite", "restore", "undo", "hold add", "hold release", "erase", "erasures dismiss",
	"erasures confirm", "erasures cancel", "key rotate", "export",
	"messages interface add", "messages interface retry", "messages interface remove",
	"messages send", "messages claim", "messages complete", "messages fail", "messages restart", "messages edit",
	"messages acknowledge", "messages cancel", "messages finalize", "messages refresh-adapters",
	"calls rotate", "stage load", "stage compose", "stage publish",
}

// dryRunFlags has the value with which each of these flags keeps a writer from writing.
var dryRunFlags = map[string]string{"dry-run": "true", "print": "true", "apply": "false"}

// writes reports whether a command, with the flags that it was given, writes to the database.
func writes(cmd *cobra.Command) bool {
	for name, dry := range dryRunFlags {
		if flag := cmd.Flags().Lookup(name); flag != nil && flag.Value.String() == dry {
			return false
		}
	}
	return slices.Contains(writers, strings.TrimPrefix(cmd.CommandPath(), "ebb "))
}
