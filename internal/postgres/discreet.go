package postgres

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"
)

// Discreet takes row data out of the text of each server's error that err wraps. Whatever goes to a log, a workflow's
// history, the ledger or a webhook passes through it. The result still unwraps to err.
func Discreet(err error) error {
	if err == nil {
		return nil
	}
	text := err.Error()
	for _, server := range serverErrors(err) {
		filtered := *server
		filtered.Message = DiscreetMessage(server)
		text = strings.ReplaceAll(text, server.Error(), filtered.Error())
	}
	return discreetError{text, err}
}

type discreetError struct {
	text  string
	cause error
}

func (e discreetError) Error() string { return e.text }

func (e discreetError) Unwrap() error { return e.cause }

func serverErrors(err error) (found []*pgconn.PgError) {
	switch err := err.(type) { //nolint:errorlint // errors.As stops at the first
	case *pgconn.PgError:
		return []*pgconn.PgError{err}
	case interface{ Unwrap() error }:
		return serverErrors(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, each := range err.Unwrap() {
			found = append(found, serverErrors(each)...)
		}
	}
	return found
}

// value matches the ways in which PostgreSQL's own messages show a bad value: in quotes, after a colon, or as a bare number.
var value = regexp.MustCompile(`(?s)(: ).*|".*"|( )-?\d\S*`)

// DiscreetMessage is the server's message without what a function raised or a failed cast shows, since either may be a row's data.
func DiscreetMessage(server *pgconn.PgError) string {
	if author := authorOf(server); author != "" {
		return author + " gave an error that may quote a row: read it in PostgreSQL's log"
	}
	if pgerrcode.IsDataException(server.Code) {
		return value.ReplaceAllString(server.Message, "${1}${2}(a row's value)")
	}
	// A name that is not in the statement's text may come from a row, as in a cast to regclass.
	if slices.Contains(unknownNames, server.Code) && server.Position == 0 && server.InternalPosition == 0 {
		return quoted.ReplaceAllString(server.Message, "(a name, which may be a row's value)")
	}
	return server.Message
}

var (
	quoted       = regexp.MustCompile(`(?s)".*"`)
	unknownNames = []string{
		pgerrcode.UndefinedTable, pgerrcode.UndefinedObject, pgerrcode.UndefinedFunction, pgerrcode.InvalidName, pgerrcode.SyntaxError, pgerrcode.InvalidSchemaName,
	}
)

// authorOf names the function that had a say in an error's text, or returns "" if PostgreSQL alone chose it.
// The SQLSTATE cannot tell, since a function may raise any.
func authorOf(server *pgconn.PgError) string {
	// The other lines of the context can quote a statement or a row.
	innermost := functionLine.FindString(server.Where)
	switch {
	case server.Routine == "exec_stmt_raise", server.Routine == "exec_stmt_assert",
		strings.HasPrefix(server.File, "plpy_"), server.File == "plperl.c", server.File == "pltcl.c":
		return cmp.Or(innermost, "a function")
	case pgerrcode.IsSyntaxErrororAccessRuleViolation(server.Code) && server.Code != pgerrcode.InsufficientPrivilege && strings.Contains(innermost, "EXECUTE"):
		return innermost // a value in a statement that was built wrongly reads as a name
	}
	return ""
}

var functionLine = regexp.MustCompile(`^PL/pgSQL function .*`)
