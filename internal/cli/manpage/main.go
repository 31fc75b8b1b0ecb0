// Command manpage prints ebb's manual page, for the release's packages.
package main

import (
	"log"
	"os"

	"github.com/ebb/ebb/internal/cli"
)

func main() {
	if _, err := os.Stdout.WriteString(cli.ManPage()); err != nil {
		log.Fatal(err)
	}
}
