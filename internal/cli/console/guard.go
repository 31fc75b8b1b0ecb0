package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/ebb/ebb/internal/human"
)

// guardHeaders go with every answer.
var guardHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	"Cache-Control":                "no-store",
	"Referrer-Policy":              "no-referrer",
	"X-Content-Type-Options":       "nosniff",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Cross-Origin-Opener-Policy":   "same-origin",
}

// ServeHTTP is the one way to each route, so a new route is closed unless isPublic names it.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range guardHeaders {
		w.Header().Set(name, value)
	}
	if !s.knowsHost(r.Host) {
		http.Error(w, "the console does not answer to this name: start it with --host NAME", http.StatusMisdirectedRequest)
		return
	}
	if isPublic(r) {
		if err := s.checkRequest(w, r); err != nil {
			s.refuse(w, r, err)
		} else {
			s.mux.ServeHTTP(w, r)
		}
		return
	}
	if !s.isSignedIn(r) {
		s.askForToken(w, r, "")
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), s.Limits.Time)
	defer cancel()
	r = r.WithContext(ctx)
	if err := s.checkRequest(w, r); err != nil {
		s.refuse(w, r, err)
		return
	}
	if !s.requests.take(ctx, s.Limits.Wait) {
		s.refuse(w, r, refusal{http.StatusTooManyRequests, fmt.Sprintf("the console serves %d requests at once, and is busy: try again in a moment", s.Limits.Requests)})
		return
	}
	defer s.requests.release()
	s.mux.ServeHTTP(w, r)
}

// isPublic is true of what the sign-in needs. None of it tells of a database.
func isPublic(r *http.Request) bool {
	switch r.URL.EscapedPath() {
	case "/sign-in", "/assets/console.css", "/assets/console.js", "/assets/icon.svg":
		return true
	}
	return false
}

// checkRequest also reads the form. No refusal repeats a part of the request.
func (s *Server) checkRequest(w http.ResponseWriter, r *http.Request) error {
	tooLong := fmt.Sprintf("a request may have %s: ask for fewer values at a time", human.Size(s.Limits.RequestBytes))
	if int64(len(r.RequestURI)) > s.Limits.RequestBytes {
		return refusal{http.StatusRequestURITooLong, tooLong}
	}
	if new(http.CrossOriginProtection).Check(r) != nil {
		return refusal{http.StatusForbidden, "this form was sent from another site: open the console itself"}
	}
	// Any other body would be passed over, and a lookup would then have no filter.
	if r.ContentLength != 0 && (r.Method != http.MethodPost || !strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded")) {
		return refusal{http.StatusUnsupportedMediaType, "the body is no form: POST it as application/x-www-form-urlencoded"}
	}
	r.Body = http.MaxBytesReader(w, r.Body, s.Limits.RequestBytes)
	err := r.ParseForm()
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return refusal{http.StatusRequestEntityTooLarge, tooLong}
	}
	if err != nil {
		return refusal{http.StatusBadRequest, "the parameters cannot be read: percent-encode each value"}
	}
	return nil
}

// turns lets a few go at once.
type turns chan struct{}

func (t turns) take(ctx context.Context, wait time.Duration) bool {
	select {
	case t <- struct{}{}:
		return true
	case <-time.After(wait):
	case <-ctx.Done():
	}
	return false
}

func (t turns) release() { <-t }
