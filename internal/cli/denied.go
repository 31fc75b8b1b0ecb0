package cli

import (
	"fmt"
	"strings"

	"github.com/jackc/pgerrcode"

	"github.com/ebb/ebb/internal/postgres"
)

// withRoleRemedy completes the server's refusal of a command that writes, unless a remedy follows it already.
func withRoleRemedy(err error) error {
	code := postgres.Code(err)
	if code != pgerrcode.InsufficientPrivilege && code != pgerrcode.ReadOnlySQLTransaction || !strings.HasSuffix(err.Error(), "(SQLSTATE "+code+")") {
		return err
	}
	return fmt.Errorf("%w: this command needs a role that may write: give EBB_DATABASE_URL the workers' URL, or see ebb doctor for the grants", err)
}
