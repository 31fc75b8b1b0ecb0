package cli

import (
	"fmt"
	"testing"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
)

func TestABareRefusalOfAWriteGetsItsRemedy(t *testing.T) {
	denied := &pgconn.PgError{Severity: "ERROR", Code: pgerrcode.InsufficientPrivilege, Message: "permission denied for table restore"}
	require.ErrorContains(t, withRoleRemedy(denied), "table restore (SQLSTATE 42501): this command needs a role that may write")
	for _, err := range []error{nil, fmt.Errorf("%w: grant it", denied), &pgconn.PgError{Code: pgerrcode.UndefinedTable}} {
		require.Equal(t, err, withRoleRemedy(err))
	}
}
