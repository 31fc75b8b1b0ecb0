// Package console serves a fleet as web pages and as JSON, and writes the same pages as a report. It changes nothing.
package console

import (
	"context"
	"crypto/tls"
	"embed"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/fleet"
)

//go:embed assets templates openapi.json
var files embed.FS

// Options say what a console serves, and to whom.
type Options struct {
	Fleet fleet.Fleet
	// Single means that no fleet's file was given, so the one database is the first page.
	Single bool
	Access
	NoLookups bool
	Limits    Limits
	Log       *slog.Logger
	Version   string
}

// Limits bound what requests may cost.
type Limits struct {
	// Requests and Lookups are how many may be served at once.
	Requests, Lookups int
	LookupsPerMinute  int
	// Time is for one request, and Wait for its turn.
	Time, Wait time.Duration
	// RequestBytes bounds a form, and an address with its query.
	RequestBytes int64
	// Values bounds those of one lookup.
	Values int
	Search search.Bounds
}

// DefaultLimits keep the process under 256 MB.
var DefaultLimits = Limits{
	Requests: 16, Lookups: 2, LookupsPerMinute: 600, Time: 30 * time.Second, Wait: 5 * time.Second, RequestBytes: 16 << 10, Values: 100,
	Search: search.Bounds{Matches: 100_000, Bytes: 16 << 20},
}

// Server is an http.Handler.
type Server struct {
	Options
	mux               *http.ServeMux
	sessions          sessions
	requests, lookups turns
	lookupRate        *rate.Limiter
	watch             watch
}

// New opens no database yet.
func New(options Options) *Server {
	limits := options.Limits
	s := &Server{
		Options: options, mux: http.NewServeMux(), requests: make(turns, limits.Requests), lookups: make(turns, limits.Lookups),
		lookupRate: rate.NewLimiter(rate.Limit(limits.LookupsPerMinute)/60, limits.LookupsPerMinute),
	}
	s.addRoutes()
	return s
}

// Serve serves until the context ends. The certificate may be nil.
func (s *Server) Serve(ctx context.Context, listener net.Listener, certificate *tls.Certificate) error {
	server := &http.Server{
		Handler: s, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 20 * time.Second, WriteTimeout: 2 * s.Limits.Time, IdleTimeout: time.Minute,
		MaxHeaderBytes: 4 * int(s.Limits.RequestBytes), ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	if certificate != nil {
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{*certificate}, MinVersion: tls.VersionTLS12})
	}
	ctx, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	if !s.Single {
		background.Go(func() { s.watchFleet(ctx) })
	}
	background.Go(func() {
		<-ctx.Done()
		_ = server.Close() // no request changes anything, so none needs to finish
	})
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
