package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/ebb/ebb/internal/archive/search"
	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/fleet"
	"github.com/ebb/ebb/internal/ops"
	"github.com/ebb/ebb/internal/ops/lookup"
	"github.com/ebb/ebb/internal/postgres"
)

const databasePath = "/databases/{database}"

func (s *Server) addRoutes() {
	s.mux.HandleFunc("GET /sign-in", s.signIn)
	s.mux.HandleFunc("POST /sign-in", s.signIn)
	s.mux.HandleFunc("POST /sign-out", s.signOut)
	s.mux.HandleFunc("GET /assets/{file}", func(w http.ResponseWriter, r *http.Request) { serveFile(w, r, "assets/"+r.PathValue("file")) })
	s.mux.HandleFunc("GET /api/openapi.json", func(w http.ResponseWriter, r *http.Request) { serveFile(w, r, "openapi.json") })
	s.mux.HandleFunc("GET /{$}", s.fleetPage)
	s.mux.HandleFunc("GET /api/databases", func(w http.ResponseWriter, r *http.Request) {
		writeJSON(w, http.StatusOK, s.glance(r.Context()).FleetSummary)
	})

	page(s, "", "database", "Overview", readDatabasePage)
	answer(s, "", readOverview)
	answer(s, "/rules", readRules)
	page(s, "/rules/{rule}", "rule", "Overview", readRulePage)
	answer(s, "/rules/{rule}", readRule)
	both(s, "/runs", "runs", "Runs", readRuns)
	both(s, "/runs/{run}", "run", "Runs", readRun)
	both(s, "/holds", "holds", "Holds", readHolds)
	both(s, "/erasures", "erasures", "Erasures", readErasures)
	both(s, "/findings", "findings", "Doctor", readFindings)
	both(s, "/schedule", "schedule", "Schedule", readSchedule)
	for _, method := range []string{"GET ", "POST "} {
		s.handle(method+databasePath+"/lookup", "Lookup", s.lookupPage)
		s.handle(method+"/api"+databasePath+"/rules/{rule}/units", "", s.unitsAnswer)
	}
	s.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			w.Header().Set("Allow", "GET, HEAD")
			s.refuse(w, r, refusal{http.StatusMethodNotAllowed, "the console changes nothing: use GET"})
			return
		}
		s.refuse(w, r, refusal{http.StatusNotFound, "there is nothing at this address: start from / or from /api/openapi.json"})
	})
}

func serveFile(w http.ResponseWriter, r *http.Request, name string) {
	http.ServeFileFS(w, r, files, name)
}

// call is a request about one database.
type call struct {
	*http.Request
	db  *fleet.Database
	tab string
}

// link is the address of one of the database's pages.
func (c call) link(parts ...string) string { return linkTo(c.db, parts...) }

func linkTo(db *fleet.Database, parts ...string) string {
	path := "/databases/" + url.PathEscape(db.Name)
	for _, part := range parts {
		path += "/" + url.PathEscape(part)
	}
	return path
}

func (s *Server) handle(pattern, tab string, serve func(http.ResponseWriter, call) error) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		c := call{r, s.Fleet.Named(r.PathValue("database")), tab}
		if c.db == nil {
			s.refuse(w, r, refusal{http.StatusNotFound, "the console has no database of this name: / and /api/databases list them"})
		} else if err := serve(w, c); err != nil {
			s.refuseCall(w, c, err)
		}
	})
}

func page[Body any](s *Server, path, template, tab string, read func(call) (Body, error)) {
	s.handle("GET "+databasePath+path, tab, func(w http.ResponseWriter, c call) error {
		body, err := read(c)
		if err == nil {
			writePage(s, w, c, http.StatusOK, template, body)
		}
		return err
	})
}

func answer[Body any](s *Server, path string, read func(call) (Body, error)) {
	s.handle("GET /api"+databasePath+path, "", func(w http.ResponseWriter, c call) error {
		body, err := read(c)
		if err == nil {
			writeJSON(w, http.StatusOK, body)
		}
		return err
	})
}

func both[Body any](s *Server, path, template, tab string, read func(call) (Body, error)) {
	page(s, path, template, tab, read)
	answer(s, path, read)
}

func isAPI(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/api/") }

func writeJSON[Body any](w http.ResponseWriter, status int, body Body) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = report.JSON(w, body) // the client has gone
}

// refusal is an error with its HTTP status.
type refusal struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
}

func (r refusal) Error() string { return r.Message }

func badRequest(format string, args ...any) error {
	return refusal{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

func (s *Server) refusalOf(err error) refusal {
	if known, ok := errors.AsType[refusal](err); ok {
		return known
	}
	_, tooLarge := errors.AsType[search.TooLarge](err)
	_, absent := errors.AsType[ops.Refusal](err)
	status := http.StatusServiceUnavailable
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return refusal{http.StatusGatewayTimeout, fmt.Sprintf("a request may take %s, and this one took longer: narrow it, or use the ebb command", s.Limits.Time)}
	case tooLarge:
		status = http.StatusUnprocessableEntity
	case absent:
		status = http.StatusNotFound
	case errors.Is(err, lookup.ErrWithheld):
		status = http.StatusConflict
	}
	return refusal{status, postgres.Discreet(err).Error()}
}

func (s *Server) refuse(w http.ResponseWriter, r *http.Request, err error) {
	s.refuseCall(w, call{Request: r}, err)
}

func (s *Server) refuseCall(w http.ResponseWriter, c call, err error) {
	refused := s.refusalOf(err)
	if refused.Status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	switch {
	case isAPI(c.Request):
		writeJSON(w, refused.Status, refused)
	case isPublic(c.Request):
		http.Error(w, refused.Message, refused.Status) // a page's frame would name the databases
	default:
		writePage(s, w, c, refused.Status, "refusal", refused)
	}
}

// number reads a parameter that is a whole number from 0.
func (c call) number(name string, usual int) (int, error) {
	text := c.Form.Get(name)
	if text == "" {
		return usual, nil
	}
	n, err := strconv.ParseUint(text, 10, 30)
	if err != nil {
		return 0, badRequest("%s must be a whole number from 0", name)
	}
	return int(n), nil
}

// listed is how many lines a page of a list has.
const listed = 50

// Paging says where a part of a list lies.
type Paging struct {
	Offset int `json:"offset"`
	// Next is the offset of the next part, or nil after the last.
	Next *int `json:"next_offset"`

	size int
	// query has the other parameters, each with an & after it.
	query string
}

func (c call) paging(size int) (Paging, error) {
	offset, err := c.number("offset", 0)
	return Paging{Offset: offset, size: size}, err
}

// Earlier and Later are links, or "".
func (p Paging) Earlier() string {
	if p.Offset == 0 {
		return ""
	}
	return fmt.Sprintf("?%soffset=%d", p.query, max(0, p.Offset-p.size))
}

func (p Paging) Later() string {
	if p.Next == nil {
		return ""
	}
	return fmt.Sprintf("?%soffset=%d", p.query, *p.Next)
}

// cut takes a list that starts at the offset, and has more than one part if there is a next.
func cut[Line any](p *Paging, lines []Line) []Line {
	if len(lines) > p.size {
		p.Next, lines = new(p.Offset+p.size), lines[:p.size]
	}
	return append([]Line{}, lines...)
}

// part takes a whole list.
func part[Line any](p *Paging, all []Line) []Line { return cut(p, all[min(p.Offset, len(all)):]) }
