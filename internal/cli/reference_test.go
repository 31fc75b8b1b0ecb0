package cli

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/config"
)

var writeReference = flag.Bool("write-reference", false, "write docs/reference/commands.md anew")

func TestCommandReferenceIsCurrent(t *testing.T) {
	const (
		path       = "../../docs/reference/commands.md"
		regenerate = "go test ./internal/cli -run TestCommandReference -write-reference"
	)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "EBB_") {
			t.Setenv(name, "") // it would show as a flag's default
		}
	}
	settings, err := config.Load()
	require.NoError(t, err)
	root := commands{&app.App{Settings: settings}}.rootCommand()

	var page strings.Builder
	fmt.Fprintf(&page, "# Commands\n\n<!-- Generated from the commands by: %s -->\n\n%s\n\n", regenerate, root.Long)
	page.WriteString("| Command | Purpose |\n|---|---|\n")
	for _, cmd := range root.Commands() {
		fmt.Fprintf(&page, "| [`%s`](#ebb-%s) | %s |\n", cmd.CommandPath(), cmd.Name(), cmd.Short)
	}
	page.WriteString("\nEvery command takes these flags:\n")
	describeFlags(&page, root)
	describeSubcommands(&page, root, "##")
	want := strings.ReplaceAll(page.String(), "`by "+app.Caller()+"`", "`by USER@HOST`")

	if *writeReference {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o644))
	}
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, want, string(got), "the command reference is stale: run %s", regenerate)
}

var escapeMarkdown = strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`).Replace

func describeSubcommands(page *strings.Builder, parent *cobra.Command, heading string) {
	for _, cmd := range parent.Commands() {
		if cmd.Hidden {
			continue
		}
		fmt.Fprintf(page, "\n%s %s\n\n%s\n", heading, cmd.CommandPath(), escapeMarkdown(cmp.Or(cmd.Long, cmd.Short+".")))
		if cmd.Use != cmd.Name() {
			fmt.Fprintf(page, "\nUsage: `%s %s`\n", parent.CommandPath(), cmd.Use)
		}
		if cmd.Example != "" {
			fmt.Fprintf(page, "\n```sh%s\n```\n", strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n"))
		}
		describeFlags(page, cmd)
		describeSubcommands(page, cmd, heading+"#")
	}
}

func describeFlags(page *strings.Builder, cmd *cobra.Command) {
	if !cmd.HasAvailableLocalFlags() {
		return
	}
	page.WriteString("\n| Flag | Meaning | Default |\n|---|---|---|\n")
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		value, usage := pflag.UnquoteUsage(f)
		var initial string
		switch f.DefValue {
		case "", "0", "false", "[]":
		default:
			initial = "`" + f.DefValue + "`"
		}
		fmt.Fprintf(page, "| `%s` | %s | %s |\n", strings.TrimSpace("--"+f.Name+" "+value), escapeMarkdown(usage), initial)
	})
}
