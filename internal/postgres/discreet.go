package postgres

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"
)

var quotedValue = regexp.MustCompile(`(?s)".*"`)

// DiscreetMessage is the server's message without what a function raised or a failed cast quotes, since either may be a row's data.
func DiscreetMessage(server *pgconn.PgError) string {
	if raiser := raiserOf(server); raiser != "" {
		return raiser + " gave an error that may quote a row: read it in PostgreSQL's log"
	}
	if pgerrcode.IsDataException(server.Code) {
		return quotedValue.ReplaceAllString(server.Message, "(a row's value)")
	}
	return server.Message
}

// raiserOf names the code that chose an error's text, or returns "" if PostgreSQL did. The SQLSTATE
// cannot tell, since a function may raise any.
func raiserOf(server *pgconn.PgError) string {
	switch {
	case server.Routine == "exec_stmt_raise", server.Routine == "exec_stmt_assert":
		// The lines after the first can quote a statement or a row.
		innermost, _, _ := strings.Cut(server.Where, "\n")
		return cmp.Or(innermost, "a function")
	case strings.HasPrefix(server.File, "plpy_"), server.File == "plperl.c", server.File == "pltcl.c":
		return "a function"
	}
	return ""
}

// DiscreetText is an error's text, with DiscreetMessage in place of the server's message.
func DiscreetText(err error) string {
	server, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err.Error()
	}
	discreet := *server
	discreet.Message = DiscreetMessage(server)
	return strings.ReplaceAll(err.Error(), server.Error(), discreet.Error())
}
