package stores_test

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/stores/calls"
)

func TestMiddleware(t *testing.T) {
	t.Parallel()
	s := newCalls(t)
	s.setClock(time.Now())
	var handler http.Handler
	send := func(method, path, key, body string) *httptest.ResponseRecorder {
		r, w := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
		if key != "" {
			r.Header.Set("Idempotency-Key", key)
		}
		handler.ServeHTTP(w, r)
		return w
	}
	handler = calls.Middleware{
		Pool: s.Pool, Client: "shop", MaxBodyBytes: 20, Log: slog.New(slog.DiscardHandler),
		Scope: func(r *http.Request) string { return r.Host },
	}.Wrap(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tx := calls.Tx(r.Context())
		if tx == nil {
			return
		}
		body, _ := io.ReadAll(r.Body)
		_, err := tx.Exec(ctx, `INSERT INTO work VALUES ($1)`, string(body))
		require.NoError(t, err)
		status := http.StatusCreated
		switch string(body) {
		case "overlap":
			require.Equal(t, http.StatusConflict, send("POST", "/", "c", "overlap").Code)
		case "outage":
			status = http.StatusBadGateway
		case "408", "409", "425", "429", "404":
			status, _ = strconv.Atoi(string(body))
		case "dry run":
			defer calls.DoNotStore(r.Context())
		case "swallowed":
			_, _ = tx.Exec(ctx, `SELECT 1/0`)
		}
		w.Header().Set("Location", "/made")
		w.WriteHeader(status)
		fmt.Fprintf(w, "made %s\xff", body)
	}))

	for _, want := range []struct {
		method, path, key, body string
		status                  int
	}{
		{"GET", "/", "", "", 200},
		{"POST", "/", "", "no key", 400},
		{"POST", "/", `"open`, "bad key", 400},
		{"POST", "/", "a, b", "two keys", 400},
		{"POST", "/", "big", strings.Repeat("x", 21), 413},
		{"POST", "/", `"a"`, "first", 201},
		{"POST", "/", `"a"`, "changed", 422},
		{"POST", "/elsewhere", `"a"`, "first", 422},
		{"POST", "http://other.test/", `"a"`, "other caller", 201},
		{"PATCH", "/", "b", "outage", 502},
		{"PATCH", "/", "b", "swallowed", 500},
		{"PATCH", "/", "b", "408", 408},
		{"PATCH", "/", "b", "409", 409},
		{"PATCH", "/", "b", "425", 425},
		{"PATCH", "/", "b", "429", 429},
		{"PATCH", "/", "b", "dry run", 201},
		{"PATCH", "/", "b", "recovered", 201},
		{"POST", "/", "d", "404", 404},
		{"POST", "/", "d", "after a stored 404", 422},
		{"POST", "/", "c", "overlap", 201},
	} {
		require.Equal(t, want.status, send(want.method, want.path, want.key, want.body).Code, "%+v", want)
	}
	repeat := send("POST", "/", "a", "first")
	require.Equal(t, http.StatusCreated, repeat.Code)
	require.Equal(t, "made first\xff", repeat.Body.String())
	require.Equal(t, http.Header{"Location": {"/made"}, "Idempotent-Replayed": {"true"}}, repeat.Header())

	for _, by := range []string{"first", "second"} {
		s.advance(responses.Period)
		s.rotate(responses, by)
	}
	require.Equal(t, http.StatusGone, send("POST", "/", "a", "first").Code)
	require.Equal(t, []string{"404", "first", "other caller", "overlap", "recovered"}, s.Sorted(`TABLE work`))
}
