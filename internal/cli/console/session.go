package console

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"
)

const (
	sessionLife = 12 * time.Hour
	maxSessions = 1000
)

// sessions has when each ends, by the hash of its cookie. A cookie is never the token, since browsers send it to every port of a host.
type sessions struct {
	mu   sync.Mutex
	ends map[[sha256.Size]byte]time.Time
}

func (s *sessions) begin() (cookie string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ends == nil {
		s.ends = map[[sha256.Size]byte]time.Time{}
	}
	if len(s.ends) >= maxSessions {
		var oldest [sha256.Size]byte
		for id, end := range s.ends {
			if first, known := s.ends[oldest]; !known || end.Before(first) {
				oldest = id
			}
		}
		delete(s.ends, oldest)
	}
	cookie = rand.Text()
	s.ends[sha256.Sum256([]byte(cookie))] = time.Now().Round(0).Add(sessionLife) // by the wall clock, which goes on while a laptop sleeps
	return cookie
}

func (s *sessions) has(cookie string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Now().Before(s.ends[sha256.Sum256([]byte(cookie))])
}

func (s *sessions) end(cookie string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.ends, sha256.Sum256([]byte(cookie)))
}

// cookie has the port in its name, so that two consoles on one host do not sign each other out.
func (s *Server) cookie(r *http.Request, value string) *http.Cookie {
	_, port, _ := net.SplitHostPort(r.Host) // it may have none
	cookie := &http.Cookie{Name: "ebb" + port, Value: value, Path: "/", HttpOnly: true, Secure: s.Encrypted, SameSite: http.SameSiteLaxMode}
	if s.Encrypted {
		cookie.Name = "__Host-" + cookie.Name
	}
	return cookie
}

func (s *Server) sessionOf(r *http.Request) string {
	if cookie, err := r.Cookie(s.cookie(r, "").Name); err == nil {
		return cookie.Value
	}
	return ""
}

func (s *Server) isToken(text string) bool {
	given, wanted := sha256.Sum256([]byte(strings.TrimSpace(text))), sha256.Sum256([]byte(s.Token))
	return s.Token != "" && subtle.ConstantTimeCompare(given[:], wanted[:]) == 1
}

func (s *Server) isSignedIn(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && s.isToken(token) || s.sessions.has(s.sessionOf(r))
}

type signInPage struct {
	Next, Mistake string
	Generated     bool
}

// ownPage admits the paths to which a sign-in may lead on.
var ownPage = regexp.MustCompile(`^/databases(/[\w.%~-]+)+$`)

func (s *Server) askForToken(w http.ResponseWriter, r *http.Request, mistake string) {
	w.Header().Set("WWW-Authenticate", "Bearer")
	if isAPI(r) {
		s.refuse(w, r, refusal{http.StatusUnauthorized, "the console's token is missing or wrong: send it as Authorization: Bearer TOKEN"})
		return
	}
	next := r.URL.EscapedPath()
	if next == "/sign-in" {
		next = r.PostForm.Get("next")
	}
	if !ownPage.MatchString(next) {
		next = "/"
	}
	page, err := render("sign-in", signInPage{next, mistake, s.TokenInLink})
	s.send(w, http.StatusUnauthorized, page, err)
}

func (s *Server) signIn(w http.ResponseWriter, r *http.Request) {
	token := r.PostForm.Get("token")
	if r.Method != http.MethodPost && s.TokenInLink {
		token = r.Form.Get("token")
	}
	switch {
	case token == "":
		s.askForToken(w, r, "")
	case !s.isToken(token):
		s.Log.Warn("a sign-in was refused", "client", r.RemoteAddr)
		s.askForToken(w, r, "That is not this console's token.")
	default:
		next := r.PostForm.Get("next")
		if !ownPage.MatchString(next) {
			next = "/"
		}
		http.SetCookie(w, s.cookie(r, s.sessions.begin()))
		http.Redirect(w, r, next, http.StatusSeeOther)
	}
}

func (s *Server) signOut(w http.ResponseWriter, r *http.Request) {
	s.sessions.end(s.sessionOf(r))
	cookie := s.cookie(r, "")
	cookie.MaxAge = -1
	http.SetCookie(w, cookie)
	http.Redirect(w, r, "/sign-in", http.StatusSeeOther)
}
