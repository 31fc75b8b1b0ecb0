package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ebb/ebb/internal/cli/app"
)

// ManPage returns ebb(1), made from the commands' help.
func ManPage() string {
	root := commands{&app.App{}}.rootCommand()
	var page strings.Builder
	fmt.Fprintf(&page, ".TH EBB 1\n.SH NAME\nebb \\- %s\n.SH SYNOPSIS\n.B ebb\n.I command\n[flags]\n.SH DESCRIPTION\n%s\n.SH OPTIONS\n",
		roff(root.Short), roff(root.Long))
	manFlags(&page, root)
	page.WriteString(".SH COMMANDS\n")
	manCommands(&page, root)
	return page.String()
}

func manCommands(page *strings.Builder, parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if cmd.Hidden {
			continue
		}
		fmt.Fprintf(page, ".SS %s\n%s\n", roff(parent.CommandPath()+" "+cmd.Use), roff(cmp.Or(cmd.Long, cmd.Short+".")))
		if cmd.Example != "" {
			fmt.Fprintf(page, ".PP\n.nf\n%s\n.fi\n", roff(cmd.Example))
		}
		manFlags(page, cmd)
		manCommands(page, cmd)
	}
}

func manFlags(page *strings.Builder, cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if value, usage := pflag.UnquoteUsage(f); !f.Hidden {
			fmt.Fprintf(page, ".TP\n\\fB%s\\fR %s\n%s\n", roff("--"+f.Name), roff(value), roff(usage))
		}
	})
}

// roff escapes text. A line that starts with a dot or an apostrophe would be a request.
func roff(text string) string {
	var escaped strings.Builder
	for _, r := range `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "\n", "\n\\&").Replace(text) {
		if r < 0x80 {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, `\[u%04X]`, r)
		}
	}
	return escaped.String()
}
