package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/ebb/ebb/internal/cli/app"
	"github.com/ebb/ebb/internal/cli/console"
	"github.com/ebb/ebb/internal/fleet"
)

// consoleMemory is where the garbage collector starts to work harder, unless GOMEMLIMIT says otherwise.
const consoleMemory = 160 << 20

func (a commands) consoleCommand() *cobra.Command {
	var many fleetFlags
	var exposure console.Exposure
	var options console.Options
	var temporalUI string
	cmd := app.Command("console", "Serve web pages and an API that show databases and their archives", func(ctx context.Context) (err error) {
		exposure.Token = os.Getenv(console.TokenVariable)
		opening, err := exposure.Check()
		if err != nil {
			return app.BadCall(err)
		}
		if temporalUI != "" && !fleet.IsWebAddress(temporalUI) {
			return app.BadCallf("--temporal-ui is not the address of Temporal's Web UI: write it like https://temporal.example.com, with no password")
		}
		if options.Single = !many.given(); options.Single {
			if _, err := a.LoadPolicy(); err != nil {
				return err
			}
		}
		if options.Fleet, err = a.openFleet(many); err != nil {
			return err
		}
		_, hasCluster, _ := a.TemporalOptions() // the console works without Temporal
		for _, db := range options.Fleet {
			if db.TemporalUI = cmp.Or(db.TemporalUI, temporalUI); !hasCluster {
				db.LocalUI = a.LocalTemporalUI
			}
		}
		if os.Getenv("GOMEMLIMIT") == "" {
			debug.SetMemoryLimit(consoleMemory)
		}
		return a.serveConsole(ctx, opening, options)
	})
	cmd.Long = "Serve web pages, and the same as JSON under /api/. It changes nothing, and works with a role that may only read.\n\n" +
		"It shows personal data, so each request needs the token in " + console.TokenVariable + ". Without that variable it makes a token, and prints a link that signs in."
	many.addTo(cmd, "how long a database may take to answer")
	flags := cmd.Flags()
	flags.StringVar(&exposure.Listen, "listen", console.DefaultAddress, "where to listen; off loopback it needs TLS")
	flags.StringArrayVar(&exposure.Hosts, "host", nil, "a name by which people reach it; repeat it for several")
	flags.StringVar(&exposure.CertFile, "tls-cert", "", "a PEM file with the certificate and its chain")
	flags.StringVar(&exposure.KeyFile, "tls-key", "", "a PEM file with the certificate's key")
	flags.BoolVar(&exposure.BehindTLSProxy, "behind-tls-proxy", false, "a proxy in front of it provides TLS")
	flags.BoolVar(&options.NoLookups, "no-lookups", false, "show no archived row, in the pages or in the API")
	flags.StringVar(&temporalUI, "temporal-ui", "", "the address of a cluster's Web UI, to which runs link")
	return cmd
}

// consoleStart is what the console prints once it listens.
type consoleStart struct {
	URL string `json:"url"`
}

func (a commands) serveConsole(ctx context.Context, opening console.Opening, options console.Options) error {
	listener, err := net.ListenTCP("tcp", opening.Address)
	if err != nil {
		return app.BadCallf("cannot serve the console (%v): give --listen a free HOST:PORT", err)
	}
	defer listener.Close()
	options.Access, options.Limits, options.Version = opening.Access, console.DefaultLimits, a.Version
	if options.Log = slog.New(slog.NewTextHandler(a.Stderr, nil)); a.Settings.LogFormat == "json" {
		options.Log = slog.New(slog.NewJSONHandler(a.Stderr, nil))
	}
	start := consoleStart{opening.Link(listener.Addr())}
	if err := app.Show(a.App, start, func(w io.Writer) { fmt.Fprintln(w, start.URL) }); err != nil {
		return err
	}
	if opening.TokenInLink {
		a.Say("the console is up; the link signs in whoever has it, until Ctrl-C")
	} else {
		a.Say("the console is up; sign in with the token in " + console.TokenVariable)
	}
	return console.New(options).Serve(ctx, listener, opening.Certificate)
}
