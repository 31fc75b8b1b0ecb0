package postgres

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"
)

// Code returns the SQLSTATE of err, or "" if the server did not send it.
func Code(err error) string {
	if server, ok := errors.AsType[*pgconn.PgError](err); ok {
		return server.Code
	}
	return ""
}

// IsLockTimeout reports whether the statement gave way to another transaction.
func IsLockTimeout(err error) bool {
	switch Code(err) {
	case pgerrcode.LockNotAvailable, pgerrcode.DeadlockDetected, pgerrcode.SerializationFailure:
		return true
	}
	return false
}

// IsStatementTimeout reports whether the server cancelled the statement.
func IsStatementTimeout(err error) bool {
	return Code(err) == pgerrcode.QueryCanceled
}

// IsTransient reports whether the same work may succeed later with nobody's help.
func IsTransient(err error) bool {
	if code := Code(err); code != "" {
		return pgerrcode.IsConnectionException(code) || pgerrcode.IsOperatorIntervention(code) ||
			pgerrcode.IsTransactionRollback(code) || code == pgerrcode.TooManyConnections ||
			code == pgerrcode.IdleInTransactionSessionTimeout || code == pgerrcode.ReadOnlySQLTransaction
	}
	_, network := errors.AsType[*net.OpError](err)
	_, connect := errors.AsType[*pgconn.ConnectError](err)
	return network || connect || pgconn.Timeout(err) || pgconn.SafeToRetry(err) ||
		errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}

// ExplainLockTable adds the cause and the remedy to the error of a statement that needed too many locks.
func ExplainLockTable(err error) error {
	if server, ok := errors.AsType[*pgconn.PgError](err); ok && server.Code == pgerrcode.OutOfMemory && strings.Contains(server.Hint, "max_locks_per_transaction") {
		return fmt.Errorf("%w: one statement must lock every partition of a table, and its indexes: raise max_locks_per_transaction", err)
	}
	return err
}
