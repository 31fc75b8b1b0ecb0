// Command ebb keeps high-volume PostgreSQL tables small.
package main

import (
	"os"

	"github.com/ebb/ebb/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
