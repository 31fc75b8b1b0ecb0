package calls

import (
	"bytes"
	"io"
	"maps"
	"net/http"
)

// response is an HTTP response as it is stored.
type response struct {
	Status int         `json:"status"`
	Header http.Header `json:"header"`
	Body   []byte      `json:"body"`

	replayed bool
}

func (r response) send(w http.ResponseWriter) {
	maps.Copy(w.Header(), r.Header)
	if r.replayed {
		w.Header().Set("Idempotent-Replayed", "true")
	}
	w.WriteHeader(r.Status)
	_, _ = w.Write(r.Body) // a caller that has gone will repeat the request
}

// record runs a handler and holds its response back. The request must be the caller's own copy.
func record(handler http.Handler, r *http.Request, body []byte) response {
	r.Body = io.NopCloser(bytes.NewReader(body))
	w := &recorder{header: http.Header{}}
	handler.ServeHTTP(w, r)
	w.WriteHeader(http.StatusOK)
	return w.recorded
}

type recorder struct {
	header   http.Header
	recorded response
}

func (r *recorder) Header() http.Header { return r.header }

// WriteHeader keeps the first final status, as a server does.
func (r *recorder) WriteHeader(status int) {
	if r.recorded.Status == 0 && status >= http.StatusOK {
		r.recorded.Status, r.recorded.Header = status, r.header.Clone()
	}
}

func (r *recorder) Write(data []byte) (int, error) {
	r.WriteHeader(http.StatusOK)
	r.recorded.Body = append(r.recorded.Body, data...)
	return len(data), nil
}
