package calls

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	maxKeyBytes         = 255
	defaultMaxBodyBytes = 1 << 20
)

var (
	// quotedKey is a String of HTTP's structured fields. Many senders leave the quotes out.
	quotedKey = regexp.MustCompile(`^"((?:[ !#-\[\]-~]|\\["\\])+)"$`)
	bareKey   = regexp.MustCompile(`^[!#-+\--~]+$`)
	unescape  = strings.NewReplacer(`\"`, `"`, `\\`, `\`)

	errNotStored = errors.New("the response is not to be stored")

	// retryStatuses ask the caller to try again, which a stored response would make useless.
	retryStatuses = []int{http.StatusRequestTimeout, http.StatusConflict, http.StatusTooEarly, http.StatusTooManyRequests}
)

// Middleware runs each POST and PATCH once for its Idempotency-Key header.
type Middleware struct {
	Pool *pgxpool.Pool
	// Client is a name under stores.calls.clients.
	Client string
	// Scope names the authenticated caller, and gives each caller keys of its own. If it is nil, all share
	// their keys, and a repeat with other credentials than the first request's gets status 422.
	Scope func(*http.Request) string
	// MaxBodyBytes bounds a request's body. The default is 1 MiB.
	MaxBodyBytes int64
	// Log gets the causes of status 500. The default is slog.Default.
	Log *slog.Logger
}

type (
	txKey      struct{}
	discardKey struct{}
)

// Tx returns the transaction in which a handler behind the middleware must do its work, or nil
// for a request that the middleware passed through. The middleware commits it.
func Tx(ctx context.Context) pgx.Tx {
	tx, _ := ctx.Value(txKey{}).(pgx.Tx)
	return tx
}

// DoNotStore has the middleware send the handler's response without storing it, and undo the work
// in Tx, so that a repeat runs the handler again. Call it at any time before the handler returns.
// It does nothing in a request that the middleware passed through.
func DoNotStore(ctx context.Context) {
	if discard, ok := ctx.Value(discardKey{}).(*atomic.Bool); ok {
		discard.Store(true)
	}
}

// Wrap returns next behind the middleware. A response is sent once it is committed. One with a
// status of 408, 409, 425, 429, or 500 or more, or after a failed statement or DoNotStore, is sent but
// not stored, and its work is undone.
func (m Middleware) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost && r.Method != http.MethodPatch {
			next.ServeHTTP(w, r)
			return
		}
		key, ok := idempotencyKey(r.Header)
		if !ok {
			problem(w, http.StatusBadRequest, fmt.Sprintf("send one Idempotency-Key header, with a quoted string of 1 to %d ASCII characters", maxKeyBytes))
			return
		}
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, cmp.Or(m.MaxBodyBytes, defaultMaxBodyBytes)))
		if large, ok := errors.AsType[*http.MaxBytesError](err); ok {
			problem(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("the body may have at most %d bytes", large.Limit))
			return
		}
		if err != nil {
			problem(w, http.StatusBadRequest, "the body could not be read")
			return
		}
		answer, err := m.serve(r, key, body, next)
		if err != nil {
			m.refuse(w, r, err)
			return
		}
		answer.send(w)
	})
}

func (m Middleware) serve(r *http.Request, key string, body []byte, next http.Handler) (answer response, err error) {
	call := Call{Client: m.Client, ID: key, NoWait: true, Request: fmt.Appendf(nil, "%s %s\n%s", r.Method, r.URL.RequestURI(), body)}
	if m.Scope != nil {
		call.ID = fmt.Sprintf("%x %s", sha256.Sum256([]byte(m.Scope(r))), key)
	} else {
		// As part of the ID, a token that was renewed between two attempts would run the call twice.
		call.Request = append(credentials(r), call.Request...)
	}
	err = pgx.BeginTxFunc(r.Context(), m.Pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		result, err := Do(r.Context(), tx, call, func(ctx context.Context, tx pgx.Tx) ([]byte, error) {
			var discard atomic.Bool
			ctx = context.WithValue(ctx, discardKey{}, &discard)
			answer = record(next, r.WithContext(context.WithValue(ctx, txKey{}, tx)), body)
			failedStatement := tx.Conn().PgConn().TxStatus() == 'E'
			passing := answer.Status >= http.StatusInternalServerError || slices.Contains(retryStatuses, answer.Status)
			if passing || discard.Load() || failedStatement && answer.Status >= http.StatusBadRequest {
				return nil, errNotStored
			}
			return json.Marshal(answer)
		})
		if err != nil || !result.Repeated {
			return err
		}
		answer.replayed = true
		return json.Unmarshal(result.Response, &answer)
	})
	if errors.Is(err, errNotStored) {
		return answer, nil
	}
	return answer, err
}

func (m Middleware) refuse(w http.ResponseWriter, r *http.Request, err error) {
	switch {
	case errors.Is(err, ErrInProgress):
		w.Header().Set("Retry-After", "1")
		problem(w, http.StatusConflict, err.Error())
	case errors.Is(err, ErrDifferentRequest) && m.Scope == nil:
		problem(w, http.StatusUnprocessableEntity, "the Idempotency-Key was used for a different request, or with other credentials: "+
			"give each call a key of its own, and repeat a call with the credentials that it had")
	case errors.Is(err, ErrDifferentRequest):
		problem(w, http.StatusUnprocessableEntity, err.Error())
	case errors.Is(err, ErrResponseGone):
		problem(w, http.StatusGone, err.Error())
	default:
		cmp.Or(m.Log, slog.Default()).ErrorContext(r.Context(), "exactly-once call failed", "client", m.Client, "error", err)
		problem(w, http.StatusInternalServerError, "the outcome is not known: repeat the request with the same Idempotency-Key")
	}
}

func idempotencyKey(header http.Header) (key string, ok bool) {
	values := header.Values("Idempotency-Key")
	if len(values) != 1 {
		return "", false
	}
	if quoted := quotedKey.FindStringSubmatch(values[0]); quoted != nil {
		key = unescape.Replace(quoted[1])
	} else {
		key = bareKey.FindString(values[0])
	}
	return key, key != "" && len(key) <= maxKeyBytes
}

func problem(w http.ResponseWriter, status int, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(struct {
		Title  string `json:"title"`
		Status int    `json:"status"`
		Detail string `json:"detail"`
	}{http.StatusText(status), status, detail}) // fails only if the caller has gone
}
