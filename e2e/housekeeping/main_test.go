// Package housekeeping_test runs ebb's commands against real servers, and judges them by the
// tables and the files that they leave.
package housekeeping_test

import (
	"flag"
	"os"
	"syscall"
	"testing"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

// unprivileged makes a command give up root, whom no file's permissions bind.
const unprivileged = "EBBTEST_UNPRIVILEGED"

const nobody = 65534

func TestMain(m *testing.M) {
	if os.Getenv(unprivileged) != "" && os.Getuid() == 0 {
		if err := syscall.Setuid(nobody); err != nil {
			panic(err)
		}
	}
	// Many tests here wait for a lease or a heartbeat to run out, and use no core meanwhile.
	if err := flag.Set("test.parallel", "12"); err != nil {
		panic(err)
	}
	ebbtest.Main(m)
}
