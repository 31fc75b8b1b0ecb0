package operations_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

const apiKey = "not-a-real-key"

// selfSigned writes cert.pem and key.pem, which serve as the authority, the server and the client.
func selfSigned(t *testing.T, p *ebbtest.Project) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{DNSNames: []string{"temporal.test"}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(p.Path("cert.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	require.NoError(t, os.WriteFile(p.Path("key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	pair, err := tls.LoadX509KeyPair(p.Path("cert.pem"), p.Path("key.pem"))
	require.NoError(t, err)
	return pair
}

// guardedTemporal puts a front before the tests' Temporal that asks for a client certificate and an API key.
func guardedTemporal(t *testing.T, identity tls.Certificate) (address string) {
	quiet := log.New(io.Discard, "", 0)
	plain := &http.Transport{Protocols: new(http.Protocols)}
	plain.Protocols.SetUnencryptedHTTP2(true)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: pgtest.Temporal(t)})
	proxy.Transport, proxy.ErrorLog = plain, quiet
	proxy.ModifyResponse = func(response *http.Response) error {
		// gRPC sends an error as headers alone, and the proxy would flush them apart from the stream's end.
		for _, name := range []string{"Grpc-Status", "Grpc-Message", "Grpc-Status-Details-Bin"} {
			if values := response.Header[name]; values != nil {
				if response.Trailer == nil {
					response.Trailer = http.Header{}
				}
				response.Trailer[name] = values
				delete(response.Header, name)
			}
		}
		return nil
	}
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+apiKey {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		r.Header.Del("Authorization")
		proxy.ServeHTTP(w, r)
	}))
	clients := x509.NewCertPool()
	clients.AddCert(identity.Leaf)
	front.EnableHTTP2, front.Config.ErrorLog = true, quiet
	front.TLS = &tls.Config{Certificates: []tls.Certificate{identity}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clients}
	front.StartTLS()
	t.Cleanup(front.Close)
	return front.Listener.Addr().String()
}

func TestAClusterWithMutualTLSAnAPIKeyAndANamespace(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(5), eventsRule)
	_, err := pgtest.TemporalClient(t, "").WorkflowService().RegisterNamespace(t.Context(), &workflowservice.RegisterNamespaceRequest{
		Namespace: p.Queue, WorkflowExecutionRetentionPeriod: durationpb.New(24 * time.Hour),
	})
	require.NoError(t, err)
	address := "--temporal-address=" + guardedTemporal(t, selfSigned(t, p))
	p.Setenv("TEMPORAL_ADDRESS", "")
	p.Setenv("TEMPORAL_NAMESPACE", p.Queue)
	p.Setenv("TEMPORAL_API_KEY", "a-wrong-key")
	p.Setenv("TEMPORAL_TLS_SERVER_CA_CERT_PATH", p.Path("cert.pem"))
	p.Setenv("TEMPORAL_TLS_SERVER_NAME", "temporal.test")
	require.Contains(t, p.Ebb(1, "schedule", "list", address).Stderr, "cannot reach Temporal")
	p.Setenv("TEMPORAL_TLS_CLIENT_CERT_PATH", p.Path("cert.pem"))
	p.Setenv("TEMPORAL_TLS_CLIENT_KEY_PATH", p.Path("key.pem"))
	refusal := p.Ebb(1, "schedule", "list", address).Stderr
	require.Contains(t, refusal, "403")
	require.NotContains(t, refusal, "a-wrong-key")

	p.Setenv("TEMPORAL_API_KEY", apiKey)
	eventually(t, "the namespace is known", func() bool { return p.Start("schedule", "list", address).Status() == 0 })
	p.Run(0, address)
	require.Zero(t, p.Int(dueEvents))
	_, err = pgtest.TemporalClient(t, p.Queue).DescribeWorkflow(t.Context(), p.Queue+"-housekeeping", "")
	require.NoError(t, err)
}
