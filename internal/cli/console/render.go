package console

import (
	"bytes"
	"fmt"
	"html/template"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ebb/ebb/internal/cli/report"
	"github.com/ebb/ebb/internal/engine/ledger"
	"github.com/ebb/ebb/internal/fleet"
	"github.com/ebb/ebb/internal/human"
	"github.com/ebb/ebb/job"
)

// templates are parsed on first use, since most commands have no page.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"count": human.Count, "counted": human.Counted, "size": human.Size, "seconds": human.Seconds, "join": strings.Join,
		"moment": moment, "ago": ago, "span": span, "sentence": sentence, "percent": percent, "icon": func(name string) string { return icons[name] },
		"due": report.Due, "overdue": report.Overdue, "forecast": forecastText, "kept": keptReasons, "saved": report.RemovedBytes,
		"status": func(s job.Status) badge { return badge{toneOf(s), string(s)} }, "state": stateBadge, "health": healthBadge,
		"empty": func(icon, title, text string) emptyView { return emptyView{icon, title, text} },
	}).ParseFS(files, "templates/*.html"))
})

type emptyView struct{ Icon, Title, Text string }

// frame is what lies around each page.
type frame struct {
	Title, Version string
	// Fleet is nil in a console of one database.
	Fleet *navLink
	// Database is the page's own, and Links are its pages. The fleet's page has the databases there.
	Database string
	Links    []navLink
	Body     template.HTML
}

type navLink struct {
	Name, Link, Icon string
	Current          bool
}

var tabs = []struct{ name, path string }{
	{"Overview", ""}, {"Runs", "/runs"}, {"Holds", "/holds"}, {"Erasures", "/erasures"}, {"Doctor", "/findings"}, {"Schedule", "/schedule"}, {"Lookup", "/lookup"},
}

// icons are paths for a stroke, in a box of 24 by 24.
var icons = map[string]string{
	"Logo":     "M4 8.5c2.7-3 5.3-3 8 0s5.3 3 8 0M7 14c1.7-1.8 3.3-1.8 5 0s3.3 1.8 5 0M10.5 18.5h3",
	"Fleet":    "M4 4h7v7H4zM13 4h7v7h-7zM4 13h7v7H4zM13 13h7v7h-7z",
	"Database": "M5 6c0-1.7 3.1-3 7-3s7 1.3 7 3-3.1 3-7 3-7-1.3-7-3v12c0 1.7 3.1 3 7 3s7-1.3 7-3V6M5 12c0 1.7 3.1 3 7 3s7-1.3 7-3",
	"Overview": "M4 4v16h16M8 15l4-5 3 3 5-6",
	"Runs":     "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM10 8.5v7l5.5-3.5z",
	"Holds":    "M6 11h12v9H6zM8.5 11V8a3.5 3.5 0 0 1 7 0v3",
	"Erasures": "M10 4a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7zM3.5 20c0-3.5 2.9-6 6.5-6s6.5 2.5 6.5 6M17 10h5",
	"Doctor":   "M3 12h4l2.5-7 5 14 2.5-7h4",
	"Schedule": "M6 3h8l4 4v14H6zM14 3v4h4M9 12h6M9 16h6",
	"Lookup":   "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13zM15.5 15.5 20 20",
	"Alert":    "M12 4 3 19.5h18zM12 10v4.5M12 17v.1",
	"Check":    "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM8 12.5l2.8 2.8L16 9.5",
	"Out":      "M9 7h8v8M17 7 7 17",
}

func renderPage[Body any](s *Server, c call, name string, body Body) ([]byte, error) {
	inner, err := render(name, body)
	if err != nil {
		return nil, err
	}
	f := frame{Title: c.tab, Version: s.Version, Body: template.HTML(inner)} // html/template has made it
	if !s.Single {
		f.Fleet = &navLink{"Fleet", "/", "Fleet", c.tab == "Fleet"}
	}
	if c.db == nil {
		for _, db := range s.Fleet {
			f.Links = append(f.Links, navLink{db.Name, linkTo(db), "Database", false})
		}
		return render("frame", f)
	}
	f.Database = c.db.Name
	for _, tab := range tabs {
		if tab.name != "Lookup" || !s.NoLookups {
			f.Links = append(f.Links, navLink{tab.name, c.link() + tab.path, tab.name, tab.name == c.tab})
		}
	}
	return render("frame", f)
}

func render[View any](name string, view View) ([]byte, error) {
	var page bytes.Buffer
	err := templates().ExecuteTemplate(&page, name, view)
	return page.Bytes(), err
}

func writePage[Body any](s *Server, w http.ResponseWriter, c call, status int, name string, body Body) {
	page, err := renderPage(s, c, name, body)
	s.send(w, status, page, err)
}

func (s *Server) send(w http.ResponseWriter, status int, page []byte, err error) {
	if err != nil {
		s.Log.Error("a page was not rendered", "error", err)
		http.Error(w, "the page could not be made: the console's log says why", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(len(page)))
	w.WriteHeader(status)
	_, _ = w.Write(page) // the client has gone
}

func number(n int64) string { return strconv.FormatInt(n, 10) }

func moment(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04") }

// span has only the largest unit.
func span(seconds float64) string {
	switch d := time.Duration(seconds) * time.Second; {
	case d >= 2*day:
		return fmt.Sprintf("%d days", d/day)
	case d >= time.Hour:
		return fmt.Sprintf("%d h", d/time.Hour)
	case d >= time.Minute:
		return fmt.Sprintf("%d min", d/time.Minute)
	}
	return fmt.Sprintf("%.0f s", max(0, seconds))
}

func ago(t time.Time) string { return span(time.Since(t).Seconds()) + " ago" }

var plainStart = regexp.MustCompile(`^[a-z]+([ ,]|$)`)

// sentence gives a message a capital, unless it starts with what may be a name.
func sentence(text string) string {
	if !plainStart.MatchString(text) || strings.HasPrefix(text, "ebb ") {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

// percent stays below 100 until the rule has completed, since Expected is an estimate.
func percent(p job.Progress) int64 {
	if p.Status == job.StatusCompleted {
		return 100
	}
	return min(99, 100*(p.Units+p.Kept)/max(1, p.Expected))
}

func toneOf(status job.Status) string {
	switch status {
	case job.StatusCompleted:
		return "good"
	case job.StatusRunning:
		return "busy"
	case job.StatusPending:
		return "plain"
	case job.StatusFailed, ledger.StatusStalled:
		return "bad"
	}
	return "warn"
}

// stateBadge is for the state of a hold or of a request.
func stateBadge(state string) badge {
	switch state {
	case ledger.HoldBroken, ledger.RequestBlocked:
		return badge{"bad", state}
	case ledger.HoldInForce, ledger.RequestScheduled:
		return badge{"busy", state}
	}
	return badge{"plain", state}
}

func healthBadge(health fleet.Health) badge {
	switch health {
	case fleet.Sound:
		return badge{"good", "keeping up"}
	case fleet.Unknown:
		return badge{"warn", "unknown"}
	case fleet.Down:
		return badge{"bad", "no answer"}
	}
	return badge{"bad", "needs a person"}
}
