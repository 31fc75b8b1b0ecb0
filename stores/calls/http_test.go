package calls_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/dbschema"
	"github.com/ebb/ebb/internal/testkit/pgtest"
	"github.com/ebb/ebb/stores/calls"
)

func TestWithoutScopeOtherCredentialsNeitherReadNorRepeatACall(t *testing.T) {
	ctx, db := t.Context(), pgtest.New(t)
	require.NoError(t, dbschema.Calls.Migrate(ctx, db.Pool))
	require.NoError(t, pgx.BeginFunc(ctx, db.Pool, func(tx pgx.Tx) error { return calls.Register(ctx, tx, "shop") }))
	runs := 0
	pay := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { runs++; fmt.Fprint(w, "receipt") })
	middleware := calls.Middleware{Pool: db.Pool, Client: "shop"}
	post := func(key, header, caller string) *httptest.ResponseRecorder {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/pay", nil)
		r.Header.Set("Idempotency-Key", key)
		r.Header.Set("X-Request-Id", fmt.Sprint(runs))
		r.Header.Set("User-Agent", fmt.Sprint(runs))
		if header == "TLS" {
			r.TLS = &tls.ConnectionState{PeerCertificates: []*x509.Certificate{{Raw: []byte(caller)}}}
		} else {
			r.Header.Set(header, caller)
		}
		middleware.Wrap(pay).ServeHTTP(w, r)
		return w
	}
	for i, header := range []string{"Authorization", "Cookie", "X-API-Key", "X-Forwarded-User", "TLS"} {
		post(header, header, "alice")
		require.Equal(t, http.StatusUnprocessableEntity, post(header, header, "bob").Code, header)
		require.Equal(t, http.StatusUnprocessableEntity, post(header, "Accept", "nobody").Code, header)
		require.Equal(t, "receipt", post(header, header, "alice").Body.String(), header)
		require.Equal(t, i+1, runs, header)
	}

	middleware.Scope = func(*http.Request) string { return "alice" }
	post("k", "Authorization", "old token")
	require.Equal(t, "true", post("k", "Authorization", "new token").Header().Get("Idempotent-Replayed"))
}
