// Package reshape_test partitions, switches and compacts tables that have all kinds of dependents.
package reshape_test

import (
	"testing"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
)

func TestMain(m *testing.M) { ebbtest.Main(m) }

const scaffolding = `SELECT (SELECT count(*) FROM pg_class WHERE relname ~ '^ebb_(switch|convert)') + (SELECT count(*) FROM pg_proc WHERE proname ~ '^ebb_(switch|voucher)')
	+ (SELECT count(*) FROM ebb.undo)`
