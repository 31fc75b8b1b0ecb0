package operations_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ebb/ebb/internal/testkit/ebbtest"
	"github.com/ebb/ebb/internal/testkit/pgtest"
)

// slowAtFirst returns the address of a proxy that never answers its first connection.
func slowAtFirst(t *testing.T, target string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for first := true; ; first = false {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer client.Close()
				if first {
					_, _ = io.Copy(io.Discard, client)
				} else if server, err := net.Dial("tcp", target); err == nil {
					defer server.Close()
					go func() { _, _ = io.Copy(client, server) }()
					_, _ = io.Copy(server, client)
				}
			}()
		}
	}()
	return listener.Addr().String()
}

func TestASlowAnswerAtTheStartIsRetried(t *testing.T) {
	t.Parallel()
	p := ebbtest.New(t, events(5), eventsRule)
	database, err := url.Parse(p.URL)
	require.NoError(t, err)
	database.Host = slowAtFirst(t, database.Host)
	p.Setenv("EBB_DATABASE_URL", database.String())
	p.Setenv("TEMPORAL_ADDRESS", slowAtFirst(t, pgtest.Temporal(t)))
	p.StartRun().Wait(0)
	require.Zero(t, p.Int(dueEvents))
}

func TestDoctorFindsABucketThatRefusesOverwrites(t *testing.T) {
	t.Parallel()
	var written sync.Map
	bucket := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPut {
			w.WriteHeader(http.StatusNotFound)
		} else if _, exists := written.LoadOrStore(r.URL.Path, true); exists {
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer bucket.Close()
	p := ebbtest.New(t, events(5), "archive: {url: 's3://box/a?endpoint="+bucket.URL+"'}"+eventsRule)
	for name, value := range map[string]string{"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_EC2_METADATA_DISABLED": "true"} {
		p.Setenv(name, value)
	}
	require.Contains(t, p.Ebb(1, "doctor").Stdout, "its files cannot be overwritten")
}
