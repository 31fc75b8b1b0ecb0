// Package calls runs synchronous calls exactly once. A call's response is stored in the
// transaction that holds the call's own work, so both commit or neither does.
//
// The tables come from ebb migrate --store calls, and a RotateJob keeps them small.
package calls

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// MaxIDBytes is the length of the longest call ID.
const MaxIDBytes = 512

// After each of these errors the handler has not run, and the transaction is as it was.
var (
	// ErrResponseGone means that the call ran, but longer ago than responses are kept.
	ErrResponseGone = errors.New("the call has run already, and its response is no longer kept: look up its outcome, and do not send it again")
	// ErrDifferentRequest means that the ID belongs to a call with another request.
	ErrDifferentRequest = errors.New("the call ID was used for a different request: give each call an ID of its own")
	// ErrInProgress means that another transaction has the ID. Only a call with NoWait gets it.
	ErrInProgress = errors.New("the call is still running: repeat it later")
	// ErrBadID means that the ID is empty, too long or not text.
	ErrBadID = fmt.Errorf("a call ID must be 1 to %d bytes of UTF-8 without NUL", MaxIDBytes)
	// ErrUnknownClient means that the client has no tables.
	ErrUnknownClient = errors.New("the client has no tables: add it to stores.calls.clients, and run ebb calls rotate")
)

// Call is one call or a repeat of it.
type Call struct {
	// Client is a name under stores.calls.clients.
	Client string
	ID     string
	// Request tells a repeat from another call with the same ID. Only its hash is stored.
	Request []byte
	// NoWait returns ErrInProgress where Do would wait for a concurrent repeat to end.
	NoWait bool
}

// Result is a call's response.
type Result struct {
	Response []byte
	// Repeated means that the response is the stored one, and the handler did not run.
	Repeated bool
}

// Handler does a call's work in tx and returns its response. If it fails, its work is undone
// and nothing is stored, so a repeat runs it again.
type Handler func(ctx context.Context, tx pgx.Tx) (response []byte, err error)

// Register creates a client's tables unless they are there. The first rotation does the same.
func Register(ctx context.Context, tx pgx.Tx, client string) error {
	_, err := tx.Exec(ctx, `SELECT ebb_calls.register($1)`, client)
	return explain(err)
}

// Do runs the handler unless the call's ID is known. The transaction must be READ COMMITTED.
// Commit it soon after Do returns, and pass the response on only once that has succeeded.
func Do(ctx context.Context, tx pgx.Tx, call Call, handler Handler) (Result, error) {
	if call.ID == "" || len(call.ID) > MaxIDBytes || !utf8.ValidString(call.ID) || strings.ContainsRune(call.ID, 0) {
		return Result{}, ErrBadID
	}
	if err := lock(ctx, tx, call); err != nil {
		return Result{}, err
	}
	hash := sha256.Sum256(call.Request)
	var knownHash, response []byte
	switch err := tx.QueryRow(ctx, `SELECT * FROM ebb_calls.find($1, $2)`, call.Client, call.ID).Scan(&knownHash, &response); {
	case err != nil:
		return Result{}, err
	case knownHash == nil:
		return run(ctx, tx, call, hash[:], handler)
	case !bytes.Equal(knownHash, hash[:]):
		return Result{}, ErrDifferentRequest
	case response == nil:
		return Result{}, ErrResponseGone
	}
	return Result{Response: response, Repeated: true}, nil
}

// lock gives the transaction the call's ID until it ends. A key in a table could not do that,
// since two repeats may write to different tables of a pair.
func lock(ctx context.Context, tx pgx.Tx, call Call) error {
	const key = `hashtextextended('ebb_calls call ' || client || ' ' || $2::text, 0)`
	take := `pg_advisory_xact_lock(` + key + `) IS NOT NULL`
	if call.NoWait {
		take = `pg_try_advisory_xact_lock(` + key + `)`
	}
	var locked bool
	var isolation string
	err := tx.QueryRow(ctx, `SELECT `+take+`, current_setting('transaction_isolation')
		FROM ebb_calls.pair WHERE client = $1 AND kind = 'ids'`, call.Client, call.ID).Scan(&locked, &isolation)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return fmt.Errorf("%q: %w", call.Client, ErrUnknownClient)
	case err != nil:
		return explain(err)
	case !strings.HasSuffix(isolation, "committed"):
		return fmt.Errorf("a %s transaction cannot see a repeat that has just committed: begin it as READ COMMITTED", isolation)
	case !locked:
		return ErrInProgress
	}
	return nil
}

// run uses a savepoint, so that a caller who commits after a failure keeps no half of the call.
func run(ctx context.Context, tx pgx.Tx, call Call, hash []byte, handler Handler) (Result, error) {
	var response []byte
	err := pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) (err error) {
		if response, err = handler(ctx, tx); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `SELECT ebb_calls.store($1, $2, $3, coalesce($4::bytea, ''))`, call.Client, call.ID, hash, response)
		return err
	})
	if err != nil {
		return Result{}, err
	}
	return Result{Response: response}, nil
}

func explain(err error) error {
	server, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok:
		return err
	case server.Code == pgerrcode.UndefinedTable, server.Code == pgerrcode.InvalidSchemaName:
		return fmt.Errorf("%w: run ebb migrate --store calls", err)
	case server.ConstraintName == "client_name":
		return errors.New(`a client's name must be up to 40 of a-z, 0-9, "-" and "_", with a letter or a digit first`)
	}
	return err
}
